package io.pocketmq.internal.delivery;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.delivery.Work.Run;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.store.LiveLimits;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.message.StoredMessage;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * {@link Ordering#QUEUE}: one lease at a time, for a run of the queue or for one held message. A message that fails stays at
 * the head of the queue, and is retried there.
 */
final class QueueSource extends LeaseSource {
    private static final int FEW = 32;

    /**
     * The offsets before this belong to a batch that failed and was split, and go in batches of at most
     * {@code splitSize}.
     */
    private long splitUntil;

    private int splitSize;
    private boolean freshWaits;
    private boolean heldWaits;
    private @Nullable String reason;

    QueueSource(LaneCursor cursor, BusyKeys busyKeys, ReadAhead window, LiveLimits limits) {
        super(cursor, Ordering.QUEUE, busyKeys, window, limits);
    }

    @Override
    boolean allowsFresh() {
        if (leased() > 0 || freshWaits) {
            return false;
        }
        Work head = peekFresh();
        Progress.Stall stall = stallAt(head == null ? cursor().next() : head.offset());
        return stall == null || cursor().isDue(stall.due());
    }

    private Progress.@Nullable Stall stallAt(long offset) {
        Progress.Stall stall = cursor().progress().stall();
        return stall != null && offset < stall.until() ? stall : null;
    }

    @Override
    boolean allowsHeld() {
        return leased() == 0 && !heldWaits;
    }

    @Override
    boolean needsRead(int wanted, MemberSpec spec) {
        return freshCount() == 0 && cursor().readLimit() > cursor().next();
    }

    @Override
    Read planRead(Holder holder, int activeLanes) {
        long to = cursor().readLimit();
        int callSize = holder.callSize();
        int calls = stallAt(cursor().next()) != null ? 1 : Math.max(1, READ_MESSAGES / callSize);
        return read(holder, cursor().next(), to, calls * callSize);
    }

    @Override
    void admit(Read read, QueueReader.Slice slice, MemberSpec spec, Filtered filtered) {
        List<StoredMessage> messages = slice.messages();
        Run run = new Run(this, messages, slice.nextOffset(), Run.sum(messages, 0, messages.size()));
        if (run.size() > 1 && stallAt(messages.get(0).offset()) == null) {
            addReady(run);
        } else {
            for (int i = 0; i < run.size(); i++) {
                Progress.Stall stall = stallAt(messages.get(i).offset());
                addReady(run.work(i, stall == null ? 1 : RetryRules.attemptAfter(stall.attempts())));
            }
        }
        keep(run.size(), run.weight());
        filtered.add(
                cursor(),
                read.from() + slice.expired(),
                messages.isEmpty() ? slice.nextOffset() : messages.get(0).offset());
        cursor().moveTo(slice.nextOffset());
    }

    /** Returns the size of the calls in a lease that starts with a message. */
    int callSize(Holder holder, Work first) {
        if (first.isHeld()) {
            return 1;
        }
        return first.offset() < splitUntil ? Math.min(splitSize, holder.callSize()) : holder.callSize();
    }

    /** Returns the most messages in a lease that starts with a message. */
    int leaseSize(Holder holder, Work first) {
        int callSize = callSize(holder, first);
        return holder.style() == Holder.Style.HANDLER && !first.isHeld() && first.offset() >= splitUntil
                ? Math.max(1, runLength() / callSize) * callSize
                : callSize;
    }

    GrantedLease.Lag lag() {
        long unread = cursor().unread();
        return unread > 4L * READ_MESSAGES
                ? GrantedLease.Lag.BACKLOG
                : unread + freshCount() < FEW ? GrantedLease.Lag.NONE : GrantedLease.Lag.SOME;
    }

    /** Limits batches to {@code size} messages for the offsets before {@code until}. */
    void split(long until, int size) {
        splitUntil = until;
        splitSize = size;
    }

    @Override
    void setAside(Work work, @Nullable String why) {
        heldWaits |= work.isHeld();
        freshWaits |= !work.isHeld();
        reason = why;
    }

    @Override
    void resume() {
        freshWaits = false;
        heldWaits = false;
    }

    @Override
    void finished(Work work) {
        reason = null;
    }

    @Override
    void forget(List<Work> stillLeased) {
        resume();
        reason = null;
    }

    @Override
    @Nullable
    String holdsBackBecause() {
        return freshWaits || heldWaits || (leased() == 0 && freshCount() > 0) ? reason : null;
    }
}
