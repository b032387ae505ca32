package io.pocketmq;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.junit.PocketMQExtension;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.store.Durability;
import io.pocketmq.testing.Recorder;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@ExtendWith(PocketMQExtension.class)
class TestMQTest {
    private final List<String> seen = new ArrayList<>();
    private final MessageHandler note = delivery -> seen.add(delivery.message().bodyAsString());
    private final MessageHandler fail = delivery -> {
        note.handle(delivery);
        throw new IllegalStateException("always");
    };

    @Test
    void handlersRunOnlyWhenAskedAndTimeStandsStill(TestMQ test) {
        Instant start = test.now();
        test.mq().consumer("g").subscribe("t").start(note);
        send(test, "a");
        assertThat(seen).isEmpty();

        test.runUntilIdle();

        assertThat(seen).containsExactly("a");
        assertThat(test.now()).isEqualTo(start);
    }

    @Test
    void timersFireInTimeOrderAndSeeTheirOwnTime(TestMQ test) {
        Instant start = test.now();
        List<Long> minutes = new ArrayList<>();
        test.mq()
                .consumer("g")
                .subscribe("t")
                .start(delivery ->
                        minutes.add(Duration.between(start, test.now()).toMinutes()));
        for (int delay : new int[] {30, 31, 5, 20}) {
            test.mq()
                    .producer()
                    .send(Message.builder("t").delay(Duration.ofMinutes(delay)).build());
        }

        test.advance(Duration.ofMinutes(30));

        assertThat(minutes).containsExactly(5L, 20L, 30L);
        assertThat(test.now()).isEqualTo(start.plus(Duration.ofMinutes(30)));
        assertThatIllegalArgumentException().isThrownBy(() -> test.advance(Duration.ofMillis(-1)));
    }

    @Test
    void aHandlerThatFailsForEverIsRetriedOnlyAsTimePasses(TestMQ test) {
        test.mq().consumer("g").subscribe("t").start(fail);
        send(test, "a");

        test.runUntilIdle();
        assertThat(seen).hasSize(1);

        test.advance(Duration.ofSeconds(10));
        assertThat(seen).hasSize(11);
    }

    @ParameterizedTest
    @EnumSource
    void failingForEverWithNoDelayDoesNotHangEither(Ordering ordering, TestMQ test) {
        test.mq()
                .consumer("g")
                .subscribe("t")
                .ordering(ordering)
                .retry(RetryPolicy.fixed(Duration.ZERO, Integer.MAX_VALUE))
                .start(delivery -> {
                    assertThat(delivery.attempt()).as("attempts in no time").isLessThan(200_000);
                    fail.handle(delivery);
                });
        send(test, "a");

        test.runUntilIdle();

        assertThat(seen).isNotEmpty();
    }

    @Test
    void aHandlersAssertionErrorFailsTheTestInsteadOfCausingARetry(TestMQ test) {
        AssertionError error = new AssertionError("wrong total");
        test.mq().consumer("g").subscribe("t").start(delivery -> {
            note.handle(delivery);
            throw error;
        });
        send(test, "a");

        assertThatThrownBy(() -> test.advance(Duration.ofMinutes(1))).isSameAs(error);
        assertThat(seen).hasSize(1);
    }

    @ParameterizedTest
    @EnumSource
    void deliveringTwiceRepeatsSideEffectsButNotAHandlersSends(Ordering ordering, TestMQ test) {
        test.deliverTwice(true);
        test.mq().consumer("g").subscribe("t").ordering(ordering).start(delivery -> {
            note.handle(delivery);
            delivery.send(Message.builder("out").body(delivery.message().body()).build());
        });
        send(test, "a");
        test.runUntilIdle();

        test.deliverTwice(false);
        send(test, "b");
        test.runUntilIdle();

        assertThat(seen).containsExactly("a", "a", "b");
        Recorder.of(test, "out").assertBodies("a", "b");
    }

    @Test
    void aPowerCutLosesOnlyWhatWasNotForced(TestMQ test) {
        PocketMQ before = test.mq();
        send(test, "forced in the background");
        test.advance(Duration.ofMillis(500));
        send(test, "still in the page cache");

        test.powerCut();

        Recorder.of(test, "t").assertBodies("forced in the background");
        assertThat(test.mq().admin().recovery().cleanStop()).isFalse();
        assertThatIllegalStateException()
                .isThrownBy(() -> before.producer().send(Message.builder("t").build()));
    }

    @Test
    void settingsOutliveAPowerCut() {
        try (TestMQ test = TestMQ.create(builder -> builder.durability(Durability.SYNC))) {
            send(test, "a");
            test.powerCut();
            send(test, "b");
            test.powerCut();

            Recorder.of(test, "t").assertBodies("a", "b");
        }
    }

    @Test
    void aRestartKeepsMessagesOffsetsTimersAndTheTime(TestMQ test) {
        test.mq().consumer("g").subscribe("t").start(note);
        send(test, "a");
        test.mq()
                .producer()
                .send(Message.builder("t")
                        .body("later")
                        .delay(Duration.ofHours(2))
                        .build());
        test.advance(Duration.ofHours(1));
        Instant stopped = test.now();

        test.restart();
        assertThat(test.now()).isEqualTo(stopped);
        test.mq().consumer("g").subscribe("t").start(note);
        test.advance(Duration.ofHours(1));

        assertThat(seen).containsExactly("a", "later");
        assertThat(test.mq().admin().recovery().cleanStop()).isTrue();
    }

    @Test
    void noThreadIsStartedWhateverTheConsumerAsksFor() {
        Set<Thread> threads = new HashSet<>();
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        try (TestMQ test = TestMQ.create(builder -> builder.durability(Durability.SYNC))) {
            test.mq().consumer("g").subscribe("t").concurrency(8).start(d -> threads.add(Thread.currentThread()));
            test.mq().subscribe("t", d -> threads.add(Thread.currentThread()));
            test.mq().admin().watchLag(Duration.ofSeconds(1), lag -> threads.add(Thread.currentThread()));
            var sent = test.mq().producer().sendAsync(Message.builder("t").build());
            test.advance(Duration.ofMinutes(1));

            assertThat(sent).isCompleted();
            assertThat(threads).containsExactly(Thread.currentThread());
            assertThat(Thread.getAllStackTraces().keySet())
                    .filteredOn(thread -> !before.contains(thread))
                    .extracting(Thread::getName)
                    .noneMatch(name -> name.contains("pocketmq"));
        }
    }

    @Test
    void aPollThatWaitsMovesTheClockItself(TestMQ test) {
        Instant start = test.now();
        var consumer = test.mq().consumer("g").subscribe("t").pull();
        test.mq()
                .store()
                .append(
                        new MessageQueue("t", 0),
                        Message.builder("t").delay(Duration.ofHours(3)).build());

        assertThat(consumer.poll(1, Duration.ofHours(1))).isEmpty();
        assertThat(test.now()).isEqualTo(start.plus(Duration.ofHours(1)));
        assertThat(consumer.poll(1, Duration.ofDays(1))).hasSize(1);
        assertThat(test.now()).isEqualTo(start.plus(Duration.ofHours(3)));
    }

    private static void send(TestMQ test, String body) {
        test.mq().producer().send(Message.builder("t").body(body).build());
    }
}
