package io.pocketmq.store;

import java.nio.ByteBuffer;

/**
 * Appends messages with a body and nothing else to one queue, allocating nothing. Thread-safe.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface Appender {
    /**
     * Appends the buffer's remaining bytes and returns their offset. The buffer's position does not change. It fails as
     * a {@linkplain io.pocketmq.producer.Producer producer's} send does.
     */
    long append(ByteBuffer body);
}
