package io.pocketmq.internal.produce;

import io.pocketmq.internal.run.ContextLoader;
import io.pocketmq.internal.run.Heap;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.state.Transactions;
import io.pocketmq.internal.store.Store;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.TransactionChecker;
import io.pocketmq.producer.TransactionState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Asks checkers about <em>orphans</em>: transactions that nobody is deciding, because they were closed undecided or
 * were found at open. Each check runs on a worker of its own, so that one that hangs holds up no other. The one that
 * has been due longest goes first, so that those which stay undecided cannot keep the rest from being asked.
 * Thread-safe.
 */
final class CheckBack {
    private static final LazyLogger LOG = new LazyLogger(CheckBack.class);
    private static final long FIRST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long LONGEST_WAIT_NANOS = TimeUnit.MINUTES.toNanos(1);

    /** How many of a group's checks start together. More start when these end, or have run for a second. */
    private static final int AT_ONCE = 8;

    /** Bounds the threads that a group's checker takes when it hangs on every transaction. */
    private static final int MAX_RUNNING = 64;

    private static final class Orphan implements Comparable<Orphan> {
        final Transactions.Entry entry;

        /** Its place among those that are due at the same time. */
        final long order;

        long dueNanos;
        long waitNanos = FIRST_WAIT_NANOS;
        long startedNanos;

        Orphan(Transactions.Entry entry, long order, long dueNanos) {
            this.entry = entry;
            this.order = order;
            this.dueNanos = dueNanos;
        }

        @Override
        public int compareTo(Orphan other) {
            return dueNanos != other.dueNanos
                    ? Long.compare(dueNanos, other.dueNanos)
                    : Long.compare(order, other.order);
        }
    }

    /** One group's checker and orphans. Each orphan either waits or runs. */
    private static final class Docket {
        TreeSet<Orphan> waiting = new TreeSet<>();
        final List<Orphan> running = new ArrayList<>(MAX_RUNNING);

        @Nullable
        TransactionChecker checker;

        @Nullable
        ContextLoader loader;
    }

    private final Store store;
    private final TransactionManager manager;
    private final Job job;
    private final Map<String, Docket> dockets = new LinkedHashMap<>();
    private final Map<Transactions.Entry, Orphan> orphans = new HashMap<>();
    private long adopted;

    CheckBack(Store store, TransactionManager manager) {
        this.store = store;
        this.manager = manager;
        this.job = store.runner().schedule(Runner.Track.TIMER, Step.once("check transactions back", this::startDue));
    }

    private Docket docket(String group) {
        return dockets.computeIfAbsent(group, name -> new Docket());
    }

    /** Sets a group's checker, which is asked about every orphan afresh. */
    synchronized void register(String group, TransactionChecker checker) {
        store.checkOpen();
        Docket docket = docket(group);
        docket.checker = checker;
        docket.loader = ContextLoader.ofCaller();
        TreeSet<Orphan> waiting = new TreeSet<>();
        List<Orphan> all = List.copyOf(docket.waiting);
        Heap.insist(() -> {
            for (Orphan orphan : all) {
                orphan.dueNanos = 0;
                orphan.waitNanos = FIRST_WAIT_NANOS;
                waiting.add(orphan);
            }
        });
        docket.waiting = waiting;
        docket.running.forEach(orphan -> orphan.waitNanos = FIRST_WAIT_NANOS);
        job.wake();
    }

    void adopt(Transactions.Entry entry) {
        // Retry until there is memory: an orphan that is not added here would never be checked.
        while (true) {
            try {
                add(entry);
                return;
            } catch (OutOfMemoryError e) {
                Heap.pause();
            }
        }
    }

    private synchronized void add(Transactions.Entry entry) {
        if (entry.decision() == TransactionState.UNKNOWN) {
            Orphan orphan = orphans.computeIfAbsent(
                    entry, key -> new Orphan(entry, adopted++, store.runner().nanos()));
            Docket docket = docket(entry.name.group());
            if (!docket.running.contains(orphan)) {
                docket.waiting.add(orphan);
            }
            if (docket.checker != null) {
                job.wake();
            }
        }
    }

    synchronized void forget(Transactions.Entry entry) {
        Orphan orphan = orphans.remove(entry);
        if (orphan != null) {
            Docket docket = docket(entry.name.group());
            docket.waiting.remove(orphan);
            if (docket.checker == null && docket.waiting.isEmpty()) {
                dockets.remove(entry.name.group());
            }
        }
    }

    private synchronized void startDue() {
        if (!store.isClosed() && store.failure() == null) {
            dockets.values().forEach(this::startDue);
        }
    }

    private void startDue(Docket docket) {
        TransactionChecker checker = docket.checker;
        long now = store.runner().nanos();
        while (checker != null && !docket.waiting.isEmpty() && docket.running.size() < MAX_RUNNING) {
            Orphan orphan = docket.waiting.first();
            // The running list is in order of starting. If its AT_ONCE-th newest check has run for a second, fewer than
            // AT_ONCE still count, and another may start.
            int oldest = docket.running.size() - AT_ONCE;
            long startAt = oldest < 0
                    ? orphan.dueNanos
                    : Math.max(orphan.dueNanos, docket.running.get(oldest).startedNanos + FIRST_WAIT_NANOS);
            if (startAt > now) {
                job.wakeIn(startAt - now);
                return;
            }
            ContextLoader loader = Objects.requireNonNull(docket.loader);
            Runnable check = () -> check(orphan, checker);
            Runnable finish = () -> finished(orphan);
            store.runner().execute(() -> {
                try {
                    loader.run(check);
                } finally {
                    Heap.insist(finish);
                }
            });
            orphan.startedNanos = now;
            docket.waiting.remove(orphan);
            docket.running.add(orphan);
        }
    }

    private void check(Orphan orphan, TransactionChecker checker) {
        Transactions.Entry entry = orphan.entry;
        try {
            PendingTransaction pending = manager.describe(entry);
            TransactionState answer =
                    entry.decision() == TransactionState.UNKNOWN ? checker.check(pending) : TransactionState.UNKNOWN;
            if (answer == TransactionState.COMMIT || answer == TransactionState.ROLLBACK) {
                manager.decide(entry, answer);
            }
        } catch (Throwable e) {
            store.runner().failTestOn(e);
            if (!store.isClosed()) {
                LOG.warn("Checking back transaction {} failed", entry.name, e);
            }
        }
    }

    private synchronized void finished(Orphan orphan) {
        Docket docket = docket(orphan.entry.name.group());
        docket.running.remove(orphan);
        if (orphan.entry.decision() == TransactionState.UNKNOWN) {
            orphan.dueNanos = store.runner().nanos() + orphan.waitNanos;
            orphan.waitNanos = Math.min(LONGEST_WAIT_NANOS, 2 * orphan.waitNanos);
            docket.waiting.add(orphan);
        } else {
            forget(orphan.entry);
        }
        job.wake();
    }
}
