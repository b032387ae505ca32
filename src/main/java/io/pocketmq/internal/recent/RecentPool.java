package io.pocketmq.internal.recent;

import org.jspecify.annotations.Nullable;

/** Bounds the heap that all of a store's rings take, by dropping the oldest blocks. Thread-safe. */
public final class RecentPool {
    private static final long MOST_BYTES = 16 << 20;

    private final long limit;

    // Guarded by this.
    private long used;
    private @Nullable Block oldest;
    private @Nullable Block newest;

    /** Makes a pool of a sixty-fourth of the heap, up to 16 MiB. */
    public RecentPool() {
        this(Math.min(MOST_BYTES, Runtime.getRuntime().maxMemory() / 64));
    }

    RecentPool(long limit) {
        this.limit = limit;
    }

    synchronized long used() {
        return used;
    }

    /** Puts a block into its ring, in place of any other there, and returns whether it is kept. */
    synchronized boolean add(Block block, long bytes) {
        Block replaced = block.ring.inPlaceOf(block.first);
        if (replaced != null) {
            drop(replaced);
        }
        block.ring.insert(block);
        block.older = newest;
        if (newest == null) {
            oldest = block;
        } else {
            newest.newer = block;
        }
        newest = block;
        return grow(block, bytes);
    }

    /** Gives a block more bytes, and returns whether it is still kept. */
    synchronized boolean grow(Block block, long bytes) {
        if (!block.dropped) {
            block.bytes += bytes;
            used += bytes;
        }
        // A block of large messages must not push out everything else.
        if (block.bytes > limit / 4) {
            drop(block);
        }
        while (used > limit && oldest != null) {
            drop(oldest);
        }
        return !block.dropped;
    }

    /** Notes that a group has read past the end of a block. The block is dropped once every group has. */
    synchronized void passed(Block block) {
        if (--block.readersLeft <= 0) {
            drop(block);
        }
    }

    /** Drops every block, so that a store which is closed but still referred to keeps none. */
    public synchronized void clear() {
        while (oldest != null) {
            drop(oldest);
        }
    }

    private void drop(Block block) {
        if (block.dropped) {
            return;
        }
        block.ring.remove(block);
        block.dropped = true;
        used -= block.bytes;
        if (block.older == null) {
            oldest = block.newer;
        } else {
            block.older.newer = block.newer;
        }
        if (block.newer == null) {
            newest = block.older;
        } else {
            block.newer.older = block.older;
        }
        block.older = null;
        block.newer = null;
    }
}
