package io.pocketmq.internal.space;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.DiskFile;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a write may take more room. Two things can run out:
 *
 * <ul>
 *   <li>The byte budget, if there is one. Each {@link WriteKind} has a limit in the {@link Budget}. The limits count
 *       the bytes that are <em>filled</em>: all of the files, less the part of the log that is not written yet.
 *   <li>The disk. A <em>reserve file</em> holds space for that case, and is shortened to release it: up to half for the
 *       writes that drain the store, and the rest for retention. Producers are refused until the file is whole again.
 * </ul>
 *
 * Thread-safe.
 */
public final class Space {
    public static final String RESERVE_FILE = "reserve";
    public static final long UNLIMITED = Long.MAX_VALUE;

    /** Room for what is not metered, such as the folders' own blocks. */
    private static final long SLACK_BYTES = 128 << 10;

    /**
     * The segments' worth of budget kept for retention: the unwritten part of the log, a segment that is started early,
     * and a packed file beside its sources.
     */
    private static final int SEGMENTS_FOR_RETENTION = 3;

    private static final long MIN_RESERVE_FILE_BYTES = 256 << 10;
    private static final long MAX_RESERVE_FILE_BYTES = 2 << 20;
    private static final int RESERVE_PIECE_BYTES = 16 << 10;

    /**
     * With more free space than this, the volume is not nearly full. It is twice the most that the log zero-fills ahead
     * of its end.
     */
    private static final long ROOMY_BYTES = 64 << 20;

    private final MeteredDisk disk;
    private final SpareRoom spareRoom;

    private final AtomicLong unwritten = new AtomicLong();
    private volatile @Nullable Budget budget;
    private volatile long segmentBytes;
    private volatile long checkpointBytes;
    private volatile long keptCheckpointBytes;
    private volatile boolean reserveShort;

    @GuardedBy("this")
    private boolean reserveInDoubt;

    public Space(MeteredDisk disk) {
        this.disk = disk;
        this.spareRoom = new SpareRoom(disk);
    }

    public SpareRoom spareRoom() {
        return spareRoom;
    }

    /** Takes new settings. One thread at a time calls it and {@link #expectCheckpoint}. */
    public void configure(long budgetBytes, long segment) {
        segmentBytes = segment;
        Budget current = budget;
        Budget next = budgetBytes == UNLIMITED
                ? null
                : current != null && current.total() == budgetBytes ? current : new Budget(budgetBytes, filled());
        keepForRetention(next);
        budget = next;
    }

    /** Sets the size of the next checkpoint. Retention must be able to write two. */
    public void expectCheckpoint(long bytes) {
        if (MeteredDisk.blocks(bytes) != checkpointBytes) {
            checkpointBytes = MeteredDisk.blocks(bytes);
            keepForRetention(budget);
        }
    }

    /** Records the total size of the checkpoint files that now exist. */
    public void keepCheckpoints(long bytes) {
        keptCheckpointBytes = bytes;
    }

    private void keepForRetention(@Nullable Budget of) {
        if (of != null) {
            of.keepForRetention(SLACK_BYTES + SEGMENTS_FOR_RETENTION * segmentBytes + 2 * checkpointBytes);
        }
    }

    /** Sets how much of the log's files is not written yet. It takes no lock. */
    public void setUnwritten(long bytes) {
        unwritten.lazySet(bytes);
    }

    public long filled() {
        return disk.usedBytes() - unwritten.get();
    }

    /** Returns how many more bytes a kind may fill under the budget. It is negative once the kind is past its limit. */
    public long headroom(WriteKind kind) {
        return headroom(kind, 0);
    }

    /** Does the same for the handlers of one topic, who may have a loan. */
    public long headroom(WriteKind kind, int source) {
        Budget current = budget;
        return current == null ? UNLIMITED : current.headroom(kind, source, filled());
    }

    /** Keeps the handlers of one topic from spending what was lent to those of another. */
    public void endLoanOfOthers(WriteKind kind, int source) {
        Budget current = budget;
        if (current != null) {
            current.endLoanOfOthers(kind, source);
        }
    }

    /** Returns about how much retention should free at a time. */
    public long portion() {
        Budget current = budget;
        return Math.max(segmentBytes, current == null ? 0 : 2 * current.step());
    }

    /**
     * Gives a kind a loan so that a write fits, and returns false if the kind may borrow no more.
     *
     * @param lastResort whether retention can free nothing at all, so that the files may even pass the budget
     */
    public boolean borrow(WriteKind kind, int source, long bytes, boolean lastResort) {
        Budget current = budget;
        return current == null || current.lend(kind, source, filled(), bytes, lastResort);
    }

    /** Called after retention has freed space. */
    public void shrank() {
        Budget current = budget;
        if (current != null) {
            current.shrankTo(filled());
        }
        refillForRetention();
    }

    /**
     * Regrows retention's half of the reserve file as far as the disk allows, before other writes can use the freed
     * space.
     */
    public void refillForRetention() {
        try {
            if (reserveShort) {
                refill(WriteKind.FINISH.fileSixteenths);
            }
        } catch (StoreFullException e) {
            // The next round may free more.
        }
    }

    /**
     * Grows the reserve file, a sixteenth at a time, until it is only {@code lacking} sixteenths short. It throws if
     * the disk fills first.
     */
    private synchronized void refill(int lacking) {
        long sixteenth = baseReserveBytes() / 16;
        long want = reserveBytes() - sixteenth * lacking;
        for (long have = disk.knownLength(RESERVE_FILE); have < want; have += sixteenth) {
            rewrite(have, Math.min(want, have + sixteenth), 0);
        }
    }

    /** Returns whether part of the reserve file has been given up, so that nothing should be allocated ahead of need. */
    public boolean isReserveShort() {
        return reserveShort;
    }

    /**
     * Checks that a kind may fill {@code bytes} more. {@code SYSTEM} writes are how the store shrinks, so they may
     * exceed the budget in two cases: the store is already above the limit for all other kinds, or the active segment
     * is oversized because it was made under a larger budget.
     *
     * @throws StoreFullException caused by {@link OverBudget}, if the budget does not allow it
     */
    public void admit(WriteKind kind, long bytes) {
        if (reserveShort && kind == WriteKind.SEND) {
            restoreReserve();
        }
        Budget current = budget;
        if (current == null) {
            return;
        }
        boolean fits = kind == WriteKind.SYSTEM
                ? disk.usedBytes() + bytes <= current.total() - SLACK_BYTES
                        || filled() > current.top()
                        || unwritten.get() > 2 * segmentBytes
                : current.take(kind, filled(), bytes);
        if (!fits) {
            throw new StoreFullException(
                    "The store has filled " + filled() + " bytes of its budget of " + current.total()
                            + ", and the rest is reserved for draining it",
                    new OverBudget(bytes));
        }
    }

    /**
     * Returns whether a producer may fill {@code bytes} more right now. False is not a refusal: the caller falls back
     * to {@link #admit}, which may restore the reserve.
     */
    public boolean admitsSend(int bytes) {
        return !reserveShort && headroom(WriteKind.SEND) >= bytes;
    }

    /**
     * Runs a step that fills {@code bytes} more. If the disk is full, it releases some of the reserve file and runs the
     * step again, until the kind has had all that it may.
     */
    public <T> T allocate(WriteKind kind, long bytes, Supplier<T> step) {
        if (bytes > 0) {
            admit(kind, MeteredDisk.blocks(bytes));
        }
        if (reserveShort && (kind == WriteKind.HOLD || kind.isForward())) {
            // These kinds copy whole messages, and would use up the space that was released for retention. So put that
            // space back into the reserve file first, or fail.
            refill(WriteKind.HOLD.lastSixteenths);
        }
        for (long portion = MeteredDisk.BLOCK_BYTES; ; portion *= 2) {
            try {
                return step.get();
            } catch (StoreFullException e) {
                if (!release(kind, portion)) {
                    throw e;
                }
            }
        }
    }

    /**
     * Does what {@link #allocate} does, for a step that only overwrites existing bytes. That needs space on a
     * copy-on-write disk.
     */
    public void run(WriteKind kind, Runnable step) {
        allocate(kind, 0, () -> {
            step.run();
            return true;
        });
    }

    /**
     * Shortens the reserve file by one portion, if the kind may have more of it. Portions start small, because whatever
     * filled the disk may take any released space that the store does not use at once.
     */
    private synchronized boolean release(WriteKind kind, long portion) {
        long keep = kind == WriteKind.SYSTEM ? 0 : reserveBytes() - baseReserveBytes() / 16 * kind.fileSixteenths;
        return kind != WriteKind.SEND && shorten(keep, portion);
    }

    /** Gives up a little of retention's part of the reserve file, when retention can free nothing. Returns false if the kind may have no more. */
    public synchronized boolean lendFromFile(WriteKind kind) {
        long sixteenth = baseReserveBytes() / 16;
        return kind.lastSixteenths > kind.fileSixteenths
                && shorten(reserveBytes() - sixteenth * kind.lastSixteenths, sixteenth);
    }

    @GuardedBy("this")
    private boolean shorten(long keep, long portion) {
        if (disk.knownLength(RESERVE_FILE) <= keep) {
            return false;
        }
        reserveShort = true;
        try (DiskFile file = disk.open(RESERVE_FILE)) {
            file.setLength(Math.max(keep, disk.knownLength(RESERVE_FILE) - portion));
        }
        return true;
    }

    private long baseReserveBytes() {
        Budget current = budget;
        long bytes = Math.min(segmentBytes, current == null ? MAX_RESERVE_FILE_BYTES : current.step());
        return Math.max(MIN_RESERVE_FILE_BYTES, Math.min(MAX_RESERVE_FILE_BYTES, bytes))
                & -(16L * MeteredDisk.BLOCK_BYTES);
    }

    private long reserveBytes() {
        // Retention replaces both checkpoints, and three exist at once while it does.
        long forCheckpoints = Math.max(checkpointBytes, 3 * checkpointBytes - keptCheckpointBytes);
        return baseReserveBytes() + (budget == null ? forCheckpoints & -MIN_RESERVE_FILE_BYTES : 0);
    }

    /**
     * Writes and forces a part of the reserve file. A copy-on-write disk gets random bytes, since it may compress zeros
     * to nothing. Such a disk also frees an extent only when all of it is deleted. So alternate pieces are written and
     * forced in two passes, which gives each its own extent, and shortening the file then really frees space.
     */
    private void fill(DiskFile file, long from, long to) {
        if (!disk.isCopyOnWrite()) {
            file.zero(from, to - from);
            file.force();
            return;
        }
        byte[] noise = new byte[RESERVE_PIECE_BYTES];
        SplittableRandom random = new SplittableRandom(from);
        for (int pass = 0; pass < 2; pass++) {
            for (long at = from + (long) pass * noise.length; at < to; at += 2L * noise.length) {
                random.nextBytes(noise);
                file.write(at, noise, 0, (int) Math.min(noise.length, to - at));
            }
            file.force();
        }
    }

    /**
     * If the volume is nearly full, grows the reserve file now to cover the next checkpoint. Returns whether it is
     * nearly full, in which case no space should be allocated ahead of need. With room to spare, it is enough to grow
     * the file after each checkpoint.
     */
    public boolean keepUpWithCheckpoints() {
        if (budget != null
                || 3 * checkpointBytes < RESERVE_PIECE_BYTES
                || disk.freeBytes() > ROOMY_BYTES + reserveBytes()) {
            return false;
        }
        synchronized (this) {
            long have = disk.knownLength(RESERVE_FILE);
            if (!reserveShort && have < reserveBytes()) {
                rewrite(have, reserveBytes(), 0);
            }
        }
        return true;
    }

    /**
     * Makes the next restore rewrite the whole reserve file. After a crash or a copy the file may be sparse: of the
     * right length, but reserving no space.
     */
    public synchronized void doubtReserve() {
        reserveInDoubt = true;
    }

    /** Makes the reserve file whole, or throws and leaves it as it was. */
    public synchronized void restoreReserve() {
        restoreReserve(0);
    }

    /**
     * Does what {@link #restoreReserve()} does, and also throws unless the disk has room for {@code more} bytes beyond
     * the reserve.
     */
    public synchronized void restoreReserve(long more) {
        long have = disk.knownLength(RESERVE_FILE);
        long want = reserveBytes();
        if (have != want || reserveInDoubt || more > 0) {
            reserveShort = true;
            rewrite(reserveInDoubt ? 0 : Math.min(have, want), want, more);
            reserveInDoubt = false;
        }
        reserveShort = false;
    }

    /** Gives the reserve file a new length, or throws and leaves it the old one. */
    private void rewrite(long from, long want, long more) {
        long length = disk.knownLength(RESERVE_FILE);
        try (DiskFile file = length == 0 ? disk.create(RESERVE_FILE) : disk.open(RESERVE_FILE)) {
            try {
                fill(file, from, want + more);
                length = want;
            } finally {
                file.setLength(length);
            }
        }
    }
}
