package app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.spring.AutoConfigureTestMQ;
import io.pocketmq.spring.PocketListener;
import io.pocketmq.spring.PocketTemplate;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;

@SpringBootTest(
        classes = {ListenerTest.Listeners.class, Apps.Full.class},
        properties = {
            "spring.autoconfigure.exclude=" + Apps.JPA,
            "spring.jackson.property-naming-strategy=SNAKE_CASE",
            "shop.topics=a, b",
            "shop.wait=7s",
            "pocketmq.groups.placeholders.concurrency=9"
        })
@AutoConfigureTestMQ
class ListenerTest {
    record Order(String orderId, Instant placedAt) {}

    abstract static class Generic<T> {
        final List<Object> seen = new ArrayList<>();

        @PocketListener(group = "generic", topic = "generic")
        void inherited(Map<String, T> value) {
            seen.add(value);
        }
    }

    static class Listeners extends Generic<Order> {
        final List<CompletableFuture<String>> stages = new ArrayList<>();

        @Autowired
        PocketTemplate template;

        @PocketListener(
                group = "billing",
                topic = "orders",
                tags = "created || paid",
                ordering = Ordering.KEY,
                concurrency = 8)
        void bill(Order order) {
            seen.add(order);
        }

        @PocketListener(group = "sql", topic = "prices", sql = "total > 5")
        void expensive(String text, StoredMessage message, Delivery delivery) {
            seen.add(text + " " + message.key() + " " + delivery.attempt());
        }

        @PocketListener(group = "bytes", topic = "bytes")
        void bytes(byte[] body) {
            seen.add(body);
        }

        @PocketListener(
                group = "${shop.group:placeholders}",
                topic = "${shop.topics}",
                retries = 2,
                retryDelay = "${shop.wait}",
                maxRetryDelay = "1m")
        void failing(String text) throws IOException {
            seen.add(text);
            template.send("out", "from " + text);
            throw new IOException("no " + text);
        }

        @PocketListener(group = "batches", topic = "numbers", batchSize = 3, continueAfterDeadLetter = true)
        void batch(List<Integer> numbers) {
            seen.add(numbers);
            template.send("out", "key", numbers);
        }

        @PocketListener(group = "unordered", topic = "any", ordering = Ordering.NONE, concurrency = 1)
        void unordered(List<Integer> numbers) {
            seen.addAll(numbers);
            numbers.forEach(number -> template.send("out", number));
            if (numbers.contains(0)) {
                throw new IllegalStateException();
            }
        }

        @PocketListener(group = "deliveries", topic = "deliveries", retries = 0)
        void deliveries(List<Delivery> deliveries) {
            template.send("out", deliveries.size());
        }

        @PocketListener(group = "async", topic = "async", timeout = "30s", retries = 2)
        CompletionStage<String> later(String text) {
            template.send("out", text);
            stages.add(new CompletableFuture<>());
            return stages.get(stages.size() - 1);
        }

        @PocketListener(group = "reminders", topic = "activity")
        void remind(String user) {
            template.cancelByKey("reminders", user);
            template.schedule("reminders", user, user, Duration.ofHours(1));
        }

        @PocketListener(group = "asserting", topic = "asserting")
        void asserting(String text) {
            assertThat(text).isEqualTo("right");
        }
    }

    private static final Order TEA = new Order("tea", Instant.parse("2026-03-04T05:06:07Z"));

    @Autowired
    TestMQ test;

    @Autowired
    PocketMQ mq;

    @Autowired
    PocketTemplate template;

    @Autowired
    Listeners listeners;

    @BeforeEach
    void forget() {
        listeners.seen.clear();
        listeners.stages.clear();
    }

    private List<String> causes(String group) {
        return mq.admin().deadLetters(group, 10).stream().map(DeadLetter::cause).toList();
    }

    @Test
    void aPayloadPassesTheTagFilterAndComesBackAsItWasSent() {
        template.send(template.message("orders", TEA).tag("paid").build());
        template.send(template.message("orders", new Order("other", Instant.EPOCH))
                .tag("refunded")
                .build());
        template.send("generic", Map.of("first", TEA));
        test.runUntilIdle();

        assertThat(listeners.seen).containsExactlyInAnyOrder(TEA, Map.of("first", TEA));
        assertThat(mq.admin().group("billing").ordering()).isEqualTo(Ordering.KEY);
        assertThat(mq.admin().group("billing").members().get(0).concurrency()).isEqualTo(8);
    }

    @Test
    void theApplicationsOwnJacksonWritesTheBody() {
        template.send("orders", TEA);

        assertThat(Apps.bodies(mq, "orders"))
                .containsExactly("{\"order_id\":\"tea\",\"placed_at\":\"2026-03-04T05:06:07Z\"}");
    }

    @Test
    void textAndBytesAreNotJson() {
        template.send(template.message("prices", "\"thé\"")
                .key("k")
                .property("total", "6")
                .build());
        template.send(template.message("prices", "cheap").property("total", "5").build());
        template.send("bytes", new byte[] {-1, 0});
        test.runUntilIdle();

        assertThat(listeners.seen).containsExactlyInAnyOrder("\"thé\" k 1", new byte[] {-1, 0});
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "null", "{", "[1]", "{} {}", "{\"placed_at\":\"soon\"}"})
    void aBodyThatCannotBeReadIsADeadLetterAtOnce(String body) {
        template.send(template.message("orders", body).tag("paid").build());
        test.runUntilIdle();

        assertThat(listeners.seen).isEmpty();
        assertThat(causes("billing"))
                .singleElement()
                .asString()
                .contains("cannot be read as app.ListenerTest$Order: ", "Listeners.bill(Order)");
    }

    @Test
    void aBodyCannotChooseItsTypeAndMayHaveAByteOrderMark() {
        template.send(template.message("orders", "\uFEFF{\"@class\":\"java.lang.Thread\",\"order_id\":\"x\"}\r\n")
                .tag("paid")
                .build());
        test.runUntilIdle();

        assertThat(listeners.seen).containsExactly(new Order("x", null));
    }

    @Test
    void bytesThatAreNotUtf8AreNotPassedOffAsText() {
        template.send("a", new byte[] {-1});
        test.runUntilIdle();

        assertThat(causes("placeholders")).singleElement().asString().contains("MalformedInputException");
    }

    @Test
    void aFailingListenerIsRetriedByItsSettingsAndSendsNothing() {
        template.send("b", "tea");

        test.advance(Duration.ofSeconds(20));
        assertThat(listeners.seen).hasSize(2);
        test.advance(Duration.ofSeconds(1));

        assertThat(listeners.seen).hasSize(3);
        assertThat(causes("placeholders")).containsExactly("java.io.IOException: no tea");
        assertThat(Apps.bodies(mq, "out")).isEmpty();
        assertThat(mq.admin().group("placeholders").members().get(0).concurrency())
                .isEqualTo(9);
        assertThat(mq.admin().group("placeholders").subscription()).containsOnlyKeys("a", "b");
    }

    @Test
    void anOrderedBatchStopsAtAnUnreadableBodySoNothingIsHandledTwice() {
        Stream.of("1", "2", "x", "3", "4", "5", "6").forEach(body -> template.send("numbers", "key", body));
        test.runUntilIdle();

        assertThat(listeners.seen).containsExactly(List.of(1, 2), List.of(3, 4, 5), List.of(6));
        assertThat(Apps.bodies(mq, "out")).containsExactly("[1,2]", "[3,4,5]", "[6]");
        assertThat(causes("batches")).hasSize(1);
    }

    @Test
    void anUnorderedBatchLeavesOutOnlyTheUnreadableBody() {
        Stream.of("x", "1", "y", "2").forEach(body -> template.send("any", "key", body));
        test.runUntilIdle();

        assertThat(listeners.seen).containsExactlyInAnyOrder(1, 2);
        assertThat(causes("unordered")).hasSize(2);
        assertThat(Apps.bodies(mq, "out")).containsExactlyInAnyOrder("1", "2");
    }

    @Test
    void anUnorderedBatchThatFailsSendsNothing() {
        Stream.of(0, 1, 2).forEach(number -> template.send("any", "key", number));
        test.advance(Duration.ofDays(1));

        assertThat(causes("unordered")).hasSize(1);
        assertThat(Apps.bodies(mq, "out")).containsExactlyInAnyOrder("1", "2");
    }

    @Test
    void aBatchOfDeliveriesMustSayWhichOneSends() {
        template.send("deliveries", "x");
        test.runUntilIdle();

        assertThat(causes("deliveries")).singleElement().asString().contains("call delivery.send(");
    }

    @Test
    void aStageAcknowledgesAndPublishesOnlyWhenItCompletes() {
        template.send("async", "tea");
        test.runUntilIdle();
        listeners.stages.get(0).completeExceptionally(new IOException("first"));
        test.advance(Duration.ofSeconds(1 + 30 + 1));
        assertThat(listeners.stages).hasSize(3);
        assertThat(Apps.bodies(mq, "out")).isEmpty();

        listeners.stages.get(2).complete("done");
        test.runUntilIdle();

        assertThat(mq.admin().lag("async").total()).isZero();
        assertThat(Apps.bodies(mq, "out")).containsExactly("tea");
    }

    @Test
    void aListenerCanPutOffATimer() {
        template.send("activity", "ann");
        test.advance(Duration.ofMinutes(40));
        template.send("activity", "ann");

        test.advance(Duration.ofMinutes(59));
        assertThat(Apps.bodies(mq, "reminders")).isEmpty();
        test.advance(Duration.ofHours(5));
        assertThat(Apps.bodies(mq, "reminders")).containsExactly("ann");
    }

    @Test
    void aFailedAssertionInAListenerFailsTheTest() {
        template.send("asserting", "wrong");

        assertThatThrownBy(test::runUntilIdle)
                .isInstanceOf(AssertionError.class)
                .hasMessageContaining("wrong");
    }

    @Test
    void aBadPayloadIsRefusedWithTheReason() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> template.send("orders", null))
                .withMessageContaining("payload is null");
        assertThatIllegalArgumentException()
                .isThrownBy(
                        () -> template.send("orders", Message.builder("orders").build()))
                .withMessageContaining("send(Message)");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> template.send("orders", "\uD800"))
                .withMessageContaining("cannot be written");
    }
}
