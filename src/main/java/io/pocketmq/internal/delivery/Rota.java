package io.pocketmq.internal.delivery;

import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The lanes of one seat that may have work, and whose turn it is. Guarded by the group's lock. */
abstract class Rota {
    private final ArrayDeque<LeaseSource> queued = new ArrayDeque<>();

    /** Adds a source at the back, and returns false if it is already there. */
    final boolean add(LeaseSource source) {
        return add(source, false);
    }

    final boolean add(LeaseSource source, boolean atFront) {
        if (source.isQueuedIn(this)) {
            return false;
        }
        if (atFront) {
            queued.addFirst(source);
        } else {
            queued.addLast(source);
        }
        source.setQueuedIn(this);
        return true;
    }

    /** Takes out a source that {@link #next} or {@link #nextToRead} gave. */
    void remove(LeaseSource source) {
        queued.removeFirstOccurrence(source);
        source.setQueuedIn(null);
    }

    int size() {
        return queued.size();
    }

    void clear() {
        queued.clear();
    }

    /** Returns the source that has waited longest. */
    final @Nullable LeaseSource first() {
        while (!queued.isEmpty() && !queued.getFirst().isQueuedIn(this)) {
            queued.removeFirst();
        }
        return queued.peekFirst();
    }

    final Iterable<LeaseSource> queued() {
        return queued;
    }

    /** Returns a source to read before the holder's next call can be put together, if there is one. */
    abstract @Nullable LeaseSource nextToRead(Holder holder);

    /** Returns the source whose turn it is, unless a read has to come first. */
    abstract @Nullable LeaseSource next(Holder holder);

    /** Called after a source has been read. Returns whether the source goes back to the front of the rota. */
    abstract boolean keepsPlaceAfterRead(LeaseSource source);
}
