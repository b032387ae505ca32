package io.pocketmq.internal.space;

import io.pocketmq.internal.disk.Disk;

/**
 * Tracks whether a copy-on-write volume has so much free space that the store may use writes whose space is allocated
 * only later, such as those through a mapping. The volume is asked only now and then. One that does not report its free
 * space is taken to have none to spare.
 */
public final class SpareRoom {
    private static final long LEAST_BYTES = 256 << 20;
    private static final long LOOK_BYTES = 4 << 20;

    private final Disk disk;
    private volatile boolean there;
    private volatile boolean stale = true;

    /** Guarded by the append lock. */
    private long lookedAtPosition;

    SpareRoom(Disk disk) {
        this.disk = disk;
    }

    public boolean isThere() {
        return there;
    }

    /**
     * Makes the next append check the free space again. It is called after each force, which serves as a timer here: a
     * force follows every write shortly, even if the clock stands still.
     */
    public void forced() {
        stale = true;
    }

    /**
     * Checks the free space again if the log has been forced, or has grown by {@link #LOOK_BYTES}, since the last
     * check. The caller holds the append lock.
     */
    public void follow(long position) {
        if (stale || position - lookedAtPosition >= LOOK_BYTES) {
            stale = false;
            lookedAtPosition = position;
            long free = disk.freeBytes();
            there = free >= LEAST_BYTES && free != Long.MAX_VALUE;
        }
    }

    /** Notes that a mapped write failed for lack of space, so there is no spare room until the next check. */
    public void deny() {
        there = false;
    }
}
