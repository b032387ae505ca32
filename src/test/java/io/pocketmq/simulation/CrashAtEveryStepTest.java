package io.pocketmq.simulation;

import static io.pocketmq.simulation.Fixtures.QUEUE;
import static io.pocketmq.simulation.Fixtures.append;
import static io.pocketmq.simulation.Fixtures.config;
import static io.pocketmq.simulation.Fixtures.numbered;
import static io.pocketmq.simulation.Fixtures.numbers;
import static io.pocketmq.simulation.Fixtures.range;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.simulation.Drive.Fault;
import io.pocketmq.simulation.DriveOperation.Kind;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import io.pocketmq.store.Durability;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Repeats a short history once for each disk operation in it, with a crash at that operation. */
class CrashAtEveryStepTest {
    private static final List<String> FOLDERS = List.of("", "log", "index", "keys", "checkpoint");

    /** A history that arms the crash by running its second argument, and then stops the machine with its third. */
    private interface History {
        void run(SimulatedHost host, Runnable armCrash, Runnable stop);
    }

    @ParameterizedTest
    @EnumSource
    void aCrashWhileSegmentsAreCreatedKeepsEveryDurableMessageAndEveryForeignFile(Durability durability) {
        List<DriveOperation> struck =
                sweep(config(durability), step -> step.kind() != Kind.PUT, (host, armCrash, stop) -> {
                    leaveForeignFiles(host.drive);
                    armCrash.run();
                    int durable = 0;
                    boolean alive = host.tryOpen();
                    while (alive && durable < 24) {
                        int from = durable;
                        alive = Outcome.ACKNOWLEDGED
                                == host.call(() -> {
                                    append(host.engine, from, from + 4);
                                    host.engine.store().flush();
                                    host.runner.runUntilIdle();
                                });
                        durable += alive ? 4 : 0;
                    }
                    stop.run();

                    List<Integer> kept = numbers(host.open());
                    assertThat(kept).hasSizeGreaterThanOrEqualTo(durable).isEqualTo(range(0, kept.size()));
                    append(host.engine, kept.size(), 40);
                    assertThat(numbers(host.engine)).isEqualTo(range(0, 40));
                    FOLDERS.forEach(
                            folder -> assertThat(host.drive.names(folder)).contains(foreignFile(folder)));
                });

        assertThat(struck.stream().filter(step -> step.name().startsWith("log")).map(DriveOperation::kind))
                .contains(Kind.CREATE, Kind.FORCE, Kind.RENAME, Kind.FORCE_FOLDER);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCrashDuringRecoveryLeavesEveryQueueAsTheLogHasIt(boolean withoutIndexes) {
        List<DriveOperation> struck = sweep(config(Durability.ASYNC), step -> true, (host, armCrash, stop) -> {
            append(host.open(), 0, 10);
            host.close();
            append(host.open(), 10, 20);
            host.engine.store().flush();
            append(host.engine, 20, 25);
            host.powerCut(PowerCutDamage.MIXED);
            if (withoutIndexes) {
                change(host.drive, disk -> {
                    host.drive.names("index").forEach(disk::delete);
                    disk.forceFolder("index");
                });
            }
            armCrash.run();
            host.tryOpen();
            stop.run();

            List<Integer> kept = numbers(host.open());
            assertThat(kept).hasSizeGreaterThanOrEqualTo(20).isEqualTo(range(0, kept.size()));
            assertThat(host.engine.store().append(QUEUE, numbered(99).build()).offset())
                    .isEqualTo(kept.size());
        });

        assertThat(struck).anyMatch(step -> step.is(Kind.FORCE, "log"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCrashDuringACheckpointGivesTheOldStateOrTheNew(boolean whileClosing) {
        StoreConfig config = config(Durability.ASYNC).withRetention(Retention.ofAge(Duration.ofSeconds(5)));
        List<DriveOperation> struck = sweep(config, step -> step.kind() != Kind.PUT, (host, armCrash, stop) -> {
            Engine engine = host.open();
            engine.admin().createTopic(QUEUE.topic(), 1);
            engine.producer().send(numbered(-1).delay(Duration.ofDays(7)).build());
            append(engine, 0, 60);
            engine.offsets().commit("billing", QUEUE, 25);
            host.runner.advance(Duration.ofSeconds(20));
            // The topic, the group and the first messages are now known only to the checkpoints.
            assertThat(engine.store().minOffset(QUEUE)).isPositive();
            engine.offsets().commit("billing", QUEUE, 50);
            armCrash.run();
            host.call(whileClosing ? engine::close : () -> host.runner.advance(Duration.ofSeconds(20)));
            stop.run();

            Engine reopened = host.open();
            long committed = reopened.offsets().committed("billing", QUEUE).orElseThrow();
            long first = reopened.store().minOffset(QUEUE);
            assertThat(committed).isIn(25L, 50L).isGreaterThanOrEqualTo(first);
            assertThat(numbers(reopened)).isEqualTo(range((int) first, 60));
            assertThat(reopened.admin().scheduled(10)).hasSize(1);
        });

        assertThat(struck.stream()
                        .filter(step -> step.name().startsWith("checkpoint"))
                        .map(DriveOperation::kind))
                .contains(Kind.CREATE, Kind.WRITE, Kind.FORCE, Kind.RENAME, Kind.FORCE_FOLDER);
    }

    @Test
    void aCrashBetweenTheFirstTrimAndTheFirstCheckpointLeavesAStoreThatVerifies() {
        List<DriveOperation> struck = sweep(
                config(Durability.ASYNC), step -> step.name().startsWith("checkpoint"), (host, armCrash, stop) -> {
                    append(host.open(), 0, 20);
                    host.runner.setWallClock(SimulatedHost.START.plus(Duration.ofDays(4)));
                    armCrash.run();
                    host.call(host.engine.admin()::cleanUp);
                    stop.run();

                    assertThat(host.open().store().minOffset(QUEUE)).isPositive();
                });

        assertThat(struck).anyMatch(step -> step.is(Kind.CREATE, "checkpoint"));
    }

    @Test
    void aCrashWhileASpareIndexFileIsMadeLosesNoEntry() {
        StoreConfig config = config(Durability.ASYNC).withSegmentBytes(64 << 10);
        List<DriveOperation> struck = sweep(config, step -> step.name().startsWith("index"), (host, armCrash, stop) -> {
            append(host.open(), 0, 200);
            host.engine.store().flush();
            armCrash.run();
            host.call(() -> {
                host.runner.runUntilIdle();
                append(host.engine, 200, 205);
                host.engine.admin().cleanUp();
            });
            stop.run();

            int kept = numbers(host.open()).size();
            assertThat(kept).isGreaterThanOrEqualTo(200);
            append(host.engine, kept, 210);
            assertThat(numbers(host.engine)).isEqualTo(range(0, 210));
        });

        assertThat(struck.stream().map(DriveOperation::kind)).contains(Kind.CREATE, Kind.ZERO, Kind.PUT, Kind.FORCE);
    }

    @Test
    void recoveryDeletesNoIndexThatTheLastDurableCheckpointNeeds() {
        List<DriveOperation> struck = sweep(
                config(Durability.ASYNC), step -> step.name().startsWith("checkpoint"), (host, armCrash, stop) -> {
                    append(host.open(), 0, 10);
                    host.close();
                    Engine engine = host.open();
                    armCrash.run();
                    host.call(() -> engine.admin().deleteTopic(QUEUE.topic()));
                    stop.run();
                    host.open();
                    host.kill();
                    change(host.drive, disk -> disk.forceFolder("index"));
                    host.powerCut(PowerCutDamage.DROP_ALL);

                    assertThat(host.open().admin().recovery().notes()).noneMatch(note -> note.contains("rebuilt"));
                });

        assertThat(struck).anyMatch(step -> step.is(Kind.FORCE_FOLDER, "checkpoint"));
    }

    /** Crashes at each matching step in turn, as a kill and as two power cuts, and returns the steps. */
    private static List<DriveOperation> sweep(StoreConfig config, Predicate<DriveOperation> steps, History history) {
        List<DriveOperation> struck = new ArrayList<>();
        for (int pass = 0; pass == struck.size(); pass++) {
            DriveOperation step = null;
            for (int ending = 0; ending < 3; ending++) {
                step = crashOnce(config, steps, history, pass, ending);
            }
            if (step != null) {
                struck.add(step);
            }
        }
        return struck;
    }

    private static DriveOperation crashOnce(
            StoreConfig config, Predicate<DriveOperation> steps, History history, int pass, int ending) {
        SimulatedHost host = new SimulatedHost(new Drive(3L * pass + ending), config);
        try {
            history.run(host, () -> host.drive.arm(Fault.CRASH, pass, steps), () -> {
                host.drive.disarm();
                host.kill();
                if (ending > 0) {
                    host.powerCut(ending == 1 ? PowerCutDamage.DROP_ALL : PowerCutDamage.MIXED);
                }
            });
            assertThat(host.close()).isTrue();
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    "After a crash at step " + pass + ", " + host.drive.struck() + ", ending " + ending, e);
        }
        return host.drive.struck();
    }

    private static void leaveForeignFiles(Drive drive) {
        change(drive, disk -> {
            for (String folder : FOLDERS) {
                disk.createFolder(folder);
                try (DiskFile file = disk.create(foreignFile(folder))) {
                    file.write(0, new byte[] {1, 2, 3}, 0, 3);
                    file.force();
                }
                disk.forceFolder(folder);
            }
        });
    }

    private static String foreignFile(String folder) {
        return folder.isEmpty() ? ".DS_Store" : folder + "/.DS_Store";
    }

    private static void change(Drive drive, Consumer<Disk> change) {
        try (Disk disk = drive.mount()) {
            change.accept(disk);
        }
    }
}
