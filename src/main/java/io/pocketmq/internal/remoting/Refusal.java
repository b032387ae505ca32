package io.pocketmq.internal.remoting;

import java.io.Serial;

/** A request that is not served, with the {@link AnswerCode} and the reason that its client is given. */
public final class Refusal extends RuntimeException {
    @Serial
    private static final long serialVersionUID = 1;

    private final int code;

    public Refusal(int code, String reason) {
        super(reason, null, false, false);
        this.code = code;
    }

    public int code() {
        return code;
    }
}
