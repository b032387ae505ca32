package io.pocketmq.internal.run;

import io.pocketmq.internal.arguments.Checks;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.agrona.concurrent.Agent;

/**
 * A step and when it next runs: at the earliest time asked for since it last started. Asking is thread-safe, takes no
 * lock, and costs two reads when the job is already due sooner.
 */
public final class Job {
    static final long NEVER = Long.MAX_VALUE;

    private static final LazyLogger LOG = new LazyLogger(Job.class);
    private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Runner runner;
    private final Agent step;
    private final Runnable alert;
    private final Consumer<Job> forget;
    private final AtomicLong dueNanos = new AtomicLong(NEVER);
    private final AtomicLong dueMillis = new AtomicLong(NEVER);
    private volatile boolean cancelled;
    private boolean failing;

    Job(Runner runner, Agent step, Runnable alert) {
        this(runner, step, alert, job -> {});
    }

    Job(Runner runner, Agent step, Runnable alert, Consumer<Job> forget) {
        this.forget = forget;
        this.runner = runner;
        this.step = step;
        this.alert = alert;
    }

    public void wake() {
        lower(dueNanos, 0);
    }

    public void wakeIn(long nanos) {
        lower(dueNanos, runner.nanos() + nanos);
    }

    /** Runs the step once the wall clock reaches a time; never, for {@link Long#MAX_VALUE}. */
    public void wakeAt(long epochMillis) {
        lower(dueMillis, epochMillis);
    }

    /** Ends the job, after which its runner no longer keeps the step's objects alive. */
    public void cancel() {
        cancelled = true;
        forget.accept(this);
    }

    boolean isCancelled() {
        return cancelled;
    }

    private void lower(AtomicLong due, long time) {
        for (long current = due.get(); time < current; current = due.get()) {
            if (due.compareAndSet(current, time)) {
                alert.run();
                return;
            }
        }
    }

    /**
     * Returns the nanoseconds until the job is due. A wait for the wall clock is cut to {@code trustMillis}, since that
     * clock may be set forward meanwhile.
     */
    long remainingNanos(long nowNanos, long trustMillis) {
        long monotonic = dueNanos.get();
        long wall = dueMillis.get();
        long remaining = monotonic == NEVER ? NEVER : Math.max(0, monotonic - nowNanos);
        if (wall != NEVER) {
            Instant now = runner.now();
            long millis = Checks.epochMillis(now);
            long wait =
                    wall <= millis ? 0 : Math.min(wall - millis, trustMillis) * 1_000_000 - Checks.nanosPastMilli(now);
            remaining = Math.min(remaining, wait);
        }
        return cancelled ? NEVER : remaining;
    }

    /** Runs the step. One that fails is tried again a second later, and logged once for each spell of failures. */
    void run() {
        dueNanos.set(NEVER);
        dueMillis.set(NEVER);
        try {
            if (step.doWork() > 0) {
                dueNanos.set(0);
            }
            failing = false;
        } catch (Exception e) {
            failed(e);
        }
    }

    /**
     * Logs a failure and schedules a retry. It throws nothing, since that would end the thread, which other jobs share.
     */
    void failed(Throwable cause) {
        boolean first = !failing && !cancelled;
        failing = true;
        wakeIn(RETRY_NANOS);
        try {
            if (first) {
                LOG.warn("PocketMQ could not {}, and will keep trying", step.roleName(), cause);
            }
        } catch (RuntimeException | Error e) {
            // Logging failed, most likely because the heap is full. Log the next failure instead.
            failing = false;
        }
    }
}
