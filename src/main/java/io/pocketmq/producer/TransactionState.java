package io.pocketmq.producer;

/** What became of your own transaction. */
public enum TransactionState {
    /** It committed: publish the messages. */
    COMMIT,
    /** It rolled back: drop the messages. */
    ROLLBACK,
    /** It is not known yet: ask again later. This never turns into a rollback. */
    UNKNOWN
}
