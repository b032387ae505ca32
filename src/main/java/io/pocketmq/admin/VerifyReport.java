package io.pocketmq.admin;

import java.util.List;

/**
 * The outcome of checking a store. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface VerifyReport {
    /** Returns how many log records were checked. */
    long records();

    /** Returns a sentence for each fault, with its file and position. */
    List<String> problems();

    /** Returns whether no fault was found. */
    default boolean ok() {
        return problems().isEmpty();
    }
}
