package io.pocketmq.usage;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.message.Message;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class ResizeTest extends OnVirtualTime {
    private static final int KEYS = 16;

    private final Map<String, List<String>> byKey = new HashMap<>();

    /** Sends every key the numbers from {@code from} up to {@code to}. */
    private void sendRounds(int from, int to) {
        for (String number : numbers(from, to)) {
            for (int key = 0; key < KEYS; key++) {
                producer()
                        .send(Message.builder(TOPIC)
                                .key("key-" + key)
                                .body(number)
                                .build());
            }
        }
    }

    private void collect(StoredMessage message) {
        byKey.computeIfAbsent(message.key(), key -> new ArrayList<>()).add(message.bodyAsString());
    }

    private void assertEveryKeyGot(int from, int to) {
        assertThat(byKey)
                .hasSize(KEYS)
                .allSatisfy((key, got) -> assertThat(got).as(key).isEqualTo(numbers(from, to)));
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEY"})
    void aKeysBacklogFinishesBeforeWhatIsSentAfterEachResize(Ordering ordering) {
        startOver(4);
        sendRounds(0, 100);
        admin().resizeTopic(TOPIC, 8);
        sendRounds(100, 110);
        admin().resizeTopic(TOPIC, 3);
        sendRounds(110, 120);
        test.restart();

        member().ordering(ordering).prefetch(16, 1 << 20).start(delivery -> collect(delivery.message()));
        member().ordering(ordering).start(delivery -> collect(delivery.message()));
        test.runUntilIdle();
        assertEveryKeyGot(0, 120);

        byKey.clear();
        admin().resetOffsets(GROUP, TOPIC, StartPosition.earliest());
        test.runUntilIdle();
        assertEveryKeyGot(0, 120);
    }

    @ParameterizedTest
    @CsvSource({"QUEUE, 0", "QUEUE, 100", "KEY, 0", "KEY, 100"})
    void aKeyThatIsRetryingOrDeadStaysBlockedInItsNewQueue(Ordering ordering, int retries) {
        startOver(4);
        AtomicBoolean broken = new AtomicBoolean(true);
        for (int i = 0; i < 3; i++) {
            member().ordering(ordering)
                    .retry(RetryPolicy.fixed(ofSeconds(1), retries))
                    .start(delivery -> {
                        if (broken.get() && delivery.message().bodyAsString().equals("0")) {
                            throw new IOException("not yet");
                        }
                        collect(delivery.message());
                    });
        }
        sendRounds(0, 2);
        test.runUntilIdle();
        admin().resizeTopic(TOPIC, 8);
        sendRounds(2, 4);
        test.advance(ofSeconds(5));
        assertThat(byKey).isEmpty();

        broken.set(false);
        admin().redriveAll(GROUP);
        test.advance(ofSeconds(5));

        assertEveryKeyGot(0, 4);
    }

    @Test
    void anUnorderedGroupDoesNotWaitAtAResize() {
        member().ordering(Ordering.NONE).name("a").start(this::note).pause();
        append(Q0, 0, 1);
        admin().resizeTopic(TOPIC, 2);
        member().ordering(Ordering.NONE).name("b").start(this::note);
        append(Q1, 1, 2);

        assertThat(run()).containsExactly("1");
    }

    @Test
    void shrinkingStopsWritesToTheHigherQueuesWhichStayReadable() {
        startOver(4);
        append(queue(3), 0, 1);

        admin().resizeTopic(TOPIC, 2);

        assertThat(admin().topics())
                .extracting(TopicInfo::queues, TopicInfo::readableQueues)
                .containsExactly(tuple(2, 4));
        assertThat(send("a", "b", "c", "d", "e", "f"))
                .extracting(SendResult::queue)
                .isSubsetOf(Q0, Q1);
        assertThatIllegalArgumentException().isThrownBy(() -> append(queue(3), 1, 2));
        member().start(this::note);
        assertThat(run()).hasSize(7).startsWith("0");
    }

    @Test
    void aRelayMovesOnlyTheBacklogKeepingKeyOrderAndIds() {
        sendRounds(0, 50);
        member().pull().close();
        mq().offsets().commit(GROUP, Q0, 10 * KEYS);
        admin().resizeTopic(TOPIC, 3);
        sendRounds(50, 60);
        admin().createTopic("wide", 16);

        assertThat(admin().relay(GROUP, TOPIC, "wide")).isEqualTo(50 * KEYS);

        List<StoredMessage> moved = stored("wide");
        moved.forEach(this::collect);
        assertEveryKeyGot(10, 60);
        assertThat(moved)
                .allSatisfy(m -> assertThat(m.queue().id())
                        .isEqualTo(OrderedQueueSelector.murmur2().queueFor(m.key(), 16)));
        assertThat(moved.stream().map(StoredMessage::id).collect(Collectors.toSet()))
                .hasSize(50 * KEYS)
                .isSubsetOf(stored(TOPIC).stream().map(StoredMessage::id).toList());
        assertThat(lag().total()).isZero();
    }

    @Test
    void aRelayThatIsRunAgainMovesEachMessageOnce() {
        mq().offsets().commit(GROUP, Q0, 0);
        admin().createTopic("wide", 8);
        sendRounds(0, 5);
        assertThat(admin().relay(GROUP, TOPIC, "wide")).isEqualTo(5 * KEYS);
        test.powerCut();
        assertThat(admin().relay(GROUP, TOPIC, "wide")).isZero();
        sendRounds(5, 7);
        assertThat(admin().relay(GROUP, TOPIC, "wide")).isEqualTo(2 * KEYS);

        stored("wide").forEach(this::collect);
        assertEveryKeyGot(0, 7);
    }

    @Test
    void aRelayThatRunsOutOfSpaceResumesWhereItStopped() {
        startOver(1, builder -> builder.retention(Retention.ofAge(ofDays(3)).withMaxBytes(16 << 20)));
        admin().createTopic("wide", 8);
        mq().offsets().commit(GROUP, Q0, 0);
        mq().offsets().commit("slow", Q0, 0);
        PullConsumer reader = mq().consumer("reader").subscribe("wide").pull();
        for (int i = 0; i < 900; i++) {
            producer()
                    .send(Message.builder(TOPIC)
                            .key("k")
                            .property("n", Integer.toString(i))
                            .body(new byte[10_000])
                            .build());
        }
        assertThatThrownBy(() -> admin().relay(GROUP, TOPIC, "wide")).isInstanceOf(StoreFullException.class);
        assertThat(committed(Q0)).isBetween(1L, 899L);

        admin().deleteGroup("slow");
        for (int round = 0; round < 20 && lag().total() > 0; round++) {
            test.advance(ofMinutes(1));
            Throwable failure = catchThrowable(() -> admin().relay(GROUP, TOPIC, "wide"));
            assertThat(failure == null || failure instanceof StoreFullException)
                    .as("%s", failure)
                    .isTrue();
            reader.poll(1000, Duration.ZERO).forEach(message -> seen.add(message.property("n")));
            reader.commit();
        }

        assertThat(seen).isEqualTo(numbers(0, 900));
    }

    @Test
    void aRelayLeavesOutWhatTheGroupsFilterDoesNotPass() {
        mq().consumer(GROUP)
                .subscribe(TOPIC, TagFilter.of("paid"))
                .start(this::note)
                .close();
        producer().send(message("a1").tag("created").build());
        producer().send(message("a2").tag("paid").build());
        admin().createTopic("wide", 8);

        assertThat(admin().relay(GROUP, TOPIC, "wide")).isOne();
        assertThat(bodies(stored("wide"))).containsExactly("a2");
        assertThat(lag().total()).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRelayMovesRetryingAndParkedMessagesBeforeTheRestOfTheirKeys(boolean onlySwitchedOff) {
        admin().createTopic("wide", 8);
        PushConsumer member = member().ordering(Ordering.KEY)
                .retry(RetryPolicy.fixed(ofMinutes(1), 5))
                .start(delivery -> delivery.retryAfter(ofMinutes(1)));
        sendRounds(0, 3000 / KEYS);
        producer().send(message("stale").timeToLive(ofSeconds(5)).build());
        test.runUntilIdle();
        assertThat(lag().retrying()).isEqualTo(KEYS + 1);
        if (onlySwitchedOff) {
            ((Operator) admin()).putGroup(GROUP, new Operator.GroupSettings(false, true, null));
        } else {
            member.close();
        }
        sendRounds(3000 / KEYS, 3000 / KEYS + 5);
        test.advance(ofSeconds(10));

        assertThat(admin().relay(GROUP, TOPIC, "wide")).isEqualTo((3000 / KEYS + 5) * KEYS);

        test.powerCut();
        stored("wide").forEach(this::collect);
        assertEveryKeyGot(0, 3000 / KEYS + 5);
        assertThat(stored("wide"))
                .extracting(StoredMessage::id)
                .isSubsetOf(stored(TOPIC).stream().map(StoredMessage::id).toList());
        assertThat(lag().total()).isZero();
        assertThat(lag().expired()).isOne();
        assertThat(admin().status().held()).isZero();
        assertThat(admin().verify().problems()).isEmpty();
    }

    @Test
    void aDeadLetterThatIsRedrivenIsRelayedAheadOfItsKey() {
        admin().createTopic("wide", 8);
        PushConsumer member = member().retry(RetryPolicy.none()).start(failingOn("a1"));
        send("a1", "a2");
        test.runUntilIdle();
        member.close();
        send("a3");
        assertThatIllegalStateException()
                .isThrownBy(() -> admin().relay(GROUP, TOPIC, "wide"))
                .withMessageContaining("redrive them");

        admin().redriveAll(GROUP);

        assertThat(admin().relay(GROUP, TOPIC, "wide")).isEqualTo(3);
        assertThat(bodies(stored("wide"))).containsExactly("a1", "a2", "a3");
    }

    @Test
    void aRelayIsRefusedForALiveGroupForOneThatHasDeadLettersAndIntoItsOwnSource() {
        admin().createTopic("wide", 8);
        PushConsumer member = member().retry(RetryPolicy.none()).start(failingOn("a1"));
        assertThatIllegalStateException().isThrownBy(() -> admin().relay(GROUP, TOPIC, "wide"));

        send("a1");
        test.runUntilIdle();
        member.close();
        assertThatIllegalStateException().isThrownBy(() -> admin().relay(GROUP, TOPIC, "wide"));

        admin().discardAll(GROUP);
        assertThatIllegalArgumentException().isThrownBy(() -> admin().relay(GROUP, TOPIC, TOPIC));
    }

    @ParameterizedTest
    @CsvSource({"QUEUE, true", "QUEUE, false", "KEY, true", "KEY, false"})
    void aKeyKeepsItsOrderWhenItsBacklogFromBeforeAResizeIsDropped(Ordering ordering, boolean resizedFirst) {
        admin().setRetention(
                        TOPIC,
                        Retention.ofAge(ofDays(1)).withMaxBytes(8 << 20).withWhenFull(Retention.WhenFull.DROP_OLDEST));
        CompletableFuture<Void> slowCall = new CompletableFuture<>();
        AtomicInteger handled = new AtomicInteger();
        send("a1", "a2", "a3");
        member().ordering(ordering).startAsync(delivery -> {
            handled.incrementAndGet();
            if (delivery.message().key() != null) {
                note(delivery);
            }
            return delivery.message().bodyAsString().equals("a1") ? slowCall : CompletableFuture.completedFuture(null);
        });
        assertThat(run()).containsExactly("a1");
        if (resizedFirst) {
            admin().resizeTopic(TOPIC, 2);
        }
        int sent = 4;
        for (; mq().store().minOffset(Q0) < 3; sent++) {
            mq().store()
                    .append(Q0, Message.builder(TOPIC).body(new byte[64 << 10]).build());
        }
        admin().resizeTopic(TOPIC, 2);
        mq().store().append(Q1, message("a4").build());

        assertThat(run()).as("while a1 is running").isEmpty();
        slowCall.complete(null);

        assertThat(run()).containsExactly("a4");
        assertThat(lag().total()).isZero();
        assertThat(lag().expired()).isZero();
        assertThat(lag().lost()).isEqualTo(sent - handled.get());
    }

    @Test
    void aRewindReplaysAKeyInOrderAlthoughItsLaterMessageIsParkedBeyondAGap() {
        CompletableFuture<Void> slowCall = new CompletableFuture<>();
        AtomicBoolean broken = new AtomicBoolean(true);
        member().ordering(Ordering.KEY).startAsync(delivery -> {
            if (delivery.message().key().equals("b")) {
                return slowCall;
            } else if (broken.get()) {
                delivery.deadLetter("not yet");
            } else {
                note(delivery);
            }
            return CompletableFuture.completedFuture(null);
        });
        send("a1");
        admin().resizeTopic(TOPIC, 2);
        mq().store().append(Q1, message("b1").build());
        mq().store().append(Q1, message("a2").build());
        test.runUntilIdle();
        assertThat(lag().parked()).isOne();
        broken.set(false);

        admin().rewindOffsets(GROUP, TOPIC, StartPosition.earliest());

        assertThat(run()).containsExactly("a1", "a2");
        slowCall.complete(null);
        assertThat(admin().awaitCaughtUp(GROUP, ofSeconds(1))).isTrue();
    }

    @Test
    void anOperatorsDeadLetterFreesTheKeysNextMessageInAnotherQueue() {
        member().ordering(Ordering.KEY)
                .continueAfterDeadLetter()
                .retry(RetryPolicy.fixed(ofDays(1), 5))
                .start(failingOn("a1"));
        send("a1");
        admin().resizeTopic(TOPIC, 2);
        mq().store().append(Q1, message("a2").build());
        assertThat(run()).containsExactly("a1");

        admin().deadLetter(GROUP, Q0, 0, "poison");

        assertThat(run()).containsExactly("a2");
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEY"})
    void aMemberThatWaitsAtAResizeGoesOnWhenAnothersHandlerPublishesItsLastMessage(Ordering ordering) {
        append(Q0, 0, 1);
        admin().resizeTopic(TOPIC, 2);
        append(Q1, 1, 2);
        PushConsumer first = member().ordering(ordering)
                .start(delivery -> delivery.send(Message.builder("out").build()));
        first.pause();
        admin().createTopic("out", 1);
        member().ordering(ordering).start(this::note);
        assertThat(run()).isEmpty();

        first.resume();

        assertThat(run()).containsExactly("1");
    }
}
