package io.pocketmq.internal.delivery;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.delivery.Work.Run;
import io.pocketmq.internal.run.Job;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Puts a holder's next lease together from the messages that have been read. Used under the group's lock. */
final class Grants {
    private static final long SUSPECT_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    /**
     * The most messages that one search parks or passes over without leasing, so that a long series of them does not
     * hold the group's lock for long.
     */
    private static final int MOST_WITHOUT_A_CALL = 64;

    private final Suspects suspects;
    private final Screening screening;
    private final Sources sources;
    private final Settlement settlement;
    private final Ledger ledger;
    private final Job alarm;
    private final Predicate<Work> mayLease;
    private final List<Work> taken = new ArrayList<>();

    Grants(Suspects suspects, Screening screening, Sources sources, Settlement settlement, Ledger ledger, Job alarm) {
        this.suspects = suspects;
        this.screening = screening;
        this.sources = sources;
        this.settlement = settlement;
        this.ledger = ledger;
        this.alarm = alarm;
        this.mayLease = work -> screening.decide(work) == Screening.Decision.LEASE;
    }

    /** Returns a lease; or null if the rota is empty, if a read has to come first, or if the caller should ask again. */
    @Nullable
    GrantedLease next(Holder holder, Rota rota, GrantedLease.@Nullable Caller caller) {
        try {
            LeaseSource last = fill(holder, rota);
            if (last == null) {
                return null;
            }
            int callSize = taken.size();
            GrantedLease.Lag lag = GrantedLease.Lag.SOME;
            Work[] works;
            rota.remove(last);
            if (last instanceof QueueSource source) {
                callSize = source.callSize(holder, taken.get(0));
                lag = source.lag();
                Run whole = wholeRun(holder, source, callSize);
                if (whole != null) {
                    return new GrantedLease(holder, whole, lag, caller);
                }
                works = runOfQueue(holder, source, callSize);
            } else {
                works = takesRunsOfKeys(holder, caller) ? runOfKeys(last) : taken.toArray(new Work[0]);
                sources.offer(last, holder.seat(), false);
            }
            ledger.markStarted(works);
            return new GrantedLease(holder, works, callSize, lag, caller);
        } finally {
            taken.clear();
        }
    }

    /** Takes the first message of a run, or a whole batch of keys, and returns the source of the last one taken. */
    private @Nullable LeaseSource fill(Holder holder, Rota rota) {
        LeaseSource last = null;
        int wanted = holder.isInOrder() ? 1 : holder.callSize();
        long bytes = 0;
        for (int handled = 0;
                taken.size() < wanted && bytes < holder.spec().prefetchBytes() && handled < MOST_WITHOUT_A_CALL; ) {
            LeaseSource source = rota.next(holder);
            Work work = source == null ? null : peek(source);
            if (source == null || (work == null && source.wantsRead(1, holder.spec()))) {
                break;
            } else if (work == null) {
                rota.remove(source);
                sources.setIdle(source);
                continue;
            }
            Screening.Decision decision = screening.decide(work);
            boolean alone = decision == Screening.Decision.LEASE_ALONE;
            if (decision == Screening.Decision.FOLLOW_RESET
                    || work.maxBatch() <= taken.size()
                    || (alone && !taken.isEmpty())) {
                break;
            } else if (decision == Screening.Decision.LEASE || (alone && suspects.tryIsolate(work))) {
                take(work);
                taken.add(work);
                last = source;
                bytes += work.weight();
                wanted = alone ? 1 : Math.min(wanted, work.maxBatch());
            } else {
                handled++;
                withhold(holder, rota, work, decision);
            }
        }
        return last;
    }

    private static @Nullable Work peek(LeaseSource source) {
        try {
            return source.cursor().isOpen() ? source.peek() : null;
        } catch (PocketMQException | IllegalStateException e) {
            source.cursor().rest(e);
            return null;
        }
    }

    private void take(Work work) {
        LeaseSource source = work.source();
        sources.beforeLease(source.lane());
        source.take(work);
        if (work.key() != null) {
            source.busyKeys().add(work.key());
        }
    }

    /** Deals with a message that no handler gets now. */
    private void withhold(Holder holder, Rota rota, Work work, Screening.Decision decision) {
        LeaseSource source = work.source();
        Outcome outcome = switch (decision) {
            case EXPIRE -> new Outcome.Expired();
            case PARK -> new Outcome.Parked();
            case COUNT_CRASH -> Outcome.Retry.crashed(work.attempt());
            default -> null;
        };
        if (outcome != null || decision == Screening.Decision.FORGET) {
            rota.remove(source);
            take(work);
            if (outcome == null) {
                settlement.forget(work);
            } else {
                settlement.conclude(holder, List.of(work), List.of(outcome), false);
            }
            sources.offer(source, holder.seat(), false);
            sources.openBarriers();
            return;
        }
        source.setAside(work, decision.reason);
        sources.sleep(source);
        if (decision == Screening.Decision.LEASE_ALONE) {
            alarm.wakeIn(SUSPECT_POLL_NANOS);
        }
    }

    /**
     * Takes everything that one read found as a single run, or returns null if any of it needs screening. Expiry needs
     * no check here, since the worker checks it before each call.
     */
    private @Nullable Run wholeRun(Holder holder, QueueSource source, int callSize) {
        Work first = taken.get(0);
        return callSize == 1 && screening.passesAllAfter(first)
                ? source.takeRest(first, source.leaseSize(holder, first))
                : null;
    }

    private Work[] runOfQueue(Holder holder, QueueSource source, int callSize) {
        Work first = taken.get(0);
        if (screening.isWatchedFrom(first)) {
            return run(first, screening.decide(first) == Screening.Decision.LEASE_ALONE ? 1 : callSize, mayLease);
        }
        return run(
                first,
                source.leaseSize(holder, first),
                screening.passesAllAfter(first) ? work -> !work.hasExpired() : mayLease);
    }

    /**
     * Returns whether one lease may cover several calls under {@code KEY} or {@code NONE}. Those calls run one after
     * another, so a blocked one would delay unrelated keys. Only a supervised worker gets such a run, because the rest
     * is taken back if it blocks.
     */
    private static boolean takesRunsOfKeys(Holder holder, GrantedLease.@Nullable Caller caller) {
        return holder.style() == Holder.Style.HANDLER
                && holder.callSize() == 1
                && caller != null
                && caller.isSupervised();
    }

    private Work[] runOfKeys(LeaseSource source) {
        Work first = taken.get(0);
        Work[] run = run(first, first.isHeld() || screening.isWatchedFrom(first) ? 1 : source.runLength(), mayLease);
        for (int i = 1; i < run.length; i++) {
            String key = run[i].key();
            if (key != null) {
                source.busyKeys().add(key);
            }
        }
        return run;
    }

    /**
     * Returns {@code first}, which is already taken, followed by the fresh messages that may join it: {@code most} in
     * all at most.
     */
    private static Work[] run(Work first, int most, Predicate<Work> mayJoin) {
        Work[] run = new Work[Math.min(most, 1 + first.source().freshCount())];
        run[0] = first;
        int length = first.source().takeInto(run, mayJoin);
        return length == run.length ? run : Arrays.copyOf(run, length);
    }
}
