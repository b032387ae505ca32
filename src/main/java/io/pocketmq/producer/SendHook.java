package io.pocketmq.producer;

import io.pocketmq.internal.arguments.Checks;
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

    /**
     * Returns a hook that passes each message through this one and then through another. After the send they hear in the
     * reverse order, both with the message that was sent.
     */
    default SendHook andThen(SendHook next) {
        Checks.present("send hook", next);
        SendHook first = this;
        return new SendHook() {
            @Override
            public Message beforeSend(Message message) {
                Message passed = Checks.present("message that the send hook returned", first.beforeSend(message));
                try {
                    return Checks.present("message that the send hook returned", next.beforeSend(passed));
                } catch (RuntimeException | Error e) {
                    first.afterSend(passed, e);
                    throw e;
                }
            }

            @Override
            public void afterSend(Message message, @Nullable Throwable failure) {
                try {
                    next.afterSend(message, failure);
                } finally {
                    first.afterSend(message, failure);
                }
            }
        };
    }
}
