package io.pocketmq.internal.member;

/**
 * Detects a worker that keeps pace with a very fast sender, and so gets only a few messages in each lease. Each read of
 * the queue then takes cache lines from the sender, and costs more than the handler calls. The worker should nap
 * briefly, which lets long runs build up and frees a core for the store's other work. Not thread-safe.
 */
final class Flood {
    static final long NAP_NANOS = 50_000;

    /** A flood is this many leases in a row that found their queues almost empty, at over a million messages a second. */
    private static final int LEASES = 8;

    private static final long NANOS_FOR_A_MESSAGE = 1000;

    private int leases;
    private int messages;
    private long sinceNanos;
    private boolean found;

    /**
     * Records a lease that has ended. {@code size} is its number of messages if it left its queue almost empty, and
     * otherwise 0.
     */
    void finished(int size, long nowNanos) {
        if (size > 0 && leases > 0) {
            messages += size;
            // Require two messages a lease on average. Request-and-reply traffic has one, and a nap would only add to
            // its latency.
            found = leases == LEASES
                    && messages >= 2 * LEASES
                    && nowNanos - sinceNanos < messages * NANOS_FOR_A_MESSAGE;
        } else {
            messages = 0;
            sinceNanos = nowNanos;
        }
        leases = size == 0 || leases == LEASES ? 0 : leases + 1;
    }

    /** Returns whether a flood has been found since the last call. */
    boolean takeFound() {
        boolean was = found;
        found = false;
        return was;
    }
}
