package io.pocketmq.internal.cli.options;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.internal.cli.text.Report;
import java.util.Map;
import java.util.TreeMap;

/** Reports what retention deletes because of a change. A group's count is before its filter. */
public final class Losses {
    /** What has gone so far: messages from all queues, and by group those that it had not finished. */
    private record Tally(long deleted, Map<String, Long> unfinished) {
        static Tally take(OpenStore mq) {
            long deleted = mq.admin().topics().stream()
                    .flatMap(topic -> mq.queues(topic.name()).stream())
                    .mapToLong(mq.store()::minOffset)
                    .sum();
            Map<String, Long> unfinished = new TreeMap<>();
            for (GroupInfo group : mq.admin().groups()) {
                GroupLag lag = mq.admin().lag(group.name());
                unfinished.put(group.name(), lag.lost() + lag.expired());
            }
            return new Tally(deleted, unfinished);
        }
    }

    private Losses() {}

    /** Makes a change, applies retention at once, and reports what went. Returns the bytes that applying it freed. */
    public static long report(OpenStore mq, Report report, Runnable change) {
        long[] freed = {0};
        watch(mq, report, () -> {
            change.run();
            freed[0] = mq.admin().cleanUp();
        });
        return freed[0];
    }

    /** Does something that writes messages, and reports what {@code DROP_OLDEST} deleted to make room for them. */
    public static void watch(OpenStore mq, Report report, Runnable work) {
        Tally before = Tally.take(mq);
        work.run();
        Tally after = Tally.take(mq);
        report.dropped("messages", after.deleted - before.deleted, "message", " in all");
        after.unfinished.forEach((group, count) -> report.dropped(
                "unfinished." + group,
                count - before.unfinished.getOrDefault(group, count),
                "message",
                " that " + group + " had not reached"));
    }
}
