package io.pocketmq.internal.consume;

import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Ranges;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * One queue as a live group works through it. This is the queue's lock: it has one owner, and passes to another only
 * when nothing of it is running and what was finished is in the log. Guarded by the group's lock, but for the volatile
 * fields.
 */
final class Lane implements Runnable {
    /** The middle of {@link #runDone}, with a cache line to each side. */
    private static final int PADDED = 8;

    final Progress progress;
    final QueueState queue;

    /** Offsets that are finished, and not yet acknowledged in the log. */
    final Ranges pending = new Ranges();

    /** Offsets that a pull member has polled, and not yet committed. */
    final Ranges polled = new Ranges();

    /** About how much the pending offsets weigh, so that a busy consumer still acknowledges often enough. */
    long pendingBytes;

    volatile @Nullable Member owner;

    @Nullable
    Member target;

    /** The reset epoch that the cursor belongs to. */
    int epoch;

    /** The next offset to read. */
    long cursor;

    /** The offsets that were finished when the cursor was last set. */
    Ranges finished = new Ranges();

    /** How many handler calls have the lane's messages. */
    int running;

    /** Whether the last turn was a held message's, so that they and the queue take turns. */
    boolean heldLast;

    /** Whether the lane starts nothing, until it has drained and gone back to its committed offset. */
    volatile boolean restarting;

    /** Whether the owner has read everything, and wants to hear of more. */
    volatile boolean idle;

    /** Whether the last read stopped at a resize's barrier, which only other lanes' commits can open. */
    boolean barred;

    /** Why the lane rests, and until when. */
    @Nullable
    String trouble;

    long restUntilNanos;

    /** An in-order run has finished the offsets from runFrom up to runDone, which it advances without the lock. */
    private long runFrom;

    /** Padded, since it changes with each message, and a producer reads {@link #idle} with each send. */
    private final AtomicLongArray runDone = new AtomicLongArray(2 * PADDED);

    Lane(Progress progress) {
        this.progress = progress;
        this.queue = progress.queue;
    }

    /** Hears, on a producer's thread, that the queue has grown. */
    @Override
    public void run() {
        if (idle) {
            idle = false;
            Member member = owner;
            if (member != null) {
                member.messagesArrived();
            }
        }
    }

    /**
     * Returns the offset up to which the cursor can read now. It passes over what is finished and stops before what is,
     * so that no offset is acknowledged twice. If there is nothing, the owner will hear when the queue grows.
     */
    long readLimit(boolean ordered) {
        cursor = finished.skip(cursor);
        long end = queue.visibleEnd();
        if (end <= cursor && !idle) {
            idle = true;
            end = queue.visibleEnd();
        }
        if (end <= cursor) {
            return cursor;
        }
        if (idle) {
            idle = false;
        }
        long barrier = ordered ? queue.topic.orderedLimit(progress.group, queue.id) : Long.MAX_VALUE;
        barred = barrier <= cursor;
        return Math.min(Math.min(end, finished.next(cursor)), barrier);
    }

    void beginRun(long offset) {
        runFrom = offset;
        runDone.set(PADDED, offset);
    }

    void finishRunUpTo(long offset) {
        runDone.setRelease(PADDED, offset);
    }

    /** Adds what an in-order run has finished to the pending offsets, and returns how far that is. */
    long collectRun() {
        long done = runDone.get(PADDED);
        pending.add(runFrom, done);
        runFrom = done;
        return done;
    }
}
