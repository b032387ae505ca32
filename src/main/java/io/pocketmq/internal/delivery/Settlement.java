package io.pocketmq.internal.delivery;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.group.Seat;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Ends leases: applies the rules to what was reported, has the result written, and gives the messages back to their sources. Used under the group's lock. */
final class Settlement {
    /** How a settlement went: whether its first message is acknowledged, or else why nothing could be written. */
    record Result(boolean acknowledged, @Nullable RuntimeException failure) {
        static final Result ACKNOWLEDGED = new Result(true, null);
        static final Result NOT_ACKNOWLEDGED = new Result(false, null);
    }

    private final Commons commons;
    private final Group group;
    private final Ledger ledger;
    private final Sources sources;
    private final GrantedLease.Chain leases;

    Settlement(Commons commons, Group group, Ledger ledger, Sources sources, GrantedLease.Chain leases) {
        this.commons = commons;
        this.group = group;
        this.ledger = ledger;
        this.sources = sources;
        this.leases = leases;
    }

    /** Ends a lease for its holder, unless it has been revoked. */
    Result settle(GrantedLease lease, List<Outcome> reported, boolean failedAsAWhole) {
        int first = lease.position();
        if (!lease.endAt(first)) {
            return Result.NOT_ACKNOWLEDGED;
        }
        leases.remove(lease);
        return end(
                lease,
                reported,
                failedAsAWhole,
                lease.caller() != null ? lease.holder().seat() : null);
    }

    /** Revokes a lease, wherever it has got to. What it has not finished comes again, with no attempt counted. */
    void release(GrantedLease lease) {
        while (!lease.hasEnded()) {
            revoke(lease, lease.position(), Outcome.Released.AS_IT_WAS);
        }
    }

    /** Revokes a lease with one outcome for its current call, if that is still the call at an index. */
    boolean revoke(GrantedLease lease, int first, Outcome outcome) {
        List<Outcome> outcomes = Collections.nCopies(lease.callEnd(first) - first, outcome);
        if (!lease.endAt(first)) {
            return false;
        }
        leases.remove(lease);
        GrantedLease.Caller caller = lease.caller();
        if (caller != null && !lease.isOrphaned()) {
            caller.abandon();
        }
        end(lease, outcomes, true, null);
        // The holder may have been at its concurrency limit, and can now take work from other lanes.
        lease.holder().seat().wake();
        return true;
    }

    /** Passes the calls that a run has finished to the ledger. */
    private void collect(GrantedLease lease) {
        LeaseSource source = lease.source(0);
        int to = lease.position();
        while (lease.collected() < to) {
            int from = lease.collected();
            int after = lease.endOfStretch(from, to);
            long weight = lease.weight(from, after);
            source.drop(after - from, weight);
            lease.setCollected(after);
            gather(source, lease.work(from).offset(), lease.work(after - 1).end(), weight);
            for (int i = from; i < after && source.ordering() == Ordering.KEY; i++) {
                if (!source.isRetired()) {
                    source.finished(lease.work(i));
                }
                free(source, lease.work(i).key());
            }
        }
    }

    /**
     * Collects the finished calls of a lease that is still open, so that their offsets can be written and their keys
     * are freed.
     */
    void collectRunning(GrantedLease lease) {
        if (lease.collected() < lease.position()) {
            collect(lease);
            sources.offer(lease.source(0), null, false);
        }
    }

    /** Takes back what a run of keys has not started, since its current call may take long. */
    void cutShort(GrantedLease lease) {
        if (!lease.holder().isInOrder() && lease.callEnd(0) < lease.kept()) {
            // Stop first, and then read the position. The holder advances the position and then checks for a stop, so
            // it can start no call beyond the position read here.
            lease.stop();
            putBackFrom(lease, lease.callEnd(lease.position()));
            sources.offer(lease.source(0), null, false);
        }
    }

    private void putBackFrom(GrantedLease lease, int index) {
        for (int i = lease.kept() - 1; i >= index; i--) {
            Work work = lease.work(i);
            lease.keepUpTo(i);
            work.source().putBack(work, true);
            free(work.source(), work.key());
        }
    }

    private void gather(LeaseSource source, long from, long to, long weight) {
        if (!source.isRetired()) {
            ledger.gather(source.cursor(), from, to, weight);
        }
    }

    private Result end(GrantedLease lease, List<Outcome> reported, boolean failedAsAWhole, @Nullable Seat awake) {
        Holder holder = lease.holder();
        int first = lease.position();
        int after = lease.callEnd(first);
        LeaseSource source = lease.source(first);
        lease.countCalls(group.calls(), reported, commons.store().runner().nanos());
        collect(lease);
        putBackFrom(lease, after);
        source.ran(after, lease.size());
        if (!lease.fenced().isEmpty()) {
            lease.fenced().forEach(name -> free(source, name));
        }
        Result result = Result.NOT_ACKNOWLEDGED;
        // After cutShort, the holder may have advanced to a call whose messages were already taken back. That call has
        // nothing to settle.
        if (first < lease.kept()) {
            if (after - first == 1 && isPlain(holder, lease.work(first), reported.get(0))) {
                acknowledge(lease.work(first));
                result = Result.ACKNOWLEDGED;
            } else {
                result = conclude(holder, lease.works(first, after), reported, failedAsAWhole);
            }
        }
        for (int i = first; i < after; i++) {
            LeaseSource touched = lease.source(i);
            if (i == first || touched != lease.source(i - 1)) {
                sources.offer(touched, awake, false);
                sources.afterLease(holder.seat(), touched.lane());
            }
        }
        sources.openBarriers();
        return result;
    }

    /**
     * Returns whether an outcome can be gathered and written later. A receiver's acknowledgement cannot, because
     * {@code ack()} tells the caller that it has been written.
     */
    private boolean isPlain(Holder holder, Work work, Outcome outcome) {
        return (holder.isPush() || outcome instanceof Outcome.Expired) && ledger.isPlain(work, outcome);
    }

    private void acknowledge(Work work) {
        LeaseSource source = work.source();
        gather(source, work.offset(), work.end(), work.weight());
        source.drop(work);
        source.cursor().recovered();
        free(source, work.key());
    }

    /** Lets go of an overtaken message. Its offset is not acknowledged, so it stays counted as lost. */
    void forget(Work work) {
        LeaseSource source = work.source();
        gather(source, source.cursor().progress().committed(), work.end(), 0);
        source.drop(work);
        free(source, work.key());
    }

    private void free(LeaseSource source, @Nullable Object name) {
        if (name != null && source.busyKeys().remove(name)) {
            sources.wakeSleepers();
        }
    }

    /** Records what came of messages that were taken from their sources. The caller then offers those sources. */
    Result conclude(Holder holder, List<Work> works, List<Outcome> reported, boolean failedAsAWhole) {
        List<Outcome> prepared = new ArrayList<>(reported.size());
        try {
            for (Outcome outcome : reported) {
                Outcome ready = ledger.prepare(outcome);
                boolean failed = ready instanceof Outcome.Retry || ready instanceof Outcome.Dead;
                prepared.add(failed && holder.style() == Holder.Style.SUBSCRIBER ? Outcome.Done.PLAIN : ready);
            }
        } catch (RuntimeException e) {
            return postpone(holder, works, e);
        }
        List<Outcome> decided =
                holder.rules(group.config()).decide(prepared, i -> works.get(i).attempt(), failedAsAWhole);
        if (holder.isInOrder()) {
            return concludeInLane(holder, works, decided);
        }
        // Go backwards, so that messages which are each put back at the front end up in their original order.
        for (int i = works.size() - 1; i >= 0; i--) {
            if (decided.get(i) instanceof Outcome.Released) {
                concludeInLane(holder, List.of(works.get(i)), List.of(decided.get(i)));
            }
        }
        Result result = Result.NOT_ACKNOWLEDGED;
        for (int i = 0; i < works.size(); i++) {
            if (!(decided.get(i) instanceof Outcome.Released)) {
                result = concludeInLane(holder, List.of(works.get(i)), List.of(decided.get(i)));
            }
        }
        return result;
    }

    private Result concludeInLane(Holder holder, List<Work> works, List<Outcome> decided) {
        LeaseSource source = works.get(0).source();
        List<Outcome> outcomes = new ArrayList<>(decided);
        RuntimeException refusal = null;
        boolean writes = false;
        for (int i = 0; i < works.size(); i++) {
            Work work = works.get(i);
            if (needsNewHold(work, outcomes.get(i)) && !source.mayHold()) {
                outcomes.set(i, Outcome.Released.AS_IT_WAS);
                source.waitForRoomToHold();
                refusal = new StoreFullException(source.lane().queue().name + " " + Screening.HELD_AT_CAP);
            }
            Outcome outcome = outcomes.get(i);
            if (outcome instanceof Outcome.Expired && !work.isHeld()) {
                source.cursor().passOver(work.offset());
            }
            writes |= outcome instanceof Outcome.Released ? ledger.isMarked(work) : !isPlain(holder, work, outcome);
        }
        boolean marked = works.size() == 1 && ledger.isMarked(works.get(0));
        boolean counted = !source.isRetired();
        try {
            if (writes) {
                Ledger.Recorded recorded = ledger.record(holder.member(), source.cursor(), works, outcomes);
                counted = recorded == Ledger.Recorded.WRITTEN;
                if (recorded == Ledger.Recorded.KEY_IS_FREE) {
                    outcomes.set(0, Outcome.Released.AS_IT_WAS);
                }
            }
        } catch (RuntimeException e) {
            ledger.markStopped(works);
            rest(works, e);
            return new Result(false, e);
        } finally {
            if (marked) {
                commons.suspects().endIsolation(works.get(0));
                sources.wakeSleepers();
            }
        }
        giveBack(works, outcomes, writes);
        return new Result(counted && outcomes.get(0) instanceof Outcome.Done, refusal);
    }

    private static boolean needsNewHold(Work work, Outcome outcome) {
        return !work.isHeld()
                && !work.source().isRetired()
                && (outcome instanceof Outcome.Dead
                        || (outcome instanceof Outcome.Retry && !Ledger.retriesInPlace(work, outcome)));
    }

    private void giveBack(List<Work> works, List<Outcome> outcomes, boolean written) {
        LeaseSource source = works.get(0).source();
        boolean stalled = false;
        for (int i = works.size() - 1; i >= 0; i--) {
            Work work = works.get(i);
            if (outcomes.get(i) instanceof Outcome.Released released) {
                source.putBack(work.inBatchesOf(released.maxBatch()), true);
                if (source instanceof QueueSource queue && released.maxBatch() < works.size()) {
                    queue.split(works.get(works.size() - 1).offset() + 1, released.maxBatch());
                }
            } else {
                stalled |= Ledger.retriesInPlace(work, outcomes.get(i));
                if (!written) {
                    gather(source, work.offset(), work.end(), work.weight());
                }
                source.drop(work);
                source.cursor().recovered();
                unclaim(work);
                if (work.isHeld() && outcomes.get(i) instanceof Outcome.Retry) {
                    // Only now, because a pass puts off a message that is still claimed.
                    ledger.expectExpiry(work);
                }
            }
            free(source, work.key());
        }
        if (stalled && !source.isRetired()) {
            // The failed message is read again when its retry is due, with the new attempt number. Until then the lane
            // keeps nothing in memory.
            source.rewind(List.of(), ledger.unwritten(source.cursor()));
        }
    }

    private void unclaim(Work work) {
        LeaseSource source = work.source();
        if (work.isHeld() && !source.isRetired()) {
            Progress next =
                    source.cursor().unclaim(work.holdId(), work.message().key());
            if (next != source.lane().progress()) {
                sources.offer(next);
            }
        }
    }

    /**
     * Releases messages with no attempt counted, and rests their lanes, after a failure of the store and not of the
     * handler.
     */
    private Result postpone(Holder holder, List<Work> works, RuntimeException cause) {
        works.forEach(work -> work.source().cursor().rest(cause));
        conclude(holder, works, Collections.nCopies(works.size(), Outcome.Released.AS_IT_WAS), false);
        return new Result(false, cause);
    }

    private void rest(List<Work> works, RuntimeException cause) {
        LeaseSource source = works.get(0).source();
        source.cursor().rest(cause);
        for (int i = works.size() - 1; i >= 0; i--) {
            source.putBack(works.get(i), false);
            free(source, works.get(i).key());
        }
    }
}
