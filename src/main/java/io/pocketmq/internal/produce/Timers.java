package io.pocketmq.internal.produce;

import io.pocketmq.admin.ScheduledMessage;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.HeldRows;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Timeline;
import io.pocketmq.internal.store.HeldLookup;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;

/**
 * Releases scheduled messages when they are due. Each enters its queue in the batch that retires it, so exactly once. After a
 * large step of the clock, a message with a delay is scheduled again for what was left of it.
 */
public final class Timers {
    private static final LazyLogger LOG = new LazyLogger(Timers.class);
    private static final int BATCH_MESSAGES = 256;
    private static final int BATCH_BYTES = 64 << 10;

    /** A longer list is picked from a copy of the rows, which holds up no send but looks at every row. */
    private static final int LISTED_UNDER_LOCK = 2048;

    private record Scheduled(MessageId id, Message message, Instant dueAt) implements ScheduledMessage {}

    private final Store store;
    private final HeldTable held;
    private final HeldLookup lookup;
    private final MessageStager stager;
    private final Job job;

    /** The log position of the last step of the clock for which all delays have been corrected. */
    private long followedStep;

    private volatile long noticedStep;

    public Timers(Store store, MessageStager stager) {
        this.store = store;
        this.held = store.state().held;
        this.lookup = new HeldLookup(store);
        this.stager = stager;
        this.job = store.runner().schedule(Runner.Track.TIMER, Step.once("release a scheduled message", this::release));
    }

    public void dueAt(long epochMillis) {
        job.wakeAt(epochMillis);
        long step = store.state().timeline().lastPosition();
        if (noticedStep != step) {
            noticedStep = step;
            job.wake();
        }
    }

    private void release() {
        if (store.failure() != null) {
            return;
        }
        try {
            releaseBatch();
            followClock();
        } catch (IllegalStateException e) {
            // A close that comes in between is no failure: the timers are in the log.
            if (!store.isClosed()) {
                throw e;
            }
        }
    }

    private void releaseBatch() {
        store.update(WriteKind.HOLD, batch -> {
            for (int slot : held.timers(BATCH_MESSAGES, store.batchMillis())) {
                if (batch.length() > 0 && batch.length() + held.size(slot) > BATCH_BYTES) {
                    break;
                }
                LogRecord record = store.held().read(slot);
                if (!reschedule(batch, record)) {
                    stager.release(batch, record, record.hold());
                }
            }
        });
        store.giveWay();
        dueAt(store.locked(held::nextTimer));
    }

    /** Adds a new hold for a message whose delay began before a step of the clock, and returns whether it did. */
    private boolean reschedule(Batch batch, LogRecord record) {
        Timeline timeline = store.state().timeline();
        Hold hold = record.position() < timeline.lastPosition() ? record.hold() : null;
        if (hold == null || hold.storedAt() == 0) {
            return false;
        }
        // A step is measured from the records' times, which run ahead of the clock while a small step back is absorbed.
        // A delay that began at time 0 is stored as beginning at 1.
        long absorbed = Math.max(0, record.time() - (hold.storedAt() == 1 ? 0 : hold.storedAt()));
        long stepped = timeline.stepsSince(record.position());
        long moved = stepped == 0 ? 0 : absorbed + stepped;
        // When the clock jumps forward and undoes several steps back, the timeline forgets the steps between them, so
        // "moved" can be far too large. The delay then starts again from now.
        long restart = store.batchMillis() - hold.storedAt();
        long due = Math.max(1, hold.due() + (moved - restart > Timeline.LARGE_STEP_MILLIS ? restart : moved));
        if (due == hold.due()) {
            return false;
        }
        batch.held(
                record, MessageStager.scheduled(hold.id(), hold.route(), Math.min(-1, store.batchMillis() - due), due));
        return true;
    }

    /**
     * Corrects every scheduled message's delay after a step of the clock. After a step back they cannot wait to be
     * corrected when they come due, which might be years away.
     */
    private void followClock() {
        long step = store.state().timeline().lastPosition();
        if (step == followedStep) {
            return;
        }
        HeldRows rows = store.locked(held::snapshot);
        long[] ids = rows.ids(slot -> rows.state(slot) == HeldState.SCHEDULED && rows.position(slot) < step);
        for (int next = 0; next < ids.length; store.giveWay()) {
            int from = next;
            next = store.write(WriteKind.HOLD, batch -> reschedule(batch, ids, from));
        }
        followedStep = step;
    }

    private int reschedule(Batch batch, long[] ids, int from) {
        int next = from;
        for (long bytes = 0; next < ids.length && next - from < BATCH_MESSAGES && bytes < BATCH_BYTES; next++) {
            int slot = held.find(ids[next]);
            if (slot >= 0) {
                bytes += held.size(slot);
                try {
                    reschedule(batch, store.held().read(slot));
                } catch (CorruptStoreException e) {
                    LOG.debug("A damaged message keeps its time, and the store's health reports it", e);
                }
            }
        }
        return next;
    }

    boolean cancel(MessageId id) {
        boolean cancelled = store.write(WriteKind.FINISH, batch -> {
            int slot = ApiAccess.store(id) == store.id() ? held.find(ApiAccess.position(id)) : -1;
            if (slot < 0 || held.state(slot) != HeldState.SCHEDULED) {
                return false;
            }
            Records.retire(batch, held.id(slot));
            return true;
        });
        confirm(cancelled);
        return cancelled;
    }

    private void confirm(boolean cancelledAny) {
        if (cancelledAny) {
            store.flush();
        } else {
            store.forceIfSync();
        }
    }

    private record Piece(int next, int cancelled) {}

    int cancel(TimerKey key) {
        long[] ids = candidates(key);
        int cancelled = 0;
        for (int next = 0; next < ids.length; store.giveWay()) {
            int from = next;
            Piece piece = store.write(WriteKind.FINISH, batch -> cancel(batch, key, ids, from));
            next = piece.next();
            cancelled += piece.cancelled();
        }
        confirm(cancelled > 0);
        return cancelled;
    }

    private long[] candidates(TimerKey key) {
        stager.search().prepare();
        return store.locked(() -> stager.search().candidates(key));
    }

    private Piece cancel(Batch batch, TimerKey key, long[] ids, int from) {
        int next = from;
        int cancelled = 0;
        for (long bytes = 0; next < ids.length && next - from < BATCH_MESSAGES && bytes < BATCH_BYTES; next++) {
            if (stager.search().matches(ids[next], key)) {
                bytes += held.size(held.find(ids[next]));
                Records.retire(batch, ids[next]);
                cancelled++;
            }
        }
        return new Piece(next, cancelled);
    }

    /** Returns the first scheduled messages that have a key. */
    public List<ScheduledMessage> scheduled(TimerKey key, int max) {
        record Timer(long due, long id) {}
        stager.search().prepare();
        List<Timer> timers = store.locked(() -> Arrays.stream(stager.search().candidates(key))
                .mapToObj(id -> new Timer(held.due(held.find(id)), id))
                .toList());
        long[] ids = timers.stream()
                .sorted(Comparator.comparingLong(Timer::due).thenComparingLong(Timer::id))
                .mapToLong(Timer::id)
                .toArray();
        return read(ids, key::covers, max);
    }

    public List<ScheduledMessage> scheduled(int max) {
        return read(idsOfFirst(max), message -> true, max);
    }

    private List<ScheduledMessage> read(long[] ids, Predicate<Message> wanted, int max) {
        List<ScheduledMessage> scheduled = new ArrayList<>();
        for (int i = 0; i < ids.length && scheduled.size() < max; i++) {
            HeldLookup.Held found = lookup.read(ids[i]);
            Message message =
                    found == null ? null : MessageStager.like(found.message()).build();
            if (found != null && message != null && wanted.test(message)) {
                scheduled.add(new Scheduled(
                        found.message().id(),
                        message,
                        Instant.ofEpochMilli(found.hold().due())));
            }
        }
        store.forceIfSync();
        return List.copyOf(scheduled);
    }

    private long[] idsOfFirst(int max) {
        return max > LISTED_UNDER_LOCK
                ? store.locked(held::snapshot).idsOfFirstScheduled(max)
                : store.locked(() -> Arrays.stream(held.timers(max, Long.MAX_VALUE))
                        .mapToLong(held::id)
                        .toArray());
    }
}
