package io.pocketmq.internal.member;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * How long a member's handler takes, which decides how many workers it gets, and whether they run on shared threads or
 * their own. The average moves slowly and caps each sample, so one call that was preempted changes nothing.
 * Thread-safe: a lost update only loses a sample.
 */
final class Pace {
    /** Below this, a worker that is running gets to new work sooner than another could be woken. */
    private static final long QUICK_NANOS = 5_000;

    /** Above this, the handler is taken to block, and would idle a shared thread. */
    private static final long BLOCKING_NANOS = 20_000;

    private static final long LONGEST_SAMPLE_NANOS = 1_000_000;
    private static final int SAMPLES = 128;

    private final AtomicLong averageNanos = new AtomicLong();

    /** How many workers are in a turn that has been found to block. */
    private final AtomicInteger blocked = new AtomicInteger();

    /**
     * How many workers are in a turn on a thread that is not watched for blocking: their own, or one of a user's
     * executor.
     */
    private final AtomicInteger unsupervised = new AtomicInteger();

    void measured(int calls, long nanos) {
        long average = averageNanos.get();
        long sample = Math.min(LONGEST_SAMPLE_NANOS, nanos) / calls;
        long next = average + (sample - average) * Math.min(calls, SAMPLES) / SAMPLES;
        // Senders read the average on every wake-up. Skip the write while the handler stays well within "quick", so
        // that their cached copy stays valid.
        if (Math.max(sample, average) >= QUICK_NANOS / 2) {
            averageNanos.lazySet(next);
        }
    }

    void countBlocked(int change) {
        blocked.addAndGet(change);
    }

    void countUnsupervised(int change) {
        unsupervised.addAndGet(change);
    }

    boolean hasBeenQuick() {
        return averageNanos.get() < QUICK_NANOS && blocked.get() <= 0;
    }

    /** Returns whether every worker that is running can be relied on to look for more work soon. */
    boolean isQuick() {
        return hasBeenQuick() && unsupervised.get() == 0;
    }

    boolean blocks() {
        return averageNanos.get() >= BLOCKING_NANOS || blocked.get() > 0;
    }
}
