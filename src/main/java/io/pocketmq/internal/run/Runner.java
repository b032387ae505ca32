package io.pocketmq.internal.run;

import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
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

    /** Runs a check of the world outside every so often, in real time. In virtual time it never runs. */
    default void watch(Agent check, long periodNanos) {}

    /** Runs turns that should be brief, on the few threads that all such turns share. */
    void executeBrief(Turn turn);

    /** Runs turns that may block, on a thread of their own. */
    void executeAlone(Turn turn);

    /** Returns why brief turns wait for a thread that could not be started, if they do. */
    Optional<String> whyNoThread();

    /** Runs a task on another thread, and returns false if no other thread can be had. */
    boolean tryExecuteAside(Runnable task);

    /** Returns where to run what a user wants on an executor. */
    Executor inPlaceOf(Executor users);

    /** Keeps the thread busy until a condition holds, for up to the given time, unless something else needs it. */
    void spin(long nanos, BooleanSupplier until);

    /** Gives up the core for a moment, unless other turns could use this thread. */
    default void nap(long nanos) {}

    /** Returns whether brief turns are waiting for a thread. */
    default boolean hasWaitingTurns() {
        return false;
    }

    /** Has an interrupt sent soon, by another thread. The caller may hold a lock. */
    void interrupt(Interruption interruption);

    /** Clears the interrupt that a task, or {@link #interrupt}, has left on the current thread. */
    void clearInterrupt();

    /** Throws what a user's code threw, if it is an {@link Error} and the caller's thread is a test's, which should fail. */
    void failTestOn(Throwable thrown);

    /** Waits for up to the given time, or until the thread is unparked. It may return early, so call it in a loop. */
    void park(long nanos);

    /** Lets whatever is due now happen, if that takes the caller's thread. */
    default void runUntilIdle() {}

    /** Returns whether everything runs on the caller's thread, in virtual time. */
    boolean isVirtual();

    /** Ends the threads, waiting a bounded time for all but the caller's own. */
    void stop();
}
