package io.pocketmq.usage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Lease;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionState;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;

class CancelByKeyTest extends OnVirtualTime {
    private static final String TIMEOUTS = "timeouts";

    private static Message timeout(String key, String body, int minutes) {
        return Message.builder(TIMEOUTS)
                .key(key)
                .body(body)
                .delay(ofMinutes(minutes))
                .build();
    }

    private List<String> released() {
        test.advance(ofDays(1));
        return bodies(stored(TIMEOUTS));
    }

    @Test
    void itCancelsOnlyTheScheduledMessagesOfThatTopicAndKeyAndThatIsDurable() {
        producer()
                .sendAll(List.of(
                        timeout("a", "due", 1),
                        timeout("a", "late", 9),
                        timeout("a", "soon", 5),
                        timeout("b", "other key", 5)));
        producer().send(message("a other topic").delay(ofMinutes(5)).build());
        Transaction undecided = producer().prepare("shop", "tx", List.of(timeout("a", "prepared", 5)));
        test.advance(ofMinutes(1));
        assertThat(admin().scheduled(TIMEOUTS, "a", 9))
                .extracting(one -> one.message().bodyAsString())
                .containsExactly("soon", "late");
        assertThat(admin().scheduled(TIMEOUTS, "a", 1)).hasSize(1);

        assertThat(producer().cancelByKey(TIMEOUTS, "a")).isEqualTo(2);
        assertThat(producer().cancelByKey(TIMEOUTS, "a")).isZero();
        assertThat(producer().cancelByKey("nowhere", "a")).isZero();
        undecided.close();
        test.powerCut();
        admin().resolveTransaction("shop", "tx", TransactionState.COMMIT);

        assertThat(released()).containsExactlyInAnyOrder("due", "other key", "prepared");
        assertThat(bodies(stored(TOPIC))).containsExactly("a other topic");
    }

    @Test
    void itFindsTimersFromACheckpointFromTheLogAndFromATransaction() {
        IntStream.range(0, 3000).forEach(i -> producer().send(timeout("k" + i % 3, "old", 5)));
        test.restart();
        producer().prepare("shop", "tx", List.of(timeout("k1", "committed", 5))).commit();
        mq().store().flush();
        test.powerCut();
        producer().send(timeout("k1", "new", 5));

        assertThat(producer().cancelByKey(TIMEOUTS, "k1")).isEqualTo(1002);
        assertThat(released()).hasSize(2000);
    }

    @Test
    void keysWithTheSameHashAreToldApart() {
        Map<Integer, String> byHash = new HashMap<>();
        String second = IntStream.range(0, Integer.MAX_VALUE)
                .mapToObj(i -> "order-" + i + "-" + i * 31L)
                .filter(key -> byHash.putIfAbsent(Utils.murmur2(key.getBytes(UTF_8)), key) != null)
                .findFirst()
                .orElseThrow();
        String first = byHash.get(Utils.murmur2(second.getBytes(UTF_8)));
        producer().sendAll(List.of(timeout(first, "first", 5), timeout(second, "second", 5)));
        member().start(delivery -> delivery.cancelByKey(TIMEOUTS, first));

        assertThat(admin().scheduled(TIMEOUTS, second, 9)).hasSize(1);
        assertThat(producer().cancelByKey(TIMEOUTS, first)).isOne();
        send("a1");

        assertThat(released()).containsExactly("second");
    }

    @Test
    void aHandlersCancellationCountsOnlyWithItsAcknowledgement() {
        producer().send(timeout("a", "timeout", 30));
        test.restart();
        member().retry(RetryPolicy.fixed(ofMinutes(1), 3)).start(delivery -> {
            delivery.cancelByKey(TIMEOUTS, "a");
            delivery.cancelByKey(TIMEOUTS, "a");
            if (delivery.attempt() == 1) {
                throw new IOException("not yet");
            }
        });
        send("a1");

        test.runUntilIdle();
        assertThat(admin().status().scheduled()).isOne();
        assertThat(released()).isEmpty();
        assertThat(lag().total()).isZero();
    }

    @Test
    void aHandlerCanReplaceATimerAndTakesBackItsOwnEarlierOnes() {
        producer().send(timeout("a", "stored", 30));
        member().start(delivery -> {
            delivery.send(timeout("a", "taken back", 30));
            delivery.send(timeout("a", "at once", 0));
            delivery.cancelByKey(TIMEOUTS, "a");
            delivery.send(timeout("a", "replacement", 30));
        });
        send("a1");

        assertThat(released()).containsExactly("at once", "replacement");
    }

    @Test
    void inABatchALaterMessageCancelsWhatAnEarlierOneScheduled() {
        send("a created", "b created", "a paid", "a created again");
        member().startBatch(9, batch -> {
            for (Delivery delivery : batch) {
                StoredMessage event = delivery.message();
                if (event.bodyAsString().endsWith("paid")) {
                    delivery.cancelByKey(TIMEOUTS, event.key());
                } else {
                    delivery.send(timeout(event.key(), event.bodyAsString(), 30));
                }
            }
        });

        assertThat(released()).containsExactlyInAnyOrder("b created", "a created again");
    }

    @Test
    void aLeaseThatHasRunOutCancelsNothing() {
        producer().send(timeout("a", "timeout", 30));
        send("a1");
        Lease lease =
                member().receiver().receive(1, Duration.ZERO, ofSeconds(1)).get(0);
        lease.cancelByKey(TIMEOUTS, "a");
        test.advance(ofSeconds(2));

        assertThat(lease.ack()).isFalse();
        assertThatIllegalStateException().isThrownBy(() -> lease.cancelByKey(TIMEOUTS, "a"));
        assertThat(released()).containsExactly("timeout");
    }

    @Test
    void aKeyThatNoMessageCanHaveIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> producer().cancelByKey(TIMEOUTS, "k".repeat(1025)))
                .withMessageContainingAll("1025", "1024");
    }

    @Test
    void aHandlerCanReplaceATimerAtTheCapOnHeldMessages() {
        startOver(1, builder -> builder.maxHeldMessages(1));
        producer().send(timeout("a", "stored", 30));
        member().start(delivery -> {
            delivery.cancelByKey(TIMEOUTS, "a");
            delivery.send(timeout("a", "replacement", 30));
        });
        send("a1");

        assertThat(released()).containsExactly("replacement");
    }

    @Test
    void anAsynchronousHandlerCanCancelUnderAHook() {
        startOver(1, builder -> builder.handleHook((delivery, handler) -> handler.handle(delivery)));
        mq().producer()
                .send(Message.builder("timeouts")
                        .key("k")
                        .delay(Duration.ofHours(1))
                        .build());
        member().startAsync(delivery -> {
            delivery.cancelByKey("timeouts", "k");
            return CompletableFuture.completedFuture(null);
        });
        send("a1");

        run();

        assertThat(mq().admin().scheduled(1)).isEmpty();
    }

    @Test
    void aHandlersCancellationCoversWhatItPreparedBeforeAndNotAfter() {
        Message.Builder timeout = Message.builder("timeouts").key("k").delay(ofMinutes(1));
        producer().send(timeout.body("stored").build());
        member().start(delivery -> {
            delivery.prepare("shop", "1", List.of(timeout.body("before").build()))
                    .commit();
            delivery.cancelByKey("timeouts", "k");
            delivery.prepare("shop", "2", List.of(timeout.body("after").build()))
                    .commit();
        });
        send("a1");

        test.advance(ofMinutes(2));

        assertThat(bodies(stored("timeouts"))).containsExactly("after");
    }
}
