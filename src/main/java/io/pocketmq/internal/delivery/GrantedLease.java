package io.pocketmq.internal.delivery;

import io.pocketmq.internal.delivery.Work.Run;
import io.pocketmq.internal.state.CallCounts;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The right to work on some messages: one call's, or a run of calls in one queue. The messages never change. The holder
 * moves the position from call to call, and whoever ends the lease freezes it, each by compare-and-set.
 *
 * <p>The public methods are the holder's, and take no lock. The others need the group's lock.
 */
public final class GrantedLease {
    static final long NO_DEADLINE = Long.MAX_VALUE;

    private static final Work[] NO_WORKS = {};
    private static final AtomicIntegerFieldUpdater<GrantedLease> POSITION =
            AtomicIntegerFieldUpdater.newUpdater(GrantedLease.class, "position");
    private static final AtomicLongFieldUpdater<GrantedLease> SINCE =
            AtomicLongFieldUpdater.newUpdater(GrantedLease.class, "since");

    /** The thread that is in a handler for a lease. */
    public interface Caller {
        Thread thread();

        /**
         * Returns whether the handler is quick and runs on a watched thread, so that the group's alarm is rung if a
         * call blocks.
         */
        boolean isSupervised();

        /** Called under the group's lock when the lease is revoked. It must not block. */
        void abandon();
    }

    /** How much waited in the lease's queue behind it. */
    public enum Lag {
        /** Next to nothing. */
        NONE,
        /** Some, or that is not known. */
        SOME,
        /** So much that another worker is worth waking, however quick the handler is. */
        BACKLOG
    }

    private final Holder holder;
    private final int size;

    /** The leased messages. Empty if {@code run} holds them instead. */
    private final Work[] works;

    private final @Nullable Run run;
    private final int callSize;
    private final Lag lag;

    /** The index of the current call's first message; or its complement, once the lease has ended. */
    private volatile int position;

    private volatile long since;

    /** When the lease runs out, in the runner's nanoseconds, or 0 for never. */
    private volatile long deadline;

    private volatile boolean stopped;
    private volatile boolean orphaned;

    private @Nullable Caller caller;
    private long grantedNanos;
    private int collected;

    /** The index after the last message that has not been taken back. */
    private int kept;

    private boolean reportedStuck;
    private List<Object> fenced = List.of();
    private @Nullable GrantedLease previous;
    private @Nullable GrantedLease next;

    GrantedLease(Holder holder, Work[] works, int callSize, Lag lag, @Nullable Caller caller) {
        this(holder, works, null, callSize, lag, caller);
    }

    /** Makes the lease of a run, with a call for each message. */
    GrantedLease(Holder holder, Run run, Lag lag, @Nullable Caller caller) {
        this(holder, NO_WORKS, run, 1, lag, caller);
    }

    private GrantedLease(
            Holder holder, Work[] works, @Nullable Run run, int callSize, Lag lag, @Nullable Caller caller) {
        this.holder = holder;
        this.works = works;
        this.run = run;
        this.size = run == null ? works.length : run.size();
        this.kept = size;
        this.callSize = callSize;
        this.lag = lag;
        this.caller = caller;
    }

    public Holder holder() {
        return holder;
    }

    /** Returns the index of the current call's first message. */
    public int position() {
        int at = position;
        return at < 0 ? ~at : at;
    }

    /** Returns the index after the last message of the call that starts at an index. */
    public int callEnd(int first) {
        return first + Math.min(callSize, size - first);
    }

    public int size() {
        return size;
    }

    public StoredMessage message(int index) {
        return run == null ? works[index].message() : run.messages().get(index);
    }

    public int attempt(int index) {
        return run == null ? works[index].attempt() : 1;
    }

    public boolean isHeld(int index) {
        return run == null && works[index].isHeld();
    }

    /** Returns whether a message of the call that starts at an index has expired since the lease was given. */
    public boolean hasExpiredIn(int first) {
        for (int i = callEnd(first) - 1; i >= first; i--) {
            if (source(i).cursor().hasExpired(message(i))) {
                return true;
            }
        }
        return false;
    }

    public Lag lag() {
        return lag;
    }

    /**
     * Starts timing a call. A limit of 0 sets no deadline. Within a run, call this before {@link #finishCall}, so that
     * the next call is never judged by the previous call's deadline.
     */
    public void startClock(long nowNanos, long limitNanos) {
        SINCE.lazySet(this, nowNanos);
        if (limitNanos > 0) {
            deadline = nowNanos + limitNanos;
        }
    }

    /** Reports that the call at an index is done, with nothing to publish. Returns false if the lease was revoked first. */
    public boolean finishCall(int first) {
        return POSITION.compareAndSet(this, first, callEnd(first));
    }

    /** Returns whether another call of the run may start. Ask after {@link #finishCall}. */
    public boolean mayGoOn() {
        return !stopped && holder.isActive();
    }

    public boolean hasEnded() {
        return position < 0;
    }

    @Nullable
    Caller caller() {
        return caller;
    }

    /** Ends the lease if its current call is still the one at an index, and returns whether it did. */
    boolean endAt(int first) {
        return POSITION.compareAndSet(this, first, ~first);
    }

    Work work(int index) {
        return run == null ? works[index] : run.work(index);
    }

    LeaseSource source(int index) {
        return run == null ? works[index].source() : run.source();
    }

    /**
     * Returns the end (exclusive, at most {@code to}) of the messages from index {@code from} whose offsets form one
     * unbroken range.
     */
    int endOfStretch(int from, int to) {
        int after = run == null ? from + 1 : to;
        while (after < to && works[after].offset() == works[after - 1].end()) {
            after++;
        }
        return after;
    }

    long weight(int from, int to) {
        if (run != null) {
            return run.weight(from, to);
        }
        long weight = 0;
        for (int i = from; i < to; i++) {
            weight += works[i].weight();
        }
        return weight;
    }

    List<Work> works(int from, int to) {
        return run == null
                ? Arrays.asList(works).subList(from, to)
                : IntStream.range(from, to).mapToObj(run::work).toList();
    }

    /** Returns the messages of the current call. */
    List<Work> call() {
        int first = position();
        return works(first, Math.min(kept, callEnd(first)));
    }

    /**
     * Returns the messages that their sources still count as leased: those neither passed to the ledger nor taken back.
     */
    List<Work> outstanding() {
        return works(collected, kept);
    }

    int kept() {
        return kept;
    }

    /**
     * Gives up the messages from an index on. The lease must have ended, or have been stopped before its position was
     * read, so that the holder cannot start any of them.
     */
    void keepUpTo(int index) {
        kept = index;
    }

    void granted(long nowNanos) {
        grantedNanos = nowNanos;
    }

    /** Adds an ended lease's calls to the group's statistics. {@code last} holds the outcomes of its final call. */
    void countCalls(CallCounts counts, List<Outcome> last, long nowNanos) {
        boolean failed = false;
        for (int i = 0; i < last.size(); i++) {
            failed |= last.get(i) instanceof Outcome.Retry || last.get(i) instanceof Outcome.Dead;
        }
        int calls = position() / callSize + (last.isEmpty() || last.get(0) instanceof Outcome.Released ? 0 : 1);
        counts.add(calls, calls == 0 ? 0 : nowNanos - grantedNanos, failed);
    }

    long since() {
        return since;
    }

    long deadline() {
        long at = deadline;
        return at == 0 ? NO_DEADLINE : at;
    }

    void setDeadline(long nanos) {
        deadline = nanos;
    }

    /** Has a run end after its current call. */
    void stop() {
        stopped = true;
    }

    /** Notes that the holder could not settle the lease, and will not. It needs no lock and no memory. */
    void orphan() {
        orphaned = true;
    }

    boolean isOrphaned() {
        return orphaned;
    }

    void detachCaller() {
        caller = null;
    }

    /** Returns the index up to which the run's finished calls have been passed to the ledger. */
    int collected() {
        return collected;
    }

    void setCollected(int index) {
        collected = index;
    }

    /** Returns true only the first time. */
    boolean reportStuck() {
        boolean first = !reportedStuck;
        reportedStuck = true;
        return first;
    }

    /**
     * Returns the names that this lease has marked in {@link BusyKeys} because its topic was reset or deleted while it
     * ran, or its call was {@linkplain Work#isOvertaken overtaken}: its queue's id and the keys of its current call.
     */
    List<Object> fenced() {
        return fenced;
    }

    void setFenced(List<Object> names) {
        fenced = names;
    }

    /** A group's open leases, oldest first. Adding and removing one needs no memory, so neither can fail half way. */
    static final class Chain {
        private @Nullable GrantedLease first;
        private @Nullable GrantedLease last;

        boolean isEmpty() {
            return first == null;
        }

        void add(GrantedLease lease) {
            lease.previous = last;
            if (last == null) {
                first = lease;
            } else {
                last.next = lease;
            }
            last = lease;
            lease.holder.countLeases(1);
        }

        void remove(GrantedLease lease) {
            if (lease.previous == null) {
                first = lease.next;
            } else {
                lease.previous.next = lease.next;
            }
            if (lease.next == null) {
                last = lease.previous;
            } else {
                lease.next.previous = lease.previous;
            }
            lease.previous = null;
            lease.next = null;
            lease.holder.countLeases(-1);
        }

        @Nullable
        GrantedLease find(Predicate<GrantedLease> test) {
            GrantedLease lease = first;
            while (lease != null && !test.test(lease)) {
                lease = lease.next;
            }
            return lease;
        }

        List<GrantedLease> copy() {
            List<GrantedLease> all = new ArrayList<>();
            for (GrantedLease lease = first; lease != null; lease = lease.next) {
                all.add(lease);
            }
            return all;
        }
    }
}
