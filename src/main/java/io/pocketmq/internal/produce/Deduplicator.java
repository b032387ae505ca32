package io.pocketmq.internal.produce;

import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.payload.Fingerprint;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.SentIds;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Cap;
import io.pocketmq.internal.store.NoRoom;
import io.pocketmq.internal.store.Store;
import org.jspecify.annotations.Nullable;

/**
 * Decides which sends are duplicates, and forgets ids once they have left the window. An id is remembered by a record in its
 * message's own batch, so a crash keeps both or neither. Unless a method says otherwise, it is used inside a batch.
 */
public final class Deduplicator {
    private static final long LEAST_SLACK_MILLIS = 1000;

    private final Store store;
    private final SentIds ids;
    private final Job job;

    /** Whether any ids are remembered, so that the job has something to forget. */
    private volatile boolean hasIds;

    /** When enough ids will have left the window for a refused batch to fit. */
    private long awaitedMillis = Long.MAX_VALUE;

    public Deduplicator(Store store) {
        this.store = store;
        this.ids = store.state().sentIds;
        this.job =
                store.runner().schedule(Runner.Track.TIMER, Step.once("forget old de-duplication ids", this::forget));
        this.hasIds = store.locked(ids::size) > 0;
        stateChanged();
    }

    private static long windowMillis(Store store) {
        return store.limits().idWindowMillis();
    }

    /** Returns how many ids are in the window at a time. The caller holds the append lock. */
    public static long countAt(Store store, long nowMillis) {
        SentIds ids = store.state().sentIds;
        return (long) ids.size()
                - ids.countUpTo(Math.max(nowMillis, store.state().lastTime()) - windowMillis(store));
    }

    /** Says that the cap has been reached, and what to do. It needs no lock. */
    public static String atCap(Store store) {
        return "The de-duplication ids of the last " + store.config().deduplicationWindow() + " are at their cap of "
                + store.limits().idCap() + ", so a new one is refused until older ones have left that window. Shorten "
                + "deduplicationWindow, or raise maxDeduplicationIds and the byte budget, which allows one for each KiB."
                + (store.config().maxDeduplicationIds() == 0
                        ? " The default cap also follows this process's heap."
                        : "");
    }

    /** Returns what the first send of an id was told, if there was one within the window. */
    SentIds.@Nullable Entry find(Topic topic, Fingerprint id) {
        return ids.find(topic.id, id, store.recordMillis() - windowMillis(store));
    }

    /** Refuses a batch whose new ids would pass the cap. */
    void checkRoom(Batch batch, int adding) {
        long cap = store.limits().idCap();
        if (ids.size() + adding > cap) {
            if (countAt(store, store.batchMillis()) + Math.min(adding, cap) > cap) {
                throw new NoRoom(new Shortage(adding));
            }
            Records.forget(batch, store.recordMillis() - windowMillis(store));
        }
    }

    /**
     * Adds the record that remembers an id.
     *
     * @param origin the position in the message's id, or 0 if that will be the position of the record at {@code messageAt}
     */
    void remember(Batch batch, Topic topic, Fingerprint id, long origin, int messageAt, int queue, long offset) {
        Records.sent(
                batch,
                new SentIds.Entry(topic.id, id, origin != 0 ? origin : messageAt - batch.length(), queue, offset));
        if (!hasIds) {
            hasIds = true;
            job.wake();
        }
    }

    /** Hears that the settings or the clock may have changed. It takes no lock. */
    public void stateChanged() {
        if (hasIds) {
            job.wake();
        }
    }

    private void forget() {
        try {
            if (store.failure() == null) {
                job.wakeAt(store.write(WriteKind.SYSTEM, this::forget));
            }
        } catch (IllegalStateException e) {
            if (!store.isClosed()) {
                throw e;
            }
        }
    }

    /**
     * Adds a record that forgets the expired ids, if it is time, and returns when to look again. It waits until a
     * little after the oldest has expired, so that one record covers many.
     */
    private long forget(Batch batch) {
        long window = windowMillis(store);
        hasIds = ids.size() > 0;
        long due = hasIds
                ? ids.timeAt(0) + window + Math.max(LEAST_SLACK_MILLIS, Math.min(window / 16, 60_000))
                : Long.MAX_VALUE;
        awaitedMillis = hasIds ? awaitedMillis : Long.MAX_VALUE;
        if (Math.min(due, awaitedMillis) > store.recordMillis()) {
            return Math.min(due, awaitedMillis);
        }
        awaitedMillis = Long.MAX_VALUE;
        Records.forget(batch, store.recordMillis() - window);
        return 0;
    }

    /**
     * A refusal by the cap on ids. A batch with more new ids than the cap is admitted once the table is empty, since a
     * handler's batch would otherwise wait for ever.
     */
    private final class Shortage implements Cap {
        private final int adding;

        Shortage(int adding) {
            this.adding = adding;
        }

        @Override
        public boolean provide() {
            return store.write(WriteKind.SYSTEM, batch -> {
                long cap = store.limits().idCap();
                long excess = ids.size() + Math.min(adding, cap) - cap;
                long roomAt = excess <= 0 ? 0 : ids.timeAt((int) excess - 1) + windowMillis(store);
                if (roomAt > store.recordMillis()) {
                    awaitedMillis = Math.min(awaitedMillis, roomAt);
                    job.wakeAt(roomAt);
                }
                return roomAt <= store.recordMillis();
            });
        }

        @Override
        public String explain() {
            return atCap(store);
        }
    }
}
