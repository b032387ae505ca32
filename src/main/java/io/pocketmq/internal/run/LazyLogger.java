package io.pocketmq.internal.run;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A logger that starts SLF4J only when there is something to log. SLF4J warns on standard error if it starts with no
 * provider, and a host that has none should hear nothing from a healthy store.
 *
 * <p>Formats are SLF4J's, and so a last argument that is a {@link Throwable} is logged as the cause. Nothing that goes wrong in
 * logging reaches the caller, so that it never changes an outcome. Thread-safe.
 */
public final class LazyLogger {
    // Not an enum, whose class could fail to initialise while the heap is full.
    private static final int TRACE = 0;
    private static final int DEBUG = 1;
    private static final int INFO = 2;
    private static final int WARN = 3;
    private static final int ERROR = 4;

    private static volatile boolean started;

    private final Class<?> owner;

    public LazyLogger(Class<?> owner) {
        this.owner = owner;
    }

    public void trace(String format, @Nullable Object... arguments) {
        log(owner, TRACE, format, arguments);
    }

    public void debug(String format, @Nullable Object... arguments) {
        log(owner, DEBUG, format, arguments);
    }

    public void info(String format, @Nullable Object... arguments) {
        log(owner, INFO, format, arguments);
    }

    public void warn(String format, @Nullable Object... arguments) {
        log(owner, WARN, format, arguments);
    }

    public void error(String format, @Nullable Object... arguments) {
        log(owner, ERROR, format, arguments);
    }

    private static void log(Class<?> owner, int level, String format, @Nullable Object[] arguments) {
        // Starting SLF4J initialises many classes. One whose initialiser runs out of heap stays unusable, for the
        // application too, so drop the message instead.
        if (!started && Heap.isNearlyFull()) {
            return;
        }
        try {
            Logger logger = LoggerFactory.getLogger(owner);
            started = true;
            switch (level) {
                case TRACE -> logger.trace(format, arguments);
                case DEBUG -> logger.debug(format, arguments);
                case INFO -> logger.info(format, arguments);
                case WARN -> logger.warn(format, arguments);
                default -> logger.error(format, arguments);
            }
        } catch (RuntimeException | LinkageError | VirtualMachineError e) {
            // There is nowhere left to report it.
        }
    }
}
