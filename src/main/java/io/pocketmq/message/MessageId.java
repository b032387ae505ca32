package io.pocketmq.message;

import io.pocketmq.internal.arguments.Checks;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Names one message for good: through delay, commit, retry, dead letter, relay and forwarding. Immutable. */
public final class MessageId {
    private static final int DIGITS = 32;

    private final long store;
    private final long position;

    MessageId(long store, long position) {
        this.store = store;
        this.position = position;
    }

    /**
     * Reads what {@link #toString()} wrote, in either letter case and with any surrounding space.
     *
     * @throws IllegalArgumentException if the text is not a message id
     */
    public static MessageId parse(String text) {
        String digits = Checks.present("message id", text).strip();
        if (digits.length() != DIGITS || !digits.chars().allMatch(HexFormat::isHexDigit)) {
            throw new IllegalArgumentException(
                    Checks.quote(text) + " is not a message id, which is " + DIGITS + " hexadecimal digits");
        }
        return new MessageId(
                HexFormat.fromHexDigitsToLong(digits, 0, DIGITS / 2),
                HexFormat.fromHexDigitsToLong(digits, DIGITS / 2, DIGITS));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof MessageId id && store == id.store && position == id.position;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(31 * store + position);
    }

    /** Returns the id's stable text form. */
    @Override
    public String toString() {
        HexFormat hex = HexFormat.of().withUpperCase();
        return hex.toHexDigits(store) + hex.toHexDigits(position);
    }
}
