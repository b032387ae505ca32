package io.pocketmq.simulation;

import static io.pocketmq.simulation.Fixtures.QUEUE;
import static io.pocketmq.simulation.Fixtures.append;
import static io.pocketmq.simulation.Fixtures.config;
import static io.pocketmq.simulation.Fixtures.numbered;
import static io.pocketmq.simulation.Fixtures.numbers;
import static io.pocketmq.simulation.Fixtures.range;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.pocketmq.admin.Health;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.StorageException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.run.ThreadRunner;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.simulation.Drive.Fault;
import io.pocketmq.simulation.DriveOperation.Kind;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import io.pocketmq.store.Durability;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DiskFailureTest {
    private static final int SENDERS = 8;

    @Test
    void afterOneFailedForceNoSenderIsToldSuccessAndWritesAreRefusedUntilReopening() {
        Drive drive = new Drive(1);
        StoreConfig config = config(Durability.SYNC).withSegmentBytes(1 << 20);
        CompletableFuture<Void> allWaiting = new CompletableFuture<>();
        ExecutorService senders = Executors.newFixedThreadPool(SENDERS);
        Engine engine = Engine.open(drive.mount(), config, new ThreadRunner(InstantSource.system()));
        try {
            append(engine, 0, 5);
            drive.watch(step -> {
                if (step.is(Kind.FORCE, "log")) {
                    allWaiting.join();
                }
            });
            List<Future<?>> sends = new ArrayList<>();
            for (int number : range(5, 5 + SENDERS)) {
                sends.add(senders.submit(() -> append(engine, number, number + 1)));
            }
            await().atMost(60, SECONDS).until(() -> engine.admin().status().appended() == 5 + SENDERS);
            drive.arm(
                    Fault.IO_ERROR,
                    0,
                    step -> step.is(Kind.FORCE, "log") && step.name().endsWith(".log"));
            allWaiting.complete(null);

            for (Future<?> send : sends) {
                assertThatThrownBy(() -> send.get(60, SECONDS)).hasCauseInstanceOf(OutcomeUnknownException.class);
            }
            assertThat(engine.admin().status().health()).isEqualTo(Health.FAILED);
            assertThat(numbers(engine)).isEqualTo(range(0, 5));
            // The disk works again, and would now confirm a force without writing the pages that it gave up on.
            assertThatThrownBy(() -> append(engine, 20, 21)).isInstanceOf(StorageException.class);
            assertThatThrownBy(() -> engine.offsets().commit("billing", QUEUE, 1))
                    .isInstanceOf(StorageException.class);
            assertThatThrownBy(engine.store()::flush).isInstanceOf(OutcomeUnknownException.class);
        } finally {
            allWaiting.complete(null);
            senders.shutdown();
            engine.close();
        }

        SimulatedHost host = new SimulatedHost(drive, config);
        append(host.open(), 30, 31);
        List<Integer> reopened = numbers(host.engine);
        assertThat(reopened)
                .startsWith(0, 1, 2, 3, 4)
                .endsWith(30)
                .doesNotContain(20)
                .doesNotHaveDuplicates();
        host.powerCut(PowerCutDamage.DROP_ALL);
        assertThat(numbers(host.open())).isEqualTo(reopened);
    }

    @ParameterizedTest
    @EnumSource
    void oneFailedMapStrandsNoAcknowledgedMessageAndSendsGoOn(Durability durability) {
        int pass = 0;
        while (sendAcrossAFailedMap(durability, pass)) {
            pass++;
        }
        assertThat(pass).as("maps that were failed").isGreaterThanOrEqualTo(SENDERS);
    }

    @ParameterizedTest
    @EnumSource
    void aStoreThatFillsItsDiskBetweenPowerCutsStillOpensDrainsAndTakesSendsAgain(Durability durability) {
        SimulatedHost host =
                new SimulatedHost(new Drive(4, 4096), config(durability).withSegmentBytes(64 << 10));
        append(host.open(), 0, 1);
        host.engine.offsets().commit("billing", QUEUE, 0);
        host.engine.store().flush();
        host.powerCut(PowerCutDamage.LOSE_PAGES);
        host.drive.setCapacity(1 << 20);
        Engine engine = host.open();
        int sent = 1;
        for (; sent < 10_000; sent++) {
            int number = sent;
            if (host.call(() -> append(engine, number, number + 1)) == Outcome.REFUSED) {
                break;
            }
        }
        assertThat(sent).isBetween(1000, 4000);
        engine.store().flush();
        host.powerCut(PowerCutDamage.LOSE_PAGES);
        host.drive.setCapacity(host.drive.usedBytes()); // Whatever the power cut freed, another program takes.

        List<Integer> received = new ArrayList<>();
        host.open()
                .consumer("billing")
                .subscribe(QUEUE.topic())
                .start(delivery -> received.add(Fixtures.numberOf(delivery.message())));
        host.runner.advance(Duration.ofSeconds(5));

        assertThat(received).isEqualTo(range(0, sent));
        append(host.engine, sent, sent + 500);
        host.verify();
    }

    @Test
    void aPullCommitThatIsRefusedChangesNothingSoItsMessagesCanBeRewound() {
        SimulatedHost host = new SimulatedHost(new Drive(5), config(Durability.SYNC));
        append(host.open(), 0, 3);
        PullConsumer consumer =
                host.engine.consumer("billing").subscribe(QUEUE.topic()).pull();
        List<StoredMessage> polled = consumer.poll(10, Duration.ZERO);
        host.drive.arm(Fault.IO_ERROR, 0, step -> step.is(Kind.WRITE, "log"));

        assertThatThrownBy(consumer::commit).isInstanceOf(StorageException.class);
        consumer.rewind();

        assertThat(consumer.poll(10, Duration.ZERO)).hasSize(3).isEqualTo(polled);
    }

    @Test
    void aGroupIsNoLongerReportedAsPausedOnceARefusedAcknowledgementIsWritten() {
        SimulatedHost host = new SimulatedHost(new Drive(6), config(Durability.SYNC));
        append(host.open(), 0, 3);
        host.engine.consumer("billing").subscribe(QUEUE.topic()).start(delivery -> {});
        host.drive.arm(Fault.IO_ERROR, 0, step -> step.is(Kind.WRITE, "log"));
        host.runner.runUntilIdle();
        assertThat(host.engine.admin().group("billing").pausedBecause()).isPresent();

        host.runner.advance(Duration.ofSeconds(5));

        assertThat(host.engine.admin().lag("billing").total()).isZero();
        assertThat(host.engine.admin().group("billing").pausedBecause()).isEmpty();
    }

    @Test
    void aPowerCutWhileOpeningAfterAKillLeavesTheForcedMarkReadable() {
        for (int pass = 0; pass < 2; pass++) {
            SimulatedHost host = new SimulatedHost(new Drive(pass), config(Durability.SYNC));
            append(host.open(), 0, 3);
            host.kill();
            host.drive.arm(Fault.CRASH, pass, step -> step.is(Kind.FORCE, "mark"));
            assertThat(host.tryOpen()).isFalse();
            host.powerCut(PowerCutDamage.GARBLE_ALL);

            assertThat(numbers(host.open())).isEqualTo(range(0, 3));
        }
    }

    private static boolean sendAcrossAFailedMap(Durability durability, int pass) {
        SimulatedHost host = new SimulatedHost(new Drive(pass), config(durability));
        Engine engine = host.open();
        engine.admin().createTopic(QUEUE.topic(), SENDERS);
        host.drive.arm(Fault.IO_ERROR, pass, step -> step.kind() == Kind.MAP);
        List<Integer> acknowledged = new ArrayList<>();
        for (int number : range(0, 64)) {
            MessageQueue queue = new MessageQueue(QUEUE.topic(), number % SENDERS);
            if (host.call(() -> engine.store().append(queue, numbered(number).build())) == Outcome.ACKNOWLEDGED) {
                acknowledged.add(number);
            }
            host.runner.runUntilIdle();
        }
        host.drive.disarm();

        assertThat(acknowledged).as("after %s", host.drive.struck()).hasSizeGreaterThanOrEqualTo(63);
        assertThat(readAll(engine)).isEqualTo(acknowledged);
        host.verify();
        host.kill();
        assertThat(readAll(host.open())).isEqualTo(acknowledged);
        return host.drive.struck() != null;
    }

    private static List<Integer> readAll(Engine engine) {
        return range(0, SENDERS).stream()
                .map(id -> engine.store().read(new MessageQueue(QUEUE.topic(), id), 0, 100, TagFilter.all()))
                .flatMap(read -> read.messages().stream())
                .map(Fixtures::numberOf)
                .sorted()
                .toList();
    }
}
