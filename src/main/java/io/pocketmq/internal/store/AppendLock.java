package io.pocketmq.internal.store;

import io.pocketmq.internal.run.Heap;
import java.io.Serial;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import org.jspecify.annotations.Nullable;

/**
 * The lock under which the log and the state change. It is reentrant. A long task takes it for one piece at a time, and
 * gives way in between: the lock is not fair, so it would otherwise get it back before a parked sender has woken.
 *
 * <p>It is not a {@code ReentrantLock}, because on a nearly full stack the JVM lets that take the lock and then throws
 * {@link StackOverflowError}, before the caller's {@code try} begins. Here {@link #lock()} calls nothing after it has
 * taken the lock, and {@link #unlock()} calls nothing before it has released it.
 */
final class AppendLock {
    private static final int SPINS = 100;
    private static final int MAX_YIELDS = 2000;

    /**
     * A waiter retries this often, in case the holder overflowed its stack after releasing the lock and before waking
     * the waiter.
     */
    private static final long LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private static final AtomicReferenceFieldUpdater<AppendLock, @Nullable Thread> OWNER =
            AtomicReferenceFieldUpdater.newUpdater(AppendLock.class, Thread.class, "owner");

    private final Line line = new Line();
    private volatile @Nullable Thread owner;

    /** How many times the owner has re-entered the lock: 0 if it holds it once. */
    private int nested;

    void lock() {
        if (owner == Thread.currentThread()) {
            nested++;
            return;
        }
        // A send holds the lock for far less time than it takes to park a thread and wake it.
        for (int spins = 0; spins < SPINS; spins++) {
            if (tryTake()) {
                return;
            }
            Thread.onSpinWait();
        }
        waitInLine();
    }

    private boolean tryTake() {
        return owner == null && OWNER.compareAndSet(this, null, Thread.currentThread());
    }

    private void waitInLine() {
        boolean interrupted = false;
        for (boolean taken = false; !taken; ) {
            try {
                interrupted |= Thread.interrupted();
                taken = line.tryAcquireNanos(0, LOOK_NANOS);
            } catch (InterruptedException e) {
                interrupted = true;
            } catch (OutOfMemoryError e) {
                // Queuing for the lock allocates. Callers rely on lock() never failing, so pause and try again.
                Heap.pause();
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    void unlock() {
        if (nested > 0) {
            nested--;
        } else {
            owner = null;
            line.release(0);
        }
    }

    /**
     * Releases every hold that the caller has, without calling any method, so that it works on a nearly full stack. No
     * waiter is woken: each notices at its next retry.
     */
    void unlockAll() {
        nested = 0;
        owner = null;
    }

    boolean isHeld() {
        return owner == Thread.currentThread();
    }

    /** Returns whether the caller, which holds the lock, has taken it more than once. */
    boolean isNested() {
        return nested > 0;
    }

    /** Lets the threads that wait for the lock have it first. The caller does not hold it. */
    @SuppressWarnings("ThreadPriorityCheck") // With few cores, the thread that was woken needs this one's.
    void giveWay() {
        for (int yields = 0; yields < MAX_YIELDS && line.hasQueuedThreads() && owner == null; yields++) {
            Thread.yield();
        }
    }

    /** Returns once whoever holds the lock now has let go of it. */
    void awaitHolder() {
        lock();
        unlock();
    }

    /** The threads that are parked. */
    private final class Line extends AbstractQueuedSynchronizer {
        @Serial
        private static final long serialVersionUID = 1;

        @Override
        protected boolean tryAcquire(int unused) {
            return tryTake();
        }

        @Override
        protected boolean tryRelease(int unused) {
            return true;
        }
    }
}
