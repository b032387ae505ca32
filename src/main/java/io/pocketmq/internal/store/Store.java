package io.pocketmq.internal.store;

import io.pocketmq.admin.RecoveryReport;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.DirectoryLostException;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.index.Indexes;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.CommitLog;
import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.run.Heap;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.OverBudget;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Snapshot;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Timeline;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.store.Durability;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The append path. Every change is a batch of records that is built, written and applied under one lock:
 *
 * <ol>
 *   <li>{@link #begin} takes the lock. The caller checks the state and adds records; {@link #stage} gives each message its
 *       offset and secures its index entry.
 *   <li>{@link #commit} secures log space, writes the batch, and applies it with the code that recovery uses. Everything
 *       that can be refused comes before the write, and a failure after it stops the store.
 *   <li>{@link #end} unlocks, and only then wakes whoever should know.
 * </ol>
 *
 * Nothing under the lock calls a user's code, forces the log or takes a group's lock. The one force under it
 * is that of the upgrade to format 2. Other packages reach the files only through {@link Maintenance#withLog}. Thread-safe.
 */
public final class Store {
    private static final LazyLogger LOG = new LazyLogger(Store.class);
    private static final QueueState[] NO_QUEUES = {};

    /** How many holds a purge looks at before it lets sends have the lock. */
    private static final int PURGE_PIECE = 2048;

    /** The store's sizes and counters. */
    public record Usage(
            long diskBytes,
            int segments,
            long forces,
            long forceNanos,
            @Nullable String damage) {}

    /** Hears of changes, outside the append lock. It must not block. */
    public interface Listener {
        /** Hears that {@link State#version()} has changed. */
        void stateChanged();

        /** Hears when the next scheduled message is due. */
        void timerDue(long epochMillis);
    }

    private final StoreFiles files;
    private final State state;
    private final CommitLog log;
    private final Indexes indexes;
    private final ForcedMark mark;
    private final Runner runner;
    private final Flusher flusher;
    private final Maintenance maintenance;
    private final QueueReader reader;
    private final HeldReader held;
    private final LiveLimits limits;
    private final RetryClock retryClock;
    private final RecoveryReport recovery;
    private final boolean inspecting;
    private final boolean sync;
    private final Precedence precedence = new Precedence();
    private final News news;
    private final DirectWriter direct;
    private final AppendLock lock = new AppendLock();

    // Guarded by lock.
    private final Batch batch = new Batch();
    private final Heap heap = new Heap();
    private final LogRecord applying = new LogRecord();
    private QueueState[] staged = new QueueState[1];
    private int stagedCount;
    private WriteKind kind = WriteKind.SEND;
    private long now;
    private long bookkeeping;
    private boolean published;

    private volatile @Nullable Throwable failure;
    private volatile boolean closed;

    Store(Recovery recovered, RecoveryReport report, CommitLog log, ForcedMark mark, StoreConfig host, Runner runner) {
        this.files = recovered.files;
        this.state = recovered.state;
        this.indexes = recovered.indexes;
        this.recovery = report;
        this.inspecting = recovered.inspecting;
        this.log = log;
        this.mark = mark;
        this.runner = runner;
        this.limits = new LiveLimits(this, host);
        this.sync = config().durability() == Durability.SYNC;
        this.retryClock = new RetryClock(state, runner);
        this.held = new HeldReader(files, state, log, this::noteMissing);
        this.flusher = new Flusher(this, mark, log.end());
        this.reader = new QueueReader(this);
        this.maintenance = new Maintenance(this, new Checkpoints(this, recovered.checkpoint, report.replayedBytes()));
        this.news = new News(this, lock);
        this.direct = new DirectWriter(this, lock, news, heap);
        limits.reconfigure();
        state.guardWith(lock::isHeld);
    }

    /** Returns the number that is the first half of the store's message ids. */
    public long id() {
        return files.storeId();
    }

    /** Returns the state, most of which needs the append lock. */
    public State state() {
        return state;
    }

    public Runner runner() {
        return runner;
    }

    public RetryClock retryClock() {
        return retryClock;
    }

    public QueueReader reader() {
        return reader;
    }

    /** Returns null if this store never writes straight into a mapping. */
    public @Nullable DirectWriter direct() {
        return sync || files.disk().isCopyOnWrite() ? null : direct;
    }

    public HeldReader held() {
        return held;
    }

    public LiveLimits limits() {
        return limits;
    }

    public Maintenance maintenance() {
        return maintenance;
    }

    public RecoveryReport recovery() {
        return recovery;
    }

    /** Returns whether this is a reader's view of files that another process may be changing. */
    public boolean isInspecting() {
        return inspecting;
    }

    public Usage usage() {
        return new Usage(
                files.disk().usedBytes(), log.segments().size(), flusher.forces(), flusher.forceNanos(), log.damage());
    }

    StoreFiles files() {
        return files;
    }

    CommitLog log() {
        return log;
    }

    Indexes indexes() {
        return indexes;
    }

    ForcedMark mark() {
        return mark;
    }

    Precedence precedence() {
        return precedence;
    }

    Flusher flusher() {
        return flusher;
    }

    public void listen(Listener newListener) {
        news.listen(newListener);
        newListener.timerDue(locked(state.held::nextTimer));
    }

    public StoreConfig config() {
        return limits.config();
    }

    public boolean isSync() {
        return sync;
    }

    public boolean isClosed() {
        return closed;
    }

    /** Returns why the store has stopped writing, if it has. */
    public @Nullable Throwable failure() {
        return failure;
    }

    /** Takes the append lock and starts a batch. The caller must call {@link #end()}, unless this throws. */
    public Batch begin(WriteKind batchKind) {
        long time = runner.millis();
        lockToWrite(batchKind);
        if (Math.abs(time - state.lastTime()) > Timeline.LARGE_STEP_MILLIS / 2) {
            time = recordAnyStep(time, batchKind);
        }
        if (kind != batchKind) {
            kind = batchKind;
        }
        now = time;
        return batch;
    }

    private void lockToWrite(WriteKind batchKind) {
        lock.lock();
        if (lock.isNested()) {
            lock.unlock();
            throw new IllegalStateException("A batch cannot begin while its thread holds the append lock");
        }
        if (batchKind != WriteKind.SEND) {
            finishPurge();
        }
        if (closed || failure != null) {
            lock.unlock();
            checkOpen();
            checkNotFailed();
        }
    }

    /** Only a send may see the held messages in the middle of a purge. Anyone else helps to end it first. */
    private void finishPurge() {
        while (state.held.isPurging() && !lock.isNested() && failure == null) {
            try {
                state.held.continuePurge(PURGE_PIECE);
                if (!state.held.isPurging()) {
                    state.touch();
                }
            } catch (RuntimeException | Error e) {
                // The caller has the lock as before, and finds that the store has failed.
                fail(e);
                return;
            }
            news.unlockAndTell();
            lock.giveWay();
            lock.lock();
        }
    }

    /** Records a large step of the clock, if there is one, and returns the time. If it throws, the lock is given up. */
    private long recordAnyStep(long firstReading, WriteKind batchKind) {
        long time = firstReading;
        for (long from = -1; state.timeline().isStep(state.lastTime(), Math.max(0, time)); ) {
            if (from == state.lastTime()) {
                recordStep(from, Math.max(0, time));
            } else {
                // The reading may be older than the last record. The clock is the user's, so it is read without the
                // lock.
                from = state.lastTime();
                lock.unlock();
                time = runner.millis();
                lockToWrite(batchKind);
            }
        }
        return time;
    }

    private void recordStep(long from, long to) {
        boolean recorded = false;
        try {
            kind = WriteKind.SYSTEM;
            Records.clock(batch, from);
            retryClock.anchor(batch, to);
            commit(to);
            maintenance.clockStepped();
            recorded = true;
        } catch (NoRoom e) {
            throw new StoreFullException("A step of the clock cannot be recorded: " + e.getMessage(), e.getCause());
        } finally {
            if (!recorded) {
                end();
            }
        }
    }

    /** Lets the next open go on with the waits of the batch's retries. */
    public void anchorRetries() {
        assert lock.isHeld();
        retryClock.anchor(batch, recordMillis());
    }

    /** Returns the wall clock as the batch began. */
    public long batchMillis() {
        return now;
    }

    /** Returns the time that the batch's records will have. It differs from the clock while a small step back is absorbed. */
    public long recordMillis() {
        return Math.max(now, state.lastTime());
    }

    /** Returns the offset of the next message that the batch adds to a queue. */
    public long stage(QueueState queue) {
        assert lock.isHeld();
        long offset = queue.end() + queue.staged;
        try {
            queue.index.secure(offset, offset - queue.min(), kind);
        } catch (StoreFullException e) {
            throw noRoom(e, batch.length(), queue);
        } catch (MissingFileException e) {
            throw noteMissing(e);
        }
        if (queue.staged++ == 0) {
            if (stagedCount == staged.length) {
                staged = Arrays.copyOf(staged, 2 * stagedCount);
            }
            staged[stagedCount++] = queue;
        }
        return offset;
    }

    /** Adds a message that enters a queue, and returns its offset. An origin of 0 gives it a new id. */
    public long stage(QueueState queue, int hops, long origin, Payload payload) {
        long offset = stage(queue);
        int at = batch.message(queue.topic.id, queue.id, hops, offset, origin, payload.length());
        payload.copyTo(batch.bytes(), at);
        if (payload.hasTerms()) {
            batch.requireFormat2();
        }
        return offset;
    }

    private NoRoom noRoom(StoreFullException refusal, long bytes, @Nullable QueueState refused) {
        Set<Topic> targets = new LinkedHashSet<>();
        long taken = bytes;
        for (int i = 0; i < stagedCount; i++) {
            targets.add(staged[i].topic);
            // Retention takes the index file of an empty queue back.
            taken += staged[i].min() == staged[i].end() ? MeteredDisk.BLOCK_BYTES : 0;
        }
        if (refused != null) {
            targets.add(refused.topic);
        }
        boolean schedules = kind.isForward() && addHeldTargets(targets);
        return new NoRoom(refusal, kind, taken, batch, List.copyOf(targets), schedules);
    }

    /** Adds the topics of the batch's scheduled and prepared messages, and returns whether any of them is a timer. */
    private boolean addHeldTargets(Set<Topic> targets) {
        // A handler's own topic is never drained while it has a message to finish, and rescheduling adds nothing to it.
        int exempt = batch.onlyReschedulesSource() ? batch.sourceTopic() : 0;
        boolean[] hasTimer = {false};
        batch.forEach(record -> {
            hasTimer[0] |= Batch.isTimer(record);
            if (record.is(RecordKind.HELD) && !record.hold().state().isGroups() && record.topicId() != exempt) {
                targets.add(Objects.requireNonNull(state.topic(record.topicId())));
            }
        });
        return hasTimer[0];
    }

    /** Writes and applies the batch, at most once after each {@link #begin}, and returns its log position. */
    public long commit() {
        if (kind == WriteKind.SEND && !precedence.isEmpty()) {
            precedence.check(batch);
        }
        if (kind.isForward()) {
            files.space().endLoanOfOthers(kind, batch.sourceTopic());
        }
        if (state.hasQuotas() && (kind == WriteKind.SEND || kind.isForward())) {
            maintenance.quotas().check(batch);
        }
        return commit(recordMillis());
    }

    private long commit(long time) {
        assert lock.isHeld();
        heap.checkRoom();
        long before = log.end();
        long position;
        try {
            if (batch.needsFormat2()) {
                upgrade();
            }
            position = log.append(batch, kind, time, state.lastTime());
        } catch (StoreFullException e) {
            throw noRoom(e, e.getCause() instanceof OverBudget ? 0 : batch.length(), null);
        } catch (OutcomeUnknownException | Error e) {
            throw failed(e);
        }
        try {
            if (stagedCount == 1 && batch.hasOneRecord()) {
                int tagHash = Payload.tagHash(batch.bytes(), LogRecord.ADDRESS_END);
                Records.applyMessage(state, staged[0], position, batch.length(), tagHash, time);
            } else {
                applyAll(position);
            }
            news.wrote(batch.length());
            publish();
        } catch (RuntimeException | Error e) {
            throw failed(e);
        }
        if (position != before) {
            news.sealed();
        }
        batch.reset();
        return position;
    }

    private void applyAll(long position) {
        for (int at = 0; at < batch.length(); at = applying.end()) {
            applying.wrap(batch.bytes(), at, position + at);
            Records.apply(state, applying);
        }
    }

    /** Makes the store one that release 1.0 refuses, before anything is written that it would misread. */
    void upgrade() {
        try {
            if (mark.format() < FileHeader.NEWEST_VERSION
                    && files.space().allocate(WriteKind.SYSTEM, 0, mark::upgrade)
                    && !inspecting
                    && !config().inMemory()) {
                LOG.info(
                        "The store in {} now has format 2, which PocketMQ 1.0 cannot open",
                        files.disk().describe(""));
            }
        } catch (OutcomeUnknownException e) {
            fail(e);
            checkNotFailed();
        }
    }

    private void publish() {
        for (int i = 0; i < stagedCount; i++) {
            QueueState queue = staged[i];
            if (sync) {
                flusher.hide(queue);
            } else {
                queue.publish(queue.end());
            }
        }
        published = true;
        flusher.written();
        if (kind != WriteKind.SEND) {
            bookkeeping += kind.isForward() ? 0 : batch.length();
            maintenance.progressed();
            if (sync && stagedCount > 0) {
                flusher.hurry();
            }
        } else {
            maintenance.sent();
        }
    }

    /** Drops the batch unless it was committed, gives up the append lock, and wakes whoever should know. */
    public void end() {
        boolean signals = published && !sync;
        QueueState only = signals && stagedCount == 1 ? staged[0] : null;
        QueueState[] several = NO_QUEUES;
        boolean hasNews = true;
        try {
            for (int i = 0; i < stagedCount; i++) {
                staged[i].staged = 0;
            }
            int count = stagedCount;
            stagedCount = 0;
            published = false;
            batch.reset();
            several = signals && count > 1 ? Arrays.copyOf(staged, count) : NO_QUEUES;
            if (kind != WriteKind.SEND && state.held.isPurging()) {
                finishPurge();
            }
            if (kind == WriteKind.SYSTEM) {
                limits.expectHeld();
            }
            hasNews = news.hasAny();
        } catch (OutOfMemoryError e) {
            remindSoon();
        } finally {
            if (hasNews) {
                news.unlockAndTell();
            } else {
                unlock();
            }
        }
        try {
            if (only != null) {
                only.signal();
            }
            for (QueueState queue : several) {
                queue.signal();
            }
        } catch (OutOfMemoryError e) {
            remindSoon();
        }
    }

    /** Has everyone who waits for the store look again, since some may have missed a signal. It needs no lock and no memory. */
    void remindSoon() {
        news.remindSoon();
    }

    void unlock() {
        try {
            held.release();
        } finally {
            lock.unlock();
        }
    }

    /**
     * Runs a change under the append lock, and commits what it left in the batch. If that does not fit, it runs retention
     * and then the change again, so the change must do nothing outside the batch that cannot be repeated.
     */
    public <T extends @Nullable Object> T write(WriteKind batchKind, Function<Batch, T> change) {
        while (true) {
            NoRoom full;
            Batch started = begin(batchKind);
            try {
                T result = change.apply(started);
                if (started.length() > 0) {
                    commit();
                }
                return result;
            } catch (NoRoom e) {
                full = e;
            } finally {
                end();
            }
            makeRoom(full);
        }
    }

    /** Does what {@link #write} does, for a change with no result. */
    public void update(WriteKind batchKind, Consumer<Batch> change) {
        write(batchKind, started -> {
            change.accept(started);
            return true;
        });
    }

    /** Returns if there may be room now, and otherwise throws the refusal, saying what holds the space. */
    public void makeRoom(NoRoom full) {
        maintenance.makeRoom(full);
    }

    /** Ends the active segment early, so that retention can delete it. */
    void rollEarly() {
        locked(() -> {
            heap.checkRoom();
            return true;
        });
        begin(WriteKind.SYSTEM);
        try {
            log.rollEarly(state.lastTime());
        } catch (OutcomeUnknownException | Error e) {
            throw failed(e);
        } finally {
            end();
        }
    }

    /** Looks at the state under the append lock. */
    public <T extends @Nullable Object> T locked(Supplier<T> query) {
        return lockedEvenIfClosed(() -> {
            checkOpen();
            return query.get();
        });
    }

    /** Does what {@link #locked} does, for work that reads no file or that closing itself needs. */
    public <T extends @Nullable Object> T lockedEvenIfClosed(Supplier<T> query) {
        lock.lock();
        try {
            finishPurge();
            return query.get();
        } finally {
            unlock();
        }
    }

    /** Does what {@link #lockedEvenIfClosed} does, for work that sends wait for and that leaves the held messages alone. */
    <T extends @Nullable Object> T lockedAtOnce(Supplier<T> query) {
        lock.lock();
        try {
            return query.get();
        } finally {
            lock.unlock();
        }
    }

    /** Lets waiting sends go first. A task that takes the append lock many times in a row calls it in between. */
    public void giveWay() {
        lock.giveWay();
    }

    /** Returns once an append that is running now has ended, and so no longer uses the mapping that it began with. */
    void awaitRunningAppend() {
        lock.awaitHolder();
    }

    /** Cuts the state at the end of the log. The caller holds the append lock. */
    Snapshot snapshot() {
        return new Snapshot(
                state, new Snapshot.Cut(log.end(), mark.format() == 1 ? List.of() : log.extents(state.lastTime())));
    }

    /** Looks at the state for a caller. In {@code SYNC}, what the answer reflects is forced before it is given. */
    public <T extends @Nullable Object> T readDurably(Supplier<T> query) {
        T answer = locked(query);
        forceIfSync();
        return answer;
    }

    /** Forces everything written so far, if the store is {@code SYNC}. */
    public void forceIfSync() {
        if (sync) {
            flush();
        }
    }

    /** Forces everything written so far. */
    public void flush() {
        flusher.force(logEnd());
    }

    /**
     * Returns once the log is forced up to a position.
     *
     * @throws OutcomeUnknownException if it never will be
     */
    public void force(long position) {
        flusher.force(position);
    }

    /** Reports, on a worker, or on the calling thread if the answer is already known, once the log is forced up to a position (with null) or never will be. */
    public void whenForced(long position, Consumer<@Nullable PocketMQException> outcome) {
        flusher.whenForced(position, outcome);
    }

    /** Returns a log position before which every message is visible in its queue. */
    public long visibleUpTo() {
        return sync ? flusher.forced() : logEnd();
    }

    public long logEnd() {
        return lockedAtOnce(log::end);
    }

    /** Returns how many bytes of records were written since the store was opened. */
    long written() {
        return lockedAtOnce(news::written);
    }

    /** Returns how many of those bytes were not new messages. Most such records are soon dead. */
    long bookkeeping() {
        return lockedAtOnce(() -> bookkeeping);
    }

    public void checkOpen() {
        if (closed) {
            throw new IllegalStateException("The store in " + files.disk().describe("") + " is closed");
        }
    }

    public void checkNotFailed() {
        Throwable cause = failure;
        if (cause != null) {
            throw new StorageException(explain(cause), cause);
        }
    }

    /** Says why a store has failed. */
    public static String explain(Throwable failure) {
        return failure instanceof DirectoryLostException
                ? String.valueOf(failure.getMessage())
                : "The store refuses writes until it is opened again, because one was not confirmed: "
                        + describe(failure);
    }

    private static @Nullable String describe(Throwable failure) {
        return failure instanceof Error ? failure.toString() : failure.getMessage();
    }

    /** Has the store's health say that a file which it still needs is gone. Beside a live writer that is nothing unusual. */
    MissingFileException noteMissing(MissingFileException missing) {
        if (!inspecting) {
            log.noteDamage(
                    missing.getMessage() + ", though the store needs it. Opening the store again rebuilds a missing"
                            + " index. For a part of the log, restore a backup or salvage the store.");
        }
        return missing;
    }

    /** Stops the store if its directory is no longer its own. */
    void checkOwnership() {
        try {
            if (failure == null) {
                files.disk().checkOwnership();
            }
        } catch (DirectoryLostException e) {
            fail(e);
        }
    }

    /**
     * Gives up the append lock for a send whose stack was too full to do so. Its batch is then in doubt, so the store fails. The
     * caller is further up that stack, where this fits.
     */
    public void failIfLeftLocked(VirtualMachineError cause) {
        if (lock.isHeld()) {
            if (failure == null) {
                failure = cause;
            }
            lock.unlockAll();
            remindSoon();
        }
    }

    /** Stops all writing for good. It throws nothing. */
    public void fail(Throwable cause) {
        if (failure == null) {
            failure = cause;
            remindSoon();
            try {
                LOG.error(
                        "The store in {} refuses writes until it is opened again",
                        files.disk().describe(""),
                        cause);
            } catch (OutOfMemoryError e) {
                // Its health says so all the same.
            }
        }
    }

    OutcomeUnknownException failed(Throwable cause) {
        fail(cause);
        return new OutcomeUnknownException(
                "A write failed part of the way, so it may or may not be stored: " + describe(cause), cause);
    }

    /** Refuses every later call. Returns false if that was already so. */
    boolean markClosed() {
        return lockedEvenIfClosed(() -> {
            boolean wasOpen = !closed;
            closed = true;
            reader.forgetRecent();
            return wasOpen;
        });
    }

    /** Makes sure that nothing more is written, without a word in the log. */
    void markStopped() {
        if (failure == null) {
            failure = new IllegalStateException("the store was closed");
        }
    }
}
