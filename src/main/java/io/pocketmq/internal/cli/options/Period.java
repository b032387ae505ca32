package io.pocketmq.internal.cli.options;

import io.pocketmq.message.MessageQueue;
import io.pocketmq.store.MessageStore;
import java.time.Instant;

/** The store times from one instant to another, both inclusive. */
public record Period(Instant from, Instant to) {
    public long firstOffset(MessageStore store, MessageQueue queue) {
        return store.offsetAt(queue, from);
    }

    /** Returns the offset after the last message of the period. */
    public long endOffset(MessageStore store, MessageQueue queue) {
        return to.equals(Instant.MAX) ? store.maxOffset(queue) : store.offsetAt(queue, to.plusMillis(1));
    }
}
