package io.pocketmq.store;

import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.message.MessageQueue;
import java.util.OptionalLong;

/**
 * Where each group has got to. Commits go in the log with the messages, so they are never ahead of them. Thread-safe.
 * After close, calls throw {@link IllegalStateException}.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface OffsetStore {
    /**
     * Records the offset that a group reads next, forwards or backwards. It creates the group if need be, and is as
     * durable as a send.
     *
     * <p>A group with no subscription follows only the queues that it has an offset in: retention waits for it, and its
     * lag is counted, in those alone. To keep a whole topic, first commit in every queue, and in each that a resize
     * adds.
     *
     * @throws IllegalArgumentException if the offset is negative or past the end of the queue
     * @throws IllegalStateException if a live member of the group owns the queue
     * @throws UnknownTopicException if the topic does not exist
     */
    void commit(String group, MessageQueue queue, long offset);

    /**
     * Returns the lowest offset that the group has neither finished nor set aside, if it has an offset for the queue.
     * It is empty too for a group or topic that does not exist.
     */
    OptionalLong committed(String group, MessageQueue queue);
}
