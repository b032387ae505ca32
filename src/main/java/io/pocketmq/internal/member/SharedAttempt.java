package io.pocketmq.internal.member;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.produce.TimerKey;
import io.pocketmq.message.Message;
import java.time.Duration;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** An attempt that any thread may use. The send hook runs outside its lock. Thread-safe. */
class SharedAttempt extends Attempt {
    /** Not a monitor: a send may wait for the store's lock, and a virtual thread must not be pinned meanwhile. */
    private final ReentrantLock lock = new ReentrantLock();

    SharedAttempt(CallContext context, GrantedLease lease) {
        super(context, lease, 0, null);
    }

    final <T> T locked(Supplier<T> work) {
        lock.lock();
        try {
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    final void change(Runnable work) {
        locked(() -> {
            work.run();
            return true;
        });
    }

    @Override
    final boolean accept(Message outgoing) {
        return locked(() -> super.accept(outgoing));
    }

    @Override
    final void cancel(TimerKey timers, int stored) {
        change(() -> super.cancel(timers, stored));
    }

    @Override
    final void foundNoRoom(StoreFullException refusal) {
        change(() -> super.foundNoRoom(refusal));
    }

    @Override
    public void retryAfter(Duration delay) {
        change(() -> super.retryAfter(delay));
    }

    @Override
    public void deadLetter(String cause) {
        change(() -> super.deadLetter(cause));
    }

    @Override
    final void checkNotOver() {
        change(super::checkNotOver);
    }

    @Override
    final void end() {
        change(super::end);
    }
}
