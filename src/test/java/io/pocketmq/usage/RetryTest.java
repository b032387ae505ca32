package io.pocketmq.usage;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RetryTest extends OnVirtualTime {
    /** Fails one message for ever, and returns the seconds between its attempts. */
    private List<Long> waitsOf(ConsumerBuilder member, Duration watched) {
        List<Instant> calls = new ArrayList<>();
        member.start(delivery -> {
            calls.add(test.now());
            assertThat(delivery.attempt()).isEqualTo(calls.size());
            throw new IOException("the database is away");
        });
        send("a1");
        test.advance(watched);
        return IntStream.range(1, calls.size())
                .mapToObj(i -> Duration.between(calls.get(i - 1), calls.get(i)).toSeconds())
                .toList();
    }

    @Test
    void queueOrderRetriesEverySecondWithoutLimitByDefault() {
        assertThat(waitsOf(member(), ofSeconds(100))).hasSize(100).containsOnly(1L);
        assertThat(dead()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"KEY", "NONE"})
    void theOtherOrderingsClimbTheLadderByDefault(Ordering ordering) {
        assertThat(waitsOf(member().ordering(ordering), ofHours(24)))
                .containsExactly(
                        10L, 30L, 60L, 120L, 180L, 240L, 300L, 360L, 420L, 480L, 540L, 600L, 1200L, 1800L, 3600L,
                        7200L);
        assertThat(dead()).extracting(DeadLetter::attempts).containsExactly(17);
    }

    @ParameterizedTest
    @EnumSource
    void anExponentialPolicyDoublesUpToItsCap(Ordering ordering) {
        RetryPolicy policy = RetryPolicy.exponential(ofSeconds(2), ofSeconds(20), 6);

        assertThat(waitsOf(member().ordering(ordering).retry(policy), ofHours(1)))
                .containsExactly(2L, 4L, 8L, 16L, 20L, 20L);
    }

    @ParameterizedTest
    @EnumSource
    void aPolicyOfNoneMakesADeadLetterOfTheFirstFailure(Ordering ordering) {
        assertThat(waitsOf(member().ordering(ordering).retry(RetryPolicy.none()), ofHours(1)))
                .isEmpty();
        assertThat(dead()).singleElement().satisfies(letter -> {
            assertThat(letter.attempts()).isOne();
            assertThat(letter.cause()).contains("IOException", "the database is away");
        });
    }

    @Test
    void inQueueOrderAFailureHoldsUpItsQueueAndNoOther() {
        startOver(2);
        append(Q0, 0, 2);
        append(Q1, 2, 4);
        member().concurrency(1).prefetch(2, 1 << 20).start(failingOn("0"));

        assertThat(run()).containsExactlyInAnyOrder("0", "2", "3");
        assertThat(run(ofSeconds(2))).containsExactly("0", "0");
        assertThat(committed(Q0)).isZero();
    }

    @Test
    void inKeyOrderAFailureHoldsUpOnlyItsKey() {
        send("a1", "a2", "b1", "a3", "b2");
        member().ordering(Ordering.KEY).start(delivery -> {
            note(delivery);
            if (delivery.message().offset() == 0 && delivery.attempt() == 1) {
                throw new IOException("not yet");
            }
        });

        assertThat(run()).containsExactlyInAnyOrder("a1", "b1", "b2");
        assertThat(lag().retrying()).isOne();
        assertThat(lag().parked()).isEqualTo(2);
        assertThat(committed(Q0)).isEqualTo(5);
        assertThat(run(ofMillis(9999))).isEmpty();
        assertThat(run(ofMillis(1))).containsExactly("a1", "a2", "a3");
        assertThat(admin().status().held()).isZero();
    }

    @Test
    void aKeyIsBlockedOnlyInItsOwnTopicAndNotByAnotherWithTheSameHash() {
        member().subscribe("refunds").ordering(Ordering.KEY).start(failingOn("bad"));
        producer().send(Message.builder(TOPIC).key("Aa").body("bad").build());
        producer().send(Message.builder(TOPIC).key("BB").body("same hash").build());
        producer().send(Message.builder("refunds").key("Aa").body("other topic").build());

        assertThat(run()).containsExactlyInAnyOrder("bad", "same hash", "other topic");
    }

    @Test
    void inKeyOrderMessagesWithoutAKeyDoNotWaitForEachOther() {
        append(Q0, 0, 3);
        member().ordering(Ordering.KEY).start(failingOn("0"));

        assertThat(run()).containsExactlyInAnyOrder("0", "1", "2");
    }

    @Test
    void withoutOrderAFailureHoldsUpNothing() {
        send("a1", "a2");
        member().ordering(Ordering.NONE).start(failingOn("a1"));

        assertThat(run()).containsExactlyInAnyOrder("a1", "a2");
        assertThat(lag().parked()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void aRetryIsTheSameMessageAndGoesToItsGroupAlone(Ordering ordering) {
        List<StoredMessage> attempts = new ArrayList<>();
        mq().consumer("audit").subscribe(TOPIC).start(this::note);
        member().ordering(ordering).retry(RetryPolicy.fixed(ofSeconds(5), 2)).start(delivery -> {
            attempts.add(delivery.message());
            throw new IOException("no");
        });
        Message sent = message("a1").tag("paid").property("region", "eu").build();
        producer().send(sent);

        assertThat(run(ofMinutes(1))).containsExactly("a1");
        assertThat(stored(TOPIC)).hasSize(1);
        attempts.add(dead().get(0).message());
        StoredMessage original = stored(TOPIC).get(0);
        assertThat(attempts).hasSize(4).allSatisfy(attempt -> {
            assertThat(attempt).isEqualTo(original);
            assertThat(attempt.storedAt()).isEqualTo(original.storedAt());
            assertThat(Message.builder(TOPIC).content(attempt).build()).isEqualTo(sent);
        });
    }

    @ParameterizedTest
    @EnumSource
    void aHandlerCanChooseItsDelayAndThatCountsAgainstTheLimit(Ordering ordering) {
        member().ordering(ordering).retry(RetryPolicy.fixed(ofSeconds(1), 1)).start(delivery -> {
            note(delivery);
            delivery.retryAfter(ofMinutes(7));
        });
        send("a1");

        assertThat(run(ofMinutes(7).minusMillis(1))).containsExactly("a1");
        assertThat(run(ofMillis(1))).containsExactly("a1");
        assertThat(dead()).extracting(DeadLetter::attempts).containsExactly(2);
    }

    @ParameterizedTest
    @EnumSource
    void attemptsAndTheBackoffSurviveARestart(Ordering ordering) {
        Runnable join = () -> member().ordering(ordering)
                .retry(RetryPolicy.fixed(ofMinutes(10), 2))
                .start(delivery -> {
                    seen.add("attempt " + delivery.attempt());
                    throw new IOException("failure " + delivery.attempt());
                });
        send("a1");
        join.run();
        assertThat(run(ofMinutes(15))).containsExactly("attempt 1", "attempt 2");

        test.restart();
        join.run();
        assertThat(run(ofMinutes(4))).isEmpty();
        assertThat(run(ofMinutes(1))).containsExactly("attempt 3");

        test.restart();
        assertThat(dead()).singleElement().satisfies(letter -> {
            assertThat(letter.attempts()).isEqualTo(3);
            assertThat(letter.cause()).contains("failure 3");
        });
    }

    @ParameterizedTest
    @EnumSource
    void aWaitingRetryPassesToTheQueuesNextOwner(Ordering ordering) {
        send("a1", "a2");
        PushConsumer first = member().ordering(ordering).start(failingOn("a1", "a2"));
        test.runUntilIdle();
        first.close();
        seen.clear();

        member().ordering(ordering).start(this::note);

        assertThat(run(ofMinutes(1))).containsExactly("a1", "a2");
    }

    @ParameterizedTest
    @EnumSource
    void switchingRetriesOffGivesALastAttemptAndLetsTheRestFlow(Ordering ordering) {
        member().ordering(ordering).retry(RetryPolicy.fixed(ofHours(1), 100)).start(failingOn("a1", "c1", "e1"));
        send("a1");
        assertThat(run()).containsExactly("a1");

        admin().setRetriesEnabled(GROUP, false);
        send("b1", "c1", "d1");

        assertThat(run()).containsExactlyInAnyOrder("a1", "b1", "c1", "d1");
        assertThat(dead())
                .extracting(letter -> letter.message().bodyAsString(), DeadLetter::attempts)
                .containsExactlyInAnyOrder(tuple("a1", 2), tuple("c1", 1));

        admin().setRetriesEnabled(GROUP, true);
        send("e1");
        assertThat(run(ofHours(2))).containsExactly("e1", "e1", "e1");
    }

    @Test
    void theRetriesSwitchSurvivesAPowerCutAndANewMember() {
        member().start(this::note);
        admin().setRetriesEnabled(GROUP, false);

        test.powerCut();
        member().ordering(Ordering.KEY).start(this::note);

        assertThat(admin().group(GROUP).retriesEnabled()).isFalse();
    }

    @Test
    void aChangeOfOrderingStillDeliversWhatWasHeldInOrder() {
        send("a1", "a2");
        PushConsumer byKey = member().ordering(Ordering.KEY).start(failingOn("a1"));
        assertThat(run()).containsExactly("a1");
        byKey.close();
        send("a3");

        member().ordering(Ordering.QUEUE).start(this::note);

        assertThat(run(ofMinutes(1))).containsExactly("a1", "a2", "a3");
    }

    @Test
    void aMessageRetriedInPlaceIsDeliveredOnceAfterAChangeOfOrdering() {
        send("a1", "a2");
        PushConsumer byQueue = member().start(failingOn("a1"));
        assertThat(run()).containsExactly("a1");
        byQueue.close();

        member().ordering(Ordering.KEY).start(this::note);

        assertThat(run(ofMinutes(1))).containsExactly("a1", "a2");
        assertThat(lag().total()).isZero();
    }
}
