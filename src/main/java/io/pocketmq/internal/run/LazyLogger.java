package io.pocketmq.internal.run;

import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A logger that starts SLF4J only when there is something to log. SLF4J warns on standard error if it starts with no
 * provider, and a host that has none should hear nothing from a healthy store.
 *
 * <p>Formats are SLF4J's, and so a last argument that is a {@link Throwable} is logged as the cause. Thread-safe.
 */
public final class LazyLogger {
    private final Class<?> owner;

    public LazyLogger(Class<?> owner) {
        this.owner = owner;
    }

    public void trace(String format, @Nullable Object... arguments) {
        LoggerFactory.getLogger(owner).trace(format, arguments);
    }

    public void debug(String format, @Nullable Object... arguments) {
        LoggerFactory.getLogger(owner).debug(format, arguments);
    }

    public void info(String format, @Nullable Object... arguments) {
        LoggerFactory.getLogger(owner).info(format, arguments);
    }

    public void warn(String format, @Nullable Object... arguments) {
        LoggerFactory.getLogger(owner).warn(format, arguments);
    }

    public void error(String format, @Nullable Object... arguments) {
        LoggerFactory.getLogger(owner).error(format, arguments);
    }
}
