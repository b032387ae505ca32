package io.pocketmq.internal.space;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.EnumMap;
import java.util.Map;

/**
 * How many bytes each {@link WriteKind} may fill under a byte budget. Thread-safe.
 *
 * <p>Each kind has a <em>share</em>: the level up to which it may fill the store. A handler's sends get a higher share
 * with each hop, so a pipeline of up to four handlers can drain a full store: a stage has room whenever the stages
 * after it have finished their messages. The shares fall short for a deeper pipeline, for very large batches, and when
 * the budget has been lowered below what the store holds. So a kind that helps to drain the store may also
 * <em>borrow</em>. A loan is a number of bytes that it may write beyond its share, once. Raising the share instead
 * would not do, since an early stage would refill it whenever space was freed.
 */
final class Budget {
    private static final long MAX_STEP_BYTES = 32 << 20;

    /**
     * A loan takes an eighth of the remaining room at most, unless the write needs more, so that later stages can
     * borrow too.
     */
    private static final int LOAN_SHARE = 8;

    private final long total;
    private final long step;

    /** What the kinds other than {@code SYSTEM} may fill. The rest is for retention's own work. */
    private volatile long top;

    /** The least that the store has filled since this budget was set. */
    @GuardedBy("this")
    private long lowest;

    @GuardedBy("this")
    private final Map<WriteKind, Long> loans = new EnumMap<>(WriteKind.class);

    /** The topic whose handlers each kind's loan was made to, or 0. Several stages can share a kind, and only some may borrow. */
    @GuardedBy("this")
    private final Map<WriteKind, Integer> borrowers = new EnumMap<>(WriteKind.class);

    Budget(long total, long filled) {
        this.total = total;
        this.step = Math.min(total / 64, MAX_STEP_BYTES);
        this.top = total;
        this.lowest = filled;
    }

    long total() {
        return total;
    }

    long step() {
        return step;
    }

    long top() {
        return top;
    }

    void keepForRetention(long bytes) {
        top = total - bytes;
    }

    private long share(WriteKind kind) {
        return top - kind.stepsLeft * step;
    }

    /** Returns how many more bytes a kind may fill, which is negative once it is past its share and has no loan. */
    long headroom(WriteKind kind, int source, long filled) {
        long left = share(kind) - filled;
        long loan = kind == WriteKind.SEND ? 0 : loan(kind, source);
        return loan > 0 ? Math.max(left, loan) : left;
    }

    private synchronized long loan(WriteKind kind, int source) {
        return borrowers.getOrDefault(kind, 0) == source ? loan(kind) : 0;
    }

    synchronized void endLoanOfOthers(WriteKind kind, int source) {
        if (borrowers.getOrDefault(kind, 0) != source) {
            loans.remove(kind);
        }
    }

    private synchronized long loan(WriteKind kind) {
        return loans.getOrDefault(kind, 0L);
    }

    /**
     * Returns whether a kind may fill {@code bytes} more. If they exceed its share, they are deducted from its loan.
     */
    boolean take(WriteKind kind, long filled, long bytes) {
        return filled + bytes <= share(kind) || takeFromLoan(kind, bytes);
    }

    private synchronized boolean takeFromLoan(WriteKind kind, long bytes) {
        long left = loan(kind) - bytes;
        if (left >= 0) {
            loans.put(kind, left);
        }
        return left >= 0;
    }

    /**
     * Gives a kind a loan for at least one write, and returns false if it may borrow no more.
     *
     * @param pastTop whether the write may take the store past {@link #top}, if its kind ever may
     */
    synchronized boolean lend(WriteKind kind, int source, long filled, long bytes, boolean pastTop) {
        if (kind == WriteKind.SEND || kind == WriteKind.SYSTEM) {
            return false;
        }
        loans.remove(kind);
        borrowers.put(kind, source);
        // If the store has been above top ever since the budget was set, as when a budget is lowered, a ceiling of top
        // would allow no loan. Measure from the lowest level reached instead, so that the store can still drain.
        long ceiling = pastTop || lowest > top
                ? Math.max(top, lowest + (lowest > total ? WriteKind.SEND.stepsLeft : 2) * step)
                : top;
        long room = ceiling
                - filled
                - loans.values().stream().mapToLong(Long::longValue).sum();
        if (bytes <= room) {
            loans.put(kind, Math.max(bytes, Math.min(2 * step, room / LOAN_SHARE)));
        } else if (pastTop && kind == WriteKind.FINISH) {
            loans.put(kind, Math.max(bytes, step));
        } else if (pastTop && kind != WriteKind.DEFINE && bytes <= room + total / 2) {
            loans.put(kind, bytes);
        }
        return loans.containsKey(kind);
    }

    synchronized void shrankTo(long filled) {
        lowest = Math.min(lowest, filled);
        if (filled <= share(WriteKind.SEND)) {
            loans.clear();
        }
    }
}
