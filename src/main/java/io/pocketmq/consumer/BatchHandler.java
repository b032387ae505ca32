package io.pocketmq.consumer;

import java.util.List;

/**
 * Handles several messages at once. With {@link Ordering#QUEUE} they are of one queue, in order; with
 * {@link Ordering#KEY}, of different keys. It is called from several threads unless the concurrency is 1.
 */
@FunctionalInterface
public interface BatchHandler {
    /** Handles at least one message. Return to acknowledge them; throw to fail them all. */
    void handle(List<Delivery> deliveries) throws Exception;
}
