package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.START;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.readAll;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.store.ReadResult;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Retention by age, on real files with a clock that the test moves. */
class RetentionTest {
    private static final int SEGMENT = 8 << 10;

    /** Each message of this length has a segment to itself, so retention can stop at any offset. */
    private static final int LARGE = 5000;

    private final AtomicReference<Instant> now = new AtomicReference<>(START);

    @TempDir
    Path root;

    @Test
    void aMessageGoesOnlyWhenItIsBothOldAndFinishedByEveryGroup() {
        try (PocketMQ mq = open("store")) {
            fill(mq.store(), QUEUE, 20, LARGE);
            mq.offsets().commit("slow", QUEUE, 5);
            mq.offsets().commit("fast", QUEUE, 20);
            advance(Duration.ofMinutes(50));
            fill(mq.store(), QUEUE, 10, LARGE);
            mq.offsets().commit("fast", QUEUE, 30);

            advance(Duration.ofMinutes(20));
            awaitStart(mq, 5);
            mq.offsets().commit("slow", QUEUE, 12);
            awaitStart(mq, 12);
            mq.admin().deleteGroup("slow");
            awaitStart(mq, 20);

            ReadResult read = mq.store().read(QUEUE, 3, 1, TagFilter.all());
            assertThat(read.expired()).isEqualTo(17);
            assertThat(read.nextOffset()).isEqualTo(21);
            assertThat(mq.admin().lag("fast").lost()).isZero();
        }
        try (PocketMQ mq = open("store")) {
            assertHolds(mq.store(), QUEUE, 20, 30);
            assertSound(mq);
        }
    }

    @Test
    void offsetsOutliveAQueueThatHasWhollyExpiredEvenWithoutItsIndex() throws IOException {
        try (PocketMQ mq = open("store")) {
            fill(mq.store(), QUEUE, 10, LARGE);
            mq.offsets().commit("billing", QUEUE, 10);
            fill(mq.store(), new MessageQueue("other", 0), 3, LARGE);
            advance(Duration.ofHours(2));
            awaitStart(mq, 10);
        }
        StoreFolder.remove(root.resolve("store/index"));

        try (PocketMQ mq = open("store")) {
            assertThat(mq.store().offsetAt(QUEUE, START)).isEqualTo(10);
            assertThat(mq.offsets().committed("billing", QUEUE)).hasValue(10);
            fill(mq.store(), QUEUE, 1, 10);
            assertHolds(mq.store(), QUEUE, 10, 11);
            assertSound(mq);
        }
    }

    @Test
    void aDelayARetryADeadLetterAndATransactionOutliveTheirSegments() throws IOException {
        List<MessageId> ids = new ArrayList<>();
        try (PocketMQ mq = open("store")) {
            ids.add(mq.producer()
                    .send(held("delayed").delay(Duration.ofDays(7)).build())
                    .id());
            ids.add(mq.producer().send(held("retried").build()).id());
            ids.add(mq.producer().send(held("dead").build()).id());
            ids.addAll(mq.producer()
                    .prepare("shop", "tx-1", List.of(held("prepared").build()))
                    .ids());
            mq.consumer("billing").subscribe("held").ordering(Ordering.NONE).start(delivery -> {
                if (delivery.message().bodyAsString().equals("dead")) {
                    delivery.deadLetter("poison");
                } else {
                    delivery.retryAfter(Duration.ofDays(6));
                }
            });
            eventually().until(() -> mq.admin().status().held() == 4);
            Path original = StoreFolder.find(root.resolve("store"), "prepared".getBytes(UTF_8))
                    .file();
            for (int pass = 1; pass <= 2; pass++) {
                long target = 10L * pass - 2;
                fill(mq.store(), QUEUE, 10, LARGE);
                advance(Duration.ofHours(2));
                eventually().until(() -> mq.store().minOffset(QUEUE) >= target && Files.notExists(original));
            }
        }

        try (PocketMQ mq = open("store")) {
            assertThat(mq.admin().deadLetters("billing", 10))
                    .extracting(DeadLetter::cause)
                    .containsExactly("poison");
            Map<MessageId, String> delivered = new ConcurrentHashMap<>();
            mq.consumer("billing")
                    .subscribe("held")
                    .ordering(Ordering.NONE)
                    .start(delivery -> delivered.merge(
                            delivery.message().id(), delivery.message().bodyAsString(), String::concat));
            mq.admin().redriveAll("billing");
            mq.admin().resolveTransaction("shop", "tx-1", TransactionState.COMMIT);
            advance(Duration.ofDays(7));

            eventually().until(() -> delivered.size() == 4);
            assertThat(ids.stream().map(delivered::get)).containsExactly("delayed", "retried", "dead", "prepared");
            assertSound(mq);
        }
    }

    @Test
    void aClockThatStepsBackChangesNeitherOrderNorSeek() {
        try (PocketMQ mq = open("store")) {
            fill(mq.store(), QUEUE, 2, LARGE);
            advance(Duration.ofMinutes(10));
            fill(mq.store(), QUEUE, 2, LARGE);
            advance(Duration.ofHours(-1));
            fill(mq.store(), QUEUE, 2, LARGE);
        }
        advance(Duration.ofHours(-1));
        try (PocketMQ mq = open("store")) {
            fill(mq.store(), QUEUE, 2, LARGE);

            assertHolds(mq.store(), QUEUE, 0, 8);
            assertThat(readAll(mq.store(), QUEUE))
                    .extracting(StoredMessage::storedAt)
                    .isSorted();
            assertThat(mq.store().offsetAt(QUEUE, START.minusSeconds(1))).isZero();
            assertThat(mq.store().offsetAt(QUEUE, START.plusSeconds(1))).isEqualTo(2);

            now.set(START.plus(Duration.ofMinutes(65)));
            awaitStart(mq, 2);
            assertSound(mq);
        }
    }

    @Test
    void theTimesOfFilesDoNotMatter() throws IOException {
        try (PocketMQ mq = open("store")) {
            fill(mq.store(), QUEUE, 5, LARGE);
            advance(Duration.ofMinutes(50));
            fill(mq.store(), QUEUE, 5, LARGE);
        }
        advance(Duration.ofMinutes(20));

        for (Instant fileTime : List.of(Instant.EPOCH, now.get())) {
            String name = "copy" + fileTime.getEpochSecond();
            for (Path file : StoreFolder.in(StoreFolder.copy(root.resolve("store"), root.resolve(name)))) {
                Files.setLastModifiedTime(file, FileTime.from(fileTime));
            }
            try (PocketMQ mq = open(name)) {
                awaitStart(mq, 5);
                assertHolds(mq.store(), QUEUE, 5, 10);
                assertThat(mq.store().offsetAt(QUEUE, START.plusSeconds(1))).isEqualTo(5);
                assertSound(mq);
            }
        }
    }

    private PocketMQ open(String name) {
        return at(root.resolve(name), SEGMENT)
                .clock(now::get)
                .retention(Retention.ofAge(Duration.ofHours(1)))
                .open();
    }

    private void advance(Duration duration) {
        now.set(now.get().plus(duration));
    }

    private static Message.Builder held(String body) {
        return Message.builder("held").body(body);
    }

    private static void awaitStart(PocketMQ mq, long offset) {
        eventually().until(() -> mq.store().minOffset(QUEUE) >= offset);
        assertThat(mq.store().minOffset(QUEUE)).isEqualTo(offset);
    }
}
