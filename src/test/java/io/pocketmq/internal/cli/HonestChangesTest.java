package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.MessageState;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A changing command, and its dry run, says all that it drops, creates or overrides. */
final class HonestChangesTest extends StoreFixture {
    private static final RetryPolicy HOURLY = RetryPolicy.fixed(Duration.ofHours(1), 9);

    /** Leaves "billing" with one message handled, a dead letter with two parked behind it, a retry, and three unread. */
    private void seedTrouble() {
        try (PocketMQ mq = builder().open()) {
            mq.admin().createTopic("orders", 1);
            List.of("ok", "dead", "dead", "dead", "retry")
                    .forEach(key -> mq.producer().send(order(key, key)));
            PushConsumer consumer = mq.consumer("billing")
                    .subscribe("orders")
                    .ordering(Ordering.KEY)
                    .retry(HOURLY)
                    .start(delivery -> {
                        if (delivery.message().key().equals("dead")) {
                            delivery.deadLetter("no such account");
                        } else if (delivery.message().key().equals("retry")) {
                            throw new IllegalStateException("later");
                        }
                    });
            try (consumer) {
                await().atMost(PATIENCE).until(() -> mq.admin().lag("billing").total() == 0);
            }
            List.of("a", "b", "c").forEach(key -> mq.producer().send(order(key, key)));
            mq.producer()
                    .send(order("timer", "x").toBuilder()
                            .delay(Duration.ofDays(1))
                            .build());
        }
    }

    private List<MessageState> states() {
        return inspect(mq -> messages(mq, "orders").stream()
                .map(message -> mq.admin().states(message).get("billing"))
                .toList());
    }

    /** Runs a command as a dry run and then for real, and returns what both say that they drop. */
    private String dropped(String line, Object... more) {
        Function<Result, String> summary = result -> result.lines().stream()
                .filter(text -> text.startsWith("Dropped: "))
                .findAny()
                .orElse("");
        String foreseen = summary.apply(run(line.replaceFirst("\\S+", "$0 --dry-run"), more));
        assertThat(summary.apply(run(line, more))).isEqualTo(foreseen);
        return foreseen;
    }

    @Test
    void aSkipCountsTheHeldMessagesThatItDropsAndTheyAreNotCalledConsumed() {
        seedTrouble();
        assertThat(run("skipAccumulatedMessage -g billing -t orders --dry-run").lines())
                .contains("Skipped: 6");

        assertThat(dropped("skipAccumulatedMessage -g billing -t orders"))
                .isEqualTo("Dropped: 3 unread messages, 1 retrying message, 2 parked messages.");
        assertThat(states())
                .map(MessageState::name)
                .containsExactly("CONSUMED", "DEAD", "SKIPPED", "SKIPPED", "SKIPPED", "SKIPPED", "SKIPPED", "SKIPPED");

        assertThat(dropped("discard -g billing --all")).isEqualTo("Dropped: 1 dead letter.");
        assertThat(states().get(1)).isEqualTo(MessageState.SKIPPED);
        assertThat(run("queryMsgByOffset -t orders -i 0 -o 2").lines()).contains("billing SKIPPED SKIPPED -");
        run("verify").ok();
    }

    @ParameterizedTest
    @ValueSource(strings = {"reset", "commit", "seek"})
    void aSkippedMessageThatIsThenHandledIsConsumed(String way) {
        seed();
        run("skipAccumulatedMessage -g billing -t orders").ok();
        try (PocketMQ mq = builder().open()) {
            if (way.equals("reset")) {
                mq.admin().resetOffset("billing", QUEUE_1, 1);
            } else if (way.equals("commit")) {
                mq.offsets().commit("billing", QUEUE_1, 1);
            } else {
                try (PullConsumer consumer =
                        mq.consumer("billing").subscribe("orders").pull()) {
                    consumer.seek(QUEUE_1, 1);
                }
            }
            mq.offsets().commit("billing", QUEUE_1, 3);
        }
        assertThat(states())
                .map(MessageState::name)
                .containsExactly("CONSUMED", "CONSUMED", "SKIPPED", "SKIPPED", "CONSUMED", "CONSUMED");
    }

    @Test
    void veryManySkipsNeverMakeASkippedMessageConsumed() {
        try (PocketMQ mq = PocketMQ.builder().open()) {
            mq.admin().createTopic("orders", 1);
            mq.offsets().commit("billing", QUEUE_0, 0);
            for (int i = 0; i < 600; i += 2) {
                mq.producer().sendAll(List.of(order("k", "skipped"), order("k", "handled")));
                mq.admin().resetOffset("billing", QUEUE_0, i + 1);
                mq.offsets().commit("billing", QUEUE_0, i + 2);
            }
            assertThat(messages(mq, "orders"))
                    .filteredOn(message -> mq.admin().states(message).containsValue(MessageState.CONSUMED))
                    .hasSize(128)
                    .allMatch(message -> message.bodyAsString().equals("handled"));
        }
    }

    @Test
    void aRewindAndACloneCountTheDeadLettersThatComeAgain() {
        seedTrouble();
        assertThat(run("resetOffsetByTime -g billing -t orders -s earliest --dry-run")
                        .lines())
                .contains("To Replay: 5", "Skipped: 0", "Dead Letters Dropped: 1");
        assertThat(run("cloneGroupOffset -s billing -d copy -t orders").prose()).contains("The group copy was created");
        run("skipAccumulatedMessage -g copy -t orders").ok();

        assertThat(dropped("cloneGroupOffset -s copy -d billing -t orders")).isEqualTo("Dropped: 3 unread messages.");
    }

    @Test
    void deletingSaysWhatWasNotConsumed() {
        seedTrouble();
        assertThat(run("deleteTopic -t orders --dry-run").lines())
                .contains(
                        "Dropped: 8 messages in its queues, 6 messages that billing had not consumed, 1 dead letter of billing, 1 scheduled message.");
        assertThat(dropped("deleteSubGroup -g billing"))
                .isEqualTo("Dropped: 3 unread messages, 1 retrying message, 2 parked messages, 1 dead letter.");
        assertThat(dropped("cancelByKey -t orders -k timer")).isEqualTo("Dropped: 1 scheduled message.");
        inspect(mq -> mq.producer().prepare("shop", "t1", List.of(order("a", "a"), order("b", "b"))));
        assertThat(run("deleteTopic -t orders --dry-run --json").json("dropped.prepared"))
                .isEqualTo("2");
        assertThat(dropped("transactions -g shop --rollback t1")).isEqualTo("Dropped: 2 prepared messages.");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "skipAccumulatedMessage -g billing",
                "resetOffsetByTime -g billing -s now",
                "resetOffsetByTime -g billing -q 0 -o 0",
                "cloneGroupOffset -s audit -d billing"
            })
    void aMoveInATopicThatTheGroupDoesNotSubscribeToIsRefusedAndATieCanBeUndone(String move) {
        seedTrouble();
        run("updateTopic -t refunds -w 1").ok();
        inspect(mq -> mq.consumer("audit").subscribe("refunds").pull());

        assertThat(run(move + " -t refunds").refused(1)).contains("subscribes to orders, and not to refunds");
        assertThat(inspect(mq -> mq.admin().groupsOf("refunds")).toString()).isEqualTo("[audit]");

        assertThat(run(move + " -t refunds --attach").prose()).contains("are kept for billing");
        run("sendMessage -t refunds -p x").ok();
        assertThat(run("doctor -g billing").prose())
                .contains("has offsets in refunds but does not subscribe", "detachGroup -g billing -t refunds");
        assertThat(dropped("detachGroup -g billing -t refunds")).isEqualTo("Dropped: 1 unread message.");
        assertThat(inspect(mq -> mq.admin().groupsOf("refunds") + " "
                                + mq.admin().group("billing").subscription().keySet())
                        .toString())
                .isEqualTo("[audit] [orders]");
    }

    @Test
    void aLiveGroupIsFreedFromATieButKeepsItsSubscription() {
        seed();
        try (PocketMQ mq = host()) {
            mq.consumer("audit").subscribe("refunds").start(delivery -> {});
            mq.admin().resetOffsets("audit", "orders", StartPosition.earliest());

            assertThat(run("detachGroup -g audit -t orders --dry-run").prose()).doesNotContain("refused");
            run("detachGroup -g audit -t orders").ok();

            mq.producer().send(Message.builder("refunds").body("x").build());
            assertThat(run("detachGroup -g audit -t refunds").refused(1)).contains("live members");
            assertThat(mq.admin().awaitCaughtUp("audit", PATIENCE)).isTrue();
            assertThat(mq.admin().groupsOf("orders")).containsExactly("billing");
        }
    }

    @Test
    void aStoreOfAnotherUserIsReadButNotWritten() throws IOException {
        seed();
        UserPrincipal other;
        try {
            other = dir.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName("nobody");
            Files.setOwner(dir.resolve("mark"), other);
        } catch (IOException e) {
            throw new org.opentest4j.TestAbortedException("Only root can give a file away", e);
        }
        Map<Path, String> before = files();

        assertThat(run("updateTopic -t new").refused(1)).contains("belongs to the user nobody", "sudo -u nobody");
        run("topicList").ok();
        assertThat(files()).isEqualTo(before);

        dir = Files.setOwner(Files.createDirectory(temp.resolve("empty")), other);
        assertThat(run("updateTopic -t new").refused(1)).contains("belongs to the user nobody");
        assertThat(dir).isEmptyDirectory();
    }

    @ParameterizedTest
    @ValueSource(strings = {"202612250830", "30", "20261225"})
    void aNumberThatCouldBeADateOrAnAgeMovesNothing(String time) {
        seed();
        assertThat(run("resetOffsetByTime -g billing -t orders -s", time).refused(2))
                .contains("ambiguous");
        assertThat(offsets("billing")).containsExactly(2L, 0L);
    }

    @Test
    void skippingPastAStuckHandlerPointsToAbandonWhichFreesIt() {
        seed();
        CountDownLatch never = new CountDownLatch(1);
        try (PocketMQ mq = host()) {
            mq.consumer("shipping")
                    .subscribe("orders")
                    .stuckAfter(Duration.ofMillis(1))
                    .retry(RetryPolicy.fixed(Duration.ofMillis(1), 3))
                    .start(delivery -> {
                        if (delivery.message().bodyAsString().equals("m1") && delivery.attempt() == 1) {
                            never.await();
                        }
                    });
            String abandon = "abandon -g shipping -t orders -q 1 -o 0";
            await().atMost(PATIENCE)
                    .until(() -> !run(abandon + " --dry-run").prose().contains("cannot tell")
                            && mq.admin().lag("shipping").total() == 3);

            assertThat(run("skipAccumulatedMessage -g shipping -t orders --dry-run")
                            .prose())
                    .contains("does not end that call", abandon, "would be refused without --despiteStuck");
            assertThat(run("skipAccumulatedMessage -g shipping -t orders").refused(1))
                    .contains(abandon, "--despiteStuck");
            assertThat(run("resetOffsetByTime -g shipping -t orders -s now").refused(1))
                    .contains(abandon);
            assertThat(run("resetOffsetByTime -g shipping -t orders -q 1 -o 3 --despiteStuck")
                            .lines())
                    .contains("Skipped: 3");
            run("resetOffsetByTime -g shipping -t orders -q 1 -o 1").ok();

            run(abandon).ok();
            assertThat(mq.admin().awaitCaughtUp("shipping", PATIENCE)).isTrue();
            assertThat(run(abandon).refused(1)).contains("No call of shipping has the message");
        }
        assertThat(run("abandon -g shipping -t orders -q 1 -o 0").refused(1)).contains("running members", "stopped");
    }

    @Test
    void aBareNameServerFlagIsNoDryRunAndAMisspeltGroupIsCalledNew() {
        seed();
        assertThat(run("deleteTopic -t orders -n").refused(2)).contains("-n needs a value", "--dry-run");
        assertThat(bare("deleteTopic", "-D", dir.toString(), "-t", "orders", "-n")
                        .refused(2))
                .contains("--dry-run");
        assertThat(run("topicList -n").lines()).containsExactly("orders");

        assertThat(run("updateSubGroup -g biling -s false").lines())
                .contains("There was no group biling, so it was created. Did you mean billing?");
        assertThat(run("updateSubGroup -g billing -r 3").prose())
                .contains("update subscription group billing", "override the members' own retry policy");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "updateBrokerConfig -k maxBytes -v 8Mi",
                "topicRetention -t orders --maxBytes 8Mi --whenFull DROP_OLDEST",
                "topicRetention -t orders --timeToLive 1m"
            })
    void tighterRetentionForeseesAndReportsTheLoss(String change) {
        now = Instant.now().minus(Duration.ofHours(1));
        try (PocketMQ mq = builder()
                .retention(Retention.ofAge(Duration.ofDays(3))
                        .withMaxBytes(64 << 20)
                        .withWhenFull(Retention.WhenFull.DROP_OLDEST))
                .open()) {
            mq.admin().createTopic("orders", 1);
            mq.offsets().commit("billing", QUEUE_0, 0);
            for (int i = 0; i < 200; i++) {
                mq.producer().send(order("k", "x".repeat(100_000)));
            }
        }
        now = Instant.now();

        long foreseen = Long.parseLong(run(change + " --dry-run --json").json("dropped.messages"));
        Result real = run(change + " --json");

        long gone = inspect(mq ->
                mq.admin().lag("billing").lost() + mq.admin().lag("billing").expired());
        assertThat(gone).isGreaterThan(100);
        assertThat(foreseen).isCloseTo(gone, org.assertj.core.data.Offset.offset(15L));
        assertThat(real.out()).contains("\"messages\":" + gone, "\"unfinished.billing\":" + gone);
    }

    @Test
    void theHistoryHasTheLatestChangesWithTheirLossesAndNoSecret() {
        seedTrouble();
        environment = Map.of("SUDO_USER", "oncall");
        run("skipAccumulatedMessage -g billing -t orders --dry-run").ok();
        run("sendMessage -t orders -p x").ok();
        run("skipAccumulatedMessage -g billing -t orders --json -n any").ok();
        run("updateAclConfig -a shopkeeper -s very-secret-key").ok();

        assertThat(run("history").lines())
                .containsExactly(
                        "#Time #User #Command #Dropped",
                        "2026-03-02 10:00:00,000 oncall as " + System.getProperty("user.name")
                                + " skipAccumulatedMessage -g billing -t orders 4 unread messages, 1 retrying message, 2 parked messages",
                        "2026-03-02 10:00:00,000 oncall as " + System.getProperty("user.name")
                                + " updateAclConfig -a shopkeeper -s *** -");

        try (PocketMQ mq = builder().open()) {
            for (int i = 0; i < 99; i++) {
                ((Operator) mq.admin()).addToHistory("user", i + "\n" + "x".repeat(1000), "");
            }
        }
        assertThat(run("history").lines())
                .hasSize(101)
                .allMatch(line -> line.length() < 300)
                .element(1)
                .asString()
                .contains("updateAclConfig");
    }

    @Test
    void concurrencyChangesInARunningGroup() {
        seed();
        try (PocketMQ mq = host()) {
            mq.consumer("mail").name("one").subscribe("orders").concurrency(2).start(delivery -> {});
            IntSupplier concurrency =
                    () -> mq.admin().group("mail").members().get(0).concurrency();

            assertThat(run("setConcurrency -g mail -c 9 --dry-run").lines()).contains("one 2 9");
            assertThat(concurrency.getAsInt()).isEqualTo(2);
            run("setConcurrency -g mail -c 9").ok();
            assertThat(concurrency.getAsInt()).isEqualTo(9);
            assertThat(run("setConcurrency -g billing -c 9").refused(1)).contains("no live push consumer");
        }
    }

    @ParameterizedTest
    @EnumSource
    void aGroupThatIsSwitchedOffIsRelayedAndItsMembersGetNothingTwice(Ordering ordering) throws InterruptedException {
        seed();
        List<String> handled = new CopyOnWriteArrayList<>();
        Semaphore turn = new Semaphore(0);
        try (PocketMQ mq = host()) {
            mq.admin().createTopic("wider", 4);
            mq.consumer("mail")
                    .subscribe("orders")
                    .ordering(ordering)
                    .concurrency(1)
                    .start(delivery -> {
                        handled.add(delivery.message().bodyAsString());
                        turn.acquire();
                    });
            await().atMost(PATIENCE).until(() -> !handled.isEmpty());
            assertThat(run("relay -g mail -t orders -d wider").refused(1)).contains("switch the group off");
            run("updateSubGroup -g mail -s false").ok();
            assertThat(run("relay -g mail -t orders -d wider").refused(1)).contains("still running");
            turn.release(100);
            await().atMost(PATIENCE)
                    .until(() -> run("relay -g mail -t orders -d wider").exit() == 0);

            run("updateSubGroup -g mail -s true").ok();
            mq.producer().send(order("k0", "new"));
            assertThat(mq.admin().awaitCaughtUp("mail", PATIENCE)).isTrue();

            assertThat(messages(mq, "wider")).isNotEmpty().allSatisfy(message -> handled.add(message.bodyAsString()));
            assertThat(handled).containsExactlyInAnyOrder("m0", "m1", "m2", "m3", "m4", "m5", "new");
        }
    }

    @Test
    void deadLettersAreExportedWithTheirCausesAndCanBeImported() {
        try (PocketMQ mq = builder().open()) {
            mq.admin().createTopic("orders", 2);
            IntStream.range(0, 2100).forEach(i -> mq.producer().send(order("k" + i, "m" + i)));
            mq.consumer("billing")
                    .subscribe("orders")
                    .ordering(Ordering.NONE)
                    .start(delivery -> delivery.deadLetter("no rate"));
            assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();
        }
        Path file = temp.resolve("dead.jsonl");

        assertThat(run("exportDeadLetters -g billing").lines())
                .hasSize(2100)
                .doesNotHaveDuplicates()
                .allMatch(line -> line.endsWith("\"attempts\":1,\"cause\":\"no rate\"}"));
        run("exportDeadLetters -g billing -f", file).ok();
        assertThat(run("import -t again -f", file).lines()).contains("Imported 2,100 messages.");
        assertThat(run("deadLetters -g billing").lines()).contains("Total: 2100");
    }

    @Test
    void aSkipOfAGroupThatIsFailingMeanwhileCountsEveryMessage() {
        try (PocketMQ mq = PocketMQ.builder().open()) {
            mq.admin().createTopic("orders", 4);
            IntStream.range(0, 30_000).forEach(i -> mq.producer().send(order("k" + i, "x")));
            CountDownLatch underWay = new CountDownLatch(5000);
            mq.consumer("billing").subscribe("orders").ordering(Ordering.NONE).start(delivery -> {
                delivery.retryAfter(Duration.ofHours(1));
                underWay.countDown();
            });
            await().atMost(PATIENCE)
                    .pollDelay(Duration.ZERO)
                    .pollInterval(Duration.ofMillis(1))
                    .until(() -> underWay.getCount() == 0);

            assertThat(((Operator) mq.admin())
                            .move("billing", "orders", StartPosition.latest(), false).stream()
                                    .mapToLong(move -> move.unread() + move.retrying())
                                    .sum())
                    .isEqualTo(30_000);
        }
    }

    @Test
    void theSkipsOfDeletedGroupsTakeNoRoom() {
        try (PocketMQ mq = builder().open()) {
            mq.admin().createTopic("orders", 512);
            IntStream.range(0, 512).forEach(id -> mq.store().append(new MessageQueue("orders", id), order("k", "x")));
            for (int round = 0; round < 10; round++) {
                mq.consumer("g").subscribe("orders").pull().close();
                mq.admin().resetOffsets("g", "orders", StartPosition.latest());
                mq.admin().deleteGroup("g");
            }
        }
        try (Disk disk = MappedDisk.openForReading(dir)) {
            assertThat(disk.list("checkpoint")).isNotEmpty();
            String newest = "checkpoint/" + Collections.max(disk.list("checkpoint"));
            assertThat(dir.resolve(newest)).content(StandardCharsets.ISO_8859_1).doesNotContain("@skipped");
        }
    }

    @Test
    void aRelayThatMustBeRefusedMovesNothingAndHeldMessagesAreNeverHidden() {
        seedTrouble();
        run("updateTopic -t orders -r 2 -w 2").ok();
        run("updateTopic -t wider").ok();

        assertThat(run("relay -g billing -t orders -d wider").refused(1)).contains("has dead letters", "redrive them");
        assertThat(run("detachGroup -g billing -t orders").refused(1)).contains("holds 4", "discard them first");

        try (PocketMQ mq = builder().open()) {
            mq.consumer("billing").subscribe("wider").start(delivery -> {});
            await().atMost(PATIENCE)
                    .until(() -> mq.admin().deadLetters("billing", 9).size() == 4);
        }
        assertThat(run("deadLetters -g billing").lines()).contains("Total: 4");
        assertThat(run("doctor -g billing").prose())
                .contains("It holds 4 retrying, parked or dead messages of topics that it no longer");
        assertThat(dropped("deleteSubGroup -g billing")).isEqualTo("Dropped: 4 dead letters.");
    }

    @ParameterizedTest
    @EnumSource
    void aRelayInATightStoreSaysWhatItPushedOutOrHowFarItGot(Retention.WhenFull policy) {
        try (PocketMQ mq = builder()
                .retention(Retention.ofAge(Duration.ofDays(9999))
                        .withMaxBytes(16 << 20)
                        .withWhenFull(policy))
                .open()) {
            mq.admin().createTopic("orders", 1);
            mq.admin().createTopic("wider", 2);
            List.of("billing", "audit").forEach(group -> mq.offsets().commit(group, QUEUE_0, 0));
            mq.offsets().commit("next", new MessageQueue("wider", 0), 0);
            IntStream.range(0, 1000).forEach(i -> mq.producer().send(order("k" + i, "x".repeat(10_000))));
        }

        Result result = run("relay -g billing -t orders -d wider");

        long lost = inspect(mq -> mq.admin().lag("audit").lost());
        long moved = inspect(mq -> messages(mq, "wider").size());
        if (policy == Retention.WhenFull.REJECT) {
            assertThat(result.exit()).isEqualTo(1);
            assertThat(result.out()).contains("stopped part of the way", "Relayed " + moved + " messages");
        } else {
            assertThat(result.prose()).contains(Text.count(lost, "message") + " that audit had not reached");
        }
        assertThat(run("history").prose()).contains("relay -g billing");
    }

    /** Leaves a backlog of 10 MB for billing in "orders", and the empty topic "wider". */
    private void seedBacklog(Retention retention) {
        try (PocketMQ mq = builder().retention(retention).open()) {
            mq.admin().createTopic("orders", 1);
            mq.admin().createTopic("wider", 2);
            mq.offsets().commit("billing", QUEUE_0, 0);
            IntStream.range(0, 1000).forEach(i -> mq.producer().send(order("k" + i, "x".repeat(10_000))));
        }
    }

    @Test
    void aRelayDoesNotCountItsFreedOriginalsAsDropped() {
        seedBacklog(Retention.ofAge(Duration.ofDays(9999)).withMaxBytes(16 << 20));

        assertThat(run("relay -g billing -t orders -d wider").prose())
                .contains("Relayed 1,000 messages", "which every group had finished")
                .doesNotContain("Dropped");
        assertThat(this.<Integer>inspect(mq -> messages(mq, "wider").size())).isEqualTo(1000);
    }

    @Test
    void aDryRunOfARelayStartsAgainWhenTheApplicationDeletesAFileUnderIt() throws InterruptedException {
        Retention tight = Retention.ofAge(Duration.ofDays(9999)).withMaxBytes(24 << 20);
        seedBacklog(tight);
        try (PocketMQ mq = builder().retention(tight).open()) {
            mq.consumer("drain").subscribe("busy").start(delivery -> {});
            Message filler = Message.builder("busy").body(new byte[10_000]).build();
            for (int round = 0; round < 5; round++) {
                CompletableFuture<Result> dryRun =
                        CompletableFuture.supplyAsync(() -> run("relay -g billing -t orders -d wider --dry-run"));
                for (int batch = 0; batch < 40 && !dryRun.isDone(); batch++) {
                    mq.producer().sendAll(Collections.nCopies(100, filler));
                    assertThat(mq.admin().awaitCaughtUp("drain", PATIENCE)).isTrue();
                }

                assertThat(dryRun.join().prose()).contains("Relayed 1,000 messages");
            }
        }
    }

    /** Leaves billing stopped with one retrying message, and the rest parked behind it. */
    private void seedParked(int messages, int length) {
        try (PocketMQ mq = builder().open()) {
            mq.admin().createTopic("orders", 1);
            mq.admin().createTopic("wider", 2);
            mq.consumer("billing")
                    .subscribe("orders")
                    .ordering(Ordering.KEY)
                    .start(delivery -> delivery.retryAfter(Duration.ofDays(1)));
            IntStream.range(0, messages).forEach(i -> mq.producer().send(order("hot", "x".repeat(length))));
            await().atMost(PATIENCE).until(() -> mq.admin().lag("billing").parked() == messages - 1);
        }
    }

    @Test
    void aRelayThatStopsAmongHeldMessagesSaysHowFarItGotAndWhatNotToDo() {
        seedParked(100, 100_000);
        run("topicRetention -t wider --maxBytes 8MiB").ok();

        Result stopped = run("relay -g billing -t orders -d wider");

        int moved = inspect(mq -> messages(mq, "wider").size());
        assertThat(stopped.exit()).isEqualTo(1);
        assertThat(stopped.out().replaceAll("\\s+", " "))
                .contains(
                        "Relayed " + moved + " messages",
                        "with " + (100 - moved) + " messages left",
                        "leave its subscription as it is")
                .doesNotContain("Now subscribe");
        assertThat(run("history").prose()).contains("relay -g billing");
        assertThat(run("doctor").prose())
                .contains("It has no members", "Sends that do not fit are refused", "2 faults found");

        run("topicRetention -t wider --clear").ok();
        assertThat(run("relay -g billing -t orders -d wider").prose())
                .contains("Relayed " + (100 - moved) + " messages", "Now subscribe billing to wider");
    }

    @Test
    void aRelaySaysWhatItLeavesBehindAndWhoGetsItsMessagesTwice() {
        seed();
        try (PocketMQ mq = builder().open()) {
            mq.admin().createTopic("wider", 4);
            mq.consumer("audit").subscribe("orders").subscribe("wider").pull().close();
            mq.producer()
                    .send(Message.builder("orders").delay(Duration.ofDays(3000)).build());
        }

        assertThat(run("relay -g billing -t orders -d wider --dry-run").prose())
                .contains(
                        "later messages to orders are not moved",
                        "left 1 scheduled or prepared message",
                        "get the relayed messages twice: audit.");
    }

    @Test
    void aTimeToLiveCountsTheHeldMessagesThatItEnds() {
        seedParked(300, 10);
        now = now.plusSeconds(3600);

        assertThat(dropped("topicRetention -t orders --timeToLive 1m"))
                .contains("300 messages that billing had not reached");
    }

    private Path lines(int count, String fields) throws IOException {
        return Files.write(
                temp.resolve("lines.jsonl"), Collections.nCopies(count, "{\"topic\":\"orders\"," + fields + "}"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "import -f",
                "checkMsgSendRT -t orders -a 1000 -s 10000",
                "sendMsgStatus -c 1000 -s 10000",
                "clusterRT --times 1 -a 1000 -s 10000"
            })
    void aCommandThatSendsCountsTheUnreadMessagesThatItPushesOut(String command) throws IOException {
        seedBacklog(Retention.ofAge(Duration.ofDays(9999))
                .withMaxBytes(16 << 20)
                .withWhenFull(Retention.WhenFull.DROP_OLDEST));
        Path file = lines(1000, "\"body\":\"" + "y".repeat(10_000) + "\"");

        String reported = command.startsWith("import") ? dropped(command, file) : dropped(command);

        long lost = inspect(mq -> mq.admin().lag("billing").lost());
        assertThat(lost).isPositive();
        assertThat(reported).isEqualTo("Dropped: " + Text.count(lost, "message") + " that billing had not reached.");
        assertThat(run("history").prose()).contains(command.split(" ", 2)[0], "that billing had not reached");
    }

    @Test
    void anImportThatStopsPartOfTheWayStillReportsWhatItDropped() throws IOException {
        seedBacklog(Retention.ofAge(Duration.ofDays(9999))
                .withMaxBytes(16 << 20)
                .withWhenFull(Retention.WhenFull.DROP_OLDEST));
        run("updateBrokerConfig -k maxDeduplicationIds -v 600").ok();
        Path file = Files.write(
                temp.resolve("ids.jsonl"),
                IntStream.range(0, 601)
                        .mapToObj(id -> "{\"deduplicationId\":\"" + id + "\",\"body\":\"" + "y".repeat(10_000) + "\"}")
                        .toList());

        Result foreseen = run("import --dry-run -t wider -f", file);
        Result result = run("import -t wider -f", file);

        assertThat(result.refused(1)).contains("--fromLine 601");
        long lost = inspect(mq -> mq.admin().lag("billing").lost());
        String dropped = Text.count(lost, "message") + " that billing had not reached";
        assertThat(List.of(foreseen.out(), result.out()))
                .allSatisfy(out -> assertThat(out).contains("Imported 600 messages", "Dropped: " + dropped));
        assertThat(run("history").prose()).contains("import", "(stopped by an error)", dropped);
    }

    @Test
    void aCommitCountsWhatItPushesOutOfAQuota() {
        try (PocketMQ mq = builder().open()) {
            mq.admin().createTopic("orders", 1);
            mq.offsets().commit("billing", QUEUE_0, 0);
            mq.admin()
                    .setRetention(
                            "orders",
                            Retention.ofAge(Duration.ofDays(9999))
                                    .withMaxBytes(12 << 20)
                                    .withWhenFull(Retention.WhenFull.DROP_OLDEST));
            mq.producer().prepare("shop", "tx", Collections.nCopies(30, order("k", "x".repeat(100_000))));
            IntStream.range(0, 1000).forEach(i -> mq.producer().send(order("k", "x".repeat(10_000))));
            assertThat(mq.admin().lag("billing").lost()).isZero();
        }

        String reported = dropped("transactions -g shop --commit tx");

        long lost = inspect(mq -> {
            ((Operator) mq.admin()).cleanUp();
            return mq.admin().lag("billing").lost();
        });
        assertThat(reported).isEqualTo("Dropped: " + Text.count(lost, "message") + " that billing had not reached.");
    }

    @Test
    void aDryRunOfAnImportLeavesOutDuplicatesAsTheImportDoes() throws IOException {
        seed();
        Path file = lines(3, "\"body\":\"x\",\"deduplicationId\":\"once\"");

        assertThat(run("import --dry-run -f", file).prose()).contains("Imported 1 message.", "Left out 2 duplicates");
        assertThat(run("import -f", file).prose()).contains("Imported 1 message.", "Left out 2 duplicates");
    }

    @Test
    void aDryRunOfAnImportThatWouldNotFitSaysSo() throws IOException {
        seedBacklog(Retention.ofAge(Duration.ofDays(9999)).withMaxBytes(16 << 20));

        Result result = run("import --dry-run -f", lines(1000, "\"body\":\"" + "y".repeat(10_000) + "\""));

        assertThat(result.refused(1)).contains("before that line would go in", "nothing was changed");
        assertThat(this.<Integer>inspect(mq -> messages(mq, "orders").size())).isEqualTo(1000);
    }

    @Test
    void aRelaySaysHowManyOfItsMessagesTheTargetPushedOutAgain() {
        seedBacklog(Retention.ofAge(Duration.ofDays(9999)));
        run("topicRetention -t wider --maxBytes 8MiB --whenFull DROP_OLDEST").ok();

        String reported = dropped("relay -g billing -t orders -d wider");

        int gone = 1000 - this.<Integer>inspect(mq -> messages(mq, "wider").size());
        assertThat(reported).isEqualTo("Dropped: " + gone + " messages of wider that no group had read.");
    }

    @ParameterizedTest
    @ValueSource(strings = {"deleteSubGroup -g billing", "detachGroup -g billing -t orders"})
    void takingATopicsLastGroupSaysThatItsMessagesStay(String command) {
        seed();
        run("cloneGroupOffset -s billing -d audit -t orders").ok();
        assertThat(run(command + " --dry-run").prose()).doesNotContain("No group consumes");
        run("deleteSubGroup -g audit").ok();

        assertThat(run(command).prose()).contains("No group consumes orders now, so retention keeps its 6 messages");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"topicRetention -t orders --maxBytes 16MiB --whenFull", "updateBrokerConfig -k whenFull -v"})
    void choosingToDropTheOldestSaysWhatIsAtRiskFromThenOn(String command) {
        seedBacklog(Retention.ofAge(Duration.ofDays(9999)).withMaxBytes(64 << 20));

        assertThat(run(command + " REJECT --dry-run").prose()).doesNotContain("At risk");
        assertThat(run(command + " DROP_OLDEST --dry-run").prose())
                .contains("waiting for room go on at once", "At risk: 1,000 messages that billing has not reached.")
                .doesNotContain("Dropped");
    }

    @Test
    void anUnnamedBroadcastMemberCanBeNamedAsDoctorShowsIt() {
        seed();
        try (PocketMQ mq = host()) {
            mq.consumer("cache").subscribe("orders").broadcast().start(delivery -> {});
            String name = mq.admin().groups().get(1).name();

            assertThat(run("doctor -g", name).prose()).contains(name).containsPattern("cache@cache#\\d+");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "deleteSubGroup -g billing",
                "detachGroup -g billing -t orders",
                "relay -g billing -t orders -d wider"
            })
    void aDryRunSaysThatLiveMembersWouldHaveTheChangeRefused(String command) {
        seed();
        try (PocketMQ mq = host()) {
            mq.admin().createTopic("wider", 4);
            PullConsumer member =
                    mq.consumer("billing").name("one").subscribe("orders").pull();

            assertThat(run(command + " --dry-run").prose()).contains("live members [one], so this would be refused");
            assertThat(run(command).refused(1)).contains("live members [one]");

            member.close();

            assertThat(run(command + " --dry-run").prose()).doesNotContain("refused");
            run(command).ok();
        }
    }
}
