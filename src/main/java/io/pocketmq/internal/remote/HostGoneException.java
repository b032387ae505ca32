package io.pocketmq.internal.remote;

import io.pocketmq.error.PocketMQException;
import java.io.Serial;

/** The host closed the socket before it answered. A change that was asked for may or may not have been made. */
public final class HostGoneException extends PocketMQException {
    @Serial
    private static final long serialVersionUID = 1;

    HostGoneException(Throwable cause) {
        super(
                "The application closed its admin socket before it answered. A change may or may not have been made",
                cause);
    }
}
