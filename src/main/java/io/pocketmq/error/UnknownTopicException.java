package io.pocketmq.error;

import java.io.Serial;

/** The topic does not exist, and the call did not create it. */
public final class UnknownTopicException extends PocketMQException {
    @Serial
    private static final long serialVersionUID = 1;

    /** Makes an exception with no cause. */
    public UnknownTopicException(String message) {
        super(message);
    }
}
