package io.pocketmq.usage;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.LagWatch;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.TagFilter;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class LagTest extends OnVirtualTime {
    @Test
    void offsetLagCountsEverythingAndBacklogOnlyWhatMatches() {
        TagFilter wanted = TagFilter.of("Aa");
        mq().consumer(GROUP).subscribe(TOPIC, wanted).start(this::note).close();
        for (int i = 0; i < 10_005; i++) {
            producer()
                    .send(message("m")
                            .tag(i % 2001 == 0 ? "Aa" : i % 2 == 0 ? "BB" : "other")
                            .build());
        }
        test.restart();
        assertThat(lag().total()).isEqualTo(10_005);
        assertThat(lag().backlog()).isEqualTo(5);

        mq().consumer(GROUP).subscribe(TOPIC, wanted).start(this::note);

        assertThat(run()).hasSize(5);
        assertThat(lag().total()).isZero();
        assertThat(lag().backlog()).isZero();
    }

    @Test
    void eachQueueReportsItsOffsetsItsOwnerAndTheAgeOfItsOldestMessage() {
        startOver(2);
        PushConsumer member = member().name("worker").start(this::note);
        append(Q0, 0, 2);
        test.runUntilIdle();
        member.pause();
        test.advance(ofMinutes(1));
        append(Q0, 2, 3);
        test.advance(ofMinutes(5));
        append(Q0, 3, 5);

        assertThat(lag().queues())
                .extracting(
                        QueueLag::queue,
                        QueueLag::maxOffset,
                        QueueLag::committed,
                        QueueLag::backlog,
                        QueueLag::oldestAge,
                        QueueLag::owner)
                .containsExactly(
                        tuple(Q0, 5L, 2L, 3L, ofMinutes(5), Optional.of("worker")),
                        tuple(Q1, 0L, 0L, 0L, Duration.ZERO, Optional.of("worker")));
        member.close();
        assertThat(lag().queues()).allSatisfy(queue -> assertThat(queue.owner()).isEmpty());
    }

    @Test
    void heldMessagesAreCountedApartFromTheBacklog() {
        member().ordering(Ordering.KEY).start(delivery -> {
            if (delivery.message().bodyAsString().equals("a1")) {
                delivery.deadLetter("malformed");
            } else {
                throw new IOException("not yet");
            }
        });
        send("a1", "a2", "a3", "b1", "b2", "c1");
        test.runUntilIdle();
        test.restart();

        assertThat(lag())
                .extracting(GroupLag::dead, GroupLag::retrying, GroupLag::parked, GroupLag::backlog, GroupLag::total)
                .containsExactly(1L, 2L, 3L, 0L, 0L);
    }

    @Test
    void aLagListenerHearsOfEveryGroupOnceAPeriodUntilItIsClosed() {
        send("a1", "a2");
        mq().offsets().commit(GROUP, Q0, 0);
        mq().offsets().commit("audit", Q0, 1);
        LagWatch watch = admin().watchLag(ofSeconds(10), lag -> seen.add(lag.group() + " " + lag.total()));
        test.advance(ofSeconds(5));
        seen.clear();

        assertThat(run(ofSeconds(20))).containsExactly("audit 1", "billing 2", "audit 1", "billing 2");
        watch.close();
        watch.close();
        assertThat(run(ofMinutes(1))).isEmpty();
    }

    @Test
    void aLagListenerThatThrowsIsCalledAgain() {
        mq().offsets().commit(GROUP, Q0, 0);
        admin().watchLag(ofSeconds(10), lag -> {
            seen.add(lag.group());
            throw new IllegalStateException("broken");
        });

        assertThat(run(ofSeconds(35))).hasSizeGreaterThanOrEqualTo(3);
        assertThatIllegalArgumentException().isThrownBy(() -> admin().watchLag(Duration.ZERO, lag -> {}));
    }

    @Test
    void theGroupsOfATopicIncludeStoppedOnesAndThoseThatOnlyCommit() {
        member().start(this::note).close();
        mq().offsets().commit("audit", Q0, 0);
        mq().consumer("elsewhere").subscribe("refunds").start(this::note);

        assertThat(admin().groupsOf(TOPIC)).containsExactly("audit", GROUP);
        assertThat(admin().groups()).extracting(GroupInfo::name).containsExactly("audit", GROUP, "elsewhere");
    }

    @Test
    void anUnknownGroupOrTopicIsNamed() {
        member().start(this::note);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> admin().lag("biling"))
                .withMessageContaining("biling");
        assertThatIllegalArgumentException().isThrownBy(() -> admin().redriveAll("biling"));
        assertThatIllegalArgumentException().isThrownBy(() -> admin().setRetriesEnabled("biling", false));
        assertThatThrownBy(() -> admin().resetOffsets(GROUP, "oders", StartPosition.earliest()))
                .isInstanceOf(UnknownTopicException.class)
                .hasMessageContaining("oders");
    }

    @Test
    void aGroupThatWaitsAtAResizeSaysSo() {
        member().start(failingOn("0"));
        append(Q0, 0, 1);
        admin().resizeTopic(TOPIC, 2);
        append(Q1, 1, 2);

        assertThat(run()).containsExactly("0");
        assertThat(admin().group(GROUP).pausedBecause())
                .hasValueSatisfying(why -> assertThat(why).contains("resize"));
    }
}
