package io.pocketmq.admin;

import java.util.List;

/**
 * What a salvage saved, and what it could not. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface SalvageReport {
    /** Returns how many messages are in the new store's queues. */
    long messages();

    /** Returns how many scheduled, prepared, retrying, parked and dead messages it has. */
    long held();

    /** Returns a sentence for each thing that was damaged or lost; none if everything was saved. */
    List<String> problems();
}
