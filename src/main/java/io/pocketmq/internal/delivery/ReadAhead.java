package io.pocketmq.internal.delivery;

import io.pocketmq.internal.spec.MemberSpec;

/**
 * A group's read-ahead <em>window</em>: how much it has read and not finished, and so how much more it may read. A lane
 * that has nothing may always read one message, so a full window slows a group and never stops it. Not thread-safe.
 */
final class ReadAhead {
    /**
     * The store-wide budget is updated only in steps of this size, so that groups do not contend on its counter for
     * every message.
     */
    private static final long STEP_BYTES = 8 << 10;

    /** The bytes that a group may always read, even if other groups have used up the store-wide budget. */
    private static final long FLOOR_BYTES = 16 << 10;

    private final HeapBudget budget;

    /**
     * How many messages have been read and not leased. Leased ones are left out, since the concurrency already bounds
     * them.
     */
    private int messages;

    private long bytes;
    private long charged;
    private boolean usesBudget;

    ReadAhead(HeapBudget budget) {
        this.budget = budget;
    }

    void add(int moreMessages, long moreBytes) {
        messages += moreMessages;
        bytes += moreBytes;
        long owed = (usesBudget ? bytes : 0) - charged;
        if (owed != 0 && (Math.abs(owed) >= STEP_BYTES || bytes == 0)) {
            budget.charge(owed);
            charged += owed;
        }
    }

    /** Resets the counts after a rebuild, when only the leased messages remain in memory. */
    void recount(long leasedBytes) {
        add(-messages, leasedBytes - bytes);
    }

    int roomInMessages(MemberSpec spec) {
        return spec.prefetchMessages() - messages;
    }

    /**
     * Returns how many bytes the next read may take. With the default prefetch that is at most a quarter of what the
     * store-wide budget has left, so that other groups can read too.
     */
    long roomInBytes(MemberSpec spec) {
        usesBudget = spec.prefetchIsDefault();
        long own = spec.prefetchBytes() - bytes;
        return usesBudget ? Math.min(own, Math.max(budget.left() / 4, FLOOR_BYTES - bytes)) : own;
    }

    boolean hasRoom(MemberSpec spec) {
        return roomInMessages(spec) > 0 && roomInBytes(spec) > 0;
    }

    /**
     * Returns whether a message that waits for its key may keep its body. The last quarter of the window is kept for
     * messages that can run now.
     */
    boolean hasRoomToWait(MemberSpec spec) {
        return roomInMessages(spec) > spec.prefetchMessages() / 4 && roomInBytes(spec) > bytes / 3;
    }
}
