package io.pocketmq.spring;

import io.pocketmq.Broker;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** Knows whether the current thread is in a listener, and where that call's sends go. */
final class ListenerScope {
    @SuppressWarnings("ThreadLocalUsage") // Each context has its own, so that one store's listener can send to another.
    private final ThreadLocal<@Nullable CallSite> current = new ThreadLocal<>();

    boolean isInListener() {
        return current.get() != null;
    }

    /** Returns nothing in a listener of another broker, whose acknowledgement cannot carry a send to this one. */
    Optional<CallSite> site(Broker broker) {
        return Optional.ofNullable(current.get()).filter(site -> site.broker().equals(broker));
    }

    /** Calls can nest in virtual time, where a listener that waits runs other listeners. */
    <T> T call(CallSite site, Callable<T> listener) throws Exception {
        CallSite outer = current.get();
        current.set(site);
        try {
            return listener.call();
        } finally {
            if (outer == null) {
                current.remove();
            } else {
                current.set(outer);
            }
        }
    }
}
