package io.pocketmq.internal.delivery;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.group.Lane;
import io.pocketmq.internal.group.ResizeBarrier;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.RoomRequest;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.TimeToLive;
import io.pocketmq.message.StoredMessage;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * How far a live group has read in one queue since its last reset, and whether it can read on. A reset makes a new cursor.
 * Guarded by the group's lock.
 */
final class LaneCursor {
    private static final LazyLogger LOG = new LazyLogger(LaneCursor.class);

    /** How long a lane rests (delivers nothing) after a failed read or write. */
    private static final long REST_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final long QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);

    /** Bounds one read, so that a filter that passes nothing still ends its turn. */
    private static final long SCAN_OFFSETS = 1 << 12;

    /** A held message that this lane has reserved in the store's table, so that it is not handed out twice. */
    record Claim(StoredMessage message, int failedAttempts, long holdId) {}

    private final Store store;
    private final Lane lane;
    private final Progress progress;

    /**
     * Cached here, because every send writes to the queue object, and reading it from another core would miss the
     * cache.
     */
    private final Topic topic;

    private final int epoch;
    private final MessageFilter filter;
    private final @Nullable ResizeBarrier barrier;
    private final Job alarm;

    /** The offsets not to read: those that were finished or leased at the last rewind. */
    private Ranges taken = new Ranges();

    /** The offsets that were passed over because of a time to live, until they are acknowledged. */
    private Ranges expired = new Ranges();

    private long next;
    private long seenEnd;
    private boolean barred;
    private boolean hasClaimed;
    private @Nullable String trouble;
    private long restUntilNanos;
    private long quietUntilNanos = Long.MIN_VALUE;
    private @Nullable RoomRequest room;

    /** Makes a cursor, which must be rewound before it is used. An unordered group has no barrier. */
    LaneCursor(Store store, Lane lane, MessageFilter filter, @Nullable ResizeBarrier barrier, Job alarm) {
        this.store = store;
        this.lane = lane;
        this.progress = lane.progress();
        this.topic = progress.queue.topic;
        this.epoch = progress.epoch();
        this.filter = filter;
        this.barrier = barrier;
        this.alarm = alarm;
    }

    Lane lane() {
        return lane;
    }

    Progress progress() {
        return progress;
    }

    MessageFilter filter() {
        return filter;
    }

    /** Returns whether the queue has been reset or deleted, so that nothing that was read through this cursor counts. */
    boolean isOutdated() {
        return epoch != progress.epoch();
    }

    /**
     * Goes back to the first offset that is not finished, and gives back the claims on held messages.
     *
     * @param skipped offsets not to read again, besides those that the store knows as finished
     * @param keptClaims the ids of the holds that are still leased
     */
    void rewind(Ranges skipped, Set<Long> keptClaims) {
        Ranges finished = store.lockedEvenIfClosed(progress::copyFinished);
        finished.addAll(skipped);
        taken = finished;
        next = finished.skip(0);
        unclaimAll(keptClaims);
    }

    void unclaimAll(Set<Long> except) {
        if (hasClaimed) {
            store.lockedEvenIfClosed(() -> {
                store.state().held.unclaimAll(progress, except);
                return true;
            });
        }
    }

    /** Returns whether the time to live of one of the queue's messages has run out. It needs no lock. */
    boolean hasExpired(StoredMessage message) {
        return TimeToLive.hasExpired(store, topic, message);
    }

    /**
     * Returns whether retention has moved an ordered group past an offset that it had read and not finished, in a topic
     * that has been resized. Nothing then holds back later messages with the same key, which may be in another queue.
     */
    boolean isOvertaken(long offset) {
        return barrier != null && topic.wasResized() && offset < progress.committed();
    }

    /** Notes that an offset is finished without a delivery, because its message has expired. */
    void passOver(long offset) {
        expired.add(offset, offset + 1);
    }

    /** Adds the record that counts the expired messages among some offsets, to the batch that acknowledges them. */
    void countExpired(Batch batch, Ranges offsets) {
        if (!expired.isEmpty()) {
            Ranges counted = expired.select(offsets, true);
            Records.expire(batch, progress, counted.countBelow(Long.MAX_VALUE), counted);
        }
    }

    /** Forgets the expired offsets among these, once the batch that acknowledges and counts them has been written. */
    void acknowledged(Ranges offsets) {
        if (!expired.isEmpty()) {
            expired = expired.select(offsets, false);
        }
    }

    /** Returns the next offset to read. It is current after {@link #readLimit()}. */
    long next() {
        return next;
    }

    void moveTo(long offset) {
        next = offset;
    }

    /**
     * Returns the end (exclusive) of the next read. It first moves {@link #next()} past offsets that are already
     * finished or leased, and the limit stops before the next such offset, so none is acknowledged twice. If the queue
     * has nothing more, its seat will be woken when it grows.
     */
    long readLimit() {
        next = taken.skip(next);
        seenEnd = lane.endOrListen(next);
        long limit = barrier == null || seenEnd <= next ? Long.MAX_VALUE : barrier.limit(progress.queue.id);
        barred = limit <= next;
        return Math.min(Math.min(seenEnd, limit), Math.min(taken.next(next), next + SCAN_OFFSETS));
    }

    /** Returns how many offsets were unread at the last {@link #readLimit()}. */
    long unread() {
        return seenEnd - next;
    }

    /** Returns the barrier at which the last {@link #readLimit()} stopped, if it did. */
    @Nullable
    ResizeBarrier barredBy() {
        return barred ? barrier : null;
    }

    /** Returns whether a retry's time has come, and otherwise sets the alarm for it. */
    boolean isDue(long dueMillis) {
        if (dueMillis == Long.MAX_VALUE) {
            return false;
        } else if (dueMillis <= dueBy()) {
            return true;
        }
        store.retryClock().wakeAt(alarm, dueMillis);
        return false;
    }

    private long dueBy() {
        return progress.group.config().retriesEnabled() ? store.retryClock().millis() : Long.MAX_VALUE - 1;
    }

    /** Takes the next held message that is due, if there is one. It stays claimed until it is given back. */
    @Nullable
    Claim claim() {
        long dueBy = dueBy();
        hasClaimed = true;
        return store.<@Nullable Claim>locked(() -> {
            HeldTable held = store.state().held;
            int slot = isOutdated() ? -1 : held.claim(progress, dueBy);
            if (slot < 0) {
                return null;
            }
            try {
                LogRecord record = store.held().read(slot);
                return new Claim(store.held().copy(record), record.hold().attempts(), held.id(slot));
            } catch (RuntimeException e) {
                held.unclaim(held.id(slot));
                throw e;
            }
        });
    }

    /** Gives back a claim, and returns the queue in which the next held message with its key is, if there is one. */
    @Nullable
    Progress unclaim(long holdId, @Nullable String key) {
        return store.<@Nullable Progress>lockedEvenIfClosed(() -> {
            store.state().held.unclaim(holdId);
            return key == null ? null : store.state().held.queueOfFirst(progress, key);
        });
    }

    /**
     * Pauses a lane after a failed read or write. No message is skipped, and no attempt is counted. If the store was
     * full, the pause lasts until there is room.
     */
    void rest(Throwable cause) {
        boolean first = trouble == null;
        trouble = progress.queue.name + ": " + cause.getMessage();
        RoomRequest next = store.maintenance().awaitRoom(cause);
        stopWaitingForRoom();
        room = next;
        restUntilNanos = store.runner().nanos() + (room == null ? REST_NANOS : 0);
        alarm.wakeIn(REST_NANOS);
        // Log a wait for room at most once a minute: a pipeline that drains a full store waits thousands of times.
        boolean isNews = first && (room == null || store.runner().nanos() >= quietUntilNanos);
        if (isNews && !store.isClosed() && !topic.isDeleted()) {
            quietUntilNanos = store.runner().nanos() + QUIET_NANOS;
            LOG.warn(
                    room == null
                            ? "Group {} cannot go on in {}, and will keep trying"
                            : "Group {} waits for room in {}: {}",
                    progress.group.name,
                    progress.queue.name,
                    room == null ? cause : cause.getMessage());
        }
    }

    void recovered() {
        if (trouble != null && !waitsForRoom()) {
            trouble = null;
            stopWaitingForRoom();
        }
    }

    private boolean waitsForRoom() {
        return room != null && room.isWaiting();
    }

    void stopWaitingForRoom() {
        if (room != null) {
            room.end();
            room = null;
        }
    }

    /** Returns whether the lane may deliver now. If it is resting, the alarm is set for the end of the rest. */
    boolean isOpen() {
        long rest = trouble == null ? 0 : restUntilNanos - store.runner().nanos();
        if (rest > 0) {
            alarm.wakeIn(rest);
        }
        return rest <= 0 && !waitsForRoom() && topic.isReadable() && !topic.isDeleted() && !isOutdated();
    }

    /** Returns whether the passing of time may give the lane something to do. */
    boolean waitsForTime() {
        return trouble != null || progress.stall() != null || progress.nextHeldDue() != Long.MAX_VALUE;
    }

    /** Says why the lane cannot read on, if it cannot. */
    @Nullable
    String obstacle(boolean hasLeases) {
        if (!topic.isReadable()) {
            return "Topic " + topic.name + " cannot be read: its permission is " + topic.permission();
        } else if (room != null && room.isWaiting()) {
            return whyNoRoom(room);
        } else if (trouble != null && (hasLeases || store.runner().nanos() < restUntilNanos + REST_NANOS)) {
            // Report an error only if it is recent: an idle lane never runs again, so it would never clear an old one.
            return trouble;
        }
        return barred && readLimit() <= next
                ? progress.queue.name + " waits until the group has committed everything from before a resize"
                : null;
    }

    private @Nullable String whyNoRoom(RoomRequest request) {
        try {
            return progress.queue.name + ": " + request.explain();
        } catch (PocketMQException | IllegalStateException e) {
            // The topic that has no room was deleted or is damaged, or the store is closing.
            return trouble;
        }
    }
}
