package io.pocketmq.internal.cli.text;

import io.pocketmq.internal.arguments.Checks;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads sizes as people type them. Every unit counts in powers of 1,024. */
public final class Sizes {
    private static final Pattern SIZE = Pattern.compile("(?i)(\\d{1,18}(?:\\.\\d{1,3})?)\\h*(?:([kmgt])i?)?b?");

    private Sizes() {}

    /** Reads a size such as {@code 10GiB}, {@code 10Gi}, {@code 1.5 gb} or {@code 4096}, or throws {@link IllegalArgumentException}. */
    public static long parse(String typed) {
        Matcher size = SIZE.matcher(typed.strip());
        if (size.matches() && (size.group(2) != null || !size.group(1).contains("."))) {
            int shift = size.group(2) == null
                    ? 0
                    : 10 * (1 + "kmgt".indexOf(size.group(2).toLowerCase(Locale.ROOT)));
            BigInteger bytes = new BigDecimal(size.group(1))
                    .multiply(BigDecimal.valueOf(1L << shift))
                    .toBigInteger();
            if (bytes.bitLength() < Long.SIZE) {
                return bytes.longValue();
            }
        }
        throw new IllegalArgumentException(Checks.quote(typed)
                + " is not a size. Write a number of bytes, or one with a unit, as in 512MiB or 10Gi");
    }
}
