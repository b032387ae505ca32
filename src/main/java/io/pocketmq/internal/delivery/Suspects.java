package io.pocketmq.internal.delivery;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.Store;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Finds a message whose handler kills the JVM. No failure is recorded in a crash, so such a message would otherwise be
 * delivered as attempt 1 for ever.
 *
 * <p>After an unclean stop, the first messages of each lane are <em>watched</em>: a record marks each one as started
 * before it is delivered, and its outcome removes the mark. If a second crash leaves exactly one mark, that message is
 * charged a failed attempt. If it leaves several, those messages become <em>suspects</em>. Only one suspect runs at a
 * time in the whole store, and it is charged only if the process stops while it runs. So a single crash costs neither
 * attempts nor concurrency, and a store that was closed cleanly writes nothing extra.
 *
 * <p>Marks are entries of the store's key-value map. Thread-safe, but each {@link Watch} needs its group's lock.
 */
public final class Suspects {
    private static final LazyLogger LOG = new LazyLogger(Suspects.class);

    /**
     * How many messages of each lane are marked after a crash. This is more than a group can finish without writing its
     * acknowledgements, so the message that caused the crash is among them.
     */
    private static final int WATCHED_MESSAGES = 2048;

    /** A full store marks fewer, because marks would use up the space that is reserved for consumers to drain it. */
    private static final int WATCHED_WHEN_FULL = 64;

    /** After this long, a suspect that hangs no longer holds up the others. */
    private static final long ALONE_NANOS = TimeUnit.SECONDS.toNanos(10);

    enum Mark {
        /** A handler has it, perhaps beside others. */
        STARTED,
        /** It must be delivered alone. */
        SUSPECT,
        /** A handler has it, and no other suspect is running. */
        ALONE,
        /** The process stopped while it was the only one to blame, and the attempt has not been counted yet. */
        CRASHED
    }

    /** The marks of one group in one queue, and how many more messages get one. */
    static final class Watch {
        private final String prefix;
        private final long endAtOpen;
        private final Map<Long, Mark> marks = new HashMap<>();
        private int left;

        private Watch(Progress progress) {
            prefix = progress.group.id + "/" + progress.queue.topic.id + "/" + progress.queue.id + "/";
            endAtOpen = progress.queue.visibleEnd();
        }

        @Nullable
        Mark mark(long offset) {
            return marks.get(offset);
        }

        /** Returns whether a message at an offset gets a mark when it is leased. */
        boolean covers(long offset) {
            return (left > 0 && offset < endAtOpen) || marks.containsKey(offset);
        }

        /** Returns whether any message from an offset on may get a mark when it is leased. */
        boolean coversAnyFrom(long offset) {
            return (left > 0 && offset < endAtOpen) || !marks.isEmpty();
        }

        /** Returns the mark that a message gets as it is leased. */
        Mark starting(long offset) {
            return marks.get(offset) == Mark.SUSPECT ? Mark.ALONE : Mark.STARTED;
        }

        /**
         * Returns the mark that a marked message keeps after an outcome, or null. A handler call that ends without
         * killing the process clears the mark.
         */
        @Nullable
        Mark after(long offset, Outcome outcome) {
            Mark mark = marks.get(offset);
            if (outcome instanceof Outcome.Released || outcome instanceof Outcome.Parked) {
                return mark == Mark.STARTED ? null : mark == Mark.ALONE ? Mark.SUSPECT : mark;
            }
            return mark == Mark.CRASHED && outcome instanceof Outcome.Retry ? Mark.SUSPECT : null;
        }

        /** Adds the record of a mark, or of its removal. Once that is written, call {@link #set}. */
        void write(Batch batch, long offset, @Nullable Mark mark) {
            Records.value(batch, Records.SUSPECTS, prefix + offset, mark == null ? null : mark.name());
        }

        void set(long offset, @Nullable Mark mark) {
            if (mark == null) {
                marks.remove(offset);
            } else {
                marks.put(offset, mark);
            }
            left -= mark == Mark.STARTED ? 1 : 0;
        }
    }

    private final Store store;

    /** Filled by the constructor and never changed afterwards, so it is read without a lock. */
    private final Map<Progress, Watch> watches = new HashMap<>();

    @GuardedBy("this")
    private @Nullable Object alone;

    @GuardedBy("this")
    private long aloneSinceNanos;

    /** Judges the marks that the last process left. No group is live yet. */
    public Suspects(Store store) {
        this.store = store;
        if (store.isInspecting()) {
            return;
        }
        boolean crashed = !store.recovery().cleanStop();
        Map<String, String> stored = store.locked(() -> store.state().values(Records.SUSPECTS));
        if (crashed || !stored.isEmpty()) {
            judge(stored, crashed);
        }
    }

    private void judge(Map<String, String> stored, boolean crashed) {
        int watched = store.limits().isBudgetFull() ? WATCHED_WHEN_FULL : WATCHED_MESSAGES;
        Map<String, Progress> byPrefix = new HashMap<>();
        for (Group group : store.state().groups()) {
            for (Progress progress : group.progress()) {
                if (progress.committed() < progress.queue.visibleEnd() || progress.heldInAll() > 0) {
                    Watch watch = new Watch(progress);
                    watch.left = crashed ? watched : 0;
                    watches.put(progress, watch);
                    byPrefix.put(watch.prefix, progress);
                }
            }
        }
        long running = stored.values().stream()
                .filter(mark -> mark.equals(Mark.STARTED.name()) || mark.equals(Mark.ALONE.name()))
                .count();
        try {
            Map<String, @Nullable Mark> judged = new TreeMap<>();
            store.update(
                    WriteKind.FINISH,
                    batch -> stored.forEach((key, text) -> {
                        Progress progress = byPrefix.get(prefixOf(key));
                        Mark mark = progress == null || !isUnfinished(progress, offsetOf(key))
                                ? null
                                : judge(Mark.valueOf(text), crashed, running);
                        judged.put(key, mark);
                        if (mark == null || !mark.name().equals(text)) {
                            Records.value(batch, Records.SUSPECTS, key, mark == null ? null : mark.name());
                        }
                    }));
            judged.forEach((key, mark) -> {
                Watch watch = watches.get(byPrefix.get(prefixOf(key)));
                if (watch != null) {
                    watch.set(offsetOf(key), mark);
                }
            });
        } catch (PocketMQException e) {
            LOG.warn("The messages that handlers had at the last stop are delivered as if it had not happened", e);
        }
    }

    private static @Nullable Mark judge(Mark mark, boolean crashed, long running) {
        return switch (mark) {
            case STARTED -> !crashed ? null : running == 1 ? Mark.CRASHED : Mark.SUSPECT;
            case ALONE -> crashed ? Mark.CRASHED : Mark.SUSPECT;
            case SUSPECT, CRASHED -> mark;
        };
    }

    private boolean isUnfinished(Progress progress, long offset) {
        return !progress.isFinished(offset) || store.state().held.find(progress, offset) >= 0;
    }

    private static String prefixOf(String key) {
        return key.substring(0, key.lastIndexOf('/') + 1);
    }

    private static long offsetOf(String key) {
        return Long.parseLong(key.substring(key.lastIndexOf('/') + 1));
    }

    boolean isWatching() {
        return !watches.isEmpty();
    }

    /** Returns the watch on a group's queue, if it has one. */
    @Nullable
    Watch watch(Progress progress) {
        return isWatching() ? watches.get(progress) : null;
    }

    /** Lets a suspect run, unless another is running. */
    synchronized boolean tryIsolate(Object suspect) {
        long now = store.runner().nanos();
        if (alone != null && now - aloneSinceNanos < ALONE_NANOS) {
            return false;
        }
        alone = suspect;
        aloneSinceNanos = now;
        return true;
    }

    @SuppressWarnings("ReferenceEquality") // Only the very one that was let in gives up the place.
    synchronized void endIsolation(Object suspect) {
        if (alone == suspect) {
            alone = null;
        }
    }
}
