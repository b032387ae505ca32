package io.pocketmq.bench.run;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Locale;

/** What a figure counts, and how it is written. */
enum Unit {
    NANOS,
    BYTES,
    PERCENT,
    COUNT;

    String format(double value) {
        return switch (this) {
            case NANOS -> scaled(value, 1000, "ns", "µs", "ms", "s");
            case BYTES ->
                value < 1 ? String.format(Locale.ROOT, "%.2f B", value) : scaled(value, 1024, "B", "KiB", "MiB", "GiB");
            case PERCENT -> String.format(Locale.ROOT, "%.1f%%", value);
            case COUNT -> threeDigits(value);
        };
    }

    private static String scaled(double value, int step, String... names) {
        int name = 0;
        double scaled = value;
        for (; scaled >= step && name < names.length - 1; name++) {
            scaled /= step;
        }
        return threeDigits(scaled) + " " + names[name];
    }

    static String threeDigits(double value) {
        return Double.isFinite(value)
                ? BigDecimal.valueOf(value)
                        .round(new MathContext(3))
                        .stripTrailingZeros()
                        .toPlainString()
                : "∞";
    }
}
