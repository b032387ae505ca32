package io.pocketmq.usage;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofDays;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

class CatchUpOnThreadsTest extends OnThreads {
    @Test
    void theWaitEndsOnceTheLastHandlerHasReturned() throws Exception {
        Gate gate = gate();
        member().start(delivery -> {
            gate.pass();
            note(delivery);
        });
        send("a1", "a2", "b1");
        gate.awaitArrivals(1);
        assertThat(admin().awaitCaughtUp(GROUP, ZERO)).isFalse();
        FutureTask<Boolean> caughtUp = waitOnAnotherThread();

        gate.open();

        assertThat(caughtUp.get()).isTrue();
        assertThat(seen).containsExactlyInAnyOrder("a1", "a2", "b1");
    }

    @Test
    void anInterruptEndsTheWaitAndIsKept() {
        fallBehind();
        Thread.currentThread().interrupt();

        boolean caughtUp = admin().awaitCaughtUp(GROUP, ofDays(1));

        assertThat(Thread.interrupted()).isTrue();
        assertThat(caughtUp).isFalse();
    }

    @Test
    void closingTheStoreEndsTheWait() {
        fallBehind();
        FutureTask<Boolean> caughtUp = waitOnAnotherThread();

        mq().close();

        assertThatThrownBy(caughtUp::get)
                .isInstanceOf(ExecutionException.class)
                .hasCauseInstanceOf(IllegalStateException.class);
    }

    @Test
    void deletingTheGroupEndsTheWait() {
        fallBehind();
        FutureTask<Boolean> caughtUp = waitOnAnotherThread();

        admin().deleteGroup(GROUP);

        assertThatThrownBy(caughtUp::get)
                .isInstanceOf(ExecutionException.class)
                .hasCauseInstanceOf(IllegalArgumentException.class);
    }

    private void fallBehind() {
        member().start(this::note).close();
        send("a1");
    }

    private FutureTask<Boolean> waitOnAnotherThread() {
        FutureTask<Boolean> task = new FutureTask<>(() -> admin().awaitCaughtUp(GROUP, ofDays(1)));
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        await().until(() -> thread.getState() == Thread.State.TIMED_WAITING);
        return task;
    }
}
