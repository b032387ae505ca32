package io.pocketmq.internal.cli.text;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Turns values into text for people. Nothing that a message holds can act on a terminal. */
public final class Text {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss,SSS", Locale.ROOT);

    private Text() {}

    public static String of(@Nullable Object value, ZoneId zone) {
        if (value == null) {
            return "-";
        } else if (value instanceof Instant instant) {
            return TIME.format(instant.atZone(zone));
        } else if (value instanceof Duration duration) {
            return duration(duration);
        } else if (value instanceof Double number) {
            return String.format(Locale.ROOT, "%.2f", number);
        } else if (value instanceof Collection<?> values) {
            return values.isEmpty()
                    ? "-"
                    : values.stream().map(v -> of(v, zone)).collect(Collectors.joining(","));
        }
        return escape(value.toString());
    }

    /**
     * Returns whether a character moves the cursor, starts an escape sequence, reorders the line or cannot be seen. The
     * two joiners are let through, because emoji and some scripts are spelt with them.
     */
    public static boolean isUnsafe(int c) {
        return switch (Character.getType(c)) {
            case Character.CONTROL, Character.LINE_SEPARATOR, Character.PARAGRAPH_SEPARATOR -> true;
            case Character.FORMAT -> c != 0x200C && c != 0x200D;
            default -> false;
        };
    }

    public static String escape(String text) {
        StringBuilder safe = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (!isUnsafe(c)) {
                safe.append(c);
            } else {
                safe.append(
                        switch (c) {
                            case '\n' -> "\\n";
                            case '\r' -> "\\r";
                            case '\t' -> "\\t";
                            default -> "\\u" + HexFormat.of().toHexDigits(c);
                        });
            }
        }
        return safe.toString();
    }

    /** Decodes a body, showing each byte that is not text in the character set as {@code \xNN}. */
    public static String body(byte[] bytes, Charset charset) {
        CharsetDecoder decoder = charset.newDecoder();
        ByteBuffer in = ByteBuffer.wrap(bytes);
        CharBuffer chunk = CharBuffer.allocate(Math.min(4096, bytes.length + 2));
        StringBuilder text = new StringBuilder();
        CoderResult result;
        do {
            result = decoder.decode(in, chunk.clear(), true);
            text.append(chunk.flip());
            for (int n = result.isError() ? result.length() : 0; n > 0; n--) {
                text.append("\\x").append(HexFormat.of().toHexDigits(in.get()));
            }
        } while (!result.isUnderflow());
        return text.toString();
    }

    public static String duration(Duration duration) {
        long seconds = duration.toSeconds();
        if (seconds < 1) {
            return duration.toMillis() + "ms";
        } else if (seconds < 60) {
            return seconds + "s";
        } else if (seconds < 3600) {
            return seconds / 60 + "m" + seconds % 60 + "s";
        } else if (seconds < 86_400) {
            return seconds / 3600 + "h" + seconds / 60 % 60 + "m";
        }
        return seconds / 86_400 + "d" + seconds / 3600 % 24 + "h";
    }

    public static String bytes(long count) {
        int unit = Math.max(0, 63 - Long.numberOfLeadingZeros(count)) / 10;
        return unit == 0
                ? count + " B"
                : String.format(Locale.ROOT, "%.1f %ciB", count / Math.pow(1024, unit), "KMGTPE".charAt(unit - 1));
    }

    /** Returns a count with its noun, such as "1 message" or "1,200 messages". */
    public static String count(long count, String noun) {
        return String.format(Locale.ROOT, "%,d %s%s", count, noun, count == 1 ? "" : "s");
    }

    public static String pad(String text, int width) {
        return text + " ".repeat(Math.max(0, width - width(text)));
    }

    /** Returns how many columns a terminal gives a text: none to an accent, and two to an ideograph or an emoji. */
    public static int width(String text) {
        return text.codePoints().map(Text::width).sum();
    }

    private static int width(int c) {
        int type = Character.getType(c);
        if (type == Character.NON_SPACING_MARK || type == Character.ENCLOSING_MARK || type == Character.FORMAT) {
            return 0;
        }
        boolean wide = Character.isIdeographic(c)
                || (c >= 0x2E80 && c <= 0xA4CF) // Chinese and Japanese signs and kana
                || (c >= 0xAC00 && c <= 0xD7A3) // Hangul
                || (c >= 0xFF01 && c <= 0xFF60) // full-width forms
                || (c >= 0x1F300 && c <= 0x1FAFF); // emoji
        return wide ? 2 : 1;
    }

    /** Draws a share of a whole. Anything above zero shows. */
    public static String bar(double value, double whole, int width) {
        int filled = whole <= 0 ? 0 : (int) Math.min(width, Math.ceil(value / whole * width));
        return "█".repeat(filled) + "·".repeat(width - filled);
    }

    /** Breaks text at spaces. Lines after the first are indented as far as the prefix is long. */
    public static List<String> wrap(String prefix, String text, int width) {
        List<String> lines = new ArrayList<>();
        StringBuilder line = new StringBuilder(prefix);
        for (String word : text.split(" ", -1)) {
            if (line.length() > prefix.length() && line.length() + word.length() >= width) {
                lines.add(line.toString().stripTrailing());
                line = new StringBuilder(" ".repeat(prefix.length()));
            }
            line.append(word).append(' ');
        }
        lines.add(line.toString().stripTrailing());
        return lines;
    }

    /** Quotes a word for a POSIX shell, if it needs that, so that a suggested command can be pasted. */
    public static String shellWord(String word) {
        return word.matches("[\\w.%@/-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
    }

    /** Returns the first line of a text, ended by a full stop. */
    public static String sentence(String text) {
        String line = text.strip().lines().findFirst().orElse("");
        return line.endsWith(".") ? line : line + ".";
    }
}
