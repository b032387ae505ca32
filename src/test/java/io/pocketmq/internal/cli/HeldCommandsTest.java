package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HeldCommandsTest extends StoreFixture {
    @Test
    void deadLettersAreListedRedrivenAndDiscardedWhileTheGroupRuns() {
        AtomicBoolean mended = new AtomicBoolean();
        List<String> seen = new CopyOnWriteArrayList<>();
        try (PocketMQ mq = host()) {
            List<MessageId> ids = Stream.of("a", "b", "c", "d")
                    .map(key -> mq.producer().send(order(key, key)).id())
                    .toList();
            mq.producer().send(order("b", "after b"));
            mq.consumer("billing")
                    .subscribe("orders")
                    .ordering(Ordering.KEY)
                    .retry(RetryPolicy.none())
                    .start(delivery -> {
                        if (!mended.get()) {
                            throw new IllegalStateException("card declined");
                        }
                        seen.add(delivery.message().bodyAsString());
                    });
            await().atMost(PATIENCE)
                    .until(() -> mq.admin().lag("billing").dead() == 4
                            && mq.admin().lag("billing").parked() == 1);
            assertThat(run("deadLetters -g billing").prose())
                    .contains(ids.get(0).toString(), "card declined", "Total: 4", "Parked: 1");
            assertThat(run("doctor").prose()).contains("4 dead letters", "1 message parked", "card declined");
            assertThat(run("queryMsgById -i", ids.get(0)).prose())
                    .contains("billing NOT_CONSUME_YET DEAD", "card declined");
            mended.set(true);

            assertThat(run("discard -g billing --all --dry-run").prose()).contains("Discarded 4 dead letters");
            run("redrive -g billing -i", ids.get(0)).ok();
            run("discard -g billing -i", ids.get(1)).ok();
            run("queryMsgById -g billing -d any -i", ids.get(2)).ok();
            assertThat(run("redrive -g billing --all --json").json("count")).isEqualTo("1");

            await().atMost(PATIENCE)
                    .untilAsserted(() -> assertThat(seen).containsExactlyInAnyOrder("a", "after b", "c", "d"));
            Result again = run("redrive -g billing -i", ids.get(0));
            assertThat(again.exit()).isEqualTo(1);
            assertThat(again.out()).contains("is not a dead letter");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void scheduledMessagesAreListedAndCancelled(boolean live) {
        seed();
        try (PocketMQ mq = live ? host() : null) {
            String id = run("sendMessage -t orders -p later -k k9 --delay 1h30m --json")
                    .json("sent.0.id");
            assertThat(run("scheduled").lines()).contains(id + " orders k9 - 2026-03-02 11:36:00,000", "Total: 1");

            run("scheduled --cancel", id).ok();
            assertThat(run("scheduled").lines()).contains("Total: 0");
            assertThat(run("scheduled --cancel", id).refused(1)).contains("is not scheduled");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void transactionsAreListedAndDecided(boolean live) {
        try (PocketMQ mq = builder().open()) {
            mq.producer()
                    .prepare("shop", "tx-1", List.of(order("a", "kept"), order("a", "too")))
                    .close();
            mq.producer()
                    .prepare("shop", "tx-2", List.of(order("b", "dropped")))
                    .close();
        }
        try (PocketMQ mq = live ? host() : null) {
            assertThat(run("transactions").lines()).hasSize(3).contains("shop tx-1 2 orders 2026-03-02 10:00:00,000");
            run("transactions -g shop --commit tx-1").ok();
            run("transactions -g shop --rollback tx-2").ok();
            assertThat(run("transactions").lines()).hasSize(1);
        }
        List<StoredMessage> published = inspect(mq -> messages(mq, "orders"));
        assertThat(published).extracting(StoredMessage::bodyAsString).containsExactly("kept", "too");
    }

    @Test
    void aRedrivenMessageThatHasNotBeenTriedAgainIsNotCalledFailing() {
        try (PocketMQ mq = builder().open()) {
            mq.producer().send(order("a", "a"));
            mq.consumer("billing").subscribe("orders").retry(RetryPolicy.none()).start(delivery -> {
                throw new IllegalStateException("card declined");
            });
            await().atMost(PATIENCE).until(() -> mq.admin().lag("billing").dead() == 1);
        }
        run("redrive -g billing --all").ok();

        assertThat(run("doctor").prose()).contains("It has no members").doesNotContain("has failed", "for a retry");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void scheduledMessagesAreListedAndCancelledByKey(boolean live) {
        seed();
        try (PocketMQ mq = live ? host() : null) {
            for (String key : List.of("order-17", "order-17", "order-18")) {
                assertThat(run("sendMessage -t orders -p x --delay 1h -k", key).prose())
                        .contains("SEND_OK");
            }

            assertThat(run("scheduled -t orders -k order-17").lines())
                    .filteredOn(line -> line.contains("order-1"))
                    .hasSize(2);
            assertThat(run("scheduled -k order-17").refused(2)).contains("-t and -k together");
            assertThat(run("scheduled -t orders -k order-17 --cancelAll").lines())
                    .contains("Cancelled 2 messages.");
            assertThat(run("scheduled").lines()).contains("Total: 1");
        }
    }
}
