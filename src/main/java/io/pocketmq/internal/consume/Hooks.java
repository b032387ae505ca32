package io.pocketmq.internal.consume;

import io.pocketmq.consumer.HandleHook;
import io.pocketmq.producer.SendHook;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** What wraps sends and handler calls. The flag makes every handler call happen twice, for tests. */
public record Hooks(@Nullable SendHook send, @Nullable HandleHook handle, AtomicBoolean deliverTwice) {
    public static Hooks none() {
        return new Hooks(null, null, new AtomicBoolean());
    }
}
