package io.pocketmq.internal.cli.options;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reports what retention deletes because of a change, or will go on to. A group's count is before its filter. */
public final class Losses {
    /** What has gone: by topic all messages, and by group those that it had not finished. */
    private record Tally(Map<String, Long> deleted, Map<String, Long> unfinished) {
        static Tally during(OpenStore mq, Runnable work) {
            // Retention may run between two readings. In this order, no deletion is counted without what it cost
            // groups.
            Map<String, Long> unfinishedBefore = unfinishedSoFar(mq);
            Map<String, Long> deletedBefore = deletedSoFar(mq);
            work.run();
            Map<String, Long> deleted = deletedSoFar(mq);
            Map<String, Long> unfinished = unfinishedSoFar(mq);
            deleted.replaceAll((topic, count) -> count - deletedBefore.getOrDefault(topic, 0L));
            unfinished.replaceAll((group, count) -> count - unfinishedBefore.getOrDefault(group, count));
            return new Tally(deleted, unfinished);
        }

        private static Map<String, Long> deletedSoFar(OpenStore mq) {
            Map<String, Long> deleted = new TreeMap<>();
            for (TopicInfo topic : mq.admin().topics()) {
                deleted.put(
                        topic.name(),
                        mq.queues(topic.name()).stream()
                                .mapToLong(mq.store()::minOffset)
                                .sum());
            }
            return deleted;
        }

        private static Map<String, Long> unfinishedSoFar(OpenStore mq) {
            Map<String, Long> unfinished = new TreeMap<>();
            for (GroupInfo group : mq.admin().groups()) {
                GroupLag lag = mq.admin().lag(group.name());
                unfinished.put(group.name(), lag.lost() + lag.expired());
            }
            return unfinished;
        }

        long deletedInAll() {
            return deleted.values().stream().mapToLong(Long::longValue).sum();
        }

        void reportUnfinished(Report report) {
            unfinished.forEach((group, count) ->
                    report.dropped("unfinished." + group, count, "message", " that " + group + " had not reached"));
        }
    }

    private Losses() {}

    /** Makes a change, applies retention at once, and reports what went. Returns the bytes that applying it freed. */
    public static long report(OpenStore mq, Report report, Runnable change) {
        long[] freed = {0};
        Tally gone = Tally.during(mq, () -> {
            change.run();
            freed[0] = mq.admin().cleanUp();
        });
        report.dropped("messages", gone.deletedInAll(), "message", " in all");
        gone.reportUnfinished(report);
        return freed[0];
    }

    /**
     * Does something that writes messages, and reports what was deleted to make room for them. Finished messages, such as the originals of a relay, do not count as dropped.
     */
    public static void watch(OpenStore mq, Report report, Runnable work) {
        Tally gone;
        try {
            gone = Tally.during(mq, () -> runOrStop(report, work));
        } catch (PocketMQException | IllegalStateException e) {
            report.throwIfStopped();
            throw e;
        }
        gone.deleted.forEach((topic, count) -> {
            if (count > 0 && mq.admin().groupsOf(topic).isEmpty()) {
                report.dropped("unconsumed." + topic, count, "message", " of " + topic + " that no group had read");
            }
        });
        gone.reportUnfinished(report);
        if (gone.deletedInAll() > 0) {
            report.data("deletedMeanwhile", gone.deletedInAll());
            report.say("Retention deleted " + Text.count(gone.deletedInAll(), "message") + " meanwhile"
                    + (report.dropped().isEmpty() ? ", which every group had finished." : ", finished ones included."));
        }
        if (report.isOnlyAnError()) {
            report.throwIfStopped();
        }
    }

    private static void runOrStop(Report report, Runnable work) {
        try {
            work.run();
        } catch (MissingFileException e) {
            // The application has deleted a file under a dry run, which starts again on a new snapshot.
            throw e;
        } catch (PocketMQException | IllegalStateException e) {
            report.stoppedBy(e);
        }
    }

    /** Returns a command that also reports what its writes push out, in a store where they can push out unread messages. */
    static BiConsumer<OpenStore, Report> watching(BiConsumer<OpenStore, Report> command, boolean thenCleanUp) {
        return (mq, report) -> {
            if (dropsOldest(mq)) {
                watch(mq, report, () -> {
                    command.accept(mq, report);
                    if (thenCleanUp) {
                        mq.admin().cleanUp();
                    }
                });
            } else {
                command.accept(mq, report);
            }
        };
    }

    /** Returns whether the store, or any topic, may delete unread messages to make room. */
    private static boolean dropsOldest(OpenStore mq) {
        return Stream.concat(
                        Stream.of(mq.admin().retention()),
                        mq.admin().topics().stream().flatMap(topic -> topic.retention().stream()))
                .anyMatch(retention -> retention.whenFull() == Retention.WhenFull.DROP_OLDEST);
    }

    /** Returns whether a retention has a limit, and deletes unread messages at it. */
    public static boolean dropsOldest(Retention retention) {
        return retention.maxBytes().isPresent() && retention.whenFull() == Retention.WhenFull.DROP_OLDEST;
    }

    /** Says what {@code DROP_OLDEST} will go on to delete from some topics, which no dry run can count. */
    public static void warnOfDropping(OpenStore mq, Report report, Predicate<String> inTopic) {
        Map<String, Long> exposed = new TreeMap<>();
        for (GroupInfo group : mq.admin().groups()) {
            mq.admin().lag(group.name()).queues().stream()
                    .filter(lag -> lag.backlog() > 0 && inTopic.test(lag.queue().topic()))
                    .forEach(lag -> exposed.merge(group.name(), lag.backlog(), Long::sum));
        }
        report.data("atRisk", exposed);
        report.say("From now on, a send that does not fit pushes out the oldest messages, read or not."
                + " Producers and handlers that are waiting for room go on at once."
                + (exposed.isEmpty()
                        ? ""
                        : exposed.entrySet().stream()
                                .map(one -> Text.count(one.getValue(), "message") + " that " + one.getKey()
                                        + " has not reached")
                                .collect(Collectors.joining(", ", " At risk: ", "."))));
    }

    /** Says what becomes of the messages of those topics that a change has left with no group. */
    public static void explainUnconsumed(OpenStore mq, Report report, Collection<String> topics) {
        for (String topic : topics) {
            long count = mq.admin().groupsOf(topic).isEmpty()
                    ? mq.queues(topic).stream()
                            .mapToLong(queue ->
                                    mq.store().maxOffset(queue) - mq.store().minOffset(queue))
                            .sum()
                    : 0;
            if (count > 0) {
                Duration age = mq.topic(topic)
                        .retention()
                        .orElse(mq.admin().retention())
                        .age();
                report.say("No group consumes " + topic + " now, so retention keeps its " + Text.count(count, "message")
                        + " up to the age of " + Text.duration(age)
                        + ". To free that space sooner, use deleteTopic or topicRetention.");
            }
        }
    }
}
