package io.pocketmq.codec;

import io.pocketmq.consumer.Delivery;

/**
 * Handles decoded values, under the rules of a {@link io.pocketmq.consumer.MessageHandler}.
 *
 * @param <T> the type of the values
 */
@FunctionalInterface
public interface TypedHandler<T> {
    /** Handles the value in the delivery's message. Return to acknowledge it; throw to have it retried. */
    void handle(T value, Delivery delivery) throws Exception;
}
