package io.pocketmq.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pocketmq.PocketMQ;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.ReadResult;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** Messages whose content follows from their number, and the checks that the storage tests share. */
final class Stores {
    static final String TOPIC = "orders";
    static final MessageQueue QUEUE = new MessageQueue(TOPIC, 0);
    static final Instant START = Instant.parse("2030-01-01T00:00:00Z");
    static final Duration PATIENCE = Duration.ofSeconds(90);

    private Stores() {}

    static PocketMQ.Builder at(Path directory, long segmentBytes) {
        return PocketMQ.builder().directory(directory).segmentBytes(segmentBytes);
    }

    /** Opens real files with no background thread, so that nothing is forced or deleted until the test says so. */
    static Engine withoutThreads(Path directory, long segmentBytes) {
        return withoutThreads(directory, StoreConfig.DEFAULTS.withSegmentBytes(segmentBytes));
    }

    static Engine withoutThreads(Path directory, StoreConfig config) {
        return Engine.open(MappedDisk.openForWriting(directory), config, new VirtualRunner(Instant.now()));
    }

    static ConditionFactory eventually() {
        return Awaitility.await().atMost(PATIENCE).pollDelay(Duration.ZERO).pollInterval(Duration.ofMillis(5));
    }

    static byte[] body(long number, int length) {
        byte[] body = new byte[length];
        new SplittableRandom(number).nextBytes(body);
        return body;
    }

    static Message text(String body) {
        return Message.builder(TOPIC).body(body).build();
    }

    static Message numbered(String topic, long number, int length) {
        return Message.builder(topic).body(body(number, length)).build();
    }

    /** Appends messages, each numbered by the offset that it must get. */
    static void fill(MessageStore store, MessageQueue queue, int count, int length) {
        long first = store.append(queue, numbered(queue.topic(), end(store, queue), length))
                .offset();
        for (long offset = first + 1; offset < first + count; offset++) {
            assertThat(store.append(queue, numbered(queue.topic(), offset, length))
                            .offset())
                    .isEqualTo(offset);
        }
    }

    /** Appends as {@link #fill} does until there is no room, and returns the refusal. */
    static StoreFullException fillUp(MessageStore store, MessageQueue queue, int length) {
        return assertThrows(StoreFullException.class, () -> fill(store, queue, (256 << 20) / (length + 64), length));
    }

    /** Checks that a queue holds exactly these offsets, each with the body that {@link #fill} gave it. */
    static void assertHolds(MessageStore store, MessageQueue queue, long from, long to) {
        long[] next = {from};
        long end = 0;
        for (long offset = -1; end > offset; ) {
            offset = end;
            end = store.read(queue, offset, 1000, TagFilter.all(), message -> {
                assertThat(message.offset()).isEqualTo(next[0]++);
                assertIntact(message.offset(), message.body());
            });
        }
        assertThat(next[0]).as("the end of %s", queue).isEqualTo(to);
        assertThat(store.maxOffset(queue)).isEqualTo(to);
    }

    static void assertIntact(long number, byte[] body) {
        assertThat(Arrays.mismatch(body, body(number, body.length)))
                .as("message %d", number)
                .isEqualTo(-1);
    }

    static List<StoredMessage> readAll(MessageStore store, MessageQueue queue) {
        List<StoredMessage> messages = new ArrayList<>();
        for (long offset = 0; offset < store.maxOffset(queue); ) {
            ReadResult read = store.read(queue, offset, 1000, TagFilter.all());
            assertThat(read.nextOffset()).isGreaterThan(offset);
            messages.addAll(read.messages());
            offset = read.nextOffset();
        }
        return messages;
    }

    static List<String> texts(MessageStore store) {
        return readAll(store, QUEUE).stream().map(StoredMessage::bodyAsString).toList();
    }

    static void assertSound(PocketMQ mq) {
        assertThat(mq.admin().verify().problems()).isEmpty();
    }

    private static long end(MessageStore store, MessageQueue queue) {
        try {
            return store.maxOffset(queue);
        } catch (UnknownTopicException e) {
            return 0;
        }
    }
}
