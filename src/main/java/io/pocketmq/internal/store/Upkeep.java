package io.pocketmq.internal.store;

import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.index.Indexes;
import io.pocketmq.internal.index.KeyIndex;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.log.SegmentScanner;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.space.Tier;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.store.Retention;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The store's background work: filling ahead of the appends, checkpoints, retention, key indexes and mending the queue
 * indexes. All but the filling runs under the maintenance lock, which also keeps segments from being deleted. A sender
 * does the work itself when the background has fallen too far behind.
 */
public final class Upkeep {
    private static final LazyLogger LOG = new LazyLogger(Upkeep.class);
    private static final long RECHECK_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** Key indexes are built once the log has not grown much for this long, so that they never compete with a burst. */
    private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** Bounds replay after a crash: a sender waits for a checkpoint that is this many intervals late. */
    private static final int MAX_INTERVALS_BEHIND = 8;

    private static final int MAX_UNFORCED_SEGMENTS = 64;

    public final Checkpoints checkpoints;
    public final KeyIndex keys;

    private final Store store;
    private final Reclaimer reclaimer;
    private final ReentrantLock lock = new ReentrantLock();
    private final ReentrantLock fillLock = new ReentrantLock();
    private final Job filler;
    private final Job keeper;
    private volatile long position;
    private volatile long grewAtNanos;
    private volatile long keptSegment;

    /** Whether retention would delete more if groups moved on. */
    private volatile boolean waitsForGroups;

    Upkeep(Store store, Checkpoints checkpoints) {
        this.store = store;
        this.checkpoints = checkpoints;
        this.keys = new KeyIndex(store.files);
        this.reclaimer = new Reclaimer(store, checkpoints, keys);
        this.filler = store.runner.schedule(Runner.Track.TIMER, new Step("prepare log space", this::fill));
        this.keeper = store.runner.schedule(
                Runner.Track.UPKEEP, new Step("write a checkpoint or apply retention", this::keepUnlessClosed));
    }

    void start() {
        restoreReserve();
        if (store.log.segments().size() > 1 || reclaimer.owesDeletion()) {
            wake();
        }
    }

    void wake() {
        keeper.wake();
    }

    /** Waits for a running fill, after which none starts. */
    void stop() {
        fillLock.lock();
        try {
            filler.cancel();
            keeper.cancel();
        } finally {
            fillLock.unlock();
        }
    }

    public <T extends @Nullable Object> T exclusively(Supplier<T> work) {
        lock.lock();
        try {
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    void exclusively(Runnable work) {
        exclusively(() -> {
            work.run();
            return true;
        });
    }

    private boolean isStopped() {
        return store.isClosed() || store.failure() != null;
    }

    /** Hears, under the append lock, that a group or a held message has moved on. */
    void progressed() {
        if (waitsForGroups) {
            waitsForGroups = false;
            keeper.wakeIn(RECHECK_NANOS);
        }
    }

    /** Hears, outside the append lock, that the log has grown to a position. The caller's write has succeeded. */
    void grew(long end) {
        position = end;
        grewAtNanos = store.runner.nanos();
        filler.wake();
        Segment segment = store.log.segmentAt(end - 1);
        if (segment == null || segment.base() == keptSegment) {
            return;
        }
        keptSegment = segment.base();
        keeper.wake();
        try {
            if (store.log.unforcedSegments() > MAX_UNFORCED_SEGMENTS) {
                store.flush();
            }
            if (checkpoints.intervalsBehind() >= MAX_INTERVALS_BEHIND && !lock.isHeldByCurrentThread()) {
                exclusively(() -> !isStopped()
                        && checkpoints.intervalsBehind() >= MAX_INTERVALS_BEHIND
                        && checkpoints.write(false) > 0);
            }
        } catch (PocketMQException e) {
            LOG.debug("A sender could not catch up on background work", e);
        }
    }

    private boolean fill() {
        fillLock.lock();
        try {
            if (isStopped()) {
                return false;
            }
            boolean moreIndex = store.indexes.makeSpare();
            return store.log.prepareAhead(position) || moreIndex;
        } catch (StoreFullException e) {
            // The append that needs the space will find out, and say so.
            return false;
        } finally {
            fillLock.unlock();
        }
    }

    /** A close refuses the step that is under way, which is no failure. */
    private boolean keepUnlessClosed() {
        try {
            return exclusively(this::keep);
        } catch (IllegalStateException e) {
            if (store.isClosed()) {
                return false;
            }
            throw e;
        }
    }

    private boolean keep() {
        if (isStopped()) {
            return false;
        }
        waitsForGroups = true;
        if (reclaimer.reclaim(0, false) || reclaimer.reclaim(shortfall(), false)) {
            restoreReserve();
            return true;
        }
        long nextExpiry = reclaimer.nextExpiry();
        keeper.wakeAt(nextExpiry);
        if (checkpoints.intervalsBehind() > 0) {
            checkpoints.write(false);
            restoreReserve();
            return true;
        }
        return buildKeyIndex();
    }

    /** Returns how much to free so that the next segment fits before a sender needs it. */
    private long shortfall() {
        long segment = store.config().segmentSize();
        long missing = segment - Math.min(segment, store.files.space().headroom(Tier.SEND));
        return store.refusal() != null ? Math.max(missing, segment) : missing;
    }

    private boolean buildKeyIndex() {
        for (Segment segment : liveSegments()) {
            if (segment.end() != Long.MAX_VALUE && !keys.isBuilt(segment)) {
                long untilQuiet = grewAtNanos + QUIET_NANOS - store.runner.nanos();
                if (untilQuiet > 0) {
                    keeper.wakeIn(untilQuiet);
                    return false;
                }
                return segment.limit() <= store.flusher.forced()
                        && store.files.space().headroom(Tier.SEND) > segment.length() / 4
                        && keys.build(segment);
            }
        }
        return false;
    }

    private void restoreReserve() {
        try {
            store.files.space().restoreReserve();
        } catch (StoreFullException | StorageException e) {
            LOG.debug("The reserve is short, so sends are refused until it can be made whole", e);
        }
    }

    /** Returns the segments that retention has not given up, oldest first. */
    public List<Segment> liveSegments() {
        return reclaimer.liveSegments();
    }

    /** Frees space for a batch that did not fit, and returns whether it is worth trying again. */
    boolean makeRoom(NoRoom full) {
        if (lock.isHeldByCurrentThread()) {
            return false;
        }
        long startBefore = store.state.logStart();
        long usedBefore = store.files.disk().usedBytes();
        return exclusively(() -> {
            store.checkOpen();
            StoreConfig config = store.config();
            long segment = config.segmentSize();
            long needed = Math.max(segment, full.bytes);
            long headroom = store.files.space().headroom(full.tier);
            if (store.state.logStart() != startBefore || store.files.disk().usedBytes() < usedBefore) {
                return true;
            }
            boolean overBudget = headroom < needed + segment;
            boolean drops = overBudget && config.retention().whenFull() == Retention.WhenFull.DROP_OLDEST;
            try {
                return reclaimer.reclaim(overBudget ? needed + segment - headroom : needed, false)
                        || (drops && reclaimer.reclaim(1, true));
            } catch (StoreFullException e) {
                return false;
            } catch (OutcomeUnknownException e) {
                throw new StorageException(
                        "Retention failed while making room, and nothing was written: " + e.getMessage(), e);
            } finally {
                waitsForGroups = true;
            }
        });
    }

    /** Says what keeps the oldest segment. */
    public String pinnedBy() {
        return reclaimer.pinnedBy();
    }

    /** Applies retention and deletes unused index files now, and returns the bytes that it freed. */
    public long cleanUp() {
        return exclusively(() -> {
            store.checkOpen();
            long before = store.files.disk().usedBytes();
            if (!reclaimer.reclaim(0, false)) {
                checkpoints.write(false);
            }
            return Math.max(0, before - store.files.disk().usedBytes());
        });
    }

    /** Frees a deleted topic's index files. The checkpoint that does so can be put off, so a failure is only logged. */
    public void deleteUnusedIndexes() {
        try {
            exclusively(() -> !isStopped() && checkpoints.write(false) > 0);
        } catch (PocketMQException e) {
            LOG.debug("Unused index files stay until the next checkpoint", e);
        }
    }

    /** Writes every queue's index entries again from the log. Readers and senders go on meanwhile. */
    void rebuildIndexes() {
        exclusively(() -> {
            long end = store.locked(store.log::end);
            LOG.warn(
                    "A queue index in {} is damaged, and is being rebuilt from the log",
                    store.files.disk().describe(Indexes.FOLDER));
            store.indexes.beginRebuild();
            SegmentScanner.scan(
                    store.files.disk(), liveSegments(), 0, end, record -> store.locked(() -> reindex(record)));
            if (store.failure() == null) {
                finishRebuild();
            }
        });
    }

    private boolean reindex(LogRecord record) {
        QueueState queue = record.is(RecordKind.MESSAGE) ? store.state.queue(record.topicId(), record.queue()) : null;
        if (queue == null || record.offset() < queue.min() || record.offset() >= queue.end()) {
            return false;
        }
        store.indexes.unpinExcess();
        queue.index.secure(record.offset(), record.offset() - queue.min(), Tier.SYSTEM);
        Records.index(queue, record);
        return true;
    }

    void finishRebuild() {
        checkpoints.write(false);
        store.indexes.endRebuild();
    }
}
