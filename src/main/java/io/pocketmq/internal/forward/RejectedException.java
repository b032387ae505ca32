package io.pocketmq.internal.forward;

import io.pocketmq.error.PocketMQException;
import java.io.Serial;

/** The upstream will never accept a message as it is, however often it is sent. */
public final class RejectedException extends PocketMQException {
    @Serial
    private static final long serialVersionUID = 1;

    public RejectedException(String message, Throwable cause) {
        super(message, cause);
    }
}
