package io.pocketmq.spring;

import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** The sends of a read-only transaction. It has nothing that they must agree with after a crash, so they only wait for its end. */
final class ReadOnlySends implements TransactionSynchronization {
    private final Object owner;
    private final Outlet outside;
    private final DeferredOutlet deferred = new DeferredOutlet();

    private ReadOnlySends(Object owner, Outlet outside) {
        this.owner = owner;
        this.outside = outside;
    }

    /** Returns the current transaction's outlet, of which each owner has its own. */
    static Outlet current(Object owner, Outlet outside) {
        for (TransactionSynchronization other : TransactionSynchronizationManager.getSynchronizations()) {
            if (other instanceof ReadOnlySends sends && sends.owner.equals(owner)) {
                return sends.deferred;
            }
        }
        ReadOnlySends sends = new ReadOnlySends(owner, outside);
        TransactionSynchronizationManager.registerSynchronization(sends);
        return sends.deferred;
    }

    /** A failure here reaches the caller, and so fails a listener's attempt. */
    @Override
    public void afterCommit() {
        deferred.passTo(outside);
    }

    /** Takes what other callbacks have sent since the commit. */
    @Override
    public void afterCompletion(int status) {
        if (status == STATUS_COMMITTED) {
            deferred.passTo(outside);
        }
    }
}
