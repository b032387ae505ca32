package io.pocketmq.internal.run;

import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * One interrupt of a target thread. It is sent by a helper thread, because {@link Thread#interrupt()} closes any
 * channel that the target is using, and that can block. The target calls {@link #finish()} before it takes up other
 * work, so the interrupt never reaches that work. Thread-safe.
 */
public final class Interruption {
    private final Thread target;
    private final AtomicBoolean decided = new AtomicBoolean();
    private final Semaphore sent = new Semaphore(0);

    public Interruption(Thread target) {
        this.target = target;
    }

    /** Interrupts the target, unless it has finished. */
    void send() {
        if (decided.compareAndSet(false, true)) {
            try {
                target.interrupt();
            } finally {
                sent.release();
            }
        }
    }

    /** Calls the interrupt off, or else waits until it has been sent. The target calls this once, and then clears its flag. */
    public void finish() {
        if (!decided.compareAndSet(false, true)) {
            sent.acquireUninterruptibly();
        }
    }
}
