package io.pocketmq.error;

import java.io.Serial;

/** The topic's permission, or the store's read-only switch, forbids the call. */
public final class NotPermittedException extends PocketMQException {
    @Serial
    private static final long serialVersionUID = 1;

    /** Makes an exception with no cause. */
    public NotPermittedException(String message) {
        super(message);
    }
}
