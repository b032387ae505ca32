package io.pocketmq.internal.state;

import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.internal.log.HeldState;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * How far one group has got in one queue. The volatile fields may be read without the append lock, which guards the rest.
 */
public final class Progress {
    /** Messages that are being retried in place: those from the committed offset up to {@code until}. */
    public record Stall(long until, int attempts, long due, String cause) {
        void encode(Encoder out) {
            out.putLong(until).putInt(attempts).putLong(due).putText(cause);
        }

        static Stall decode(Decoder in) {
            return new Stall(in.getLong(), in.getInt(), in.getLong(), in.getText());
        }
    }

    /** With more runs of expired offsets than this, the oldest are joined into one. */
    private static final int EXPIRED_RUNS = 1024;

    public final Group group;
    public final QueueState queue;

    /** The offsets above the committed one that are finished. Each gap is in flight, or waits for its key. */
    final Ranges finished = new Ranges();

    /** How many of the queue's messages the group holds, by state code. */
    final int[] held = new int[HeldState.BY_CODE.size()];

    /** The slot of one held message, from which a ring leads to the others; or -1. */
    int anyHeld = -1;

    /** The held messages that only time keeps from a handler. */
    @Nullable
    SlotHeap ready;

    volatile long committed;
    volatile @Nullable Stall stall;
    volatile long nextHeldDue = Long.MAX_VALUE;
    volatile boolean following;
    volatile int gaps;
    long lost;
    long expired;

    /** The offsets that were passed over because of a time to live. */
    final Ranges passedOver = new Ranges();

    /** Counts resets. Work that began under an older epoch is dropped before it reaches the log, so it is not stored. */
    private final AtomicInteger epoch = new AtomicInteger();

    Progress(Group group, QueueState queue) {
        this.group = group;
        this.queue = queue;
        this.committed = queue.min;
    }

    /** Returns the lowest offset that is neither finished nor held. */
    public long committed() {
        return committed;
    }

    public int epoch() {
        return epoch.get();
    }

    public @Nullable Stall stall() {
        return stall;
    }

    /** Returns when a held message can next be delivered, or {@link Long#MAX_VALUE}. */
    public long nextHeldDue() {
        return nextHeldDue;
    }

    /** Returns whether retention waits for this progress. The offsets of a topic that was unsubscribed are only kept. */
    public boolean isFollowing() {
        return following;
    }

    /** Returns about how many runs of unfinished offsets lie between finished ones. */
    public int gaps() {
        return gaps;
    }

    /** Returns whether an offset is finished or held. */
    public boolean isFinished(long offset) {
        return offset < committed || finished.skip(offset) > offset;
    }

    public long lost() {
        return lost;
    }

    public long expired() {
        return expired;
    }

    /**
     * Returns whether a finished offset was passed over because of a time to live.
     *
     * @param mayHaveBeen the answer for one in runs that have been joined
     */
    public boolean wasPassedOver(long offset, boolean mayHaveBeen) {
        return passedOver.skip(offset) > offset
                && (mayHaveBeen || passedOver.size() < EXPIRED_RUNS || offset >= passedOver.end(0));
    }

    void passOver(long count, Ranges offsets) {
        expired += count;
        passedOver.addAll(offsets);
        if (passedOver.size() > EXPIRED_RUNS) {
            passedOver.add(passedOver.start(0), passedOver.end(passedOver.size() - EXPIRED_RUNS));
        }
    }

    public int held(HeldState state) {
        return held[state.code];
    }

    public int heldInAll() {
        return Arrays.stream(held).sum();
    }

    /** Returns every finished offset, including those below the committed one. */
    public Ranges copyFinished() {
        Ranges copy = new Ranges();
        copy.add(0, committed);
        copy.addAll(finished);
        return copy;
    }

    /** Returns the offsets before one that are not finished. */
    public Ranges unfinishedBefore(long end) {
        Ranges gaps = new Ranges();
        for (long from = committed; from < end; ) {
            long to = Math.min(end, finished.next(from));
            gaps.add(from, to);
            from = finished.skip(to);
        }
        return gaps;
    }

    void acknowledge(long from, long to) {
        // An offset is acknowledged once, so one that is already passed was counted lost or expired meanwhile.
        long counted = Math.max(0, Math.min(to, committed) - from);
        if (counted > 0) {
            long asExpired = passedOver.countBelow(from + counted) - passedOver.countBelow(from);
            long asLost = Math.min(lost, counted - asExpired);
            lost -= asLost;
            expired = Math.max(0, expired - (counted - asLost));
        }
        group.consumed.addAndGet(to - from);
        finished.add(from, to);
        advance(committed);
    }

    /** Moves past offsets that retention has deleted, for lack of room or because of the topic's time to live. */
    void moveOn(long min, boolean outlived) {
        if (committed < min) {
            Ranges missed = following ? unfinishedBefore(min) : new Ranges();
            if (outlived) {
                passOver(missed.countBelow(min), missed);
            } else {
                lost += missed.countBelow(min);
            }
            advance(min);
        }
    }

    private void advance(long from) {
        long next = finished.skip(from);
        finished.removeBelow(next);
        Stall current = stall;
        if (current != null && next >= current.until()) {
            stall = null;
        }
        gaps = finished.size();
        committed = next;
    }

    void reset(long offset) {
        finished.clear();
        passedOver.removeFrom(Math.max(offset, queue.min));
        stall = null;
        committed = Math.max(offset, queue.min);
        invalidate();
    }

    /** Makes a live group drop what it has read ahead of this queue, and read it again. */
    public void invalidate() {
        epoch.incrementAndGet();
        group.resets.incrementAndGet();
    }
}
