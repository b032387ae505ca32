package io.pocketmq.usage;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class PullConsumerTest extends OnVirtualTime {
    private static List<String> poll(PullConsumer consumer, int max) {
        return bodies(consumer.poll(max, Duration.ZERO));
    }

    @Test
    void rewindGoesBackToTheLastCommit() {
        append(Q0, 0, 5);
        PullConsumer consumer = member().pull();
        assertThat(poll(consumer, 2)).containsExactly("0", "1");
        consumer.commit();
        assertThat(poll(consumer, 2)).containsExactly("2", "3");
        assertThat(committed(Q0)).isEqualTo(2);

        consumer.rewind();

        assertThat(poll(consumer, 10)).containsExactly("2", "3", "4");
    }

    @Test
    void whatWasNotCommittedComesAgainAfterCloseAndRestart() {
        append(Q0, 0, 3);
        PullConsumer consumer = member().pull();
        assertThat(poll(consumer, 1)).containsExactly("0");
        consumer.commit();
        assertThat(poll(consumer, 1)).containsExactly("1");
        consumer.close();
        consumer.close();
        assertThatIllegalStateException().isThrownBy(() -> poll(consumer, 1));
        assertThatIllegalStateException().isThrownBy(consumer::commit);

        test.restart();

        assertThat(poll(member().pull(), 10)).containsExactly("1", "2");
    }

    @Test
    void aPollWaitsForTheFirstMessageOrElseForItsTimeout() {
        PullConsumer consumer = member().pull();
        Instant start = test.now();
        producer().send(message("late").delay(ofMinutes(3)).build());

        assertThat(consumer.poll(10, ofMinutes(1))).isEmpty();
        assertThat(test.now()).isEqualTo(start.plus(ofMinutes(1)));
        assertThat(bodies(consumer.poll(10, ofHours(1)))).containsExactly("late");
        assertThat(test.now()).isEqualTo(start.plus(ofMinutes(3)));
    }

    @Test
    void aCommitPassesTheMessagesThatWereFilteredOut() {
        producer().send(message("a1").tag("paid").build());
        append(Q0, 0, 5000);
        producer().send(message("a2").tag("paid").build());
        append(Q0, 0, 5000);
        PullConsumer consumer =
                mq().consumer(GROUP).subscribe(TOPIC, TagFilter.of("paid")).pull();

        assertThat(poll(consumer, 1)).containsExactly("a1");
        assertThat(poll(consumer, 1)).containsExactly("a2");
        assertThat(poll(consumer, 1)).isEmpty();
        consumer.commit();

        assertThat(lag().total()).isZero();
    }

    @Test
    void aBusyQueueDoesNotStarveTheOthers() {
        startOver(2);
        append(Q0, 0, 100);
        append(Q1, 100, 200);
        PullConsumer consumer = member().pull();

        List<StoredMessage> polled = new ArrayList<>(consumer.poll(10, Duration.ZERO));
        polled.addAll(consumer.poll(10, Duration.ZERO));

        assertThat(polled).extracting(StoredMessage::queue).contains(Q0, Q1);
    }

    @Test
    void aQueuePassesToAnotherMemberOnlyOnceWhatWasPolledIsCommitted() {
        startOver(2);
        append(Q1, 0, 3);
        PullConsumer first = member().name("a").pull();
        assertThat(poll(first, 2)).containsExactly("0", "1");

        PullConsumer second = member().name("b").pull();
        assertThat(poll(second, 10)).isEmpty();
        first.commit();

        assertThat(poll(second, 10)).containsExactly("2");
        assertThat(first.assignment()).containsExactly(Q0);
        assertThat(second.assignment()).containsExactly(Q1);
    }

    @Test
    void assignTakesExactlyThoseQueuesAndLeavesTheRestToOthers() {
        startOver(4);
        PushConsumer push = member().start(this::note);
        PullConsumer pull = member().pull();
        pull.assign(List.of(Q0));
        test.runUntilIdle();
        append(Q0, 0, 1);
        append(Q1, 1, 2);

        assertThat(run()).containsExactly("1");
        assertThat(poll(pull, 10)).containsExactly("0");
        assertThat(pull.assignment()).containsExactly(Q0);
        assertThat(push.assignment()).containsExactlyInAnyOrder(Q1, queue(2), queue(3));
    }

    @Test
    void assignRefusesAQueueThatIsTakenOrNotSubscribed() {
        startOver(2);
        member().pull().assign(List.of(Q0));
        PullConsumer second = member().pull();

        assertThatIllegalStateException()
                .isThrownBy(() -> second.assign(List.of(Q1, Q0)))
                .withMessageContaining("orders/0");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> second.assign(List.of(new MessageQueue("refunds", 0))))
                .withMessageContaining("refunds");
        assertThat(second.assignment()).containsExactly(Q1);
    }

    @Test
    void seekMovesTheGroupEitherWayWithinAQueueThatTheMemberOwns() {
        startOver(2);
        append(Q0, 0, 10);
        PullConsumer consumer = member().pull();
        consumer.assign(List.of(Q0));

        consumer.seek(Q0, 7);
        assertThat(poll(consumer, 2)).containsExactly("7", "8");
        consumer.seek(Q0, 2);
        consumer.commit();
        assertThat(committed(Q0)).isEqualTo(2);
        assertThat(poll(consumer, 1)).containsExactly("2");
        assertThatIllegalArgumentException().isThrownBy(() -> consumer.seek(Q0, 11));
        assertThatIllegalStateException().isThrownBy(() -> consumer.seek(Q1, 0));
    }

    @Test
    void aCommitOfWhatWasPolledBeforeAResetIsIgnored() {
        append(Q0, 0, 10);
        PullConsumer consumer = member().pull();
        assertThat(poll(consumer, 9)).hasSize(9);

        admin().resetOffset(GROUP, Q0, 3);
        consumer.commit();

        assertThat(committed(Q0)).isEqualTo(3);
        assertThat(poll(consumer, 1)).containsExactly("3");
    }

    @Test
    void aPausedQueueIsNotPolledUntilItIsResumed() {
        startOver(2);
        append(Q0, 0, 1);
        append(Q1, 1, 2);
        PullConsumer consumer = member().pull();

        consumer.pause(Q0);
        assertThat(poll(consumer, 10)).containsExactly("1");
        consumer.resume(Q0);
        assertThat(poll(consumer, 10)).containsExactly("0");
    }

    @Test
    void newMessagesOfAResizedTopicWaitUntilTheOldOnesAreCommitted() {
        append(Q0, 0, 2);
        admin().resizeTopic(TOPIC, 2);
        append(Q1, 2, 3);
        PullConsumer consumer = member().pull();

        assertThat(poll(consumer, 10)).containsExactly("0", "1");
        consumer.commit();
        assertThat(poll(consumer, 10)).containsExactly("2");
    }

    @Test
    void aPullConsumerSkipsWhatAPushConsumerFinishedOutOfOrder() {
        send("a1", "a2", "b1");
        AtomicReference<PushConsumer> push = new AtomicReference<>();
        push.set(member().ordering(Ordering.KEY).concurrency(1).start(delivery -> {
            note(delivery);
            if (seen.size() == 2) {
                push.get().close();
            }
        }));
        List<String> all = new ArrayList<>(run());

        all.addAll(poll(member().pull(), 10));

        assertThat(all).containsExactlyInAnyOrder("a1", "a2", "b1");
    }

    @Test
    void badArgumentsAreRefused() {
        assertThatThrownBy(() -> member().ordering(Ordering.KEY).pull()).hasMessageContaining("QUEUE");
        PullConsumer consumer = member().pull();
        assertThatIllegalArgumentException().isThrownBy(() -> consumer.poll(0, Duration.ZERO));
        assertThatIllegalArgumentException().isThrownBy(() -> consumer.poll(1, ofSeconds(-1)));
    }

    @Test
    void aPullConsumerDoesNotOvertakeWhatItsGroupHolds() {
        send("a1", "a2");
        PushConsumer push = member().retry(RetryPolicy.none()).start(failingOn("a1"));
        test.runUntilIdle();
        push.close();
        admin().redriveAll(GROUP);
        send("a3");

        assertThatIllegalStateException().isThrownBy(() -> member().pull()).withMessageContaining("holds 2");

        seen.clear();
        member().start(this::note);
        assertThat(run()).containsExactly("a1", "a2", "a3");
        assertThat(poll(member().pull(), 10)).isEmpty();
    }
}
