package io.pocketmq.usage;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.admin.Health;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.message.Message;
import io.pocketmq.store.Durability;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Holds the warnings and the promises of the manual that no test of a single feature holds. */
class ManualPromisesTest extends OnVirtualTime {
    private static final String OUT = "out";

    /** Stands for the application's database, which keeps its commits when the store loses power. */
    private final Set<String> database = new HashSet<>();

    private final List<CompletableFuture<Void>> futures = new ArrayList<>();

    @Test
    void aHandlerThatReturnsEarlyWithoutSendingLosesItsOutputInACrash() {
        handleAcrossAPowerCut(delivery -> {
            if (database.add(delivery.message().bodyAsString())) {
                forward(delivery);
            }
        });

        assertThat(stored(OUT)).isEmpty();
    }

    @Test
    void aHandlerThatSendsEvenForWorkAlreadyDonePublishesOnceAcrossACrash() {
        handleAcrossAPowerCut(delivery -> {
            forward(delivery);
            database.add(delivery.message().bodyAsString());
        });

        assertThat(bodies(stored(OUT))).containsExactly("a1");
    }

    @Test
    void aSeekCommitsSoNeitherARewindNorARestartUndoesIt() {
        append(Q0, 0, 5);
        try (PullConsumer consumer = member().pull()) {
            consumer.seek(Q0, 3);
            assertThat(committed(Q0)).isEqualTo(3);

            consumer.rewind();
            assertThat(bodies(consumer.poll(10, ZERO))).containsExactly("3", "4");
        }
        test.restart();

        assertThat(bodies(member().pull().poll(10, ZERO))).containsExactly("3", "4");
    }

    @Test
    @SuppressWarnings("FutureReturnValueIgnored")
    void aPlainHandlerThatReturnsAFutureIsAcknowledgedAtOnceAndNeverRetried() {
        member().start(this::begin);
        send("a1");
        assertThat(run()).containsExactly("a1");
        assertThat(lag().total()).isZero();

        futures.get(0).completeExceptionally(new IOException("too late"));

        assertThat(run(ofHours(1))).isEmpty();
        assertThat(dead()).isEmpty();
    }

    @Test
    void theSameHandlerUnderStartAsyncIsRetriedWhenItsFutureFails() {
        member().startAsync(this::begin);
        send("a1");
        assertThat(run()).containsExactly("a1");
        assertThat(lag().total()).isOne();

        futures.get(0).completeExceptionally(new IOException("no"));

        assertThat(run(ofSeconds(2))).containsExactly("a1");
    }

    @Test
    void aReplayAfterAResetPublishesAHandlersSendsAgain() {
        member().start(ManualPromisesTest::forward);
        send("a1");
        run();

        admin().resetOffsets(GROUP, TOPIC, StartPosition.earliest());
        run();

        assertThat(bodies(stored(OUT))).containsExactly("a1", "a1");
    }

    @Test
    void subscribingToAMisspeltTopicNeitherFailsNorCreatesIt() {
        mq().consumer(GROUP).subscribe("odrers").start(this::note);
        send("a1");

        assertThat(run(ofMinutes(1))).isEmpty();
        assertThat(admin().topics()).hasSize(1);
    }

    @Test
    void evenInSyncAPullCommitSurvivesAPowerCutOnlyOnceItIsForced() {
        startOver(1, builder -> builder.durability(Durability.SYNC));
        send("a1");
        PullConsumer first = member().pull();
        assertThat(first.poll(10, ZERO)).hasSize(1);
        first.commit();
        test.powerCut();

        PullConsumer second = member().pull();
        assertThat(second.poll(10, ZERO)).hasSize(1);
        second.commit();
        mq().store().flush();
        test.powerCut();

        assertThat(member().pull().poll(10, ZERO)).isEmpty();
    }

    @Test
    void aPullConsumerNeedsQueueOrdering() {
        assertThatIllegalStateException()
                .isThrownBy(() -> member().ordering(Ordering.KEY).pull());
    }

    @Test
    void aPullConsumerReceivesLaterMessagesWithTheKeyOfADeadLetter() {
        var handler = member().retry(RetryPolicy.none()).start(failingOn("a1"));
        send("a1");
        run();
        handler.close();
        send("a2");

        assertThat(dead()).hasSize(1);
        assertThat(bodies(member().pull().poll(10, ZERO))).containsExactly("a2");
    }

    @Test
    void stuckKeysHoldUpTheOthersOnceTheyUseAllOfTheConcurrency() {
        member().ordering(Ordering.KEY).concurrency(2).startAsync(this::begin);
        send("a1", "b1", "c1");
        assertThat(run(ofHours(1))).containsExactly("a1", "b1");

        futures.get(0).complete(null);

        assertThat(run()).containsExactly("c1");
    }

    @Test
    void aForgottenGroupFillsTheBudgetForEveryTopicUntilItIsDeleted() {
        startOver(1, builder -> builder.retention(Retention.ofAge(ofDays(3)).withMaxBytes(8 << 20)));
        admin().createTopic("other", 1);
        mq().consumer("forgotten").subscribe(TOPIC).pull().close();
        member().start(delivery -> {});
        Message large = Message.builder(TOPIC).body(new byte[32 << 10]).build();
        Message other = Message.builder("other").body(new byte[512 << 10]).build();

        assertThatThrownBy(() -> {
                    for (int i = 0; i < 256; i++) {
                        producer().send(large);
                        run();
                    }
                })
                .isInstanceOf(StoreFullException.class)
                .hasMessageContaining("forgotten");
        assertThat(lag().total()).isZero();
        assertThatThrownBy(() -> producer().send(other)).isInstanceOf(StoreFullException.class);

        admin().deleteGroup("forgotten");
        run(ofSeconds(5));

        assertThat(producer().send(other).offset()).isZero();
    }

    @Test
    void oneGroupsDeadLettersAtTheHeldCapRefuseEveryDelayButNoPlainSend() {
        startOver(1, builder -> builder.maxHeldMessages(2));
        member().retry(RetryPolicy.none()).start(failingOn("a1", "b1"));
        send("a1", "b1");
        run();
        Message reminder = Message.builder("reminders").delay(ofMinutes(1)).build();

        assertThat(admin().status().health()).isEqualTo(Health.FULL);
        assertThatThrownBy(() -> producer().send(reminder)).isInstanceOf(StoreFullException.class);
        send("c1");
        assertThat(run()).containsExactly("c1");

        admin().discardAll(GROUP);
        producer().send(reminder);

        assertThat(admin().status().scheduled()).isOne();
    }

    @Test
    void aMessageTakesFiftyThreeBytesBesidesItsContentAndEachPropertyFour() {
        producer()
                .send(Message.builder(TOPIC)
                        .key("order-17")
                        .tag("paid")
                        .property("region", "eu")
                        .body(new byte[100])
                        .build());

        assertThat(admin().topicBytes(TOPIC)).isEqualTo(53 + 8 + 4 + (4 + 6 + 2) + 100);
    }

    /** Delivers one message twice: the power fails after the first call, before its acknowledgement is forced. */
    private void handleAcrossAPowerCut(MessageHandler handler) {
        MessageHandler noting = delivery -> {
            note(delivery);
            handler.handle(delivery);
        };
        send("a1");
        mq().store().flush();
        member().start(noting);
        assertThat(run()).containsExactly("a1");

        test.powerCut();
        member().start(noting);

        assertThat(run()).containsExactly("a1");
        assertThat(lag().total()).isZero();
    }

    private static void forward(Delivery delivery) {
        delivery.send(Message.builder(OUT).content(delivery.message()).build());
    }

    private CompletableFuture<Void> begin(Delivery delivery) {
        note(delivery);
        CompletableFuture<Void> future = new CompletableFuture<>();
        futures.add(future);
        return future;
    }
}
