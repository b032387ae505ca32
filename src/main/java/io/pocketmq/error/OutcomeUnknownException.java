package io.pocketmq.error;

import java.io.Serial;
import org.jspecify.annotations.Nullable;

/** A write may or may not have been stored. A store then refuses writes until it is opened again. */
public final class OutcomeUnknownException extends PocketMQException {
    @Serial
    private static final long serialVersionUID = 1;

    /** Makes an exception with no cause. */
    public OutcomeUnknownException(String message) {
        super(message);
    }

    /** Makes an exception with a cause. */
    public OutcomeUnknownException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
