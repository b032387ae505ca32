package io.pocketmq.usage;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.AssignmentListener;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.producer.SendHook;
import io.pocketmq.store.Durability;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Users' code that blocks, throws an {@link Error} or calls back in. */
class UnrulyCallbackTest extends OnThreads {
    @ParameterizedTest
    @EnumSource
    void anExecutorThatBlocksHoldsUpNoJoinSendOrReport(Ordering ordering) throws Exception {
        Gate gate = gate();
        Executor full = task -> {
            try {
                gate.pass();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
            new Thread(task).start();
        };
        send("a1");
        CompletableFuture<Long> backlog = CompletableFuture.supplyAsync(() -> {
            member().ordering(ordering).executor(full).start(this::note);
            gate.awaitArrivals(1);
            send("a2");
            return lag().total();
        });

        assertThat(backlog.get(60, TimeUnit.SECONDS)).isEqualTo(2);
        gate.open();
        awaitDrained();
        assertThat(seen).containsExactlyInAnyOrder("a1", "a2");
    }

    @Test
    void anExecutorThatThrowsAnErrorFailsNoSendAndIsAskedAgain() {
        AtomicInteger failures = new AtomicInteger(2);
        Executor broken = task -> {
            if (failures.getAndDecrement() > 0) {
                throw new AssertionError("no thread");
            }
            new Thread(task).start();
        };
        member().concurrency(1).executor(broken).start(this::note);
        send("a1");
        awaitDrained();

        assertThat(seen).containsExactly("a1");
    }

    @Test
    void anErrorFromAListenerOrAStrategyFailsNoJoinPollOrClose() {
        AssignmentListener listener = new AssignmentListener() {
            @Override
            public void assigned(Set<MessageQueue> queues) {
                throw new AssertionError("assigned");
            }

            @Override
            public void revoked(Set<MessageQueue> queues) {
                throw new AssertionError("revoked");
            }
        };
        try (PullConsumer consumer = member().onAssignment(listener)
                .allocation((members, queues, current) -> {
                    throw new AssertionError("allocate");
                })
                .pull()) {
            send("a1");

            assertThat(bodies(consumer.poll(10, Duration.ofSeconds(60)))).containsExactly("a1");
        }
    }

    @Test
    void anErrorFromAHookAfterASendDoesNotHideThatItWasStored() {
        SendHook hook = new SendHook() {
            @Override
            public Message beforeSend(Message message) {
                return message;
            }

            @Override
            public void afterSend(Message message, Throwable failure) {
                throw new AssertionError("after");
            }
        };
        try (PocketMQ hooked = PocketMQ.builder().sendHook(hook).open()) {
            assertThat(hooked.producer().send(message("a1").build())).isNotNull();
            assertThat(hooked.producer().sendAsync(message("a2").build())).isCompleted();
            assertThat(bodies(stored(hooked.admin(), hooked.store(), TOPIC))).containsExactly("a1", "a2");
        }
    }

    /** Kotlin and Scala let a handler throw what is neither an exception nor an error. */
    @ParameterizedTest
    @EnumSource
    void aHandlerThatThrowsABareThrowableLosesNoMessage(Ordering ordering) {
        send("a1");
        member().ordering(ordering)
                .retry(RetryPolicy.fixed(Duration.ofMillis(1), 3))
                .start(delivery -> {
                    note(delivery);
                    if (seen.size() == 1) {
                        sneak(new Throwable("not handled"));
                    }
                });

        await().dontCatchUncaughtExceptions().until(() -> lag().total() == 0 && lag().retrying() == 0);
        assertThat(seen).containsExactly("a1", "a1");
    }

    @SuppressWarnings("unchecked")
    private static <T extends Throwable> void sneak(Throwable failure) throws T {
        throw (T) failure;
    }

    @Test
    void aKeyGoesOnAfterTheHeapWasTooFullToRecordItsOutcome() {
        AtomicReference<Thread> starved = new AtomicReference<>();
        InstantSource clock = () -> {
            if (starved.compareAndSet(Thread.currentThread(), null)) {
                throw new OutOfMemoryError("Java heap space");
            }
            return Instant.now();
        };
        try (PocketMQ tight = PocketMQ.builder().clock(clock).open()) {
            tight.producer()
                    .sendAll(List.of(message("a1").build(), message("a2").build()));
            tight.consumer(GROUP).subscribe(TOPIC).ordering(Ordering.KEY).start(delivery -> {
                note(delivery);
                delivery.send(Message.builder("out")
                        .key("k")
                        .body(delivery.message().body())
                        .build());
                if (seen.size() == 1) {
                    starved.set(Thread.currentThread());
                }
            });

            await().dontCatchUncaughtExceptions()
                    .until(() -> tight.admin().lag(GROUP).total() == 0);
            assertThat(seen).containsExactly("a1", "a1", "a2");
            assertThat(bodies(stored(tight.admin(), tight.store(), "out"))).containsExactly("a1", "a2");
        }
    }

    @Test
    void aHookHearsOfAnAsynchronousSendWhoseCallerHasStoppedWaiting(@TempDir Path other) {
        SendHook hook = new SendHook() {
            @Override
            public Message beforeSend(Message message) {
                return message;
            }

            @Override
            public void afterSend(Message message, Throwable failure) {
                seen.add(message.bodyAsString());
            }
        };
        try (PocketMQ hooked = PocketMQ.builder()
                .directory(other)
                .durability(Durability.SYNC)
                .sendHook(hook)
                .open()) {
            numbers(0, 100)
                    .forEach(body ->
                            hooked.producer().sendAsync(message(body).build()).cancel(false));
        }

        await().untilAsserted(() -> assertThat(List.copyOf(seen)).containsExactlyInAnyOrderElementsOf(numbers(0, 100)));
    }

    @ParameterizedTest
    @EnumSource
    void closingTheStoreWaitsForAHandlerThatHasClosedItsOwnMember(Ordering ordering) throws InterruptedException {
        Gate gate = gate();
        CompletableFuture<PushConsumer> self = new CompletableFuture<>();
        self.complete(member().ordering(ordering).start(delivery -> {
            self.get().close();
            gate.pass();
        }));
        send("a1");
        gate.awaitArrivals(1);
        Thread closer = new Thread(mq()::close);
        closer.start();
        await().until(() -> closer.getState() == Thread.State.TIMED_WAITING || !closer.isAlive());
        gate.open();
        closer.join();
        restart();

        assertThat(lag().total()).isZero();
    }
}
