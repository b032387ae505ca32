package io.pocketmq.filter;

import org.jspecify.annotations.Nullable;

/**
 * An exact number, {@code sign * 0.digits * 10^exponent}, with no zero at either end of the digits. Reading and
 * comparing take linear time, where {@code BigDecimal} reads in quadratic time and {@code double} confuses long ids.
 */
record Decimal(int sign, String digits, long exponent) implements Comparable<Decimal> {
    private static final Decimal ZERO = new Decimal(0, "", 0);

    /** A written exponent stops growing here, which is far beyond that of any literal. */
    private static final long EXPONENT_CAP = 100_000_000_000_000_000L;

    /** The most zeros that are written out instead of an exponent. */
    private static final int PADDING = 20;

    /** Reads a sign, digits, a fraction and an exponent, with any space around them. Returns null for other text. */
    static @Nullable Decimal parse(String written) {
        String text = written.strip();
        int start = afterSign(text, 0);
        int point = afterDigits(text, start);
        int fraction = text.startsWith(".", point) ? point + 1 : point;
        int end = afterDigits(text, fraction);
        if ((point == start && end == fraction) || afterExponent(text, end) != text.length()) {
            return null;
        }
        String all = text.substring(start, point) + text.substring(fraction, end);
        int first = 0;
        int last = all.length();
        while (first < last && all.charAt(first) == '0') {
            first++;
        }
        while (first < last && all.charAt(last - 1) == '0') {
            last--;
        }
        if (first == last) {
            return ZERO;
        }
        long exponent = writtenExponent(text, end) + point - start - first;
        return new Decimal(text.startsWith("-") ? -1 : 1, all.substring(first, last), exponent);
    }

    static int afterDigits(String text, int from) {
        int at = from;
        while (at < text.length() && text.charAt(at) >= '0' && text.charAt(at) <= '9') {
            at++;
        }
        return at;
    }

    /** Returns the end of the exponent that starts at an index, or that index if none does. */
    static int afterExponent(String text, int from) {
        if (!text.startsWith("e", from) && !text.startsWith("E", from)) {
            return from;
        }
        int start = afterSign(text, from + 1);
        int end = afterDigits(text, start);
        return end == start ? from : end;
    }

    private static int afterSign(String text, int from) {
        return text.startsWith("-", from) || text.startsWith("+", from) ? from + 1 : from;
    }

    private static long writtenExponent(String text, int from) {
        long value = 0;
        for (int at = afterSign(text, from + 1); at < text.length(); at++) {
            value = Math.min(EXPONENT_CAP, value * 10 + text.charAt(at) - '0');
        }
        return text.startsWith("-", from + 1) ? -value : value;
    }

    Decimal negateIf(boolean negative) {
        return negative ? new Decimal(-sign, digits, exponent) : this;
    }

    @Override
    public int compareTo(Decimal other) {
        if (sign != other.sign) {
            return Integer.compare(sign, other.sign);
        }
        return sign
                * (exponent != other.exponent
                        ? Long.compare(exponent, other.exponent)
                        : digits.compareTo(other.digits));
    }

    /** Spells the magnitude as a person would. */
    String readable() {
        String plain = plain();
        if (plain != null) {
            return plain.startsWith(".") ? "0" + plain : plain;
        }
        return digits.charAt(0) + (digits.length() > 1 ? "." + digits.substring(1) : "") + "E" + (exponent - 1);
    }

    /** Spells the magnitude in the fewest characters. A leading point wins a tie, as it needs no space before it. */
    String shortest() {
        String pointFirst = "." + digits + "E" + exponent;
        String whole = digits + "E" + (exponent - digits.length());
        String best = pointFirst.length() <= whole.length() ? pointFirst : whole;
        String plain = plain();
        return plain != null && plain.length() <= best.length() ? plain : best;
    }

    private @Nullable String plain() {
        if (sign == 0) {
            return "0";
        } else if (exponent < -PADDING || exponent > (long) digits.length() + PADDING) {
            return null;
        }
        int point = (int) exponent;
        if (point <= 0) {
            return "." + "0".repeat(-point) + digits;
        }
        return point < digits.length()
                ? digits.substring(0, point) + "." + digits.substring(point)
                : digits + "0".repeat(point - digits.length());
    }
}
