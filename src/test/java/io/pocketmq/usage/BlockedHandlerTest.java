package io.pocketmq.usage;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.admin.MessageState;
import io.pocketmq.admin.StuckHandler;
import io.pocketmq.consumer.AllocationStrategy;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.Receiver;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class BlockedHandlerTest extends OnThreads {
    @ParameterizedTest
    @CsvSource({"QUEUE, false", "QUEUE, true", "KEY, false", "KEY, true"})
    void whatAHandlerAcknowledgesAndSendsAfterAResetIsIgnored(Ordering ordering, boolean restart) {
        admin().createTopic(TOPIC, 1);
        for (String number : numbers(0, 1000)) {
            producer().send(Message.builder(TOPIC).key("k").body(number).build());
        }
        Gate gate = gate();
        PushConsumer member = member().ordering(ordering).start(delivery -> {
            if (delivery.message().offset() == 900 && gate.arrived() == 0) {
                delivery.send(Message.builder("out").build());
                gate.pass();
                seen.add("released");
            } else {
                note(delivery);
            }
        });
        gate.awaitArrivals(1);
        assertThat(takeSeen()).isEqualTo(numbers(0, 900));

        admin().resetOffset(GROUP, Q0, 100);
        if (restart) {
            member.pause();
            gate.open();
            restart();
            assertThat(committed(Q0)).isEqualTo(100);
            member().ordering(ordering).start(this::note);
        } else {
            gate.open();
        }
        awaitDrained();

        assertThat(seen.get(0)).isEqualTo("released");
        assertThat(seen.subList(1, seen.size())).isEqualTo(numbers(100, 1000));
        assertThat(stored("out")).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEY"})
    void aQueueIsHandedOverOnlyAfterItsRunningHandlerAndGoesOnAtTheNextMessage(Ordering ordering) {
        admin().createTopic(TOPIC, 1);
        send("k0", "k1", "k2", "k3");
        Gate gate = gate();
        AllocationStrategy toTheLast = (members, queues, current) -> Map.of(Q0, members.get(members.size() - 1));
        Function<String, PushConsumer> join = name -> member().name(name)
                .ordering(ordering)
                .allocation(toTheLast)
                .start(delivery -> {
                    if (delivery.message().offset() == 1) {
                        gate.pass();
                    }
                    seen.add(name + " " + delivery.message().bodyAsString());
                });
        PushConsumer a = join.apply("a");
        gate.awaitArrivals(1);

        PushConsumer b = join.apply("b");
        PushConsumer c = join.apply("c");
        b.close();
        join.apply("d").close();
        assertThat(a.assignment()).containsExactly(Q0);
        assertThat(c.assignment()).isEmpty();
        gate.open();
        awaitDrained();

        assertThat(seen).containsExactly("a k0", "a k1", "c k2", "c k3");
        assertThat(gate.arrived()).isOne();
    }

    @ParameterizedTest
    @EnumSource
    void closeWaitsForTheRunningHandlerAndCommitsItsWork(Ordering ordering) throws InterruptedException {
        admin().createTopic(TOPIC, 1);
        send("k0", "k1");
        Gate gate = gate();
        PushConsumer member = member().ordering(ordering).concurrency(1).start(delivery -> {
            gate.pass();
            note(delivery);
        });
        gate.awaitArrivals(1);

        Thread closer = new Thread(member::close);
        closer.start();
        await().until(() -> catchThrowable(member::resume) != null);
        gate.open();
        closer.join();

        assertThat(seen).containsExactly("k0");
        assertThat(committed(Q0)).isOne();
    }

    @Test
    void aHandlerThatAnswersTheInterruptOfCloseByReturningAcknowledgesNothing() {
        send("a1");
        Gate gate = gate();
        PushConsumer member = member().start(delivery -> {
            try {
                gate.pass();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        });
        gate.awaitArrivals(1);

        member.close();
        member().start(delivery -> seen.add("attempt " + delivery.attempt()));

        awaitDrained();
        assertThat(seen).containsExactly("attempt 1");
    }

    @Test
    void queuesRunInParallelWithOneHandlerEach() {
        admin().createTopic(TOPIC, 3);
        for (int id = 0; id < 3; id++) {
            append(queue(id), 0, 10);
        }
        Gate gate = gate();
        member().concurrency(16).start(delivery -> {
            note(delivery);
            gate.pass();
        });
        gate.awaitArrivals(3);

        assertThat(takeSeen()).containsExactly("0", "0", "0");
    }

    @ParameterizedTest
    @EnumSource(names = {"KEY", "NONE"})
    void concurrencyDoesNotDependOnTheQueueCountAndChangesWhileRunning(Ordering ordering) {
        admin().createTopic(TOPIC, 1);
        for (String number : numbers(0, 300)) {
            producer().send(Message.builder(TOPIC).key(number).build());
        }
        Gate gate = gate();
        AtomicInteger running = new AtomicInteger();
        AtomicInteger mostAfterLowering = new AtomicInteger();
        AtomicBoolean lowered = new AtomicBoolean();
        PushConsumer member = member().ordering(ordering).concurrency(2).start(delivery -> {
            int now = running.incrementAndGet();
            if (lowered.get()) {
                mostAfterLowering.accumulateAndGet(now, Math::max);
            }
            gate.pass();
            LockSupport.parkNanos(1); // Gives up the core, so that any other worker gets in.
            running.decrementAndGet();
        });
        gate.awaitArrivals(2);
        assertThat(gate.arrived()).isEqualTo(2);

        member.setConcurrency(24);
        gate.awaitArrivals(24);
        assertThat(gate.arrived()).isEqualTo(24);

        member.setConcurrency(1);
        lowered.set(true);
        gate.open();
        awaitDrained();
        assertThat(mostAfterLowering).hasValue(1);
    }

    @Test
    void aSlowKeyHoldsUpNoOtherAndWhatFinishedAroundItIsNotBacklog() {
        admin().createTopic(TOPIC, 1);
        Gate gate = gate();
        send("a1", "a2");
        append(Q0, 0, 3000);
        member().ordering(Ordering.KEY).start(delivery -> {
            if (delivery.message().offset() == 0) {
                gate.pass();
            }
            note(delivery);
        });

        await().until(() -> lag().backlog() == 2);
        assertThat(takeSeen()).hasSize(3000);
        assertThat(committed(Q0)).isZero();
        assertThat(admin().states(admin().findByOffset(Q0, 2).orElseThrow())).containsValue(MessageState.CONSUMED);
        gate.open();
        awaitDrained();
        assertThat(seen).containsExactly("a1", "a2");
    }

    @Test
    void aStuckHandlerIsReportedWithItsQueueOffsetAndThread() {
        admin().createTopic(TOPIC, 2);
        append(Q1, 0, 5);
        Gate gate = gate();
        member().stuckAfter(ofMillis(20)).start(delivery -> {
            if (delivery.message().offset() == 3) {
                seen.add(Thread.currentThread().getName());
                gate.pass();
            }
        });
        gate.awaitArrivals(1);
        Supplier<List<StuckHandler>> stuck =
                () -> admin().group(GROUP).members().get(0).stuck();

        await().until(() -> !stuck.get().isEmpty());
        assertThat(stuck.get())
                .extracting(StuckHandler::queue, StuckHandler::offset, StuckHandler::thread)
                .containsExactly(tuple(Q1, 3L, seen.get(0)));
        assertThat(stuck.get().get(0).running()).isGreaterThanOrEqualTo(ofMillis(20));
        gate.open();
        awaitDrained();
        assertThat(stuck.get()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource
    void aHandlerThatLeavesItsThreadInterruptedDoesNotDisturbTheNext(Ordering ordering) {
        append(Q0, 0, 50);
        member().ordering(ordering).concurrency(1).start(delivery -> {
            seen.add(Boolean.toString(Thread.currentThread().isInterrupted()));
            Thread.currentThread().interrupt();
        });
        awaitDrained();

        assertThat(seen).hasSize(50).containsOnly("false");
    }

    @Test
    void aWaitingPollIsEndedByASendByAnInterruptAndByClose() throws InterruptedException {
        PullConsumer consumer = member().pull();
        List<Consumer<Thread>> endings = List.of(thread -> send("a1"), Thread::interrupt, thread -> consumer.close());
        for (Consumer<Thread> ending : endings) {
            Thread poller = new Thread(() -> {
                try {
                    seen.add(bodies(consumer.poll(10, ofHours(1))) + " " + Thread.interrupted());
                } catch (IllegalStateException closed) {
                    seen.add("[] false");
                }
            });
            poller.start();
            await().until(() -> poller.getState() == Thread.State.TIMED_WAITING);
            ending.accept(poller);
            poller.join();
        }

        assertThat(seen).containsExactly("[a1] false", "[] true", "[] false");
    }

    @ParameterizedTest
    @EnumSource
    void anErrorFromAHandlerIsAFailureLikeAnyOther(Ordering ordering) {
        member().ordering(ordering).retry(RetryPolicy.none()).start(delivery -> {
            throw new StackOverflowError();
        });
        send("a1", "b1");
        awaitDrained();

        assertThat(dead())
                .hasSize(2)
                .allSatisfy(letter -> assertThat(letter.cause()).contains("StackOverflowError"));
    }

    @Test
    void aRelayIsRefusedWhileAClosedMembersHandlerStillRuns() {
        admin().createTopic("wide", 8);
        Gate gate = gate();
        AtomicReference<PushConsumer> self = new AtomicReference<>();
        self.set(member().start(delivery -> {
            self.get().close();
            gate.pass();
        }));
        send("a1", "a2");
        gate.awaitArrivals(1);

        assertThatIllegalStateException().isThrownBy(() -> admin().relay(GROUP, TOPIC, "wide"));

        gate.open();
        await().ignoreException(IllegalStateException.class).until(() -> admin().relay(GROUP, TOPIC, "wide") >= 0);
        assertThat(bodies(stored("wide"))).containsExactly("a2");
    }

    @Test
    void aPollThatWaitsAtAResizeGoesOnWhenAnOffsetIsCommittedForAQueueThatNobodyOwns() {
        admin().createTopic("moved", 1);
        MessageQueue before = new MessageQueue("moved", 0);
        MessageQueue after = new MessageQueue("moved", 1);
        append(before, 0, 1);
        admin().resizeTopic("moved", 2);
        append(after, 1, 2);
        PullConsumer consumer = mq().consumer(GROUP).subscribe("moved").pull();
        consumer.assign(List.of(after));
        Thread poller = new Thread(() -> seen.addAll(bodies(consumer.poll(10, Duration.ofDays(1)))));
        poller.start();
        await().until(() -> poller.getState() == Thread.State.TIMED_WAITING);

        mq().offsets().commit(GROUP, before, 1);

        await().until(() -> !poller.isAlive());
        assertThat(seen).containsExactly("1");
    }

    @Test
    void aGroupSaysSoWhileEveryThreadThatStartsItsAsyncCallsIsBlocked() {
        Gate gate = gate();
        HandlerKind.ASYNC.start(member().ordering(Ordering.NONE).concurrency(200), delivery -> gate.pass());
        append(Q0, 0, 20);
        gate.awaitArrivals(16);

        await().untilAsserted(() -> assertThat(admin().group(GROUP).pausedBecause())
                .hasValueSatisfying(why -> assertThat(why).contains("(16) is blocked in the handler")));

        gate.open();
        await().until(() -> lag().total() == 0);
        assertThat(admin().group(GROUP).pausedBecause()).isEmpty();
    }

    @Test
    void aMessageBehindARetryOfItsKeyIsNotMadeADeadLetter() {
        admin().createTopic(TOPIC, 1);
        send("a1");
        try (Receiver receiver = member().ordering(Ordering.KEY).receiver()) {
            receiver.receive(1, Duration.ofMinutes(1), Duration.ofMinutes(1))
                    .get(0)
                    .retryAfter(Duration.ofHours(1));
        }
        send("a2");

        assertThatThrownBy(() -> admin().deadLetter(GROUP, Q0, 1, "why"))
                .hasMessageContaining("behind an earlier one with its key");
    }
}
