package io.pocketmq;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionState;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The half of {@link BrokerContract} that is about sending, and what both halves stand on. */
public abstract class ProducerContract {
    protected final String topic = "topic-" + UUID.randomUUID();
    protected final String group = "group-" + UUID.randomUUID();
    protected final List<StoredMessage> received = new CopyOnWriteArrayList<>();
    protected Broker broker;
    protected Producer producer;

    /** Opens a broker that creates a topic at its first send. */
    protected abstract Broker open() throws Exception;

    @BeforeEach
    final void openBroker() throws Exception {
        broker = open();
        producer = broker.producer();
    }

    @AfterEach
    final void closeBroker() {
        broker.close();
    }

    /** Outlasts a stale queue lock on RocketMQ, which takes a minute to run out. */
    protected static ConditionFactory eventually() {
        return Awaitility.await()
                .dontCatchUncaughtExceptions()
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(20))
                .atMost(Duration.ofMinutes(4));
    }

    /** Starts a message whose key puts it in line with all the others that start here. */
    protected final Message.Builder inLine(String body) {
        return Message.builder(topic).key("key").body(body);
    }

    protected final ConsumerBuilder member() {
        return broker.consumer(group).subscribe(topic);
    }

    protected final void collect(Delivery delivery) {
        received.add(delivery.message());
    }

    protected static List<String> bodies(List<StoredMessage> messages) {
        return messages.stream().map(StoredMessage::bodyAsString).toList();
    }

    protected final void awaitBodies(String... expected) {
        eventually().untilAsserted(() -> assertThat(received).hasSizeGreaterThanOrEqualTo(expected.length));
        assertThat(bodies(received)).containsExactly(expected);
    }

    final void sendInLine(String... bodies) {
        for (String body : bodies) {
            producer.send(inLine(body).build());
        }
    }

    @Test
    final void aMessageArrivesAsItWasSentAndWhereTheResultSaid() {
        byte[] body = new byte[100_000];
        new Random(1).nextBytes(body);
        Message full = Message.builder(topic)
                .key("order 17 é")
                .tag("paid in €")
                .property("region", " eu\nwest ")
                .property("名前", "😀")
                .body(body)
                .build();
        Map<MessageId, SendResult> results = new HashMap<>();
        Map<MessageId, Message> sent = new HashMap<>();
        for (Message message : List.of(full, Message.builder(topic).build())) {
            SendResult result = producer.send(message);
            results.put(result.id(), result);
            sent.put(result.id(), message);
        }

        member().start(this::collect);

        eventually().until(() -> received.size() == 2);
        for (StoredMessage arrived : received) {
            Message message = sent.remove(arrived.id());
            assertThat(arrived.key()).isEqualTo(message.key());
            assertThat(arrived.tag()).isEqualTo(message.tag());
            assertThat(arrived.properties()).isEqualTo(message.properties());
            assertThat(arrived.body()).isEqualTo(message.body());
            assertThat(arrived.queue()).isEqualTo(results.get(arrived.id()).queue());
            assertThat(arrived.offset()).isEqualTo(results.get(arrived.id()).offset());
        }
    }

    @Test
    final void keysAndSelectorsChooseTheQueue() {
        for (String key : List.of("21", "foobar", "abc", "a-little-bit-long-string")) {
            assertThat(producer.send(Message.builder(topic).key(key).build()).queue())
                    .isEqualTo(new MessageQueue(
                            topic, OrderedQueueSelector.murmur2().queueFor(key, 4)));
        }
        Message keyless = Message.builder(topic).build();
        assertThat(IntStream.range(0, 4).map(i -> producer.send(keyless).queue().id()))
                .containsExactlyInAnyOrder(0, 1, 2, 3);
        assertThat(producer.send(keyless, (message, count) -> count - 1).queue().id())
                .isEqualTo(3);
        assertThatIllegalArgumentException().isThrownBy(() -> producer.send(keyless, (message, count) -> count));
    }

    @Test
    final void oneThreadsSendsKeepTheirOrderHoweverTheyAreMade() {
        sendInLine("0");
        List<CompletableFuture<SendResult>> futures = IntStream.range(1, 50)
                .mapToObj(i -> producer.sendAsync(inLine("" + i).build()))
                .toList();
        List<SendResult> batch =
                producer.sendAll(List.of(inLine("50").build(), inLine("51").build()));
        Thread.currentThread().interrupt();
        sendInLine("52");
        assertThat(Thread.interrupted()).isTrue();

        member().start(this::collect);

        awaitBodies(IntStream.range(0, 53).mapToObj(Integer::toString).toArray(String[]::new));
        assertThat(futures.get(48).join().id()).isEqualTo(received.get(49).id());
        assertThat(batch).extracting(SendResult::offset).containsExactly(50L, 51L);
        assertThat(batch)
                .extracting(SendResult::id)
                .containsExactly(received.get(50).id(), received.get(51).id());
    }

    @Test
    final void aDelayedMessageIsNeverEarlyAndKeepsItsId() {
        Instant due = Instant.now().plusMillis(1500);
        SendResult sent =
                producer.send(inLine("later").delay(Duration.ofMillis(1500)).build());
        SendResult past = producer.send(inLine("now").deliverAt(Instant.EPOCH).build());
        Map<MessageId, Instant> arrivals = new ConcurrentHashMap<>();
        member().start(delivery -> arrivals.put(delivery.message().id(), Instant.now()));

        eventually().untilAsserted(() -> assertThat(arrivals).containsOnlyKeys(sent.id(), past.id()));
        assertThat(sent.isScheduled()).isTrue();
        assertThat(past.isScheduled()).isFalse();
        assertThat(arrivals.get(sent.id())).isAfterOrEqualTo(due.minusMillis(1));
        assertThat(producer.cancel(sent.id())).isFalse();
    }

    @Test
    final void aCancelledMessageNeverArrives() {
        sendInLine("creates the topic");
        member().start(this::collect);
        Instant due;
        MessageId id;
        // On a busy machine a cancel can come too late, and then says so.
        Duration delay = Duration.ofSeconds(1);
        do {
            delay = delay.multipliedBy(2);
            assertThat(delay).isLessThan(Duration.ofMinutes(1));
            due = Instant.now().plus(delay);
            id = producer.send(inLine("cancelled").deliverAt(due).build()).id();
        } while (!producer.cancel(id));

        assertThat(producer.cancel(id)).isFalse();
        producer.send(inLine("due after it").deliverAt(due.plusMillis(300)).build());
        eventually().until(() -> bodies(received).contains("due after it"));
        assertThat(received).extracting(StoredMessage::id).doesNotContain(id);
    }

    @Test
    final void aTransactionsMessageAppearsOnlyIfAndWhenItIsCommitted() {
        Transaction dropped =
                producer.prepare(group, "tx-1", List.of(inLine("dropped").build()));
        Transaction kept =
                producer.prepare(group, "tx-2", List.of(inLine("kept").build()));
        assertThatIllegalStateException()
                .isThrownBy(() ->
                        producer.prepare(group, "tx-2", List.of(inLine("again").build())));
        sendInLine("plain");

        dropped.rollback();
        kept.commit();
        kept.commit();
        sendInLine("last");

        assertThatIllegalStateException().isThrownBy(dropped::commit);
        assertThatIllegalStateException().isThrownBy(kept::rollback);
        member().start(this::collect);
        eventually().until(() -> received.size() >= 3);
        assertThat(bodies(received))
                .startsWith("plain", "kept")
                .contains("last")
                .doesNotContain("dropped");
        assertThat(kept.ids()).containsExactly(received.get(1).id());
    }

    @Test
    final void anUndecidedTransactionIsCheckedBackUntilItIsAnswered() {
        Message message = inLine("in doubt").tag("t").property("p", "v").build();
        Transaction stillOpen =
                producer.prepare(group, "open", List.of(inLine("open").build()));
        Transaction undecided = producer.prepare(group, "closed", List.of(message));
        undecided.close();
        List<PendingTransaction> asked = new CopyOnWriteArrayList<>();
        member().start(this::collect);

        producer.checkTransactions(group, pending -> {
            asked.add(pending);
            if (asked.size() == 1) {
                throw new IOException("the database is down");
            }
            return TransactionState.COMMIT;
        });

        eventually().until(() -> !received.isEmpty());
        assertThat(received)
                .extracting(StoredMessage::id)
                .containsOnly(undecided.ids().get(0));
        assertThat(asked).hasSizeGreaterThan(1).allSatisfy(pending -> {
            assertThat(pending.group()).isEqualTo(group);
            assertThat(pending.transactionId()).isEqualTo("closed");
            assertThat(pending.ids()).isEqualTo(undecided.ids());
            assertThat(pending.messages()).containsExactly(message);
        });
        stillOpen.commit();
        eventually().until(() -> bodies(received).contains("open"));
    }
}
