package io.pocketmq.internal.member;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FloodTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "small leases at five million messages a second, 5, 1000, 10",
        "small leases at half a million, 5, 10000, 0",
        "requests and replies however quick, 1, 100, 0",
        "leases that leave a backlog, 0, 100, 0"
    })
    void onlyAFloodOfSendsIsWorthANap(String what, int size, long nanosApart, int naps) {
        Flood flood = new Flood();
        int found = 0;
        for (int lease = 0; lease < 90; lease++) {
            flood.finished(size, lease * nanosApart);
            found += flood.takeFound() ? 1 : 0;
        }
        assertThat(found).isEqualTo(naps);
    }
}
