package io.pocketmq.internal.group;

import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One queue of a live group, and the seat that has it. The <em>target</em> is the seat that should have the lane, and the
 * only one that is given its messages. The <em>owner</em> is the seat that users have been told has it. Both change under
 * the group's lock.
 */
public final class Lane {
    private final Progress progress;
    private final Doorbell bell = new Doorbell();
    private final Rung rung;
    private final Runnable onSend = this::messagesArrived;
    private volatile @Nullable Seat target;
    private @Nullable Seat owner;
    private volatile long awaitedEnd;

    /** The next lane in {@link Rung}. The doorbell keeps a lane from being there twice. */
    private @Nullable Lane nextRung;

    Lane(Progress progress, Rung rung) {
        this.progress = progress;
        this.rung = rung;
    }

    public Progress progress() {
        return progress;
    }

    public QueueState queue() {
        return progress.queue;
    }

    public @Nullable Seat target() {
        return target;
    }

    public @Nullable Seat owner() {
        return owner;
    }

    void setTarget(@Nullable Seat seat) {
        target = seat;
    }

    void setOwner(@Nullable Seat seat) {
        owner = seat;
    }

    Runnable watcher() {
        return onSend;
    }

    /**
     * Returns the queue's end. If that is not beyond {@code offset}, it also arms the doorbell, so that the next send
     * wakes the target seat.
     */
    public long endOrListen(long offset) {
        long end = progress.queue.visibleEnd();
        if (end > offset) {
            return end;
        }
        awaitedEnd = end;
        bell.arm();
        return progress.queue.visibleEnd();
    }

    boolean mute() {
        return bell.mute();
    }

    /** Returns whether the queue has grown since a reader last found nothing in it. */
    boolean hasGrown() {
        return progress.queue.visibleEnd() > awaitedEnd;
    }

    /** Arms the doorbell again, and rings it if a message arrived while it was muted, since that sender did not. */
    void unmute() {
        bell.unmute();
        if (hasGrown()) {
            messagesArrived();
        }
    }

    private void messagesArrived() {
        if (bell.ring()) {
            rung.push(this);
            Seat seat = target;
            if (seat != null) {
                seat.wake();
            }
        }
    }

    /**
     * The lanes of a group whose doorbells have been rung. Senders push with no lock and no allocation. Only the thread
     * that holds the group's lock pops.
     */
    static final class Rung {
        private final AtomicReference<@Nullable Lane> top = new AtomicReference<>();

        /** What has been taken off the stack, oldest first. */
        private @Nullable Lane taken;

        private void push(Lane lane) {
            do {
                lane.nextRung = top.get();
            } while (!top.compareAndSet(lane.nextRung, lane));
        }

        @Nullable
        Lane poll() {
            if (taken == null && top.get() != null) {
                for (Lane lane = top.getAndSet(null); lane != null; ) {
                    Lane older = lane.nextRung;
                    lane.nextRung = taken;
                    taken = lane;
                    lane = older;
                }
            }
            Lane lane = taken;
            if (lane != null) {
                taken = lane.nextRung;
                lane.nextRung = null;
                lane.bell.answer();
            }
            return lane;
        }
    }
}
