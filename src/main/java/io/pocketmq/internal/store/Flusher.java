package io.pocketmq.internal.store;

import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.run.Heap;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.state.QueueState;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.agrona.collections.LongArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Forces (fsyncs) the log, by group commit: one caller forces everything written so far while the others wait, and
 * whoever is still not covered leads the next round. In {@code SYNC}, messages become visible here.
 *
 * <p>Waiters park, and waking them allocates nothing. A {@link java.util.concurrent.locks.Condition} is not used,
 * because it can lose its waiters when the heap is full. Thread-safe.
 */
final class Flusher {
    private static final LazyLogger LOG = new LazyLogger(Flusher.class);

    /**
     * How long after a write the background force starts. That leaves the force itself 300 ms of the 500 ms within
     * which a write is promised to be durable.
     */
    private static final long DELAY_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    private record Promise(long position, Consumer<@Nullable PocketMQException> outcome) {}

    /** What one force covers: the log up to a position, and with it each queue up to an offset. */
    @SuppressWarnings("ArrayRecordComponent") // Walking a list would need the heap.
    private record Round(long end, List<QueueState> queues, LongArrayList offsets, Object[] writers) {}

    private final Store store;
    private final ForcedMark mark;
    private final Job job;
    private final Supplier<Round> beginRound = this::beginRound;
    private final Runnable awaitRunningAppend;
    private final AtomicBoolean forcing = new AtomicBoolean();
    private final Queue<Thread> waiters = new ConcurrentLinkedQueue<>();

    /** Guarded by itself. */
    private final List<Promise> promises = new ArrayList<>();

    // Guarded by the append lock.
    private List<QueueState> invisible = new ArrayList<>();
    private boolean armed;

    private volatile long forced;
    private final AtomicLong forces = new AtomicLong();
    private final AtomicLong forceNanos = new AtomicLong();

    Flusher(Store store, ForcedMark mark, long forced) {
        this.store = store;
        this.mark = mark;
        this.forced = forced;
        this.awaitRunningAppend = store::awaitRunningAppend;
        this.job = store.runner().schedule(Runner.Track.FLUSH, Step.once("force its log", this::forceInBackground));
    }

    public long forced() {
        return forced;
    }

    public long forces() {
        return forces.get();
    }

    public long forceNanos() {
        return forceNanos.get();
    }

    /** Notes a write, under the append lock. */
    void written() {
        if (!armed) {
            armed = true;
            job.wakeIn(DELAY_NANOS);
        }
    }

    /** Notes, under the append lock, that a queue has messages for the next force to make visible. */
    void hide(QueueState queue) {
        if (!queue.awaitsForce) {
            invisible.add(queue);
            queue.awaitsForce = true;
        }
    }

    /** Has the background thread force now, for a write that nobody waits on. */
    void hurry() {
        job.wake();
    }

    private void forceInBackground() {
        if (store.failure() != null) {
            abandon();
        } else if (!store.isClosed()) {
            store.flush();
            settlePromises();
            store.maintenance().forced();
        }
    }

    /**
     * Returns once the log is forced up to a position.
     *
     * @throws OutcomeUnknownException if it never will be
     */
    public void force(long position) {
        if (forced >= position || !lead(position)) {
            return;
        }
        Round round = null;
        try {
            round = forceAll();
        } finally {
            endRound(round);
        }
        if (round == null) {
            throw unknown();
        }
    }

    /**
     * Waits until the log is forced up to a position, and returns false; or until the caller has become the leader of
     * the next round, and returns true.
     */
    private boolean lead(long position) {
        boolean interrupted = false;
        try {
            while (forced < position) {
                if (!forcing.get() && forcing.compareAndSet(false, true)) {
                    if (forced < position) {
                        return true;
                    }
                    stepDown();
                } else {
                    interrupted |= Thread.interrupted();
                    awaitRound(position);
                }
            }
            return false;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void awaitRound(long position) {
        try {
            waiters.add(Thread.currentThread());
        } catch (OutOfMemoryError e) {
            Heap.pause();
            return;
        }
        if (forcing.get() && forced < position) {
            LockSupport.park(this);
        }
    }

    /**
     * Gives up leading, and wakes the threads that are waiting now. One that joins them later has either seen a new
     * leader, who will wake it, or sees none and does not park.
     */
    private void stepDown() {
        forcing.set(false);
        for (int left = waiters.size(); left > 0; left--) {
            LockSupport.unpark(waiters.poll());
        }
    }

    private @Nullable Round forceAll() {
        Round round = store.lockedAtOnce(beginRound);
        long start = store.runner().nanos();
        if (store.failure() != null) {
            return null;
        }
        try {
            store.log().unmapForForce(forced, round.end(), awaitRunningAppend);
            store.log().force(forced, round.end(), round.writers());
        } catch (RuntimeException | Error e) {
            // The kernel may have dropped the pages, so a second force would report success and prove nothing.
            store.fail(e);
            return null;
        }
        forces.incrementAndGet();
        forceNanos.addAndGet(store.runner().nanos() - start);
        for (int i = 0; i < round.offsets().size(); i++) {
            round.queues().get(i).publish(round.offsets().getLong(i));
        }
        try {
            advanceMark(round.end());
        } catch (OutOfMemoryError e) {
            // The mark is only a lower bound, so it is safe to leave it behind.
        }
        return round;
    }

    private void advanceMark(long position) {
        try {
            mark.advance(position);
        } catch (PocketMQException e) {
            LOG.debug("The forced mark stays lower than it could be", e);
        }
    }

    /**
     * Captures what the next force covers. It allocates before it changes anything, so an {@code OutOfMemoryError}
     * loses nothing.
     */
    private Round beginRound() {
        LongArrayList offsets = new LongArrayList();
        for (QueueState queue : invisible) {
            offsets.addLong(queue.end());
        }
        Round round =
                new Round(store.log().end(), invisible, offsets, store.log().unforcedWriters());
        invisible = new ArrayList<>();
        for (int i = 0; i < offsets.size(); i++) {
            round.queues().get(i).awaitsForce = false;
        }
        armed = false;
        return round;
    }

    private void endRound(@Nullable Round round) {
        if (round != null) {
            forced = round.end();
        }
        stepDown();
        try {
            for (int i = 0; round != null && i < round.queues().size(); i++) {
                round.queues().get(i).signal();
            }
            settlePromises();
        } catch (OutOfMemoryError e) {
            store.remindSoon();
        }
        if (round == null && store.failure() == null) {
            store.remindSoon();
        }
    }

    /**
     * Calls {@code outcome} with null once the log is forced up to a position, or with an exception if it never will
     * be. The call is made on a worker, or at once if the answer is already known.
     */
    public void whenForced(long position, Consumer<@Nullable PocketMQException> outcome) {
        boolean waits;
        synchronized (promises) {
            waits = forced < position && store.failure() == null && promises.add(new Promise(position, outcome));
        }
        if (waits) {
            hurry();
        } else {
            outcome.accept(forced >= position ? null : unknown());
        }
    }

    /** Waits out a running round after the store has failed, and fails whatever still waits. */
    void abandon() {
        if (lead(Long.MAX_VALUE)) {
            stepDown();
            settlePromises();
        }
    }

    /**
     * Reports to the {@link #whenForced} callers whose outcome is known. Their callbacks may block, so they run on
     * another thread if one can be had. Promises are removed only once the reports are built, so running out of heap
     * before that loses none.
     */
    private void settlePromises() {
        Runnable report;
        synchronized (promises) {
            if (promises.isEmpty()) {
                return;
            }
            long upTo = forced;
            PocketMQException failure = store.failure() == null || forcing.get() ? null : unknown();
            List<Runnable> reports = new ArrayList<>();
            Predicate<Promise> isSettled = promise -> failure != null || promise.position() <= upTo;
            promises.stream()
                    .filter(isSettled)
                    .forEach(promise ->
                            reports.add(() -> promise.outcome().accept(promise.position() <= upTo ? null : failure)));
            report = () -> Heap.insistOnEach(reports);
            if (!promises.removeIf(isSettled)) {
                return;
            }
        }
        if (!store.runner().tryExecuteAside(report)) {
            report.run();
        }
    }

    private OutcomeUnknownException unknown() {
        return new OutcomeUnknownException(
                (store.failure() instanceof Error ? "The store failed before it forced" : "The disk did not confirm")
                        + " the write, so it may or may not be stored. The store refuses writes until it is opened again.",
                store.failure());
    }
}
