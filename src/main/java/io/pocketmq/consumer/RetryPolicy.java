package io.pocketmq.consumer;

import io.pocketmq.internal.arguments.Checks;
import java.time.Duration;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * How often a failed message is tried again, and after how long. When the retries run out it becomes a dead letter.
 * Immutable.
 *
 * <p>Delays run from zero to 10 years, and retries from 0 to {@link Integer#MAX_VALUE}, which means no limit. Anything
 * else is an {@link IllegalArgumentException}.
 */
public final class RetryPolicy {
    private static final long[] LADDER_SECONDS = {
        10, 30, 60, 120, 180, 240, 300, 360, 420, 480, 540, 600, 1200, 1800, 3600, 7200
    };

    /** The waits before the first retries. The last one repeats. */
    private final long[] delayMillis;

    private final int maxRetries;

    private RetryPolicy(long[] delayMillis, int maxRetries) {
        this.delayMillis = delayMillis;
        this.maxRetries = (int) Checks.between("number of retries", maxRetries, 0, Integer.MAX_VALUE);
    }

    /** Makes a dead letter of the first failure. */
    public static RetryPolicy none() {
        return fixed(Duration.ZERO, 0);
    }

    /** Waits the same time before each retry. */
    public static RetryPolicy fixed(Duration delay, int maxRetries) {
        return new RetryPolicy(new long[] {Checks.delayMillis("retry delay", delay)}, maxRetries);
    }

    /**
     * Doubles the wait each time, from {@code first} up to {@code longest}.
     *
     * @throws IllegalArgumentException if {@code first} is zero or more than {@code longest}
     */
    public static RetryPolicy exponential(Duration first, Duration longest, int maxRetries) {
        long cap = Checks.delayMillis("longest retry delay", longest);
        long start = Checks.between(
                "first retry delay in milliseconds", Checks.delayMillis("first retry delay", first), 1, cap);
        long[] delays = new long[Long.numberOfLeadingZeros(start) - Long.numberOfLeadingZeros(cap) + 2];
        Arrays.setAll(delays, i -> Math.min(cap, start << i));
        return new RetryPolicy(delays, maxRetries);
    }

    /** Follows RocketMQ's 16 retries: 10s, 30s, 1m to 10m by minutes, 20m, 30m, 1h and 2h. */
    public static RetryPolicy ladder() {
        return new RetryPolicy(
                Arrays.stream(LADDER_SECONDS).map(seconds -> seconds * 1000).toArray(), LADDER_SECONDS.length);
    }

    /** Returns a policy with the same delays and another limit. The longest delay repeats. */
    public RetryPolicy withMaxRetries(int maxRetries) {
        return new RetryPolicy(delayMillis, maxRetries);
    }

    /** Returns how many times a message is tried after its first failure. */
    public int maxRetries() {
        return maxRetries;
    }

    /**
     * Returns the wait that follows a failed attempt, the first being attempt 1.
     *
     * @throws IllegalArgumentException if the attempt is not positive
     */
    public Duration delayAfter(int attempt) {
        Checks.between("attempt", attempt, 1, Integer.MAX_VALUE);
        return Duration.ofMillis(delayMillis[Math.min(attempt, delayMillis.length) - 1]);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof RetryPolicy p
                && maxRetries == p.maxRetries
                && Arrays.equals(delayMillis, p.delayMillis);
    }

    @Override
    public int hashCode() {
        return 31 * Arrays.hashCode(delayMillis) + maxRetries;
    }

    @Override
    public String toString() {
        return (maxRetries == Integer.MAX_VALUE ? "unlimited" : Integer.toString(maxRetries)) + " retries after "
                + Arrays.toString(delayMillis) + " ms";
    }
}
