package io.pocketmq.usage;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.message.Message;
import io.pocketmq.store.Retention;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Crashes during a call. The store is flushed before each power cut, so it loses nothing, as when a process is killed. */
class CrashSuspectTest extends OnVirtualTime {
    /** Ends a handler call as the death of its process would: what the store writes after it is lost in the power cut. */
    private static final class Halt extends Error {
        private static final long serialVersionUID = 1;
    }

    private final Stages stages = new Stages();

    private void kill() {
        mq().store().flush();
        test.powerCut();
        stages.takeAll();
    }

    private ConsumerBuilder withRetries(Ordering ordering, int retries) {
        return member().ordering(ordering).retry(RetryPolicy.fixed(ofSeconds(1), retries));
    }

    /** Runs a member whose handler halts at the body "killer", and returns whether it did. */
    private boolean startAndHalt(HandlerKind kind, ConsumerBuilder member) {
        kind.start(member, delivery -> {
            if (delivery.message().bodyAsString().equals("killer")) {
                seen.add("attempt " + delivery.attempt());
                mq().store().flush();
                throw new Halt();
            }
            delivery.send(Message.builder("out").content(delivery.message()).build());
        });
        try {
            test.advance(ofMinutes(1));
            return false;
        } catch (Halt e) {
            test.powerCut();
            return true;
        }
    }

    @ParameterizedTest
    @MethodSource(HandlerKind.WITH_EVERY_ORDERING)
    void aMessageThatKillsTheProcessIsADeadLetterByTheFifthStartAndItsNeighboursAreHandled(
            HandlerKind kind, Ordering ordering) {
        send("a1", "killer", "b1");
        int starts = 1;
        while (startAndHalt(kind, withRetries(ordering, 1))) {
            assertThat(++starts).as("starts").isLessThanOrEqualTo(5);
        }

        assertThat(dead())
                .extracting(letter -> letter.message().bodyAsString(), DeadLetter::attempts)
                .containsExactly(tuple("killer", 2));
        assertThat(dead().get(0).cause()).contains("process stopped");
        assertThat(bodies(stored("out"))).containsExactlyInAnyOrder("a1", "b1");
        assertThat(admin().verify().problems()).isEmpty();
    }

    @ParameterizedTest
    @MethodSource(HandlerKind.WITH_EVERY_ORDERING)
    void aMessageThatOnlyWaitsForRoomLosesNoAttemptToKills(HandlerKind kind, Ordering ordering) {
        admin().createTopic("out", 1);
        mq().consumer("behind").subscribe("out").pull().close();
        admin().setRetention("out", Retention.ofAge(ofDays(1)).withMaxBytes(8 << 20));
        for (int i = 0; i < 8; i++) {
            producer().send(Message.builder("out").body(new byte[1_000_000]).build());
        }
        producer().send(message("a").body(new byte[1_000_000]).build());
        MessageHandler forward = delivery -> {
            seen.add("attempt " + delivery.attempt());
            delivery.send(Message.builder("out").content(delivery.message()).build());
        };

        for (int start = 0; start < 6; start++) {
            kind.start(withRetries(ordering, 1), forward);
            assertThat(run(ofMinutes(1))).containsOnly("attempt 1");
            kill();
        }

        admin().clearRetention("out");
        kind.start(withRetries(ordering, 1), forward);
        assertThat(run(ofMinutes(1))).containsExactly("attempt 1");
        assertThat(stored("out")).hasSize(9);
        assertThat(dead()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aKillerFarIntoABacklogIsFoundToo(Ordering ordering) {
        append(Q0, 0, 3000);
        send("killer");
        append(Q0, 3000, 3100);
        int starts = 1;
        while (startAndHalt(HandlerKind.SINGLE, withRetries(ordering, 1))) {
            assertThat(++starts).as("starts").isLessThanOrEqualTo(5);
        }

        assertThat(dead()).extracting(letter -> letter.message().bodyAsString()).containsExactly("killer");
        assertThat(bodies(stored("out"))).hasSize(3100).doesNotHaveDuplicates();
    }

    @ParameterizedTest
    @EnumSource
    void withUnlimitedRetriesTheCountRisesWithEveryCrashButTheFirst(Ordering ordering) {
        send("killer");
        for (int start = 0; start < 5; start++) {
            assertThat(startAndHalt(HandlerKind.SINGLE, withRetries(ordering, Integer.MAX_VALUE)))
                    .isTrue();
        }

        assertThat(seen).containsExactly("attempt 1", "attempt 1", "attempt 2", "attempt 3", "attempt 4");
    }

    @ParameterizedTest
    @CsvSource({"QUEUE, 1", "KEY, 3", "NONE, 3"})
    void oneKillCostsNoAttemptAndNoConcurrency(Ordering ordering, int atOnce) {
        send("a1", "b1", "c1");
        withRetries(ordering, 0).startAsync(stages);
        test.runUntilIdle();
        kill();

        withRetries(ordering, 0).startAsync(stages);
        test.runUntilIdle();

        assertThat(stages.takeAll())
                .hasSize(atOnce)
                .allMatch(call -> call.delivery().attempt() == 1);
        assertThat(dead()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void killsThatEachCatchAnotherMessageCostNoAttempt(Ordering ordering) {
        String interrupted = null;
        for (String body : List.of("a1", "b1", "c1", "d1")) {
            withRetries(ordering, 0).startAsync(stages);
            test.runUntilIdle();
            if (interrupted != null) {
                stages.take(interrupted).complete();
            }
            send(body);
            test.runUntilIdle();
            assertThat(stages.open()).containsExactly(body);
            interrupted = body;
            kill();
        }

        assertThat(dead()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aCleanStopDuringASuspectsCallCostsNoAttempt(Ordering ordering) {
        send("a1");
        withRetries(ordering, 0).startAsync(stages);
        test.runUntilIdle();
        kill();
        withRetries(ordering, 0).startAsync(stages);
        test.runUntilIdle();
        assertThat(stages.open()).containsExactly("a1");

        test.restart();
        withRetries(ordering, 0).start(delivery -> seen.add("attempt " + delivery.attempt()));

        assertThat(run()).containsExactly("attempt 1");
    }

    @ParameterizedTest
    @EnumSource
    void crashesWhileNoMemberRunsCostNoAttempt(Ordering ordering) {
        withRetries(ordering, 0).start(this::note).close();
        send("a1");
        for (int crash = 0; crash < 4; crash++) {
            test.advance(ofSeconds(1));
            kill();
        }

        withRetries(ordering, 0).start(delivery -> seen.add("attempt " + delivery.attempt()));

        assertThat(run()).containsExactly("attempt 1");
    }

    /**
     * Starts the members again and again, until they finish. Whenever the killer's call starts, the process dies with
     * every call that is running beside it. Returns the bodies whose calls completed.
     */
    private List<String> restartUntilFinished(Runnable members) {
        List<String> completed = new ArrayList<>();
        int starts = 1;
        members.run();
        test.advance(ofSeconds(2));
        while (!stages.open().isEmpty()) {
            if (stages.open().contains("killer")) {
                assertThat(++starts).as("starts").isLessThanOrEqualTo(5);
                kill();
                members.run();
            } else {
                completed.addAll(stages.open());
                stages.takeAll().forEach(Stages.Call::complete);
            }
            test.advance(ofSeconds(2));
        }
        return completed;
    }

    @ParameterizedTest
    @EnumSource
    void healthyMessagesThatAlwaysRunBesideAKillerGetNoDeadLetter(Ordering ordering) {
        startOver(3);
        append(Q0, 0, 1);
        mq().store().append(Q1, message("killer").build());
        append(queue(2), 1, 2);

        List<String> completed =
                restartUntilFinished(() -> withRetries(ordering, 0).startAsync(stages));

        assertThat(completed).containsExactlyInAnyOrder("0", "1");
        assertThat(dead()).extracting(letter -> letter.message().bodyAsString()).containsExactly("killer");
    }

    @ParameterizedTest
    @EnumSource
    void healthyGroupsThatAlwaysRunBesideAKillerGetNoDeadLetter(Ordering ordering) {
        send("killer");
        producer().send(Message.builder("refunds").body("refund").build());
        Consumer<String> healthy = group -> mq().consumer(group)
                .subscribe("refunds")
                .ordering(ordering)
                .retry(RetryPolicy.none())
                .startAsync(stages);

        List<String> completed = restartUntilFinished(() -> {
            healthy.accept("audit");
            withRetries(ordering, 1).startAsync(stages);
            healthy.accept("mailer");
        });

        assertThat(completed).containsExactly("refund", "refund");
        assertThat(dead()).hasSize(1);
        assertThat(admin().deadLetters("audit", 10)).isEmpty();
        assertThat(admin().deadLetters("mailer", 10)).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aMessageThatKillsItsReceiversProcessBecomesADeadLetter(Ordering ordering) {
        send("killer");
        int starts = 1;
        while (!withRetries(ordering, 1)
                .receiver()
                .receive(1, ofMinutes(1), ofHours(1))
                .isEmpty()) {
            assertThat(++starts).as("starts").isLessThanOrEqualTo(5);
            kill();
        }

        assertThat(dead())
                .singleElement()
                .satisfies(letter -> assertThat(letter.cause()).contains("process stopped"));
    }
}
