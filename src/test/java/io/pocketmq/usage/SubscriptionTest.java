package io.pocketmq.usage;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.entry;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.Permission;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class SubscriptionTest extends OnVirtualTime {
    @Test
    void groupsAreIndependentAndResumeWhereTheyStopped() {
        send("a1", "a2");
        member().start(this::note);
        assertThat(run()).containsExactly("a1", "a2");

        test.restart();
        send("a3");
        member().start(this::note);
        assertThat(run()).containsExactly("a3");
        mq().consumer("audit").subscribe(TOPIC).start(this::note);
        assertThat(run()).containsExactly("a1", "a2", "a3");
    }

    @Test
    void aStartPositionAppliesOnlyToAGroupWithoutOffsets() {
        send("a1");
        test.advance(ofSeconds(1));
        Instant second = test.now();
        send("a2");
        mq().consumer("timed")
                .subscribe(TOPIC)
                .startFrom(StartPosition.at(second))
                .start(this::note)
                .pause();
        member().startFrom(StartPosition.latest()).start(this::note);
        assertThat(run()).isEmpty();

        test.restart();
        send("a3");
        member().startFrom(StartPosition.latest()).start(this::note);
        assertThat(run()).containsExactly("a3");
        mq().consumer("timed").subscribe(TOPIC).start(this::note);
        assertThat(run()).containsExactly("a2", "a3");
    }

    @Test
    void aGroupThatStartedAtTheLatestMissesNothingInQueuesAndTopicsMadeLater() {
        member().subscribe("later")
                .startFrom(StartPosition.latest())
                .start(this::note)
                .close();
        admin().resizeTopic(TOPIC, 2);
        append(Q1, 0, 1);
        append(new MessageQueue("later", 0), 1, 2);

        member().subscribe("later").startFrom(StartPosition.latest()).start(this::note);

        assertThat(run()).containsExactlyInAnyOrder("0", "1");
    }

    @ParameterizedTest
    @EnumSource
    void aTagWithTheSameHashIsNotDeliveredAndTheOffsetPassesIt(Ordering ordering) {
        assertThat("Aa".hashCode()).isEqualTo("BB".hashCode());
        mq().consumer(GROUP)
                .subscribe(TOPIC, TagFilter.of("Aa"))
                .ordering(ordering)
                .start(this::note);
        Message other = message("other").tag("BB").build();
        for (int i = 0; i < 10_000; i++) {
            producer().send(other);
        }

        assertThat(run()).isEmpty();
        assertThat(committed(Q0)).isEqualTo(10_000);
        producer().send(message("wanted").tag("Aa").build());
        assertThat(run()).containsExactly("wanted");
    }

    @Test
    void aMemberWithAnotherSubscriptionIsRefusedWithBothShownAndTheFirstIsUndisturbed() {
        TagFilter created = TagFilter.of("created");
        PushConsumer first = mq().consumer(GROUP).subscribe(TOPIC, created).start(this::note);

        assertRefused(mq().consumer(GROUP).subscribe(TOPIC, TagFilter.of("paid")), "created", "paid");
        assertRefused(mq().consumer(GROUP).subscribe("refunds", created), TOPIC, "refunds");
        assertRefused(mq().consumer(GROUP).subscribe(TOPIC, created).subscribe("refunds"), TOPIC, "refunds");
        assertRefused(mq().consumer(GROUP).subscribe(TOPIC, created).ordering(Ordering.KEY), "QUEUE", "KEY");
        assertRefused(mq().consumer(GROUP).subscribe(TOPIC, created).broadcast(), "broadcast");

        producer().send(message("a1").tag("created").build());
        producer().send(message("a2").tag("paid").build());
        assertThat(run()).containsExactly("a1");
        assertThat(admin().group(GROUP).members()).extracting(MemberInfo::id).containsExactly(first.id());
        assertThat(admin().group(GROUP).subscription()).containsExactly(entry(TOPIC, created));
    }

    private void assertRefused(ConsumerBuilder joining, String... shown) {
        assertThatIllegalStateException()
                .isThrownBy(() -> joining.start(this::note))
                .withMessageContainingAll(shown);
    }

    @Test
    void tagOrderSpacingDuplicatesAndTopicOrderAreNoDifference() {
        mq().consumer(GROUP)
                .subscribe(TOPIC, TagFilter.of("A || B"))
                .subscribe("refunds")
                .start(this::note);
        mq().consumer(GROUP)
                .subscribe("refunds")
                .subscribe(TOPIC, TagFilter.of("B||A||B"))
                .start(this::note);

        assertThat(admin().group(GROUP).members()).hasSize(2);
    }

    @Test
    void withNoMemberLiveAChangedSubscriptionReplacesTheOldOne() {
        mq().consumer(GROUP)
                .subscribe(TOPIC, TagFilter.of("created"))
                .start(this::note)
                .close();
        producer().send(message("a1").tag("created").build());
        producer().send(message("a2").tag("paid").build());

        mq().consumer(GROUP)
                .subscribe(TOPIC, TagFilter.of("paid"))
                .ordering(Ordering.KEY)
                .start(this::note);

        assertThat(run()).containsExactly("a2");
        test.restart();
        assertThat(admin().group(GROUP).subscription()).containsExactly(entry(TOPIC, TagFilter.of("paid")));
        assertThat(admin().group(GROUP).ordering()).isEqualTo(Ordering.KEY);
    }

    @Test
    void oneMemberTakesSeveralTopicsEachWithItsOwnFilter() {
        member().subscribe("refunds", TagFilter.of("large")).start(this::note);
        send("order");
        producer().send(Message.builder("refunds").tag("small").body("small").build());
        producer().send(Message.builder("refunds").tag("large").body("large").build());

        assertThat(run()).containsExactlyInAnyOrder("order", "large");
        assertThat(admin().groupsOf("refunds")).containsExactly(GROUP);
        assertThat(lag().total()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void aSubscriptionFollowsTheNameOfADeletedTopicFromOffsetZero(Ordering ordering) {
        member().ordering(ordering).retry(RetryPolicy.none()).start(failingOn("a2"));
        send("a1", "a2", "a3");
        test.runUntilIdle();
        seen.clear();

        admin().deleteTopic(TOPIC);
        assertThat(dead()).isEmpty();
        assertThat(send("a4").get(0).offset()).isZero();

        assertThat(run()).containsExactly("a4");
        assertThat(admin().status().held()).isZero();
    }

    @Test
    void consumersWaitWhileATopicCannotBeRead() {
        member().start(this::note);
        admin().setPermission(TOPIC, Permission.WRITE_ONLY);
        send("a1");
        assertThat(run(ofMinutes(1))).isEmpty();

        admin().setPermission(TOPIC, Permission.READ_WRITE);
        assertThat(run()).containsExactly("a1");
    }

    @Test
    void everyBroadcastMemberGetsEverything() {
        startOver(4);
        List<String> other = new ArrayList<>();
        member().broadcast().start(this::note);
        member().broadcast().start(delivery -> other.add(delivery.message().bodyAsString()));
        send("a", "b", "c", "d", "e");

        assertThat(run()).containsExactlyInAnyOrder("a", "b", "c", "d", "e");
        assertThat(other).containsExactlyInAnyOrder("a", "b", "c", "d", "e");
    }

    @Test
    void onlyANamedBroadcastMemberKeepsItsOffsets() {
        send("a1");
        member().broadcast().name("cache").start(this::note);
        member().broadcast().start(this::note);
        assertThat(run()).containsExactly("a1", "a1");

        test.restart();
        send("a2");
        assertThat(admin().groups()).extracting(GroupInfo::name).containsExactly("billing@cache");
        assertThat(admin().lag("billing@cache").total()).isOne();
        member().broadcast().name("cache").start(this::note);
        assertThat(run()).containsExactly("a2");
        member().broadcast().start(this::note);
        assertThat(run()).containsExactly("a1", "a2");
    }

    @Test
    void oneBroadcastMembersFailureIsRetriedForItAlone() {
        List<String> other = new ArrayList<>();
        member().broadcast()
                .name("bad")
                .retry(RetryPolicy.fixed(ofSeconds(1), 1))
                .start(failingOn("a1"));
        member().broadcast()
                .name("good")
                .start(delivery -> other.add(delivery.message().bodyAsString()));
        send("a1");

        assertThat(run(ofMinutes(1))).containsExactly("a1", "a1");
        assertThat(other).containsExactly("a1");
        assertThat(admin().deadLetters("billing@bad", 10)).hasSize(1);
        assertThat(admin().deadLetters("billing@good", 10)).isEmpty();
    }

    @Test
    void broadcastMembersWithDifferentFiltersAreRefused() {
        mq().consumer(GROUP)
                .subscribe(TOPIC, TagFilter.of("created"))
                .broadcast()
                .name("a")
                .start(this::note);

        assertRefused(
                mq().consumer(GROUP)
                        .subscribe(TOPIC, TagFilter.of("paid"))
                        .broadcast()
                        .name("b"),
                "created",
                "paid");
    }

    @Test
    void aPlainSubscriberGetsWhatIsSentWhileItIsOpenAndLeavesNothingBehind() {
        send("a1");
        PushConsumer subscriber = mq().subscribe(TOPIC, this::note);
        send("a2", "a3");
        assertThat(run()).containsExactly("a2", "a3");

        subscriber.close();
        send("a4");
        assertThat(run()).isEmpty();
        assertThat(admin().groups()).isEmpty();
        test.restart();
        assertThat(admin().groups()).isEmpty();
    }

    @Test
    void plainSubscribersEachFilterATopicThatIsMadeAfterThem() {
        mq().subscribe("news", this::note);
        mq().subscribe("news", TagFilter.of("sport"), this::note);
        producer().send(Message.builder("news").tag("sport").body("goal").build());
        producer().send(Message.builder("news").tag("weather").body("rain").build());

        assertThat(run()).containsExactlyInAnyOrder("goal", "goal", "rain");
    }

    @Test
    void aPlainSubscriberThatFailsKeepsNothingOnceItIsClosed() {
        PushConsumer subscriber = mq().subscribe(TOPIC, failingOn("a1"));
        send("a1");
        assertThat(run()).containsExactly("a1");

        subscriber.close();

        assertThat(run(ofHours(1))).isEmpty();
        assertThat(admin().status().held()).isZero();
    }

    @Test
    void givingUpATopicWithUnreadMessagesIsLoggedAsAWarning() {
        member().subscribe("refunds").pull().close();
        send("a1", "a2");
        PrintStream before = System.err;
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        System.setErr(new PrintStream(log, true, UTF_8));
        try {
            mq().consumer(GROUP).subscribe("wider").pull().close();
        } finally {
            System.setErr(before);
        }

        assertThat(log.toString(UTF_8))
                .contains("gives up topic orders with 2 messages unread")
                .doesNotContain("gives up topic refunds");
    }
}
