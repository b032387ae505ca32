package io.pocketmq.internal.store;

import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Topic;
import java.util.Collections;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.NavigableMap;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentSkipListMap;

/**
 * Adds up the sizes of a topic's messages from its indexes. The sum of each whole block of offsets is kept, so that a second
 * look reads only the two ends of each queue. Thread-safe. The caller does not hold the append lock.
 */
public final class TopicSizes {
    private static final int BLOCK = 2048;

    private final Store store;

    /** The cached sum of each whole block, by queue and then by the block's first offset. */
    private final Map<QueueState, NavigableMap<Long, Long>> blocks = Collections.synchronizedMap(new WeakHashMap<>());

    TopicSizes(Store store) {
        this.store = store;
    }

    public long of(Topic topic) {
        return upTo(topic, store.locked(topic::ends));
    }

    /** Returns the size of the messages before an offset in each queue. */
    long upTo(Topic topic, long[] ends) {
        long bytes = 0;
        for (int id = 0; id < ends.length; id++) {
            QueueState queue = topic.queue(id);
            long min = queue.min();
            NavigableMap<Long, Long> known = blocks.get(queue);
            if (known != null) {
                known.headMap(min).clear();
            }
            for (long from = min, to; from < ends[id]; from = to) {
                to = Math.min(ends[id], from - from % BLOCK + BLOCK);
                Long sum = known != null && to - from == BLOCK ? known.get(from) : null;
                bytes += sum != null ? sum : read(queue, from, to);
            }
        }
        return bytes;
    }

    private long read(QueueState queue, long from, long to) {
        LongSummaryStatistics sizes = new LongSummaryStatistics();
        store.reader().walk(queue, from, to, (position, size) -> {
            sizes.accept(size);
            return true;
        });
        if (sizes.getCount() == BLOCK) {
            blocks.computeIfAbsent(queue, key -> new ConcurrentSkipListMap<>()).put(from, sizes.getSum());
        }
        return sizes.getSum();
    }
}
