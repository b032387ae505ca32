package io.pocketmq.storage;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.Health;
import io.pocketmq.admin.MessageState;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.producer.Transaction;
import io.pocketmq.store.Retention;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class TopicRetentionTest extends OnVirtualStore {
    private static final MessageQueue CLICKS = new MessageQueue("clicks", 0);
    private static final MessageQueue AUDIT = new MessageQueue("audit", 0);
    private static final Retention QUOTA = Retention.ofAge(ofDays(30)).withMaxBytes(8 * MIB);
    private static final int BODY = 10_000 - 53;

    private void openWith(Medium medium, StoreConfig config, Retention ofClicks) {
        open(medium, config.withSegmentBytes(MIB));
        admin().createTopic("clicks", 1);
        admin().createTopic("audit", 1);
        admin().setRetention("clicks", ofClicks);
    }

    private void sendLarge(String topic, int count) {
        for (int i = 0; i < count; i++) {
            mq.producer().send(Message.builder(topic).body(new byte[BODY]).build());
        }
    }

    @ParameterizedTest
    @EnumSource
    void aShorterAgeEndsOneTopicsMessagesAndTheirBytesAndNoOthers(Medium medium) {
        openWith(medium, StoreConfig.DEFAULTS, Retention.ofAge(ofHours(1)));
        send("clicks", "<a click>");
        send("audit", "<an entry>");

        time.advance(ofMinutes(59));
        assertThat(bodies(CLICKS)).hasSize(1);
        time.advance(ofMinutes(3));
        assertThat(bodies(CLICKS)).isEmpty();
        reopen();
        time.advance(ofMinutes(58));

        assertThat(logHas("<a click>")).isFalse();
        assertThat(bodies(AUDIT)).containsExactly("<an entry>");
    }

    @ParameterizedTest
    @EnumSource
    void aLongerAgeKeepsOneTopicWhileTheRestIsFreedUntilItIsCleared(Medium medium) {
        openWith(medium, age(ofHours(1)), Retention.ofAge(ofDays(365)));
        for (int round = 0; round < 20; round++) {
            send("clicks", "kept " + round);
            sendLarge("audit", 100);
        }
        reopen();
        time.advance(ofDays(300));

        assertThat(admin().topics())
                .extracting(TopicInfo::retention)
                .containsExactly(Optional.empty(), Optional.of(Retention.ofAge(ofDays(365))));
        assertThat(bodies(CLICKS)).hasSize(20);
        assertThat(bodies(AUDIT)).isEmpty();
        assertThat(diskBytes()).isLessThan(8 * MIB);

        admin().clearRetention("clicks");
        time.advance(ofMinutes(1));
        assertThat(bodies(CLICKS)).isEmpty();
    }

    @Test
    void anAgeWaitsForAGroupAndATimeToLiveDoesNot() {
        openWith(Medium.DISK, StoreConfig.DEFAULTS, Retention.ofAge(ofHours(1)).withTimeToLive(ofDays(1)));
        subscribe("stopped", "clicks");
        send("clicks", "<unread>");

        time.advance(ofHours(23));
        assertThat(bodies(CLICKS)).hasSize(1);
        time.advance(ofMinutes(62));
        kill(time.now());

        assertThat(bodies(CLICKS)).isEmpty();
        assertThat(admin().lag("stopped"))
                .extracting(GroupLag::expired, GroupLag::lost, GroupLag::total)
                .containsExactly(1L, 0L, 0L);
        time.advance(ofHours(23));
        assertThat(logHas("<unread>")).isFalse();
    }

    @ParameterizedTest
    @EnumSource
    void aTopicAtItsQuotaRefusesOnlyItsOwnSendsUntilItIsConsumed(Medium medium) {
        openWith(medium, StoreConfig.DEFAULTS, QUOTA);
        subscribe("readers", "clicks");

        assertThat(fillUp("clicks", BODY)).isEqualTo(838);
        reopen();

        assertThat(admin().topicBytes("clicks")).isEqualTo(8_380_000);
        assertThatThrownBy(() -> sendLarge("clicks", 1))
                .isInstanceOf(StoreFullException.class)
                .hasMessageContainingAll("Topic clicks", "8388608", "group readers");
        sendLarge("audit", 2000);
        assertThat(admin().status().health()).isEqualTo(Health.HEALTHY);
        AtomicLong read = consume("readers", "clicks");
        time.runUntilIdle();
        assertThat(fillUp("clicks", BODY)).isEqualTo(838);
        assertThat(read).hasValue(838);
    }

    @ParameterizedTest
    @EnumSource
    void dropOldestKeepsTheNewestAcrossQueuesAndFreesTheFiles(Medium medium) {
        openWith(medium, StoreConfig.DEFAULTS, QUOTA.withWhenFull(Retention.WhenFull.DROP_OLDEST));
        admin().resizeTopic("clicks", 4);
        subscribe("readers", "clicks");
        subscribe("auditors", "audit");
        for (int round = 0; round < 100; round++) {
            send("audit", "entry");
            sendLarge("clicks", 100);
            assertThat(admin().topicBytes("clicks")).isBetween(Math.min(round * 1_000_000L, 7 * MIB), 8 * MIB);
            time.advance(ofSeconds(1));
        }
        time.advance(ofSeconds(10));

        GroupLag lag = admin().lag("readers");
        assertThat(lag.lost() + lag.backlog()).isEqualTo(10_000);
        assertThat(lag.queues())
                .allSatisfy(queue -> assertThat(queue.backlog()).isCloseTo(lag.backlog() / 4, within(1L)));
        assertThat(admin().lag("auditors").backlog()).isEqualTo(100);
        assertThat(diskBytes()).isLessThan(16 * MIB);
    }

    @Test
    void aLowerQuotaIsAppliedWithoutASendAndAHigherOneLetsSendsGoOn() {
        openWith(Medium.DISK, StoreConfig.DEFAULTS, QUOTA);
        fillUp("clicks", BODY);
        admin().setRetention("clicks", QUOTA.withMaxBytes(32 * MIB));
        sendLarge("clicks", 2000);

        admin().setRetention("clicks", QUOTA.withWhenFull(Retention.WhenFull.DROP_OLDEST));
        time.runUntilIdle();

        assertThat(admin().topicBytes("clicks")).isBetween(7 * MIB, 8 * MIB);
    }

    @Test
    void aHandlerWaitsAtAQuotaWithoutPassingItAndGoesOn() {
        openWith(Medium.DISK, StoreConfig.DEFAULTS, QUOTA);
        admin().setRetention("audit", QUOTA.withMaxBytes(16 * MIB));
        subscribe("readers", "clicks");
        sendLarge("audit", 1500);
        AtomicLong calls = forward("audit", "clicks", 1);
        time.advance(ofHours(1));

        assertThat(calls).hasValue(839);
        assertThat(admin().topicBytes("clicks")).isEqualTo(8_380_000);
        assertThat(admin().group("from-audit").pausedBecause())
                .get()
                .asString()
                .contains("Topic clicks is at its quota");
        AtomicLong read = consume("readers", "clicks");
        time.advance(ofSeconds(10));
        assertThat(read).hasValue(1500);
    }

    /** Copies each message to a topic, until it has made a number of hops. */
    private AtomicLong forward(String from, String to, int hops) {
        AtomicLong calls = new AtomicLong();
        mq.consumer("from-" + from).subscribe(from).start(delivery -> {
            calls.incrementAndGet();
            byte[] body = delivery.message().body();
            if (body[0]++ < hops) {
                delivery.send(Message.builder(to).body(body).build());
            }
        });
        return calls;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void handlersThatFeedTheirOwnFullTopicsStillDrainThem(boolean throughAnother) {
        openWith(Medium.DISK, StoreConfig.DEFAULTS, QUOTA);
        admin().setRetention("audit", QUOTA);
        fillUp("clicks", BODY);
        fillUp("audit", BODY);

        forward("clicks", throughAnother ? "audit" : "clicks", 3);
        forward("audit", throughAnother ? "clicks" : "audit", 3);
        time.advance(ofMinutes(10));

        assertThat(admin().lag("from-clicks").total()
                        + admin().lag("from-audit").total())
                .isZero();
        assertThat(mq.store().maxOffset(CLICKS)).isEqualTo(4 * 838);
    }

    @Test
    void aHandlerThatReschedulesGoesOnAfterTimersHaveTakenItsTopicFarPastTheQuota() {
        openWith(Medium.DISK, StoreConfig.DEFAULTS, QUOTA);
        subscribe("poller", "clicks");
        subscribe("audit", "clicks");
        Message job = Message.builder("clicks")
                .body(new byte[BODY])
                .delay(ofMinutes(1))
                .build();
        IntStream.range(0, 1500).forEach(i -> mq.producer().send(job));
        time.advance(ofMinutes(2));
        AtomicLong finished = new AtomicLong();

        mq.consumer("poller").subscribe("clicks").start(delivery -> {
            if (delivery.message().tag() == null) {
                delivery.send(job.toBuilder().tag("again").build());
            } else {
                finished.incrementAndGet();
            }
        });
        time.advance(ofMinutes(10));
        assertThat(admin().lag("poller").total())
                .as("while another group is behind")
                .isEqualTo(1500);
        consume("audit", "clicks");
        time.advance(ofMinutes(10));

        assertThat(finished).hasValue(1500);
    }

    @Test
    void scheduledMessagesAreRefusedAtTheQuotaButThoseAcceptedAreReleased() {
        openWith(Medium.DISK, StoreConfig.DEFAULTS, QUOTA);
        Message later = Message.builder("clicks")
                .body(new byte[BODY])
                .delay(ofMinutes(1))
                .build();
        mq.producer().send(later);
        fillUp("clicks", BODY);

        assertThatThrownBy(() -> mq.producer().send(later)).isInstanceOf(StoreFullException.class);
        assertThatThrownBy(() -> mq.producer().prepare("shop", "tx", List.of(later)))
                .isInstanceOf(StoreFullException.class);
        time.advance(ofMinutes(1));

        assertThat(mq.store().maxOffset(CLICKS)).isEqualTo(839);
    }

    @Test
    void whatCanNeverFitIsRefusedWithTheValueAndTheLimit() {
        openWith(Medium.DISK, budget(256).withMaxBodyBytes(16 << 20), QUOTA);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> admin().setRetention("audit", QUOTA.withMaxBytes(257 * MIB)))
                .withMessageContainingAll("269484032", "268435456");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> fillUp("clicks", 9_000_000))
                .withMessageContainingAll("9000053", "8388608");
        assertThatThrownBy(() -> admin().setRetention("missing", QUOTA)).isInstanceOf(UnknownTopicException.class);
    }

    @Test
    void aStoreStaysInFormatOneUntilOneOfTheNewFeaturesIsUsed() {
        open(Medium.DISK, StoreConfig.DEFAULTS.withWaitForRoom(ofSeconds(1)).withDeduplicationWindow(ofHours(1)));
        mq.producer().send(Message.builder("clicks").key("k").delay(ofHours(1)).build());
        mq.producer().cancelByKey("clicks", "k");
        admin().clearRetention("clicks");
        assertThat(format()).isOne();

        mq.producer().send(Message.builder("clicks").timeToLive(ofHours(1)).build());

        assertThat(format()).isEqualTo(2);
    }

    @Test
    void passingOverDroppedMessagesInAResizedTopicLeavesAStoreInFormatOne() {
        open(Medium.DISK, StoreConfig.DEFAULTS.withRetention(QUOTA.withWhenFull(Retention.WhenFull.DROP_OLDEST)));
        admin().createTopic("clicks", 2);
        admin().resizeTopic("clicks", 1);
        CompletableFuture<Void> firstCall = new CompletableFuture<>();
        List<Long> handled = new ArrayList<>();
        sendLarge("clicks", 5);
        mq.consumer("readers").subscribe("clicks").startAsync(delivery -> {
            handled.add(delivery.message().offset());
            return firstCall;
        });
        time.runUntilIdle();
        sendLarge("clicks", 1000);

        firstCall.complete(null);
        time.runUntilIdle();

        assertThat(handled).contains(0L, 1004L).doesNotContain(1L, 2L, 3L, 4L);
        assertThat(admin().lag("readers").lost()).isEqualTo(1005 - handled.size());
        assertThat(format()).isOne();
    }

    @Test
    void aClockThatFallsAndReturnsNeitherExpiresAMessageNorForgetsAnId() {
        openWith(Medium.DISK, StoreConfig.DEFAULTS, QUOTA);
        Instant right = time.now();
        Message before = Message.builder("clicks")
                .deduplicationId("before")
                .timeToLive(ofMinutes(5))
                .build();
        Message during = before.toBuilder().deduplicationId("during").build();
        mq.producer().send(before);
        subscribe("readers", "clicks");
        time.setWallClock(Instant.EPOCH);
        mq.producer().send(during);
        time.advance(ofMinutes(1));
        time.setWallClock(right.plusSeconds(60));

        assertThat(admin().states(admin().findByOffset(CLICKS, 1).orElseThrow()))
                .containsValue(MessageState.WAITING);
        AtomicLong read = consume("readers", "clicks");
        time.runUntilIdle();

        assertThat(read).hasValue(2);
        assertThat(mq.producer().sendAll(List.of(before, during))).allMatch(SendResult::isDuplicate);
        time.advance(ofMinutes(11));
        assertThat(mq.producer().sendAll(List.of(before, during))).noneMatch(SendResult::isDuplicate);
    }

    @Test
    void aSalvageKeepsRetentionAndIds(@TempDir Path target) {
        openWith(Medium.DISK, StoreConfig.DEFAULTS, QUOTA);
        Message message = Message.builder("clicks")
                .deduplicationId("id")
                .timeToLive(ofDays(1))
                .build();
        SendResult first = mq.producer().send(message);
        reopen();

        PocketMQ.salvage(directory, target);

        try (PocketMQ saved = PocketMQ.builder()
                .directory(target)
                .clock(InstantSource.fixed(time.now()))
                .open()) {
            assertThat(saved.producer().send(message)).hasToString(first + " (duplicate)");
            assertThat(saved.admin().topics().get(1).retention()).contains(QUOTA);
            assertThat(saved.admin().findById(first.id()).orElseThrow().timeToLive())
                    .isEqualTo(ofDays(1));
        }
    }

    @Test
    void aRetryOfAMessageThatWasCommittedWhileTheClockWasBehindDoesNotExpireAtItsReturn() {
        openWith(Medium.DISK, StoreConfig.DEFAULTS, QUOTA);
        Instant right = time.now();
        Transaction tx = mq.producer()
                .prepare(
                        "shop",
                        "tx",
                        List.of(Message.builder("clicks")
                                .timeToLive(ofMinutes(5))
                                .build()));
        time.advance(ofHours(1));
        time.setWallClock(Instant.EPOCH);
        tx.commit();
        List<Integer> attempts = new ArrayList<>();
        mq.consumer("readers").subscribe("clicks").ordering(Ordering.KEY).start(delivery -> {
            attempts.add(delivery.attempt());
            delivery.retryAfter(ofMinutes(2));
        });
        time.runUntilIdle();

        time.setWallClock(right.plus(ofHours(2)));
        time.advance(ofHours(1));

        assertThat(attempts).containsExactly(1, 2, 3);
        assertThat(admin().lag("readers").expired()).isOne();
    }
}
