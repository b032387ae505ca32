package io.pocketmq.admin;

import java.util.List;

/**
 * What had to be done to open a store. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface RecoveryReport {
    /** Returns whether the store was new, or had been closed cleanly. */
    boolean cleanStop();

    /** Returns how many bytes of log were replayed after the checkpoint. */
    long replayedBytes();

    /** Returns how many bytes that were never confirmed lay beyond the end of the log, and were set aside. */
    long discardedBytes();

    /** Returns a sentence for each repair. */
    List<String> notes();
}
