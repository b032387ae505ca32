package io.pocketmq.consumer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RetryPolicyTest {
    private static final Duration SECOND = Duration.ofSeconds(1);

    @Test
    void theLadderIsRocketMQsSixteenRetries() {
        RetryPolicy ladder = RetryPolicy.ladder();

        assertThat(ladder.maxRetries()).isEqualTo(16);
        assertThat(seconds(ladder, 16))
                .startsWith(10L, 30L, 60L, 120L)
                .endsWith(600L, 1200L, 1800L, 3600L, 7200L)
                .isSorted();
        assertThat(seconds(ladder, 16).stream().reduce(0L, Long::sum))
                .isEqualTo(Duration.parse("PT4H45M40S").toSeconds());
        assertThat(ladder.withMaxRetries(99).delayAfter(Integer.MAX_VALUE)).hasHours(2);
    }

    @Test
    void anExponentialPolicyDoublesUpToItsCapWithoutOverflow() {
        Duration tenYears = Duration.ofDays(3653);

        assertThat(seconds(RetryPolicy.exponential(SECOND.multipliedBy(5), SECOND.multipliedBy(60), 9), 6))
                .containsExactly(5L, 10L, 20L, 40L, 60L, 60L);
        assertThat(seconds(RetryPolicy.exponential(SECOND, SECOND, 9), 2)).containsExactly(1L, 1L);
        assertThat(RetryPolicy.exponential(Duration.ofMillis(1), tenYears, 99).delayAfter(99))
                .isEqualTo(tenYears);
    }

    @Test
    void aFixedDelayIsRoundedUpToAMillisecond() {
        assertThat(RetryPolicy.fixed(Duration.ofNanos(1), 3).delayAfter(7)).hasMillis(1);
        assertThat(RetryPolicy.none().maxRetries()).isZero();
    }

    @Test
    void policiesWithTheSameDelaysAndLimitAreEqual() {
        assertThat(RetryPolicy.fixed(SECOND, 1).withMaxRetries(3))
                .isEqualTo(RetryPolicy.fixed(SECOND, 3))
                .hasSameHashCodeAs(RetryPolicy.fixed(SECOND, 3))
                .isNotEqualTo(RetryPolicy.fixed(SECOND, 4))
                .isNotEqualTo(RetryPolicy.fixed(Duration.ZERO, 3));
    }

    @Test
    void aValueOutOfRangeIsRefusedByName() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RetryPolicy.fixed(SECOND, -1))
                .withMessageContaining("number of retries is -1");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RetryPolicy.fixed(SECOND.negated(), 1))
                .withMessageContaining("retry delay");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RetryPolicy.exponential(Duration.ZERO, SECOND, 1))
                .withMessageContaining("first retry delay");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RetryPolicy.exponential(SECOND.plusMillis(1), SECOND, 1))
                .withMessageContaining("at most 1000");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> RetryPolicy.ladder().delayAfter(0))
                .withMessageContaining("attempt");
    }

    private static List<Long> seconds(RetryPolicy policy, int attempts) {
        return IntStream.rangeClosed(1, attempts)
                .mapToObj(attempt -> policy.delayAfter(attempt).toSeconds())
                .toList();
    }
}
