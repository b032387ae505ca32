package io.pocketmq.consumer;

import io.pocketmq.message.StoredMessage;

/**
 * A message that a group has given up on. It is kept until it is redriven or discarded. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface DeadLetter {
    /** Returns the message, with its original id, queue and offset. */
    StoredMessage message();

    /** Returns how many times it was tried. */
    int attempts();

    /**
     * Returns why the last attempt failed: the exception and its causes, or the handler's own words. A long text is
     * cut.
     */
    String cause();
}
