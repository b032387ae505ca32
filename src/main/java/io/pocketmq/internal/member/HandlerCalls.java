package io.pocketmq.internal.member;

import io.pocketmq.internal.delivery.GrantedLease;
import java.util.Optional;

/** Calls a user's handler with the messages of a lease. */
interface HandlerCalls {
    /**
     * Calls the handler on a worker's thread, and returns how many calls it made. If it returns, the lease has ended, or
     * will when a stage completes.
     *
     * @param startNanos the time now
     */
    int run(GrantedLease lease, Workers.Caller caller, Pace pace, long startNanos);

    /** Returns the most workers that are useful for a given concurrency. */
    int workersFor(int concurrency);

    /** Says why no call can start, if the handler is the cause. */
    default Optional<String> trouble() {
        return Optional.empty();
    }
}
