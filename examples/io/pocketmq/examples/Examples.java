package io.pocketmq.examples;

import static java.time.Duration.ofMinutes;

import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** What the examples share: printing, checking and waiting. */
final class Examples {
    static final Duration PATIENCE = ofMinutes(5);

    private Examples() {}

    static void say(String format, Object... values) {
        System.out.println(String.format(Locale.ROOT, format, values));
    }

    static void check(boolean condition, String problem) {
        if (!condition) {
            throw new IllegalStateException(problem);
        }
    }

    static void waitUntil(String what, BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            check(secondsSince(start) < PATIENCE.toSeconds(), "Gave up waiting until " + what);
            LockSupport.parkNanos(1_000_000);
        }
    }

    static double secondsSince(long startNanos) {
        return (System.nanoTime() - startNanos) / 1e9;
    }
}
