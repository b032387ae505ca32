package io.pocketmq.internal.delivery;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.store.Store;
import java.util.Arrays;
import java.util.Collection;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/**
 * Merges a plain subscriber's lanes into the order of sending, which is that of the messages' places in the log. The
 * earliest message that has been read may go only when no lane can still have an earlier one.
 */
final class SendOrder extends Rota {
    private record Head(LeaseSource source, long origin) implements Comparable<Head> {
        @Override
        public int compareTo(Head other) {
            return Long.compare(origin, other.origin);
        }
    }

    private final Store store;
    private final Collection<LeaseSource> all;
    private final PriorityQueue<Head> heads = new PriorityQueue<>();

    /** Every lane that has an unread message before this log position is in the rota. */
    private long horizon;

    /** Where each queue ended when the horizon was set. */
    private long[] ends = {};

    /** Makes the rota of a group's only seat, from a live view of the group's sources. */
    SendOrder(Store store, Collection<LeaseSource> all) {
        this.store = store;
        this.all = all;
    }

    @Override
    @Nullable
    LeaseSource nextToRead(Holder holder) {
        for (LeaseSource source = first(); source != null; source = first()) {
            Work head = source.peekFresh();
            if (head == null) {
                return source.wantsRead(1, holder.spec()) ? source : null;
            }
            heads.add(new Head(source, ApiAccess.origin(head.message())));
            super.remove(source);
            source.setQueuedIn(heads);
        }
        return null;
    }

    @Override
    @Nullable
    LeaseSource next(Holder holder) {
        while (nextToRead(holder) == null && first() == null) {
            Head head = heads.peek();
            if (head == null) {
                return null;
            } else if (!isCurrent(head)) {
                heads.remove();
            } else if (head.origin() < horizon) {
                return head.source();
            } else if (!moveHorizon(holder.spec()) && head.origin() >= horizon) {
                return null;
            }
        }
        return first();
    }

    private boolean isCurrent(Head head) {
        Work work = head.source().peekFresh();
        return head.source().isQueuedIn(heads) && work != null && ApiAccess.origin(work.message()) == head.origin();
    }

    /**
     * Moves the horizon to the end of the log, and checks the idle lanes directly, since a sender may not have rung
     * their doorbells yet. Returns whether any of them was added to the rota.
     */
    private boolean moveHorizon(MemberSpec spec) {
        horizon = store.visibleUpTo();
        boolean found = false;
        for (LeaseSource source : all) {
            QueueState queue = source.lane().queue();
            if (queue.id >= ends.length) {
                ends = Arrays.copyOf(ends, queue.topic.queueCount());
            }
            ends[queue.id] = queue.visibleEnd();
            if (ends[queue.id] > source.cursor().next() && source.isQueuedIn(null) && source.wantsRead(1, spec)) {
                found |= add(source);
            }
        }
        return found;
    }

    @Override
    boolean keepsPlaceAfterRead(LeaseSource source) {
        // The read went past where the queue ended when the horizon was set. A delayed or prepared message that entered
        // since then has an old log position, and other lanes may have such messages too, so the horizon must be set
        // again.
        int queue = source.lane().queue().id;
        if (queue >= ends.length || source.cursor().next() > ends[queue]) {
            horizon = 0;
        }
        return true;
    }

    @Override
    void remove(LeaseSource source) {
        Head head = heads.peek();
        if (head != null && head.source() == source && source.isQueuedIn(heads)) {
            heads.remove();
        }
        super.remove(source);
    }

    @Override
    int size() {
        return super.size() + heads.size();
    }

    @Override
    void clear() {
        super.clear();
        heads.clear();
    }
}
