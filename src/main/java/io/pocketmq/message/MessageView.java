package io.pocketmq.message;

import java.nio.ByteBuffer;

/**
 * A stored message seen through a reused buffer. It is valid only during the call that is given it, and only on that
 * thread. {@link #offset()}, {@link #storedAtMillis()}, {@link #bodyLength()} and {@link #bodyBuffer()} allocate
 * nothing.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface MessageView extends MessageContent {
    /** Returns the message's offset in its queue. */
    long offset();

    /** Returns when the message entered its queue, in milliseconds since the epoch. */
    long storedAtMillis();

    /** Returns a reused, read-only, big-endian buffer whose remaining bytes are the body. */
    ByteBuffer bodyBuffer();

    /** Returns a copy that stays valid. */
    StoredMessage copy();
}
