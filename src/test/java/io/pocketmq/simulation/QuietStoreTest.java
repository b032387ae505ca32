package io.pocketmq.simulation;

import static io.pocketmq.simulation.Fixtures.QUEUE;
import static io.pocketmq.simulation.Fixtures.append;
import static io.pocketmq.simulation.Fixtures.config;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.internal.engine.Engine;
import io.pocketmq.store.Durability;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class QuietStoreTest {
    @Test
    void aSegmentExpiresEvenIfTheStoreGoesQuietRightAfterSealingIt() {
        SimulatedHost host = new SimulatedHost(new Drive(1), config(Durability.ASYNC));
        Engine engine = host.open();
        int sent = 0;
        for (; engine.admin().status().segments() == 1; sent++) {
            append(engine, sent, sent + 1);
        }

        host.runner.advance(Duration.ofDays(4));

        assertThat(engine.store().minOffset(QUEUE)).isEqualTo(sent - 1);
    }
}
