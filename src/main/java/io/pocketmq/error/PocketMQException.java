package io.pocketmq.error;

import java.io.Serial;
import org.jspecify.annotations.Nullable;

/**
 * The base of every failure that is neither a bad argument nor a conflicting call. Later versions may add subclasses.
 */
public class PocketMQException extends RuntimeException {
    @Serial
    private static final long serialVersionUID = 1;

    /** Makes an exception with no cause. */
    public PocketMQException(String message) {
        super(message);
    }

    /** Makes an exception with a cause. */
    public PocketMQException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
