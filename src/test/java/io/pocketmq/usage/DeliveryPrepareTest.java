package io.pocketmq.usage;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.message.Message;
import io.pocketmq.producer.Transaction;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DeliveryPrepareTest {
    private static final int KIB = 1024;

    private final TestMQ test = TestMQ.create(builder -> builder.retention(
                    Retention.ofAge(Duration.ofHours(1)).withMaxBytes(16 << 20))
            .sendHook(message -> message.toBuilder().property("hooked", "yes").build())
            .handleHook((delivery, handler) -> handler.handle(delivery)));
    private final PocketMQ mq = test.mq();

    @AfterEach
    void close() {
        test.close();
    }

    private static void forward(Delivery delivery, String topic) {
        Message next = Message.builder(topic).body(delivery.message().body()).build();
        try (Transaction transaction =
                delivery.prepare("shop", delivery.message().id().toString(), List.of(next))) {
            transaction.commit();
        }
    }

    private void startForwarding(String from, String to, boolean async) {
        ConsumerBuilder member =
                mq.consumer(from).subscribe(from).retry(RetryPolicy.none()).maxHops(3);
        if (async) {
            member.startAsync(delivery -> {
                forward(delivery, to);
                return CompletableFuture.completedFuture(null);
            });
        } else {
            member.start(delivery -> forward(delivery, to));
        }
    }

    private int fill(String topic) {
        Message message = Message.builder(topic).body(new byte[16 * KIB]).build();
        for (int sent = 0; ; sent++) {
            try {
                mq.producer().send(message);
            } catch (StoreFullException e) {
                return sent;
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aFullStoreDrainsThroughHandlersThatPrepareTheirOutput(boolean async) {
        mq.consumer("a").subscribe("a").start(delivery -> {}).close();
        int sent = fill("a");
        List<String> arrived = new ArrayList<>();

        startForwarding("a", "b", async);
        startForwarding("b", "c", async);
        mq.consumer("c")
                .subscribe("c")
                .start(delivery -> arrived.add(delivery.message().property("hooked")));
        test.advance(Duration.ofMinutes(10));

        assertThat(arrived).hasSize(sent).containsOnly("yes");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aHandlerThatFindsNoRoomWaitsForItAndLosesNoAttempt(boolean async) {
        mq.admin().declareTopic("b", 1, Retention.ofAge(Duration.ofHours(1)).withMaxBytes(8 << 20));
        PushConsumer reader = mq.consumer("b").subscribe("b").start(delivery -> {});
        reader.pause();
        int waiting = fill("b");
        mq.producer().send(Message.builder("a").body(new byte[64 * KIB]).build());
        startForwarding("a", "b", async);

        test.advance(Duration.ofMinutes(1));
        assertThat(mq.admin().group("a").pausedBecause().orElseThrow()).contains("quota");
        reader.resume();
        test.advance(Duration.ofMinutes(1));

        assertThat(mq.admin().deadLetters("a", 1)).isEmpty();
        assertThat(mq.admin().group("b").calls()).isEqualTo(waiting + 1);
    }

    @Test
    void aLoopEndsAtTheHopLimit() {
        startForwarding("a", "a", false);
        mq.producer().send(Message.builder("a").build());

        test.runUntilIdle();

        assertThat(mq.admin().status().appended()).isEqualTo(4);
        assertThat(mq.admin().deadLetters("a", 9))
                .singleElement()
                .extracting(DeadLetter::cause)
                .asString()
                .contains("hop limit of 3");
    }

    @Test
    void aCommitStandsThoughTheAttemptFails() {
        mq.consumer("a").subscribe("a").retry(RetryPolicy.none()).start(delivery -> {
            forward(delivery, "b");
            throw new IllegalStateException();
        });
        mq.producer().send(Message.builder("a").body("tea").build());

        test.runUntilIdle();

        assertThat(Fixture.bodies(Fixture.stored(mq.admin(), mq.store(), "b"))).containsExactly("tea");
    }
}
