package io.pocketmq.consumer;

/**
 * Runs around every call of a handler, on its thread, to trace or to measure it. It must be thread-safe. What it throws
 * counts as the handler's failure.
 */
@FunctionalInterface
public interface HandleHook {
    /**
     * Must call {@code handler.handle(delivery)} once, and let what it throws pass. For a batch, the delivery is the
     * first one, and that call handles them all.
     */
    void around(Delivery delivery, MessageHandler handler) throws Exception;
}
