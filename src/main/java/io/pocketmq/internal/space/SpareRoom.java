package io.pocketmq.internal.space;

import io.pocketmq.internal.disk.Disk;

/**
 * Whether a copy-on-write volume has so much free space that the store may write in ways that do not take it at once. The volume
 * is asked only now and then. One that does not say has none to spare.
 */
public final class SpareRoom {
    private static final long LEAST_BYTES = 256 << 20;
    private static final long LOOK_MILLIS = 100;
    private static final long LOOK_BYTES = 4 << 20;

    private final Disk disk;
    private volatile boolean there;

    // Guarded by the append lock.
    private long lookedAtMillis;
    private long lookedAtPosition = -LOOK_BYTES;

    SpareRoom(Disk disk) {
        this.disk = disk;
    }

    public boolean isThere() {
        return there;
    }

    /** Looks again if the last look is old by an append's time or position. The caller holds the append lock. */
    public void follow(long millis, long position) {
        if (Math.abs(millis - lookedAtMillis) >= LOOK_MILLIS || position - lookedAtPosition >= LOOK_BYTES) {
            lookedAtMillis = millis;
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
