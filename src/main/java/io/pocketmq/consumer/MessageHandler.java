package io.pocketmq.consumer;

/**
 * Handles messages. Delivery is at least once. It is called from several threads unless the concurrency is 1.
 *
 * <p><b>The message is acknowledged as soon as the handler returns.</b> A lambda such as
 * {@code delivery -> client.sendAsync(request)} compiles as a handler, but Java discards its future. The message is
 * acknowledged before the work is done, and is not retried if the work fails. Pass such a lambda to
 * {@link ConsumerBuilder#startAsync} instead.
 *
 * <p>A handler that returns early, because its work is already done, must still make its {@link Delivery#send} calls.
 * Otherwise a crash can lose them.
 */
@FunctionalInterface
public interface MessageHandler {
    /** Handles one message. Return to acknowledge it; throw to have it retried. */
    void handle(Delivery delivery) throws Exception;
}
