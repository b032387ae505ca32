package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.PATIENCE;
import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.START;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.body;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.readAll;
import static io.pocketmq.storage.Stores.text;
import static io.pocketmq.storage.Stores.texts;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.sun.management.ThreadMXBean;
import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.Appender;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.MessageVisitor;
import io.pocketmq.store.OffsetStore;
import io.pocketmq.store.ReadResult;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class MessageStoreTest {
    private final AtomicReference<Instant> now = new AtomicReference<>(START);

    @TempDir
    Path directory;

    private PocketMQ mq;
    private MessageStore store;

    @BeforeEach
    void open() {
        mq = PocketMQ.builder().directory(directory).clock(now::get).open();
        store = mq.store();
        mq.admin().createTopic(TOPIC, 2);
    }

    @AfterEach
    void close() {
        try (PocketMQ closing = mq) {
            assertSound(closing);
        }
    }

    @Test
    void aMessageComesBackAsItWasSentAlsoAfterARestart() {
        Message message = Message.builder(TOPIC)
                .key("κλειδί")
                .tag("paid")
                .property("b", "1")
                .property("a", "")
                .body("text")
                .build();
        SendResult sent = store.append(QUEUE, message);
        StoredMessage stored = readAll(store, QUEUE).get(0);
        restart();

        assertThat(Message.builder(stored.topic()).content(stored).build()).isEqualTo(message);
        assertThat(stored.id()).isEqualTo(MessageId.parse(sent.id().toString()));
        assertThat(stored.queue()).isEqualTo(QUEUE);
        assertThat(stored.storedAt()).isEqualTo(START);
        assertThat(readAll(store, QUEUE)).containsExactly(stored);
    }

    @Test
    void aFilteredReadMovesPastWhatItLeavesOutEvenWithTheSameHash() {
        for (String tag : List.of("Aa", "BB", "", "Aa", "BB", "BB")) {
            store.append(QUEUE, Message.builder(TOPIC).tag(tag).build());
        }

        ReadResult read = store.read(QUEUE, 0, 10, TagFilter.of("Aa"));
        assertThat(read.messages()).extracting(StoredMessage::offset).containsExactly(0L, 3L);
        assertThat(read.nextOffset()).isEqualTo(6);
        assertThat(store.read(QUEUE, 0, 1, SqlFilter.of("TAGS = 'BB'")).nextOffset())
                .isEqualTo(2);
        assertThat(store.read(QUEUE, 6, 10, TagFilter.all()).messages()).isEmpty();
    }

    @Test
    void aReadOfLargeMessagesStopsEarly() {
        fill(store, QUEUE, 6, 4 << 20);

        ReadResult read = store.read(QUEUE, 0, 100, TagFilter.all());
        assertThat(read.messages()).hasSize(4);
        assertThat(read.nextOffset()).isEqualTo(4);
    }

    @Test
    void aVisitorMayReadAndAppendAndWhatItThrowsReachesTheCaller() {
        fill(store, QUEUE, 2, 50);
        MessageQueue copies = new MessageQueue(TOPIC, 1);

        store.read(QUEUE, 0, 2, TagFilter.all(), view -> {
            assertHolds(store, QUEUE, 0, 2);
            store.appender(copies).append(view.bodyBuffer());
        });

        assertHolds(store, copies, 0, 2);
        assertThatThrownBy(() -> store.read(QUEUE, 0, 2, TagFilter.all(), view -> {
                    throw new ArithmeticException("mine");
                }))
                .hasMessage("mine");
    }

    @Test
    void badArgumentsAreRefusedByKind() {
        assertThrows(UnknownTopicException.class, () -> store.maxOffset(new MessageQueue("absent", 0)));
        assertThat(List.<Executable>of(
                        () -> store.append(new MessageQueue(TOPIC, 2), text("no such queue")),
                        () -> store.append(QUEUE, Message.builder("other").build()),
                        () -> store.read(QUEUE, -1, 1, TagFilter.all()),
                        () -> store.read(QUEUE, 0, -1, TagFilter.all()),
                        () -> store.read(QUEUE, 0, 1, null),
                        () -> store.append(QUEUE, null),
                        () -> store.offsetAt(QUEUE, null)))
                .allSatisfy(call -> assertThrows(IllegalArgumentException.class, call));
        assertThat(store.maxOffset(QUEUE)).isZero();
    }

    @Test
    void seekingByTimeFindsTheFirstOfManyInOneMillisecondAcrossIndexFiles() {
        assertThat(store.offsetAt(QUEUE, START)).isZero();
        fill(store, QUEUE, 10, 1);
        now.set(START.plusMillis(5));
        fill(store, QUEUE, 1000, 1);
        assertThat(StoreFolder.in(directory, ".idx")).hasSizeGreaterThan(1);
        now.set(START.plusMillis(6));
        fill(store, QUEUE, 10, 1);

        assertThat(store.offsetAt(QUEUE, Instant.MIN)).isZero();
        assertThat(store.offsetAt(QUEUE, START.plusMillis(1))).isEqualTo(10);
        assertThat(store.offsetAt(QUEUE, START.plusMillis(5))).isEqualTo(10);
        assertThat(store.offsetAt(QUEUE, START.plusNanos(5_999_999))).isEqualTo(10);
        assertThat(store.offsetAt(QUEUE, START.plusMillis(6))).isEqualTo(1010);
        assertThat(store.offsetAt(QUEUE, START.plusMillis(7))).isEqualTo(1020);
        assertThat(store.offsetAt(QUEUE, Instant.MAX)).isEqualTo(1020);
    }

    @Test
    void anAppenderTakesTheRemainingBytesOfAnyBufferAndLeavesItAsItWas() {
        Appender appender = store.appender(QUEUE);
        ByteBuffer heap =
                ByteBuffer.wrap("..[body]".getBytes(UTF_8)).position(1).slice();
        ByteBuffer direct = ByteBuffer.allocateDirect(7).put(heap.duplicate());

        for (ByteBuffer buffer : List.of(heap, heap.asReadOnlyBuffer(), direct)) {
            appender.append(buffer.limit(6).position(2));
            assertThat(buffer.position()).isEqualTo(2);
        }

        assertThat(texts(store)).containsExactly("body", "body", "body");
    }

    @Test
    void appendingABufferAllocatesNothing() {
        Appender appender = store.appender(QUEUE);
        ByteBuffer body = ByteBuffer.allocate(128);

        assertThat(leastAllocatedBy(() -> {
                    for (int i = 0; i < 1000; i++) {
                        appender.append(body);
                    }
                }))
                .isZero();
    }

    @Test
    void readingThroughAVisitorAllocatesNothing() {
        for (int i = 0; i < 1000; i++) {
            store.append(
                    QUEUE,
                    Message.builder(TOPIC)
                            .tag(i % 2 == 0 ? "paid" : "sent")
                            .body(body(i, 128))
                            .build());
        }
        long[] bytes = {0};
        MessageVisitor visitor = view -> bytes[0] += view.bodyBuffer().remaining();

        for (TagFilter filter : List.of(TagFilter.all(), TagFilter.of("paid || lost"))) {
            assertThat(leastAllocatedBy(() -> store.read(QUEUE, 0, 1000, filter, visitor)))
                    .as("%s", filter)
                    .isZero();
        }
        assertThat(bytes[0]).isEqualTo(20 * 1500 * 128);
    }

    @Test
    void committedOffsetsMoveBothWaysAreCheckedAndSurviveARestart() {
        fill(store, QUEUE, 10, 1);
        OffsetStore offsets = mq.offsets();
        assertThat(offsets.committed("billing", QUEUE)).isEmpty();
        offsets.commit("billing", QUEUE, 10);
        offsets.commit("billing", QUEUE, 4);
        offsets.commit("audit", QUEUE, 7);

        assertThrows(IllegalArgumentException.class, () -> offsets.commit("billing", QUEUE, 11));
        assertThrows(IllegalArgumentException.class, () -> offsets.commit("billing", QUEUE, -1));
        assertThrows(UnknownTopicException.class, () -> offsets.commit("billing", new MessageQueue("absent", 0), 0));
        try (PullConsumer member = mq.consumer("audit").subscribe(TOPIC).pull()) {
            assertThat(member.poll(1, PATIENCE))
                    .extracting(StoredMessage::offset)
                    .containsExactly(7L);
            assertThrows(IllegalStateException.class, () -> offsets.commit("audit", QUEUE, 0));
        }
        restart();

        assertThat(mq.offsets().committed("billing", QUEUE)).hasValue(4);
        assertThat(mq.offsets().committed("audit", QUEUE)).hasValue(7);
    }

    /** Opening a new file allocates, so this takes the least of several runs: a cost per message would be in them all. */
    private static long leastAllocatedBy(Runnable work) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        for (int run = 0; run < 20; run++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            work.run();
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        return least;
    }

    private void restart() {
        mq.close();
        open();
    }
}
