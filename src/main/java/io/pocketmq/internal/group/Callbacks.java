package io.pocketmq.internal.group;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Calls the listeners and dead-letter callbacks of one group, one at a time and in order. They run on a worker of their
 * own, so one that blocks holds up no handler, report or join, and a close only until its deadline. None is dropped:
 * when too many dead letters wait, the group stops taking messages.
 *
 * <p>Where no worker can be had, as in virtual time or once the store is closed, the calls are <em>stranded</em>, and
 * the next thread to leave the group's lock makes them. Thread-safe. Its monitor comes after the group's lock.
 */
public final class Callbacks {
    private static final LazyLogger LOG = new LazyLogger(Callbacks.class);

    /**
     * The group stops taking messages when the waiting dead letters reach either bound, and resumes when they are down
     * to half of both. Handlers that are already running may still add more.
     */
    private static final int MAX_LETTERS = 1024;

    private static final long MAX_LETTER_BYTES = 16 << 20;

    /** A call, and the size of its dead letter or else 0. */
    private record Entry(Member member, Runnable call, int letterBytes) {}

    private final String group;
    private final Runner runner;
    private final Runnable wakeGroup;
    private final Runnable onEmpty;

    /**
     * Allocated in advance, so that an {@code OutOfMemoryError} cannot strike between queuing a call and handing it to
     * a thread.
     */
    private final Runnable callAll = this::callAll;

    /** The pending calls. The running one stays at the head until it returns. */
    @GuardedBy("this")
    private final ArrayDeque<Entry> queue = new ArrayDeque<>();

    @GuardedBy("this")
    private int letters;

    @GuardedBy("this")
    private long letterBytes;

    @GuardedBy("this")
    private @Nullable Thread caller;

    /**
     * Whether the running callback is itself waiting for handlers to finish. Nobody may then wait for that callback, or
     * the two could deadlock.
     */
    @GuardedBy("this")
    private boolean excused;

    private volatile boolean stranded;
    private volatile boolean full;

    /**
     * Makes an empty queue.
     *
     * @param wakeGroup tells the group that it can go on, and takes no lock
     * @param onEmpty runs outside every lock, after the last call that was queued
     */
    public Callbacks(String group, Runner runner, Runnable wakeGroup, Runnable onEmpty) {
        this.wakeGroup = wakeGroup;
        this.onEmpty = onEmpty;
        this.group = group;
        this.runner = runner;
    }

    synchronized void add(Member member, Runnable call) {
        add(new Entry(member, call, 0));
    }

    public synchronized void add(Member member, Consumer<DeadLetter> callback, DeadLetter letter) {
        int bytes = ApiAccess.payload(letter.message()).length();
        add(new Entry(member, () -> callback.accept(letter), bytes));
        letters++;
        letterBytes += bytes;
        if (letters >= MAX_LETTERS || letterBytes >= MAX_LETTER_BYTES) {
            full = true;
        }
    }

    @GuardedBy("this")
    private void add(Entry entry) {
        queue.add(entry);
        if (queue.size() == 1 || stranded) {
            stranded = !runner.tryExecuteAside(callAll);
        }
    }

    /** Returns whether so many dead letters wait that the group must make no more. */
    boolean isFull() {
        return full;
    }

    public synchronized boolean isEmpty() {
        return queue.isEmpty();
    }

    /** Returns whether the current thread is inside a callback. */
    public synchronized boolean isCaller() {
        return caller == Thread.currentThread();
    }

    /** Makes the calls that have no worker. The current thread holds no lock. */
    public void callStranded() {
        if (stranded && adoptStranded()) {
            callAll();
        }
    }

    private synchronized boolean adoptStranded() {
        boolean adopted = stranded;
        stranded = false;
        return adopted;
    }

    private void callAll() {
        Entry entry = begin();
        try {
            for (; entry != null; entry = next()) {
                call(entry);
            }
        } finally {
            if (entry != null && next() != null) {
                strand();
            }
        }
        onEmpty.run();
    }

    private void call(Entry entry) {
        try {
            entry.member().spec().loader().run(entry.call());
        } catch (Throwable e) {
            runner.failTestOn(e);
            LOG.warn("A callback of group {} failed", group, e);
        }
    }

    private synchronized Entry begin() {
        caller = Thread.currentThread();
        return queue.getFirst();
    }

    /** Ends the running call, and returns the one after it. */
    private synchronized @Nullable Entry next() {
        int bytes = queue.removeFirst().letterBytes();
        letters -= bytes > 0 ? 1 : 0;
        letterBytes -= bytes;
        if (full && letters <= MAX_LETTERS / 2 && letterBytes <= MAX_LETTER_BYTES / 2) {
            full = false;
            wakeGroup.run();
        }
        if (queue.isEmpty()) {
            caller = null;
        }
        notifyAll();
        return queue.peekFirst();
    }

    private synchronized void strand() {
        caller = null;
        stranded = true;
        wakeGroup.run();
        notifyAll();
    }

    /**
     * Runs an action that waits for handlers. If the caller is a callback, {@link #await} does not wait for it
     * meanwhile, which avoids a deadlock with a handler that is closing the group.
     */
    public void excusing(Runnable waitForHandlers) {
        excuseCaller(true);
        try {
            waitForHandlers.run();
        } finally {
            excuseCaller(false);
        }
    }

    private synchronized void excuseCaller(boolean value) {
        if (isCaller()) {
            excused = value;
            notifyAll();
        }
    }

    /** Waits until the calls of some members have returned, or until a deadline. Any that remain are still made. */
    public synchronized void await(Predicate<Member> members, long deadlineNanos) {
        boolean interrupted = Thread.interrupted();
        while (!stranded
                && !excused
                && !isCaller()
                && !queue.isEmpty()
                && queue.stream().map(Entry::member).anyMatch(members)) {
            long left = deadlineNanos - runner.nanos();
            if (left <= 0) {
                LOG.warn(
                        "Closing group {} waits no longer for its callbacks, of which {} have not returned",
                        group,
                        queue.size());
                break;
            }
            try {
                TimeUnit.NANOSECONDS.timedWait(this, left);
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
