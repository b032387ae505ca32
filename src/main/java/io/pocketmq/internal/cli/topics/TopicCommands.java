package io.pocketmq.internal.cli.topics;

import io.pocketmq.admin.Permission;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.AllocationStrategy;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.options.Attributes;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.options.Perms;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.internal.cli.watch.Traffic;
import io.pocketmq.message.MessageQueue;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Creates, changes and shows topics. */
public final class TopicCommands {
    private static final int DEFAULT_QUEUES = 8;
    private static final String ORDER_NAMESPACE = "ORDER_TOPIC_CONFIG";
    private static final String PERM = "6 to read and write, 4 to read, 2 to write, 0 for neither.";

    private TopicCommands() {}

    @Command(
            description = {
                "Create or change a topic.",
                "An omitted flag keeps its value. A new topic has 8 queues. This also creates the store if there is none."
            })
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME, "-u --unit", "-s --hasUnitSub"})
    static int updateTopic(
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-r", "--readQueueNums"},
                            paramLabel = "<n>",
                            converter = Options.QueueCount.class,
                            description = "How many queues are consumed.")
                    @Nullable
                    Integer read,
            @Option(
                            names = {"-w", "--writeQueueNums"},
                            paramLabel = "<n>",
                            converter = Options.QueueCount.class,
                            description = "How many queues are written to.")
                    @Nullable
                    Integer write,
            @Option(
                            names = {"-p", "--perm"},
                            paramLabel = "<perm>",
                            description = PERM)
                    @Nullable
                    Permission perm,
            @Option(
                            names = {"-o", "--order"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "Pin the write count, or release it.")
                    @Nullable
                    Boolean order,
            @Option(
                            names = {"-a", "--attributes"},
                            paramLabel = "<list>",
                            description = Attributes.HELP)
                    @Nullable
                    String attributeText,
            @Mixin ChangeOptions call) {
        Attributes attributes = Attributes.parse(attributeText);
        return call.applyCreating((mq, report) -> {
            Optional<TopicInfo> old = mq.findTopic(topic.name);
            int fresh = write != null ? write : Objects.requireNonNullElse(read, DEFAULT_QUEUES);
            int writeQueues = write != null ? write : old.map(TopicInfo::queues).orElse(fresh);
            int readQueues =
                    read != null ? read : old.map(TopicInfo::readableQueues).orElse(fresh);
            Permission permission =
                    perm != null ? perm : old.map(TopicInfo::permission).orElse(Permission.READ_WRITE);
            boolean pinned = mq.admin().values(ORDER_NAMESPACE).containsKey(topic.name);
            if (pinned && order == null && old.isPresent() && old.get().queues() != writeQueues) {
                throw new IllegalStateException("The topic " + topic.name + " is pinned at "
                        + old.get().queues() + " write queues. Add -o true to move the pin, or -o false to release it");
            }
            mq.admin().putTopic(topic.name, readQueues, writeQueues, permission);
            if (order != null) {
                mq.admin().putValue(ORDER_NAMESPACE, topic.name, order ? mq.name() + ":" + writeQueues : null);
            }
            report.say((old.isPresent() ? "update" : "create") + " topic " + topic.name + " success.");
            TopicInfo now = mq.topic(topic.name);
            report.field("topicName", now.name());
            report.field("readQueueNums", now.readableQueues());
            report.field("writeQueueNums", now.queues());
            report.field("perm", Perms.number(now.permission()));
            report.field("order", order == null ? pinned : order);
            attributes.apply(mq.admin(), "topic", topic.name, report);
            long unreachable = mq.admin().groupsOf(topic.name).stream()
                    .flatMap(group -> mq.lag(group, topic.name).stream())
                    .filter(queue -> queue.queue().id() >= now.readableQueues())
                    .mapToLong(QueueLag::backlog)
                    .sum();
            if (unreachable > 0) {
                report.say("Groups have a backlog of " + Text.count(unreachable, "message")
                        + " in the queues that are no longer consumed. To let them finish it, run updateTopic -t "
                        + Text.shellWord(topic.name) + " -r " + mq.admin().queueCount(topic.name));
            }
            if (now.readableQueues() < now.queues()) {
                report.say("Queues from " + now.readableQueues() + " up are written to but not consumed, until you run"
                        + " updateTopic -t " + Text.shellWord(topic.name) + " -r " + now.queues());
            }
        });
    }

    @Command(description = "Delete a topic, its messages and offsets.")
    @Ignores(Ignores.CLUSTER_NAME)
    static int deleteTopic(@Mixin Options.Topic topic, @Mixin ChangeOptions call) {
        return call.apply((mq, report) -> {
            long messages = mq.queues(topic.name).stream()
                    .mapToLong(queue -> mq.store().maxOffset(queue) - mq.store().minOffset(queue))
                    .sum();
            report.dropped("messages", messages, "message", " in its queues");
            for (String group : mq.admin().groupsOf(topic.name)) {
                List<QueueLag> lag = mq.lag(group, topic.name);
                long unfinished = lag.stream()
                        .mapToLong(queue -> queue.backlog() + queue.retrying() + queue.parked())
                        .sum();
                report.dropped("unfinished." + group, unfinished, "message", " that " + group + " had not consumed");
                report.dropped(
                        "dead." + group, lag.stream().mapToLong(QueueLag::dead).sum(), "dead letter", " of " + group);
            }
            Operator.Unqueued waiting = mq.admin().unqueued(topic.name);
            report.dropped("scheduled", waiting.scheduled(), "scheduled message", "");
            report.dropped("prepared", waiting.prepared(), "message", " of undecided transactions");
            mq.admin().deleteTopic(topic.name);
            if (mq.admin().values(ORDER_NAMESPACE).containsKey(topic.name)) {
                mq.admin().putValue(ORDER_NAMESPACE, topic.name, null);
            }
            Attributes.clear(mq.admin(), "topic", topic.name);
            report.say("delete topic " + topic.name + " success, with " + Text.count(messages, "message") + ".");
        });
    }

    @Command(description = "Allow or stop reads and writes of a topic.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME})
    static int updateTopicPerm(
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-p", "--perm"},
                            required = true,
                            paramLabel = "<perm>",
                            description = PERM)
                    Permission perm,
            @Mixin ChangeOptions call) {
        return call.apply((mq, report) -> {
            Permission old = mq.topic(topic.name).permission();
            if (old == perm) {
                report.say("The perm of " + topic.name + " is unchanged: it is " + Perms.number(old) + " already.");
            } else {
                mq.admin().setPermission(topic.name, perm);
                report.say("update topic perm from " + Perms.number(old) + " to " + Perms.number(perm) + " success.");
            }
        });
    }

    @Command(
            description = {
                "Pin a topic's write queue count.",
                "put resizes the topic to that count. While it is pinned, updateTopic refuses to change the count without -o."
            })
    static int updateOrderConf(
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-m", "--method"},
                            required = true,
                            paramLabel = "<method>",
                            description = "put, get or delete.")
                    String method,
            @Option(
                            names = {"-v", "--orderConf"},
                            paramLabel = "<conf>",
                            description = "For put: name:count;name:count. The counts are added up.")
                    @Nullable
                    String conf,
            @Mixin ChangeOptions call) {
        return switch (method.strip().toLowerCase(Locale.ROOT)) {
            case "get" ->
                call.read((mq, report) -> {
                    report.field("topic", mq.topic(topic.name).name());
                    report.field("orderConf", mq.admin().values(ORDER_NAMESPACE).get(topic.name));
                });
            case "put" -> {
                int queues = pinnedCount(conf);
                yield call.apply((mq, report) -> {
                    mq.admin().resizeTopic(topic.name, queues);
                    mq.admin().putValue(ORDER_NAMESPACE, topic.name, conf);
                    report.say("update orderConf success: " + topic.name + " is pinned at "
                            + Text.count(queues, "write queue") + ".");
                });
            }
            case "delete" ->
                call.apply((mq, report) -> {
                    mq.admin().putValue(ORDER_NAMESPACE, mq.topic(topic.name).name(), null);
                    report.say("delete orderConf success: " + topic.name + " is not pinned.");
                });
            default -> throw new UsageException("The method " + Checks.quote(method) + " is not put, get or delete");
        };
    }

    private static int pinnedCount(@Nullable String conf) {
        if (conf == null || !conf.strip().matches("([^:;]+:\\s*\\d{1,4}\\s*(;|$))+")) {
            throw new UsageException("put needs -v with a name and a queue count, as in -v broker-a:8");
        }
        int count = Pattern.compile(":\\s*(\\d+)")
                .matcher(conf)
                .results()
                .mapToInt(match -> Integer.parseInt(match.group(1)))
                .sum();
        return UsageException.checking(() -> (int) Checks.between("queue count", count, 1, Checks.QUEUES));
    }

    @Command(description = "Show a topic's queue counts and permission.")
    static int topicRoute(
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-l", "--list"},
                            description = "Print a table instead of JSON.")
                    boolean list,
            @Mixin CommonOptions call) {
        call.json |= !list;
        return call.read((mq, report) -> {
            TopicInfo info = mq.topic(topic.name);
            report.table(
                            "queueDatas",
                            "ClusterName",
                            "BrokerName",
                            "BrokerAddrs",
                            "ReadQueue=readQueueNums",
                            "WriteQueue=writeQueueNums",
                            "Perm")
                    .row(
                            mq.name(),
                            mq.name(),
                            mq.directory().toAbsolutePath(),
                            info.readableQueues(),
                            info.queues(),
                            Perms.number(info.permission()));
            report.line("Total: " + info.readableQueues() + " read, " + info.queues() + " write");
        });
    }

    @Command(description = "Show the offsets of a topic's queues.")
    @Ignores(Ignores.CLUSTER)
    static int topicStatus(@Mixin Options.Topic topic, @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            Report.Table table =
                    report.table("queues", "Broker Name", "QID=queue", "Min Offset", "Max Offset", "Last Updated");
            TopicInfo info = mq.topic(topic.name);
            for (MessageQueue queue : mq.queues(info.name())) {
                long max = mq.store().maxOffset(queue);
                table.row(mq.name(), queue.id(), mq.store().minOffset(queue), max, mq.timeBefore(queue, max));
            }
            report.line("");
            report.field("Topic Put TPS=putTps", Traffic.inRate(mq, List.of(info), call.now()));
        });
    }

    @Command(description = "Name the store that has a topic.")
    static int topicClusterList(@Mixin Options.Topic topic, @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            report.data("topic", mq.topic(topic.name).name());
            report.data("clusters", List.of(mq.name()));
            report.line(mq.name());
        });
    }

    @Command(description = "List the topics.")
    static int topicList(
            @Option(
                            names = {"-c", "--clusterModel"},
                            description = "With the groups that consume each.")
                    boolean withGroups,
            @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            List<String> topics =
                    mq.admin().topics().stream().map(TopicInfo::name).toList();
            if (!withGroups) {
                topics.forEach(report::line);
                report.data("topics", topics);
                return;
            }
            Report.Table table = report.table("topics", "Cluster Name", "Topic", "Consumer Group");
            for (String topic : topics) {
                List<String> groups = mq.admin().groupsOf(topic);
                groups.forEach(group -> table.row(mq.name(), topic, group));
                if (groups.isEmpty()) {
                    table.row(mq.name(), topic, null);
                }
            }
        });
    }

    @Command(description = "Show how members would share a topic's queues.")
    static int allocateMQ(
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-i", "--ipList"},
                            required = true,
                            split = ",",
                            paramLabel = "<member>",
                            description = "The members' ids.")
                    List<String> ids,
            @Mixin CommonOptions call) {
        List<String> members = ids.stream()
                .map(String::strip)
                .filter(id -> !id.isEmpty())
                .distinct()
                .sorted()
                .toList();
        if (members.isEmpty()) {
            throw new UsageException("-i names no member");
        }
        call.json = true;
        return call.read((mq, report) -> {
            TopicInfo info = mq.topic(topic.name);
            List<MessageQueue> queues = mq.queues(info.name()).subList(0, info.readableQueues());
            Map<MessageQueue, String> owners = AllocationStrategy.range().allocate(members, queues, Map.of());
            Map<String, List<Integer>> result = new TreeMap<>();
            for (String member : members) {
                result.put(
                        member,
                        queues.stream()
                                .filter(queue -> member.equals(owners.get(queue)))
                                .map(MessageQueue::id)
                                .toList());
            }
            report.data("topic", topic.name);
            report.data("result", result);
        });
    }
}
