package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Doctor names the true cause, gives no advice that is already followed, and says what it did not check. */
final class DoctorCausesTest extends StoreFixture {
    /** Has a group finish one message while doctor measures, and far more arrive. */
    private String adviceToASlowGroup(Ordering ordering, int queues, int concurrency, IntFunction<String> key) {
        Semaphore turn = new Semaphore(0);
        try (PocketMQ mq = host()) {
            mq.admin().createTopic("orders", queues);
            mq.consumer("billing")
                    .subscribe("orders")
                    .ordering(ordering)
                    .concurrency(concurrency)
                    .start(delivery -> turn.acquire());
            duringPause = () -> {
                IntStream.range(0, 400)
                        .forEach(i -> mq.producer()
                                .send(order(key.apply(i), "x").toBuilder()
                                        .tag(i % 4 == 0 ? "paid" : "created")
                                        .build()));
                turn.release();
                await().atMost(PATIENCE).until(() -> mq.admin().group("billing").consumed() > 0);
            };
            try {
                return run("doctor").prose();
            } finally {
                turn.release(1000);
            }
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"KEY", "QUEUE"})
    void aHotKeyIsNamedAndNoOrderingOrConcurrencyIsAdvised(Ordering ordering) {
        assertThat(adviceToASlowGroup(ordering, 4, 2, i -> i % 10 == 0 ? "k" + i : "big-customer"))
                .contains(
                        "The key \"big-customer\" has 90% of the sampled backlog",
                        "top tags \"created\" 75%, \"paid\" 25%", "will not help")
                .doesNotContain("Ordering.KEY", "Raise");
    }

    @Test
    void moreConcurrencyIsAdvisedOnlyWhereItCanBeUsed() {
        assertThat(adviceToASlowGroup(Ordering.QUEUE, 4, 2, i -> "k" + i)).contains("setConcurrency -g billing -c 4");
        dir = temp.resolve("second");
        assertThat(adviceToASlowGroup(Ordering.QUEUE, 2, 2, i -> "k" + i))
                .contains("a call for each queue already")
                .doesNotContain("setConcurrency");
    }

    @ParameterizedTest
    @CsvSource({"orders, that go to orders", "invoices, 'come back, through other groups, to orders'"})
    void aLoopOfPlainSendsIsNamed(String target, String finding) {
        try (PocketMQ mq = host()) {
            mq.consumer("billing")
                    .subscribe("orders")
                    .start(delivery ->
                            mq.producer().send(Message.builder(target).body("x").build()));
            mq.consumer("mail")
                    .subscribe("invoices")
                    .start(delivery -> mq.producer().send(order("k", "x")));
            mq.consumer("audit")
                    .subscribe("orders")
                    .start(delivery -> mq.producer()
                            .send(Message.builder("trail").body("x").build()));
            duringPause = () -> {
                mq.producer().send(order("k", "x"));
                await().atMost(PATIENCE).until(() -> mq.admin().group("billing").consumed() > 10);
            };
            assertThat(run("doctor -g billing").prose())
                    .contains(finding, "Delivery.send")
                    .doesNotContain("Raise");
            duringPause = () -> {
                long before = mq.admin().group("audit").consumed();
                await().atMost(PATIENCE).until(() -> mq.admin().group("audit").consumed() > before + 10);
            };
            assertThat(run("doctor -g audit").prose()).doesNotContain("plain sends");
        }
    }

    @Test
    void aMisspeltTopicAndAFilterThatPassesNothingAreNotUpToDate() {
        seed();
        run("deleteSubGroup -g billing").ok();
        inspect(mq -> mq.consumer("typo").subscribe("ordres").pull());
        assertThat(run("doctor").prose())
                .contains(
                        "subscribes to ordres, to which nothing has ever been sent. The topic orders has messages.",
                        "No group consumes the messages of orders")
                .doesNotContain("up to date");
        assertThat(run("doctor --check").exit()).isEqualTo(1);

        inspect(mq ->
                mq.consumer("none").subscribe("orders", TagFilter.of("PAID")).pull());
        inspect(mq ->
                mq.consumer("some").subscribe("orders", TagFilter.of("created")).pull());
        assertThat(run("doctor -g none").prose())
                .contains("passes none of the newest 6 messages", "\"paid\" 67%")
                .doesNotContain("up to date");
        assertThat(run("doctor -g some").prose()).contains("passes 33% of the newest 6 messages");
    }

    @ParameterizedTest
    @CsvSource({
        "updateTopicPerm -t orders -p 4, may not be written, updateTopicPerm -t orders -p 6",
        "updateSubGroup -g billing -q 0, retries are off, updateSubGroup -g billing -q 1",
        "wipeWritePerm, refuses sends, addWritePerm"
    })
    void aSwitchThatWasLeftOffFailsTheCheckUntilTheAdviceIsFollowed(String change, String problem, String advice) {
        seed();
        run("skipAccumulatedMessage -g billing -t orders").ok();
        assertThat(run("doctor --check").prose())
                .contains("The store is healthy", "billing is up to date", "No fault found. Not checked: members");

        run(change).ok();
        assertThat(run("doctor").prose()).contains(problem, "mqadmin " + advice, "1 fault found");
        assertThat(run("doctor --check").exit()).isEqualTo(1);

        run(advice).ok();
        run("doctor --check").ok();
    }

    @Test
    void aBacklogInQueuesThatAShrinkLeftBehindIsNamed() {
        seed();
        assertThat(run("updateTopic -t orders -r 1 -w 1").prose())
                .contains("a backlog of 3 messages in the queues that are no longer consumed");
        assertThat(run("doctor").prose()).contains("was shrunk", "updateTopic -t orders -r 2");
    }

    @Test
    void aDamagedStoppedStoreIsNotHealthy() throws IOException {
        seed();
        run("skipAccumulatedMessage -g billing -t orders").ok();
        damage("m3");

        assertThat(run("doctor").prose())
                .contains("The store is damaged", "fails its checksum", "salvage")
                .doesNotContain("healthy");
        assertThat(run("doctor --json").json("health")).isEqualTo("DAMAGED");
        assertThat(run("doctor --check").exit()).isEqualTo(1);
    }

    @Test
    void anApplicationThatCannotBeAskedIsNotCalledKilled() {
        try (PocketMQ mq = builder().open()) {
            mq.producer().send(order("k", "x"));
            mq.store().flush();
            assertThat(run("doctor").prose())
                    .contains("open in process " + ProcessHandle.current().pid(), "Not checked: the files, for damage")
                    .doesNotContain("killed");
        }
    }

    @Test
    void deadLettersAreGroupedByCauseAndRetriesAreNotSwitchedOffTwice() {
        try (PocketMQ mq = host()) {
            IntStream.range(0, 10).forEach(i -> mq.producer().send(order("k" + i, "x")));
            mq.consumer("billing").subscribe("orders").ordering(Ordering.NONE).start(delivery -> {
                String key = delivery.message().key();
                delivery.deadLetter(key.compareTo("k7") < 0 ? "no account " + key : "timeout");
            });
            assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();
            mq.admin().setRetriesEnabled("billing", false);

            assertThat(run("doctor").prose())
                    .contains("7 like this: no account k", "3 like this: timeout.")
                    .doesNotContain("-q 0");
        }
    }

    @Test
    void arrivalsThatTheFilterDropsDoNotMakeAGroupTooSlow() {
        Semaphore turn = new Semaphore(0);
        try (PocketMQ mq = host()) {
            mq.admin().createTopic("orders", 1);
            IntStream.range(0, 3000)
                    .forEach(i -> mq.producer()
                            .send(order("k" + i, "x").toBuilder().tag("paid").build()));
            now = now.plusSeconds(60);
            IntStream.range(0, 3000).forEach(i -> mq.producer().send(order("k" + i, "x")));
            mq.consumer("billing").subscribe("orders", TagFilter.of("paid")).start(delivery -> turn.acquire());
            duringPause = () -> {
                turn.release(10);
                await().atMost(PATIENCE).until(() -> mq.admin().group("billing").consumed() == 10);
            };

            String advice = run("doctor").prose();
            turn.release(3000);

            assertThat(advice).contains("handles 10.0 messages, and 0.0 arrive").doesNotContain("too slow");
        }
    }

    @Test
    void aQuotaIsAFaultOnlyWhileNothingInItCanGoAndTheCommandOfferedFreesIt() {
        try (PocketMQ mq = builder().open()) {
            mq.admin().createTopic("orders", 1);
            mq.admin()
                    .setRetention(
                            "orders", Retention.ofAge(Duration.ofDays(9999)).withMaxBytes(8 << 20));
            IntStream.range(0, 8).forEach(i -> mq.producer().send(order("k", "x".repeat(1_000_000))));
        }
        assertThat(run("doctor --check").exit()).isOne();
        assertThat(run("doctor").prose()).contains("Sends that do not fit are refused", "No group consumes it");
        run("updateSubGroup -g billing").ok();
        run("resetOffsetByTime -g billing -t orders -q 0 -o 0").ok();
        assertThat(run("doctor").prose())
                .contains("Let its groups catch up", "skipAccumulatedMessage -g billing -t orders --dry-run");

        run("skipAccumulatedMessage -g billing -t orders").ok();

        assertThat(run("doctor --check").prose()).contains("of its quota", "No fault found");
    }

    @Test
    void neitherAShortNameNorATopicOfTimersIsTakenForASlip() {
        try (PocketMQ mq = builder().open()) {
            mq.producer().send(Message.builder("t").build());
            mq.producer()
                    .send(Message.builder("timers").delay(Duration.ofDays(3000)).build());
            mq.consumer("billing").subscribe("out").subscribe("timers").pull().close();
        }

        assertThat(run("doctor --check").prose())
                .contains("subscribes to out, to which nothing")
                .doesNotContain("subscribes to timers", "misspelt", "much like");
    }
}
