package io.pocketmq.internal.produce;

import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.run.Heap;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.store.RoomRequest;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.SendResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets producers' sends wait for room. A synchronous send waits on its own thread. An asynchronous one joins its thread's
 * <em>line</em>, which a background job writes out in order, and that thread's later sends of either kind go behind it.
 * Thread-safe.
 */
public final class Backpressure {
    private static final LazyLogger LOG = new LazyLogger(Backpressure.class);

    /**
     * The longest wait between checks. Nothing signals that a batch would now fit under the cap on held messages, or
     * that the store has failed.
     */
    private static final long POLL_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** With this much in the lines, an asynchronous send waits on its caller's thread instead. */
    private static final long LINE_BYTES =
            Math.min(64 << 20, Runtime.getRuntime().maxMemory() / 32);

    /** The least time between tries after one that was promised room and found none, as can happen on a full disk. */
    private static final long FUTILE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private static final int OVERHEAD_BYTES = 256;
    private static final int WRITES_IN_A_TURN = 256;

    /**
     * An asynchronous send that waits for room. Its outcome is stored in its own fields, so recording that needs no
     * allocation. Running it reports the outcome.
     */
    private static final class Pending implements Runnable {
        final Supplier<SendResult> write;
        final long weight;
        final long deadline;
        final BiConsumer<@Nullable SendResult, @Nullable RuntimeException> outcome;

        @Nullable
        SendResult result;

        @Nullable
        Throwable failure;

        Pending(
                Supplier<SendResult> write,
                long weight,
                long deadline,
                BiConsumer<@Nullable SendResult, @Nullable RuntimeException> outcome) {
            this.write = write;
            this.weight = weight;
            this.deadline = deadline;
            this.outcome = outcome;
        }

        boolean isDecided() {
            return result != null || failure != null;
        }

        @Override
        public void run() {
            outcome.accept(
                    result,
                    failure instanceof Error error
                            ? new OutcomeUnknownException("A waiting send was cut short: " + error, error)
                            : (RuntimeException) failure);
        }
    }

    /** One thread's asynchronous sends. Its thread adds to it, and the job takes from it. */
    private static final class Line {
        final Queue<Pending> sends = new ConcurrentLinkedQueue<>();

        /** What the first one waits for. Only the job uses it. */
        @Nullable
        Wait wait;

        /**
         * The timeout of the last send that failed in this turn. Later sends that are also overdue fail with it,
         * without being tried.
         */
        @Nullable
        StoreFullException timeout;
    }

    private final Store store;
    private final Runner runner;
    private final long limitNanos;
    private final Job job;
    private final Set<Thread> parked = ConcurrentHashMap.newKeySet();
    private final Map<Thread, Line> lines = new ConcurrentHashMap<>();
    private final AtomicLong lineBytes = new AtomicLong();
    private final AtomicInteger changes = new AtomicInteger();

    /** Held while the lines are written out, so that a close does not fail a send that is being written. */
    private final ReentrantLock draining = new ReentrantLock();

    private volatile boolean closed;

    /** Returns one that never lets a send wait. */
    public static Backpressure none(Store store) {
        return new Backpressure(store, 0);
    }

    public Backpressure(Store store) {
        this(store, store.config().waitForRoomNanos());
    }

    private Backpressure(Store store, long limitNanos) {
        this.store = store;
        this.runner = store.runner();
        this.limitNanos = limitNanos;
        this.job = runner.schedule(Runner.Track.UPKEEP, new Step("write the sends that wait for room", this::drain));
    }

    /** Returns whether sends wait at all. If not, nothing else here need be called. */
    boolean isOn() {
        return limitNanos > 0;
    }

    /** Hears that the store's state has changed, as it does when room is made. It takes no lock. */
    public void stateChanged() {
        if (isOn()) {
            changes.incrementAndGet();
            parked.forEach(LockSupport::unpark);
            if (!lines.isEmpty()) {
                job.wake();
            }
        }
    }

    /** Ends every wait, now and from now on. */
    public void close() {
        closed = true;
        parked.forEach(LockSupport::unpark);
        while (!lines.isEmpty()) {
            drain();
        }
    }

    /** Waits until this thread's asynchronous sends are written or have failed, which their deadlines bound. */
    void awaitOwnLine() {
        Thread self = Thread.currentThread();
        if (!lines.isEmpty() && !await(() -> lines.containsKey(self) ? POLL_NANOS : 0, Long.MAX_VALUE)) {
            throw interrupted(null);
        }
    }

    /** Repeats a write while it is refused for lack of room, until the time is up. */
    <T> T send(Supplier<T> write) {
        if (!isOn()) {
            return write.get();
        }
        long deadline = runner.nanos() + limitNanos;
        awaitOwnLine();
        Wait wait = null;
        try {
            while (true) {
                int seen = changes.get();
                try {
                    return write.get();
                } catch (StoreFullException refusal) {
                    if (runner.nanos() >= deadline) {
                        throw timedOut(refusal);
                    }
                    wait = new Wait(refusal, seen, wait);
                    if (!await(wait::nanosLeft, deadline)) {
                        throw interrupted(refusal);
                    }
                }
            }
        } finally {
            if (wait != null) {
                wait.end();
            }
        }
    }

    /** Waits until no time is left to wait, or a deadline passes. Returns false if the thread is interrupted first. */
    private boolean await(LongSupplier nanosLeft, long deadline) {
        Thread self = Thread.currentThread();
        boolean added = parked.add(self);
        try {
            for (long left = nanosLeft.getAsLong();
                    left > 0 && runner.nanos() < deadline;
                    left = nanosLeft.getAsLong()) {
                if (closed) {
                    throw closedMeanwhile();
                } else if (self.isInterrupted()) {
                    return false;
                }
                runner.park(Math.min(left, deadline - runner.nanos()));
            }
            return true;
        } finally {
            if (added) {
                parked.remove(self);
            }
        }
    }

    /**
     * Writes a message now, or else puts it in its thread's line and returns null. The outcome of one that was put there is
     * reported on a worker.
     */
    @Nullable
    SendResult sendOrQueue(
            Supplier<SendResult> write,
            int bytes,
            BiConsumer<@Nullable SendResult, @Nullable RuntimeException> outcome) {
        Thread self = Thread.currentThread();
        long deadline = runner.nanos() + limitNanos;
        if (lineBytes.get() >= LINE_BYTES) {
            return send(write);
        } else if (!lines.containsKey(self)) {
            try {
                return write.get();
            } catch (StoreFullException e) {
                LOG.debug("An asynchronous send waits for room", e);
            }
        }
        Pending pending = new Pending(write, (long) bytes + OVERHEAD_BYTES, deadline, outcome);
        lines.compute(self, (thread, known) -> {
            Line line = known == null ? new Line() : known;
            line.sends.add(pending);
            return line;
        });
        lineBytes.addAndGet(pending.weight);
        job.wake();
        if (closed) {
            close();
        }
        return null;
    }

    /** Returns whether there is more to write at once. */
    private boolean drain() {
        List<Runnable> reports = new ArrayList<>();
        // What is chained to a future may block, so it is run on a worker.
        Runnable report = () -> Heap.insistOnEach(reports);
        boolean more = false;
        draining.lock();
        try {
            for (Map.Entry<Thread, Line> entry : lines.entrySet()) {
                int writes = 0;
                entry.getValue().timeout = null;
                while (writes < WRITES_IN_A_TURN && endFirst(entry.getValue(), reports)) {
                    writes++;
                }
                more |= writes == WRITES_IN_A_TURN;
                lines.computeIfPresent(entry.getKey(), (thread, line) -> line.sends.isEmpty() ? null : line);
            }
        } finally {
            draining.unlock();
            if (!reports.isEmpty()) {
                if (!runner.tryExecuteAside(report)) {
                    report.run();
                }
                parked.forEach(LockSupport::unpark);
            }
        }
        return more;
    }

    /** Writes or fails the first send of a line, and returns false if it has none or must wait. */
    private boolean endFirst(Line line, List<Runnable> reports) {
        Pending first = line.sends.peek();
        if (first == null) {
            return false;
        }
        Wait wait = line.wait;
        long left = first.deadline - runner.nanos();
        long pause = wait == null || closed || first.isDecided() ? 0 : Math.min(wait.nanosLeft(), left);
        if (pause > 0) {
            job.wakeIn(pause);
            return false;
        } else if (!first.isDecided()) {
            first.failure = closed ? closedMeanwhile() : left <= 0 ? line.timeout : null;
        }
        if (!first.isDecided() && !tryFirst(line, first, left)) {
            return false;
        } else if (wait != null) {
            wait.end();
            line.wait = null;
        }
        reports.add(first);
        line.sends.remove();
        lineBytes.addAndGet(-first.weight);
        return true;
    }

    /**
     * Tries to write a line's first send. Returns false if it must wait longer, and true if it has succeeded or failed.
     */
    private boolean tryFirst(Line line, Pending first, long nanosLeft) {
        int seen = changes.get();
        try {
            first.result = first.write.get();
        } catch (StoreFullException refusal) {
            if (nanosLeft > 0) {
                line.wait = new Wait(refusal, seen, line.wait);
                job.wakeIn(Math.min(line.wait.nanosLeft(), nanosLeft));
                return false;
            }
            line.timeout = timedOut(refusal);
            first.failure = line.timeout;
        } catch (RuntimeException | VirtualMachineError e) {
            first.failure = e;
        }
        return true;
    }

    private StoreFullException timedOut(StoreFullException refusal) {
        return new StoreFullException(
                "There was no room within " + Duration.ofNanos(limitNanos) + ". " + refusal.getMessage(),
                refusal.getCause());
    }

    private static StoreFullException interrupted(@Nullable StoreFullException refusal) {
        return new StoreFullException(
                "The thread was interrupted while it waited for room. "
                        + (refusal == null ? "Earlier sends are waiting too." : refusal.getMessage()),
                refusal == null ? null : refusal.getCause());
    }

    private static IllegalStateException closedMeanwhile() {
        return new IllegalStateException("The store was closed while a send waited for room, and nothing was stored");
    }

    /** The time between a refusal and the next try. */
    private final class Wait {
        private final @Nullable RoomRequest request;
        private final int seenChanges;
        private final long since = runner.nanos();
        private final long logEnd = store.logEnd();
        private final long leastNanos;

        Wait(StoreFullException refusal, int seenChanges, @Nullable Wait previous) {
            this.request = store.maintenance().awaitRoom(refusal);
            this.seenChanges = seenChanges;
            this.leastNanos = previous != null && previous.wasServed() && previous.logEnd == logEnd ? FUTILE_NANOS : 0;
            if (previous != null) {
                previous.end();
            }
        }

        /** Returns 0 if it is time to try again, and otherwise how long to wait before asking again. */
        long nanosLeft() {
            long waited = runner.nanos() - since;
            if (changes.get() != seenChanges || wasServed() || store.failure() != null) {
                return Math.max(0, leastNanos - waited);
            }
            return request == null ? Math.max(0, POLL_NANOS - waited) : POLL_NANOS;
        }

        private boolean wasServed() {
            return request != null && !request.isWaiting();
        }

        void end() {
            if (request != null) {
                request.end();
            }
        }
    }
}
