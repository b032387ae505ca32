package io.pocketmq.internal.space;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.DiskFile;
import java.util.function.Supplier;

/**
 * Decides whether a write may take more room. Under a byte budget each {@link Tier} stops short of it by what the later
 * tiers may need. On the disk itself the reserve is a file of zeros: when the disk is full, up to half of it is given up for
 * draining and the rest for retention, and producers wait until it is whole again. Thread-safe.
 */
public final class Space {
    public static final String RESERVE_FILE = "reserve";
    public static final long UNLIMITED = Long.MAX_VALUE;

    /** Room for what is not metered, such as the folders' own blocks. */
    private static final long SLACK_BYTES = 128 << 10;

    private static final long MAX_DRAIN_BYTES = 256 << 20;
    private static final long MIN_RESERVE_FILE_BYTES = 256 << 10;
    private static final long MAX_RESERVE_FILE_BYTES = 2 << 20;

    private final MeteredDisk disk;
    private volatile long budget = UNLIMITED;
    private volatile long segmentBytes;
    private volatile long heldBytes;
    private volatile long checkpointBytes;
    private volatile boolean reserveShort;
    private boolean reserveInDoubt;

    public Space(MeteredDisk disk) {
        this.disk = disk;
    }

    public void configure(long budgetBytes, long segment) {
        budget = budgetBytes;
        segmentBytes = segment;
    }

    /** Sets what retention must be able to write: a copy of the held messages, and two checkpoints of the given size. */
    public void expect(long held, long checkpoint) {
        heldBytes = held;
        checkpointBytes = MeteredDisk.blocks(checkpoint);
    }

    /** Returns how many more bytes a tier may take under the budget. It is negative once the tier is past its share. */
    public long headroom(Tier tier) {
        long total = budget;
        if (total == UNLIMITED) {
            return UNLIMITED;
        }
        long forRetention = heldBytes + 2 * checkpointBytes + segmentBytes;
        long kept = switch (tier) {
            case SYSTEM -> 0;
            case ACK -> forRetention;
            case DRAIN -> forRetention + segmentBytes;
            case SEND -> forRetention + segmentBytes + Math.min(total / 4, MAX_DRAIN_BYTES);
        };
        return total - SLACK_BYTES - kept - disk.usedBytes();
    }

    /** Returns whether part of the reserve file has been given up, so that nothing should be allocated ahead of need. */
    public boolean isReserveShort() {
        return reserveShort;
    }

    /**
     * Checks that a tier may write, and add {@code bytes} to the files. The last tier may always use room that is already
     * allocated, and may pass a budget that was lowered below what the store holds, since that is how it shrinks.
     */
    public void admit(Tier tier, long bytes) {
        if (reserveShort && tier == Tier.SEND) {
            restoreReserve();
        }
        if (budget != UNLIMITED) {
            long headroom = headroom(tier);
            if (headroom < MeteredDisk.blocks(bytes) && (tier != Tier.SYSTEM || (bytes > 0 && headroom >= 0))) {
                throw new StoreFullException("The store uses " + disk.usedBytes() + " bytes of its budget of " + budget
                        + ", and the rest is reserved for draining it");
            }
        }
    }

    /** Runs a step that adds {@code bytes} to the files, and again with more of the reserve whenever the disk is full. */
    public <T> T allocate(Tier tier, long bytes, Supplier<T> step) {
        admit(tier, bytes);
        for (long portion = MeteredDisk.BLOCK_BYTES; ; portion *= 2) {
            try {
                return step.get();
            } catch (StoreFullException e) {
                if (!release(tier, portion)) {
                    throw e;
                }
            }
        }
    }

    /** Gives up little at a time, since whatever filled the disk may take all that is not used at once. */
    private synchronized boolean release(Tier tier, long portion) {
        long keep = tier == Tier.SYSTEM ? 0 : reserveBytes() - drainBytes();
        if (tier == Tier.SEND || disk.knownLength(RESERVE_FILE) <= keep) {
            return false;
        }
        reserveShort = true;
        try (DiskFile file = disk.open(RESERVE_FILE)) {
            file.setLength(Math.max(keep, disk.knownLength(RESERVE_FILE) - portion));
        }
        return true;
    }

    private long drainBytes() {
        return Math.max(MIN_RESERVE_FILE_BYTES, Math.min(MAX_RESERVE_FILE_BYTES, Math.min(segmentBytes, budget / 32)))
                        / 2
                & -MeteredDisk.BLOCK_BYTES;
    }

    private long reserveBytes() {
        return 2 * drainBytes() + (budget == UNLIMITED ? (2 * checkpointBytes & -MIN_RESERVE_FILE_BYTES) : 0);
    }

    /** Has the reserve file written again: after a crash it may have its length, and no space under it. */
    public synchronized void doubtReserve() {
        reserveInDoubt = true;
    }

    /** Makes the reserve file whole, or throws and leaves it as it was. */
    public synchronized void restoreReserve() {
        long have = disk.knownLength(RESERVE_FILE);
        long want = reserveBytes();
        if (have != want || reserveInDoubt) {
            long from = reserveInDoubt ? 0 : have;
            reserveShort = true;
            try (DiskFile file = have == 0 ? disk.create(RESERVE_FILE) : disk.open(RESERVE_FILE)) {
                try {
                    file.zero(from, Math.max(0, want - from));
                    file.force();
                    have = want;
                } finally {
                    file.setLength(have);
                }
            }
            reserveInDoubt = false;
        }
        reserveShort = false;
    }
}
