package io.pocketmq.usage;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import io.pocketmq.admin.ScheduledMessage;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.store.Durability;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.OffsetStore;
import io.pocketmq.store.ReadResult;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The calls that outside programs are written against. They must go on compiling exactly as they stand here. */
@Timeout(180)
class PromisedCallsTest {
    private final Message message =
            Message.builder("orders").key("order-17").tag("A").body("text").build();

    @TempDir
    Path dir;

    @Test
    void sendAndReceive() {
        try (PocketMQ mq = PocketMQ.open(dir.resolve(Path.of("data")))) {
            mq.admin().createTopic("orders", 8);

            Message message = Message.builder("orders")
                    .key("order-17")
                    .tag("paid")
                    .property("region", "eu")
                    .body("text")
                    .build();
            SendResult sent = mq.producer().send(message);
            mq.producer().sendAll(List.of(message, message));

            List<List<Object>> handled = new CopyOnWriteArrayList<>();
            PushConsumer billing = mq.consumer("billing")
                    .subscribe("orders", TagFilter.of("created || paid"))
                    .ordering(Ordering.QUEUE)
                    .concurrency(4)
                    .startFrom(StartPosition.earliest())
                    .retry(RetryPolicy.fixed(Duration.ofSeconds(1), 5))
                    .start(delivery -> {
                        StoredMessage m = delivery.message();
                        int attempt = delivery.attempt();
                        delivery.send(Message.builder("invoices").body(m.body()).build());
                        handled.add(
                                List.of(m.id(), m.queue(), m.offset(), m.key(), m.tag(), m.bodyAsString(), attempt));
                    });
            Fixture.await().until(() -> handled.size() == 3);
            billing.close();

            assertThat(handled.get(0))
                    .containsExactly(sent.id(), sent.queue(), sent.offset(), "order-17", "paid", "text", 1);
            assertThat(Fixture.stored(mq.admin(), mq.store(), "invoices")).hasSize(3);
        }
    }

    @Test
    @SuppressWarnings("CanonicalDuration") // The call is promised with these words.
    void theBuilderAndTheTypesOfAMessagesParts() {
        Instant now = Instant.parse("2030-01-01T00:00:00Z");
        InstantSource instantSource = InstantSource.fixed(now);
        try (Broker broker = PocketMQ.builder()
                .directory(dir)
                .durability(Durability.SYNC)
                .segmentBytes(1 << 20)
                .clock(instantSource)
                .retention(Retention.ofAge(Duration.ofHours(72)).withMaxBytes(64L << 20))
                .open()) {
            broker.producer()
                    .send(Message.builder("orders")
                            .body(ByteBuffer.wrap(new byte[] {7}))
                            .build());
            StoredMessage m = broker.consumer("g")
                    .subscribe("orders")
                    .pull()
                    .poll(1, Duration.ofMinutes(1))
                    .get(0);
            String key = m.key();
            String tag = m.tag();
            byte[] body = m.body();
            MessageQueue queue = m.queue();
            long offset = m.offset();
            Instant storedAt = m.storedAt();

            assertThat(Arrays.asList(key, tag, body, queue.topic(), offset, storedAt))
                    .containsExactly(null, null, new byte[] {7}, "orders", 0L, now);
            assertThat(MessageId.parse(m.id().toString())).isEqualTo(m.id());
        }
    }

    @Test
    void plainSubscribeAndPull() {
        try (PocketMQ mq = PocketMQ.inMemory()) {
            List<Delivery> deliveries = new CopyOnWriteArrayList<>();
            MessageHandler handler = deliveries::add;
            mq.subscribe("orders", handler);
            mq.producer().send(message);
            Fixture.await().until(() -> deliveries.size() == 1);

            PullConsumer consumer = mq.consumer("g").subscribe("orders").pull();
            List<StoredMessage> polled = consumer.poll(10, Duration.ofMinutes(1));
            consumer.rewind();
            assertThat(consumer.poll(10, Duration.ofMinutes(1))).hasSize(1).isEqualTo(polled);
            consumer.commit();
            assertThat(mq.admin().lag("g").total()).isZero();
        }
    }

    @Test
    void theFourBuildingBlocks() {
        Instant instant = Instant.EPOCH;
        try (PocketMQ mq = PocketMQ.inMemory()) {
            MessageStore store = mq.store();
            MessageQueue queue = new MessageQueue("orders", 0);
            store.append(queue, message);
            ReadResult read = store.read(queue, 0, 32, TagFilter.all());
            long first = store.minOffset(queue), end = store.maxOffset(queue);
            long at = store.offsetAt(queue, instant);
            store.flush();

            OffsetStore offsets = mq.offsets();
            offsets.commit("billing", queue, read.nextOffset());
            OptionalLong committed = offsets.committed("billing", queue);

            int q = OrderedQueueSelector.murmur2().queueFor("order-17", 8);
            OrderedQueueSelector.javaHash();
            mq.producer().send(message, (msg, queueCount) -> 0);

            boolean a = TagFilter.of("A || B").matches(message);
            boolean b = SqlFilter.of("region = 'eu' AND total > 100").matches(message);

            ByteBuffer buffer = ByteBuffer.allocate(8);
            long appended = store.appender(queue).append(buffer);

            assertThat(read.messages()).hasSize(1);
            assertThat(List.of(first, end, at, appended)).containsExactly(0L, 1L, 0L, 2L);
            assertThat(committed).hasValue(1);
            assertThat(q).isBetween(0, 7);
            assertThat(List.of(a, b)).containsExactly(true, false);
        }
    }

    @Test
    void laterAndInTransactions() {
        try (PocketMQ mq = PocketMQ.inMemory()) {
            Message timeout = Message.builder("orders")
                    .key("order-17")
                    .tag("timeout")
                    .delay(Duration.ofMinutes(30))
                    .build();
            MessageId id = mq.producer().send(timeout).id();
            boolean cancelled = mq.producer().cancel(id);

            mq.producer().checkTransactions("shop", check -> TransactionState.COMMIT);
            try (Transaction tx = mq.producer().prepare("shop", "tx-17", List.of(message, timeout))) {
                List<MessageId> ids = tx.ids();
                tx.commit();

                assertThat(cancelled).isTrue();
                assertThat(mq.admin().findById(ids.get(0))).isPresent();
                assertThat(mq.admin().scheduled(10))
                        .extracting(ScheduledMessage::id)
                        .containsExactly(ids.get(1));
            }
        }
    }

    @Test
    void operatingAndInTests() {
        try (TestMQ test = TestMQ.create()) {
            PocketMQ mq = test.mq();
            Instant instant = test.now().plusSeconds(1);
            mq.producer().send(message);
            mq.consumer("billing").subscribe("orders").retry(RetryPolicy.none()).start(delivery -> {
                throw new IOException("no");
            });
            test.runUntilIdle();
            test.advance(Duration.ofMinutes(30));
            test.powerCut();
            assertThat(test.mq()).isNotSameAs(mq);
            mq = test.mq();

            mq.admin().resizeTopic("orders", 16);
            mq.admin().resetOffsets("billing", "orders", StartPosition.at(instant));
            long behind = mq.admin().lag("billing").total();
            List<DeadLetter> dead = mq.admin().deadLetters("billing", 100);
            mq.admin().redrive("billing", dead.get(0).message().id());
            assertThat(mq.admin().deadLetters("billing", 100)).isEmpty();
            mq.admin().deleteTopic("orders");

            assertThat(behind).isZero();
            assertThat(mq.admin().topics()).isEmpty();
        }
    }
}
