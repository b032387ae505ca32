package io.pocketmq.internal.group;

import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import java.util.List;

/**
 * Where an ordered group must stop in a resized topic: what follows a resize waits until the group has committed
 * everything before it. It gives the answer of {@link Topic#orderedLimit}, but remembers which queues have passed, so a
 * drain looks at each queue once. Not thread-safe.
 */
public final class ResizeBarrier {
    private final Store store;
    private final Topic topic;
    private final Group group;
    private List<long[]> barriers = List.of();

    /** The first barrier that is not passed, and the first queue that has not reached it. */
    private int barrier;

    private int queue;
    private boolean opened;

    /** Whether a barrier has gone or been passed since the last {@link #limit}. */
    private boolean moved;

    public ResizeBarrier(Store store, Topic topic, Group group) {
        this.store = store;
        this.topic = topic;
        this.group = group;
    }

    /** Forgets what has passed, since a reset may have moved the group back. */
    public void restart() {
        barrier = 0;
        queue = 0;
    }

    /**
     * Returns the offset up to which a queue may be read. Read the queue's end before calling this: in the other order,
     * a resize in between would let the reader pass the new barrier.
     */
    public long limit(int queueId) {
        advance();
        if (moved && topic.wasResized()) {
            // Retention may be in the middle of moving the group past the barrier. Wait for that change to end, so
            // that the group hears of it, and fences the calls that are still running, before it leases a later
            // message.
            store.lockedEvenIfClosed(() -> true);
        }
        moved = false;
        if (barrier == barriers.size()) {
            return Long.MAX_VALUE;
        }
        long[] ends = barriers.get(barrier);
        return queueId < ends.length ? ends[queueId] : 0;
    }

    /** Returns whether a barrier has been passed since the last call. */
    public boolean hasOpened() {
        advance();
        boolean result = opened;
        opened = false;
        return result;
    }

    @SuppressWarnings("ReferenceEquality") // The topic replaces the list whenever it changes.
    private void advance() {
        List<long[]> current = topic.barriers();
        if (current != barriers) {
            barriers = current;
            moved = true;
            restart();
        }
        for (; barrier < barriers.size(); barrier++, queue = 0, opened = true, moved = true) {
            long[] ends = barriers.get(barrier);
            for (; queue < Math.min(ends.length, topic.readQueues()); queue++) {
                Progress progress = group.progress(topic.id, queue);
                if (progress != null && progress.committed() < ends[queue]) {
                    return;
                }
            }
        }
    }
}
