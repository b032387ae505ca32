package io.pocketmq.simulation;

/**
 * Something that the store may have recorded. It starts as not attempted, is <em>possible</em> once attempted,
 * <em>confirmed</em> once acknowledged or seen, and <em>promised</em> once it has to survive the next stop.
 */
final class Fact {
    /** Orders confirmations. The log keeps a prefix of history, so one number says which of them are promised. */
    static final class Clock {
        private long tick;
        private long promised;

        long now() {
            return tick;
        }

        void promiseUpTo(long moment) {
            promised = Math.max(promised, moment);
        }
    }

    private static final long UNCONFIRMED = Long.MAX_VALUE;

    private final Clock clock;
    private boolean possible;
    private long confirmedAt = UNCONFIRMED;

    Fact(Clock clock) {
        this.clock = clock;
    }

    void attempt() {
        possible = true;
    }

    /** Confirms the fact, and promises it at once if it is known to be forced. */
    void confirm(boolean forced) {
        possible = true;
        confirmedAt = Math.min(confirmedAt, forced ? 0 : ++clock.tick);
    }

    void clear() {
        possible = false;
        confirmedAt = UNCONFIRMED;
    }

    boolean isPossible() {
        return possible;
    }

    boolean isConfirmed() {
        return confirmedAt != UNCONFIRMED;
    }

    boolean isPromised() {
        return confirmedAt <= clock.promised;
    }
}
