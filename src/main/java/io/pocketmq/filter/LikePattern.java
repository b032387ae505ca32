package io.pocketmq.filter;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A {@code LIKE} pattern over code points. A mismatch goes back only to the last {@code %}, so the time is at worst the
 * product of the two lengths.
 */
final class LikePattern {
    private static final int ANY_RUN = -1;
    private static final int ANY_ONE = -2;

    private final int[] parts;

    private LikePattern(int[] parts) {
        this.parts = parts;
    }

    /** Returns null if the escape character, which is empty for none, stands before anything but itself or a wildcard. */
    static @Nullable LikePattern compile(String pattern, String escape) {
        int[] written = pattern.codePoints().toArray();
        int[] parts = new int[written.length];
        int count = 0;
        for (int i = 0; i < written.length; i++) {
            int c = written[i];
            if (!escape.isEmpty() && c == escape.codePointAt(0)) {
                if (++i == written.length || (written[i] != c && written[i] != '%' && written[i] != '_')) {
                    return null;
                }
                parts[count++] = written[i];
            } else {
                parts[count++] = c == '%' ? ANY_RUN : c == '_' ? ANY_ONE : c;
            }
        }
        return new LikePattern(Arrays.copyOf(parts, count));
    }

    boolean matches(String text) {
        int part = 0;
        int at = 0;
        int partAfterRun = -1;
        int runEnd = 0;
        while (at < text.length()) {
            int c = text.codePointAt(at);
            if (part < parts.length && parts[part] == ANY_RUN) {
                partAfterRun = ++part;
                runEnd = at;
            } else if (part < parts.length && (parts[part] == ANY_ONE || parts[part] == c)) {
                part++;
                at += Character.charCount(c);
            } else if (partAfterRun >= 0) {
                runEnd += Character.charCount(text.codePointAt(runEnd));
                at = runEnd;
                part = partAfterRun;
            } else {
                return false;
            }
        }
        while (part < parts.length && parts[part] == ANY_RUN) {
            part++;
        }
        return part == parts.length;
    }
}
