package io.pocketmq.error;

import java.io.Serial;
import org.jspecify.annotations.Nullable;

/** A file or an upstream broker could not be used. What the call asked for was not written. */
public class StorageException extends PocketMQException {
    @Serial
    private static final long serialVersionUID = 1;

    /** Makes an exception with no cause. */
    public StorageException(String message) {
        super(message);
    }

    /** Makes an exception with a cause. */
    public StorageException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
