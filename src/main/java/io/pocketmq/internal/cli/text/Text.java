package io.pocketmq.internal.cli.text;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Turns values into text for people. Nothing that a message holds can act on a terminal. */
public final class Text {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss,SSS", Locale.ROOT);

    /** Text whose backslashes are shown as they are, because it is escaped already or is meant for a shell. */
    public record Prose(String text) {
        @Override
        public String toString() {
            return text;
        }
    }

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
        return value instanceof Prose || value instanceof Path ? escape(value.toString()) : literal(value.toString());
    }

    /**
     * Returns whether a character moves the cursor, starts an escape sequence, reorders the line or cannot be seen. The
     * two joiners are let through, because emoji and some scripts are spelt with them.
     */
    public static boolean isUnsafe(int c) {
        return switch (Character.getType(c)) {
            case Character.CONTROL, Character.LINE_SEPARATOR, Character.PARAGRAPH_SEPARATOR -> true;
            case Character.FORMAT -> c != 0x200C && c != 0x200D;
            default -> isBlankLetter(c);
        };
    }

    /** Returns whether a character is one that Unicode tells terminals to draw as nothing, although it is no format character. */
    private static boolean isBlankLetter(int c) {
        return c == 0x034F // the grapheme joiner
                || c == 0x115F
                || c == 0x1160
                || c == 0x3164
                || c == 0xFFA0 // Hangul fillers
                || c == 0x17B4
                || c == 0x17B5 // unwritten Khmer vowels
                || (c >= 0x180B && c <= 0x180F) // Mongolian selectors
                || c == 0x2065
                || (c >= 0xFFF0 && c <= 0xFFF8) // reserved as invisible
                || (c >= 0xFE00
                        && c <= 0xFE0D) // selectors, but for the two that choose between an emoji and its plain form
                || (c >= 0xE0000 && c <= 0xE0FFF); // tags and more selectors
    }

    /** Escapes what is unsafe in a sentence or in JSON. Doing it twice changes nothing. */
    public static String escape(String text) {
        StringBuilder safe = new StringBuilder(text.length());
        text.codePoints().forEach(c -> {
            if (!isUnsafe(c)) {
                safe.appendCodePoint(c);
            } else if (c == '\n' || c == '\r' || c == '\t') {
                safe.append('\\').append("nrt".charAt("\n\r\t".indexOf(c)));
            } else {
                for (char half : Character.toChars(c)) {
                    safe.append("\\u").append(HexFormat.of().toHexDigits(half));
                }
            }
        });
        return safe.toString();
    }

    /** Escapes a user's own text. Its backslashes are doubled, so that a typed one is not taken for the start of an escape. */
    public static String literal(String text) {
        return escape(text.replace("\\", "\\\\"));
    }

    /** Returns the names that may be what was meant by one that was typed, nearest first. */
    public static List<String> near(String typed, Collection<String> names) {
        String folded = typed.toLowerCase(Locale.ROOT);
        ToIntFunction<String> distance = name -> distance(folded, name.toLowerCase(Locale.ROOT));
        return names.stream()
                .filter(name -> !name.equals(typed) && distance.applyAsInt(name) <= Math.max(2, typed.length() / 4))
                .filter(name -> distance.applyAsInt(name) <= Math.max(typed.length(), name.length()) / 2)
                .sorted(Comparator.comparingInt(distance))
                .toList();
    }

    /** Counts the insertions, deletions and replacements from one word to another. */
    private static int distance(String from, String to) {
        int[] row = IntStream.rangeClosed(0, to.length()).toArray();
        for (int i = 1; i <= from.length(); i++) {
            int diagonal = row[0];
            row[0] = i;
            for (int j = 1; j <= to.length(); j++) {
                int replace = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(replace, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[to.length()];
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
            text.append(literal(chunk.flip().toString()));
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

    /** Returns a part of a whole as a percentage, which is 0 or 100 only if that is exact. */
    public static String share(long part, long whole) {
        long percent = Math.round(100.0 * part / whole);
        return percent == 0 && part > 0 ? "under 1%" : percent == 100 && part < whole ? "over 99%" : percent + "%";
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
