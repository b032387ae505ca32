package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.body;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.readAll;
import static io.pocketmq.storage.Stores.text;
import static io.pocketmq.storage.Stores.texts;
import static io.pocketmq.storage.Stores.withoutThreads;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.storage.StoreFolder.Place;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a power cut can do to records that were never forced. */
class TornTailTest {
    private static final int SEGMENT = 64 << 10;

    @TempDir
    Path root;

    @Test
    void aRecordZeroedFromAnyByteOnIsWholeOrAbsent() throws IOException {
        Path crashed = root.resolve("crashed");
        Engine engine = withoutThreads(crashed, SEGMENT);
        fill(engine.store(), QUEUE, 2, 16);
        engine.store().flush();
        Path segment = StoreFolder.find(crashed, body(1, 16)).file();
        byte[] before = Files.readAllBytes(segment);
        fill(engine.store(), QUEUE, 1, 16);
        engine.abandon();
        byte[] after = Files.readAllBytes(segment);
        int end = after.length;
        while (after[end - 1] == 0) {
            end--;
        }

        for (int from = Arrays.mismatch(before, after); from <= end; from++) {
            Path torn = StoreFolder.copy(crashed, root.resolve("torn" + from));
            new Place(torn.resolve(crashed.relativize(segment)), from).write(new byte[end - from]);
            try (PocketMQ mq = at(torn, SEGMENT).open()) {
                assertHolds(mq.store(), QUEUE, 0, from == end ? 3 : 2);
                assertSound(mq);
            }
        }
    }

    @Test
    void aLostMiddlePageEndsTheLogAndWhatLayBeyondIsReported() throws IOException {
        Engine engine = withoutThreads(root, SEGMENT);
        fill(engine.store(), QUEUE, 1, 100);
        engine.store().flush();
        fill(engine.store(), QUEUE, 2, 14_000);
        engine.abandon();
        Place body = StoreFolder.find(root, body(1, 14_000));
        new Place(body.file(), (body.position() / 4096 + 1) * 4096).write(new byte[4096]);

        try (PocketMQ mq = at(root, SEGMENT).open()) {
            assertThat(mq.admin().recovery().cleanStop()).isFalse();
            assertThat(mq.admin().recovery().discardedBytes()).isGreaterThan(14_000);
            fill(mq.store(), QUEUE, 1, 100);
            assertHolds(mq.store(), QUEUE, 0, 2);
            assertSound(mq);
        }
    }

    @Test
    void aBodyOfZerosIsNotMistakenForTheEnd() {
        Engine engine = withoutThreads(root, SEGMENT);
        Message zeros = Message.builder(TOPIC).body(new byte[10_000]).build();
        engine.store().append(QUEUE, zeros);
        engine.store().append(QUEUE, text(""));
        engine.store().append(QUEUE, zeros);
        engine.abandon();

        try (PocketMQ mq = at(root, SEGMENT).open()) {
            assertThat(readAll(mq.store(), QUEUE).stream().map(StoredMessage::body))
                    .containsExactly(zeros.body(), new byte[0], zeros.body());
            assertSound(mq);
        }
    }

    @Test
    void aRecordBeyondATornOneNeverReturnsAndNoIdIsUsedTwice() throws IOException {
        Engine first = withoutThreads(root, SEGMENT);
        first.store().append(QUEUE, text("message A"));
        first.store().flush();
        MessageId b = first.store().append(QUEUE, text("message B")).id();
        MessageId c = first.store().append(QUEUE, text("message C")).id();
        first.abandon();
        StoreFolder.find(root, text("message B").body()).flipBit();

        Engine second = withoutThreads(root, SEGMENT);
        MessageId d = second.store().append(QUEUE, text("message D")).id();
        second.abandon();

        try (PocketMQ mq = at(root, SEGMENT).open()) {
            assertThat(texts(mq.store())).containsExactly("message A", "message D");
            assertThat(d).isNotIn(b, c);
            assertThat(mq.admin().findById(b)).isEmpty();
            assertThat(mq.admin().findById(c)).isEmpty();
            assertSound(mq);
        }
    }

    @Test
    void aBatchWithATornLastMessageIsAbsentAsAWhole() throws IOException {
        Engine engine = withoutThreads(root, SEGMENT);
        engine.admin().createTopic(TOPIC, 1);
        engine.producer().send(text("before the batch"));
        engine.producer().sendAll(List.of(text("first of the batch"), text("last of the batch")));
        engine.abandon();
        StoreFolder.find(root, text("last of the batch").body()).flipBit();

        try (PocketMQ mq = at(root, SEGMENT).open()) {
            assertThat(texts(mq.store())).containsExactly("before the batch");
            assertSound(mq);
        }
    }
}
