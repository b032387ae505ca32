package io.pocketmq.internal.store;

import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.State;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Tells the store's listener and its background work about changes. A change is noted under the append lock, and they
 * are told after the lock is released. A full heap must not turn a write that has succeeded into a failure, so if
 * telling them runs out of memory, a reminder job does it later.
 */
final class News {
    private static final long REMIND_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final int FIRST_UPKEEP_BYTES = 16 << 10;

    private final Store store;
    private final State state;
    private final AppendLock lock;
    private final Job reminder;
    private volatile Store.@Nullable Listener listener;

    // Guarded by the append lock.
    private long written;
    private long upkeepAt = FIRST_UPKEEP_BYTES;
    private int seenVersion;
    private long seenHeldChanges;

    News(Store store, AppendLock lock) {
        this.store = store;
        this.state = store.state();
        this.lock = lock;
        this.reminder = store.runner().schedule(Runner.Track.TIMER, Step.once("wake its consumers", this::remindAll));
    }

    void listen(Store.Listener newListener) {
        listener = newListener;
    }

    void wrote(int bytes) {
        written += bytes;
    }

    /** Returns how many bytes of records were written since the store was opened. */
    long written() {
        return written;
    }

    /**
     * Makes the next unlock wake the background work, because a segment has been sealed. Retention must learn of it
     * now, since nothing more may be written for days.
     */
    void sealed() {
        upkeepAt = 0;
    }

    /** Returns whether the log has grown so far that the background work should hear of it. */
    boolean hasGrown() {
        return written >= upkeepAt;
    }

    boolean hasAny() {
        return hasGrown() || seenVersion != state.version() || seenHeldChanges != state.held.changes();
    }

    /** Gives up the append lock, whatever happens, and then tells whoever should know. */
    void unlockAndTell() {
        boolean grown = written >= upkeepAt;
        try {
            long end;
            long timer;
            boolean changed;
            try {
                end = store.log().end();
                if (grown) {
                    upkeepAt = written + store.log().prepareInterval(end);
                }
                if (seenVersion != state.version()) {
                    store.limits().reconfigure();
                }
                store.limits().expectHeld();
                timer = state.held.nextTimer();
                changed = seenVersion != state.version();
                if (changed) {
                    state.finishChange();
                }
                seenVersion = state.version();
                seenHeldChanges = state.held.changes();
            } finally {
                store.unlock();
            }
            Store.Listener current = listener;
            if (current != null) {
                current.timerDue(timer);
                if (changed) {
                    current.stateChanged();
                }
            }
            if (grown) {
                store.maintenance().grew(end);
            }
        } catch (OutOfMemoryError e) {
            remindSoon();
        }
    }

    /** Has everyone who waits for the store look again, since some may have missed a signal. It needs no lock and no memory. */
    void remindSoon() {
        reminder.wakeIn(REMIND_NANOS);
    }

    private void remindAll() {
        lock.lock();
        state.touch();
        upkeepAt = 0;
        unlockAndTell();
        state.queues().forEach(QueueState::signal);
        store.flusher().hurry();
    }
}
