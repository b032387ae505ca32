package io.pocketmq.error;

import java.io.Serial;
import org.jspecify.annotations.Nullable;

/** There is no room: on the disk, in the byte budget, or for more held messages. Nothing was written, and the call can be repeated. */
public final class StoreFullException extends PocketMQException {
    @Serial
    private static final long serialVersionUID = 1;

    /** Makes an exception with no cause. */
    public StoreFullException(String message) {
        super(message);
    }

    /** Makes an exception with a cause. */
    public StoreFullException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
