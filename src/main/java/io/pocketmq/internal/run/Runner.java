package io.pocketmq.internal.run;

import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import org.agrona.concurrent.Agent;

/** Gives one engine its clocks, its background steps and its workers. */
public interface Runner extends Executor {
    /**
     * The three background threads. Steps are grouped so that a slow one, such as retention, cannot delay a force or a
     * timer.
     */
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

    /**
     * Runs a periodic check of something outside the process, such as the store's directory. In virtual time it never
     * runs.
     */
    default void watch(Agent check, long periodNanos) {}

    /** Runs turns that should be brief, on the few threads that all such turns share. */
    void executeBrief(Turn turn);

    /** Runs turns that may block, on a thread of their own. */
    void executeAlone(Turn turn);

    /** Returns why brief turns wait for a thread that could not be started, if they do. */
    Optional<String> whyNoThread();

    /** Runs a task on another thread, and returns false if no other thread can be had. */
    boolean tryExecuteAside(Runnable task);

    /**
     * Returns the executor to use for work that a user wants on their own executor: that one, or this runner in virtual
     * time.
     */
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

    /**
     * Reports an {@link Error} from user code, such as a failed assertion, to the test if there is one. In virtual time
     * it is rethrown. Other throwables are ignored.
     */
    void failTestOn(Throwable thrown);

    /** Waits for up to the given time, or until the thread is unparked. It may return early, so call it in a loop. */
    void park(long nanos);

    /** In virtual time, runs everything that is due now on the caller's thread. With real threads it does nothing. */
    default void runUntilIdle() {}

    /** Returns whether everything runs on the caller's thread, in virtual time. */
    boolean isVirtual();

    /** Ends the threads, waiting a bounded time for all but the caller's own. */
    void stop();
}
