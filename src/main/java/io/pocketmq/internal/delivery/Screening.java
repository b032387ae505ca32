package io.pocketmq.internal.delivery;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.store.Store;
import org.jspecify.annotations.Nullable;

/** Decides what happens to a message whose turn has come in its lane. Used under the group's lock. */
final class Screening {
    static final String HELD_AT_CAP = "waits, because a message has to be held and the store's held messages are at "
            + "their cap: redrive or discard dead letters, wait for retries and timers, or raise maxHeldMessages or maxBytes";

    static final String OLD_CALL =
            "waits for a call or a lease that began before a reset or a resize, or before its topic was deleted";

    enum Decision {
        LEASE(null),

        /** Lease it by itself, once no other suspect of a crash is running. */
        LEASE_ALONE("waits for another message that is suspected of having stopped the process"),

        /** Pass over it: its time to live has run out. */
        EXPIRE(null),

        /** Forget it: see {@link Work#isOvertaken}. */
        FORGET(null),

        /**
         * Decide again once the group has followed a reset. The reset may have ended the hold that blocked this message's key, and put that message back in its queue.
         */
        FOLLOW_RESET(null),
        /** Hold it behind the earlier held message with its key. */
        PARK(null),

        /** Count the attempt during which the process stopped. */
        COUNT_CRASH(null),

        /** Wait, because its key is leased in another lane. That is normal, so no reason is reported. */
        WAIT_FOR_KEY(null),

        WAIT_FOR_OLD_CALL(OLD_CALL),
        WAIT_FOR_ROOM(HELD_AT_CAP);

        /** What to report while a message waits for this reason. */
        final @Nullable String reason;

        Decision(@Nullable String reason) {
            this.reason = reason;
        }
    }

    private final Store store;
    private final Group group;
    private final Sources sources;
    private final Suspects suspects;

    Screening(Store store, Group group, Sources sources, Suspects suspects) {
        this.store = store;
        this.group = group;
        this.sources = sources;
        this.suspects = suspects;
    }

    /** Returns whether every later message of a run may be leased unless it has expired. */
    boolean passesAllAfter(Work first) {
        return !group.blocksKeys()
                && first.source().busyKeys().isEmpty()
                && !isWatchedFrom(first)
                && !sources.missedAReset();
    }

    /** Returns whether this message or a later one may need a crash mark (see {@link Suspects}) before its call. */
    boolean isWatchedFrom(Work first) {
        Suspects.Watch watch = suspects.watch(first.source().cursor().progress());
        return watch != null && watch.coversAnyFrom(first.offset());
    }

    Decision decide(Work work) {
        LeaseSource source = work.source();
        Progress progress = source.cursor().progress();
        BusyKeys busy = source.busyKeys();
        if (work.hasExpired()) {
            return Decision.EXPIRE;
        } else if (work.isOvertaken()) {
            return Decision.FORGET;
        } else if (source.ordering() == Ordering.QUEUE
                && !busy.isEmpty()
                && (busy.mustWaitFor(progress.queue.id)
                        || busy.mustWaitFor(work.message().key()))) {
            return Decision.WAIT_FOR_OLD_CALL;
        } else if (group.blocksKeys()
                && !work.isHeld()
                && source.ordering() != Ordering.NONE
                && isBlocked(progress, work)) {
            return source.mayHold() ? Decision.PARK : Decision.WAIT_FOR_ROOM;
        } else if (sources.missedAReset()) {
            return Decision.FOLLOW_RESET;
        } else if (busy.mustWaitFor(work.key())) {
            return Decision.WAIT_FOR_KEY;
        }
        Suspects.Watch watch = suspects.watch(progress);
        Suspects.Mark mark = watch == null ? null : watch.mark(work.offset());
        return mark == Suspects.Mark.CRASHED
                ? Decision.COUNT_CRASH
                : mark == Suspects.Mark.SUSPECT ? Decision.LEASE_ALONE : Decision.LEASE;
    }

    private boolean isBlocked(Progress progress, Work work) {
        String key = work.key() != null ? work.key() : work.message().key();
        return key != null && store.lockedEvenIfClosed(() -> store.state().held.isBlocked(progress, key));
    }
}
