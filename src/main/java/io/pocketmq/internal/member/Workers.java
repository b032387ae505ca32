package io.pocketmq.internal.member;

import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.group.Lookout;
import io.pocketmq.internal.run.ContextLoader;
import io.pocketmq.internal.run.Interruption;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.run.Turn;
import io.pocketmq.internal.spec.MemberSpec;
import java.time.Duration;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a push member's work on workers, which exist only while there is work.
 *
 * <p>Waking a thread costs a sender as much as dozens of sends, so it is avoided. One worker spins briefly before it
 * leaves. While the handler is quick, one worker is enough, and it runs on the few threads that all groups share. A handler
 * that blocks gets a thread for each call, up to the member's concurrency. Thread-safe.
 */
final class Workers {
    private static final LazyLogger LOG = new LazyLogger(Workers.class);
    private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** A worker that has not started after this long is reported. */
    private static final long LATE_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** After this long, or this many leases, a worker goes to the back of the queue for its thread. */
    static final long TURN_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

    private static final int TURN_LEASES = 256;

    /**
     * The most leases in a turn while other workers wait for a thread. Short turns keep a topic's groups at nearby
     * offsets, so that they share messages in the processor's cache.
     */
    private static final int CROWDED_TURN_LEASES = 8;

    /**
     * An abandoned call that ignores its interrupt keeps its thread. To bound that leak, a member starts no worker
     * while it has this many.
     */
    private static final int MAX_ABANDONED = 256;

    /** A worker, as its task sees it. */
    interface Caller extends GrantedLease.Caller {
        /** Notes that the worker enters the user's code, or leaves it. */
        void setInHandler(boolean inside);

        /**
         * Waits for any interrupt that was sent to an abandoned call, and clears it, so that it cannot hit later work
         * on this thread. Call it once the lease has ended or has detached its caller.
         */
        void finishInterrupt();

        /** See {@link Flood#finished}. */
        void finished(int size, long nowNanos);
    }

    /** What the workers do. */
    interface Task {
        /** Returns how many workers there may be now. */
        int limit();

        /**
         * Acquires one lease and works through it. Returns the time at which that ended, or -1 if there was no lease.
         */
        long runNext(Caller caller, long nowNanos);

        /** Has a lookout begin to watch for work, for a worker that spins. */
        default void post(Lookout lookout) {}

        /** Called when a worker has found nothing, and is about to leave. */
        void idle();

        /** Called when a handler call is found to be blocking. */
        void blocked();
    }

    private final MemberSpec spec;
    private final Runner runner;
    private final Pace pace;
    private final Task task;
    private final @Nullable Executor executor;
    private final WorkerGate gate = new WorkerGate();

    /** Used by the one worker that spins. */
    private final Lookout lookout = new Lookout();

    private final BooleanSupplier worthLooking;
    private final Job restarter;

    /** The workers that the user's executor has yet to be given. */
    private final Queue<Worker> unsubmitted = new ConcurrentLinkedQueue<>();

    private final AtomicBoolean submitting = new AtomicBoolean();

    /** How many of the counted workers have no thread yet. */
    private final AtomicInteger unstarted = new AtomicInteger();

    private final AtomicInteger abandoned = new AtomicInteger();
    private volatile long unstartedSinceNanos;
    private volatile @Nullable Throwable refusal;

    Workers(MemberSpec spec, Runner runner, Pace pace, Task task) {
        this.spec = spec;
        this.runner = runner;
        this.pace = pace;
        this.task = task;
        this.executor = spec.executor() == null ? null : runner.inPlaceOf(spec.executor());
        this.worthLooking = () -> lookout.seesMessage() || gate.isPending() || task.limit() == 0;
        this.restarter = runner.schedule(Runner.Track.TIMER, Step.once("start a consumer's worker", this::signal));
    }

    /** Makes sure that a worker looks for work. It takes no lock and throws nothing, so a sender may call it. */
    void signal() {
        signal(!isQuick());
    }

    /** Starts another worker if there is more work, however quick the handler is. */
    void addIfPending() {
        if (gate.isPending()) {
            signal(true);
        }
    }

    /**
     * Returns whether running workers can be relied on to look for more work soon. That is never so with a user's
     * executor, whose threads are not watched for blocking.
     */
    boolean isQuick() {
        return executor == null && pace.isQuick();
    }

    private void signal(boolean many) {
        int limit = abandoned.get() >= MAX_ABANDONED ? 0 : task.limit();
        if (gate.signal(many ? limit : Math.min(1, limit))) {
            Worker worker;
            try {
                worker = new Worker();
            } catch (OutOfMemoryError e) {
                gate.drop();
                restarter.wakeIn(RETRY_NANOS);
                return;
            }
            submit(worker);
        }
    }

    /**
     * Finds a thread for a worker that the gate has already counted. A user's executor may block in {@code execute}, so
     * it is called from one of the store's threads, never a sender's.
     */
    private void submit(Worker worker) {
        if (unstarted.getAndIncrement() == 0) {
            unstartedSinceNanos = -1;
        }
        try {
            worker.alone = executor == null && pace.blocks();
            if (executor != null) {
                submitAside(worker, executor);
            } else if (worker.alone) {
                runner.executeAlone(worker);
            } else {
                runner.executeBrief(worker);
            }
        } catch (RuntimeException | Error e) {
            refused(e);
        }
    }

    private void submitAside(Worker worker, Executor target) {
        unstartedSinceNanos = unstartedSinceNanos < 0 ? runner.nanos() : unstartedSinceNanos;
        unsubmitted.add(worker);
        if (submitting.compareAndSet(false, true)) {
            try {
                runner.execute(() -> submitAll(target));
            } catch (RuntimeException | Error e) {
                submitting.set(false);
                while (unsubmitted.poll() != null) {
                    refused(e);
                }
            }
        }
    }

    private void submitAll(Executor target) {
        do {
            for (Worker worker = unsubmitted.poll(); worker != null; worker = unsubmitted.poll()) {
                try {
                    submitTo(target, worker);
                } catch (Throwable e) {
                    refused(e);
                }
            }
            submitting.set(false);
        } while (!unsubmitted.isEmpty() && submitting.compareAndSet(false, true));
    }

    /**
     * Gives a worker to the user's executor. If the executor runs it inline, as with {@code CallerRunsPolicy}, it is
     * moved to a thread of its own, so that the remaining workers can still be submitted.
     */
    private void submitTo(Executor target, Worker worker) {
        AtomicReference<@Nullable Thread> submitter = new AtomicReference<>(Thread.currentThread());
        Runnable turn = () -> {
            if (submitter.get() == Thread.currentThread()) {
                runner.executeAlone(worker);
            } else if (worker.take()) {
                worker.started = false;
                submit(worker);
            }
        };
        try {
            spec.loader().run(() -> target.execute(turn));
        } finally {
            submitter.set(null);
        }
    }

    private void refused(Throwable cause) {
        unstarted.decrementAndGet();
        gate.drop();
        boolean first = refusal == null;
        refusal = cause;
        restarter.wakeIn(RETRY_NANOS);
        if (first && executor != null && !(cause instanceof OutOfMemoryError)) {
            LOG.debug("The executor of group {} refused a worker, and will be asked again", spec.group(), cause);
        }
    }

    /** Says why no worker runs, if none can. */
    Optional<String> trouble() {
        Throwable refused = refusal;
        if (abandoned.get() >= MAX_ABANDONED) {
            return Optional.of(abandoned.get() + " of its calls were abandoned, and have still not returned");
        } else if (executor instanceof ExecutorService service && service.isShutdown()) {
            return Optional.of("its executor has been shut down");
        } else if (gate.active() > unstarted.get()) {
            return Optional.empty();
        } else if (refused != null) {
            return Optional.of(
                    (executor == null ? "no thread can be started" : "its executor refuses work") + ": " + refused);
        } else if (unstarted.get() == 0) {
            return Optional.empty();
        } else if (executor == null) {
            return runner.whyNoThread().map(why -> "no thread can be started: " + why);
        }
        long since = unstartedSinceNanos;
        return since < 0 || runner.nanos() - since < LATE_NANOS
                ? Optional.empty()
                : Optional.of("its executor has not started a task for " + Duration.ofNanos(runner.nanos() - since));
    }

    void stop() {
        restarter.cancel();
    }

    /** One counted worker, from its start until it finds nothing to do. */
    private final class Worker implements Turn, Caller {
        private static final int BETWEEN_TURNS = 0;
        private static final int IN_TURN = 1;
        private static final int BLOCKED = 2;

        private final AtomicInteger state = new AtomicInteger(BETWEEN_TURNS);
        private final AtomicBoolean counted = new AtomicBoolean(true);
        private volatile Thread thread = Thread.currentThread();
        private volatile boolean wasAbandoned;
        private volatile @Nullable Interruption interruption;
        private final AtomicBoolean inHandler = new AtomicBoolean();

        // Not volatile: one thread at a time has the worker, and handing it on publishes these.
        boolean started;
        boolean alone;
        private final Flood flood = new Flood();

        @Override
        public boolean take() {
            if (!started) {
                started = true;
                unstarted.decrementAndGet();
                unstartedSinceNanos = -1;
                refusal = null;
            }
            thread = Thread.currentThread();
            state.set(IN_TURN);
            // Count this worker as unsupervised before it looks for work. A signal that comes after the look then
            // starts another worker, instead of relying on this one, which may block.
            pace.countUnsupervised(alone || executor != null ? 1 : 0);
            boolean again;
            ContextLoader previous = null;
            try {
                previous = spec.loader().install();
                again = takeTurn();
            } catch (Throwable e) {
                if (counted.compareAndSet(true, false)) {
                    gate.drop();
                }
                restarter.wakeIn(e instanceof AssertionError ? 0 : RETRY_NANOS);
                throw e;
            } finally {
                endTurn(previous);
            }
            if (again && executor == null && (alone ? pace.hasBeenQuick() : pace.blocks())) {
                // The handler has changed its pace, so the worker moves to the other kind of thread.
                started = false;
                submit(this);
                return false;
            }
            return again;
        }

        private void endTurn(@Nullable ContextLoader previous) {
            pace.countUnsupervised(alone || executor != null ? -1 : 0);
            if (state.getAndSet(BETWEEN_TURNS) == BLOCKED) {
                pace.countBlocked(-1);
            }
            if (wasAbandoned) {
                finishInterrupt();
                if (abandoned.getAndDecrement() >= MAX_ABANDONED) {
                    signal();
                }
            }
            if (previous != null) {
                previous.install();
            }
        }

        /** Returns whether the worker is still counted. */
        private boolean takeTurn() {
            long start = runner.nanos();
            long now = start;
            for (int leases = 0; hasTurn(leases) && now - start < TURN_NANOS; leases++) {
                if (gate.leaveIfOver(task.limit())) {
                    counted.set(false);
                    signal();
                    task.idle();
                    return false;
                }
                gate.beginLook();
                now = task.runNext(this, now);
                if (wasAbandoned) {
                    return false;
                } else if (now < 0) {
                    if (!spin()) {
                        task.idle();
                        if (gate.tryLeave(task.limit())) {
                            counted.set(false);
                            return false;
                        }
                    }
                    now = runner.nanos();
                } else if (flood.takeFound() && spec.spinNanos() < Flood.NAP_NANOS) {
                    runner.nap(Flood.NAP_NANOS);
                    now = runner.nanos();
                }
            }
            return true;
        }

        private boolean hasTurn(int leases) {
            return leases < CROWDED_TURN_LEASES
                    || (leases < TURN_LEASES && (alone || executor != null || !runner.hasWaitingTurns()));
        }

        private boolean spin() {
            if (spec.spinNanos() > 0 && !gate.isPending() && gate.trySpin()) {
                try {
                    task.post(lookout);
                    runner.spin(spec.spinNanos(), worthLooking);
                } finally {
                    lookout.end();
                    gate.endSpin();
                }
            }
            return gate.isPending();
        }

        @Override
        public boolean isInUserCode() {
            return inHandler.get();
        }

        @Override
        public void blocked() {
            if (state.compareAndSet(IN_TURN, BLOCKED)) {
                pace.countBlocked(1);
                task.blocked();
                addIfPending();
            }
        }

        @Override
        public Thread thread() {
            return thread;
        }

        @Override
        public boolean isSupervised() {
            return isQuick();
        }

        @Override
        public void setInHandler(boolean inside) {
            inHandler.lazySet(inside);
        }

        @Override
        public void finished(int size, long nowNanos) {
            flood.finished(size, nowNanos);
        }

        @Override
        public void finishInterrupt() {
            Interruption pending = interruption;
            if (pending != null) {
                interruption = null;
                // Delivering an interrupt can block while it closes a channel that the handler was using. Count the
                // wait as user code, so that the pool replaces this thread if it lasts.
                setInHandler(true);
                pending.finish();
                setInHandler(false);
                runner.clearInterrupt();
            }
        }

        @Override
        public void abandon() {
            if (counted.compareAndSet(true, false)) {
                abandoned.incrementAndGet();
                wasAbandoned = true;
                gate.drop();
                try {
                    Interruption made = new Interruption(thread);
                    interruption = made;
                    runner.interrupt(made);
                } finally {
                    signal();
                }
            }
        }
    }
}
