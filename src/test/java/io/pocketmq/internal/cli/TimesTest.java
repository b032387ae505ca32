package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.Times;
import java.time.Instant;
import java.time.ZoneId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimesTest {
    private static final Instant NOW = Instant.parse("2026-03-02T10:00:00Z");
    private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "now | 2026-03-02T10:00:00Z",
                "' NOW ' | 2026-03-02T10:00:00Z",
                "0 | 1970-01-01T00:00:00Z",
                "1772445600123 | 2026-03-02T10:00:00.123Z",
                "2026-03-02#11:00:00:123 | 2026-03-02T10:00:00.123Z",
                "2026-03-02T10:00:00Z | 2026-03-02T10:00:00Z",
                "2026-03-02t11:00 | 2026-03-02T10:00:00Z",
                "2026-03-02  11:00:00,500 | 2026-03-02T10:00:00.500Z",
                "2026-03-02 11:00:00.5 | 2026-03-02T10:00:00.500Z",
                "2026-03-02T15:30:00+05:30 | 2026-03-02T10:00:00Z",
                "2026-03-02 05:00 -0500 | 2026-03-02T10:00:00Z",
                "2026-03-02 10:00 UTC | 2026-03-02T10:00:00Z",
                "2026-03-02 15:30 GMT+5:30 | 2026-03-02T10:00:00Z",
                "2026-03-02T11:00+01:00[Europe/Berlin] | 2026-03-02T10:00:00Z",
                "20260302T100000Z | 2026-03-02T10:00:00Z",
                "2026-03-02 | 2026-03-01T23:00:00Z",
                "2026/3/2 9:05 | 2026-03-02T08:05:00Z",
                "2h ago | 2026-03-02T08:00:00Z",
                "1h30m ago | 2026-03-02T08:30:00Z",
                "1.5 Hours Ago | 2026-03-02T08:30:00Z",
                "2 days, 1 min ago | 2026-02-28T09:59:00Z",
                "2026-10-25 02:30+02:00 | 2026-10-25T00:30:00Z"
            })
    void timesAreReadAsPeopleTypeThem(String typed, Instant expected) {
        assertThat(Times.parse(typed, NOW, BERLIN)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "01/02/2026 | ambiguous",
                "1772445600 | ambiguous",
                "20260302 | ambiguous",
                "2026 | ambiguous",
                "2M ago | ambiguous",
                "2026-03-02#11:00:00:5 | ambiguous",
                "2026-10-25 02:30 | came twice",
                "2026-03-29 02:30 | clocks went forward",
                "2026-02-30 | does not exist",
                "2026-03-02 25:00 | does not exist",
                "2h | not understood",
                "10:30 | not understood",
                "2026-03-02 10:00 CST | not understood",
                "2026-03-02T10:00[Asia/Tokyo] | not understood",
                "3 moons ago | unit",
                "999999999w ago | not a duration"
            })
    void whatCouldMeanTwoInstantsOrNoneIsRefused(String typed, String reason) {
        assertThatThrownBy(() -> Times.parse(typed, NOW, BERLIN))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void minusOneIsTheEndAsInRocketMq() {
        assertThat(Times.parse("-1", NOW, BERLIN)).isEqualTo(Instant.MAX);
    }

    @Test
    void aTimeThatWasPrintedCanBePastedBack() {
        Instant time = NOW.plusMillis(42);
        assertThat(Times.parse(Text.of(time, BERLIN), NOW, BERLIN)).isEqualTo(time);
    }
}
