package io.pocketmq.internal.run;

import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Runs brief {@link Turn}s, in order of arrival, on about as many threads as there are cores. It borrows those threads
 * from an unbounded pool, and gives each back as soon as no turn waits.
 *
 * <p>A turn may block all the same. {@link #supervise()} notices that within milliseconds, stops counting its thread,
 * and so lets another take its place. Thread-safe.
 */
final class SharedPool {
    private static final LazyLogger LOG = new LazyLogger(SharedPool.class);
    private static final long LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /**
     * How many of the supervisor's checks a turn may spend in the engine's own code before its thread is replaced. It
     * is high because more threads would only wait for the same lock.
     */
    private static final int LOOKS_IN_ENGINE = 100;

    private final int size = Math.max(2, Math.min(16, Runtime.getRuntime().availableProcessors()));
    private final Executor threads;
    private final Job supervisor;
    private final Queue<Turn> waiting = new ConcurrentLinkedQueue<>();
    private final Set<Slot> slots = ConcurrentHashMap.newKeySet();
    private final AtomicInteger counted = new AtomicInteger();

    /**
     * The most threads to count: {@code size}, or more just after turns have blocked, so that a queue of blocking turns
     * gets its threads within a few checks.
     */
    private volatile int limit = size;

    private volatile @Nullable Throwable refusal;

    /** Makes a pool. The job must run {@link #supervise()}. */
    SharedPool(Executor threads, Job supervisor) {
        this.threads = threads;
        this.supervisor = supervisor;
    }

    /** Queues a turn. If no thread can be started now, it stays queued. */
    void execute(Turn turn) {
        waiting.add(turn);
        addThread();
    }

    boolean hasWaiting() {
        return !waiting.isEmpty();
    }

    /** Returns why the last thread could not be started, if no other is there to take the waiting turns. */
    @Nullable
    Throwable refusal() {
        return counted.get() == 0 && hasWaiting() ? refusal : null;
    }

    private boolean addThread() {
        if (!tryCount()) {
            return false;
        }
        try {
            threads.execute(new Slot());
            if (refusal != null) {
                refusal = null;
            }
            return true;
        } catch (RuntimeException | Error e) {
            refusal = e;
            counted.decrementAndGet();
            supervisor.wakeIn(RETRY_NANOS);
            return false;
        }
    }

    private boolean tryCount() {
        for (int count = counted.get(); count < limit; count = counted.get()) {
            if (counted.compareAndSet(count, count + 1)) {
                return true;
            }
        }
        return false;
    }

    /** Replaces the threads whose turns have blocked. It runs again for as long as any thread is counted. */
    void supervise() {
        int blocked = 0;
        for (Slot slot : slots) {
            blocked += slot.dismissIfBlocked() ? 1 : 0;
        }
        limit = Math.max(size, 2 * blocked);
        for (boolean added = true; added; ) {
            added = hasWaiting() && addThread();
        }
        if (counted.get() > 0 || blocked > 0) {
            supervisor.wakeIn(LOOK_NANOS);
        }
    }

    /** Takes a turn. A turn arranges its own recovery before it throws, so the thread can go on to the next. */
    static boolean takeSafely(Turn turn) {
        try {
            return turn.take();
        } catch (RuntimeException | Error e) {
            try {
                LOG.warn("A consumer's worker failed, and another will take its place", e);
            } catch (OutOfMemoryError stillFull) {
                // Nothing is lost but the warning.
            }
            return false;
        }
    }

    /** One thread's time in the pool. */
    private final class Slot implements Runnable {
        private final AtomicBoolean isCounted = new AtomicBoolean(true);
        private final AtomicInteger turns = new AtomicInteger();
        private volatile @Nullable Thread thread;
        private volatile @Nullable Turn current;

        // Used by the supervisor alone.
        private int seenTurns = -1;
        private int looks;

        @Override
        public void run() {
            try {
                thread = Thread.currentThread();
                slots.add(this);
                supervisor.wakeIn(LOOK_NANOS);
                for (Turn turn = waiting.poll(); turn != null; turn = next(turn)) {
                    current = turn;
                    turns.lazySet(turns.get() + 1);
                }
            } catch (OutOfMemoryError e) {
                supervisor.wakeIn(RETRY_NANOS);
            } finally {
                uncount();
                slots.remove(this);
            }
            // A turn that was queued while this thread was still counted may have started no thread of its own.
            if (hasWaiting()) {
                addThread();
            }
        }

        /** Takes a turn, and returns the one to take after it on this thread. */
        private @Nullable Turn next(Turn turn) {
            boolean again = takeSafely(turn);
            boolean stays = isCounted.get() && counted.get() <= limit;
            if (again && ((stays && !hasWaiting()) || !tryQueue(turn))) {
                return turn;
            }
            return stays ? waiting.poll() : null;
        }

        private boolean tryQueue(Turn turn) {
            try {
                return waiting.add(turn);
            } catch (OutOfMemoryError e) {
                return false;
            }
        }

        private boolean uncount() {
            boolean was = isCounted.compareAndSet(true, false);
            if (was) {
                counted.decrementAndGet();
            }
            return was;
        }

        boolean dismissIfBlocked() {
            int taken = turns.get();
            looks = taken == seenTurns ? looks + 1 : 0;
            seenTurns = taken;
            Turn turn = current;
            Thread runner = thread;
            if (turn == null || runner == null) {
                return false;
            }
            // A thread that is blocked on a socket is RUNNABLE, like one that was only preempted. So a RUNNABLE thread
            // gets two more checks before it counts as blocked.
            int patience = !turn.isInUserCode() ? LOOKS_IN_ENGINE : runner.getState() == Thread.State.RUNNABLE ? 2 : 0;
            if (looks < patience && isCounted.get()) {
                return false;
            }
            // The thread may have begun another turn just as it was dismissed. So every check calls blocked() on the
            // current turn, even if the thread is no longer counted.
            boolean dismissed = uncount();
            turn.blocked();
            return dismissed;
        }
    }
}
