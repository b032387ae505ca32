package io.pocketmq.internal.cli.messages;

import io.pocketmq.admin.MessageState;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.Messages;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.options.Period;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Finds single messages, and says what has become of them. */
public final class QueryCommands {
    private static final int FAILING_SEARCHED = 10_000;

    private QueryCommands() {}

    /** How a body is shown. */
    static final class BodyFormat {
        @Option(
                names = {"-f", "--bodyFormat"},
                paramLabel = "<name>",
                description = "The body's character set (UTF-8).")
        private Charset charset = StandardCharsets.UTF_8;
    }

    /** The options of the two commands that find messages by id. */
    static final class ById {
        @Option(
                names = {"-i", "--msgId"},
                required = true,
                split = ",",
                paramLabel = "<id>",
                description = "The ids.")
        private List<MessageId> ids = new ArrayList<>();

        @Option(
                names = {"-t", "--topic"},
                paramLabel = "<topic>",
                description = "The topic, which an id does not need.")
        private @Nullable String topic;

        @Mixin
        private Options.OnlyGroup group = new Options.OnlyGroup();

        @Option(
                names = {"-d", "--clientId"},
                paramLabel = "<member>",
                description = "With -g: redrive it, if it is a dead letter of the group, and otherwise fail."
                        + " The member is not used: the queue's owner gets the message.")
        private @Nullable String member;

        @Mixin
        private BodyFormat format = new BodyFormat();

        private List<StoredMessage> find(OpenStore mq) {
            return ids.stream()
                    .map(id -> {
                        StoredMessage message = mq.admin()
                                .findById(id)
                                // The offset id that the endpoint gives is its address, 127.0.0.1 and a port, and a log
                                // position.
                                .or(() -> ApiAccess.store(id) >>> 32 == 0x7F000001
                                        ? mq.admin().findByPosition(ApiAccess.position(id))
                                        : Optional.empty())
                                .orElseThrow(() -> new IllegalArgumentException("No message " + id
                                        + " is in a queue. It may have expired, be another store's, or still be"
                                        + " scheduled or in a transaction"));
                        if (topic != null && !topic.equals(message.topic())) {
                            throw new IllegalArgumentException("The message " + id + " is in " + message.topic()
                                    + ", not in " + Checks.quote(topic));
                        }
                        return message;
                    })
                    .toList();
        }

        private int run(ChangeOptions call, String idLabel) {
            String target = group.name;
            if (member == null) {
                return call.read((mq, report) -> find(mq).forEach(message ->
                        detail(mq, report.section("messages"), message, idLabel, format.charset, target)));
            } else if (target == null) {
                throw new UsageException("-d needs -g, the member's group");
            }
            return call.applyWriting((mq, report) -> find(mq).forEach(message -> {
                if (mq.admin().redrive(target, message.id())) {
                    report.say("Redrove " + message.id() + " to " + target + ". The owner of " + message.queue()
                            + " gets it, whichever member -d names.");
                } else {
                    report.say(message.id() + " is not a dead letter of " + target
                            + ", and a message cannot jump its queue."
                            + " To replay from it: resetOffsetByTime -g " + Text.shellWord(target) + " -t "
                            + Text.shellWord(message.topic()) + " -q "
                            + message.queue().id() + " -o " + message.offset());
                    report.fail();
                }
            }));
        }
    }

    @Command(description = "Show messages by id, or send them again.")
    @Ignores({"-u --unitName", Ignores.CLUSTER})
    static int queryMsgById(
            @Mixin ById query,
            @Option(
                            names = {"-s", "--sendMessage"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "Send a copy, under a new id, which all of the topic's groups get.")
                    boolean resend,
            @Mixin ChangeOptions call) {
        if (!resend) {
            return query.run(call, "OffsetID");
        } else if (query.group.name != null || query.member != null) {
            throw new UsageException("-s sends a copy to all of the topic's groups, so it takes neither -g nor -d");
        }
        return call.applyWriting((mq, report) -> {
            List<Message> copies = query.find(mq).stream()
                    .map(message ->
                            Message.builder(message.topic()).content(message).build())
                    .toList();
            SendCommands.show(mq, report, mq.producer().sendAll(copies));
        });
    }

    @Command(description = "Show a message by id: a message has only one.")
    @Ignores({"-a --showAll", Ignores.CLUSTER})
    static int queryMsgByUniqueKey(@Mixin ById query, @Mixin ChangeOptions call) {
        return query.run(call, "Message ID");
    }

    @Command(description = "Show the message at an offset.")
    @Ignores(Ignores.BROKER_NAME)
    static int queryMsgByOffset(
            @Mixin Options.Queue place,
            @Option(
                            names = {"-o", "--offset"},
                            required = true,
                            paramLabel = "<n>",
                            converter = Options.Offset.class,
                            description = "The offset.")
                    long offset,
            @Mixin BodyFormat format,
            @Mixin CommonOptions call) {
        MessageQueue queue = place.get();
        return call.read((mq, report) -> {
            StoredMessage message = mq.admin()
                    .findByOffset(queue, offset)
                    .orElseThrow(() -> new IllegalArgumentException(queue + " has no message at offset " + offset
                            + ": it runs from " + mq.store().minOffset(queue) + " up to, but not including, "
                            + mq.store().maxOffset(queue)));
            detail(mq, report.section("messages"), message, "OffsetID", format.charset, null);
        });
    }

    @Command(description = "List the messages with a key.")
    @Ignores(Ignores.CLUSTER)
    static int queryMsgByKey(
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-k", "--msgKey"},
                            required = true,
                            paramLabel = "<key>",
                            description = "The exact key.")
                    String key,
            @Mixin Options.Between between,
            @Option(
                            names = {"-m", "--maxNum"},
                            paramLabel = "<n>",
                            defaultValue = "64",
                            converter = Options.Positive.class,
                            description = "At most this many (64).")
                    int max,
            @Mixin CommonOptions call) {
        Period period = between.period(call);
        return call.read((mq, report) -> {
            Report.Table table =
                    report.table("messages", "Message ID=id", "QID=queue", "Offset", "Tag", "Store Timestamp=storedAt");
            for (StoredMessage message : mq.admin().findByKey(topic.name, key, period.from(), period.to(), max)) {
                table.row(message.id(), message.queue().id(), message.offset(), message.tag(), message.storedAt());
            }
        });
    }

    @Command(description = "Dump the index entries of a queue.")
    @Ignores("-b --broker")
    static int queryCq(
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-q", "--queue"},
                            required = true,
                            paramLabel = "<id>",
                            converter = Options.NotNegative.class,
                            description = "The queue.")
                    int queueId,
            @Option(
                            names = {"-i", "--index"},
                            required = true,
                            paramLabel = "<offset>",
                            converter = Options.Offset.class,
                            description = "The first offset.")
                    long offset,
            @Option(
                            names = {"-c", "--count"},
                            paramLabel = "<n>",
                            defaultValue = "10",
                            converter = Options.Positive.class,
                            description = "At most this many (10).")
                    int count,
            @Option(
                            names = {"-g", "--group", "--consumer"},
                            paramLabel = "<group>",
                            description = "Show this group's filter.")
                    @Nullable
                    String group,
            @Mixin CommonOptions call) {
        MessageQueue queue = new MessageQueue(topic.name, queueId);
        return call.read((mq, report) -> {
            if (group != null) {
                MessageFilter filter = mq.admin().group(group).subscription().get(topic.name);
                report.field("Subscription", filter == null ? null : filter.expression());
            }
            report.field("Min Offset", mq.store().minOffset(queue));
            report.field("Max Offset", mq.store().maxOffset(queue));
            Report.Table table = report.table("entries", "Offset", "Log Position", "Size", "Tag Hash");
            mq.admin()
                    .indexEntries(queue, offset, count)
                    .forEach(entry -> table.row(entry.offset(), entry.position(), entry.size(), entry.tagHash()));
        });
    }

    private static void detail(
            OpenStore mq,
            Report report,
            StoredMessage message,
            String idLabel,
            Charset charset,
            @Nullable String only) {
        Map<String, MessageState> states = new TreeMap<>(mq.admin().states(message));
        if (only != null) {
            states.keySet().retainAll(Set.of(mq.admin().group(only).name()));
        }
        Map<String, Operator.Failing> failures = new HashMap<>();
        states.forEach((group, state) -> {
            if (state == MessageState.RETRYING || state == MessageState.DEAD) {
                mq.admin().failing(group, FAILING_SEARCHED).stream()
                        .filter(failing -> failing.message().id().equals(message.id()))
                        .forEach(failing -> failures.put(group, failing));
            }
        });
        report.field(idLabel + "=id", message.id());
        report.field("Topic", message.topic());
        report.field("Tags=tag", message.tag());
        report.field("Keys=key", message.key());
        report.field("Queue ID=queue", message.queue().id());
        report.field("Queue Offset=offset", message.offset());
        report.field(
                "CommitLog Offset",
                mq.admin().indexEntries(message.queue(), message.offset(), 1).stream()
                        .filter(entry -> entry.offset() == message.offset())
                        .map(Operator.IndexEntry::position)
                        .findAny()
                        .orElse(null));
        report.field(
                "Reconsume Times",
                failures.values().stream()
                        .mapToInt(failing -> Math.max(0, failing.attempts() - 1))
                        .max()
                        .orElse(0));
        report.field("Store Timestamp=storedAt", message.storedAt());
        report.field("Properties", message.properties());
        Optional.ofNullable(message.deduplicationId()).ifPresent(id -> report.textField("Deduplication ID", id));
        Optional.ofNullable(message.timeToLive()).ifPresent(time -> report.textField("Time To Live", time));
        report.textField("Message Body", new Text.Prose(Text.body(message.body(), charset)));
        Messages.content(message, true).forEach(report::data);
        report.line("");
        Report.Table table = report.table("groups", "Group", "Track Type", "State", "Last Error");
        states.forEach((group, state) -> {
            Operator.Failing failure = failures.get(group);
            table.row(group, trackType(mq, group, state), state, failure == null ? null : failure.cause());
        });
    }

    private static String trackType(OpenStore mq, String group, MessageState state) {
        return switch (state) {
            case CONSUMED -> "CONSUMED";
            case SKIPPED -> "SKIPPED";
            case FILTERED, EXPIRED -> "CONSUMED_BUT_FILTERED";
            case WAITING ->
                mq.isLive() && mq.admin().group(group).members().isEmpty() ? "NOT_ONLINE" : "NOT_CONSUME_YET";
            case RETRYING, PARKED, DEAD -> "NOT_CONSUME_YET";
        };
    }
}
