package io.pocketmq.consumer;

/** Handles messages. Delivery is at least once. It is called from several threads unless the concurrency is 1. */
@FunctionalInterface
public interface MessageHandler {
    /** Handles one message. Return to acknowledge it; throw to have it retried. */
    void handle(Delivery delivery) throws Exception;
}
