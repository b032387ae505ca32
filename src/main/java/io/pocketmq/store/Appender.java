package io.pocketmq.store;

import java.nio.ByteBuffer;

/** Appends messages with a body and nothing else to one queue, allocating nothing. Thread-safe. */
public interface Appender {
    /** Appends the buffer's remaining bytes and returns their offset. The buffer's position does not change. */
    long append(ByteBuffer body);
}
