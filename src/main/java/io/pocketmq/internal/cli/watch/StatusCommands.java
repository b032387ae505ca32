package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.internal.remote.Host;
import java.io.File;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Reports on the store as a whole. */
public final class StatusCommands {
    private StatusCommands() {}

    @Command(description = "Show the store's health and counters.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME})
    static int brokerStatus(@Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            StoreStatus status = mq.admin().status();
            List<TopicInfo> topics = mq.admin().topics();
            Sample.Rates rates = Sample.measure(mq, null, call.terminal);
            report.field("storeId", mq.admin().storeId());
            report.field("directory", mq.directory().toAbsolutePath());
            report.field("hostPid", mq.host().map(Host::pid).orElse(null));
            report.field("hostVersion", mq.host().map(Host::version).orElse(null));
            report.field("bootTimestamp", mq.host().flatMap(Host::startedAt).orElse(null));
            report.field("health", status.health());
            report.field("healthReason", status.reason().orElse(null));
            report.field("topics", topics.size());
            report.field("groups", rates.groups().size());
            report.field("messagesKept", Traffic.storedSince(mq, topics, Instant.MIN));
            report.field("earliestMessageTimeStamp", earliest(mq, topics));
            report.field("putTps", Traffic.inRate(mq, topics, call.now()));
            report.field("getTps", rates.outOfAll());
            report.field("putMessageTimesTotal", mq.isLive() ? status.appended() : null);
            report.field(
                    "getMessageTimesTotal",
                    mq.isLive()
                            ? rates.groups().stream()
                                    .mapToLong(group -> group.info().consumed())
                                    .sum()
                            : null);
            report.field("diskBytes", status.diskBytes());
            report.field("commitLogDiskRatio", diskRatio(mq));
            report.field("segments", status.segments());
            report.field("pinnedBy", mq.admin().pinnedBy());
            report.field("scheduledMessages", status.scheduled());
            report.field("preparedMessages", status.prepared());
            report.field("heldMessages", status.held());
            report.field("flushTimesTotal", mq.isLive() ? status.forces() : null);
            report.field("flushTime=flushTimeMillis", mq.isLive() ? status.forceTime() : null);
        });
    }

    @Command(description = "Sum up the store in one row.")
    @Ignores(Ignores.CLUSTER_NAME)
    static int clusterList(
            @Option(
                            names = {"-m", "--moreStats"},
                            description = "Count yesterday's and today's messages instead.")
                    boolean more,
            @Option(
                            names = {"-i", "--interval"},
                            paramLabel = "<seconds>",
                            converter = Options.Interval.class,
                            description = "Repeat at this interval.")
                    @Nullable
                    Duration interval,
            @Mixin Options.Rounds rounds,
            @Mixin CommonOptions call) {
        if (interval == null && rounds.count() != Long.MAX_VALUE) {
            throw new UsageException("--times needs -i, the interval to repeat at");
        }
        BiConsumer<OpenStore, Report> row = (mq, report) -> {
            if (more) {
                dailyTotals(mq, report, call);
            } else {
                summary(mq, report, call);
            }
        };
        return interval == null ? call.read(row) : call.watch(rounds.count(), interval, row);
    }

    private static void summary(OpenStore mq, Report report, CommonOptions call) {
        List<TopicInfo> topics = mq.admin().topics();
        StoreStatus status = mq.admin().status();
        Instant earliest = earliest(mq, topics);
        report.table(
                        "brokers",
                        "Cluster Name",
                        "Broker Name",
                        "BID=brokerId",
                        "Addr",
                        "Version",
                        "InTPS(LOAD)=inTps",
                        "OutTPS(LOAD)=outTps",
                        "Timer(Progress)=scheduled",
                        "PCWait(ms)=meanForceMillis",
                        "Hour=hoursKept",
                        "SPACE=diskRatio",
                        "ACTIVATED=live")
                .row(
                        mq.name(),
                        mq.name(),
                        0,
                        mq.host().map(host -> "pid:" + host.pid()).orElse(null),
                        mq.host().map(Host::version).orElse(null),
                        Traffic.inRate(mq, topics, call.now()),
                        Sample.measure(mq, null, call.terminal).outOfAll(),
                        status.scheduled(),
                        mq.isLive() ? status.forceTime().toNanos() / 1e6 / Math.max(1, status.forces()) : null,
                        earliest == null
                                ? null
                                : Duration.between(earliest, call.now()).toMillis() / 3.6e6,
                        diskRatio(mq),
                        mq.isLive());
    }

    private static void dailyTotals(OpenStore mq, Report report, CommonOptions call) {
        ZoneId zone = call.terminal.zone();
        LocalDate date = LocalDate.ofInstant(call.now(), zone);
        Instant today = date.atStartOfDay(zone).toInstant();
        Instant yesterday = date.minusDays(1).atStartOfDay(zone).toInstant();
        List<TopicInfo> topics = mq.admin().topics();
        List<QueueLag> lags = Sample.take(mq, null, call.terminal.clock()).groups().values().stream()
                .flatMap(group -> group.lag().queues().stream())
                .toList();
        long inYesterday = topics.stream()
                .flatMap(topic -> mq.queues(topic.name()).stream())
                .mapToLong(
                        queue -> mq.store().offsetAt(queue, today) - mq.store().offsetAt(queue, yesterday))
                .sum();
        long outToday = Traffic.passedSince(mq, lags, today);
        report.table(
                        "brokers",
                        "Cluster Name",
                        "Broker Name",
                        "InTotalYest",
                        "OutTotalYest",
                        "InTotalToday",
                        "OutTotalToday")
                .row(
                        mq.name(),
                        mq.name(),
                        inYesterday,
                        Traffic.passedSince(mq, lags, yesterday) - outToday,
                        Traffic.storedSince(mq, topics, today),
                        outToday);
    }

    private static @Nullable Instant earliest(OpenStore mq, List<TopicInfo> topics) {
        return topics.stream()
                .flatMap(topic -> mq.queues(topic.name()).stream())
                .map(queue -> mq.timeBefore(queue, mq.store().minOffset(queue) + 1))
                .filter(Objects::nonNull)
                .min(Comparator.naturalOrder())
                .orElse(null);
    }

    /** Returns the used share of the volume. */
    private static @Nullable Double diskRatio(OpenStore mq) {
        File directory = mq.directory().toFile();
        long total = directory.getTotalSpace();
        return total == 0 ? null : 1 - directory.getUsableSpace() / (double) total;
    }
}
