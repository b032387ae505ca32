package io.pocketmq.internal.cli.text;

import java.io.Serial;
import java.util.function.Supplier;

/** The command line is wrong, whatever the store holds. The exit code is 2. */
public final class UsageException extends RuntimeException {
    @Serial
    private static final long serialVersionUID = 1;

    public UsageException(String message) {
        super(message);
    }

    /** Returns a value made from arguments alone, so that a refusal of it is the command line's fault. */
    public static <T> T checking(Supplier<T> value) {
        try {
            return value.get();
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()));
        }
    }
}
