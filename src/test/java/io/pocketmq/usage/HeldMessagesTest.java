package io.pocketmq.usage;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.admin.Health;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Lease;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.message.Message;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** What consumers do at the cap on held messages, and what becomes of the held messages of a topic that a group drops. */
class HeldMessagesTest extends OnVirtualTime {
    private static final Message REMINDER =
            Message.builder("reminders").delay(ofHours(1)).build();

    private void fillTheCap(int queues, int cap) {
        startOver(queues, builder -> builder.maxHeldMessages(cap));
        producer().sendAll(Collections.nCopies(cap, REMINDER));
        assertThatThrownBy(() -> producer().send(REMINDER)).isInstanceOf(StoreFullException.class);
    }

    @ParameterizedTest
    @MethodSource(HandlerKind.WITH_EVERY_ORDERING)
    void consumersGoOnWhenRemindersFillTheCap(HandlerKind kind, Ordering ordering) {
        fillTheCap(1, 16);
        kind.start(member().ordering(ordering), this::note);
        append(Q0, 0, 50);

        assertThat(run()).containsExactlyInAnyOrderElementsOf(numbers(0, 50));
        assertThat(admin().group(GROUP).pausedBecause()).isEmpty();
    }

    @Test
    void aReceiverAndAPlainSubscriberGoOnWhenPreparedMessagesFillTheCap() {
        startOver(1, builder -> builder.maxHeldMessages(16));
        producer().prepare("shop", "tx", Collections.nCopies(16, message("p").build()));
        mq().subscribe(TOPIC, this::note);
        send("a1");
        assertThat(run()).containsExactly("a1");

        Lease lease =
                member().receiver().receive(1, ofSeconds(1), ofSeconds(30)).get(0);
        lease.deadLetter("malformed");

        assertThat(dead()).hasSize(1);
    }

    @ParameterizedTest
    @EnumSource
    void aGroupCanStillRetryWhenRemindersFillEvenASmallCap(Ordering ordering) {
        fillTheCap(1, 4);
        member().ordering(ordering).retry(RetryPolicy.fixed(ofSeconds(1), 2)).start(failingOn("a1"));
        send("a1");

        assertThat(run(ofMinutes(1))).containsExactly("a1", "a1", "a1");
        assertThat(dead()).extracting(DeadLetter::attempts).containsExactly(3);
    }

    @ParameterizedTest
    @EnumSource
    void pastTheGroupsShareOnlyTheQueueThatNeedsAHoldWaitsAndItSaysWhyAndGoesOnByItself(Ordering ordering) {
        fillTheCap(2, 16);
        member().ordering(ordering).retry(RetryPolicy.none()).start(delivery -> {
            if (delivery.message().queue().equals(Q0)) {
                throw new IOException("malformed");
            }
            note(delivery);
        });
        append(Q0, 0, 10);
        test.advance(ofMinutes(1));
        assertThat(dead()).hasSize(2);
        assertThat(admin().status().held()).isEqualTo(18);
        assertThat(admin().group(GROUP).pausedBecause())
                .hasValueSatisfying(why -> assertThat(why).contains("held"));

        append(Q1, 100, 120);
        assertThat(run()).containsExactlyInAnyOrderElementsOf(numbers(100, 120));
        mq().consumer("audit").subscribe(TOPIC).ordering(ordering).start(this::note);
        assertThat(run()).hasSize(30);
        assertThat(admin().group("audit").pausedBecause()).isEmpty();

        test.advance(ofHours(1));
        assertThat(dead())
                .extracting(letter -> letter.message().bodyAsString())
                .containsExactlyInAnyOrderElementsOf(numbers(0, 10));
        assertThat(admin().group(GROUP).pausedBecause()).isEmpty();
    }

    @Test
    void oneGroupsDeadLettersLeaveASixteenthOfTheCapToTimersAndOtherGroups() {
        startOver(1, builder -> builder.maxHeldMessages(160));
        append(Q0, 0, 200);
        member().start(delivery -> delivery.deadLetter("malformed"));
        test.runUntilIdle();
        assertThat(dead()).hasSize(150);
        assertThat(admin().status().health()).isEqualTo(Health.FULL);
        assertThat(admin().status().reason().orElseThrow()).contains("near their cap");

        producer().send(REMINDER);
        mq().consumer("audit").subscribe(TOPIC).ordering(Ordering.NONE).start(failingOn("0", "1", "2"));

        assertThat(run()).hasSize(200);
        assertThat(admin().lag("audit").retrying()).isEqualTo(3);
        assertThat(dead()).hasSize(150);
    }

    @ParameterizedTest
    @EnumSource
    void theRetryingMessageOfADroppedTopicBecomesADeadLetterAndTheGroupCanPull(Ordering ordering) {
        PushConsumer before = member().subscribe("refunds").ordering(ordering).start(failingOn("a1"));
        send("a1");
        assertThat(run()).containsExactly("a1");
        before.close();

        mq().consumer(GROUP).subscribe("refunds").pull().close();
        test.restart();

        assertThat(dead()).extracting(letter -> letter.message().bodyAsString()).containsExactly("a1");
        assertThat(dead().get(0).cause()).contains("no longer subscribes");
        assertThat(admin().discardAll(GROUP)).isOne();
        assertThat(admin().status().held()).isZero();
    }

    @Test
    void droppingATopicListsItsParkedMessagesTooAndLeavesTheRetriesOfOtherTopics() {
        PushConsumer before = member().subscribe("refunds")
                .ordering(Ordering.KEY)
                .start(delivery -> {
                    if (delivery.message().bodyAsString().equals("a1")) {
                        delivery.deadLetter("malformed");
                    } else {
                        delivery.retryAfter(ofMinutes(1));
                    }
                });
        send("a1", "a2", "b1", "b2");
        producer().send(Message.builder("refunds").key("b").body("refund").build());
        test.runUntilIdle();
        assertThat(lag().parked()).isEqualTo(2);
        before.close();

        mq().consumer(GROUP).subscribe("refunds").ordering(Ordering.KEY).start(this::note);

        assertThat(run(ofMinutes(2))).containsExactly("refund");
        assertThat(dead())
                .extracting(
                        letter -> letter.message().bodyAsString(),
                        letter -> letter.cause().contains("no longer subscribes"))
                .containsExactlyInAnyOrder(tuple("a1", false), tuple("a2", true), tuple("b1", true), tuple("b2", true));
        assertThat(admin().awaitCaughtUp(GROUP, Duration.ZERO)).isTrue();
    }
}
