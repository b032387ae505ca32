package io.pocketmq.usage;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.admin.StuckHandler;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Lease;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.Receiver;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ReceiverTest extends OnVirtualTime {
    private static final Duration INVISIBLE = ofSeconds(30);
    private static final Message RESULT = Message.builder("out").body("result").build();

    private Receiver receiver(Ordering ordering, int retries) {
        return member().ordering(ordering)
                .retry(RetryPolicy.fixed(ofMinutes(1), retries))
                .receiver();
    }

    private List<Lease> take(Receiver receiver, int max) {
        test.runUntilIdle();
        return receiver.receive(max, Duration.ZERO, INVISIBLE);
    }

    private List<Lease> take(Receiver receiver) {
        return take(receiver, 100);
    }

    private Lease takeOnly(Receiver receiver, String body, int attempt) {
        List<Lease> leases = take(receiver);
        assertThat(leases)
                .extracting(lease -> lease.message().bodyAsString(), Lease::attempt)
                .containsExactly(tuple(body, attempt));
        return leases.get(0);
    }

    private static List<String> bodiesOf(List<Lease> leases) {
        return bodies(leases.stream().map(Lease::message).toList());
    }

    @ParameterizedTest
    @EnumSource
    void anAckFinishesTheMessageAndPublishesItsSendsInTheSameStep(Ordering ordering) {
        Receiver receiver = receiver(ordering, 0);
        send("a1");
        Lease lease = takeOnly(receiver, "a1", 1);
        lease.send(RESULT);
        assertThat(lease.group()).isEqualTo(GROUP);
        assertThat(stored("out")).isEmpty();
        assertThat(committed(Q0)).isZero();

        assertThat(lease.ack()).isTrue();
        assertThat(bodies(stored("out"))).containsExactly("result");
        assertThat(committed(Q0)).isOne();

        test.advance(ofMinutes(10));
        assertThat(take(receiver)).isEmpty();
        assertThat(dead()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"QUEUE, a1, a2", "KEY, a1 b1, a2", "NONE, a1 a2 b1, ''"})
    void theOrderingSaysWhatCanBeLeasedAtOnce(Ordering ordering, String atFirst, String afterAnAck) {
        send("a1", "a2", "b1");
        Receiver receiver = receiver(ordering, 0);
        Receiver other = receiver(ordering, 0);

        List<Lease> leases = take(receiver);
        assertThat(String.join(" ", bodiesOf(leases))).isEqualTo(atFirst);
        assertThat(take(receiver)).isEmpty();
        assertThat(take(other)).isEmpty();

        assertThat(leases.get(0).ack()).isTrue();
        assertThat(String.join(" ", bodiesOf(take(other)))).isEqualTo(afterAnAck);
    }

    @Test
    void queueOrderLeasesOneMessageOfEachQueue() {
        startOver(2);
        append(Q0, 0, 3);
        append(Q1, 10, 13);

        assertThat(bodiesOf(take(receiver(Ordering.QUEUE, 0)))).containsExactlyInAnyOrder("0", "10");
    }

    @ParameterizedTest
    @EnumSource(names = {"KEY", "NONE"})
    void receiversShareOneQueueAndEachGetsAsManyAsItAsksWhateverItsConcurrency(Ordering ordering) {
        append(Q0, 0, 30);
        ConsumerBuilder builder = member().ordering(ordering).concurrency(1);
        List<Lease> all = new ArrayList<>();
        for (Receiver receiver : List.of(builder.receiver(), builder.receiver(), builder.receiver())) {
            List<Lease> leases = take(receiver, 10);
            assertThat(leases).hasSize(10);
            all.addAll(leases);
        }

        assertThat(bodiesOf(all)).containsExactlyInAnyOrderElementsOf(numbers(0, 30));
        Collections.reverse(all);
        all.forEach(lease -> assertThat(lease.ack()).isTrue());
        assertThat(committed(Q0)).isEqualTo(30);
    }

    @ParameterizedTest
    @EnumSource
    void aLeaseThatRunsOutIsAFailedAttemptAndComesAgainByThePolicy(Ordering ordering) {
        Receiver receiver = receiver(ordering, 1);
        send("a1");
        takeOnly(receiver, "a1", 1);

        test.advance(ofSeconds(89));
        assertThat(take(receiver)).isEmpty();
        test.advance(ofSeconds(3));
        takeOnly(receiver, "a1", 2);

        test.advance(ofSeconds(32));
        assertThat(dead()).extracting(DeadLetter::attempts).containsExactly(2);
        assertThat(dead().get(0).cause()).contains("lease ran out");
    }

    @ParameterizedTest
    @EnumSource
    void settlingALeaseThatRanOutDoesNothingToTheNextLeaseOfItsMessage(Ordering ordering) {
        Receiver receiver = receiver(ordering, 9);
        send("a1");
        List<Lease> lost = new ArrayList<>();
        for (int attempt = 1; attempt <= 3; attempt++) {
            lost.add(takeOnly(receiver, "a1", attempt));
            test.advance(ofMinutes(2));
        }
        Lease current = takeOnly(receiver, "a1", 4);

        assertThat(lost.get(0).extend(INVISIBLE)).isFalse();
        lost.get(0).send(RESULT);
        assertThat(lost.get(0).ack()).isFalse();
        lost.get(1).retryAfter(Duration.ZERO);
        lost.get(2).deadLetter("too late");

        assertThat(admin().awaitCaughtUp(GROUP, Duration.ZERO)).isFalse();
        assertThat(take(receiver)).isEmpty();
        assertThat(current.ack()).isTrue();
        assertThat(dead()).isEmpty();
        assertThat(stored("out")).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void extendingCountsFromNowAndCanAlsoShortenALease(Ordering ordering) {
        Receiver receiver = receiver(ordering, 0);
        send("a1");
        Lease lease = takeOnly(receiver, "a1", 1);
        for (int i = 0; i < 5; i++) {
            test.advance(ofSeconds(29));
            assertThat(lease.extend(INVISIBLE)).isTrue();
        }

        assertThat(lease.extend(ofSeconds(5))).isTrue();
        test.advance(ofSeconds(7));

        assertThat(dead()).hasSize(1);
        assertThat(lease.ack()).isFalse();
    }

    @ParameterizedTest
    @EnumSource(names = {"KEY", "NONE"})
    void leasesThatWereTakenTogetherRunOutSeparately(Ordering ordering) {
        send("a1", "b1", "c1");
        List<Lease> leases = take(receiver(ordering, 0));
        assertThat(leases.get(0).extend(ofMinutes(5))).isTrue();
        assertThat(leases.get(2).ack()).isTrue();

        test.advance(ofMinutes(1));

        assertThat(dead())
                .extracting(DeadLetter::message)
                .containsExactly(leases.get(1).message());
        assertThat(leases.get(0).ack()).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void retryAfterSettlesAtOnceAndItsCountSurvivesARestart(Ordering ordering) {
        send("a1");
        Lease first = takeOnly(receiver(ordering, 1), "a1", 1);
        first.send(RESULT);
        first.retryAfter(ofSeconds(5));

        test.restart();
        Receiver receiver = receiver(ordering, 1);
        assertThat(take(receiver)).isEmpty();
        test.advance(ofSeconds(6));
        takeOnly(receiver, "a1", 2).retryAfter(ofSeconds(5));

        assertThat(dead()).extracting(DeadLetter::attempts).containsExactly(2);
        assertThat(stored("out")).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEY"})
    void aDeadLetterIsReportedParksItsKeyAndIsLeasedAgainWhenRedriven(Ordering ordering) {
        Receiver receiver = member().ordering(ordering)
                .onDeadLetter(letter -> seen.add(letter.cause()))
                .receiver();
        send("a1", "a2");
        takeOnly(receiver, "a1", 1).deadLetter("no address");
        assertThat(take(receiver)).isEmpty();
        assertThat(run()).containsExactly("no address");
        assertThat(lag().parked()).isOne();

        admin().redriveAll(GROUP);

        assertThat(takeOnly(receiver, "a1", 1).ack()).isTrue();
        assertThat(takeOnly(receiver, "a2", 1).ack()).isTrue();
    }

    @Test
    void withNoOrderingADeadLetterHoldsUpNothingAndIsLeasedAgainWhenRedriven() {
        Receiver receiver = receiver(Ordering.NONE, 9);
        send("a1");
        takeOnly(receiver, "a1", 1).deadLetter("no address");
        send("a2");
        assertThat(takeOnly(receiver, "a2", 1).ack()).isTrue();

        admin().redriveAll(GROUP);

        assertThat(takeOnly(receiver, "a1", 1).ack()).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void aSettledLeaseRefusesEveryChangeAndItsFirstOutcomeStands(Ordering ordering) {
        Receiver receiver = receiver(ordering, 9);
        Map<String, Consumer<Lease>> settlements = Map.of(
                "acknowledged", Lease::ack,
                "dead", lease -> lease.deadLetter("malformed"),
                "retried", lease -> lease.retryAfter(ofMinutes(1)));
        for (String body : List.of("acknowledged", "dead", "retried")) {
            send(body);
            Lease lease = takeOnly(receiver, body, 1);
            settlements.get(body).accept(lease);

            settlements
                    .values()
                    .forEach(again -> assertThatIllegalStateException().isThrownBy(() -> again.accept(lease)));
            assertThatIllegalStateException().isThrownBy(() -> lease.extend(INVISIBLE));
            assertThatIllegalStateException().isThrownBy(() -> lease.send(RESULT));
        }

        test.advance(ofMinutes(2));
        takeOnly(receiver, "retried", 2);
        assertThat(dead()).extracting(letter -> letter.message().bodyAsString()).containsExactly("dead");
    }

    @Test
    void badArgumentsAreRefusedAndCostNeitherAMessageNorALease() {
        Receiver receiver = receiver(Ordering.NONE, 0);
        send("a1");
        assertThatIllegalArgumentException().isThrownBy(() -> receiver.receive(0, Duration.ZERO, INVISIBLE));
        assertThatIllegalArgumentException().isThrownBy(() -> receiver.receive(1, ofMillis(-1), INVISIBLE));
        assertThatIllegalArgumentException().isThrownBy(() -> receiver.receive(1, null, INVISIBLE));
        for (Duration bad : Arrays.asList(Duration.ZERO, ofMillis(-1), null)) {
            assertThatIllegalArgumentException().isThrownBy(() -> receiver.receive(1, Duration.ZERO, bad));
        }

        Lease lease = takeOnly(receiver, "a1", 1);
        for (Duration bad : Arrays.asList(Duration.ZERO, ofMillis(-1), null)) {
            assertThatIllegalArgumentException().isThrownBy(() -> lease.extend(bad));
        }
        for (Duration bad : Arrays.asList(ofDays(4000), ofMillis(-1), null)) {
            assertThatIllegalArgumentException().isThrownBy(() -> lease.retryAfter(bad));
        }
        assertThatIllegalArgumentException().isThrownBy(() -> lease.deadLetter(null));
        assertThatIllegalArgumentException().isThrownBy(() -> lease.send(null));
        assertThat(lease.ack()).isTrue();
    }

    @Test
    void theLargestArgumentsDoNotOverflow() {
        Duration forEver = ofSeconds(Long.MAX_VALUE);
        send("a1");
        Lease lease = receiver(Ordering.NONE, 0)
                .receive(Integer.MAX_VALUE, forEver, forEver)
                .get(0);
        test.advance(ofMinutes(1));
        assertThat(lease.extend(forEver)).isTrue();
        test.advance(ofMinutes(1));

        assertThat(lease.ack()).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void aReceiveWaitsForItsFirstMessageAndTheLeaseStartsThen(Ordering ordering) {
        Receiver receiver = receiver(ordering, 0);
        Instant start = test.now();
        producer().send(message("a1").delay(ofMinutes(5)).build());

        assertThat(receiver.receive(10, ofMinutes(1), INVISIBLE)).isEmpty();
        assertThat(test.now()).isBetween(start.plusSeconds(60), start.plusSeconds(61));
        List<Lease> leases = receiver.receive(10, ofHours(1), INVISIBLE);
        assertThat(test.now()).isBetween(start.plusSeconds(300), start.plusSeconds(301));

        test.advance(ofSeconds(29));
        assertThat(leases).singleElement().matches(Lease::ack);
    }

    @ParameterizedTest
    @EnumSource
    void aWaitingReceiveGetsAMessageWhoseLeaseRunsOutMeanwhile(Ordering ordering) {
        Receiver receiver = receiver(ordering, 1);
        send("a1");
        takeOnly(receiver, "a1", 1);
        Instant start = test.now();

        assertThat(receiver.receive(1, ofHours(1), INVISIBLE))
                .extracting(Lease::attempt)
                .containsExactly(2);
        assertThat(test.now()).isBetween(start.plusSeconds(90), start.plusSeconds(92));
    }

    @ParameterizedTest
    @EnumSource
    void closingAReceiverGivesItsMessagesBackAtOnceWithNoAttemptCounted(Ordering ordering) {
        Receiver closing = receiver(ordering, 0);
        Receiver staying = receiver(ordering, 0);
        send("a1");
        Lease lease = takeOnly(closing, "a1", 1);
        lease.send(RESULT);
        Instant start = test.now();

        closing.close();
        closing.close();

        assertThat(test.now()).isEqualTo(start);
        assertThat(lease.ack()).isFalse();
        assertThatIllegalStateException().isThrownBy(() -> closing.receive(1, Duration.ZERO, INVISIBLE));
        assertThat(takeOnly(staying, "a1", 1).ack()).isTrue();
        assertThat(stored("out")).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aLeaseOutlivesTheComingAndGoingOfOtherReceivers(Ordering ordering) {
        Receiver earlier = receiver(ordering, 0);
        Receiver holder = receiver(ordering, 0);
        send("a1");
        Lease lease = takeOnly(holder, "a1", 1);

        earlier.close();
        assertThat(take(receiver(ordering, 0))).isEmpty();

        assertThat(lease.ack()).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void aLeaseIsLostToAResetADeletedTopicAndAClosedStore(Ordering ordering) {
        Receiver receiver = receiver(ordering, 0);
        Map<String, Runnable> losses = Map.of(
                "reset", () -> admin().resetOffset(GROUP, Q0, 0),
                "delete",
                        () -> {
                            admin().deleteTopic(TOPIC);
                            send("a1");
                        },
                "restart", test::restart);
        send("a1");
        for (String loss : List.of("reset", "delete", "restart")) {
            Lease lease = takeOnly(receiver, "a1", 1);
            lease.send(RESULT);
            losses.get(loss).run();
            assertThat(lease.ack()).as("the ack after a %s", loss).isFalse();
        }

        takeOnly(receiver(ordering, 0), "a1", 1);
        assertThat(stored("out")).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void anAckWhoseSendPassesTheHopLimitReturnsFalseAndMakesADeadLetter(Ordering ordering) {
        Receiver receiver = member().ordering(ordering).maxHops(1).receiver();
        send("a1");
        Lease first = takeOnly(receiver, "a1", 1);
        first.send(message("b1").build());
        assertThat(first.ack()).isTrue();

        Lease second = takeOnly(receiver, "b1", 1);
        second.send(message("c1").build());

        assertThat(second.ack()).isFalse();
        assertThat(bodies(stored(TOPIC))).containsExactly("a1", "b1");
        assertThat(dead()).hasSize(1);
    }

    @ParameterizedTest
    @EnumSource
    void aReceiverFollowsItsFilterAndIgnoresTheHandleHook(Ordering ordering) {
        startOver(1, builder -> builder.handleHook((delivery, handler) -> seen.add("hook")));
        Receiver receiver = mq().consumer(GROUP)
                .subscribe(TOPIC, TagFilter.of("paid"))
                .ordering(ordering)
                .receiver();
        producer().send(message("a1").tag("created").build());
        producer().send(message("a2").tag("paid").build());

        Lease lease = takeOnly(receiver, "a2", 1);
        test.advance(ofSeconds(20));

        assertThat(lease.ack()).isTrue();
        assertThat(run()).isEmpty();
        assertThat(lag().backlog()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void theTimeoutEndsALeaseThatWasAskedForLonger(Ordering ordering) {
        Receiver receiver = member().ordering(ordering)
                .retry(RetryPolicy.none())
                .timeout(ofSeconds(10))
                .receiver();
        send("a1");
        Lease lease = takeOnly(receiver, "a1", 1);

        test.advance(ofSeconds(10));

        assertThat(dead())
                .singleElement()
                .satisfies(letter -> assertThat(letter.cause()).contains("timeout of PT10S"));
        assertThat(lease.ack()).isFalse();
    }

    @ParameterizedTest
    @EnumSource
    void extensionsDoNotCarryALeasePastTheTimeout(Ordering ordering) {
        Receiver receiver = member().ordering(ordering)
                .retry(RetryPolicy.none())
                .timeout(ofSeconds(50))
                .receiver();
        send("a1");
        Lease lease = takeOnly(receiver, "a1", 1);
        for (int i = 0; i < 2; i++) {
            test.advance(ofSeconds(20));
            assertThat(lease.extend(INVISIBLE)).isTrue();
        }

        test.advance(ofSeconds(9));
        assertThat(dead()).isEmpty();
        test.advance(ofSeconds(1));

        assertThat(dead())
                .singleElement()
                .satisfies(letter -> assertThat(letter.cause()).contains("timeout of PT50S"));
        assertThat(lease.extend(INVISIBLE)).isFalse();
    }

    @Test
    void aLeaseThatRunsOutBeforeTheTimeoutDoesNotBlameIt() {
        Receiver receiver =
                member().retry(RetryPolicy.none()).timeout(ofMinutes(5)).receiver();
        send("a1");
        takeOnly(receiver, "a1", 1);

        test.advance(INVISIBLE);

        assertThat(dead())
                .singleElement()
                .satisfies(letter -> assertThat(letter.cause()).contains("ran out"));
    }

    @Test
    void aPullConsumerRefusesATimeoutAndPointsToTheReceiver() {
        assertThatIllegalStateException()
                .isThrownBy(() -> member().timeout(ofSeconds(1)).pull())
                .withMessageContainingAll("timeout", "receiver()");
        assertThat(admin().groups()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aLeaseThatIsHeldTooLongIsListedAsStuckHoweverOftenItIsExtended(Ordering ordering) {
        Receiver receiver =
                member().ordering(ordering).stuckAfter(ofSeconds(35)).receiver();
        send("a1");
        Lease lease = takeOnly(receiver, "a1", 1);
        test.advance(ofSeconds(20));
        assertThat(lease.extend(INVISIBLE)).isTrue();
        assertThat(admin().group(GROUP).members().get(0).stuck()).isEmpty();

        test.advance(ofSeconds(20));

        assertThat(admin().group(GROUP).members().get(0).stuck())
                .extracting(StuckHandler::queue, StuckHandler::offset, StuckHandler::running)
                .containsExactly(tuple(Q0, 0L, ofSeconds(40)));
        assertThat(lease.ack()).isTrue();
        assertThat(admin().group(GROUP).members().get(0).stuck()).isEmpty();
    }

    @Test
    void aQueueStopsBlamingTheHeldCapOnceThereIsRoomAlthoughNoReceiverHasAsked() {
        startOver(1, builder -> builder.maxHeldMessages(1));
        send("a1", "a2");
        try (Receiver receiver = member().receiver()) {
            receiver.receive(1, Duration.ZERO, Duration.ofMinutes(1)).get(0).deadLetter("poison");
            assertThat(receiver.receive(1, Duration.ZERO, Duration.ofMinutes(1)))
                    .isEmpty();
            assertThat(admin().group(GROUP).pausedBecause()).get().asString().contains("at their cap");

            admin().discardAll(GROUP);

            assertThat(admin().group(GROUP).pausedBecause()).isEmpty();
        }
    }
}
