package io.pocketmq.internal.recent;

import io.pocketmq.message.StoredMessage;
import org.jspecify.annotations.Nullable;

/** The kept messages among {@link #SIZE} consecutive offsets of a queue. A message is immutable, so a slot needs no lock. */
final class Block {
    static final int SIZE = 256;

    final RecentMessages ring;

    /** The block's first offset, a multiple of {@link #SIZE}. */
    final long first;

    final @Nullable StoredMessage[] slots;

    // Guarded by the pool.
    int readersLeft;
    long bytes;
    boolean dropped;

    @Nullable
    Block older;

    @Nullable
    Block newer;

    Block(RecentMessages ring, long first, @Nullable StoredMessage[] slots, int readers) {
        this.ring = ring;
        this.first = first;
        this.slots = slots;
        this.readersLeft = readers;
    }

    static long startOf(long offset) {
        return offset & -SIZE;
    }
}
