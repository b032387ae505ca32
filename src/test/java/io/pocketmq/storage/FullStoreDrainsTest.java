package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.fill;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.Health;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.store.Retention;
import java.util.Collections;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever its handlers send, a full store drains if every topic has a live consumer. */
class FullStoreDrainsTest extends OnVirtualStore {
    private long mostBytes;

    private void forward(String group, String from, String to, int copies, Ordering ordering) {
        mq.consumer(group).subscribe(from).ordering(ordering).start(delivery -> {
            mostBytes = Math.max(mostBytes, diskBytes());
            for (int i = 0; i < copies; i++) {
                delivery.send(Message.builder(to).content(delivery.message()).build());
            }
        });
    }

    /** Makes the topics 0 to n, and a stopped group for each. */
    private void makeStages(int stages) {
        for (int stage = 0; stage <= stages; stage++) {
            admin().createTopic("t" + stage, 2);
            subscribe("g" + stage, "t" + stage);
        }
    }

    private AtomicLong startStages(int stages, int copies) {
        for (int stage = 0; stage < stages; stage++) {
            forward("g" + stage, "t" + stage, "t" + (stage + 1), copies, Ordering.QUEUE);
        }
        return consume("g" + stages, "t" + stages);
    }

    private void assertDrained(AtomicLong last, long expected) {
        time.advance(ofMinutes(1));
        assertThat(last)
                .as(() -> admin().status().reason() + " "
                        + admin().groups().stream()
                                .map(GroupInfo::pausedBecause)
                                .toList())
                .hasValue(expected);
        assertThat(admin().status().health()).isEqualTo(Health.HEALTHY);
        assertThat(admin().groups()).allMatch(group -> group.pausedBecause().isEmpty());
        send("t0", "again");
    }

    @ParameterizedTest(name = "{1} stages that send {2} messages of {3} bytes, in {0}")
    @CsvSource({
        "DISK,1,2,1000",
        "DISK,2,2,10000",
        "MEMORY,1,2,100",
        "MEMORY,4,3,10000",
        "MEMORY,4,1,1000",
        "MEMORY,7,1,3000"
    })
    void aPipelineDrainsWithinTheBudget(Medium medium, int stages, int copies, int length) {
        open(medium, budget(8));
        makeStages(stages);
        int sent = fillUp("t0", length);

        assertDrained(startStages(stages, copies), sent * (long) Math.pow(copies, stages));
        assertThat(mostBytes).isLessThanOrEqualTo(8 * MIB);
    }

    @Test
    void aPipelineOfTheLargestBatchesDrainsAndPassesTheBudgetByAtMostHalf() {
        open(Medium.MEMORY, budget(8));
        makeStages(4);
        int sent = fillUp("t0", 330_000);

        assertDrained(startStages(4, 3), sent * 81L);
        assertThat(mostBytes).isLessThanOrEqualTo(12 * MIB);
        assertThat(diskBytes()).isLessThanOrEqualTo(8 * MIB);
    }

    @ParameterizedTest
    @EnumSource
    void twoGroupsThatEachForwardOnceDrain(Ordering ordering) {
        open(Medium.MEMORY, budget(8));
        makeStages(1);
        subscribe("other", "t0");
        int sent = fillUp("t0", 1000);

        forward("g0", "t0", "t1", 1, ordering);
        forward("other", "t0", "t1", 1, ordering);

        assertDrained(consume("g1", "t1"), 2L * sent);
    }

    private static void schedule(Delivery delivery, String topic, int copies) {
        for (int i = 0; i < copies; i++) {
            delivery.send(Message.builder(topic)
                    .content(delivery.message())
                    .delay(ofSeconds(1))
                    .build());
        }
    }

    @Test
    void aStageThatOnlySchedulesDrainsAlthoughTheOneBeforeHasUsedUpItsShare() {
        open(Medium.MEMORY, budget(16));
        makeStages(2);
        fill(mq.store(), new MessageQueue("t0", 0), 300, 10_000);
        int sent = fillUp("t1", 10_000);
        forward("g0", "t0", "t1", 3, Ordering.QUEUE);
        time.advance(ofMinutes(1));
        assertThat(admin().group("g0").pausedBecause()).isPresent();

        AtomicLong last = consume("g2", "t2");
        mq.consumer("g1").subscribe("t1").start(delivery -> schedule(delivery, "t2", 3));
        time.advance(ofHours(1));

        assertDrained(last, 3L * (sent + 900));
    }

    @Test
    void aStageThatSendsAndSchedulesDrainsWithinTheBudget() {
        open(Medium.MEMORY, budget(16));
        makeStages(2);
        int sent = fillUp("t0", 10_000);
        consume("g1", "t1");
        AtomicLong last = consume("g2", "t2");

        mq.consumer("g0").subscribe("t0").start(delivery -> {
            mostBytes = Math.max(mostBytes, diskBytes());
            delivery.send(Message.builder("t1").build());
            schedule(delivery, "t2", 3);
        });
        time.advance(ofHours(1));

        assertDrained(last, 3L * sent);
        assertThat(mostBytes).isLessThanOrEqualTo(16 * MIB);
    }

    @Test
    void aDeepStageDoesNotSpendWhatWasLentToTheNext() {
        open(Medium.MEMORY, budget(8));
        makeStages(7);
        int sent = fillUp("t0", 20_000);
        for (int stage = 0; stage < 7; stage++) {
            forward("g" + stage, "t" + stage, "t" + (stage + 1), stage % 4 == 0 ? 4 : 1, Ordering.QUEUE);
        }

        assertDrained(consume("g7", "t7"), 16L * sent);
        assertThat(mostBytes).isLessThanOrEqualTo(8 * MIB);
    }

    @Test
    void aHandlerThatSchedulesMoreForItselfThanItFinishesStaysWithinTheBudget() {
        open(Medium.MEMORY, budget(16));
        makeStages(0);
        fillUp("t0", 20_000);

        mq.consumer("g0").subscribe("t0").start(delivery -> schedule(delivery, "t0", 3));
        time.advance(ofHours(1));

        assertThat(diskBytes()).isLessThanOrEqualTo(16 * MIB);
        assertThat(admin().status().scheduled()).isZero();
        assertThat(admin().group("g0").pausedBecause().orElseThrow()).contains("budget");
    }

    @Test
    void aStageThatPreparesWithNoDelayIsNotHeldUpByOthersTimers() {
        open(Medium.MEMORY, budget(16));
        makeStages(2);
        Message reminder = Message.builder("reminders")
                .body(new byte[1 << 20])
                .delay(ofDays(30))
                .build();
        mq.producer().send(reminder);
        mq.producer().send(reminder);
        fill(mq.store(), new MessageQueue("t0", 0), 300, 10_000);
        int sent = fillUp("t1", 10_000);
        forward("g0", "t0", "t1", 3, Ordering.QUEUE);
        time.advance(ofMinutes(1));

        AtomicLong last = consume("g2", "t2");
        mq.consumer("g1")
                .subscribe("t1")
                .start(delivery -> delivery.prepare(
                                "shop",
                                delivery.message().id().toString(),
                                Collections.nCopies(
                                        3,
                                        Message.builder("t2")
                                                .content(delivery.message())
                                                .build()))
                        .commit());
        time.advance(ofHours(1));

        assertThat(last).hasValue(3L * (sent + 900));
    }

    @Test
    void aHandlerThatSendsToItsOwnTopicDrains() {
        open(Medium.MEMORY, budget(8));
        makeStages(0);
        int sent = fillUp("t0", 4000);
        AtomicLong leaves = new AtomicLong();

        mq.consumer("g0").subscribe("t0").start(delivery -> {
            if (delivery.message().tag() != null) {
                leaves.incrementAndGet();
            } else if (delivery.message().bodyLength() == 4000) {
                delivery.send(
                        Message.builder("t0").tag("leaf").body(new byte[3900]).build());
            }
        });

        assertDrained(leaves, sent);
    }

    @ParameterizedTest
    @EnumSource
    void aHandlerThatWaitsForRoomIsNotCalledAgainUntilThereIsSomeAlsoAfterAReopen(Medium medium) {
        open(medium, budget(8));
        makeStages(1);
        int sent = fillUp("t0", 4000);
        AtomicLong calls = new AtomicLong();
        mq.consumer("g0").subscribe("t0").start(delivery -> {
            assertThat(delivery.attempt()).isOne();
            calls.incrementAndGet();
            for (int i = 0; i < 3; i++) {
                delivery.send(Message.builder("t1").content(delivery.message()).build());
            }
        });
        time.advance(ofMinutes(1));
        long before = calls.get();

        time.advance(ofHours(1));

        assertThat(calls).hasValue(before);
        assertThat(admin().group("g0").pausedBecause().orElseThrow()).contains("Topic t1", "group g1", "setRetention");
        assertThat(admin().status().health()).isEqualTo(Health.FULL);
        assertThat(admin().status().reason().orElseThrow()).contains("Topic t0", "group g0", "Topic t1", "group g1");
        reopen();
        assertDrained(startStages(1, 3), 3L * sent);
    }

    @ParameterizedTest
    @EnumSource
    void aBacklogOverALoweredBudgetRefusesSendsAndDrains(Medium medium) {
        open(medium, budget(1024));
        makeStages(1);
        fill(mq.store(), new MessageQueue("t0", 0), 2200, 10_000);
        reopen(budget(16), time.now());

        assertThatThrownBy(() -> send("t0", "refused"))
                .isInstanceOf(StoreFullException.class)
                .hasMessageContaining("group g0");

        assertDrained(startStages(1, 2), 4400);
        assertThat(diskBytes()).isLessThanOrEqualTo(16 * MIB);
    }

    @ParameterizedTest
    @EnumSource
    void retriesDeadLettersAndTimersAreWrittenOverALoweredBudget(Ordering ordering) {
        open(Medium.MEMORY, budget(64));
        makeStages(0);
        mq.producer()
                .send(Message.builder("t0").body("late").delay(ofSeconds(1)).build());
        fill(mq.store(), new MessageQueue("t0", 0), 2200, 10_000);
        subscribe("stopped", "t0");
        admin().setRetention(Retention.ofAge(ofDays(1)).withMaxBytes(8 * MIB));

        mq.consumer("g0")
                .subscribe("t0")
                .ordering(ordering)
                .retry(RetryPolicy.fixed(ofMillis(10), 1))
                .start(delivery -> {
                    if (delivery.message().offset() % 50 == 7) {
                        throw new IllegalStateException("poison");
                    }
                });
        time.advance(ofMinutes(1));

        assertThat(admin().lag("g0").total()).isZero();
        assertThat(admin().lag("g0").dead()).isEqualTo(44);
        assertThat(admin().status().scheduled()).isZero();
        assertThat(admin().status().reason().orElseThrow()).contains("group stopped");
    }

    @ParameterizedTest
    @EnumSource
    void followingTheAdviceToRaiseTheBudgetTakesEffectAtOnceAndLastsUntilItIsCleared(Medium medium) {
        open(medium, budget(8));
        makeStages(0);
        fillUp("t0", 1000);
        Retention original = admin().retention();
        Retention larger = Retention.ofAge(ofDays(9)).withMaxBytes(16 * MIB);

        admin().setRetention(larger);

        send("t0", "fits");
        assertThat(admin().status().health()).isEqualTo(Health.HEALTHY);
        reopen();
        assertThat(admin().retention()).isEqualTo(larger);
        admin().clearRetention();
        assertThat(admin().retention()).isEqualTo(original);
        assertThatThrownBy(() -> send("t0", "x".repeat(2000))).isInstanceOf(StoreFullException.class);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aWaitingHandlerNamesWhatHoldsTheRoomNowAndSaysThatDeletingALastGroupFreesNothing(boolean quota) {
        open(Medium.DISK, budget(quota ? 64 : 8));
        makeStages(1);
        subscribe("other", "t1");
        if (quota) {
            admin().setRetention("t1", Retention.ofAge(ofDays(1)).withMaxBytes(8 * MIB));
        }
        fill(mq.store(), new MessageQueue("t0", 0), 100, 10_000);
        fillUp("t1", 10_000);
        forward("g0", "t0", "t1", 3, Ordering.QUEUE);
        time.advance(ofMinutes(1));
        assertThat(admin().group("g0").pausedBecause().orElseThrow())
                .containsPattern("Topic t1 [^.]* reset it or delete it");

        admin().deleteGroup("other");
        time.advance(ofSeconds(2));
        assertThat(admin().group("g0").pausedBecause().orElseThrow())
                .containsPattern("group g1[^.]*\\. Deleting the group alone frees nothing")
                .doesNotContain("group other");

        admin().deleteGroup("g1");
        time.advance(ofSeconds(2));
        assertThat(admin().group("g0").pausedBecause().orElseThrow())
                .contains("which no group consumes")
                .doesNotContain("group g1");
    }

    @Test
    void aStoreInMemoryKeepsItsBudgetWhenOnlyItsAgeIsChanged() {
        open(Medium.MEMORY, budget(8));

        admin().setRetention(Retention.ofAge(ofHours(1)));

        assertThat(admin().retention()).isEqualTo(Retention.ofAge(ofHours(1)).withMaxBytes(8 * MIB));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aStoreWithADefaultSegmentTakesABudgetThatIsSmallerThanThatSegment(boolean whileOpen) {
        open(Medium.DISK, StoreConfig.DEFAULTS);
        admin().createTopic("other", 1);
        AtomicLong handled = consume("billing", "orders");
        send("orders", "first");
        if (whileOpen) {
            admin().setRetention(budget(16).retention());
        } else {
            reopen(budget(16), time.now());
            handled = consume("billing", "orders");
        }

        admin().deleteTopic("other");
        for (int i = 0; i < 400; i++) {
            send("orders", "x".repeat(100_000));
            time.runUntilIdle();
        }

        assertThat(handled.get()).isGreaterThanOrEqualTo(400);
        assertThat(diskBytes()).isLessThanOrEqualTo(16 * MIB);
    }
}
