package io.pocketmq.internal.consume;

import io.pocketmq.consumer.AssignmentListener;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.Tier;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A group's members and lanes, under one lock. It follows the store by comparing versions whenever the lock is taken, so
 * the store never has to call into it. Users' callbacks are queued under the lock, which gives them their order.
 */
final class LiveGroup {
    private static final LazyLogger LOG = new LazyLogger(LiveGroup.class);

    /** How long a lane rests after it could not read or write. */
    private static final long REST_NANOS = TimeUnit.SECONDS.toNanos(1);

    final Consumers registry;
    final Store store;
    final Group state;
    final ReentrantLock lock = new ReentrantLock();
    final Condition callEnded = lock.newCondition();
    final KeyLocks keys = new KeyLocks();
    final Callbacks callbacks;

    /** In the order of joining. It may be read without the lock. */
    final List<Member> members = new CopyOnWriteArrayList<>();

    private final Map<Progress, Lane> lanes = new LinkedHashMap<>();
    private final Map<Member, Set<MessageQueue>> revoked = new LinkedHashMap<>();
    private final Map<Member, Set<MessageQueue>> assigned = new LinkedHashMap<>();
    private List<Progress> subscribed = List.of();
    private int seenVersion;

    /** Whether the last member and lane have gone, and nobody has joined since. */
    private volatile boolean empty;

    LiveGroup(Consumers registry, Store store, Group state) {
        this.registry = registry;
        this.store = store;
        this.state = state;
        this.callbacks = new Callbacks(this, store.runner);
    }

    /** Takes the lock, and catches up with the store. */
    void enter() {
        lock.lock();
        if (seenVersion != store.state.version()) {
            boolean caughtUp = false;
            try {
                refresh(false);
                caughtUp = true;
            } finally {
                if (!caughtUp) {
                    lock.unlock();
                }
            }
        }
    }

    /** Gives up the lock, and does what had to wait for that. */
    void exit() {
        unlock();
        if (!lock.isHeldByCurrentThread()) {
            followUp();
        }
    }

    /** Does what must be done outside every lock, after a change that ended with {@link #unlock()}. */
    void followUp() {
        callbacks.callStranded();
        retireIfEmpty();
    }

    void retireIfEmpty() {
        if (empty) {
            registry.retire(this);
        }
    }

    /** Gives up the lock, for a caller that holds another or must not be held up. */
    void unlock() {
        if (!revoked.isEmpty() || !assigned.isEmpty()) {
            announce(revoked, AssignmentListener::revoked);
            announce(assigned, AssignmentListener::assigned);
        }
        lock.unlock();
    }

    <T> T locked(Supplier<T> work) {
        enter();
        try {
            return work.get();
        } finally {
            exit();
        }
    }

    void update(Runnable work) {
        enter();
        try {
            work.run();
        } finally {
            exit();
        }
    }

    private void announce(
            Map<Member, Set<MessageQueue>> changes, BiConsumer<AssignmentListener, Set<MessageQueue>> event) {
        changes.forEach((member, queues) -> {
            AssignmentListener listener = member.spec.listener();
            if (listener != null) {
                callbacks.add(member, () -> event.accept(listener, Collections.unmodifiableSet(queues)));
            }
        });
        changes.clear();
    }

    int seenVersion() {
        return seenVersion;
    }

    Collection<Lane> lanes() {
        return lanes.values();
    }

    @Nullable
    Lane lane(QueueState queue) {
        return lanes.get(state.progress(queue));
    }

    boolean isEmpty() {
        return empty;
    }

    /** Follows resets and changes to the topics, and shares the queues again if they or the members have changed. */
    void refresh(boolean membersChanged) {
        seenVersion = store.state.version();
        List<Progress> now = new ArrayList<>();
        for (String name : state.config().topics().keySet()) {
            Topic topic = store.state.topic(name);
            if (topic != null) {
                state.progress(topic).stream()
                        .filter(progress -> progress.queue.id < topic.readQueues())
                        .forEach(now::add);
            }
        }
        if (membersChanged || !now.equals(subscribed)) {
            subscribed = now;
            rebalance();
        }
        for (Lane lane : List.copyOf(lanes.values())) {
            Member owner = lane.owner;
            if (lane.target != owner || (owner != null && lane.epoch != lane.progress.epoch() && owner.locksQueues())) {
                restart(lane);
            } else if (owner != null && lane.epoch != lane.progress.epoch()) {
                owner.dropUnstarted(lane);
                rewind(lane);
                settle(lane);
            }
        }
        noteIfEmpty();
    }

    private void noteIfEmpty() {
        empty = members.isEmpty() && lanes.isEmpty();
    }

    private void rebalance() {
        Map<MessageQueue, String> current = new HashMap<>();
        for (Lane lane : lanes.values()) {
            if (lane.target != null) {
                current.put(lane.queue.name, lane.target.id);
            }
            lane.target = null;
        }
        Map<MessageQueue, Member> owners = Allocation.share(
                members,
                subscribed.stream().map(progress -> progress.queue.name).toList(),
                current);
        for (Progress progress : subscribed) {
            Member owner = owners.get(progress.queue.name);
            if (owner != null) {
                lanes.computeIfAbsent(progress, key -> {
                            Lane lane = new Lane(progress);
                            progress.queue.watch(lane);
                            return lane;
                        })
                        .target = owner;
            }
        }
    }

    /** Has a lane start nothing until it has drained, and then go on from what is finished, under its target owner. */
    void restart(Lane lane) {
        lane.restarting = true;
        Member owner = lane.owner;
        if (owner != null) {
            owner.dropUnstarted(lane);
        }
        settle(lane);
    }

    /** Completes a restart, if the lane has drained. */
    void settle(Lane lane) {
        if (!lane.restarting || lane.running > 0 || !lane.polled.isEmpty()) {
            return;
        }
        Member from = lane.owner;
        Member to = lane.target;
        if (from != to) {
            tryAcknowledge(lane);
            if (from != null) {
                from.lanes.remove(lane);
                revoked.computeIfAbsent(from, member -> new TreeSet<>()).add(lane.queue.name);
            }
            if (to != null) {
                to.lanes.add(lane);
                assigned.computeIfAbsent(to, member -> new TreeSet<>()).add(lane.queue.name);
            }
            lane.owner = to;
        }
        lane.restarting = false;
        if (to != null) {
            rewind(lane);
            return;
        }
        lane.queue.unwatch(lane);
        lanes.remove(lane.progress);
        noteIfEmpty();
    }

    /** Puts a lane's cursor at the first offset that is not finished. */
    void rewind(Lane lane) {
        lane.polled.clear();
        store.lockedEvenIfClosed(() -> {
            if (lane.epoch != lane.progress.epoch()) {
                lane.pending.clear();
                lane.epoch = lane.progress.epoch();
            }
            lane.finished = lane.progress.copyFinished();
            return true;
        });
        lane.finished.addAll(lane.pending);
        lane.cursor = lane.finished.skip(0);
        Member owner = lane.owner;
        if (owner != null) {
            owner.wake();
        }
    }

    /** Writes the pending acknowledgements of some lanes in one batch. */
    private void acknowledge(Collection<Lane> some) {
        boolean any = false;
        for (Lane lane : some) {
            lane.collectRun();
            any |= !lane.pending.isEmpty();
        }
        if (any) {
            store.update(Tier.ACK, batch -> {
                for (Lane lane : some) {
                    if (lane.epoch == lane.progress.epoch()) {
                        Records.ack(batch, lane.progress, lane.pending);
                    }
                }
            });
            acknowledged(some);
        }
    }

    /** Notes that some lanes' pending offsets are in the log, which may have opened a resize's barrier for the others. */
    void acknowledged(Collection<Lane> some) {
        boolean resized = false;
        for (Lane lane : some) {
            resized |= !lane.queue.topic.barriers().isEmpty();
            lane.pending.clear();
            lane.pendingBytes = 0;
        }
        if (resized) {
            for (Lane lane : lanes.values()) {
                Member owner = lane.owner;
                if (lane.barred && owner != null) {
                    lane.barred = false;
                    owner.wake();
                }
            }
        }
    }

    void tryAcknowledge(Lane lane) {
        tryAcknowledge(List.of(lane));
    }

    /** Does what {@link #acknowledge} does, but after a failure the offsets stay pending and their lanes rest. */
    void tryAcknowledge(Collection<Lane> some) {
        try {
            acknowledge(some);
        } catch (RuntimeException e) {
            some.stream().filter(lane -> !lane.pending.isEmpty()).forEach(lane -> rest(lane, e));
        }
    }

    /** Rests a lane that could not read or write. Nothing of it is skipped, and no attempt is counted. */
    void rest(Lane lane, Throwable cause) {
        if (store.isClosed() || lane.queue.topic.isDeleted()) {
            return;
        }
        if (lane.trouble == null) {
            LOG.warn("Group {} cannot go on in {}, and will keep trying", state.name, lane.queue.name, cause);
        }
        lane.trouble = lane.queue.name + ": " + cause.getMessage();
        lane.restUntilNanos = store.runner.nanos() + REST_NANOS;
        if (lane.owner instanceof PushMember member) {
            member.alarm.wakeIn(REST_NANOS);
        }
    }

    void wakeAll() {
        for (Member member : members) {
            member.wake();
        }
    }

    /** Returns whether a lane may deliver anything, as far as the store, the operator and the callbacks go. */
    boolean isOpen(Lane lane) {
        return !lane.restarting
                && !callbacks.isFull()
                && state.config().consumeEnabled()
                && lane.queue.topic.isReadable()
                && !lane.queue.topic.isDeleted()
                && store.failure() == null
                && !store.isClosed();
    }

    /** A fault that lasts is met again after each rest. One that has passed may leave the lane no turn to say so. */
    private boolean mayStillFail(Lane lane) {
        return lane.running > 0 || store.runner.nanos() < lane.restUntilNanos + REST_NANOS;
    }

    /** Says why the group takes no new messages, if it does not. */
    Optional<String> pausedBecause() {
        if (!state.config().consumeEnabled()) {
            return Optional.of("An operator has switched consuming off");
        } else if (store.failure() != null) {
            return Optional.of("The store has failed, and must be opened again");
        } else if (store.limits.isHeldFull()) {
            return Optional.of(
                    "The store's held messages are at their cap: redrive or discard dead letters, or wait for retries and timers");
        } else if (callbacks.isFull()) {
            return Optional.of("Too many dead letters wait for the onDeadLetter callback, or for a listener before it");
        }
        for (Lane lane : lanes.values()) {
            if (!lane.queue.topic.isReadable()) {
                return Optional.of("Topic " + lane.queue.topic.name + " cannot be read: its permission is "
                        + lane.queue.topic.permission());
            } else if (lane.trouble != null && mayStillFail(lane)) {
                return Optional.of(lane.trouble);
            } else if (lane.barred) {
                return Optional.of(
                        lane.queue.name + " waits until the group has committed everything from before a resize");
            }
        }
        return Optional.empty();
    }
}
