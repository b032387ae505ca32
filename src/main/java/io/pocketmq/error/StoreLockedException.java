package io.pocketmq.error;

import java.io.Serial;

/** The directory is already open for writing, in this process or another. The holder was not disturbed. */
public final class StoreLockedException extends PocketMQException {
    @Serial
    private static final long serialVersionUID = 1;

    /** Makes an exception with no cause. */
    public StoreLockedException(String message) {
        super(message);
    }
}
