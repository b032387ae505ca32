package io.pocketmq.consumer;

import io.pocketmq.internal.arguments.Checks;
import java.util.Objects;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Runs around every call of a handler, on its thread, to trace or to measure it. It must be thread-safe. What it throws
 * counts as the handler's failure.
 */
@FunctionalInterface
public interface HandleHook {
    /**
     * Must call {@code handler.handle(delivery)}, and let what it throws pass. For a batch, the delivery is the first
     * one, and that call handles them all.
     *
     * <p>A hook may call the handler again, as part of the same attempt. That drops every send, retry and dead letter
     * that was asked for since the first call began. A message is acknowledged only if the last call returns.
     */
    void around(Delivery delivery, MessageHandler handler) throws Exception;

    /**
     * Runs around the start of an {@link AsyncHandler}'s call, and returns the stage whose completion settles it. By
     * default that is {@link #around} for the start, and the handler's own stage. Override it to see the completion too.
     *
     * <p>The handler may be called again until the returned stage completes, and only the last call counts. Each call
     * gets a delivery of its own for this one, which throws {@link IllegalStateException} once a later call has begun.
     */
    default CompletionStage<?> aroundAsync(Delivery delivery, AsyncHandler handler) throws Exception {
        AtomicReference<@Nullable CompletionStage<?>> started = new AtomicReference<>();
        around(delivery, inner -> started.set(handler.handle(inner)));
        return Objects.requireNonNull(started.get(), "The handle hook did not call the handler, or hid what it threw");
    }

    /** Returns a hook that runs this one around another, which runs around the handler. */
    default HandleHook andThen(HandleHook inner) {
        Checks.present("handle hook", inner);
        HandleHook outer = this;
        return new HandleHook() {
            @Override
            public void around(Delivery delivery, MessageHandler handler) throws Exception {
                outer.around(delivery, passed -> inner.around(passed, handler));
            }

            @Override
            public CompletionStage<?> aroundAsync(Delivery delivery, AsyncHandler handler) throws Exception {
                return outer.aroundAsync(delivery, passed -> inner.aroundAsync(passed, handler));
            }
        };
    }
}
