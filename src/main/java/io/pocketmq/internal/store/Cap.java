package io.pocketmq.internal.store;

/**
 * A limit that has refused a batch, other than the store's space: a topic's quota, or the cap on de-duplication ids.
 * Only {@link #provide} needs the maintenance lock.
 */
public interface Cap {
    /** Frees what may be freed, and returns whether the batch is worth trying again. */
    boolean provide();

    /** Returns whether room may appear with no write to the store, so that a waiting sender must poll for it. */
    default boolean mayEndUnnoticed() {
        return false;
    }

    /** Says what is full, and what would make room. */
    String explain();
}
