package io.pocketmq.internal.run;

import io.pocketmq.internal.arguments.Checks;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.agrona.concurrent.Agent;
import org.jspecify.annotations.Nullable;

/** Runs everything on the caller's thread, in a fixed order, in time that moves only when asked. Not thread-safe. */
public class VirtualRunner implements Runner {
    private static final long TRUST_MILLIS = TimeUnit.DAYS.toMillis(365);

    private final List<Job> jobs = new ArrayList<>();

    /** Concurrent, since a user's future may complete on any thread, and that wakes its consumer. */
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();

    /**
     * The brief turn that is running. If {@link #step()} is called from inside it, the turn is waiting for something,
     * and is told that it has blocked.
     */
    private @Nullable Turn brief;

    private Instant wall;
    private long nanos;
    private int nextJob;

    public VirtualRunner(Instant start) {
        this.wall = start;
    }

    /** Runs one task or due step, and returns false if there is none. An {@link Error} in it reaches the caller. */
    public boolean step() {
        Turn waiting = brief;
        if (waiting != null) {
            brief = null;
            waiting.blocked();
        }
        jobs.removeIf(Job::isCancelled);
        for (int looked = 0; looked <= jobs.size(); looked++) {
            nextJob = (nextJob + 1) % (jobs.size() + 1);
            if (nextJob == jobs.size()) {
                Runnable task = tasks.poll();
                if (task != null) {
                    task.run();
                    return true;
                }
            } else if (jobs.get(nextJob).remainingNanos(nanos, TRUST_MILLIS) == 0) {
                jobs.get(nextJob).run();
                return true;
            }
        }
        return false;
    }

    @Override
    public void runUntilIdle() {
        boolean busy = true;
        while (busy) {
            busy = step();
        }
    }

    /** Moves both clocks on, stopping at each time at which something is due. */
    public void advance(Duration duration) {
        long end = nanos + Checks.timeoutNanos("time to advance", duration);
        runUntilIdle();
        while (nanos < end) {
            skipIdleTime(end - nanos);
            runUntilIdle();
        }
    }

    /** Steps the wall clock alone, either way. */
    public void setWallClock(Instant time) {
        wall = time;
    }

    private void skipIdleTime(long atMost) {
        long skip = atMost;
        for (Job job : jobs) {
            skip = Math.min(skip, job.remainingNanos(nanos, TRUST_MILLIS));
        }
        nanos += skip;
        wall = wall.plusNanos(skip);
    }

    @Override
    public Instant now() {
        return wall;
    }

    @Override
    public long millis() {
        return wall.toEpochMilli();
    }

    @Override
    public long nanos() {
        return nanos;
    }

    @Override
    public Job schedule(Track track, Agent step) {
        Job job = new Job(this, step, () -> {});
        jobs.add(job);
        return job;
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    @Override
    public void executeBrief(Turn turn) {
        tasks.add(() -> {
            brief = turn;
            try {
                if (turn.take()) {
                    executeBrief(turn);
                }
            } finally {
                brief = null;
            }
        });
    }

    @Override
    public void executeAlone(Turn turn) {
        tasks.add(() -> {
            if (turn.take()) {
                executeAlone(turn);
            }
        });
    }

    @Override
    public Optional<String> whyNoThread() {
        return Optional.empty();
    }

    @Override
    public boolean tryExecuteAside(Runnable task) {
        return false;
    }

    @Override
    public Executor inPlaceOf(Executor users) {
        return this;
    }

    @Override
    public void spin(long atMost, BooleanSupplier until) {}

    /** Does nothing: the only thread is the test's own. */
    @Override
    public void interrupt(Interruption interruption) {}

    @Override
    public void clearInterrupt() {}

    @Override
    public void failTestOn(Throwable thrown) {
        if (thrown instanceof Error error) {
            throw error;
        }
    }

    @Override
    public void park(long atMost) {
        if (!step()) {
            skipIdleTime(Math.max(0, atMost));
        }
    }

    @Override
    public boolean isVirtual() {
        return true;
    }

    @Override
    public void stop() {
        jobs.clear();
        tasks.clear();
    }
}
