package io.pocketmq.simulation;

import static io.pocketmq.simulation.Fixtures.QUEUE;
import static io.pocketmq.simulation.Fixtures.append;
import static io.pocketmq.simulation.Fixtures.config;
import static io.pocketmq.simulation.Fixtures.numbers;
import static io.pocketmq.simulation.Fixtures.range;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.admin.Health;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import io.pocketmq.store.Durability;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Fills disks on which writing over a file's bytes needs space: those that copy on write, and those that hold a copied store. */
class SharedBlocksTest {
    private SimulatedHost host;
    private int sent;

    @ParameterizedTest
    @EnumSource
    void aFullCopyOnWriteDiskRefusesSendsUntilTheStoreHasDrained(Durability durability) {
        start(durability, true);
        sendUntilRefused();

        assertDrainsAndResumes();
    }

    @ParameterizedTest
    @CsvSource({"ASYNC, false", "ASYNC, true", "SYNC, false", "SYNC, true"})
    void aStoreOpensAgainAndAgainOnACopyOnWriteDiskThatAnotherProgramKeepsFull(Durability durability, boolean killed) {
        start(durability, true);
        sendUntilRefused();

        for (int restart = 0; restart < 3; restart++) {
            if (killed) {
                host.kill();
            } else {
                host.close();
            }
            host.drive.setCapacity(host.drive.usedBytes());
            host.open();
        }

        assertDrainsAndResumes();
    }

    @ParameterizedTest
    @CsvSource({"ASYNC, false", "ASYNC, true", "SYNC, false", "SYNC, true"})
    void aCopiedStoreHasAReserveOfItsOwnAndMapsNoSharedBlock(Durability durability, boolean copyOnWrite) {
        start(durability, copyOnWrite);
        host.close();
        host.drive.shareBlocks();
        host.open();
        sendUntilRefused();

        assertDrainsAndResumes();
    }

    @ParameterizedTest
    @EnumSource
    void aCopiedStoreWhoseDiskFillsBeforeItsFirstSendLosesNothing(Durability durability) {
        start(durability, false);
        host.close();
        host.drive.shareBlocks();
        host.open();
        host.drive.setCapacity(host.drive.usedBytes());
        sendUntilRefused();

        host.drive.setCapacity(Long.MAX_VALUE);

        assertDrainsAndResumes();
    }

    private void start(Durability durability, boolean copyOnWrite) {
        host = new SimulatedHost(new Drive(1, 4096), config(durability).withSegmentBytes(64 << 10), true);
        host.drive.setCopyOnWrite(copyOnWrite);
        host.drive.setCapacity(1 << 20);
        sent = 300;
        append(host.open(), 0, sent);
        host.engine.offsets().commit("billing", QUEUE, 0);
    }

    private void sendUntilRefused() {
        while (host.call(() -> append(host.engine, sent, sent + 1)) == Outcome.ACKNOWLEDGED) {
            sent++;
        }
        assertThat(host.complaint).contains("StoreFullException");
        assertThat(host.engine.admin().status().health()).isEqualTo(Health.FULL);
        assertThat(numbers(host.engine)).isEqualTo(range(0, sent));
    }

    private void assertDrainsAndResumes() {
        List<Integer> received = new ArrayList<>();
        host.engine
                .consumer("billing")
                .subscribe(QUEUE.topic())
                .start(delivery -> received.add(Fixtures.numberOf(delivery.message())));
        host.runner.advance(Duration.ofSeconds(5));

        assertThat(received).isEqualTo(range(0, sent));
        append(host.engine, sent, sent + 300);
        assertThat(host.engine.admin().status().health()).isEqualTo(Health.HEALTHY);
        host.verify();
    }
}
