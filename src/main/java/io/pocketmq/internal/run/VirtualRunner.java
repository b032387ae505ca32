package io.pocketmq.internal.run;

import io.pocketmq.internal.payload.Limits;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.agrona.concurrent.Agent;

/** Runs everything on the caller's thread, in a fixed order, in time that moves only when asked. Not thread-safe. */
public final class VirtualRunner implements Runner {
    private static final long TRUST_MILLIS = TimeUnit.DAYS.toMillis(365);

    private final List<Job> jobs = new ArrayList<>();
    private final ArrayDeque<Runnable> tasks = new ArrayDeque<>();
    private Instant wall;
    private long nanos;
    private int nextJob;

    public VirtualRunner(Instant start) {
        this.wall = start;
    }

    /** Runs one task or due step, and returns false if there is none. An {@link Error} in it reaches the caller. */
    public boolean step() {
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
        long end = nanos + Limits.timeoutNanos("time to advance", duration);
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
