package io.pocketmq.producer;

import io.pocketmq.message.MessageId;
import java.util.List;

/**
 * Prepared messages that wait for a decision. The first decision stands, whoever makes it. Thread-safe. A decision can
 * fail for lack of space or a disk's fault as a {@linkplain Producer send} can.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface Transaction extends AutoCloseable {
    /** Returns the ids of the messages, in the order in which they were given. */
    List<MessageId> ids();

    /**
     * Publishes all of the messages at once; their delays count from now. Repeating it does nothing.
     *
     * @throws IllegalStateException if the transaction was rolled back
     */
    void commit();

    /**
     * Drops the messages. Repeating it does nothing.
     *
     * @throws IllegalStateException if the transaction was committed
     */
    void rollback();

    /**
     * Leaves the transaction to its group's checker, if it is still undecided. It does not roll back, and can be
     * repeated.
     */
    @Override
    void close();
}
