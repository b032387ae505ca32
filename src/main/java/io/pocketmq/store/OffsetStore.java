package io.pocketmq.store;

import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.message.MessageQueue;
import java.util.OptionalLong;

/** Where each group has got to. Commits go in the log with the messages, so they are never ahead of them. Thread-safe. */
public interface OffsetStore {
    /**
     * Records the offset that a group reads next, forwards or backwards. It creates the group if need be, and retention
     * then keeps what the group has not finished in that queue; the topic's other queues need commits of their own. It
     * is as durable as a send.
     *
     * @throws IllegalArgumentException if the offset is negative or past the end of the queue
     * @throws IllegalStateException if a live member of the group owns the queue
     * @throws UnknownTopicException if the topic does not exist
     */
    void commit(String group, MessageQueue queue, long offset);

    /** Returns the lowest offset that the group has neither finished nor set aside, if it has an offset for the queue. */
    OptionalLong committed(String group, MessageQueue queue);
}
