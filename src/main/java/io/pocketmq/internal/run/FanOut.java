package io.pocketmq.internal.run;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Passes a signal on to any number of listeners, at a constant cost to the signaller: a few are called on its thread,
 * and more than that by one worker. Signals that come before that worker starts are merged. Thread-safe.
 */
public final class FanOut {
    private static final int DIRECT_LISTENERS = 4;

    private final Runner runner;
    private final AtomicBoolean scheduled = new AtomicBoolean();
    private final Turn callAll = () -> {
        callAll();
        return false;
    };
    private volatile Runnable[] listeners = {};

    public FanOut(Runner runner) {
        this.runner = runner;
    }

    /** Adds a listener, which must neither block nor throw. */
    public synchronized void add(Runnable listener) {
        Runnable[] more = Arrays.copyOf(listeners, listeners.length + 1);
        more[listeners.length] = listener;
        listeners = more;
    }

    public synchronized void remove(Runnable listener) {
        listeners = Arrays.stream(listeners).filter(other -> other != listener).toArray(Runnable[]::new);
    }

    public int count() {
        return listeners.length;
    }

    public void signal() {
        Runnable[] current = listeners;
        if (current.length <= DIRECT_LISTENERS) {
            for (Runnable listener : current) {
                listener.run();
            }
        } else if (!scheduled.get() && scheduled.compareAndSet(false, true)) {
            try {
                runner.executeBrief(callAll);
            } catch (RuntimeException | OutOfMemoryError e) {
                callAll();
            }
        }
    }

    private void callAll() {
        scheduled.set(false);
        for (Runnable listener : listeners) {
            listener.run();
        }
    }
}
