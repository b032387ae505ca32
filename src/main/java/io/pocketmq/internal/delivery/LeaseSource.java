package io.pocketmq.internal.delivery;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.delivery.Work.Run;
import io.pocketmq.internal.group.Lane;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.store.LiveLimits;
import io.pocketmq.internal.store.QueueReader;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The messages of one lane that have been read and may be leased, and the order in which they go. Messages from the
 * queue, called <em>fresh</em>, take turns with held ones that are due. Guarded by the group's lock.
 */
abstract class LeaseSource {
    static final int READ_MESSAGES = 256;
    private static final long READ_BYTES = 1 << 20;

    /** Offsets to read outside the lock. The result is of no use if the source has been rewound meanwhile. */
    record Read(LeaseSource source, long from, long to, int maxMessages, long maxBytes, int callSize) {
        QueueReader.Slice run(QueueReader reader) {
            LaneCursor cursor = source.cursor();
            return reader.readForGroup(
                    cursor.progress().queue, from, to, cursor.filter(), maxMessages, maxBytes, callSize);
        }
    }

    /** Receives the ranges of offsets that the filter rejected, so that they can be acknowledged. */
    interface Filtered {
        void add(LaneCursor cursor, long from, long to);
    }

    private final LaneCursor cursor;
    private final Ordering ordering;
    private final BusyKeys busyKeys;
    private final ReadAhead window;
    private final LiveLimits limits;
    private final FreshMessages fresh = new FreshMessages();
    private final ArrayDeque<Work> claimed = new ArrayDeque<>(1);

    /** This source's share of the group's read-ahead window: the messages that it has read and not leased. */
    private int keptMessages;

    private long keptBytes;
    private int leased;

    /**
     * The most messages in the next run. It shrinks to what the last run got through, and doubles after a complete run,
     * so that few messages are leased only to be put back.
     */
    private int runLength = READ_MESSAGES;

    private boolean heldLast;
    private boolean needsHold;
    private boolean retired;
    private @Nullable Read reading;

    /** The rota that it is in, if any. An entry in another rota is left over from before a hand-over. */
    private @Nullable Object queuedIn;

    LeaseSource(LaneCursor cursor, Ordering ordering, BusyKeys busyKeys, ReadAhead window, LiveLimits limits) {
        this.cursor = cursor;
        this.ordering = ordering;
        this.busyKeys = busyKeys;
        this.window = window;
        this.limits = limits;
    }

    /** Returns whether the ordering lets a fresh message go now. It is asked before one is read, too. */
    abstract boolean allowsFresh();

    abstract boolean allowsHeld();

    /** Returns whether the queue should be read now, to fill a call of {@code wanted} messages. */
    abstract boolean needsRead(int wanted, MemberSpec spec);

    /**
     * Chooses the offsets to read. {@code activeLanes} is how many of the seat's lanes have work, including this one.
     */
    abstract Read planRead(Holder holder, int activeLanes);

    abstract void admit(Read read, QueueReader.Slice slice, MemberSpec spec, Filtered filtered);

    /** Puts the message that {@link #peek} gave out of the way, until {@link #resume}. */
    abstract void setAside(Work work, @Nullable String reason);

    /** Lets what was set aside be looked at again. */
    abstract void resume();

    /** Called when a leased message is finished or has become held, so that it will not come from the queue again. */
    abstract void finished(Work work);

    /** Forgets everything that has been read, except the messages that are still leased. */
    abstract void forget(List<Work> stillLeased);

    /** Says why messages are held back, if that is worth an operator's attention. */
    abstract @Nullable String holdsBackBecause();

    final LaneCursor cursor() {
        return cursor;
    }

    final Lane lane() {
        return cursor.lane();
    }

    final Ordering ordering() {
        return ordering;
    }

    final BusyKeys busyKeys() {
        return busyKeys;
    }

    final ReadAhead window() {
        return window;
    }

    final int leased() {
        return leased;
    }

    final int freshCount() {
        return fresh.size();
    }

    final boolean isQueuedIn(@Nullable Object rota) {
        return Objects.equals(queuedIn, rota);
    }

    final void setQueuedIn(@Nullable Object rota) {
        queuedIn = rota;
    }

    /**
     * Returns whether the source has something to lease or to read. If not, the check has armed the doorbell or set the
     * alarm, as needed to learn of new work.
     */
    final boolean hasWork(MemberSpec spec) {
        return cursor.isOpen() && (isFreshReady() || isHeldReady() || wantsRead(1, spec));
    }

    final boolean wantsRead(int wanted, MemberSpec spec) {
        return reading == null && needsRead(wanted, spec) && isFreshAllowed() && cursor.isOpen();
    }

    private boolean isFreshAllowed() {
        needsHold = needsHold && !mayHold();
        return !needsHold && allowsFresh();
    }

    private boolean isFreshReady() {
        return fresh.size() > 0 && isFreshAllowed();
    }

    private boolean isHeldReady() {
        return allowsHeld()
                && (!claimed.isEmpty() || cursor.isDue(cursor.progress().nextHeldDue()));
    }

    /** Starts a read, and reserves the most bytes that it may return in the window until {@link #endRead}. */
    final Read beginRead(Holder holder, int activeLanes) {
        Read read = planRead(holder, activeLanes);
        reading = read;
        keep(0, read.maxBytes());
        return read;
    }

    /**
     * Plans a read of at most {@code messages}, cut to fit the window. One message is always allowed, even if the
     * window is full.
     */
    final Read read(Holder holder, long from, long to, int messages) {
        MemberSpec spec = holder.spec();
        long bytes = holder.callSize() == 1 ? READ_BYTES : spec.prefetchBytes() / Math.min(4, holder.concurrency());
        return new Read(
                this,
                from,
                to,
                Math.max(1, Math.min(messages, window.roomInMessages(spec))),
                Math.max(1, Math.min(Math.min(bytes, Integer.MAX_VALUE), window.roomInBytes(spec))),
                holder.callSize());
    }

    /** Ends a read, and returns whether its result is still wanted. */
    @SuppressWarnings("ReferenceEquality") // An equal read may have begun since a rewind.
    final boolean endRead(Read read) {
        if (reading != read) {
            return false;
        }
        reading = null;
        keep(0, -read.maxBytes());
        return true;
    }

    /** Counts messages into the window, or out of it. */
    final void keep(int messages, long bytes) {
        keptMessages += messages;
        keptBytes += bytes;
        window.add(messages, bytes);
    }

    /** Adds a message that is already counted in the window. */
    final void addReady(Work work) {
        fresh.open().addLast(work);
    }

    final void addReady(Run run) {
        fresh.addLast(run);
    }

    final void addReadyFirst(Work work) {
        (work.isHeld() ? claimed : fresh.open()).addFirst(work);
    }

    /** Removes the message that {@link #peek} gave, and leaves it counted in the window. */
    final void removeReady(Work work) {
        if (work.isHeld()) {
            claimed.removeFirst();
        } else {
            fresh.removeFirst();
        }
    }

    /** Returns the message that should go next, if one can. */
    final @Nullable Work peek() {
        Work first = isFreshReady() ? fresh.peekFirst() : null;
        if ((first != null && heldLast) || !isHeldReady()) {
            return first;
        }
        LaneCursor.Claim claim = claimed.isEmpty() ? cursor.claim() : null;
        if (claim != null) {
            StoredMessage message = claim.message();
            Work held = new Work(
                    this,
                    message,
                    ordering == Ordering.KEY ? message.key() : null,
                    RetryRules.attemptAfter(claim.failedAttempts()),
                    claim.holdId(),
                    message.offset());
            keep(1, held.weight());
            claimed.add(held);
        }
        return claimed.isEmpty() ? first : claimed.peekFirst();
    }

    /** Returns the next fresh message, whether or not it may go. */
    final @Nullable Work peekFresh() {
        return fresh.peekFirst();
    }

    /** Takes the message that {@link #peek} gave. Its bytes stay in the window. */
    final void take(Work work) {
        removeReady(work);
        heldLast = work.isHeld();
        countTaken(1, work.weight());
    }

    /** Takes fresh messages into a run, from its second place on, and returns the length that it reaches. */
    final int takeInto(Work[] run, Predicate<Work> mayJoin) {
        ArrayDeque<Work> line = fresh.open();
        int length = 1;
        long bytes = 0;
        for (; length < run.length && mayJoin.test(line.getFirst()); length++) {
            run[length] = line.removeFirst();
            bytes += run[length].weight();
        }
        countTaken(length - 1, bytes);
        return length;
    }

    /**
     * Takes the rest of the run whose first message has just been taken. Returns null if there is no such run, or it is
     * longer than {@code most}.
     */
    final @Nullable Run takeRest(Work first, int most) {
        Run run = fresh.takeRest(first, most);
        if (run != null) {
            countTaken(run.size() - 1, run.weight() - first.weight());
        }
        return run;
    }

    private void countTaken(int messages, long bytes) {
        leased += messages;
        keptMessages -= messages;
        keptBytes -= bytes;
        window.add(-messages, 0);
    }

    final int runLength() {
        return runLength;
    }

    /**
     * Adjusts the length of the next run, given that the last lease got through {@code reached} of its {@code size}
     * messages.
     */
    final void ran(int reached, int size) {
        runLength = reached < size ? Math.max(1, reached) : Math.min(READ_MESSAGES, 2 * runLength);
    }

    /**
     * Stops counting some finished messages as leased, and frees their bytes in the window. The caller must call
     * {@link #finished} for each one that has a key.
     */
    final void drop(int messages, long weight) {
        leased -= messages;
        window.add(0, -weight);
    }

    /** Stops counting a message as leased, because it is finished or is now held. */
    final void drop(Work work) {
        drop(1, work.weight());
        if (!work.isHeld() && !retired) {
            finished(work);
        }
    }

    /**
     * Takes back a leased message, to be delivered again. It goes to the front if {@code next} is true or the ordering
     * is {@code QUEUE}, and otherwise behind the other ready messages.
     */
    final void putBack(Work work, boolean next) {
        if (retired) {
            drop(work);
            return;
        }
        leased--;
        keptMessages++;
        keptBytes += work.weight();
        window.add(1, 0);
        if (next || ordering == Ordering.QUEUE) {
            addReadyFirst(work);
        } else {
            (work.isHeld() ? claimed : fresh.open()).addLast(work);
        }
    }

    /** Returns whether the held cap lets this lane hold another message. */
    final boolean mayHold() {
        return limits.heldCap().allows(cursor.progress());
    }

    /** Stops handing out fresh messages until the lane may hold one. */
    final void waitForRoomToHold() {
        needsHold = true;
    }

    /**
     * Forgets what has been read, and goes back to the first offset that is neither finished nor leased.
     *
     * @param unwritten the finished offsets that the store does not know of yet
     */
    final void rewind(List<Work> stillLeased, Ranges unwritten) {
        clear(stillLeased);
        Ranges skipped = new Ranges();
        skipped.addAll(unwritten);
        Set<Long> claims = new HashSet<>();
        for (Work work : stillLeased) {
            skipped.add(work.offset(), work.end());
            claims.add(work.holdId());
        }
        cursor.rewind(skipped, claims);
    }

    /** Frees the source's memory and its claims on held messages. It is never used for a new lease again. */
    final void retire() {
        clear(List.of());
        cursor.unclaimAll(Set.of());
        cursor.stopWaitingForRoom();
        retired = true;
    }

    final boolean isRetired() {
        return retired;
    }

    private void clear(List<Work> stillLeased) {
        fresh.clear();
        claimed.clear();
        keep(-keptMessages, -keptBytes);
        reading = null;
        queuedIn = null;
        leased = stillLeased.size();
        forget(stillLeased);
    }

    /** Says why the lane waits, if that is worth an operator's attention. */
    final @Nullable String waitsBecause() {
        String obstacle = cursor.obstacle(leased > 0);
        if (obstacle != null) {
            return obstacle;
        }
        String reason = needsHold && !mayHold() ? Screening.HELD_AT_CAP : holdsBackBecause();
        // A message is screened again only when a member asks for one, so the cap may have eased long ago.
        if (Screening.HELD_AT_CAP.equals(reason) && mayHold()) {
            return null;
        }
        return reason == null ? null : lane().queue().name + " " + reason;
    }
}
