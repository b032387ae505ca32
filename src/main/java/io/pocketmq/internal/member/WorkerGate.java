package io.pocketmq.internal.member;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Counts a member's workers, and makes sure that work is never left waiting with no worker. A signaller sets
 * {@code pending} and then reads the count. A worker that leaves lowers the count and then reads {@code pending}. So at
 * least one sees the other's write: either the signaller starts a worker, or the leaving worker stays. Thread-safe.
 */
final class WorkerGate {
    private final AtomicInteger active = new AtomicInteger();
    private final AtomicBoolean spinning = new AtomicBoolean();

    /** Whether there may be work that no worker has looked for. */
    private volatile boolean pending;

    /**
     * Notes that there is work, and returns whether the caller must start a worker, which is then already counted.
     *
     * @param wanted the most workers that should be active
     */
    boolean signal(int wanted) {
        if (!pending) {
            pending = true;
        }
        return !spinning.get() && tryEnter(wanted);
    }

    private boolean tryEnter(int limit) {
        for (int count = active.get(); count < limit; count = active.get()) {
            if (active.compareAndSet(count, count + 1)) {
                return true;
            }
        }
        return false;
    }

    /** Notes that a worker is about to look for work. */
    void beginLook() {
        if (pending) {
            pending = false;
        }
    }

    boolean isPending() {
        return pending;
    }

    /** Lets one worker at a time spin on {@link #isPending()}. While it does, signals start no other. */
    boolean trySpin() {
        return spinning.compareAndSet(false, true);
    }

    void endSpin() {
        spinning.set(false);
    }

    /** Lets a worker that found nothing leave. Returns false if it is still counted, and must look again. */
    boolean tryLeave(int limit) {
        active.decrementAndGet();
        return !(pending && tryEnter(limit));
    }

    /** Lets a worker leave if there are more than the limit. It must then signal, since it will not look. */
    boolean leaveIfOver(int limit) {
        int count = active.get();
        return count > limit && active.compareAndSet(count, count - 1);
    }

    /** Stops counting a worker that will not look. The caller must signal, now or later. */
    void drop() {
        active.decrementAndGet();
    }

    int active() {
        return active.get();
    }
}
