package io.pocketmq.usage;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.message.Message;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ExecutorTest extends OnThreads {
    private final ExecutorService pool = Executors.newSingleThreadExecutor(task -> new Thread(task, "host-pool"));

    @AfterEach
    void stopPool() {
        pool.shutdownNow();
    }

    @ParameterizedTest
    @EnumSource
    void membersShareOneThreadOfTheCallersExecutorAndLeaveItRunning(Ordering ordering) throws Exception {
        MessageHandler handler = delivery -> seen.add(Thread.currentThread().getName());
        PushConsumer first = member().ordering(ordering).executor(pool).start(handler);
        PushConsumer second = mq().consumer("audit")
                .subscribe(TOPIC)
                .ordering(ordering)
                .executor(pool)
                .start(handler);
        append(Q0, 0, 100);
        await().until(() -> seen.size() == 200);
        first.close();
        second.close();

        assertThat(seen).containsOnly("host-pool");
        assertThat(pool.submit(() -> "alive").get()).isEqualTo("alive");
    }

    @ParameterizedTest
    @EnumSource
    void anExecutorThatRefusesWorkForAWhileCostsNoMessageAndNoAttempt(Ordering ordering) {
        AtomicInteger refusals = new AtomicInteger(2);
        Executor busy = task -> {
            if (refusals.getAndDecrement() > 0) {
                throw new RejectedExecutionException("busy");
            }
            pool.execute(task);
        };
        member().ordering(ordering).executor(busy).start(delivery -> seen.add("attempt " + delivery.attempt()));
        send("a1");
        awaitDrained();

        assertThat(seen).containsExactly("attempt 1");
    }

    @Test
    void anExecutorThatRunsTasksInItsCallersThreadStillDeliversInOrder() {
        member().executor(Runnable::run).start(delivery -> {
            note(delivery);
            delivery.send(Message.builder("out").build());
        });
        append(Q0, 0, 100);
        awaitDrained();

        assertThat(seen).isEqualTo(numbers(0, 100));
        assertThat(stored("out")).hasSize(100);
    }

    /** Uses virtual threads where the JDK has them. */
    @Test
    void aThreadForEachTaskRunsHundredsOfKeysAtOnce() throws ReflectiveOperationException {
        ExecutorService threads = Runtime.version().feature() >= 21
                ? (ExecutorService) Executors.class
                        .getMethod("newVirtualThreadPerTaskExecutor")
                        .invoke(null)
                : Executors.newCachedThreadPool();
        try {
            Gate gate = gate();
            member().ordering(Ordering.KEY).concurrency(200).executor(threads).start(delivery -> gate.pass());
            for (String key : numbers(0, 400)) {
                producer().send(Message.builder(TOPIC).key(key).build());
            }
            gate.awaitArrivals(200);
            assertThat(gate.arrived()).isEqualTo(200);
            gate.open();
            awaitDrained();
            assertThat(gate.arrived()).isEqualTo(400);
        } finally {
            threads.shutdown();
        }
    }
}
