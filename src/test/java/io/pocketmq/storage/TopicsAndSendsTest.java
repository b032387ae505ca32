package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.PATIENCE;
import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.body;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.numbered;
import static io.pocketmq.storage.Stores.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Permission;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.store.Appender;
import io.pocketmq.store.Durability;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class TopicsAndSendsTest {
    @TempDir
    Path directory;

    @Test
    void topicsAreCreatedOnceListedInOrderAndCaseSensitive() {
        try (PocketMQ mq = PocketMQ.open(directory)) {
            mq.admin().createTopic("Orders", 8);
            mq.admin().createTopic("Orders", 8);
            assertThrows(IllegalStateException.class, () -> mq.admin().createTopic("Orders", 2));
            mq.admin().createTopic("..", 1);
            mq.producer().send(text("creates its topic"));
        }
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertThat(mq.admin().topics())
                    .extracting(topic -> topic.name() + " " + topic.queues())
                    .containsExactly(".. 1", "Orders 8", "orders 4");
        }
    }

    @Test
    void withoutAutoCreationAnUnknownTopicIsRefusedOnEveryPath() {
        try (PocketMQ mq =
                PocketMQ.builder().directory(directory).autoCreateTopics(false).open()) {
            assertThatThrownBy(() -> mq.producer().send(text("x")))
                    .isInstanceOf(UnknownTopicException.class)
                    .hasMessageContaining(TOPIC);
            assertThrows(UnknownTopicException.class, () -> mq.store().append(QUEUE, text("x")));
            assertThat(mq.producer().sendAsync(text("x")))
                    .failsWithin(PATIENCE)
                    .withThrowableThat()
                    .withCauseInstanceOf(UnknownTopicException.class);
            assertThat(mq.admin().topics()).isEmpty();
        }
    }

    @Test
    void aTopicCreatedAgainStartsEmptyAndAnOldAppenderFollowsItsName() {
        try (PocketMQ mq = PocketMQ.open(directory)) {
            fill(mq.store(), QUEUE, 5, 10);
            Appender appender = mq.store().appender(QUEUE);
            appender.append(ByteBuffer.allocate(1));
            mq.offsets().commit("billing", QUEUE, 5);

            mq.admin().deleteTopic(TOPIC);
            assertThrows(UnknownTopicException.class, () -> mq.store().read(QUEUE, 0, 1, TagFilter.all()));
            mq.admin().createTopic(TOPIC, 1);

            assertThat(appender.append(ByteBuffer.wrap(body(0, 20)))).isZero();
        }
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertHolds(mq.store(), QUEUE, 0, 1);
            assertThat(mq.offsets().committed("billing", QUEUE).orElse(0)).isZero();
            assertSound(mq);
        }
    }

    @ParameterizedTest
    @CsvSource({"READ_WRITE,true,true", "READ_ONLY,true,false", "WRITE_ONLY,false,true", "NONE,false,false"})
    void aPermissionHoldsOnEveryPathAfterARestart(Permission permission, boolean reads, boolean writes) {
        try (PocketMQ mq = PocketMQ.open(directory)) {
            fill(mq.store(), QUEUE, 1, 10);
            mq.admin().setPermission(TOPIC, permission);
        }
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertPermitted(reads, () -> mq.store().read(QUEUE, 0, 1, TagFilter.all()));
            assertPermitted(reads, () -> mq.store().read(QUEUE, 0, 1, TagFilter.all(), view -> {}));
            assertPermitted(writes, () -> mq.producer().send(text("x")));
            assertPermitted(writes, () -> mq.producer().sendAll(List.of(text("x"))));
            assertPermitted(writes, () -> mq.producer().prepare("shop", "tx-1", List.of(text("x"))));
            assertPermitted(writes, () -> mq.store().appender(QUEUE).append(ByteBuffer.allocate(1)));
        }
    }

    @Test
    void aKeyChoosesItsQueueAndKeylessMessagesRotate() {
        try (PocketMQ mq = PocketMQ.open(directory)) {
            Message keyed = Message.builder(TOPIC).key("order-17").build();

            assertThat(Stream.generate(
                                    () -> mq.producer().send(text("x")).queue().id())
                            .limit(4))
                    .containsExactlyInAnyOrder(0, 1, 2, 3);
            assertThat(mq.producer().send(keyed).queue().id())
                    .isEqualTo(OrderedQueueSelector.murmur2().queueFor("order-17", 4));
            assertThat(mq.producer()
                            .send(keyed, (message, queues) -> queues - 1)
                            .queue()
                            .id())
                    .isEqualTo(3);
            assertThrows(IllegalArgumentException.class, () -> mq.producer().send(keyed, (message, queues) -> queues));
        }
    }

    @Test
    void aResizeDoesNotStopTheApplicationThatCreatesTheTopicAtEveryStart(@TempDir Path salvaged) {
        try (PocketMQ mq = PocketMQ.open(directory)) {
            mq.admin().createTopic(TOPIC, 8);
            mq.admin().resizeTopic(TOPIC, 16);
            mq.admin().createTopic(TOPIC, 8);
        }
        PocketMQ.salvage(directory, salvaged);

        for (Path store : List.of(directory, salvaged)) {
            try (PocketMQ mq = PocketMQ.open(store)) {
                mq.admin().createTopic(TOPIC, 8);
                assertThat(mq.admin().topics())
                        .extracting(topic -> topic.queues())
                        .containsExactly(16);
            }
        }
    }

    @Test
    void aBatchOverSeveralTopicsIsStoredWholeOrNotAtAll() {
        try (PocketMQ mq = at(directory, 4096).open()) {
            mq.admin().createTopic(TOPIC, 1);
            mq.admin().createTopic("invoices", 1);
            List<Message> batch =
                    List.of(numbered(TOPIC, 0, 3000), numbered("invoices", 0, 3000), numbered(TOPIC, 1, 3000));
            mq.admin().setPermission("invoices", Permission.READ_ONLY);
            assertThrows(NotPermittedException.class, () -> mq.producer().sendAll(batch));
            mq.admin().setPermission("invoices", Permission.READ_WRITE);

            assertThat(mq.producer().sendAll(batch))
                    .extracting(SendResult::offset)
                    .containsExactly(0L, 0L, 1L);
            assertThat(mq.producer().sendAll(List.of())).isEmpty();
            assertHolds(mq.store(), QUEUE, 0, 2);
            assertSound(mq);
        }
    }

    @ParameterizedTest
    @EnumSource(Durability.class)
    void asynchronousSendsKeepTheirOrderAndCloseCompletesThem(Durability durability) {
        List<CompletableFuture<SendResult>> sends;
        try (PocketMQ mq = at(directory, 64 << 10).durability(durability).open()) {
            mq.admin().createTopic(TOPIC, 1);
            sends = IntStream.range(0, 2000)
                    .mapToObj(i -> mq.producer().sendAsync(numbered(TOPIC, i, 50)))
                    .toList();
        }
        for (int i = 0; i < sends.size(); i++) {
            assertThat(sends.get(i))
                    .succeedsWithin(PATIENCE)
                    .extracting(SendResult::offset)
                    .isEqualTo((long) i);
        }
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertHolds(mq.store(), QUEUE, 0, 2000);
        }
    }

    @ParameterizedTest
    @EnumSource(Durability.class)
    void concurrentSendersEachReadTheirOwnMessageAtOnce(Durability durability) throws Exception {
        try (PocketMQ mq = at(directory, 16 << 10).durability(durability).open()) {
            List<Background> senders = IntStream.range(0, 4)
                    .mapToObj(sender -> Background.run(() -> {
                        for (int i = 0; i < 200; i++) {
                            SendResult sent = mq.store().append(QUEUE, text(sender + "/" + i));
                            assertThat(mq.store()
                                            .read(QUEUE, sent.offset(), 1, TagFilter.all())
                                            .messages())
                                    .extracting(StoredMessage::bodyAsString)
                                    .containsExactly(sender + "/" + i);
                        }
                    }))
                    .toList();
            for (Background sender : senders) {
                sender.join();
            }
            assertThat(mq.store().maxOffset(QUEUE)).isEqualTo(800);
            assertSound(mq);
        }
    }

    private static void assertPermitted(boolean permitted, Executable call) {
        if (permitted) {
            assertDoesNotThrow(call);
        } else {
            assertThat(assertThrows(NotPermittedException.class, call)).hasMessageContaining(TOPIC);
        }
    }
}
