package io.pocketmq.usage;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.entry;

import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ResetTest extends OnVirtualTime {
    @ParameterizedTest
    @EnumSource
    void aLiveGroupFollowsAResetToATimeAnOffsetTheEarliestAndTheLatest(Ordering ordering) {
        PushConsumer member = member().ordering(ordering).concurrency(1).start(this::note);
        append(Q0, 0, 3);
        test.advance(ofSeconds(1));
        Instant later = test.now();
        append(Q0, 3, 5);
        assertThat(run()).hasSize(5);

        assertThat(admin().resetOffsets(GROUP, TOPIC, StartPosition.at(later))).containsExactly(entry(Q0, 3L));
        assertThat(run()).containsExactly("3", "4");
        admin().resetOffset(GROUP, Q0, 4);
        assertThat(run()).containsExactly("4");
        admin().resetOffsets(GROUP, TOPIC, StartPosition.earliest());
        assertThat(run()).isEqualTo(numbers(0, 5));

        member.pause();
        append(Q0, 5, 9);
        test.runUntilIdle();
        assertThat(admin().resetOffsets(GROUP, TOPIC, StartPosition.latest())).containsExactly(entry(Q0, 9L));
        member.resume();
        append(Q0, 9, 10);
        assertThat(run()).containsExactly("9");
    }

    @Test
    void aStoppedGroupsResetSurvivesAPowerCut() {
        append(Q0, 0, 5);
        mq().offsets().commit(GROUP, Q0, 5);

        admin().resetOffset(GROUP, Q0, 3);
        test.powerCut();
        member().start(this::note);

        assertThat(run()).containsExactly("3", "4");
    }

    @Test
    void aRewindLeavesAloneTheQueuesThatItWouldMoveAhead() {
        startOver(2);
        append(Q0, 0, 2);
        append(Q1, 0, 2);
        test.advance(ofSeconds(1));
        append(Q0, 2, 4);
        append(Q1, 2, 4);
        mq().offsets().commit(GROUP, Q0, 4);
        mq().offsets().commit(GROUP, Q1, 1);

        admin().rewindOffsets(GROUP, TOPIC, StartPosition.at(test.now()));

        assertThat(committed(Q0)).isEqualTo(2);
        assertThat(committed(Q1)).isOne();
    }

    @Test
    void anOffsetOutsideTheQueueIsRefused() {
        append(Q0, 0, 5);
        mq().offsets().commit(GROUP, Q0, 2);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> admin().resetOffset(GROUP, Q0, 6))
                .withMessageContainingAll("6", "5");
        assertThatIllegalArgumentException().isThrownBy(() -> admin().resetOffset(GROUP, Q0, -1));
        assertThatIllegalArgumentException().isThrownBy(() -> admin().resetOffset(GROUP, Q1, 0));
        assertThat(committed(Q0)).isEqualTo(2);
    }

    /** Leaves a1 and c1 dead, b1 and d1 retrying, and a2 parked. */
    private void holdFiveMessages() {
        send("a1", "b1", "c1", "d1", "a2");
        PushConsumer member = member().ordering(Ordering.KEY).start(delivery -> {
            if (delivery.message().offset() % 2 == 0) {
                delivery.deadLetter("malformed");
            } else {
                throw new IOException("not yet");
            }
        });
        test.runUntilIdle();
        member.close();
        assertThat(admin().status().held()).isEqualTo(5);
    }

    @Test
    void movingBackDropsTheHeldMessagesThatWillComeAgain() {
        holdFiveMessages();

        admin().resetOffset(GROUP, Q0, 2);
        member().ordering(Ordering.KEY).start(this::note);

        assertThat(run(ofHours(1))).containsExactlyInAnyOrder("b1", "c1", "d1");
        assertThat(dead()).extracting(letter -> letter.message().bodyAsString()).containsExactly("a1");
        assertThat(lag().parked()).isOne();
    }

    @Test
    void skippingAheadDropsRetryingAndParkedMessagesAndKeepsDeadLetters() {
        holdFiveMessages();
        send("e1");

        admin().resetOffsets(GROUP, TOPIC, StartPosition.latest());
        member().ordering(Ordering.KEY).start(this::note);

        assertThat(run(ofHours(1))).isEmpty();
        assertThat(lag())
                .extracting(GroupLag::dead, GroupLag::retrying, GroupLag::parked)
                .containsExactly(2L, 0L, 0L);
    }

    @Test
    void skippingToTheLatestDropsRetriesEvenWhenTheGroupIsAlreadyAtTheEnd() {
        holdFiveMessages();

        admin().resetOffsets(GROUP, TOPIC, StartPosition.latest());

        assertThat(lag())
                .extracting(GroupLag::dead, GroupLag::retrying, GroupLag::parked)
                .containsExactly(2L, 0L, 0L);
    }

    @Test
    void skippingAMessageThatBlocksItsQueueFreesTheQueueAtOnce() {
        member().retry(RetryPolicy.fixed(ofHours(1), 10)).start(delivery -> {
            seen.add(delivery.message().bodyAsString() + "#" + delivery.attempt());
            if (delivery.message().offset() == 0) {
                throw new IOException("poison");
            }
        });
        send("a1", "a2");
        assertThat(run()).containsExactly("a1#1");

        admin().resetOffset(GROUP, Q0, 1);

        assertThat(run()).containsExactly("a2#1");
    }

    @Test
    void aCloneStartsWhereItsSourceIsAndHoldsNothing() {
        holdFiveMessages();
        send("a3");

        admin().cloneGroup(GROUP, "canary");
        mq().consumer("canary").subscribe(TOPIC).start(this::note);

        assertThat(run(ofHours(1))).containsExactly("a3");
        assertThat(admin().deadLetters("canary", 10)).isEmpty();
        assertThat(committed(Q0)).isEqualTo(5);
    }

    @Test
    void aLiveGroupFollowsOffsetsThatAreClonedOverItsOwn() {
        append(Q0, 0, 3);
        mq().offsets().commit("source", Q0, 1);
        member().start(this::note);
        assertThat(run()).hasSize(3);

        admin().cloneGroup("source", GROUP);

        assertThat(run()).containsExactly("1", "2");
    }

    @Test
    void aDeletedGroupLosesItsOffsetsAndHeldMessagesAndALiveOneCannotBeDeleted() {
        holdFiveMessages();
        PushConsumer member = member().start(this::note);
        assertThatIllegalStateException()
                .isThrownBy(() -> admin().deleteGroup(GROUP))
                .withMessageContaining(GROUP);
        member.close();

        admin().deleteGroup(GROUP);

        assertThat(admin().groups()).isEmpty();
        assertThat(admin().status().held()).isZero();
        assertThat(mq().offsets().committed(GROUP, Q0)).isEmpty();
        member().start(this::note);
        assertThat(run(ofHours(1))).containsExactly("a1", "b1", "c1", "d1", "a2");
    }

    @Test
    void aResetOrADeletionTakesOnlyItsOwnOfManyInterleavedHeldMessages() {
        startOver(2);
        for (String group : List.of(GROUP, "audit")) {
            mq().consumer(group)
                    .subscribe(TOPIC)
                    .ordering(Ordering.NONE)
                    .retry(RetryPolicy.fixed(Duration.ofSeconds(1), 1))
                    .start(failingOn(numbers(0, 600).toArray(String[]::new)));
        }
        for (int from = 0; from < 600; from += 50) {
            append(Q0, from, from + 50);
            append(Q1, from, from + 50);
            test.advance(Duration.ofSeconds(2));
        }
        test.restart();

        admin().resetOffset(GROUP, Q0, 400);
        assertThat(lag().queues()).extracting(QueueLag::dead).containsExactly(400L, 600L);
        assertThat(admin().discard(GROUP, stored(TOPIC).get(600).id())).isTrue();
        admin().resetOffset(GROUP, Q1, 100);
        admin().resetOffset(GROUP, Q0, 0);
        assertThat(admin().lag("audit").dead()).isEqualTo(1200);
        admin().deleteGroup("audit");

        assertThat(dead())
                .hasSize(99)
                .allMatch(letter ->
                        letter.message().queue().equals(Q1) && letter.message().offset() < 100);
        assertThat(admin().status().held()).isEqualTo(99);
        assertThat(admin().verify().problems()).isEmpty();
    }
}
