package io.pocketmq.internal.arguments;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoField;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Checks arguments at the call. Every refusal is an {@link IllegalArgumentException} with the value and the limit. */
public final class Checks {
    public static final int NAME_LENGTH = 127;
    public static final int KEY_BYTES = 1024;
    public static final int DEDUPLICATION_ID_BYTES = 1024;
    public static final int TAG_BYTES = 255;
    public static final int PROPERTY_BYTES = 32 << 10;
    public static final int BODY_BYTES = 64 << 20;
    public static final int BATCH_BYTES = 64 << 20;
    public static final int QUEUES = 4096;

    /** Ten years, with the most leap days that ten years can hold. */
    public static final long DELAY_MILLIS = 3653L * 24 * 3_600_000;

    private static final int QUOTED_LENGTH = 200;

    /** Whether a name may have each ASCII character. */
    private static final boolean[] IN_NAMES = new boolean[128];

    static {
        for (char c = 0; c < IN_NAMES.length; c++) {
            IN_NAMES[c] = Character.isLetterOrDigit(c) || "_-.%|".indexOf(c) >= 0;
        }
    }

    private Checks() {}

    public static <T> T present(String what, @Nullable T value) {
        if (value == null) {
            throw new IllegalArgumentException("The " + what + " is null");
        }
        return value;
    }

    public static long between(String what, long value, long min, long max) {
        if (value < min || value > max) {
            throw new IllegalArgumentException("The " + what + " is " + value + ", but must be "
                    + (value < min ? "at least " + min : "at most " + max));
        }
        return value;
    }

    public static void bytes(String what, long length, long max) {
        if (length > max) {
            throw new IllegalArgumentException("The " + what + " is " + length + " bytes, over the limit of " + max);
        }
    }

    /** Checks the name of a topic, a group or a member. */
    public static String name(String what, @Nullable String value) {
        if (value == null) {
            throw new IllegalArgumentException("The " + what + " name is null");
        }
        if (value.isEmpty() || value.length() > NAME_LENGTH) {
            throw new IllegalArgumentException("The " + what + " name " + quote(value) + " has " + value.length()
                    + " characters, but must have 1 to " + NAME_LENGTH);
        }
        for (int i = 0; i < value.length(); i++) {
            char c = value.charAt(i);
            if (c >= IN_NAMES.length || !IN_NAMES[c]) {
                throw new IllegalArgumentException("The " + what + " name " + quote(value) + " contains "
                        + quote(Character.toString(value.codePointAt(i))) + ", but may only use A-Z a-z 0-9 _ - . % |");
            }
        }
        return value;
    }

    /** Checks the spelling of a tag that is not empty. Its length is checked when it is encoded. */
    public static String tag(String tag) {
        for (int i = 0; i < tag.length(); i++) {
            // Letters, digits and most punctuation lie between the two characters that a filter gives a meaning.
            char c = tag.charAt(i);
            if (c <= '*' || c >= '|') {
                return checkUnusualTag(tag);
            }
        }
        return tag;
    }

    private static String checkUnusualTag(String tag) {
        String problem = tag.equals("*") ? "is \"*\", which means every tag in a filter" : null;
        if (Character.isWhitespace(tag.charAt(0)) || Character.isWhitespace(tag.charAt(tag.length() - 1))) {
            problem = "starts or ends with a space";
        }
        for (int i = 0; i < tag.length(); i++) {
            if (tag.charAt(i) == '|') {
                problem = "contains \"|\", which separates tags in a filter";
            } else if (Character.isISOControl(tag.charAt(i))) {
                problem = "contains a control character";
            }
        }
        if (problem != null) {
            throw new IllegalArgumentException("The tag " + quote(tag) + " " + problem);
        }
        return tag;
    }

    public static String propertyName(@Nullable String name) {
        String checked = present("property name", name);
        if (checked.isBlank()) {
            throw new IllegalArgumentException("The property name " + quote(checked) + " is blank");
        }
        if (checked.equals("TAGS") || checked.equals("KEYS")) {
            throw new IllegalArgumentException("The property name " + checked + " is reserved: use tag() or key()");
        }
        return checked;
    }

    /** Returns a duration of zero to ten years in milliseconds, rounded up. */
    public static long delayMillis(String what, @Nullable Duration value) {
        Duration delay = present(what, value);
        if (delay.isNegative() || delay.compareTo(Duration.ofMillis(DELAY_MILLIS)) > 0) {
            throw new IllegalArgumentException("The " + what + " is " + delay
                    + ", but must be between zero and 10 years (" + Duration.ofMillis(DELAY_MILLIS) + ")");
        }
        return delay.plusNanos(999_999).toMillis();
    }

    /** Does what {@link #delayMillis} does, for a time that cannot be zero. */
    public static long positiveMillis(String what, @Nullable Duration value) {
        Duration time = present(what, value);
        if (time.compareTo(Duration.ZERO) <= 0 || time.compareTo(Duration.ofMillis(DELAY_MILLIS)) > 0) {
            throw new IllegalArgumentException("The " + what + " is " + time
                    + ", but must be positive and at most 10 years (" + Duration.ofMillis(DELAY_MILLIS) + ")");
        }
        return delayMillis(what, time);
    }

    /** Checks a key that is searched for, and returns its bytes. */
    public static byte[] key(@Nullable String key) {
        byte[] bytes = utf8("key", present("key", key));
        bytes("key", bytes.length, KEY_BYTES);
        return bytes;
    }

    /** Returns an instant in whole milliseconds, rounded down, and clamped so that adding a delay cannot overflow. */
    public static long epochMillis(Instant instant) {
        long bound = Long.MAX_VALUE / 4000;
        return Math.max(-bound, Math.min(bound, instant.getEpochSecond())) * 1000 + instant.getNano() / 1_000_000;
    }

    /** Returns what {@link #epochMillis} rounds away. */
    public static int nanosPastMilli(Instant instant) {
        return instant.get(ChronoField.NANO_OF_SECOND) % 1_000_000;
    }

    /** Returns a timeout in nanoseconds, capped at about 70 years so that adding it to a clock cannot overflow. */
    public static long timeoutNanos(String what, @Nullable Duration value) {
        Duration timeout = present(what, value);
        if (timeout.isNegative()) {
            throw new IllegalArgumentException("The " + what + " is " + timeout + ", but must not be negative");
        }
        long cap = Long.MAX_VALUE / 4;
        return timeout.compareTo(Duration.ofNanos(cap)) > 0 ? cap : timeout.toNanos();
    }

    /** Does what {@link #timeoutNanos} does, for a time that cannot be zero. */
    public static long positiveNanos(String what, @Nullable Duration value) {
        if (present(what, value).compareTo(Duration.ZERO) <= 0) {
            throw new IllegalArgumentException("The " + what + " is " + value + ", but must be positive");
        }
        return timeoutNanos(what, value);
    }

    /** Encodes text, refusing half a surrogate pair, which would come back as a question mark. */
    public static byte[] utf8(String what, String text) {
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (Character.isSurrogate(c)) {
                if (!Character.isSupplementaryCodePoint(text.codePointAt(i))) {
                    throw new IllegalArgumentException(
                            "The " + what + " is not valid Unicode: half a surrogate pair at index " + i);
                }
                i++;
            }
        }
        return text.getBytes(StandardCharsets.UTF_8);
    }

    /** Quotes a caller's text for an error or a log: shortened, and with control characters escaped. */
    public static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        text.codePoints().limit(QUOTED_LENGTH).forEach(c -> {
            if (c == '\\') {
                quoted.append("\\\\");
            } else if (Character.isISOControl(c)) {
                quoted.append("\\u").append(HexFormat.of().toHexDigits((char) c));
            } else {
                quoted.appendCodePoint(c);
            }
        });
        return quoted.append(text.codePointCount(0, text.length()) > QUOTED_LENGTH ? "...\"" : "\"")
                .toString();
    }
}
