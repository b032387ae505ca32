package io.pocketmq;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.producer.Producer;

/**
 * The part of PocketMQ that can also run on a cluster. Code that uses only this moves by changing the line that opens
 * it. Thread-safe. After close, sending or starting a consumer throws {@link IllegalStateException}.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface Broker extends AutoCloseable {
    /** Returns the producer, which all threads can share. */
    Producer producer();

    /**
     * Starts to describe a member of a consumer group.
     *
     * @throws IllegalArgumentException unless the name is 1 to 127 of {@code A-Z a-z 0-9 _ - . % |}
     */
    ConsumerBuilder consumer(String group);

    /** Stops the consumers and releases everything. It is bounded in time, can be repeated, and can be called from a handler. */
    @Override
    void close();
}
