package io.pocketmq.internal.run;

import java.time.Instant;
import java.util.concurrent.Executor;
import org.agrona.concurrent.Agent;

/** Gives one engine its clocks, its background steps and its workers. */
public interface Runner extends Executor {
    /** The three background threads. A step shares its thread only with steps that may delay it. */
    enum Track {
        FLUSH,
        UPKEEP,
        TIMER
    }

    /** Returns the wall clock, which may jump either way. */
    Instant now();

    /** Returns the wall clock in milliseconds, rounded down. */
    long millis();

    /** Returns a monotonic time that starts near 0. */
    long nanos();

    /** Registers a step, which runs only when its job is woken, and again at once for as long as it reports work. */
    Job schedule(Track track, Agent step);

    /** Waits for up to the given time, or until the thread is unparked. It may return early, so call it in a loop. */
    void park(long nanos);

    /** Lets whatever is due now happen, if that takes the caller's thread. */
    default void runUntilIdle() {}

    /** Returns whether everything runs on the caller's thread, in virtual time. */
    boolean isVirtual();

    /** Ends the threads, waiting a bounded time for all but the caller's own. */
    void stop();
}
