package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.internal.cli.options.OpenStore;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Counts what came in from the messages' store times, so that it needs no running application. */
public final class Traffic {
    private static final Duration RATE_WINDOW = Duration.ofSeconds(10);

    private Traffic() {}

    /** Returns the messages a second over the last ten seconds. */
    public static double inRate(OpenStore mq, List<TopicInfo> topics, Instant now) {
        return storedSince(mq, topics, now.minus(RATE_WINDOW)) / (double) RATE_WINDOW.toSeconds();
    }

    /** Counts the kept messages that were stored at or after an instant. */
    static long storedSince(OpenStore mq, List<TopicInfo> topics, Instant since) {
        return topics.stream()
                .flatMap(topic -> mq.queues(topic.name()).stream())
                .mapToLong(queue -> {
                    long first = mq.store().offsetAt(queue, since);
                    return mq.store().maxOffset(queue) - first;
                })
                .sum();
    }

    /** Counts those of them that a group has passed. */
    static long passedSince(OpenStore mq, List<QueueLag> queues, Instant since) {
        return queues.stream()
                .mapToLong(lag -> Math.max(0, lag.committed() - mq.store().offsetAt(lag.queue(), since)))
                .sum();
    }
}
