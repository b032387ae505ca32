package io.pocketmq.simulation;

import static io.pocketmq.simulation.Fixtures.QUEUE;
import static io.pocketmq.simulation.Fixtures.append;
import static io.pocketmq.simulation.Fixtures.numbers;
import static io.pocketmq.simulation.Fixtures.range;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.simulation.Drive.Fault;
import io.pocketmq.simulation.DriveOperation.Kind;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a send asks of the disk, and what it leaves to the background. */
class DiskTrafficTest {
    /** Gives index files of 4 KiB, which hold 203 entries. */
    private static final StoreConfig SMALL = StoreConfig.DEFAULTS.withSegmentBytes(64 << 10);

    private final Drive drive = new Drive(1);

    @Test
    void aTrickleIsWrittenThroughTheFileAndABurstThroughTheMapping() {
        Engine engine = new SimulatedHost(drive, StoreConfig.DEFAULTS).open();
        append(engine, 0, 1);
        engine.store().flush();

        assertThat(stepsOf(() -> append(engine, 1, 11)))
                .anyMatch(step -> step.is(Kind.WRITE, "log"))
                .noneMatch(step -> step.is(Kind.PUT, "log"));

        append(engine, 11, 200);
        engine.store().flush();

        assertThat(stepsOf(() -> append(engine, 200, 210)))
                .anyMatch(step -> step.is(Kind.PUT, "log"))
                .noneMatch(step -> step.is(Kind.WRITE, "log"));
        assertThat(numbers(engine)).isEqualTo(range(0, 210));
    }

    @Test
    void aBusyQueuesNextIndexFileIsMadeBeforeASendNeedsIt() {
        SimulatedHost host = hostWithASpareIndexFile();

        assertThat(stepsOf(() -> append(host.engine, 200, 250))).noneMatch(step -> step.is(Kind.CREATE, "index"));

        host.close();
        assertThat(numbers(host.open())).isEqualTo(range(0, 250));
        assertThat(host.engine.admin().recovery().notes()).isEmpty();
    }

    @Test
    void anIndexFileThatTheBackgroundWasTooLateForIsNotMadeAgain() {
        SimulatedHost host = new SimulatedHost(drive, SMALL);
        append(host.open(), 0, 250);

        assertThat(stepsOf(host.runner::runUntilIdle)).noneMatch(step -> step.is(Kind.CREATE, "index"));
        host.verify();
    }

    @Test
    void aSpareIndexFileGoesWithItsTopic() {
        hostWithASpareIndexFile().engine.admin().deleteTopic(QUEUE.topic());

        assertThat(drive.names("index")).isEmpty();
    }

    @Test
    void aSpareIndexFileIsDeletedAtTheNextOpen() {
        SimulatedHost host = hostWithASpareIndexFile();
        host.close();

        assertThat(numbers(host.open())).isEqualTo(range(0, 200));
        assertThat(drive.names("index")).hasSize(1);
    }

    @Test
    void aSpareIndexFileThatWasGivenUpHidesNoEntriesAfterACrash() {
        SimulatedHost host = hostWithASpareIndexFile();
        host.engine
                .store()
                .append(
                        new MessageQueue("other", 0),
                        Message.builder("other").body(new byte[60_000]).build());
        host.runner.setWallClock(SimulatedHost.START.plus(Duration.ofDays(4)));
        drive.arm(Fault.IO_ERROR, 0, step -> step.is(Kind.CREATE, "checkpoint"));
        assertThat(host.call(host.engine.admin()::cleanUp)).isEqualTo(Outcome.REFUSED);
        assertThat(host.engine.store().minOffset(QUEUE)).isEqualTo(200);

        // The emptied queue's new file covers the offset at which the spare one starts.
        append(host.engine, 200, 210);
        drive.arm(
                Fault.CRASH,
                0,
                step -> step.is(Kind.DELETE, "index") && step.name().endsWith("-0.idx"));
        assertThat(host.call(host.engine.admin()::cleanUp)).isEqualTo(Outcome.UNKNOWN);
        host.kill();

        assertThat(host.open().store().read(QUEUE, 205, 100, TagFilter.all()).messages())
                .map(Fixtures::numberOf)
                .isEqualTo(range(205, 210));
        append(host.engine, 210, 220);
        assertThat(numbers(host.engine)).isEqualTo(range(200, 220));
    }

    private SimulatedHost hostWithASpareIndexFile() {
        SimulatedHost host = new SimulatedHost(drive, SMALL);
        append(host.open(), 0, 200);
        host.runner.runUntilIdle();
        assertThat(drive.names("index")).hasSize(2);
        return host;
    }

    private List<DriveOperation> stepsOf(Runnable work) {
        List<DriveOperation> steps = new ArrayList<>();
        drive.watch(steps::add);
        work.run();
        drive.watch(step -> {});
        return steps;
    }
}
