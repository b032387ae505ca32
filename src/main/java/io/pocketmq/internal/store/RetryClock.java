package io.pocketmq.internal.store;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import java.time.Instant;
import java.util.concurrent.TimeUnit;

/**
 * The clock that retries wait by. It runs with the monotonic clock, so no step back of the wall clock lengthens a wait.
 * A step forward counts as time passed, because a machine that slept and a test with its own clock both move that way.
 * A step of a year or more is a wrong clock, and counts for nothing.
 *
 * <p>It starts at the wall clock's time. Once the two differ, their difference is logged as an <em>anchor</em>, so that
 * after a restart retries keep the waits that they had left. Thread-safe.
 */
public final class RetryClock {
    private static final String ANCHOR = "retries";

    /** A smaller difference is not worth an anchor. */
    private static final long TOLERANCE_MILLIS = 1000;

    private static final long WRONG_STEP_MILLIS = TimeUnit.DAYS.toMillis(365);
    private static final long MAX_WAIT_MILLIS = TimeUnit.DAYS.toMillis(36_500);

    private final State state;
    private final Runner runner;

    /** This clock's time when the monotonic clock was 0. */
    @GuardedBy("this")
    private Instant origin;

    /** By how much the wall clock is ahead of this one, unless it has stepped back since. */
    @GuardedBy("this")
    private long leadMillis;

    RetryClock(State state, Runner runner) {
        this.state = state;
        this.runner = runner;
        Instant wall = runner.now();
        long nanos = runner.nanos();
        // If the wall clock is behind the last record, it cannot tell how long the store was closed, so assume that no
        // time has passed.
        Instant resumed = Checks.epochMillis(wall) < state.lastTime() ? Instant.ofEpochMilli(state.lastTime()) : wall;
        this.leadMillis = storedLead();
        this.origin = resumed.minusMillis(leadMillis).minusNanos(nanos);
    }

    /** Returns by how much the wall clock was ahead of this one at the last anchor. */
    private long storedLead() {
        String lead = state.value(Records.CLOCK, ANCHOR);
        return lead != null && lead.matches("-?[0-9]{1,16}") ? Long.parseLong(lead) : 0;
    }

    public Instant now() {
        return at(runner.now());
    }

    /** Returns this clock's time, given a reading of the wall clock that has just been taken. */
    public synchronized Instant at(Instant wall) {
        long nanos = runner.nanos();
        Instant steady = origin.plusNanos(nanos);
        Instant byWall = wall.minusMillis(leadMillis);
        long step = Checks.epochMillis(byWall) - Checks.epochMillis(steady);
        if (Math.abs(step) >= WRONG_STEP_MILLIS) {
            leadMillis += step;
        } else if (byWall.isAfter(steady)) {
            origin = byWall.minusNanos(nanos);
            return byWall;
        }
        return steady;
    }

    public long millis() {
        return Checks.epochMillis(now());
    }

    /**
     * Wakes a job at a time on this clock. Both a monotonic and a wall-clock alarm are set, so that a step forward of
     * the wall clock wakes it too.
     */
    public void wakeAt(Job job, long dueMillis) {
        Instant now = now();
        long wait = Math.min(dueMillis - Checks.epochMillis(now), MAX_WAIT_MILLIS);
        job.wakeIn(Math.max(0, wait * 1_000_000 - Checks.nanosPastMilli(now)));
        job.wakeAt(Checks.epochMillis(now) + wait + lead());
    }

    private synchronized long lead() {
        return leadMillis;
    }

    /** Returns when a time will come by the wall clock, as that stands now. */
    public Instant onWallClock(long dueMillis) {
        long lead = runner.millis() - millis();
        return Instant.ofEpochMilli(dueMillis)
                .plusMillis(dueMillis == 0 || Math.abs(lead) < TOLERANCE_MILLIS ? 0 : lead);
    }

    /**
     * Adds an anchor to a batch whose records will carry {@code batchTime}, unless the stored anchor is still within
     * the tolerance.
     */
    void anchor(Batch batch, long batchTime) {
        long lead = batchTime - Checks.epochMillis(at(Instant.ofEpochMilli(batchTime)));
        if (Math.abs(lead - storedLead()) > TOLERANCE_MILLIS) {
            Records.value(batch, Records.CLOCK, ANCHOR, Long.toString(lead));
        }
    }
}
