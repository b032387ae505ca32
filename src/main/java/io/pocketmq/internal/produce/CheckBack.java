package io.pocketmq.internal.produce;

import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.state.Transactions;
import io.pocketmq.internal.store.Store;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.TransactionChecker;
import io.pocketmq.producer.TransactionState;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * Asks checkers about transactions that nobody is deciding: those closed undecided, or found at open. Each check runs on
 * a worker of its own, so that one that hangs holds up no other. Thread-safe.
 */
final class CheckBack {
    private static final LazyLogger LOG = new LazyLogger(CheckBack.class);
    private static final long FIRST_WAIT_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long LONGEST_WAIT_NANOS = TimeUnit.MINUTES.toNanos(1);

    /** How many checks start together. More start when these end, or have run for a second. */
    private static final int AT_ONCE = 8;

    private static final class Orphan {
        long dueNanos;
        long waitNanos = FIRST_WAIT_NANOS;
        boolean running;
    }

    private final Store store;
    private final TransactionManager manager;
    private final Job job;
    private final Map<String, TransactionChecker> checkers = new HashMap<>();
    private final Map<Transactions.Entry, Orphan> orphans = new LinkedHashMap<>();

    /** When each running check that is still young stops counting towards {@link #AT_ONCE}. */
    private final Map<Orphan, Long> young = new HashMap<>();

    CheckBack(Store store, TransactionManager manager) {
        this.store = store;
        this.manager = manager;
        this.job = store.runner.schedule(Runner.Track.TIMER, Step.once("check transactions back", this::startDue));
    }

    synchronized void register(String group, TransactionChecker checker) {
        store.checkOpen();
        checkers.put(group, checker);
        orphans.forEach((entry, orphan) -> {
            if (entry.name.group().equals(group)) {
                orphan.dueNanos = 0;
                orphan.waitNanos = FIRST_WAIT_NANOS;
                job.wake();
            }
        });
    }

    synchronized void adopt(Transactions.Entry entry) {
        if (entry.decision() == TransactionState.UNKNOWN
                && orphans.putIfAbsent(entry, new Orphan()) == null
                && checkers.containsKey(entry.name.group())) {
            job.wake();
        }
    }

    synchronized void forget(Transactions.Entry entry) {
        orphans.remove(entry);
    }

    private synchronized void startDue() {
        long now = store.runner.nanos();
        young.values().removeIf(until -> until <= now);
        for (Map.Entry<Transactions.Entry, Orphan> waiting : orphans.entrySet()) {
            Transactions.Entry entry = waiting.getKey();
            Orphan orphan = waiting.getValue();
            TransactionChecker checker = checkers.get(entry.name.group());
            if (checker == null || orphan.running || store.isClosed() || store.failure() != null) {
                continue;
            }
            if (young.size() >= AT_ONCE) {
                job.wakeIn(FIRST_WAIT_NANOS);
                return;
            } else if (orphan.dueNanos > now) {
                job.wakeIn(orphan.dueNanos - now);
            } else {
                store.runner.execute(() -> check(entry, orphan, checker));
                orphan.running = true;
                young.put(orphan, now + FIRST_WAIT_NANOS);
            }
        }
    }

    private void check(Transactions.Entry entry, Orphan orphan, TransactionChecker checker) {
        try {
            PendingTransaction pending = store.locked(() -> manager.describe(entry));
            TransactionState answer =
                    entry.decision() == TransactionState.UNKNOWN ? checker.check(pending) : TransactionState.UNKNOWN;
            if (answer == TransactionState.COMMIT || answer == TransactionState.ROLLBACK) {
                manager.decide(entry, answer);
            }
        } catch (Exception | Error e) {
            if (e instanceof Error error && store.runner.isVirtual()) {
                throw error;
            } else if (!store.isClosed()) {
                LOG.warn("Checking back transaction {} failed", entry.name, e);
            }
        } finally {
            finished(entry, orphan);
        }
    }

    private synchronized void finished(Transactions.Entry entry, Orphan orphan) {
        young.remove(orphan);
        orphan.running = false;
        orphan.dueNanos = store.runner.nanos() + orphan.waitNanos;
        orphan.waitNanos = Math.min(LONGEST_WAIT_NANOS, 2 * orphan.waitNanos);
        if (entry.decision() != TransactionState.UNKNOWN) {
            forget(entry);
        }
        job.wake();
    }
}
