package io.pocketmq.internal.consume;

import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Runs a member's work on up to its concurrency of workers, which exist only while there is work.
 *
 * <p>Waking a thread costs a producer as much as dozens of sends, so it is avoided. One worker spins briefly before it
 * leaves. While handlers are quick, a worker that is already running will get to new work soon enough, and no other is
 * started; {@link #watch()} finds out within milliseconds if a handler has turned slow.
 */
final class Workers {
    private static final LazyLogger LOG = new LazyLogger(Workers.class);
    private static final long QUICK_HANDLER_NANOS = 5_000;
    private static final long QUICK_WATCH_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final long SLOW_WATCH_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** After this many turns a worker goes to the back of its executor's queue, which others may share. */
    private static final int TURNS_BEFORE_YIELD = 64;

    private final PushMember member;
    private final Runner runner;
    private final @Nullable Executor executor;
    private final long spinNanos;
    private final AtomicInteger active = new AtomicInteger();
    private final AtomicBoolean spinning = new AtomicBoolean();
    private final AtomicInteger turns = new AtomicInteger();

    /** How many of the active workers the user's executor has yet to be given. */
    private final AtomicInteger unsubmitted = new AtomicInteger();

    /** Whether there may be work that no worker has looked for. */
    private volatile boolean pending;

    private volatile boolean quick;
    private volatile int limit;
    private int watchedTurns;

    Workers(PushMember member, Runner runner) {
        this.member = member;
        this.runner = runner;
        this.executor = runner.isVirtual() ? null : member.spec.executor();
        this.spinNanos = runner.isVirtual() ? 0 : member.spec.spinNanos();
        this.limit = member.spec.concurrency();
    }

    int limit() {
        return limit;
    }

    void setLimit(int workers) {
        limit = workers;
        signal(true);
    }

    /**
     * Makes sure that a worker looks for work.
     *
     * @param backlog whether there is enough of it to be worth another worker even if handlers are quick
     */
    void signal(boolean backlog) {
        if (!pending) {
            pending = true;
        }
        if (!spinning.get() && (backlog || !quick || active.get() == 0) && tryEnter()) {
            submit();
        }
    }

    private boolean tryEnter() {
        for (int count = active.get();
                count < (runner.isVirtual() ? 1 : limit) && !member.closed;
                count = active.get()) {
            if (active.compareAndSet(count, count + 1)) {
                return true;
            }
        }
        return false;
    }

    /**
     * Starts a worker that is already counted. The caller may be inside a send or hold a lock, and a user's executor may
     * block, so that is asked from one of the runner's threads.
     */
    private void submit() {
        Executor target = executor;
        try {
            if (target == null) {
                runner.execute(this::work);
            } else if (unsubmitted.getAndIncrement() == 0) {
                runner.execute(() -> submitAll(target));
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            refused(target == null ? 1 : unsubmitted.getAndSet(0), e);
        }
    }

    private void submitAll(Executor target) {
        do {
            try {
                submitTo(target);
            } catch (Exception | Error e) {
                refused(1, e);
            }
        } while (unsubmitted.decrementAndGet() > 0);
    }

    private void refused(int workers, Throwable cause) {
        active.addAndGet(-workers);
        LOG.debug("The executor of group {} refused a worker, and will be asked again", member.spec.group(), cause);
        member.alarm.wakeIn(RETRY_NANOS);
    }

    /** An executor may run a task on the caller's thread, which would hold up the other workers. Such a task is moved. */
    private void submitTo(Executor target) {
        AtomicReference<@Nullable Thread> submitter = new AtomicReference<>(Thread.currentThread());
        try {
            target.execute(() -> {
                if (submitter.get() == Thread.currentThread()) {
                    runner.execute(this::work);
                } else {
                    work();
                }
            });
        } finally {
            submitter.set(null);
        }
    }

    private void work() {
        boolean counted = true;
        try {
            watchSoon();
            Call call = new Call();
            for (int turn = 0;
                    turn < TURNS_BEFORE_YIELD || (executor == null && !runner.isVirtual());
                    turn += turn < TURNS_BEFORE_YIELD ? 1 : 0) {
                if (pending) {
                    pending = false;
                }
                int count = active.get();
                if (count > limit && active.compareAndSet(count, count - 1)) {
                    counted = false;
                    signal(false);
                    return;
                }
                if (count <= limit && !member.dispatcher.runNext(call) && !spin()) {
                    member.acknowledgeFinished();
                    active.decrementAndGet();
                    counted = pending && tryEnter();
                    if (!counted) {
                        return;
                    }
                }
            }
            counted = false;
            submit();
        } finally {
            if (counted) {
                active.decrementAndGet();
                member.alarm.wakeIn(runner.isVirtual() ? 0 : RETRY_NANOS);
            }
        }
    }

    private boolean spin() {
        if (spinNanos > 0 && spinning.compareAndSet(false, true)) {
            long deadline = runner.nanos() + spinNanos;
            while (!pending && !member.closed && runner.nanos() < deadline) {
                Thread.onSpinWait();
            }
            spinning.set(false);
        }
        return pending;
    }

    /** Notes how long a turn's handlers took. */
    void measured(int messages, long nanos) {
        turns.incrementAndGet();
        if (quick != nanos < QUICK_HANDLER_NANOS * messages) {
            quick = !quick;
            watchSoon();
        }
    }

    private void watchSoon() {
        if (!runner.isVirtual()) {
            member.monitor.wakeIn(quick && limit > 1 ? QUICK_WATCH_NANOS : SLOW_WATCH_NANOS);
        }
    }

    /** Starts another worker if work is waiting and no turn has ended since the last look. It runs while any worker does. */
    void watch() {
        int seen = turns.get();
        boolean moved = seen != watchedTurns;
        watchedTurns = seen;
        if (!moved && pending) {
            quick = false;
            signal(true);
        }
        if (moved || active.get() > 0) {
            watchSoon();
        }
    }
}
