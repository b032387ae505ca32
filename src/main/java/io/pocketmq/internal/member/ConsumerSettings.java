package io.pocketmq.internal.member;

import io.pocketmq.consumer.HandleHook;
import io.pocketmq.producer.SendHook;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * What a store's builder says about consuming.
 *
 * @param deliverTwice makes every successful handler call happen twice, for tests
 * @param closeNanos how long close waits for running handlers and callbacks
 * @param offsetBytes the most heap for the offsets that wait for busy keys. It is also capped at a sixteenth of the
 *     heap
 */
public record ConsumerSettings(
        @Nullable SendHook sendHook,
        @Nullable HandleHook handleHook,
        AtomicBoolean deliverTwice,
        long closeNanos,
        long offsetBytes) {
    public static final long DEFAULT_CLOSE_NANOS = TimeUnit.SECONDS.toNanos(5);

    /**
     * Enough for about a million waiting messages that each leave a gap between finished offsets. Checkpoints store
     * every gap, so more would slow them.
     */
    private static final long OFFSET_BYTES = 64 << 20;

    public ConsumerSettings(
            @Nullable SendHook sendHook, @Nullable HandleHook handleHook, AtomicBoolean deliverTwice, long closeNanos) {
        this(sendHook, handleHook, deliverTwice, closeNanos, OFFSET_BYTES);
    }

    public static ConsumerSettings defaults() {
        return new ConsumerSettings(null, null, new AtomicBoolean(), DEFAULT_CLOSE_NANOS);
    }
}
