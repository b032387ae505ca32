package io.pocketmq.bench.contender;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits finely enough to be inside a timing, without taking a core from the work that it waits for. */
public final class Await {
    private static final Duration LIMIT = Duration.ofSeconds(90);
    private static final long POLL_NANOS = 200_000;

    private Await() {}

    /** Returns when a condition holds, or fails the benchmark. */
    public static void until(String what, BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - start > LIMIT.toNanos()) {
                throw new IllegalStateException("Waited " + LIMIT.toSeconds() + " s for " + what);
            }
            LockSupport.parkNanos(POLL_NANOS);
        }
    }
}
