package io.pocketmq.simulation;

import static io.pocketmq.simulation.Fixtures.QUEUE;
import static io.pocketmq.simulation.Fixtures.config;
import static io.pocketmq.simulation.Fixtures.numbered;
import static io.pocketmq.simulation.Fixtures.numbers;
import static io.pocketmq.simulation.Fixtures.range;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.simulation.Drive.Fault;
import io.pocketmq.simulation.DriveOperation.Kind;
import io.pocketmq.store.Durability;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Repeats one round of retention, which upgrades a store and packs it, with a fault at each disk operation in turn. */
class CrashWhilePackingTest {
    private static final int KEPT = 6;
    private static final int SCHEDULED = 2;
    private static final StoreConfig CONFIG = config(Durability.ASYNC).withSegmentBytes(16 << 10);

    @ParameterizedTest
    @EnumSource(Fault.class)
    void everyLiveRecordSurvivesAndTheNextRoundFinishesTheWork(Fault fault) {
        List<PowerCutDamage> endings = new ArrayList<>(
                fault == Fault.CRASH ? List.of(PowerCutDamage.values()) : List.of(PowerCutDamage.MIXED));
        endings.add(null);
        List<DriveOperation> struck = new ArrayList<>();
        for (int pass = 0; pass == struck.size(); pass++) {
            DriveOperation step = null;
            for (PowerCutDamage ending : endings) {
                SimulatedHost host = new SimulatedHost(new Drive(31L * pass + endings.indexOf(ending)), CONFIG);
                try {
                    step = strike(host, fault, pass, ending);
                } catch (AssertionError | RuntimeException e) {
                    throw new AssertionError("At step " + pass + ", " + host.drive.struck() + ", then " + ending, e);
                }
            }
            if (step != null) {
                struck.add(step);
            }
        }

        assertThat(struck)
                .contains(new DriveOperation(Kind.FORCE, "mark.tmp"), new DriveOperation(Kind.RENAME, "mark.tmp"));
        assertThat(struck.stream().filter(Rewrites::writesAPack).map(DriveOperation::kind))
                .contains(Kind.CREATE, Kind.WRITE, Kind.FORCE, Kind.RENAME);
        assertThat(struck).filteredOn(step -> step.is(Kind.DELETE, "log")).hasSizeGreaterThan(KEPT);
    }

    /** Returns the step that the fault struck, or null if the round has fewer. With no ending, the process is killed. */
    private static DriveOperation strike(SimulatedHost host, Fault fault, int pass, PowerCutDamage ending) {
        Engine engine = host.open();
        fill(engine);
        assertThat(format(host)).isEqualTo(1);
        host.runner.setWallClock(SimulatedHost.START.plus(Duration.ofDays(4)));

        host.drive.arm(fault, pass, step -> true);
        host.call(engine.admin()::cleanUp);
        host.drive.disarm();
        host.kill();
        if (ending != null) {
            host.powerCut(ending);
        }

        if (host.drive.names("log").stream().anyMatch(name -> name.contains(".pack"))) {
            assertThat(format(host))
                    .as("the format of a store with packed files")
                    .isEqualTo(2);
        }
        assertWhole(host.open());
        host.engine.admin().cleanUp();
        host.powerCut(PowerCutDamage.DROP_ALL);
        assertWhole(host.open());
        host.engine.admin().cleanUp();
        assertThat(host.drive.names("log"))
                .noneMatch(name -> name.endsWith(".tmp"))
                .anyMatch(name -> name.endsWith(".pack"))
                .hasSizeLessThan(KEPT);
        assertThat(host.close()).isTrue();
        return host.drive.struck();
    }

    /** Leaves a few unfinished and scheduled messages in segments that are otherwise full of another topic's. */
    private static void fill(Engine engine) {
        engine.admin().createTopic(QUEUE.topic(), 1);
        engine.admin().createTopic("noise", 1);
        engine.offsets().commit("stopped", QUEUE, 0);
        Message noise = Message.builder("noise").body(new byte[13_000]).build();
        for (int number = 0; number < KEPT; number++) {
            engine.producer().send(numbered(number).build());
            engine.producer().send(noise);
            if (number < SCHEDULED) {
                engine.producer().send(numbered(-1).delay(Duration.ofDays(30)).build());
            }
        }
        engine.producer().send(noise);
        engine.producer().send(noise);
        engine.producer().send(noise);
        engine.store().flush();
    }

    private static void assertWhole(Engine engine) {
        assertThat(numbers(engine)).isEqualTo(range(0, KEPT));
        assertThat(engine.admin().scheduled(10)).hasSize(SCHEDULED);
        assertThat(engine.admin().recovery().notes()).noneMatch(note -> note.contains("damaged"));
    }

    private static int format(SimulatedHost host) {
        try (Disk disk = host.drive.mountForReading()) {
            return ForcedMark.read(disk).format();
        }
    }
}
