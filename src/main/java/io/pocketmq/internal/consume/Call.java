package io.pocketmq.internal.consume;

import io.pocketmq.admin.StuckHandler;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A worker's turn with some messages, as others see it: to wait for it, to interrupt it, or to find it stuck. */
final class Call {
    final Thread thread = Thread.currentThread();

    /** The message that the handler has now. */
    final AtomicReference<@Nullable StoredMessage> current = new AtomicReference<>();

    // Used by the worker alone: what the handler has sent in this call.
    int sentCount;
    int sentDelayed;
    long sentBytes;

    // Guarded by the group's lock.
    /** Whether the handler is itself closing the member, so that nobody should wait for it. */
    boolean closing;

    @Nullable
    StoredMessage seen;

    long seenAtNanos;
    boolean reported;

    record Stuck(MessageQueue queue, long offset, Duration running, String thread) implements StuckHandler {}

    /** Returns the handler call, if it has had the same message for a time since it was first looked at. */
    @Nullable
    StuckHandler stuck(long nowNanos, long limitNanos) {
        StoredMessage message = current.get();
        if (message == null || !message.equals(seen)) {
            seen = message;
            seenAtNanos = nowNanos;
            reported = false;
            return null;
        }
        long running = nowNanos - seenAtNanos;
        return running < limitNanos
                ? null
                : new Stuck(message.queue(), message.offset(), Duration.ofNanos(running), thread.getName());
    }
}
