package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.PATIENCE;
import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.fillUp;
import static io.pocketmq.storage.Stores.numbered;
import static io.pocketmq.storage.Stores.text;
import static io.pocketmq.storage.Stores.withoutThreads;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Health;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ByteBudgetTest {
    private static final long BUDGET = 8 << 20;
    private static final Retention REJECT = Retention.ofAge(Duration.ofDays(3)).withMaxBytes(BUDGET);
    private static final Retention DROP = REJECT.withWhenFull(Retention.WhenFull.DROP_OLDEST);

    @TempDir
    Path directory;

    @ParameterizedTest
    @ValueSource(ints = {0, 1000, 300_000})
    void theFilesStayWithinTheBudgetAndNoSendIsRefusedWhileAGroupKeepsUp(int length) {
        try (PocketMQ mq = open(REJECT)) {
            mq.admin().createTopic(TOPIC, 1);
            Message message = Message.builder(TOPIC)
                    .key("order-17")
                    .body(new byte[length])
                    .build();
            int perStep = Math.max(1, 200_000 / (length + 100));
            for (int step = 0; step < 120; step++) {
                for (int i = 0; i < perStep; i++) {
                    mq.producer().send(message);
                }
                mq.offsets().commit("billing", QUEUE, mq.store().maxOffset(QUEUE));
                assertWithinBudget();
            }
            assertThat(mq.store().minOffset(QUEUE)).isPositive();
            assertThat(mq.admin().lag("billing").lost()).isZero();
            assertSound(mq);
        }
        assertWithinBudget();
    }

    @Test
    void aRefusalNamesTheGroupThatHoldsTheSpaceAndLosesNothing() {
        long end;
        try (PocketMQ mq = open(REJECT)) {
            mq.admin().createTopic(TOPIC, 1);
            mq.offsets().commit("laggard", QUEUE, 0);

            assertThat(fillUp(mq.store(), QUEUE, 1000)).hasMessageContainingAll("laggard", TOPIC);

            end = mq.store().maxOffset(QUEUE);
            assertThat(end * 1000).isGreaterThan(BUDGET / 2);
            assertThat(mq.admin().status().health()).isEqualTo(Health.FULL);
            assertThat(mq.admin().status().reason().orElseThrow()).contains("laggard");
            assertWithinBudget();
        }
        try (PocketMQ mq = open(REJECT)) {
            assertHolds(mq.store(), QUEUE, 0, end);
            assertWithinBudget();
            assertSound(mq);
        }
    }

    @Test
    void indexesThatAreRebuiltAtOpenStayWithinTheBudget() throws IOException {
        int queues = 200;
        try (PocketMQ mq = open(REJECT)) {
            mq.admin().createTopic(TOPIC, queues);
            for (int id = 0; id < queues; id++) {
                fill(mq.store(), new MessageQueue(TOPIC, id), 210, 0);
            }
        }
        long indexBytes = StoreFolder.bytes(directory.resolve("index"));
        StoreFolder.remove(directory.resolve("index"));

        try (PocketMQ mq = open(REJECT)) {
            assertWithinBudget();
            assertThat(StoreFolder.bytes(directory.resolve("index"))).isLessThanOrEqualTo(indexBytes);
            fill(mq.store(), QUEUE, 1, 0);
            assertHolds(mq.store(), QUEUE, 0, 211);
        }
    }

    @Test
    void messagesThatNoGroupCoversAreKeptUntilTheirAge() {
        try (PocketMQ mq = open(REJECT)) {
            assertThat(fillUp(mq.store(), QUEUE, 1000)).hasMessageContaining(TOPIC);
            assertThat(mq.store().minOffset(QUEUE)).isZero();

            mq.admin().deleteTopic(TOPIC);
            assertResumes(mq);
        }
    }

    @Test
    void aFullStoreDrainsThroughHandlersThatSendAndThenResumes() {
        try (PocketMQ mq = open(REJECT)) {
            mq.admin().createTopic(TOPIC, 1);
            mq.admin().createTopic("invoices", 1);
            mq.offsets().commit("billing", QUEUE, 0);
            fillUp(mq.store(), QUEUE, 2000);
            long end = mq.store().maxOffset(QUEUE);

            PushConsumer billing = mq.consumer("billing")
                    .subscribe(TOPIC)
                    .start(delivery -> delivery.send(
                            numbered("invoices", delivery.message().offset(), 8)));

            eventually().until(() -> {
                assertWithinBudget();
                return mq.admin().lag("billing").total() == 0;
            });
            assertHolds(mq.store(), new MessageQueue("invoices", 0), 0, end);
            // Its sends for the next messages could use the reserve again while the health is read.
            billing.close();
            assertResumes(mq);
        }
    }

    @Test
    void handlersThatOutgrowTheReservePauseWithoutUsingAnAttempt() {
        MessageQueue copies = new MessageQueue("copies", 0);
        Set<Integer> attempts = ConcurrentHashMap.newKeySet();
        try (PocketMQ mq = open(REJECT)) {
            mq.admin().createTopic(TOPIC, 1);
            mq.admin().createTopic(copies.topic(), 1);
            mq.offsets().commit("billing", QUEUE, 0);
            mq.offsets().commit("laggard", QUEUE, 0);
            fillUp(mq.store(), QUEUE, 20_000);
            long end = mq.store().maxOffset(QUEUE);
            AtomicLong calls = new AtomicLong();
            mq.consumer("billing").subscribe(TOPIC).retry(RetryPolicy.none()).start(delivery -> {
                calls.incrementAndGet();
                attempts.add(delivery.attempt());
                delivery.send(numbered(copies.topic(), delivery.message().offset(), 10_000));
            });
            // Paused: a handler has run, and its output has waited for a while.
            eventually()
                    .during(Duration.ofMillis(300))
                    .until(() -> calls.get() > mq.store().maxOffset(copies));
            assertThat(mq.store().maxOffset(copies)).isLessThan(end);
            assertWithinBudget();

            mq.admin().deleteGroup("laggard");

            eventually().until(() -> mq.admin().lag("billing").total() == 0);
            assertThat(attempts).containsExactly(1);
            assertHolds(mq.store(), copies, 0, end);
            assertSound(mq);
        }
    }

    @Test
    void aFullStoreThatIsKilledAgainAndAgainStaysWithinItsBudgetAndStillDrains() {
        try (PocketMQ mq = open(REJECT)) {
            fillUp(mq.store(), QUEUE, 10_000);
        }
        for (int restart = 0; restart < 30; restart++) {
            Engine engine = withoutThreads(directory, StoreConfig.DEFAULTS.withRetention(REJECT));
            engine.offsets().commit("billing", QUEUE, restart);
            engine.abandon();
            assertWithinBudget();
        }
        try (PocketMQ mq = open(REJECT)) {
            mq.offsets().commit("billing", QUEUE, mq.store().maxOffset(QUEUE));
            assertResumes(mq);
        }
    }

    @Test
    void droppingTheOldestRefusesNoneOfSeveralSendersOfTheLargestMessages() throws Exception {
        try (PocketMQ mq = open(DROP)) {
            List<Background> senders = IntStream.range(0, 3)
                    .mapToObj(id -> Background.run(() -> {
                        MessageQueue queue = new MessageQueue(TOPIC, id);
                        fill(mq.store(), queue, 30 << (3 * id), (int) (BUDGET / 8) >> (3 * id));
                    }))
                    .toList();
            for (Background sender : senders) {
                sender.join();
            }
            assertWithinBudget();
            assertSound(mq);
        }
    }

    @Test
    void aStoreWrittenWithoutABudgetShrinksToOne() {
        try (PocketMQ mq = PocketMQ.open(directory)) {
            fill(mq.store(), QUEUE, 200, 100_000);
            mq.offsets().commit("billing", QUEUE, 200);
        }
        try (PocketMQ mq = open(REJECT)) {
            assertResumes(mq);
            assertWithinBudget();
        }
    }

    @Test
    void droppingTheOldestCountsExactlyWhatEachGroupLost() {
        long first;
        try (PocketMQ mq = open(DROP)) {
            fill(mq.store(), QUEUE, 100, 10_000);
            mq.offsets().commit("stopped", QUEUE, 10);
            mq.offsets().commit("slow", QUEUE, 70);
            for (int step = 0; step < 12; step++) {
                fill(mq.store(), QUEUE, 100, 10_000);
                mq.offsets().commit("prompt", QUEUE, mq.store().maxOffset(QUEUE));
                assertWithinBudget();
            }
        }
        // With no budget, nothing more is dropped while the test looks.
        try (PocketMQ mq = PocketMQ.open(directory)) {
            first = mq.store().minOffset(QUEUE);
            assertThat(first).isBetween(460L, 1000L);
            assertThat(mq.admin().lag("stopped").lost()).isEqualTo(first - 10);
            assertThat(mq.admin().lag("slow").lost()).isEqualTo(first - 70);
            assertThat(mq.admin().lag("prompt").lost()).isZero();
            try (PullConsumer stopped = mq.consumer("stopped").subscribe(TOPIC).pull()) {
                assertThat(stopped.poll(1, PATIENCE))
                        .extracting(StoredMessage::offset)
                        .containsExactly(first);
                stopped.commit();
            }
            assertThat(mq.admin().lag("stopped").lost()).isEqualTo(first - 10);
            assertHolds(mq.store(), QUEUE, first, 1300);
            assertSound(mq);
        }
    }

    @Test
    void aQueueThatWasWhollyDroppedKeepsItsOffsetsAndADelayedMessageIsKept() {
        try (PocketMQ mq = open(DROP)) {
            fill(mq.store(), QUEUE, 500, 10);
            mq.offsets().commit("stopped", QUEUE, 10);
            mq.producer()
                    .send(text("later").toBuilder().delay(Duration.ofDays(7)).build());
            fill(mq.store(), new MessageQueue("flood", 0), 200, 100_000);
        }
        try (PocketMQ mq = open(DROP)) {
            assertThat(mq.admin().lag("stopped").lost()).isEqualTo(490);
            assertThat(mq.admin().scheduled(10)).hasSize(1);
            fill(mq.store(), QUEUE, 1, 10);
            assertHolds(mq.store(), QUEUE, 500, 501);
            assertSound(mq);
        }
    }

    @Test
    void aStoreInMemoryStaysBoundedUnderEndlessTraffic() throws Exception {
        try (ChildJvm child = ChildJvm.start(ByteBudgetTest.class, "floodMemory", directory, "-Xmx400m")) {
            child.succeed();
        }
    }

    static void floodMemory(Path unused) {
        try (PocketMQ mq = PocketMQ.inMemory()) {
            Message message = Message.builder(TOPIC)
                    .key("order-17")
                    .body(new byte[10_000])
                    .build();
            for (int i = 0; i < 120_000; i++) {
                mq.store().append(QUEUE, message);
            }
            assertThat(mq.store().maxOffset(QUEUE)).isEqualTo(120_000);
            assertSound(mq);
        }
    }

    private PocketMQ open(Retention retention) {
        return PocketMQ.builder().directory(directory).retention(retention).open();
    }

    private void assertWithinBudget() {
        assertThat(StoreFolder.bytes(directory)).isLessThanOrEqualTo(BUDGET);
    }

    private static void assertResumes(PocketMQ mq) {
        eventually().ignoreException(StoreFullException.class).untilAsserted(() -> fill(mq.store(), QUEUE, 1000, 1000));
        assertThat(mq.admin().status().health()).isEqualTo(Health.HEALTHY);
        assertSound(mq);
    }
}
