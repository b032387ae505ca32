package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.numbered;
import static io.pocketmq.storage.Stores.readAll;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Space is freed wherever it is dead, whatever else has to stay. */
class DeadSpaceTest extends OnVirtualStore {
    private static final MessageQueue UNREAD = new MessageQueue("unread", 0);

    private void runTraffic(int messages, int length, IntConsumer after) {
        Message message =
                Message.builder("busy").key("k").body(new byte[length]).build();
        for (int i = 0; i < messages; i++) {
            mq.producer().send(message);
            after.accept(i);
            if (i % 50 == 0) {
                time.advance(ofMillis(50));
            }
        }
        time.advance(ofSeconds(1));
    }

    @ParameterizedTest(name = "in {0}, with a stopped group: {1}")
    @CsvSource({"DISK,false", "DISK,true", "MEMORY,false", "MEMORY,true"})
    void messagesThatNobodyReadsStayAndKeepNothingElse(Medium medium, boolean hasGroup) {
        open(medium, budget(16));
        admin().createTopic("unread", 1);
        if (hasGroup) {
            subscribe("stopped", "unread");
        }
        AtomicLong handled = consume("fast", "busy");
        List<SendResult> kept = new ArrayList<>();

        runTraffic(20_000, 4000, i -> {
            assertThat(diskBytes()).isLessThanOrEqualTo(16 * MIB);
            if (i % 100 == 0) {
                kept.add(mq.store().append(UNREAD, numbered("unread", kept.size(), 500)));
            }
        });

        assertThat(handled).hasValue(20_000);
        assertThat(admin().status().segments()).isLessThan(32);
        reopen();
        assertHolds(mq.store(), UNREAD, 0, 200);
        assertThat(readAll(mq.store(), UNREAD))
                .extracting(StoredMessage::id)
                .isEqualTo(kept.stream().map(SendResult::id).toList());
    }

    @ParameterizedTest
    @EnumSource
    void aMessageThatFailsEverySecondNeverFillsTheStoreAndCanStillFinish(Ordering ordering) {
        open(Medium.MEMORY, budget(8));
        send("jobs", "x".repeat(1000));
        AtomicInteger attempts = new AtomicInteger();
        AtomicBoolean mended = new AtomicBoolean();
        mq.consumer("workers")
                .subscribe("jobs")
                .ordering(ordering)
                .retry(RetryPolicy.fixed(ofSeconds(1), Integer.MAX_VALUE))
                .start(delivery -> {
                    attempts.set(delivery.attempt());
                    if (!mended.get()) {
                        delivery.retryAfter(ofSeconds(1));
                    }
                });

        // Long enough to write the budget twice over.
        int hours = ordering == Ordering.QUEUE ? 56 : 5;
        for (int hour = 0; hour < hours; hour++) {
            time.advance(ofHours(1));
            assertThat(diskBytes()).isLessThanOrEqualTo(4 * MIB);
        }
        mended.set(true);
        time.advance(ofSeconds(2));

        assertThat(attempts).hasValueGreaterThan(hours * 3590);
        assertThat(admin().lag("workers").total() + admin().status().held()).isZero();
    }

    @Test
    void theRecordsOfAnEndlessRetryAreFreedWithoutABudgetToo() {
        open(Medium.MEMORY, StoreConfig.DEFAULTS.withSegmentBytes(64 << 10));
        send("jobs", "fails");
        mq.consumer("workers")
                .subscribe("jobs")
                .retry(RetryPolicy.fixed(ofSeconds(1), Integer.MAX_VALUE))
                .start(delivery -> delivery.retryAfter(ofSeconds(1)));

        time.advance(ofHours(12));

        assertThat(diskBytes()).isLessThan(MIB);
    }

    @Test
    void theIndexFilesOfDrainedQueuesAreFreed() {
        open(Medium.MEMORY, budget(16));
        admin().createTopic("wide", 4096);
        AtomicLong handled = consume("all", "wide");

        for (int i = 0; i < 3 * 4096; i++) {
            send("wide", "m" + i);
            if (i % 64 == 0) {
                time.advance(ofMillis(50));
            }
        }
        time.advance(ofSeconds(1));

        assertThat(handled).hasValue(3 * 4096);
        assertThat(diskBytes()).isLessThanOrEqualTo(16 * MIB);
    }

    @Test
    void aBatchWhoseIndexFilesCannotFitIsRefusedAndLeavesRoomForOthers() {
        open(Medium.MEMORY, budget(8));
        admin().createTopic("wide", 4096);
        List<Message> batch = Collections.nCopies(4096, Message.builder("wide").build());

        assertThatThrownBy(() -> mq.producer().sendAll(batch)).isInstanceOf(StoreFullException.class);

        subscribe("stopped", "other");
        assertThat(fillUp("other", 10_000)).isGreaterThan(450);
    }

    @ParameterizedTest(name = "bodies of {1} bytes get {2}% in {0}")
    @CsvSource({"DISK,1024,65", "MEMORY,1024,65", "MEMORY,100,35"})
    void producersGetMostOfTheBudget(Medium medium, int length, int percent) {
        open(medium, budget(64));
        subscribe("stopped", "orders");

        assertThat((long) fillUp("orders", length) * length).isGreaterThanOrEqualTo(64 * MIB * percent / 100);
        assertThat(diskBytes()).isLessThanOrEqualTo(64 * MIB);
    }

    @Test
    void segmentsThatAreMostlyLiveArePackedBeforeASendIsRefused() {
        open(Medium.MEMORY, budget(8));
        admin().createTopic("unread", 1);
        subscribe("stopped", "unread");
        consume("fast", "busy");
        AtomicInteger kept = new AtomicInteger();

        assertThatThrownBy(() -> runTraffic(10_000, 1000, i -> {
                    mq.store().append(UNREAD, numbered("unread", kept.get(), 4000));
                    kept.incrementAndGet();
                }))
                .isInstanceOf(StoreFullException.class)
                .hasMessageContaining("Topic unread holds " + kept + " messages");

        assertThat(kept.get() * 4000L).isGreaterThan(8 * MIB * 62 / 100);
        assertHolds(mq.store(), UNREAD, 0, kept.get());
    }

    @Test
    void aDeletedTopicsSpaceIsFreedWithNoBudgetAndNoWait() {
        open(Medium.DISK, StoreConfig.DEFAULTS.withSegmentBytes(256 << 10));
        admin().createTopic("unread", 1);
        runTraffic(2000, 4000, i -> {
            if (i % 100 == 0) {
                mq.store().append(UNREAD, numbered("unread", i / 100, 100));
            }
        });

        admin().deleteTopic("busy");
        time.runUntilIdle();

        assertThat(diskBytes()).isLessThan(MIB);
        assertHolds(mq.store(), UNREAD, 0, 20);
    }

    @Test
    void theKeyIndexOfASteadilyBusyStoreIsAtMostAFewSegmentsBehind() {
        open(Medium.DISK, StoreConfig.DEFAULTS.withSegmentBytes(64 << 10));

        runTraffic(3000, 1000, i -> {
            if (i % 50 == 1) {
                time.runUntilIdle();
                assertThat(admin().status().segments() - disk().list("keys").size())
                        .isLessThanOrEqualTo(5);
            }
        });

        assertThat(admin().status().segments()).isGreaterThan(40);
    }
}
