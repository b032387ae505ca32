package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.remote.Host;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Reports how far groups are behind. */
public final class LagCommands {
    private LagCommands() {}

    @Command(description = "Show each topic's rates and backlog by group.")
    static int statsAll(
            @Option(
                            names = {"-a", "--activeTopic"},
                            description = "Only topics with a message in the last 24 hours.")
                    boolean active,
            @Option(
                            names = {"-t", "--topic"},
                            paramLabel = "<topic>",
                            description = "Only this topic.")
                    @Nullable
                    String only,
            @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            List<TopicInfo> topics = only == null ? mq.admin().topics() : List.of(mq.topic(only));
            Sample.Rates rates = Sample.measure(mq, null, call.terminal);
            Instant dayAgo = call.now().minus(Duration.ofDays(1));
            Report.Table table = report.table(
                    "stats",
                    "Topic",
                    "Consumer Group",
                    "Accumulation",
                    "InTPS",
                    "OutTPS",
                    "InMsg24Hour",
                    "OutMsg24Hour");
            for (TopicInfo topic : topics) {
                long inDay = Traffic.storedSince(mq, List.of(topic), dayAgo);
                if (active && inDay == 0) {
                    continue;
                }
                double inRate = Traffic.inRate(mq, List.of(topic), call.now());
                List<Sample.Group> groups = rates.groups().stream()
                        .filter(group -> !group.queuesOf(topic.name()).isEmpty())
                        .toList();
                for (Sample.Group group : groups) {
                    List<QueueLag> queues = group.queuesOf(topic.name());
                    table.row(
                            topic.name(),
                            group.name(),
                            Lags.sum(queues, QueueLag::total),
                            inRate,
                            rates.out(group, topic.name()),
                            inDay,
                            Traffic.passedSince(mq, queues, dayAgo));
                }
                if (groups.isEmpty()) {
                    table.row(topic.name(), null, 0, inRate, null, inDay, null);
                }
            }
        });
    }

    @Command(description = "Show the lag of every group in every queue.")
    @Ignores({Ignores.BROKER, "-t --timeoutMillis"})
    static int brokerConsumeStats(
            @Option(
                            names = {"-l", "--level"},
                            paramLabel = "<n>",
                            converter = Options.Offset.class,
                            description = "Only queues at least this far behind.")
                    long level,
            @Option(
                            names = {"-o", "--order"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "Only groups that keep an order.")
                    boolean ordered,
            @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            Report.Table table = report.table(
                    "queues",
                    "Topic",
                    "Group",
                    "Broker Name",
                    "QID=queue",
                    "Broker Offset",
                    "Consumer Offset",
                    "Diff",
                    "LastTime");
            long total = 0;
            for (Sample.Group group :
                    Sample.take(mq, null, call.terminal.clock()).groups().values()) {
                if (ordered && group.info().ordering() == Ordering.NONE) {
                    continue;
                }
                total += group.lag().total();
                for (QueueLag lag : group.lag().queues()) {
                    if (lag.total() >= level) {
                        table.row(
                                lag.queue().topic(),
                                group.name(),
                                mq.name(),
                                lag.queue().id(),
                                lag.maxOffset(),
                                lag.committed(),
                                lag.total(),
                                mq.timeBefore(lag.queue(), lag.committed()));
                    }
                }
            }
            report.line("");
            report.field("Diff Total", total);
        });
    }

    @Command(
            description = {
                "Show how far a group, or each group, is behind.",
                "With -g it shows each of the group's queues."
            })
    @Ignores(Ignores.CLUSTER)
    static int consumerProgress(
            @Mixin Options.OnlyGroup chosen,
            @Option(
                            names = {"-t", "--topicName", "--topic"},
                            paramLabel = "<topic>",
                            description = "Only this topic.")
                    @Nullable
                    String topic,
            @Option(
                            names = {"-s", "--showClientIP"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "Show the member that owns each queue.")
                    boolean owners,
            @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            String only = topic == null ? null : mq.topic(topic).name();
            Sample.Rates rates = Sample.measure(mq, chosen.name, call.terminal);
            Function<Sample.Group, List<QueueLag>> queuesOf =
                    group -> only == null ? group.lag().queues() : group.queuesOf(only);
            if (chosen.name != null) {
                Sample.Group group = rates.groups().iterator().next();
                queueProgress(
                        mq,
                        report,
                        queuesOf.apply(group),
                        owners,
                        only == null ? rates.out(group) : rates.out(group, only));
                return;
            }
            Report.Table table =
                    report.table("groups", "Group", "Count", "Version", "Type", "Model", "TPS", "Diff Total");
            for (Sample.Group group : rates.groups()) {
                List<QueueLag> queues = queuesOf.apply(group);
                if (only == null || !queues.isEmpty()) {
                    table.row(
                            group.name(),
                            mq.isLive() ? group.info().members().size() : null,
                            mq.host().map(Host::version).orElse(null),
                            MemberCommands.type(group.info(), mq.admin().clients(group.name())),
                            MemberCommands.model(group.info(), mq.admin().clients(group.name())),
                            only == null ? rates.out(group) : rates.out(group, only),
                            Lags.sum(queues, QueueLag::total));
                }
            }
        });
    }

    private static void queueProgress(
            OpenStore mq, Report report, List<QueueLag> queues, boolean owners, @Nullable Double rate) {
        List<String> headings = new ArrayList<>(List.of(
                "Topic",
                "Broker Name",
                "QID=queue",
                "Broker Offset",
                "Consumer Offset",
                "Diff",
                "Inflight",
                "LastTime"));
        int ownerColumn = headings.indexOf("Diff");
        if (owners) {
            headings.add(ownerColumn, "Client IP=member");
        }
        Report.Table table = report.table("queues", headings.toArray(String[]::new));
        for (QueueLag lag : queues) {
            List<@Nullable Object> row = new ArrayList<>(List.of(
                    lag.queue().topic(),
                    mq.name(),
                    lag.queue().id(),
                    lag.maxOffset(),
                    lag.committed(),
                    lag.total(),
                    lag.retrying() + lag.parked()));
            row.add(mq.timeBefore(lag.queue(), lag.committed()));
            if (owners) {
                row.add(ownerColumn, lag.owner().orElse(null));
            }
            table.row(row.toArray());
        }
        report.line("");
        report.field("Consume TPS", rate);
        report.field("Consume Diff Total=diffTotal", Lags.sum(queues, QueueLag::total));
        report.field("Consume Inflight Total=inflightTotal", Lags.sum(queues, lag -> lag.retrying() + lag.parked()));
        report.field("Matching Backlog=backlog", Lags.sum(queues, QueueLag::backlog));
        report.field("Oldest Waiting=oldestAgeMillis", Lags.oldest(queues));
        report.field("Dead Letters", Lags.sum(queues, QueueLag::dead));
        report.field("Lost To Retention=lost", Lags.sum(queues, QueueLag::lost));
        report.field("Expired", Lags.sum(queues, QueueLag::expired));
    }

    @Command(description = "Log each group's backlog once a minute.")
    static int startMonitoring(
            @Option(
                            names = {"-i", "--interval"},
                            paramLabel = "<seconds>",
                            defaultValue = "60",
                            converter = Options.Interval.class,
                            description = "The pause between rounds (60).")
                    Duration interval,
            @Mixin Options.Rounds rounds,
            @Mixin CommonOptions call) {
        return call.watch(rounds.count(), interval, (mq, report) -> {
            Sample sample = Sample.take(mq, null, call.terminal.clock());
            Report.Table table = report.table(
                    "backlogs",
                    "Time",
                    "Group",
                    "Topic",
                    "Diff",
                    "Backlog",
                    "Oldest=oldestAgeMillis",
                    "Retrying",
                    "Dead",
                    "Lost",
                    "Members",
                    "Stuck");
            for (Sample.Group group : sample.groups().values()) {
                for (String topic : group.lag().queues().stream()
                        .map(lag -> lag.queue().topic())
                        .distinct()
                        .toList()) {
                    List<QueueLag> queues = group.queuesOf(topic);
                    table.row(
                            sample.at(),
                            group.name(),
                            topic,
                            Lags.sum(queues, QueueLag::total),
                            Lags.sum(queues, QueueLag::backlog),
                            Lags.oldest(queues),
                            Lags.sum(queues, QueueLag::retrying),
                            Lags.sum(queues, QueueLag::dead),
                            Lags.sum(queues, QueueLag::lost),
                            mq.isLive() ? group.info().members().size() : null,
                            mq.isLive() ? group.stuck() : null);
                }
            }
        });
    }
}
