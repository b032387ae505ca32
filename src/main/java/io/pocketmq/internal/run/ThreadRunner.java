package io.pocketmq.internal.run;

import java.time.Instant;
import java.time.InstantSource;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.agrona.concurrent.Agent;
import org.jspecify.annotations.Nullable;

/** Runs steps on up to three daemon threads, each started on first need, and workers on a pool that shrinks when idle. */
public final class ThreadRunner implements Runner {
    /** The wall clock can be set forward at any time, so a wait for it is checked this often. */
    private static final long WALL_CLOCK_POLL_MILLIS = 100;

    private static final long STOP_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long WORKER_IDLE_SECONDS = 30;

    private final InstantSource clock;
    private final long origin = System.nanoTime();
    private final Map<Track, Loop> loops = new EnumMap<>(Track.class);
    private final Set<Thread> threads = ConcurrentHashMap.newKeySet();
    private final AtomicInteger workerNumber = new AtomicInteger();
    private final ExecutorService workers = new ThreadPoolExecutor(
            0,
            Integer.MAX_VALUE,
            WORKER_IDLE_SECONDS,
            TimeUnit.SECONDS,
            new SynchronousQueue<>(),
            task -> newThread("worker-" + workerNumber.incrementAndGet(), task));
    private volatile boolean stopped;

    public ThreadRunner(InstantSource clock) {
        this.clock = clock;
        for (Track track : Track.values()) {
            loops.put(track, new Loop(track));
        }
    }

    /** Returns a runner on the system clock. */
    public static ThreadRunner onSystemClock() {
        return new ThreadRunner(InstantSource.system());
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
        Job job = new Job(this, step, loop::alert);
        loop.jobs.removeIf(Job::isCancelled);
        loop.jobs.add(job);
        return job;
    }

    @Override
    public void execute(Runnable task) {
        workers.execute(task);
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
        threads.stream().filter(thread -> thread != Thread.currentThread()).forEach(Thread::interrupt);
        joinAll(deadline);
    }

    private void joinAll(long deadline) {
        boolean interrupted = Thread.interrupted();
        for (Thread thread : threads) {
            while (thread != Thread.currentThread() && thread.isAlive() && nanos() < deadline) {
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

    private Thread newThread(String name, Runnable task) {
        Thread thread = new Thread(null, task, "pocketmq-" + name, 0, false);
        thread.setDaemon(true);
        threads.removeIf(old -> old.getState() == Thread.State.TERMINATED);
        threads.add(thread);
        return thread;
    }

    private final class Loop implements Runnable {
        private final Track track;
        private final List<Job> jobs = new CopyOnWriteArrayList<>();
        private volatile @Nullable Thread thread;

        Loop(Track track) {
            this.track = track;
        }

        void alert() {
            if (thread == null) {
                start();
            }
            if (thread != Thread.currentThread()) {
                LockSupport.unpark(thread);
            } else {
                again = true;
            }
        }

        /** Set when a step wakes a job of its own thread. Only that thread uses it. */
        private boolean again;

        private synchronized void start() {
            if (thread == null && !stopped) {
                Thread started = newThread(track.name().toLowerCase(Locale.ROOT), this);
                thread = started;
                started.start();
            }
        }

        synchronized void finish() {
            LockSupport.unpark(thread);
        }

        @Override
        public void run() {
            while (!stopped) {
                long wait = Job.NEVER;
                again = false;
                for (Job job : jobs) {
                    wait = Math.min(wait, runIfDue(job));
                }
                // A stray interrupt would turn every park into a spin.
                if (!Thread.interrupted() && !again && !stopped) {
                    LockSupport.parkNanos(wait);
                }
            }
        }

        /** Returns 0 after a run: the step may have used up an unpark, so the jobs must be looked at again. */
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
