package io.pocketmq.error;

import java.io.Serial;

/** The store was written by a newer version of PocketMQ. Its files were left untouched. */
public final class UnsupportedFormatException extends PocketMQException {
    @Serial
    private static final long serialVersionUID = 1;

    /** Makes an exception with no cause. */
    public UnsupportedFormatException(String message) {
        super(message);
    }
}
