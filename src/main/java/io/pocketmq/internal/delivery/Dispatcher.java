package io.pocketmq.internal.delivery;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.group.LiveGroup;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.internal.store.Store;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiPredicate;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Gives out one live group's leases, and takes them back from any thread. It is the way in to this package: every call
 * takes the group's lock and catches up first, and the package's comment explains the protocol. Thread-safe.
 */
public final class Dispatcher {
    /**
     * One {@link #acquire} gives up after scanning about this many offsets. Each pass of its loop counts as
     * {@link #STEP_EFFORT} more.
     */
    static final int EFFORT = 1 << 12;

    static final int STEP_EFFORT = 16;

    private static final long BUSY_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long REPAIR_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Store store;
    private final LiveGroup group;
    private final ReentrantLock lock;
    private final Job alarm;
    private final OffsetBudget.Account offsetBudget;
    private final Runnable markDamaged;
    private final LeaseSource.Filtered filtered;

    @GuardedBy("lock")
    private final GrantedLease.Chain leases = new GrantedLease.Chain();

    @GuardedBy("lock")
    private final Ledger ledger;

    @GuardedBy("lock")
    private final Sources sources;

    @GuardedBy("lock")
    private final Settlement settlement;

    @GuardedBy("lock")
    private final Grants grants;

    @GuardedBy("lock")
    private final Supervision supervision;

    /**
     * Makes the dispatcher of a group.
     *
     * @param afterAlarm runs outside the lock after each run of the group's alarm, since the alarm may have ended
     *     leases
     */
    public Dispatcher(Commons commons, LiveGroup group, Runnable afterAlarm) {
        this.store = commons.store();
        this.group = group;
        this.lock = group.lock();
        this.alarm = store.runner().schedule(Runner.Track.TIMER, Step.once("watch a group", () -> {
            onAlarm();
            afterAlarm.run();
        }));
        Group state = group.state();
        Ledger writer = new Ledger(commons, state, group.callbacks());
        this.ledger = writer;
        this.filtered = (cursor, from, to) -> writer.gather(cursor, from, to, 0);
        this.offsetBudget = commons.offsets().newAccount();
        Sources made = new Sources(store, group, ledger, leases, alarm, commons.readAhead(), offsetBudget);
        this.sources = made;
        this.markDamaged = made::markDamaged;
        this.settlement = new Settlement(commons, state, ledger, sources, leases);
        Screening screening = new Screening(store, state, sources, commons.suspects());
        this.grants = new Grants(commons.suspects(), screening, sources, settlement, ledger, alarm);
        this.supervision = new Supervision(store, state, ledger, sources, settlement, leases, alarm);
    }

    /**
     * Leases a holder's next messages. If it returns null and there may be more to find, the holder's seat is woken.
     *
     * @param caller the thread that will call a handler, if one will
     * @param nowNanos roughly the current time. The lease is timed from it, unless the holder restarts the clock
     * @param limitNanos how long the lease lasts, or 0 for no limit
     */
    public @Nullable GrantedLease acquire(
            Holder holder, GrantedLease.@Nullable Caller caller, long nowNanos, long limitNanos) {
        try {
            return readAndGrant(holder, caller, nowNanos, limitNanos);
        } catch (Throwable e) {
            // Even taking the lock can throw OutOfMemoryError. A read that was begun would then never be ended, and its
            // lane would never be read again, so force a rebuild.
            damaged();
            throw e;
        }
    }

    private @Nullable GrantedLease readAndGrant(
            Holder holder, GrantedLease.@Nullable Caller caller, long nowNanos, long limitNanos) {
        LeaseSource.Read read = null;
        QueueReader.Slice slice = null;
        Throwable unreadable = null;
        for (int effort = 0; ; effort += STEP_EFFORT) {
            lock.lock();
            try {
                sources.catchUp();
                if (read != null) {
                    effort += admit(holder, read, slice, unreadable);
                }
                Rota rota = holder.canTakeMore() && group.isOpen() ? sources.rota(holder.seat()) : null;
                LeaseSource source = rota == null || effort >= EFFORT ? null : rota.nextToRead(holder);
                read = rota == null || source == null ? null : beginRead(holder, rota, source);
                GrantedLease lease = rota == null || read != null ? null : grants.next(holder, rota, caller);
                boolean more = rota != null && rota.size() > 0;
                if (read == null && (lease != null || !more || effort >= EFFORT)) {
                    endAcquire(holder, lease, more, nowNanos, limitNanos);
                    return lease;
                }
            } catch (Throwable e) {
                damaged();
                throw e;
            } finally {
                lock.unlock();
            }
            try {
                unreadable = null;
                slice = read == null ? null : read.run(store.reader());
            } catch (RuntimeException | Error e) {
                slice = null;
                unreadable = e;
            }
        }
    }

    private static LeaseSource.Read beginRead(Holder holder, Rota rota, LeaseSource source) {
        int activeLanes = rota.size();
        rota.remove(source);
        return source.beginRead(holder, activeLanes);
    }

    /** Hands the result of a read to its source, and returns how many offsets the read covered. */
    @GuardedBy("lock")
    private int admit(
            Holder holder, LeaseSource.Read read, QueueReader.@Nullable Slice slice, @Nullable Throwable unreadable) {
        LeaseSource source = read.source();
        if (unreadable instanceof Error error) {
            throw error;
        } else if (!source.endRead(read)) {
            return 0;
        } else if (slice == null) {
            source.cursor().rest(Objects.requireNonNull(unreadable));
        } else {
            source.admit(read, slice, holder.spec(), filtered);
        }
        sources.offer(
                source,
                holder.canTakeMore() ? holder.seat() : null,
                sources.rota(holder.seat()).keepsPlaceAfterRead(source));
        return slice == null ? 0 : (int) Math.min(EFFORT, slice.nextOffset() - read.from());
    }

    /**
     * Finishes an {@link #acquire}. The lease is registered last, so that a failure here cannot leave a registered
     * lease that its holder never received.
     */
    @GuardedBy("lock")
    private void endAcquire(Holder holder, @Nullable GrantedLease lease, boolean more, long nowNanos, long limitNanos) {
        if (ledger.isDue(nowNanos)) {
            ledger.flush();
            sources.openBarriers();
        }
        group.announce();
        if (more && (lease == null || holder.concurrency() > 1)) {
            holder.seat().wake();
        }
        if (lease != null) {
            lease.granted(store.runner().nanos());
            lease.startClock(nowNanos, limitNanos);
            if (limitNanos > 0) {
                // A push member's worker sets the alarm when a call may be slow. A receiver has no worker, so set it
                // here, early enough to log the lease if it becomes stuck.
                alarm.wakeIn(
                        holder.isPush()
                                ? limitNanos
                                : Math.min(limitNanos, holder.spec().stuckNanos()));
            }
            leases.add(lease);
        }
    }

    /**
     * Notes that an error interrupted a change. The next thread to take the lock rebuilds the sources, and the alarm is
     * set so that some thread will. It needs no lock.
     */
    private void damaged() {
        markDamaged.run();
        alarm.wakeIn(REPAIR_NANOS);
    }

    /**
     * Ends a lease with an outcome for each message of its current call. It does nothing to a lease that was revoked.
     *
     * @param failedAsAWhole whether the call threw
     * @return whether the call's message is acknowledged, for a receiver
     * @throws RuntimeException to a receiver, if the outcome could not be written. The message comes again
     */
    public boolean settle(GrantedLease lease, List<Outcome> outcomes, boolean failedAsAWhole) {
        Settlement.Result result;
        lock.lock();
        try {
            sources.catchUp();
            if (!lease.holder().isPush()) {
                supervision.expire(lease, store.runner().nanos());
            }
            result = settlement.settle(lease, outcomes, failedAsAWhole);
            if (lease.caller() == null) {
                goOnWithoutCaller(lease.holder());
            }
            group.announce();
        } catch (Throwable e) {
            damaged();
            throw e;
        } finally {
            lock.unlock();
        }
        if (result.failure() != null && !lease.holder().isPush()) {
            throw result.failure();
        }
        return result.acknowledged();
    }

    /**
     * Follows the settlement of a receiver's or an asynchronous lease, after which no worker returns to look for more.
     * Wakes the seat if it has work, and otherwise writes the gathered acknowledgements, as an idle worker would.
     */
    @GuardedBy("lock")
    private void goOnWithoutCaller(Holder holder) {
        if (holder.isActive() && sources.rota(holder.seat()).size() > 0) {
            holder.seat().wake();
        } else {
            ledger.flush();
            sources.openBarriers();
        }
    }

    /** Ends a lease, so that its current call's messages come again with no attempt counted. */
    public void release(GrantedLease lease) {
        int first = lease.position();
        settle(lease, Collections.nCopies(lease.callEnd(first) - first, Outcome.Released.AS_IT_WAS), false);
    }

    /** Releases a lease whose call failed for lack of room in the store, and rests its lanes. */
    public void postpone(GrantedLease lease, StoreFullException cause) {
        lock.lock();
        try {
            if (!lease.hasEnded()) {
                lease.call().forEach(work -> work.source().cursor().rest(cause));
            }
            release(lease);
        } finally {
            lock.unlock();
        }
    }

    /**
     * Asks the alarm to release a lease that its holder failed to settle. It takes no lock and allocates nothing, so it
     * is safe in a full heap.
     */
    public void orphan(GrantedLease lease) {
        lease.orphan();
        alarm.wakeIn(REPAIR_NANOS);
    }

    /** Notes that the thread which started an asynchronous call has left it, so that revoking it interrupts nobody. */
    public void detachCaller(GrantedLease lease) {
        lock.lock();
        try {
            lease.detachCaller();
        } finally {
            lock.unlock();
        }
    }

    /** Makes a lease last for a time from now, but not beyond its holder's timeout, and returns false if it is lost. */
    public boolean extend(GrantedLease lease, long nanos) {
        return locked(parts -> {
            long now = store.runner().nanos();
            parts.supervision().expire(lease, now);
            if (lease.hasEnded() || lease.source(0).isRetired()) {
                // The receiver is about to be told that the lease is lost, and will then never settle it, so release it
                // here.
                parts.settlement().release(lease);
                return false;
            }
            long allowed = lease.holder().withinTimeout(nanos, now - lease.since());
            lease.setDeadline(now + allowed);
            alarm.wakeIn(allowed);
            return true;
        });
    }

    /**
     * Sets the alarm to run soon, because a call may be slow. The acknowledgements of earlier calls are then written
     * without waiting for that call.
     */
    public void watchSoon() {
        alarm.wakeIn(Ledger.GATHER_NANOS);
    }

    /**
     * Runs the alarm now, because a call has blocked. The alarm takes back the rest of a run of keys, for other workers
     * to have.
     */
    public void watchNow() {
        alarm.wake();
    }

    /** Writes the acknowledgements of all finished calls, including those of leases that are still open. */
    public void flush() {
        locked(parts -> {
            parts.supervision().flush();
            return true;
        });
    }

    /**
     * Writes only the acknowledgements that the ledger already has. Unlike {@link #flush()}, it does not collect from
     * open leases. For a thread that has run out of work.
     */
    public void flushGathered() {
        locked(parts -> {
            parts.ledger().flush();
            parts.sources().openBarriers();
            return true;
        });
    }

    /**
     * Runs on the timer thread, which the whole store shares. So if the group's lock is taken, it tries again later
     * instead of waiting.
     */
    private void onAlarm() {
        if (!lock.tryLock()) {
            alarm.wakeIn(BUSY_NANOS);
            return;
        }
        try {
            locked(parts -> {
                parts.supervision().look();
                return true;
            });
        } finally {
            lock.unlock();
        }
    }

    /**
     * Returns the open leases that pass a test. The test is given the lease's holder, and the thread that is in its
     * handler or else null.
     */
    public List<GrantedLease> leases(BiPredicate<Holder, @Nullable Thread> test) {
        return locked(parts -> parts.leases().copy().stream()
                .filter(lease -> {
                    GrantedLease.Caller caller = lease.caller();
                    return test.test(lease.holder(), caller == null ? null : caller.thread());
                })
                .toList());
    }

    /** Takes leases back, with no attempt counted, and abandons their calls. */
    public void revoke(List<GrantedLease> some) {
        locked(parts -> {
            for (GrantedLease lease : some) {
                parts.settlement().release(lease);
            }
            return true;
        });
    }

    /** Makes a change to the group's members, and moves the lanes that can move. */
    public void changeMembers(Runnable change) {
        locked(parts -> {
            change.run();
            Polls.forgetClosed(parts.sources(), group);
            parts.sources().catchUp();
            return true;
        });
    }

    /** Does something for a report or an operator, under the lock. */
    public <T> T supervise(Function<Supervision, T> work) {
        return locked(parts -> work.apply(parts.supervision()));
    }

    /** Does something for a pull member, under the lock. */
    public <T> T pull(Holder holder, Function<Polls, T> work) {
        return locked(parts -> work.apply(new Polls(store, group, parts.ledger(), parts.sources(), holder)));
    }

    /** Ends the alarm and gives up the group's part of the heap, once the group has no member and no lease. */
    public void close() {
        alarm.cancel();
        offsetBudget.close();
    }

    /** The guarded objects, for code that {@link #locked} runs. */
    private record Parts(
            GrantedLease.Chain leases,
            Ledger ledger,
            Sources sources,
            Settlement settlement,
            Supervision supervision) {}

    /**
     * Runs work under the lock. The three exception types that refuse a call are thrown before anything changes, so
     * they need no rebuild. Any other failure does.
     */
    private <T> T locked(Function<Parts, T> work) {
        lock.lock();
        try {
            sources.catchUp();
            T result = work.apply(new Parts(leases, ledger, sources, settlement, supervision));
            group.announce();
            return result;
        } catch (PocketMQException | IllegalArgumentException | IllegalStateException e) {
            throw e;
        } catch (Throwable e) {
            damaged();
            throw e;
        } finally {
            lock.unlock();
        }
    }
}
