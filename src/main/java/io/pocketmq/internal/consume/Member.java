package io.pocketmq.internal.consume;

import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.StuckHandler;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.message.MessageQueue;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** A live member of a group. Its fields are guarded by the group's lock. */
abstract class Member {
    final String id;
    final MemberSpec spec;
    final LiveGroup group;

    /** The lanes that it owns. */
    final List<Lane> lanes = new ArrayList<>();

    /** The queues that it has assigned to itself, if it has. */
    @Nullable
    Set<MessageQueue> chosen;

    volatile boolean closed;

    private int turn;

    Member(String id, MemberSpec spec, LiveGroup group) {
        this.id = id;
        this.spec = spec;
        this.group = group;
    }

    /** Hears that one of its queues has grown. It is called on a producer's thread, and takes no lock. */
    abstract void messagesArrived();

    /** Hears that something else has changed that may let it go on. It takes no lock. */
    abstract void wake();

    /** Forgets what it has read from a lane and not started. */
    abstract void dropUnstarted(Lane lane);

    /** Waits until its handlers have returned, or until a deadline. It has left the group. */
    abstract void awaitStop(long deadlineNanos);

    abstract MemberInfo describe();

    /** Returns whether a reset must wait for the lane's running handler, which holds the whole queue. */
    abstract boolean locksQueues();

    /** Returns its lanes in turn. */
    final Lane nextLane() {
        turn = turn + 1 < lanes.size() ? turn + 1 : 0;
        return lanes.get(turn);
    }

    final MessageFilter filter(Lane lane) {
        return spec.topics().getOrDefault(lane.queue.topic.name, TagFilter.all());
    }

    final List<MessageQueue> queues() {
        return lanes.stream().map(lane -> lane.queue.name).sorted().toList();
    }

    public final Set<MessageQueue> assignment() {
        return group.locked(() -> Collections.unmodifiableSet(new TreeSet<>(queues())));
    }

    public final void close() {
        group.registry.leave(group, List.of(this));
        long deadline = group.store.runner.nanos() + Consumers.CLOSE_NANOS;
        group.callbacks.excusing(() -> awaitStop(deadline));
        group.callbacks.await(member -> member == this, deadline);
    }

    final void checkOpen() {
        if (closed) {
            throw new IllegalStateException("Consumer " + id + " of group " + spec.group() + " is closed");
        }
    }

    record Info(String id, List<MessageQueue> queues, int concurrency, boolean paused, List<StuckHandler> stuck)
            implements MemberInfo {}
}
