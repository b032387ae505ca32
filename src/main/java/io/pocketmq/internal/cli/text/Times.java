package io.pocketmq.internal.cli.text;

import io.pocketmq.internal.arguments.Checks;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads times and durations as people type them. What could mean two things is refused. */
public final class Times {
    public static final String FORMS = "now, \"2h ago\", 2026-12-25, \"2026-12-25 08:30\", 2026-12-25T08:30:00Z,"
            + " 2026-12-25#08:30:00:000, epoch milliseconds, earliest or latest";

    private static final Pattern DATE_TIME = Pattern.compile("(?<year>\\d{4})[-/.](?<month>\\d\\d?)[-/.](?<day>\\d\\d?)"
            + "(?:[t# ](?<hour>\\d\\d?):(?<minute>\\d\\d)"
            + "(?::(?<second>\\d\\d)(?:(?<mark>[.,:])(?<fraction>\\d{1,9}))?)?)?"
            + " ?(?<zone>z|utc|gmt|(?:utc|gmt)?[+-]\\d\\d?(?::?\\d\\d)?)?(?:\\[[\\w/+-]+])?");
    private static final Pattern COMPACT = Pattern.compile("(\\d{4})(\\d\\d)(\\d\\d)t(\\d\\d)(\\d\\d)(\\d\\d)(.*)");
    private static final Pattern AMOUNT = Pattern.compile("\\G(\\d{1,9}(?:\\.\\d{1,3})?) ?([a-zA-Z]+)[, ]*");

    private Times() {}

    /**
     * Reads a time. The earliest and latest positions are {@link Instant#MIN} and {@link Instant#MAX}.
     *
     * @throws IllegalArgumentException if the text is no time, or could be two
     */
    public static Instant parse(String typed, Instant now, ZoneId zone) {
        String spaced = typed.replaceAll("[\\s\\h]+", " ").strip();
        String text = spaced.toLowerCase(Locale.ROOT);
        Matcher dateTime = DATE_TIME.matcher(COMPACT.matcher(text).replaceFirst("$1-$2-$3t$4:$5:$6$7"));
        if (text.equals("now")) {
            return now;
        } else if (text.equals("earliest")) {
            return Instant.MIN;
        } else if (text.equals("latest") || text.equals("-1")) {
            return Instant.MAX;
        } else if (text.matches("0|\\d{13}")) {
            return Instant.ofEpochMilli(Long.parseLong(text));
        } else if (text.matches("\\d+")) {
            throw refusal(
                    typed,
                    "is ambiguous: it could be epoch seconds, milliseconds, a date or an age. An age is written \"30m ago\", epoch milliseconds"
                            + " have 13 digits, and a date has dashes");
        } else if (text.endsWith(" ago")) {
            return now.minus(duration(spaced.substring(0, spaced.length() - " ago".length())));
        } else if (text.matches("\\d\\d?[-/.]\\d\\d?[-/.]\\d{2,4}\\b.*")) {
            throw refusal(
                    typed,
                    "is ambiguous: day and month come in either order. Write the year first, as in" + " 2026-12-25");
        } else if (!dateTime.matches() || (dateTime.group("zone") == null && text.endsWith("]"))) {
            throw refusal(typed, "is not understood. Write " + FORMS);
        }
        try {
            return instant(typed, dateTime, zone);
        } catch (DateTimeException e) {
            throw refusal(typed, "does not exist: " + e.getMessage());
        }
    }

    private static Instant instant(String typed, Matcher parts, ZoneId zone) {
        LocalDate date = LocalDate.of(number(parts, "year"), number(parts, "month"), number(parts, "day"));
        String fraction = Objects.requireNonNullElse(parts.group("fraction"), "");
        if (":".equals(parts.group("mark")) && fraction.length() != 3 && number(parts, "fraction") != 0) {
            throw refusal(typed, "is ambiguous: write the milliseconds with three digits");
        }
        LocalDateTime local = date.atTime(
                number(parts, "hour"),
                number(parts, "minute"),
                number(parts, "second"),
                Integer.parseInt((fraction + "000000000").substring(0, 9)));
        String offset = parts.group("zone");
        if (offset != null) {
            String hours = offset.replaceFirst("z|utc|gmt", "").replaceFirst("^([+-])(\\d:)", "$10$2");
            return local.toInstant(hours.isEmpty() ? ZoneOffset.UTC : ZoneOffset.of(hours));
        } else if (parts.group("hour") == null) {
            return date.atStartOfDay(zone).toInstant();
        }
        List<ZoneOffset> offsets = zone.getRules().getValidOffsets(local);
        if (offsets.isEmpty()) {
            throw refusal(typed, "does not exist in " + zone + ", where the clocks went forward");
        } else if (offsets.size() > 1) {
            throw refusal(
                    typed,
                    "is ambiguous: it came twice in " + zone + ". Add " + offsets.get(0) + " or " + offsets.get(1));
        }
        return local.toInstant(offsets.get(0));
    }

    private static int number(Matcher parts, String name) {
        return Integer.parseInt(Objects.requireNonNullElse(parts.group(name), "0"));
    }

    /** Reads a duration such as {@code 90s}, {@code 1h30m}, {@code 2 days} or {@code PT72H}. */
    public static Duration duration(String typed) {
        String text = typed.strip();
        if (text.matches("(?i)P(\\d{1,9}D)?(T\\d.*)?")) {
            try {
                return Duration.parse(text);
            } catch (DateTimeParseException e) {
                throw new IllegalArgumentException(Checks.quote(typed) + " is not an ISO-8601 duration", e);
            }
        }
        Matcher amount = AMOUNT.matcher(text);
        Duration total = Duration.ZERO;
        int end = 0;
        while (amount.find()) {
            total = total.plusMillis(Math.round(Double.parseDouble(amount.group(1)) * unitMillis(amount.group(2))));
            end = amount.end();
        }
        if (end == 0 || end < text.length() || total.toDays() > 1_000_000) {
            throw new IllegalArgumentException(
                    Checks.quote(typed) + " is not a duration. Write a number and a unit, as in 90s, 1h30m or 3d");
        }
        return total;
    }

    private static long unitMillis(String unit) {
        if (unit.equals("M")) {
            throw new IllegalArgumentException(
                    "The unit \"M\" is ambiguous: write min for minutes, or days for months");
        }
        return switch (unit.toLowerCase(Locale.ROOT)) {
            case "ms" -> 1;
            case "s", "sec", "secs", "second", "seconds" -> 1000;
            case "m", "min", "mins", "minute", "minutes" -> 60_000;
            case "h", "hr", "hrs", "hour", "hours" -> 3_600_000;
            case "d", "day", "days" -> 86_400_000;
            case "w", "week", "weeks" -> 604_800_000;
            default ->
                throw new IllegalArgumentException(
                        "The unit " + Checks.quote(unit) + " is not one of ms, s, m, h, d and w");
        };
    }

    /** Says which instant a time is, beyond doubt. */
    public static String describe(Instant time, ZoneId zone) {
        if (time.equals(Instant.MIN) || time.equals(Instant.MAX)) {
            return time.equals(Instant.MIN) ? "the earliest message" : "the end of each queue";
        }
        return DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSXXX", Locale.ROOT)
                        .format(time.atZone(zone)) + " (epoch ms " + time.toEpochMilli() + ")";
    }

    private static IllegalArgumentException refusal(String typed, String problem) {
        return new IllegalArgumentException("The time " + Checks.quote(typed) + " " + problem);
    }
}
