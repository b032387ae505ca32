package io.pocketmq.producer;

/**
 * Finds out what became of an undecided transaction. It must be thread-safe: different transactions may be checked at
 * the same time.
 */
@FunctionalInterface
public interface TransactionChecker {
    /** Returns the decision. An exception counts as {@link TransactionState#UNKNOWN}. */
    TransactionState check(PendingTransaction transaction) throws Exception;
}
