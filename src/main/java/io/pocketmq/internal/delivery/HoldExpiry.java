package io.pocketmq.internal.delivery;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.store.HeldLookup;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.TimeToLive;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Ends the holds of retrying and parked messages whose time to live has run out, whether or not their group is running.
 * To save heap it remembers only the earliest deadline. When that comes, it makes a <em>pass</em> over all such holds,
 * a piece at a time, which ends the expired ones and finds the next deadline.
 *
 * <p>A hold that a consumer has claimed is left to {@link Screening}. A dead letter stays until somebody deals with it.
 */
public final class HoldExpiry {
    private static final LazyLogger LOG = new LazyLogger(HoldExpiry.class);
    private static final int PIECE_MESSAGES = 256;
    private static final int PIECE_BYTES = 256 << 10;
    private static final long CLAIMED_MILLIS = 60_000;

    /** After a pass, the next waits this many times as long as it took. */
    private static final int REST_FACTOR = 30;

    private final Store store;
    private final HeldTable held;
    private final Job job;

    /** The earliest deadline reported since the last pass began. */
    private final AtomicLong next = new AtomicLong(TimeToLive.NEVER);

    private volatile int retentionChanges;
    private volatile long step;

    // Used by the job alone.
    private long[] ids = {};
    private int done;
    private long spentNanos;
    private long restUntilNanos;

    HoldExpiry(Store store) {
        this.store = store;
        this.held = store.state().held;
        this.job = store.runner().schedule(Runner.Track.TIMER, new Step("pass over expired messages", this::work));
        this.retentionChanges = store.state().retentionChanges();
        this.step = store.state().timeline().lastPosition();
        expect(store.locked(this::hasHolds) ? 0 : TimeToLive.NEVER);
    }

    private boolean hasHolds() {
        return held.count(HeldState.RETRYING) + held.count(HeldState.PARKED) > 0;
    }

    /** Schedules a pass for a held message's deadline. */
    void expect(long deadline) {
        if (deadline != TimeToLive.NEVER) {
            next.accumulateAndGet(deadline, Math::min);
            job.wakeAt(deadline);
        }
    }

    /**
     * Called after the store's state changes. Schedules a pass if a retention setting has changed or the clock has
     * stepped, since either can move deadlines. It takes no lock.
     */
    public void stateChanged() {
        State state = store.state();
        if (retentionChanges != state.retentionChanges()
                || step != state.timeline().lastPosition()) {
            retentionChanges = state.retentionChanges();
            step = state.timeline().lastPosition();
            expect(0);
        }
    }

    private boolean work() {
        try {
            return store.failure() == null && (done < ids.length || beginPass()) && continuePass();
        } catch (IllegalStateException e) {
            if (store.isClosed()) {
                return false;
            }
            throw e;
        }
    }

    private boolean beginPass() {
        long rest = restUntilNanos - store.runner().nanos();
        if (next.get() > store.runner().millis()) {
            job.wakeAt(next.get());
            return false;
        } else if (rest > 0) {
            job.wakeIn(rest);
            return false;
        }
        next.set(TimeToLive.NEVER);
        spentNanos = 0;
        ids = candidates();
        done = 0;
        return ids.length > 0;
    }

    private long[] candidates() {
        return store.locked(this::hasHolds)
                ? new HeldLookup(store).ids((rows, slot) -> canExpire(rows.state(slot)))
                : new long[0];
    }

    /** Makes a whole pass on the caller's thread, so that an operator can be told what a change has ended. */
    public void passNow() {
        long[] all = candidates();
        for (int at = 0; at < all.length; store.giveWay()) {
            int from = at;
            at = store.write(WriteKind.FINISH, batch -> expirePiece(batch, all, from));
        }
    }

    private static boolean canExpire(HeldState state) {
        return state == HeldState.RETRYING || state == HeldState.PARKED;
    }

    private boolean continuePass() {
        done = store.write(WriteKind.FINISH, batch -> {
            long start = store.runner().nanos();
            int reached = expirePiece(batch, ids, done);
            spentNanos += store.runner().nanos() - start;
            return reached;
        });
        store.giveWay();
        if (done == ids.length) {
            restUntilNanos = store.runner().nanos() + REST_FACTOR * spentNanos;
            ids = new long[0];
            done = 0;
        }
        return true;
    }

    /**
     * Adds the expiries of the next piece of {@code holds} to a batch, and returns the index of the first id not yet
     * examined.
     */
    private int expirePiece(Batch batch, long[] holds, int from) {
        int at = from;
        for (long bytes = 0; at < holds.length && at - from < PIECE_MESSAGES && bytes < PIECE_BYTES; at++) {
            int slot = held.find(holds[at]);
            if (slot >= 0 && canExpire(held.state(slot))) {
                bytes += held.size(slot);
                try {
                    expire(batch, slot);
                } catch (CorruptStoreException e) {
                    LOG.debug("A damaged message stays held, and the store's health reports it", e);
                }
            }
        }
        if (batch.length() > 0) {
            // Ending a hold may unblock the next message with its key, so make the groups look again.
            store.state().touch();
        }
        return at;
    }

    private void expire(Batch batch, int slot) {
        State state = store.state();
        Group group = Objects.requireNonNull(state.group(held.groupId(slot)));
        Progress progress = Objects.requireNonNull(group.progress(held.topicId(slot), held.queue(slot)));
        long deadline = TimeToLive.deadline(
                state.timeline(),
                progress.queue.topic,
                store.held().copy(store.held().read(slot)));
        if (deadline > store.batchMillis()) {
            expect(deadline);
        } else if (held.isClaimed(held.id(slot))) {
            // A consumer has claimed the message and should expire it, but may close first. So check again later.
            expect(store.batchMillis() + CLAIMED_MILLIS);
        } else {
            Records.expireHeld(batch, progress, held.id(slot), held.offset(slot));
        }
    }
}
