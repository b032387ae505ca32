package io.pocketmq.internal.member;

import io.pocketmq.internal.group.Member;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.store.Store;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Users' threads that wait for messages. A signal wakes one, and each wakes the next as it leaves, so a send costs the same
 * however many wait. Thread-safe.
 */
final class Waiters {
    /**
     * A search is bounded, and signals if it left something unexamined. While searches do that, at least this many are
     * made, even if the deadline has passed, so that a short wait can still find a message behind filtered ones.
     */
    private static final int LEAST_SEARCHES = 4;

    private final Runner runner;
    private final Queue<Thread> threads = new ConcurrentLinkedQueue<>();
    private final AtomicInteger signals = new AtomicInteger();

    Waiters(Runner runner) {
        this.runner = runner;
    }

    /** Wakes the thread that has waited longest. It takes no lock. */
    void signal() {
        signals.incrementAndGet();
        LockSupport.unpark(threads.peek());
    }

    void signalAll() {
        signals.incrementAndGet();
        threads.forEach(LockSupport::unpark);
    }

    /**
     * Repeats a search until it finds something, the time is up, the thread is interrupted, or the member is closed. If it finds
     * nothing in a store that has failed, it throws.
     */
    <T> List<T> await(Store store, Member member, long nanos, Supplier<List<T>> search) {
        long deadline = runner.nanos() + nanos;
        Thread self = Thread.currentThread();
        threads.add(self);
        try {
            for (int searches = 1; ; searches++) {
                boolean last = runner.nanos() >= deadline || self.isInterrupted();
                if (last) {
                    runner.runUntilIdle();
                }
                int seen = signals.get();
                List<T> found = search.get();
                boolean more = seen != signals.get();
                boolean overdue = runner.nanos() > deadline || self.isInterrupted();
                if (!found.isEmpty() || member.isClosed()) {
                    return found;
                }
                store.checkNotFailed();
                if (last && (!more || (overdue && searches >= LEAST_SEARCHES))) {
                    return found;
                } else if (!more) {
                    runner.park(deadline - runner.nanos());
                }
            }
        } finally {
            threads.remove(self);
            LockSupport.unpark(threads.peek());
        }
    }

    /** Waits until a condition holds, or until a deadline. An interrupt is kept for afterwards. */
    void awaitUninterruptibly(long deadlineNanos, BooleanSupplier done) {
        boolean interrupted = false;
        threads.add(Thread.currentThread());
        try {
            while (!done.getAsBoolean() && runner.nanos() < deadlineNanos) {
                interrupted |= Thread.interrupted();
                runner.park(deadlineNanos - runner.nanos());
            }
        } finally {
            threads.remove(Thread.currentThread());
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
