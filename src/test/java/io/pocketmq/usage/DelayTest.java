package io.pocketmq.usage;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.admin.Permission;
import io.pocketmq.admin.ScheduledMessage;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.OrderedQueueSelector;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DelayTest extends OnVirtualTime {
    private MessageId sendAfter(Duration delay, String body) {
        return producer().send(message(body).delay(delay).build()).id();
    }

    @Test
    void aDelayedMessageGetsItsOffsetWhenItIsDueAndKeepsItsId() {
        Instant due = test.now().plus(ofMinutes(30));
        SendResult sent = producer().send(message("a1").delay(ofMinutes(30)).build());
        assertThat(sent.isScheduled()).isTrue();
        assertThatIllegalStateException().isThrownBy(sent::offset);
        send("a2");

        test.advance(ofMinutes(30).minusMillis(1));
        assertThat(bodies(stored(TOPIC))).containsExactly("a2");
        test.advance(ofMillis(1));

        assertThat(stored(TOPIC).get(1))
                .extracting(StoredMessage::id, StoredMessage::offset, StoredMessage::storedAt)
                .containsExactly(sent.id(), 1L, due);
    }

    @Test
    void aDelayCanBeADurationAnInstantOrALevel() {
        member().start(this::note);
        producer().send(message("level").delayLevel(3).build());
        producer().send(message("instant").deliverAt(test.now().plusSeconds(7)).build());
        producer().send(message("past").deliverAt(Instant.MIN).build());
        sendAfter(ofDays(3650), "decade");

        assertThat(run()).containsExactly("past");
        assertThat(run(ofSeconds(7))).containsExactly("instant");
        assertThat(run(ofSeconds(3))).containsExactly("level");
        assertThat(run(ofDays(3649))).isEmpty();
        assertThat(run(ofDays(1))).containsExactly("decade");
    }

    @Test
    void aDueTimeBetweenTwoMillisecondsIsRoundedUp() {
        member().start(this::note);
        producer().send(message("a1").deliverAt(test.now().plusNanos(1_000_001)).build());

        assertThat(run(ofMillis(1))).isEmpty();
        assertThat(run(ofMillis(1))).containsExactly("a1");
    }

    @Test
    void anInstantMoreThanTenYearsAwayIsRefusedWithItsWholeBatch() {
        Message tooLate = message("a2").deliverAt(Instant.MAX).build();

        assertThatIllegalArgumentException()
                .isThrownBy(() -> producer().sendAll(List.of(message("a1").build(), tooLate)))
                .withMessageContaining("10 years");
        assertThat(stored(TOPIC)).isEmpty();
        assertThat(admin().status().held()).isZero();
    }

    @Test
    void messagesThatAreDueTogetherKeepTheirSendOrderThroughCancelsAndARestart() {
        Instant due = test.now().plus(ofHours(1));
        for (String number : numbers(0, 500)) {
            MessageId decoy = sendAfter(ofMinutes(1), "decoy");
            producer().send(message(number).deliverAt(due).build());
            producer().cancel(decoy);
        }
        test.restart();
        test.advance(ofHours(2));

        assertThat(bodies(stored(TOPIC))).isEqualTo(numbers(0, 500));
    }

    @Test
    void aCancelSucceedsOnlyOnceAndOnlyBeforeTheMessageIsDue() {
        MessageId cancelled = sendAfter(ofMinutes(1), "cancelled");
        MessageId delivered = sendAfter(ofMinutes(1), "delivered");

        assertThat(producer().cancel(cancelled)).isTrue();
        test.powerCut();
        assertThat(producer().cancel(cancelled)).isFalse();
        test.advance(ofMinutes(1));
        assertThat(producer().cancel(delivered)).isFalse();
        assertThat(producer().cancel(send("plain").get(0).id())).isFalse();
        assertThat(bodies(stored(TOPIC))).containsExactly("delivered", "plain");
    }

    @Test
    void aCancelDoesNotTouchARetryOfAMessageThatWasDelayed() {
        member().ordering(Ordering.KEY).start(failingOn("a1"));
        MessageId id = sendAfter(ofSeconds(1), "a1");
        assertThat(run(ofSeconds(1))).containsExactly("a1");

        assertThat(producer().cancel(id)).isFalse();
        assertThat(run(ofSeconds(10))).containsExactly("a1");
    }

    @Test
    void scheduledMessagesAreListedSoonestFirst() {
        sendAfter(ofMinutes(3), "third");
        MessageId first = sendAfter(ofMinutes(1), "first");
        MessageId second = sendAfter(ofMinutes(2), "second");

        assertThat(admin().scheduled(2))
                .extracting(
                        ScheduledMessage::id, scheduled -> scheduled.message().bodyAsString(), ScheduledMessage::dueAt)
                .containsExactly(
                        tuple(first, "first", test.now().plus(ofMinutes(1))),
                        tuple(second, "second", test.now().plus(ofMinutes(2))));
        assertThat(admin().status().scheduled()).isEqualTo(3);
    }

    @Test
    void aBuiltInSelectorRoutesAtReleaseAndACustomOnePinsTheQueue() {
        startOver(2);
        Message.Builder later = Message.builder(TOPIC).key("13").delay(ofMinutes(1));
        producer().send(later.body("murmur2").build());
        producer().send(later.body("numeric").build(), OrderedQueueSelector.numeric());
        producer().send(later.body("javaHash").build(), OrderedQueueSelector.javaHash());
        producer().send(later.body("custom").build(), (message, queues) -> queues - 1);
        mq().store().append(Q0, later.body("appended").build());
        admin().resizeTopic(TOPIC, 16);
        test.restart();
        test.advance(ofMinutes(1));

        assertThat(stored(TOPIC))
                .extracting(
                        StoredMessage::bodyAsString, message -> message.queue().id())
                .containsExactlyInAnyOrder(
                        tuple("murmur2", OrderedQueueSelector.murmur2().queueFor("13", 16)),
                        tuple("numeric", 13),
                        tuple("javaHash", OrderedQueueSelector.javaHash().queueFor("13", 16)),
                        tuple("custom", 1),
                        tuple("appended", 0));
    }

    @Test
    void aMessagePinnedToAQueueThatIsShrunkAwayStillArrives() {
        startOver(4);
        mq().store().append(queue(3), message("a1").delay(ofMinutes(1)).build());
        admin().resizeTopic(TOPIC, 2);
        member().start(this::note);

        assertThat(run(ofMinutes(1))).containsExactly("a1");
    }

    @Test
    void aScheduledMessageArrivesInAReadOnlyTopicButNotInADeletedOne() {
        sendAfter(ofMinutes(1), "kept");
        MessageId dropped = sendAfter(ofMinutes(2), "dropped");
        admin().setPermission(TOPIC, Permission.READ_ONLY);
        test.advance(ofMinutes(1));
        assertThat(bodies(stored(TOPIC))).containsExactly("kept");

        admin().deleteTopic(TOPIC);
        admin().createTopic(TOPIC, 1);
        assertThat(producer().cancel(dropped)).isFalse();
        test.advance(ofMinutes(5));
        assertThat(stored(TOPIC)).isEmpty();
    }

    @Test
    void aBatchThatWouldPassTheHeldCapIsRefusedWhole() {
        startOver(1, builder -> builder.maxHeldMessages(2));
        sendAfter(ofMinutes(1), "a1");
        Message later = message("a2").delay(ofMinutes(1)).build();

        assertThatThrownBy(() -> producer().sendAll(List.of(message("now").build(), later, later)))
                .isInstanceOf(StoreFullException.class);
        test.advance(ofMinutes(1));
        assertThat(bodies(stored(TOPIC))).containsExactly("a1");
        assertThat(producer().sendAll(List.of(later, later))).allMatch(SendResult::isScheduled);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void tenThousandTimersEachFireOnceAndNeverEarlyAcrossStops(boolean powerCuts) {
        startOver(4);
        Map<MessageId, Instant> due = new HashMap<>();
        Random random = new Random(9);
        for (int i = 0; i < 10_000; i++) {
            Duration delay = ofMillis(1 + random.nextInt(7000));
            due.put(sendAfter(delay, Integer.toString(i)), test.now().plus(delay));
        }
        mq().store().flush();

        for (int stop = 0; stop < 10; stop++) {
            test.advance(ofMillis(730));
            if (powerCuts) {
                test.powerCut();
            } else {
                test.restart();
            }
        }
        test.runUntilIdle();

        assertThat(mq().store().minOffset(Q0))
                .as("the first offset, with %s", admin().status())
                .isZero();
        for (StoredMessage message : stored(TOPIC)) {
            assertThat(due.remove(message.id())).isBeforeOrEqualTo(message.storedAt());
        }
        assertThat(due).isEmpty();
        assertThat(admin().status().held()).isZero();
    }
}
