package io.pocketmq.internal.run;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Runs each task on a virtual thread. If a task has not started after a while, busy code is probably occupying all the
 * carrier threads, so the waiting tasks are run on platform threads instead. Thread-safe.
 */
final class VirtualWorkers implements Executor {
    private static final long PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private final Executor virtual;
    private final Executor platform;
    private final Job supervisor;
    private final Queue<Once> submitted = new ConcurrentLinkedQueue<>();

    /** The oldest task that had not started at the last look. Used by the supervisor alone. */
    private @Nullable Once oldest;

    /** Makes an executor. The job must run {@link #supervise()}. */
    VirtualWorkers(Executor virtual, Executor platform, Job supervisor) {
        this.virtual = virtual;
        this.platform = platform;
        this.supervisor = supervisor;
    }

    @Override
    public void execute(Runnable task) {
        Once once = new Once(task);
        submitted.add(once);
        supervisor.wakeIn(PATIENCE_NANOS);
        try {
            virtual.execute(once);
        } catch (RuntimeException | Error e) {
            // The caller assumes that a refused task never runs. So throw only after claiming the task, since the
            // supervisor may already have started it.
            if (once.claim() != null) {
                throw e;
            }
        }
    }

    /** Moves the tasks that wait to platform threads, if one has waited from one look to the next. */
    void supervise() {
        submitted.removeIf(Once::isClaimed);
        if (oldest != null && !oldest.isClaimed()) {
            submitted.forEach(platform::execute);
        }
        oldest = submitted.peek();
        if (oldest != null) {
            supervisor.wakeIn(PATIENCE_NANOS);
        }
    }

    /** A task for whichever thread gets to it first. */
    private static final class Once implements Runnable {
        private final AtomicReference<@Nullable Runnable> task;

        Once(Runnable task) {
            this.task = new AtomicReference<>(task);
        }

        @Nullable
        Runnable claim() {
            return task.getAndSet(null);
        }

        boolean isClaimed() {
            return task.get() == null;
        }

        @Override
        public void run() {
            Runnable claimed = claim();
            if (claimed != null) {
                claimed.run();
            }
        }
    }
}
