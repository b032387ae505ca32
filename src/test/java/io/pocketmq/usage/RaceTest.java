package io.pocketmq.usage;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.Lease;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.Receiver;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.run.ThreadRunner;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.store.Durability;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Races handlers, timers and transactions against closes, kills, resizes and each other. */
class RaceTest extends OnThreads {
    @TempDir
    Path store;

    private static void stop(Engine engine, boolean kill) {
        if (kill) {
            engine.abandon();
        } else {
            engine.close();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aGroupThatLooksForWorkWhileARedriveIsBeingWrittenStillGetsTheMessages(Ordering ordering) throws Exception {
        admin().createTopic(TOPIC, 1);
        append(Q0, 0, 20);
        ExecutorService operator = Executors.newSingleThreadExecutor();
        try (Receiver receiver = member().ordering(ordering).receiver()) {
            for (int round = 0; round < 300; round++) {
                Future<Long> redriven = operator.submit(() -> admin().redriveAll(GROUP));
                List<Lease> leases = List.of();
                while (!redriven.isDone() && leases.isEmpty()) {
                    leases = receiver.receive(20, Duration.ZERO, ofMinutes(5));
                }
                redriven.get();
                int received = giveUp(leases);
                for (int more = 1; more > 0; received += more) {
                    more = giveUp(receiver.receive(20, Duration.ZERO, ofMinutes(5)));
                }
                assertThat(received).as("round %d", round).isEqualTo(20);
            }
        } finally {
            operator.shutdown();
        }
    }

    @ParameterizedTest
    @CsvSource({"QUEUE, 1", "QUEUE, 2", "KEY, 1", "KEY, 2"})
    void aRewindThatRacesWithAKeysNextMessageDoesNotLetItPassTheDeadLetter(Ordering ordering, int queues)
            throws InterruptedException {
        Random random = new Random(queues);
        AtomicBoolean fails = new AtomicBoolean();
        Semaphore dead = new Semaphore(0);
        try (PocketMQ mq = PocketMQ.inMemory()) {
            mq.consumer(GROUP)
                    .subscribe(TOPIC)
                    .ordering(ordering)
                    .onDeadLetter(letter -> dead.release())
                    .start(delivery -> {
                        if (fails.getAndSet(false)) {
                            delivery.deadLetter("not yet");
                        } else {
                            note(delivery);
                        }
                    });
            for (int round = 0; round < 300; round++) {
                mq.admin().createTopic(TOPIC, 1);
                fails.set(true);
                mq.store().append(Q0, message("a1").build());
                dead.acquire();
                mq.admin().resizeTopic(TOPIC, queues);

                mq.store().append(queue(queues - 1), message("a2").build());
                for (int spins = random.nextInt(2000); spins > 0; spins--) {
                    Thread.onSpinWait();
                }
                mq.admin().rewindOffsets(GROUP, TOPIC, StartPosition.earliest());

                assertThat(mq.admin().awaitCaughtUp(GROUP, ofMinutes(1))).isTrue();
                assertThat(takeSeen()).as("round %d", round).containsExactly("a1", "a2");
                mq.admin().deleteTopic(TOPIC);
            }
        }
    }

    @Test
    void aRetryThatExpiresDuringAFailedAttemptFreesItsKeyAtOnce() throws InterruptedException {
        Duration life = ofMillis(8);
        Semaphore next = new Semaphore(0);
        member().ordering(Ordering.KEY).start(delivery -> {
            if (delivery.message().bodyAsString().equals("a2")) {
                next.release();
            } else if (delivery.attempt() == 1) {
                delivery.retryAfter(Duration.ZERO);
            } else {
                Instant longExpired = delivery.message().storedAt().plus(life.multipliedBy(2));
                await().pollInSameThread().until(() -> Instant.now().isAfter(longExpired));
                delivery.retryAfter(Duration.ofHours(1));
            }
        });

        for (int round = 0; round < 100; round++) {
            producer().send(message("a1").timeToLive(life).build());
            send("a2");
            assertThat(next.tryAcquire(45, TimeUnit.SECONDS))
                    .as("round %d", round)
                    .isTrue();
        }
    }

    private static int giveUp(List<Lease> leases) {
        leases.forEach(lease -> lease.deadLetter("not yet"));
        return leases.size();
    }

    @ParameterizedTest
    @CsvSource({"QUEUE, false", "QUEUE, true", "KEY, false", "KEY, true", "NONE, false", "NONE, true"})
    void tenStopsDuringAFailingHandlerLeaveOneLiveCopy(Ordering ordering, boolean kill) {
        for (int round = 0; round < 10; round++) {
            Engine engine = openEngine(store, Durability.ASYNC);
            if (round == 0) {
                engine.admin().createTopic(TOPIC, 1);
                engine.producer()
                        .sendAll(List.of(
                                message("done").build(), message("failing").build()));
            }
            AtomicInteger failures = new AtomicInteger();
            engine.consumer(GROUP)
                    .subscribe(TOPIC)
                    .ordering(ordering)
                    .retry(RetryPolicy.fixed(Duration.ZERO, Integer.MAX_VALUE))
                    .start(delivery -> {
                        if (delivery.message().offset() == 1) {
                            failures.incrementAndGet();
                            throw new IOException("not yet");
                        }
                        note(delivery);
                    });
            await().until(() -> failures.get() >= 2 && !seen.isEmpty());
            stop(engine, kill);
        }

        try (PocketMQ reopened = PocketMQ.open(store)) {
            // The last kill may count as an attempt, which under the default policy would be one too many.
            reopened.consumer(GROUP)
                    .subscribe(TOPIC)
                    .ordering(ordering)
                    .retry(RetryPolicy.fixed(Duration.ZERO, Integer.MAX_VALUE))
                    .start(this::note);
            await().until(() -> seen.contains("failing")
                    && reopened.admin().lag(GROUP).total() == 0
                    && reopened.admin().status().held() == 0);
        }
        assertThat(seen).containsOnlyOnce("failing");
        if (!kill) {
            assertThat(seen).containsOnlyOnce("done");
        }
    }

    @Test
    void tenThousandTimersEachFireOnceAndNeverEarlyWhileTheStoreIsClosedAndKilled() {
        Map<MessageId, Instant> due = new HashMap<>();
        AtomicReference<Instant> now = new AtomicReference<>(Instant.parse("2030-01-01T00:00:00Z"));
        Supplier<Engine> open = () -> Engine.open(
                MappedDisk.openForWriting(store),
                StoreConfig.DEFAULTS.withSegmentBytes(1 << 20),
                new ThreadRunner(now::get));
        Engine first = open.get();
        for (int i = 0; i < 10_000; i++) {
            Instant at = now.get().plusMillis(1 + i);
            due.put(
                    first.producer()
                            .send(message("timer").deliverAt(at).build())
                            .id(),
                    at);
        }
        first.abandon();

        for (int round = 0; round < 10; round++) {
            now.set(now.get().plusSeconds(1));
            Engine engine = open.get();
            long pending = 10_000 - 1000L * round;
            await().until(() -> engine.admin().status().scheduled() < pending);
            stop(engine, round % 2 == 0);
        }

        try (PocketMQ reopened =
                PocketMQ.builder().directory(store).clock(now::get).open()) {
            await().until(() -> reopened.admin().status().scheduled() == 0);
            for (StoredMessage message : stored(reopened.admin(), reopened.store(), TOPIC)) {
                assertThat(due.remove(message.id())).isBeforeOrEqualTo(message.storedAt());
            }
        }
        assertThat(due).isEmpty();
    }

    @Test
    void aCancelThatRacesItsTimerTellsTheTruth() {
        List<MessageId> survivors = new ArrayList<>();
        for (int round = 0; round < 20; round++) {
            Message timer = message("timer").delay(ofMillis(1 + round % 3)).build();
            for (SendResult sent : producer().sendAll(Collections.nCopies(10, timer))) {
                if (!producer().cancel(sent.id())) {
                    survivors.add(sent.id());
                }
            }
        }
        await().until(() -> admin().status().scheduled() == 0);

        assertThat(stored(TOPIC)).extracting(StoredMessage::id).containsExactlyInAnyOrderElementsOf(survivors);
    }

    @Test
    void whenCommitRollbackAndCheckBackRaceTheFirstDecisionStands() throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        List<String> committed = new ArrayList<>();
        try {
            for (int i = 0; i < 60; i++) {
                String id = "tx-" + i;
                TransactionState answer = i % 2 == 0 ? TransactionState.COMMIT : TransactionState.ROLLBACK;
                Transaction transaction =
                        producer().prepare("shop", id, List.of(message(id).build()));
                transaction.close();
                boolean restarted = i % 10 == 0;
                if (restarted) {
                    restart();
                }
                CyclicBarrier start = new CyclicBarrier(3);
                Future<Boolean> commit = pool.submit(() -> succeeds(
                        start,
                        restarted
                                ? () -> admin().resolveTransaction("shop", id, TransactionState.COMMIT)
                                : transaction::commit));
                Future<Boolean> rollback = pool.submit(
                        () -> succeeds(start, () -> admin().resolveTransaction("shop", id, TransactionState.ROLLBACK)));
                producer().checkTransactions("shop", check -> answer);
                start.await();

                assertThat(commit.get()).as(id).isNotEqualTo(rollback.get());
                if (commit.get()) {
                    committed.add(id);
                }
                producer().checkTransactions("shop", check -> TransactionState.UNKNOWN);
            }
        } finally {
            pool.shutdown();
        }
        restart();

        assertThat(bodies(stored(TOPIC))).isEqualTo(committed);
        assertThat(admin().transactions()).isEmpty();
    }

    private static boolean succeeds(CyclicBarrier start, Runnable decision) throws Exception {
        start.await();
        try {
            decision.run();
            return true;
        } catch (IllegalStateException conflict) {
            return false;
        }
    }

    @Test
    void aCheckerThatHangsHoldsUpNoOtherCheckOrTimerAndItsLateAnswerChangesNothing() {
        Gate gate = gate();
        for (String id : List.of("hangs", "hers", "his")) {
            producer().prepare("shop", id, List.of(message(id).build()));
        }
        restart();
        producer().checkTransactions("shop", check -> {
            if (check.transactionId().equals("hangs")) {
                gate.pass();
            }
            return TransactionState.COMMIT;
        });
        gate.awaitArrivals(1);
        producer().send(message("timer").delay(ofMillis(1)).build());
        await().until(() -> stored(TOPIC).size() == 3);

        admin().resolveTransaction("shop", "hangs", TransactionState.ROLLBACK);
        gate.open();
        restart();

        assertThat(bodies(stored(TOPIC))).containsExactlyInAnyOrder("hers", "his", "timer");
        assertThat(gate.arrived()).isOne();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEY"})
    void keysStayInOrderWhenResizesRaceTheSender(Ordering ordering) {
        int keys = 16;
        admin().createTopic(TOPIC, 2);
        AtomicIntegerArray next = new AtomicIntegerArray(keys);
        for (int i = 0; i < 2; i++) {
            member().ordering(ordering).start(delivery -> {
                int number = Integer.parseInt(delivery.message().bodyAsString());
                if (next.getAndIncrement(number % keys) != number / keys) {
                    note(delivery);
                }
            });
        }
        CompletableFuture<Void> resizes = CompletableFuture.runAsync(
                () -> new Random(8).ints(20, 1, 9).forEach(queues -> admin().resizeTopic(TOPIC, queues)));
        int sent = 0;
        for (; !resizes.isDone() && sent < 100_000; sent++) {
            producer()
                    .send(Message.builder(TOPIC)
                            .key("key-" + sent % keys)
                            .body(Integer.toString(sent))
                            .build());
        }
        resizes.join();
        awaitDrained();

        assertThat(seen).as("messages out of order").isEmpty();
        assertThat(IntStream.range(0, keys).map(next::get).sum()).isEqualTo(sent);
    }
}
