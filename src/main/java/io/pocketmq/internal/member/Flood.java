package io.pocketmq.internal.member;

/**
 * Tells when a worker is chasing a flood of sends, a few messages at a time. Each look then takes cache lines from the sender, and
 * costs more than its calls. A short nap lets whole runs gather, and frees a core for the store's other work. Not thread-safe.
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

    /** Hears of a lease that has ended: of its size if it found its queue almost empty, and otherwise of 0. */
    void finished(int size, long nowNanos) {
        if (size > 0 && leases > 0) {
            messages += size;
            // A request and its reply are one message a lease, and must not wait for each other.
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
