package io.pocketmq.internal.remoting;

import io.pocketmq.internal.run.LazyLogger;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs brief tasks after a wait, on one thread. A task must not wait for a client. After close, none runs. Thread-safe. */
public final class Alarms {
    private static final LazyLogger LOG = new LazyLogger(Alarms.class);

    private final ScheduledThreadPoolExecutor executor;

    Alarms(ThreadFactory threads) {
        executor = new ScheduledThreadPoolExecutor(1, threads, new ThreadPoolExecutor.DiscardPolicy());
        executor.setRemoveOnCancelPolicy(true);
    }

    /** A task that is waiting. */
    public interface Alarm {
        void cancel();
    }

    public Alarm after(long nanos, Runnable task) {
        Future<?> scheduled = executor.schedule(
                () -> {
                    try {
                        task.run();
                    } catch (RuntimeException | Error e) {
                        LOG.warn("A timed task of the RocketMQ endpoint failed", e);
                    }
                },
                nanos,
                TimeUnit.NANOSECONDS);
        return () -> scheduled.cancel(false);
    }

    void close() {
        executor.shutdownNow();
    }
}
