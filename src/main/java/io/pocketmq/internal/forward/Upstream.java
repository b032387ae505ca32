package io.pocketmq.internal.forward;

import io.pocketmq.message.StoredMessage;
import java.util.List;
import java.util.function.Consumer;

/** A cluster that messages are forwarded to. Thread-safe. */
public interface Upstream extends AutoCloseable {
    /**
     * Sends messages of one queue, and returns once the cluster has acknowledged them all. Even when it fails, no
     * message may be stored unless every earlier one with its key is.
     *
     * @param acknowledged is told, on this thread, of messages that are known to be stored
     * @throws RejectedException if one of the messages will never be accepted; any other exception is an outage
     */
    void send(List<StoredMessage> messages, Consumer<StoredMessage> acknowledged) throws InterruptedException;

    @Override
    void close();
}
