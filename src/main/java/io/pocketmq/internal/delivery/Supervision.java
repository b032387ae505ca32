package io.pocketmq.internal.delivery;

import io.pocketmq.admin.StuckHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.group.Member;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Watches over a live group's leases, for its alarm, its reports and its operator: ends those that have run out, says what
 * is stuck or waiting, and takes a message out of the way. Used under the group's lock.
 */
public final class Supervision {
    private static final LazyLogger LOG = new LazyLogger(Supervision.class);

    private static final String OF_A_STAGE = "(none: its stage has not completed)";
    private static final String OF_A_LEASE = "(none: its lease has not been settled)";

    private record Stuck(MessageQueue queue, long offset, Duration running, String thread) implements StuckHandler {}

    private final Store store;
    private final Group group;
    private final Ledger ledger;
    private final Sources sources;
    private final Settlement settlement;
    private final GrantedLease.Chain leases;
    private final Job alarm;

    Supervision(
            Store store,
            Group group,
            Ledger ledger,
            Sources sources,
            Settlement settlement,
            GrantedLease.Chain leases,
            Job alarm) {
        this.store = store;
        this.group = group;
        this.ledger = ledger;
        this.sources = sources;
        this.settlement = settlement;
        this.leases = leases;
        this.alarm = alarm;
    }

    /**
     * The alarm's work: ends orphaned and expired leases, cuts runs of keys short, logs stuck calls, writes
     * acknowledgements and wakes the sleepers. It sets the alarm again for the next deadline.
     */
    void look() {
        long now = store.runner().nanos();
        long next = GrantedLease.NO_DEADLINE;
        for (GrantedLease lease : leases.copy()) {
            if (lease.isOrphaned()) {
                settlement.release(lease);
            }
            expire(lease, now);
            if (!lease.hasEnded()) {
                settlement.cutShort(lease);
                next = Math.min(next, Math.min(lease.deadline(), warnIfStuck(lease, now)));
            }
        }
        if (next != GrantedLease.NO_DEADLINE) {
            alarm.wakeIn(Math.max(1, next - store.runner().nanos()));
        }
        flush();
        sources.wakeSleepers();
    }

    /** Revokes a lease whose time is up. */
    void expire(GrantedLease lease, long nowNanos) {
        // Read the position before the deadline. A holder sets the next call's deadline before it advances, so a new
        // call is never judged by the previous call's deadline.
        int first = lease.position();
        if (lease.hasEnded() || nowNanos < lease.deadline()) {
            return;
        }
        String cause = whyExpired(lease);
        if (settlement.revoke(lease, first, Outcome.Retry.byPolicy(cause))
                && Integer.bitCount(lease.attempt(first)) == 1) {
            LOG.warn(
                    "Group {} failed attempt {} at {}: {}",
                    group.name,
                    lease.attempt(first),
                    lease.message(first),
                    cause);
        }
    }

    private static String whyExpired(GrantedLease lease) {
        long timeout = lease.holder().spec().timeoutNanos();
        if (lease.holder().isPush()) {
            return "The handler did not finish within its timeout of " + Duration.ofNanos(timeout);
        }
        return timeout > 0 && lease.deadline() - lease.since() >= timeout
                ? "The receiver did not settle the lease within its timeout of " + Duration.ofNanos(timeout)
                : "The lease ran out before the receiver settled it";
    }

    /** Logs a call that has become stuck, and returns when to look at it again. */
    private long warnIfStuck(GrantedLease lease, long nowNanos) {
        StuckHandler stuck = stuck(lease, nowNanos);
        if (stuck != null && lease.reportStuck()) {
            LOG.warn(
                    "A handler of group {} has been at offset {} of {} for {}, on thread {}",
                    group.name,
                    stuck.offset(),
                    stuck.queue(),
                    stuck.running(),
                    stuck.thread());
        }
        return stuck == null ? lease.since() + lease.holder().spec().stuckNanos() : GrantedLease.NO_DEADLINE;
    }

    private static @Nullable StuckHandler stuck(GrantedLease lease, long nowNanos) {
        StoredMessage message = lease.message(lease.position());
        long running = nowNanos - lease.since();
        if (running < lease.holder().spec().stuckNanos()) {
            return null;
        }
        return new Stuck(message.queue(), message.offset(), Duration.ofNanos(running), threadOf(lease));
    }

    /** Returns whether a stuck call is on a thread, and is not a stage or a lease that nobody has ended. */
    public static boolean isOnThread(StuckHandler stuck) {
        return !stuck.thread().equals(OF_A_STAGE) && !stuck.thread().equals(OF_A_LEASE);
    }

    private static String threadOf(GrantedLease lease) {
        GrantedLease.Caller caller = lease.caller();
        if (caller == null) {
            return lease.holder().isPush() ? OF_A_STAGE : OF_A_LEASE;
        }
        // A virtual thread has no name unless it is given one.
        Thread thread = caller.thread();
        return thread.getName().isEmpty() ? thread.toString() : thread.getName();
    }

    /** Returns how many of a holder's calls have kept their threads for at least a time. */
    public int callsOnThreads(Holder holder, long nanos) {
        long now = store.runner().nanos();
        return (int) leases.copy().stream()
                .filter(lease -> lease.holder() == holder && lease.caller() != null && now - lease.since() >= nanos)
                .count();
    }

    /** Writes what has been finished, also by runs that are still going on. */
    public void flush() {
        for (GrantedLease lease : leases.copy()) {
            settlement.collectRunning(lease);
        }
        ledger.flush();
        sources.openBarriers();
    }

    public boolean hasLeases() {
        return !leases.isEmpty();
    }

    public List<StuckHandler> stuck(Holder holder) {
        long now = store.runner().nanos();
        List<StuckHandler> found = new ArrayList<>();
        for (GrantedLease lease : leases.copy()) {
            StuckHandler stuck = lease.holder() == holder ? stuck(lease, now) : null;
            if (stuck != null) {
                found.add(stuck);
            }
        }
        return List.copyOf(found);
    }

    /** Says why a lane waits, if one does. */
    public Optional<String> laneWaitsBecause() {
        for (LeaseSource source : sources.all()) {
            String reason = source.waitsBecause();
            if (reason != null) {
                return Optional.of(reason);
            }
        }
        return leases.copy().stream()
                .flatMap(lease -> lease.call().stream())
                .filter(work ->
                        work.source().isRetired() && work.source().busyKeys().isAwaited(work.key()))
                .findFirst()
                .map(work -> "The key of " + work.message() + " " + Screening.OLD_CALL);
    }

    /** Ends the call that has a message as a failed attempt, and returns false if there is none. */
    public boolean abandon(MessageQueue queue, long offset) {
        Outcome failed = Outcome.Retry.byPolicy("An operator abandoned the call");
        boolean found = false;
        for (GrantedLease lease : leases.copy()) {
            int first = lease.position();
            found |= indexIn(lease, first, queue, offset) >= 0 && settlement.revoke(lease, first, failed);
        }
        return found;
    }

    /**
     * Returns a message's index in a lease, if it belongs to the call that starts at {@code first}, and otherwise -1.
     */
    private static int indexIn(GrantedLease lease, int first, MessageQueue queue, long offset) {
        for (int i = first; i < Math.min(lease.kept(), lease.callEnd(first)); i++) {
            if (lease.message(i).offset() == offset && lease.message(i).queue().equals(queue)) {
                return i;
            }
        }
        return -1;
    }

    /**
     * Makes a dead letter of a message that is running, waits for a retry, or is the first unfinished one of its queue.
     * Returns false if it is finished or dead.
     *
     * @param member the live member whose settings and callback apply, if there is one
     */
    public boolean deadLetter(@Nullable Member member, Progress progress, long offset, String cause) {
        int epoch = progress.epoch();
        LeaseSource source = sources.of(progress);
        Work running = takeFromItsCall(source, offset);
        flush();
        long holdId = store.locked(() -> store.state().held.holdsOf(progress)).idAt(offset);
        GivenUp letter = holdId != 0 ? held(progress, holdId, cause) : queued(progress, offset, running != null, cause);
        if (letter == null) {
            return false;
        }
        try {
            GivenUp counted =
                    running == null ? letter : new GivenUp(letter.message(), running.attempt(), letter.cause());
            return ledger.giveUp(member, progress, epoch, holdId, counted);
        } finally {
            if (source != null && !source.isRetired()) {
                sources.rewind(List.of(source));
                sources.offer(source, null, false);
                sources.openBarriers();
            }
        }
    }

    /** Releases the lease that has a message, and returns the message if a call had it. */
    private @Nullable Work takeFromItsCall(@Nullable LeaseSource source, long offset) {
        for (GrantedLease lease : leases.copy()) {
            int first = lease.position();
            for (int i = first; i < lease.kept(); i++) {
                Work work = lease.work(i);
                if (work.source() == source && work.offset() == offset) {
                    String key = work.message().key();
                    if (i >= lease.callEnd(first)
                            || lease.works(first, i).stream()
                                    .anyMatch(earlier -> lease.holder().isInOrder()
                                            && key != null
                                            && key.equals(earlier.message().key()))) {
                        throw waitsItsTurn(
                                work.message().queue(),
                                offset,
                                lease.message(first).offset());
                    }
                    // If the run has moved on meanwhile, the message is finished, and the next call is left alone.
                    return settlement.revoke(lease, first, Outcome.Released.AS_IT_WAS) ? work : null;
                }
            }
        }
        return null;
    }

    private @Nullable GivenUp held(Progress progress, long holdId, String cause) {
        return store.<@Nullable GivenUp>locked(() -> {
            int slot = store.state().held.find(holdId);
            if (slot < 0 || store.state().held.state(slot) == HeldState.DEAD) {
                return null;
            }
            LogRecord record = store.held().read(slot);
            if (store.state().held.state(slot) == HeldState.PARKED
                    && !store.state().held.isFirstOfItsKey(slot)) {
                throw new IllegalStateException("The message at offset " + record.offset() + " of "
                        + progress.queue.name + " is only parked behind an earlier one with its key");
            }
            return new GivenUp(store.held().copy(record), record.hold().attempts(), Verdict.shorten(cause));
        });
    }

    private @Nullable GivenUp queued(Progress progress, long offset, boolean wasRunning, String cause) {
        MessageFilter filter = group.config().filter(progress.queue.topic.name);
        Ranges unfinished = store.locked(() -> progress.unfinishedBefore(offset + 1));
        List<StoredMessage> itself = unfinished.skip(offset) == offset
                ? List.of()
                : store.reader()
                        .read(progress.queue, offset, offset + 1, filter, 1, 1)
                        .messages();
        if (itself.isEmpty()) {
            return null;
        }
        if (!wasRunning
                && group.config().ordering() != Ordering.NONE
                && offset >= store.locked(() -> progress.queue.topic.orderedLimit(group, progress.queue.id))) {
            // As a dead letter it would park the earlier messages of its key, which are in another queue.
            throw new IllegalStateException("The message at offset " + offset + " of " + progress.queue.name
                    + " holds nothing up: it waits its turn behind the messages from before a resize");
        }
        for (int range = 0; range < unfinished.size() && !wasRunning; range++) {
            List<StoredMessage> earlier = store.reader()
                    .read(
                            progress.queue,
                            unfinished.start(range),
                            Math.min(offset, unfinished.end(range)),
                            filter,
                            1,
                            1)
                    .messages();
            if (!earlier.isEmpty()) {
                throw waitsItsTurn(progress.queue.name, offset, earlier.get(0).offset());
            }
        }
        String key = itself.get(0).key();
        if (!wasRunning && key != null && store.locked(() -> store.state().held.isBlocked(progress, key))) {
            // As a dead letter that blocks nothing, it could be redriven ahead of the held messages of its key.
            throw new IllegalStateException("The message at offset " + offset + " of " + progress.queue.name
                    + " holds nothing up: it waits its turn behind an earlier one with its key");
        }
        Progress.Stall stall = progress.stall();
        int attempts = stall != null && offset < stall.until() ? stall.attempts() : 0;
        return new GivenUp(itself.get(0), attempts, Verdict.shorten(cause));
    }

    private static IllegalStateException waitsItsTurn(MessageQueue queue, long offset, long first) {
        return new IllegalStateException("The message at offset " + offset + " of " + queue
                + " holds nothing up: it waits its turn behind the one at offset " + first);
    }
}
