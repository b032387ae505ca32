package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.QueueLag;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;

/** Totals over some of a group's queues. */
final class Lags {
    private Lags() {}

    static long sum(List<QueueLag> queues, ToLongFunction<QueueLag> figure) {
        return queues.stream().mapToLong(figure).sum();
    }

    static Duration oldest(List<QueueLag> queues) {
        return queues.stream()
                .map(QueueLag::oldestAge)
                .max(Comparator.naturalOrder())
                .orElse(Duration.ZERO);
    }
}
