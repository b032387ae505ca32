package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.PATIENCE;
import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertIntact;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.body;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.numbered;
import static io.pocketmq.storage.Stores.readAll;
import static io.pocketmq.storage.Stores.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.producer.Producer;
import io.pocketmq.store.Appender;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each limit, exactly and one byte over, on each way of sending. */
class MessageLimitsTest {
    private static final int MAX_BODY = 4 << 20;

    @TempDir
    Path directory;

    enum Route {
        SEND,
        SELECTOR,
        BATCH,
        ASYNC,
        APPEND,
        DELAYED,
        TRANSACTION,
        HANDLER
    }

    @ParameterizedTest
    @EnumSource(Route.class)
    void aMessageAtEveryLimitMakesTheRoundTripAndOneByteMoreUsesNoOffset(Route route) {
        MessageQueue queue = new MessageQueue("T|%._-".repeat(22).substring(0, 127), 0);
        Message largest = Message.builder(queue.topic())
                .key(utf8(1024))
                .tag(utf8(255))
                .property("é", utf8((32 << 10) - 2))
                .body(utf8(MAX_BODY))
                .build();
        Message over = largest.toBuilder().body(utf8(MAX_BODY + 1)).build();
        try (PocketMQ mq = at(directory, 1 << 20).open()) {
            mq.admin().createTopic(queue.topic(), 1);

            assertThatThrownBy(() -> send(mq, route, over))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContainingAll("" + (MAX_BODY + 1), "" + MAX_BODY);
            assertThat(mq.admin().status().held()).isZero();
            send(mq, route, largest);
            eventually().until(() -> mq.store().maxOffset(queue) > 0);
        }
        try (PocketMQ mq = at(directory, 1 << 20).open()) {
            assertThat(readAll(mq.store(), queue)).singleElement().satisfies(stored -> {
                assertThat(stored.offset()).isZero();
                assertThat(Message.builder(stored.topic()).content(stored).build())
                        .isEqualTo(largest);
            });
            assertSound(mq);
        }
    }

    @Test
    void textOverItsLimitIsRefusedBeforeItCanBeSent() {
        assertOver(1024, () -> Message.builder(TOPIC).key(utf8(1025)).build());
        assertOver(255, () -> Message.builder(TOPIC).tag(utf8(256)).build());
        assertOver(
                32 << 10,
                () -> Message.builder(TOPIC).property("é", utf8((32 << 10) - 1)).build());
        assertOver(127, () -> Message.builder("t".repeat(128)));
    }

    @Test
    void anAppenderAndAdminCallsHaveTheirLimitsToo() {
        try (PocketMQ mq =
                PocketMQ.builder().directory(directory).maxBodyBytes(1000).open()) {
            assertOver(4096, () -> mq.admin().createTopic(TOPIC, 4097));
            mq.admin().createTopic(TOPIC, 4096);
            Appender appender = mq.store().appender(QUEUE);
            assertOver(1000, () -> appender.append(ByteBuffer.allocate(1001)));
            assertThat(appender.append(ByteBuffer.wrap(body(0, 1000)))).isZero();
            assertOver(127, () -> mq.offsets().commit("g".repeat(128), QUEUE, 1));
            mq.offsets().commit("g".repeat(127), QUEUE, 1);

            assertHolds(mq.store(), QUEUE, 0, 1);
            assertThat(mq.admin().groupsOf(TOPIC)).containsExactly("g".repeat(127));
        }
    }

    @Test
    void aBatchMayHaveSixtyFourMebibytesAndNoMore() {
        List<Message> batch = new ArrayList<>(Collections.nCopies(16, numbered(TOPIC, 0, MAX_BODY)));
        try (PocketMQ mq = PocketMQ.open(directory)) {
            mq.admin().createTopic(TOPIC, 1);
            batch.add(text("x"));
            assertOver(64 << 20, () -> mq.producer().sendAll(batch));

            assertThat(mq.producer().sendAll(batch.subList(0, 16)).get(15).offset())
                    .isEqualTo(15);
            assertIntact(0, mq.admin().findByOffset(QUEUE, 15).orElseThrow().body());
            assertSound(mq);
        }
    }

    private static void send(PocketMQ mq, Route route, Message message) {
        Producer producer = mq.producer();
        switch (route) {
            case SEND -> producer.send(message);
            case SELECTOR -> producer.send(message, (sent, queues) -> 0);
            case BATCH -> producer.sendAll(List.of(text("first"), message));
            case ASYNC -> producer.sendAsync(message).join();
            case APPEND -> mq.store().append(new MessageQueue(message.topic(), 0), message);
            case DELAYED ->
                producer.send(message.toBuilder().delay(Duration.ofMillis(1)).build());
            case TRANSACTION ->
                producer.prepare("shop", "tx-1", List.of(message)).commit();
            case HANDLER -> sendFromAHandler(mq, message);
        }
    }

    private static void sendFromAHandler(PocketMQ mq, Message message) {
        CompletableFuture<Optional<RuntimeException>> refusal = new CompletableFuture<>();
        mq.producer().send(text("trigger"));
        try (PushConsumer relay = mq.consumer("relay").subscribe(TOPIC).start(delivery -> {
            try {
                delivery.send(message);
                refusal.complete(Optional.empty());
            } catch (RuntimeException e) {
                refusal.complete(Optional.of(e));
            }
        })) {
            refusal.orTimeout(PATIENCE.toSeconds(), TimeUnit.SECONDS).join().ifPresent(e -> {
                throw e;
            });
        }
    }

    private static void assertOver(int limit, Executable call) {
        assertThat(assertThrows(IllegalArgumentException.class, call))
                .hasMessageContainingAll("" + (limit + 1), "" + limit);
    }

    /** Returns text of exactly so many UTF-8 bytes, with characters of every width. */
    private static String utf8(int bytes) {
        return "aé€😀".repeat(bytes / 10) + "z".repeat(bytes % 10);
    }
}
