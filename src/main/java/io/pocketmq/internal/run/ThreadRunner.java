package io.pocketmq.internal.run;

import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.agrona.concurrent.Agent;
import org.jspecify.annotations.Nullable;

/**
 * Runs steps on up to three daemon threads, and workers on a pool that shrinks when idle. The timer's thread starts with
 * its first job, so a store that cannot have one fails to open. The other two start on first need. While one of those
 * cannot be started, the timer's thread runs its steps, and tries again each second.
 *
 * <p>If the factory makes virtual threads, they run only the turns that may block. All else has platform threads.
 */
public final class ThreadRunner implements Runner {
    /** The wall clock can be set forward at any time, so a wait for it is checked this often. */
    private static final long WALL_CLOCK_POLL_MILLIS = 100;

    private static final long STOP_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long WORKER_IDLE_SECONDS = 30;

    private final InstantSource clock;
    private final long origin = System.nanoTime();
    private final Map<Track, Loop> loops = new EnumMap<>(Track.class);
    private final Loop timer = new Loop(Track.TIMER);
    private final Runnable alertTimer = timer::alert;
    private final Job starter = new Job(this, Step.once("start a background thread", this::startMissing), alertTimer);
    private final Threads factory;
    private final PlatformThreads platform;

    /** Weak, so that a thread is forgotten once it has ended or has failed to start. */
    private final Set<Thread> threads = Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    private final AtomicInteger workerNumber = new AtomicInteger();
    private final ExecutorService workers = new ThreadPoolExecutor(
            0,
            Integer.MAX_VALUE,
            WORKER_IDLE_SECONDS,
            TimeUnit.SECONDS,
            new SynchronousQueue<>(),
            task -> newThread("worker-" + workerNumber.incrementAndGet(), task));
    private final Job supervisor = new Job(this, Step.once("supervise the workers", this::supervise), alertTimer);
    private final SharedPool shared = new SharedPool(workers, supervisor);
    private final Job rescuer =
            new Job(this, Step.once("supervise the virtual threads", this::superviseVirtual), alertTimer);
    private final VirtualWorkers virtualWorkers = new VirtualWorkers(this::startVirtual, workers, rescuer);

    /** The interrupts for which no thread could be started. */
    private final Queue<Interruption> unsent = new ConcurrentLinkedQueue<>();

    private final Job interrupter = new Job(this, Step.once("interrupt a handler", this::sendUnsent), alertTimer);
    private volatile boolean stopped;
    private volatile @Nullable Consumer<Error> errorListener;

    public ThreadRunner(InstantSource clock) {
        this(clock, Threads.own());
    }

    public ThreadRunner(InstantSource clock, Threads factory) {
        this.clock = clock;
        this.factory = factory;
        this.platform = new PlatformThreads(factory);
        for (Track track : Track.values()) {
            loops.put(track, track == Track.TIMER ? timer : new Loop(track));
        }
        timer.jobs.add(starter);
        timer.jobs.add(supervisor);
        timer.jobs.add(rescuer);
        timer.jobs.add(interrupter);
    }

    /** Returns a runner on the system clock. */
    public static ThreadRunner onSystemClock() {
        return onSystemClock(Threads.own());
    }

    public static ThreadRunner onSystemClock(Threads factory) {
        return new ThreadRunner(InstantSource.system(), factory);
    }

    @Override
    public Instant now() {
        return clock.instant();
    }

    @Override
    public long millis() {
        return clock.millis();
    }

    @Override
    public long nanos() {
        return System.nanoTime() - origin;
    }

    @Override
    public Job schedule(Track track, Agent step) {
        Loop loop = Objects.requireNonNull(loops.get(track));
        if (loop == timer) {
            timer.start();
        }
        Job job = new Job(this, step, loop::alert, loop.jobs::remove);
        loop.jobs.add(job);
        return job;
    }

    @Override
    public void watch(Agent check, long periodNanos) {
        Job[] job = new Job[1];
        job[0] = schedule(Track.TIMER, new Agent() {
            @Override
            public int doWork() throws Exception {
                job[0].wakeIn(periodNanos);
                return check.doWork();
            }

            @Override
            public String roleName() {
                return check.roleName();
            }
        });
        job[0].wakeIn(periodNanos);
    }

    private void startMissing() {
        for (Loop loop : loops.values()) {
            if (loop.borrowing) {
                loop.start();
            }
        }
    }

    @Override
    public void execute(Runnable task) {
        workers.execute(task);
    }

    @Override
    public void executeBrief(Turn turn) {
        shared.execute(turn);
    }

    private void supervise() {
        shared.supervise();
    }

    private void superviseVirtual() {
        virtualWorkers.supervise();
    }

    private void startVirtual(Runnable task) {
        if (stopped) {
            throw new RejectedExecutionException("The store is closed");
        }
        Thread thread = factory.create("worker", task);
        threads.add(thread);
        thread.start();
    }

    @Override
    public void executeAlone(Turn turn) {
        Executor executor = platform.hasMetVirtual() ? virtualWorkers : workers;
        executor.execute(() -> {
            for (boolean again = true; again; ) {
                again = SharedPool.takeSafely(turn);
            }
        });
    }

    @Override
    public Optional<String> whyNoThread() {
        return Optional.ofNullable(shared.refusal()).map(Throwable::toString);
    }

    @Override
    public boolean tryExecuteAside(Runnable task) {
        try {
            workers.execute(task);
            return true;
        } catch (RuntimeException | OutOfMemoryError e) {
            return false;
        }
    }

    @Override
    public Executor inPlaceOf(Executor users) {
        return users;
    }

    @Override
    public boolean hasWaitingTurns() {
        return shared.hasWaiting();
    }

    @Override
    public void nap(long nanos) {
        if (!shared.hasWaiting()) {
            LockSupport.parkNanos(nanos);
        }
    }

    @Override
    public void spin(long nanos, BooleanSupplier until) {
        long deadline = nanos() + nanos;
        while (!until.getAsBoolean() && !shared.hasWaiting() && nanos() < deadline) {
            Thread.onSpinWait();
        }
    }

    @Override
    public void interrupt(Interruption interruption) {
        if (!tryExecuteAside(interruption::send)) {
            unsent.add(interruption);
            interrupter.wake();
        }
    }

    /**
     * Sends the interrupts that no worker could be started for. If there is still none, this thread sends them and
     * risks blocking, since an interrupt may be what frees a thread.
     */
    private void sendUnsent() {
        for (Interruption next = unsent.poll(); next != null; next = unsent.poll()) {
            if (!tryExecuteAside(next::send)) {
                next.send();
            }
        }
    }

    @Override
    public void clearInterrupt() {
        boolean unused = Thread.interrupted();
    }

    /**
     * Sets the listener for an {@link Error} in user code. With real threads the error is not on the test's thread, so
     * rethrowing it would not fail the test.
     */
    public void reportErrorsTo(@Nullable Consumer<Error> listener) {
        errorListener = listener;
    }

    @Override
    public void failTestOn(Throwable thrown) {
        Consumer<Error> listener = errorListener;
        if (listener != null && thrown instanceof Error error) {
            listener.accept(error);
        }
    }

    @Override
    public void park(long nanos) {
        LockSupport.parkNanos(nanos);
    }

    @Override
    public boolean isVirtual() {
        return false;
    }

    @Override
    public void stop() {
        stopped = true;
        workers.shutdown();
        loops.values().forEach(Loop::finish);
        long deadline = nanos() + STOP_NANOS;
        joinAll(deadline - STOP_NANOS / 2);
        sendUnsent();
        others().stream().filter(Thread::isAlive).forEach(this::interruptAside);
        joinAll(deadline);
    }

    /**
     * Interrupts a thread from a new one, because {@link Thread#interrupt()} can block and {@link #stop()} must not.
     */
    private void interruptAside(Thread thread) {
        try {
            newThread("interrupter", thread::interrupt).start();
        } catch (RuntimeException | OutOfMemoryError e) {
            thread.interrupt();
        }
    }

    private List<Thread> others() {
        List<Thread> others = new ArrayList<>(threads);
        others.remove(Thread.currentThread());
        return others;
    }

    private void joinAll(long deadline) {
        boolean interrupted = Thread.interrupted();
        for (Thread thread : others()) {
            while (thread.isAlive() && nanos() < deadline) {
                try {
                    TimeUnit.NANOSECONDS.timedJoin(thread, deadline - nanos());
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /**
     * Starts a brief, optional task on a thread of its own, which {@link #stop()} waits for. If no thread can be
     * started, the task is skipped.
     */
    public void tryStart(String role, Runnable task) {
        try {
            newThread(role, task).start();
        } catch (RuntimeException | OutOfMemoryError e) {
            // The task is optional. If threads really cannot be started, opening the store fails on the timer's thread
            // and reports that.
        }
    }

    private Thread newThread(String name, Runnable task) {
        Thread thread = platform.create(name, task);
        threads.add(thread);
        return thread;
    }

    private final class Loop implements Runnable {
        private final Track track;
        private final List<Job> jobs = new CopyOnWriteArrayList<>();
        private volatile @Nullable Thread thread;

        /**
         * Whether the timer's thread runs this loop's jobs, because this loop's own thread could not be started. Only
         * the timer's thread clears it, so no job ever runs on two threads at once.
         */
        private volatile boolean borrowing;

        /** Set when a step wakes a job of its own thread. Only that thread uses it. */
        private boolean again;

        Loop(Track track) {
            this.track = track;
        }

        /**
         * Wakes the loop, starting its thread if necessary. It throws nothing, since the caller may be in the middle of
         * a write and would not ask again.
         */
        void alert() {
            if (thread == null && this != timer && !borrowing) {
                startOrBorrow();
            }
            if (thread != Thread.currentThread()) {
                LockSupport.unpark(thread);
            } else {
                again = true;
            }
            if (borrowing) {
                timer.alert();
            }
        }

        private synchronized void startOrBorrow() {
            try {
                if (!borrowing) {
                    start();
                }
            } catch (RuntimeException | OutOfMemoryError e) {
                borrowing = true;
                starter.wake();
            }
        }

        private synchronized void start() {
            if (thread == null && !stopped) {
                try {
                    Thread started = newThread(track.name().toLowerCase(Locale.ROOT), this);
                    thread = started;
                    started.start();
                } catch (RuntimeException | OutOfMemoryError e) {
                    thread = null;
                    throw e;
                }
                borrowing = false;
            }
        }

        synchronized void finish() {
            LockSupport.unpark(thread);
        }

        @Override
        public void run() {
            while (!stopped) {
                again = false;
                long wait;
                try {
                    wait = this == timer ? Math.min(runDue(), runBorrowed()) : runDue();
                } catch (OutOfMemoryError e) {
                    // In a full heap even creating an iterator can fail. Keep going, since nothing would restart this
                    // thread.
                    wait = TimeUnit.MILLISECONDS.toNanos(WALL_CLOCK_POLL_MILLIS);
                }
                // A stray interrupt would turn every park into a spin.
                if (!Thread.interrupted() && !again && !stopped) {
                    LockSupport.parkNanos(wait);
                }
            }
        }

        /** Runs the jobs that are due, and returns how long to wait before the next look. */
        private long runDue() {
            long wait = Job.NEVER;
            for (Job job : jobs) {
                wait = Math.min(wait, runIfDue(job));
            }
            return wait;
        }

        private long runBorrowed() {
            long wait = Job.NEVER;
            for (Loop loop : loops.values()) {
                if (loop.borrowing) {
                    wait = Math.min(wait, loop.runDue());
                }
            }
            return wait;
        }

        /**
         * Runs a job if it is due, and returns the time until it is. After a run that is 0, so that the loop checks
         * again before parking: the step may have consumed an unpark meant for the loop.
         */
        private long runIfDue(Job job) {
            try {
                long remaining = job.remainingNanos(nanos(), WALL_CLOCK_POLL_MILLIS);
                if (remaining == 0) {
                    job.run();
                }
                return remaining;
            } catch (RuntimeException | Error e) {
                job.failed(e);
                return TimeUnit.MILLISECONDS.toNanos(WALL_CLOCK_POLL_MILLIS);
            }
        }
    }
}
