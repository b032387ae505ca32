package io.pocketmq.producer;

import io.pocketmq.message.Message;
import org.jspecify.annotations.Nullable;

/**
 * Runs on the sender's thread around every message that a producer or a handler sends, to trace or to measure it. It
 * must be thread-safe.
 */
@FunctionalInterface
public interface SendHook {
    /** Returns the message to send in its place, such as a copy with a trace id. What it throws refuses the send. */
    Message beforeSend(Message message);

    /**
     * Learns that the call which sent the message has ended, and how. For a handler's or a prepared message that means
     * accepted, not yet published. For an asynchronous send it may run on another thread. What it throws is logged.
     */
    default void afterSend(Message message, @Nullable Throwable failure) {}
}
