package io.pocketmq.internal.space;

import io.pocketmq.internal.disk.Disk;

/**
 * Whether a copy-on-write volume has so much free space that the store may write in ways that do not take it at once. The volume
 * is asked only now and then. One that does not say has none to spare.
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

    /** Hears of a force, which follows every write within a moment whatever the clock says. The next append looks again. */
    public void forced() {
        stale = true;
    }

    /** Looks again if the last look is old, for an append at a position. The caller holds the append lock. */
    public void follow(long position) {
        if (stale || position - lookedAtPosition >= LOOK_BYTES) {
            stale = false;
            lookedAtPosition = position;
            long free = disk.freeBytes();
            there = free >= LEAST_BYTES && free != Long.MAX_VALUE;
        }
    }

    /** Hears that a write has found no room after all. */
    public void deny() {
        there = false;
    }
}
