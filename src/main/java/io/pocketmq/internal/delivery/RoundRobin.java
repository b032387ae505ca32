package io.pocketmq.internal.delivery;

import org.jspecify.annotations.Nullable;

/** Gives each lane one lease, and then puts it at the back. */
final class RoundRobin extends Rota {
    @Override
    @Nullable
    LeaseSource nextToRead(Holder holder) {
        LeaseSource first = first();
        if (first == null || holder.callSize() == 1 || holder.isInOrder()) {
            return first != null && first.wantsRead(1, holder.spec()) ? first : null;
        }
        // Under KEY or NONE a batch may span lanes, so read lanes in turn until they have enough messages to fill it.
        int wanted = holder.callSize();
        for (LeaseSource source : queued()) {
            boolean mayRead = wanted == holder.callSize() || source.window().hasRoom(holder.spec());
            if (wanted <= 0 || !mayRead) {
                return null;
            } else if (source.isQueuedIn(this) && source.wantsRead(wanted, holder.spec())) {
                return source;
            }
            wanted -= source.freshCount();
        }
        return null;
    }

    @Override
    @Nullable
    LeaseSource next(Holder holder) {
        return first();
    }

    /**
     * A source whose read found nothing to lease goes to the back, so that a filter or a busy key cannot starve the
     * other lanes.
     */
    @Override
    boolean keepsPlaceAfterRead(LeaseSource source) {
        return source.freshCount() > 0;
    }
}
