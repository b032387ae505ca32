package io.pocketmq.usage;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionState;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TransactionTest extends OnVirtualTime {
    private static final String SHOP = "shop";

    private Transaction prepare(String id, String... bodies) {
        return producer()
                .prepare(
                        SHOP,
                        id,
                        Stream.of(bodies).map(body -> message(body).build()).toList());
    }

    private void answer(TransactionState state) {
        producer().checkTransactions(SHOP, check -> {
            seen.add(check.transactionId());
            return state;
        });
    }

    @Test
    void preparedMessagesAreInvisibleUntilTheCommitAndKeepTheirIds() {
        member().start(this::note);
        Transaction transaction = prepare("tx", "a1", "a2");
        send("a0");
        assertThat(run(ofHours(1))).containsExactly("a0");
        assertThat(admin().status().prepared()).isEqualTo(2);
        assertThat(admin().findById(transaction.ids().get(0))).isEmpty();

        transaction.commit();

        assertThat(run()).containsExactly("a1", "a2");
        assertThat(stored(TOPIC).subList(1, 3)).extracting(StoredMessage::id).isEqualTo(transaction.ids());
        assertThat(admin().status().held()).isZero();
    }

    @Test
    void theFirstDecisionStandsARepeatIsHarmlessAndAConflictThrows() {
        Transaction committed = prepare("yes", "a1");
        Transaction rolledBack = prepare("no", "a2");
        committed.commit();
        rolledBack.rollback();

        committed.commit();
        rolledBack.rollback();
        assertThatIllegalStateException().isThrownBy(committed::rollback).withMessageContaining("yes");
        assertThatIllegalStateException().isThrownBy(rolledBack::commit).withMessageContaining("no");

        test.restart();
        admin().resolveTransaction(SHOP, "yes", TransactionState.COMMIT);
        admin().resolveTransaction(SHOP, "no", TransactionState.ROLLBACK);
        assertThatIllegalStateException()
                .isThrownBy(() -> admin().resolveTransaction(SHOP, "yes", TransactionState.ROLLBACK));
        assertThatIllegalStateException()
                .isThrownBy(() -> admin().resolveTransaction(SHOP, "no", TransactionState.COMMIT));
        assertThat(bodies(stored(TOPIC))).containsExactly("a1");
    }

    @Test
    void aDelayCountsFromTheCommitAndThePreparedIdCancelsIt() {
        member().start(this::note);
        Message.Builder timeout = message("timeout").delay(ofMinutes(30));
        Transaction transaction =
                producer().prepare(SHOP, "tx", List.of(message("created").build(), timeout.build(), timeout.build()));
        assertThat(producer().cancel(transaction.ids().get(1))).isFalse();
        test.advance(ofHours(1));

        transaction.commit();
        assertThat(producer().cancel(transaction.ids().get(2))).isTrue();

        assertThat(run(ofMinutes(30).minusMillis(1))).containsExactly("created");
        assertThat(run(ofMillis(1))).containsExactly("timeout");
        assertThat(stored(TOPIC))
                .extracting(StoredMessage::id)
                .isEqualTo(transaction.ids().subList(0, 2));
    }

    @Test
    void aPreparedMessageFollowsItsKeyThroughAResize() {
        Transaction transaction = prepare("tx", "a", "b", "c", "d");
        admin().resizeTopic(TOPIC, 8);
        transaction.commit();

        assertThat(stored(TOPIC))
                .hasSize(4)
                .allSatisfy(m -> assertThat(m.queue().id())
                        .isEqualTo(OrderedQueueSelector.murmur2().queueFor(m.key(), 8)));
    }

    @Test
    void anOpenTransactionIsNeverCheckedAndOneClosedUndecidedIsCheckedAtOnce() {
        answer(TransactionState.COMMIT);
        Transaction transaction = prepare("tx", "a1");
        assertThat(run(ofDays(1))).isEmpty();

        transaction.close();

        assertThat(run()).containsExactly("tx");
        assertThat(bodies(stored(TOPIC))).containsExactly("a1");
        assertThat(run(ofHours(1))).isEmpty();
    }

    @Test
    void checksBackOffToAMinuteAndNoAnswerEverBecomesARollback() {
        Instant start = test.now();
        List<Long> seconds = new ArrayList<>();
        producer().checkTransactions(SHOP, check -> {
            seconds.add(Duration.between(start, test.now()).toSeconds());
            if (seconds.size() % 3 == 0) {
                throw new IOException("the database is away");
            }
            return seconds.size() % 3 == 1 ? TransactionState.UNKNOWN : null;
        });
        prepare("tx", "a1").close();
        test.advance(ofHours(2));
        assertThat(seconds).startsWith(0L, 1L, 3L, 7L, 15L, 31L, 63L, 123L, 183L);
        assertThat(admin().transactions()).hasSize(1);

        answer(TransactionState.COMMIT);

        assertThat(run()).containsExactly("tx");
        assertThat(bodies(stored(TOPIC))).containsExactly("a1");
    }

    @Test
    void afterAPowerCutEachTransactionIsShownToItsOwnGroupsChecker() {
        Instant preparedAt = test.now();
        List<Message> messages = List.of(
                message("a1").tag("created").property("region", "eu").build(),
                Message.builder("timeouts").body("a2").delay(ofMinutes(5)).build());
        List<MessageId> ids = producer().prepare(SHOP, "tx", messages).ids();
        producer().prepare("warehouse", "tx", List.of(message("b1").build()));
        test.powerCut();
        test.advance(ofHours(1));

        List<PendingTransaction> asked = new ArrayList<>();
        producer().checkTransactions(SHOP, check -> {
            asked.add(check);
            return TransactionState.ROLLBACK;
        });
        test.advance(ofHours(1));

        assertThat(asked)
                .extracting(
                        PendingTransaction::group,
                        PendingTransaction::preparedAt,
                        PendingTransaction::ids,
                        PendingTransaction::messages)
                .containsExactly(tuple(SHOP, preparedAt, ids, messages));
        assertThat(admin().transactions()).extracting(PendingTransaction::group).containsExactly("warehouse");
        assertThat(stored(TOPIC)).isEmpty();
    }

    @Test
    void aCommitThatAPowerCutLosesIsCheckedBackAndPublishedOnce() {
        for (String number : numbers(0, 5)) {
            prepare("tx-" + number, number).commit();
            test.powerCut();
            answer(TransactionState.COMMIT);
            test.runUntilIdle();
        }

        assertThat(bodies(stored(TOPIC))).isEqualTo(numbers(0, 5));
    }

    @Test
    void aPendingIdCannotBeUsedAgainAndAnOldHandleCannotDecideItsSuccessor() {
        Transaction first = prepare("tx", "a1");
        assertThatIllegalStateException().isThrownBy(() -> prepare("tx", "a2")).withMessageContaining("tx");
        admin().resolveTransaction(SHOP, "tx", TransactionState.ROLLBACK);

        Transaction second = prepare("tx", "a3");
        answer(TransactionState.ROLLBACK);
        assertThatIllegalStateException().isThrownBy(first::commit);
        first.rollback();
        first.close();
        assertThat(run(ofMinutes(1))).isEmpty();
        second.commit();

        assertThat(bodies(stored(TOPIC))).containsExactly("a3");
    }

    @Test
    void anOperatorListsUndecidedTransactionsOldestFirstAndResolvesThem() {
        Transaction open = prepare("z", "a1");
        prepare("a", "a2").close();
        assertThat(admin().transactions())
                .extracting(PendingTransaction::transactionId)
                .containsExactly("z", "a");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> admin().resolveTransaction(SHOP, "z", TransactionState.UNKNOWN));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> admin().resolveTransaction(SHOP, "other", TransactionState.COMMIT));

        admin().resolveTransaction(SHOP, "z", TransactionState.ROLLBACK);
        admin().resolveTransaction(SHOP, "a", TransactionState.COMMIT);

        assertThatIllegalStateException().isThrownBy(open::commit);
        test.powerCut();
        assertThat(admin().transactions()).isEmpty();
        assertThat(bodies(stored(TOPIC))).containsExactly("a2");
    }

    @Test
    void theOneCallFormAppliesItsCallbacksDecisionAndChecksBackWhenItThrows() {
        for (TransactionState state : TransactionState.values()) {
            List<Message> messages = List.of(message(state.name()).build());
            assertThat(producer().sendInTransaction(SHOP, state.name(), messages, ids -> state))
                    .isEqualTo(state);
        }
        IOException cause = new IOException("the connection was lost");
        assertThatThrownBy(() -> producer()
                        .sendInTransaction(
                                SHOP, "thrown", List.of(message("thrown").build()), ids -> {
                                    throw cause;
                                }))
                .isInstanceOf(PocketMQException.class)
                .hasCause(cause);
        assertThat(bodies(stored(TOPIC))).containsExactly("COMMIT");

        answer(TransactionState.ROLLBACK);
        assertThat(run()).containsExactlyInAnyOrder("UNKNOWN", "thrown");
    }

    @Test
    void aCommitPublishesWhatIsLeftAfterOneOfItsTopicsIsDeleted() {
        Message doomed = Message.builder("doomed").body("gone").build();
        Transaction partly =
                producer().prepare(SHOP, "partly", List.of(doomed, message("a1").build()));
        Transaction wholly = producer().prepare(SHOP, "wholly", List.of(doomed));
        admin().deleteTopic("doomed");

        partly.commit();
        wholly.commit();

        assertThat(bodies(stored(TOPIC))).containsExactly("a1");
        assertThat(stored("doomed")).isEmpty();
        assertThat(admin().transactions()).isEmpty();
    }

    @Test
    void aTransactionAtTheHeldCapCanStillBeCommittedIntoTimers() {
        startOver(1, builder -> builder.maxHeldMessages(2));
        Message later = message("later").delay(ofMinutes(1)).build();
        Transaction transaction = producer().prepare(SHOP, "tx", List.of(later, later));
        assertThatThrownBy(() -> prepare("more", "a1")).isInstanceOf(StoreFullException.class);

        transaction.commit();
        test.advance(ofMinutes(1));

        assertThat(stored(TOPIC)).hasSize(2);
    }

    @Test
    void aBadIdOrGroupIsRefusedAndNothingIsHeld() {
        assertThatIllegalArgumentException().isThrownBy(() -> prepare("", "a1"));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> prepare("é".repeat(512) + "x", "a1"))
                .withMessageContaining("1025");
        assertThatIllegalArgumentException()
                .isThrownBy(() ->
                        producer().prepare("a shop", "tx", List.of(message("a1").build())));
        assertThat(admin().status().held()).isZero();
    }

    @ParameterizedTest
    @EnumSource
    void theLargestMessageGoesThroughTransactionDelayRetryDeadLetterAndRedrive(Ordering ordering) {
        String topic = "t".repeat(127);
        String group = "g".repeat(127);
        byte[] body = new byte[4 << 20];
        new Random(20).nextBytes(body);
        Message largest = Message.builder(topic)
                .key("é".repeat(512))
                .tag("€".repeat(85))
                .property("p", "v".repeat((32 << 10) - 1))
                .body(body)
                .build();
        Transaction transaction = producer()
                .prepare(
                        "s".repeat(127),
                        "é".repeat(512),
                        List.of(largest.toBuilder().delay(ofMinutes(1)).build()));
        transaction.commit();
        MessageId id = transaction.ids().get(0);
        mq().consumer(group)
                .subscribe(topic, TagFilter.of(largest.tag()))
                .name("m".repeat(127))
                .ordering(ordering)
                .retry(RetryPolicy.fixed(ofSeconds(1), 1))
                .start(delivery -> {
                    throw new IOException("💥".repeat(1 << 20));
                });
        test.advance(ofMinutes(2));
        test.restart();
        assertThat(admin().deadLetters(group, 10))
                .extracting(DeadLetter::attempts)
                .containsExactly(2);

        assertThat(admin().redrive(group, id)).isTrue();
        mq().consumer(group).subscribe(topic).ordering(ordering).start(delivery -> {
            assertThat(delivery.message().id()).isEqualTo(id);
            delivery.send(Message.builder(TOPIC).content(delivery.message()).build());
        });
        test.runUntilIdle();

        assertThat(stored(TOPIC))
                .singleElement()
                .satisfies(copy ->
                        assertThat(Message.builder(topic).content(copy).build()).isEqualTo(largest));
    }
}
