package io.pocketmq.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class SimulationTest {
    private static final int SEEDS = 400;

    @Test
    void nothingPromisedIsLostAndNothingElseAppearsUnderRandomWorkAndFaults() {
        int stops = 0;
        Set<Feat> feats = EnumSet.noneOf(Feat.class);
        for (int seed = 0; seed < SEEDS; seed++) {
            Simulation simulation = new Simulation(seed).run();
            stops += simulation.stops();
            feats.addAll(simulation.feats());
        }
        assertThat(stops).isGreaterThan(2 * SEEDS);
        assertThat(feats).containsExactly(Feat.values());
    }

    @Test
    void aSeedTellsTheSameStoryEveryTime() {
        for (int seed = 0; seed < 10; seed++) {
            assertThat(new Simulation(seed).run().trace())
                    .as("seed %d", seed)
                    .isEqualTo(new Simulation(seed).run().trace());
        }
    }

    @Test
    void aDeletionThatHappenedIsNotReportedAsRefusedWhenTheStoreThenFails() {
        for (int seed : List.of(505, 737, 755, 1041)) {
            assertThat(new Simulation(seed).run().stops()).isPositive();
        }
    }
}
