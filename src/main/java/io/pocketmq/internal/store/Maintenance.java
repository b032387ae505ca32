package io.pocketmq.internal.store;

import io.pocketmq.error.CorruptStoreException;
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
import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Timeline;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.state.TopicRetention;
import java.time.Instant;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The store's background work: filling ahead of the appends, checkpoints, retention, key indexes and mending the queue
 * indexes. All but the filling runs under the maintenance lock, which also keeps segments from being deleted. A sender
 * does the work itself when the background has fallen too far behind.
 */
public final class Maintenance {
    private static final LazyLogger LOG = new LazyLogger(Maintenance.class);
    private static final long RECHECK_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final long DAMAGE_PAUSE_NANOS = TimeUnit.MINUTES.toNanos(10);

    /** Key indexes are built once the log has not grown much for this long, so that they do not compete with a burst. */
    private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** With more sealed segments than this that have no key index, one is built however busy the store is. */
    private static final int MAX_UNINDEXED_SEGMENTS = 4;

    /** Bounds replay after a crash: a sender waits for a checkpoint that is this many intervals late. */
    private static final int MAX_INTERVALS_BEHIND = 8;

    private static final int MAX_UNFORCED_SEGMENTS = 64;

    /** How many bytes packing has written since the store was opened, and by how many it has made the files smaller. */
    public record Packing(long written, long freed) {}

    private final Store store;
    private final Checkpoints checkpoints;
    private final KeyIndex keys;
    private final Sweeper sweeper;
    private final Reclaimer reclaimer;
    private final RoomMaker room;
    private final Quotas quotas;
    private final ReentrantLock lock = new ReentrantLock();
    private final ReentrantLock fillLock = new ReentrantLock();
    private final Job filler;
    private final Job keeper;
    private volatile long position;
    private volatile long grewAtNanos;
    private volatile long keptSegment;
    private long reportedStep;
    private long pausedUntilNanos;
    private final Set<String> unindexable = new HashSet<>();

    /** Whether retention would delete more if groups moved on. */
    private volatile boolean waitsForGroups;

    Maintenance(Store store, Checkpoints checkpoints) {
        this.store = store;
        this.checkpoints = checkpoints;
        this.keys = new KeyIndex(store.files());
        Census census = new Census(store);
        this.sweeper = new Sweeper(store, checkpoints, keys, census);
        this.reclaimer = new Reclaimer(store, census, sweeper);
        this.room = new RoomMaker(store, reclaimer);
        this.quotas = new Quotas(store, reclaimer, room);
        this.reportedStep = store.state().timeline().lastPosition();
        this.filler = store.runner().schedule(Runner.Track.TIMER, new Step("prepare log space", this::fill));
        this.keeper = store.runner()
                .schedule(
                        Runner.Track.UPKEEP, new Step("write a checkpoint or apply retention", this::keepUnlessClosed));
    }

    void start() {
        restoreReserve();
        StoreConfig config = store.config();
        if (store.files().disk().list(Segment.FOLDER).size() > 1
                || config.ageIsSet()
                || !store.state().topicsWithRetention().isEmpty()
                || config.budget() != Space.UNLIMITED) {
            keeper.wake();
        }
    }

    Checkpoints checkpoints() {
        return checkpoints;
    }

    Quotas quotas() {
        return quotas;
    }

    public TopicSizes sizes() {
        return quotas.sizes();
    }

    public Packing packing() {
        return new Packing(sweeper.packedBytes(), sweeper.freedBytes());
    }

    /** Hears that the retention settings have changed. */
    void reconfigured() {
        keeper.wake();
    }

    /** Hears, under the append lock, that a step of the clock has been recorded. */
    void clockStepped() {
        keeper.wake();
    }

    /** Hears, under the append lock, that a send has succeeded. */
    void sent() {
        room.sent();
    }

    /** Hears that the background thread has forced some writes, which may be the first that can expire. */
    void forced() {
        Collection<Topic> topics = store.state().topicsWithRetention();
        if (store.config().ageIsSet() || !topics.isEmpty()) {
            long last = store.lockedAtOnce(store.state()::lastTime);
            Expiry expiry = Expiry.at(last, store.config(), store.state().timeline());
            keeper.wakeAt(expiry.rollTime(last));
            for (Topic topic : topics) {
                TopicRetention own = topic.retention();
                keeper.wakeAt(
                        own == null
                                ? Long.MAX_VALUE
                                : expiry.withAge(own.shortestAge()).rollTime(last));
            }
        }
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

    /** Runs work that reads the log itself, while retention waits. */
    public <T extends @Nullable Object> T withLog(Function<LogView, T> work) {
        return exclusively(() -> work.apply(new LogView(store, keys, sweeper)));
    }

    private <T extends @Nullable Object> T exclusively(Supplier<T> work) {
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
        if (room.hasRequests() && !lock.isHeldByCurrentThread()) {
            keeper.wake();
        } else if (waitsForGroups && !lock.isHeldByCurrentThread()) {
            waitsForGroups = false;
            keeper.wakeIn(RECHECK_NANOS);
        }
    }

    /** Hears, outside the append lock, that the log has grown to a position. The caller's write has succeeded. */
    void grew(long end) {
        position = end;
        grewAtNanos = store.runner().nanos();
        filler.wake();
        Segment segment = store.log().segmentAt(end - 1);
        if (segment == null || segment.base() == keptSegment) {
            return;
        }
        keptSegment = segment.base();
        keeper.wake();
        try {
            if (store.log().unforcedSegments() > MAX_UNFORCED_SEGMENTS) {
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
            if (isStopped() || store.files().space().keepUpWithCheckpoints()) {
                return false;
            }
            boolean moreIndex = store.indexes().makeSpare();
            return store.log().prepareAhead(position) || moreIndex;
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
        reportClockStep();
        if (room.serveRequests()) {
            keeper.wakeIn(RECHECK_NANOS);
        }
        int version = store.state().version();
        boolean freed = applyRetention();
        if (room.hasRequests() && version != store.state().version()) {
            // A trim makes room under a quota without freeing a file.
            keeper.wake();
        }
        if (!freed && checkpoints.intervalsBehind() > 0) {
            checkpoints.write(false);
            freed = true;
        }
        if (freed) {
            restoreReserve();
        }
        return buildKeyIndex() || freed;
    }

    /** Returns whether it freed files. */
    private boolean applyRetention() {
        long pause = pausedUntilNanos - store.runner().nanos();
        if (pause > 0) {
            keeper.wakeIn(pause);
            return false;
        }
        try {
            quotas.apply();
            boolean checkpointIsDue = checkpoints.intervalsBehind() > 0;
            long rest = checkpointIsDue ? 0 : reclaimer.restNanos();
            boolean freed = (rest == 0 && room.freed(reclaimer.routine(checkpointIsDue)))
                    || (!room.hasRequests() && room.keepAhead());
            if (rest > 0) {
                keeper.wakeIn(rest);
            } else {
                wakeWhenDue();
            }
            return freed;
        } catch (CorruptStoreException e) {
            // Each try may read the whole log to mend an index, and checkpoints must go on meanwhile.
            LOG.warn("Retention is held up by damage", store.log().noteDamage(e));
            pausedUntilNanos = store.runner().nanos() + DAMAGE_PAUSE_NANOS;
            keeper.wakeIn(DAMAGE_PAUSE_NANOS);
            return false;
        }
    }

    private void wakeWhenDue() {
        keeper.wakeAt(reclaimer.nextMillis());
        if (reclaimer.hasShrunk()) {
            keeper.wakeIn(RECHECK_NANOS);
        }
        if (reclaimer.takeUnsettled()) {
            keeper.wakeIn(Census.SETTLE_NANOS);
        }
    }

    private void reportClockStep() {
        Timeline timeline = store.state().timeline();
        if (timeline.lastPosition() != reportedStep) {
            reportedStep = timeline.lastPosition();
            Timeline.Step step = timeline.steps().get(timeline.steps().size() - 1);
            LOG.warn(
                    "The clock of the store in {} has {} from {} to {}",
                    store.files().disk().describe(""),
                    step.isFall() ? "stepped back" : "returned",
                    Instant.ofEpochMilli(step.from()),
                    Instant.ofEpochMilli(step.to()));
        }
    }

    private boolean buildKeyIndex() {
        if (store.config().inMemory()) {
            // Its log is small and quick to read, so a look-up indexes what it needs.
            return false;
        }
        // Packed segments are most often small, and are made again when they merge, so they wait for quiet.
        List<Segment> unindexed = store.log().segments().stream()
                .filter(segment ->
                        segment.isSealed() && !keys.isBuilt(segment) && !unindexable.contains(segment.name()))
                .toList();
        List<Segment> urgent =
                unindexed.stream().filter(segment -> !segment.isPacked()).toList();
        long untilQuiet = grewAtNanos + QUIET_NANOS - store.runner().nanos();
        if (unindexed.isEmpty()) {
            return false;
        } else if (untilQuiet > 0 && urgent.size() <= MAX_UNINDEXED_SEGMENTS) {
            keeper.wakeIn(untilQuiet);
            return false;
        }
        Segment segment = untilQuiet > 0 ? urgent.get(0) : unindexed.get(0);
        if (store.files().space().headroom(WriteKind.SEND) <= segment.length() / 4) {
            return false;
        }
        store.force(Math.min(segment.limit(), store.logEnd()));
        try {
            return keys.build(segment);
        } catch (CorruptStoreException e) {
            LOG.warn("A segment gets no key index", e);
            return unindexable.add(segment.name());
        }
    }

    private void restoreReserve() {
        try {
            store.files().space().restoreReserve();
        } catch (StoreFullException | StorageException e) {
            LOG.debug("The reserve is short, so sends are refused until it can be made whole", e);
        }
    }

    /** Returns if a batch that did not fit is worth trying again, and otherwise throws the refusal. */
    void makeRoom(NoRoom full) {
        long usedBefore = store.files().disk().usedBytes();
        if (lock.isHeldByCurrentThread() || !exclusively(() -> makeRoom(full, usedBefore))) {
            throw room.refuse(full);
        }
    }

    private boolean makeRoom(NoRoom full, long usedBefore) {
        store.checkOpen();
        try {
            boolean diskWasFull = !full.isOverBudget() && full.cap() == null;
            return (diskWasFull && store.files().disk().usedBytes() < usedBefore) || room.provide(full);
        } catch (OutcomeUnknownException e) {
            throw new StorageException(
                    "Retention failed while making room, and nothing was written: " + e.getMessage(), e);
        } finally {
            waitsForGroups = true;
            wakeWhenDue();
        }
    }

    /** Asks to be told when there is room for a write that was refused. Returns null if retention cannot help. */
    public @Nullable RoomRequest awaitRoom(Throwable refusal) {
        if (!(refusal.getCause() instanceof NoRoom full)) {
            return null;
        }
        RoomRequest request = room.request(full, keeper::wake);
        keeper.wake();
        return request;
    }

    /** Says why sends are refused or handlers wait for room, if they do. It waits for nothing. */
    public @Nullable String whyFull() {
        return room.whyFull();
    }

    /** Returns whether any of a topic's messages can go to make room, whatever its policy. */
    public boolean hasFinishedMessages(Topic topic) {
        return Trimmer.canShrink(store.state(), topic, Trimmer.Reach.FINISHED);
    }

    /** Says what holds the store's space. */
    public String pinnedBy() {
        return Holders.describe(store);
    }

    /** Applies retention and deletes unused index files now, and returns the bytes that it freed. */
    public long cleanUp() {
        return exclusively(() -> {
            store.checkOpen();
            long before = store.files().disk().usedBytes();
            boolean freed = false;
            quotas.apply();
            while (room.freed(reclaimer.routine(true))) {
                freed = true;
                if (!reclaimer.hasMoreToDo()) {
                    break;
                }
            }
            if (!freed) {
                checkpoints.write(false);
            }
            wakeWhenDue();
            return Math.max(0, before - store.files().disk().usedBytes());
        });
    }

    /** Frees a deleted topic's index files. The checkpoint that does so can be put off, so a failure is only logged. */
    public void deleteUnusedIndexes() {
        try {
            keeper.wake();
            exclusively(() -> !isStopped() && checkpoints.write(false) > 0);
        } catch (PocketMQException e) {
            LOG.debug("Unused index files stay until the next checkpoint", e);
        }
    }

    /** Writes every queue's index entries again from the log. Readers and senders go on meanwhile. */
    void rebuildIndexes() {
        exclusively(() -> {
            long end = store.logEnd();
            LOG.warn(
                    "A queue index in {} is damaged, and is being rebuilt from the log",
                    store.files().disk().describe(Indexes.FOLDER));
            store.indexes().beginRebuild();
            SegmentScanner.scan(store.files().disk(), store.log().segments(), 0, end, record -> {
                store.locked(() -> reindex(record));
                store.giveWay();
            });
            if (store.failure() == null) {
                finishRebuild();
            }
        });
    }

    private boolean reindex(LogRecord record) {
        QueueState queue = record.is(RecordKind.MESSAGE) ? store.state().queue(record.topicId(), record.queue()) : null;
        if (queue == null || record.offset() < queue.min() || record.offset() >= queue.end()) {
            return false;
        }
        queue.index.secure(record.offset(), record.offset() - queue.min(), WriteKind.SYSTEM);
        Records.index(queue, record);
        return true;
    }

    void finishRebuild() {
        checkpoints.write(false);
        store.indexes().endRebuild();
    }
}
