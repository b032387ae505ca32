package io.pocketmq.internal.delivery;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The heap for the offsets that wait for busy keys. A group may use whatever the store has left. It may also always use
 * its own part, which is half of the limit divided among the live groups that order by key.
 *
 * <p>Memory that one group already uses cannot be reclaimed for a group that starts later, so the guaranteed parts may
 * take the total above the limit. Groups that run together stay under one and a half times the limit. If each starts
 * only after the others have filled their parts, the total grows with the logarithm of their number. Thread-safe.
 */
public final class OffsetBudget {
    private final HeapBudget shared;
    private final AtomicInteger groups = new AtomicInteger();

    OffsetBudget(long mostBytes) {
        this.shared = new HeapBudget(mostBytes);
    }

    Account newAccount() {
        return new Account();
    }

    /** The heap that one live group uses. Every method except {@link #close()} needs that group's lock. */
    final class Account {
        private final AtomicBoolean counted = new AtomicBoolean();
        private long used;

        /** Counts the group among those that have a guaranteed part. Repeated calls do nothing. */
        void open() {
            if (counted.compareAndSet(false, true)) {
                groups.incrementAndGet();
            }
        }

        void close() {
            if (counted.compareAndSet(true, false)) {
                groups.decrementAndGet();
            }
        }

        boolean hasRoom() {
            return shared.left() > 0 || used < shared.limit() / 2 / Math.max(1, groups.get());
        }

        void charge(long bytes) {
            used += bytes;
            shared.charge(bytes);
        }
    }
}
