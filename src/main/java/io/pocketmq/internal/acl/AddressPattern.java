package io.pocketmq.internal.acl;

import io.pocketmq.internal.arguments.Checks;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * IPv4 addresses in RocketMQ's spelling. It is {@code *}, or one or more patterns with commas between them. Each of a pattern's four
 * parts is a number, {@code *}, a range such as {@code 1-100}, or a list such as <code>{1,2}</code>.
 */
public final class AddressPattern {
    private static final String PART = "(\\*|\\d{1,3}(-\\d{1,3})?|\\{\\d{1,3}(,\\d{1,3}){0,255}})";
    private static final Pattern ONE = Pattern.compile("\\*|" + PART + "(\\." + PART + "){3}");
    private static final Pattern COMMA_OUTSIDE_BRACES = Pattern.compile(",(?![\\d,]*})");
    private static final int MAX_LENGTH = 4096;

    private AddressPattern() {}

    /** Returns the standard spelling, which is empty for no address, or throws {@link IllegalArgumentException}. */
    public static String check(String patterns) {
        Checks.between("length of the list of addresses", patterns.length(), 0, MAX_LENGTH);
        String plain = patterns.replaceAll("\\s", "");
        for (String one : split(plain)) {
            if (!ONE.matcher(one).matches()) {
                throw new IllegalArgumentException(Checks.quote(one)
                        + " is not an IPv4 pattern, such as 127.0.0.1, 127.0.0.*, 127.0.0.1-9 or 127.0.0.{1,2}");
            }
        }
        return plain;
    }

    private static List<String> split(String patterns) {
        return patterns.isEmpty() ? List.of() : List.of(COMMA_OUTSIDE_BRACES.split(patterns, -1));
    }

    /** Returns whether checked patterns cover an IPv4 address. */
    public static boolean covers(String patterns, String address) {
        for (String one : split(patterns)) {
            String[] parts = one.split("\\.", -1);
            String[] numbers = address.split("\\.", -1);
            if (IntStream.range(0, parts.length).allMatch(i -> partCovers(parts[i], Integer.parseInt(numbers[i])))) {
                return true;
            }
        }
        return false;
    }

    /** Returns whether checked patterns cover any address that starts with 127. */
    public static boolean coversLoopback(String patterns) {
        return split(patterns).stream().anyMatch(one -> partCovers(one.split("\\.", -1)[0], 127));
    }

    private static boolean partCovers(String part, int number) {
        if (part.equals("*")) {
            return true;
        }
        int[] values = Arrays.stream(part.replaceAll("[{}]", "").split("[-,]", -1))
                .mapToInt(Integer::parseInt)
                .toArray();
        return part.contains("-")
                ? values[0] <= number && number <= values[1]
                : Arrays.stream(values).anyMatch(value -> value == number);
    }
}
