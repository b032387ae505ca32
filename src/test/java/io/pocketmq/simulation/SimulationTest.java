package io.pocketmq.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class SimulationTest {
    private static final int SEEDS = 400;

    @Test
    void nothingPromisedIsLostAndNothingElseAppearsUnderRandomWorkAndFaults() {
        int stops = LongStream.range(0, SEEDS)
                .mapToInt(seed -> new Simulation(seed).run().stops())
                .sum();
        assertThat(stops).isGreaterThan(2 * SEEDS);
    }

    @Test
    void aSeedTellsTheSameStoryEveryTime() {
        for (int seed = 0; seed < 10; seed++) {
            assertThat(new Simulation(seed).run().trace())
                    .as("seed %d", seed)
                    .isEqualTo(new Simulation(seed).run().trace());
        }
    }
}
