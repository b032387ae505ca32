package io.pocketmq.internal.consume;

import io.pocketmq.admin.MemberInfo;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.produce.Outbox;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.Tier;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.Store;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The live groups of one store: joining, leaving, and what must not happen while a group has members. Its lock comes
 * before a group's, and no user's code runs under it but an allocation strategy. Thread-safe.
 */
public final class Consumers {
    /** How long close waits for running handlers and callbacks. */
    static final long CLOSE_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final LazyLogger LOG = new LazyLogger(Consumers.class);

    /** Joins a group and a member in the name of a broadcast member's own group. No valid name has it. */
    private static final char OWN_GROUP = '@';

    /** What a report needs to know of a live group. */
    public record View(List<MemberInfo> members, Optional<String> pausedBecause) {}

    final Topics topics;
    final Outbox outbox;
    final Hooks hooks;

    private final Store store;
    private final ReentrantLock lock = new ReentrantLock();

    /** By the group's id, so that a test in virtual time sees the same order each time. */
    private final Map<Integer, LiveGroup> groups = new ConcurrentSkipListMap<>();

    private int joined;
    private boolean closed;

    public Consumers(Store store, Topics topics, Outbox outbox, Hooks hooks) {
        this.store = store;
        this.topics = topics;
        this.outbox = outbox;
        this.hooks = hooks;
    }

    /** Returns whether a group only keeps the place of a plain subscriber. */
    public static boolean isPlainSubscriber(Group group) {
        return group.name.indexOf(OWN_GROUP) == 0;
    }

    public ConsumerBuilder builder(String group) {
        store.checkOpen();
        return new MemberBuilder(this, group, false);
    }

    /** Starts a subscriber that has no group of its own to keep: from now on, one message at a time. */
    public PushConsumer subscribe(String topic, MessageFilter filter, MessageHandler handler) {
        return new MemberBuilder(this, "subscriber", true)
                .subscribe(topic, filter)
                .broadcast()
                .concurrency(1)
                .startFrom(StartPosition.latest())
                .start(handler);
    }

    /** Adds a member, which a factory makes from its id and its group. */
    <M extends Member> M join(MemberSpec spec, boolean plain, boolean pulls, BiFunction<String, LiveGroup, M> factory) {
        M member = exclusively(() -> {
            store.checkOpen();
            if (closed) {
                throw new IllegalStateException("The store is closing");
            }
            List<Member> peers = plain
                    ? List.of()
                    : members().stream()
                            .filter(other ->
                                    other.spec.group().equals(spec.group()) && !isPlainSubscriber(other.group.state))
                            .toList();
            String id =
                    Subscriptions.admit(spec, peers, spec.name() != null ? spec.name() : spec.group() + "#" + ++joined);
            String name = plain ? OWN_GROUP + id : spec.broadcast() ? spec.group() + OWN_GROUP + id : spec.group();
            if (pulls) {
                Subscriptions.checkHoldsNothing(store, name);
            }
            Group state = Subscriptions.record(store, spec, name, plain);
            LiveGroup group = groups.computeIfAbsent(state.id, key -> new LiveGroup(this, store, state));
            M joining = factory.apply(id, group);
            changeMembers(group, () -> group.members.add(joining));
            return joining;
        });
        member.group.followUp();
        return member;
    }

    private static void changeMembers(LiveGroup group, Runnable change) {
        group.lock.lock();
        try {
            change.run();
            group.refresh(true);
        } finally {
            group.unlock();
        }
    }

    /** Takes members out of their group together, so that none is handed the queues of another. */
    void leave(LiveGroup group, List<Member> leaving) {
        exclusively(() -> {
            if (leaving.stream().anyMatch(member -> !member.closed)) {
                leaving.forEach(member -> member.closed = true);
                changeMembers(group, () -> group.members.removeAll(leaving));
            }
            return true;
        });
        group.followUp();
    }

    /**
     * Deletes a group whose last member and lane have gone, if it was only for that member. The live group stays until
     * its callbacks have returned, so that a new member's come after them.
     */
    void retire(LiveGroup group) {
        exclusively(() -> {
            group.lock.lock();
            try {
                if (group.isEmpty() && group.callbacks.isEmpty()) {
                    groups.remove(group.state.id, group);
                }
                if (group.isEmpty()
                        && group.state.config().ephemeral()
                        && store.state.group(group.state.name) == group.state) {
                    store.update(Tier.SYSTEM, batch -> {
                        if (store.state.group(group.state.id) != null) {
                            Records.deleteGroup(batch, group.state);
                        }
                    });
                }
            } catch (PocketMQException | IllegalStateException e) {
                LOG.debug("Group {} stays until the store is opened again", group.state.name, e);
            } finally {
                group.unlock();
            }
            return true;
        });
    }

    private List<Member> members() {
        return groups.values().stream().flatMap(group -> group.members.stream()).toList();
    }

    private <T> T exclusively(Supplier<T> work) {
        lock.lock();
        try {
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    private @Nullable LiveGroup live(String name) {
        Group group = store.state.group(name);
        return group == null ? null : groups.get(group.id);
    }

    /** Hears that the store's state has changed. It takes no lock. */
    public void wakeAll() {
        groups.values().forEach(LiveGroup::wakeAll);
    }

    /** Does something while a group has no member, and none can join. */
    public <T> T whileStopped(String group, String purpose, Supplier<T> work) {
        return exclusively(() -> {
            LiveGroup live = live(group);
            if (live != null && !live.members.isEmpty()) {
                throw new IllegalStateException("Group " + group + " has the live members "
                        + live.members.stream().map(member -> member.id).toList() + ": close them to " + purpose);
            }
            return work.get();
        });
    }

    /** Does what {@link #whileStopped} does, but also refuses while the handler of a closed member still runs. */
    public <T> T whileIdle(String group, String purpose, Supplier<T> work) {
        return whileStopped(group, purpose, () -> {
            LiveGroup live = live(group);
            if (live != null && hasLanes(live)) {
                throw new IllegalStateException(
                        "A handler of group " + group + " is still running: let it return to " + purpose);
            }
            return work.get();
        });
    }

    private static boolean hasLanes(LiveGroup group) {
        group.enter();
        try {
            return !group.lanes().isEmpty();
        } finally {
            group.unlock();
        }
    }

    /** Does something while no member of a group owns a queue. */
    <T> T whileUnowned(String group, QueueState queue, Supplier<T> work) {
        return exclusively(() -> {
            LiveGroup live = live(group);
            if (live == null) {
                return work.get();
            }
            live.enter();
            try {
                Lane lane = live.lane(queue);
                Member owner = lane == null ? null : lane.owner;
                if (owner != null) {
                    throw new IllegalStateException("Member " + owner.id + " of group " + group + " owns " + queue.name
                            + ": commit through it, or reset the group's offsets");
                }
                return work.get();
            } finally {
                live.unlock();
                // A commit may have opened a resize's barrier for the queues that members do own.
                live.wakeAll();
            }
        });
    }

    /** Writes what a group's members have finished, so that its offsets are current, and describes them. */
    public View view(Group group) {
        LiveGroup live = groups.get(group.id);
        if (live == null) {
            return new View(List.of(), Optional.empty());
        }
        return live.locked(() -> {
            live.tryAcknowledge(live.lanes());
            List<MemberInfo> members = live.members.stream()
                    .map(Member::describe)
                    .sorted(Comparator.comparing(MemberInfo::id))
                    .toList();
            return new View(members, members.isEmpty() ? Optional.empty() : live.pausedBecause());
        });
    }

    /** Returns whether the caller is inside a handler or a callback. Whoever closes the store then waits for no such handler. */
    public boolean excuseCaller() {
        boolean inside = false;
        for (LiveGroup group : groups.values()) {
            inside |= group.callbacks.isCaller();
            inside |= group.locked(() -> group.lanes().stream()
                            .map(lane -> lane.owner)
                            .distinct()
                            .filter(owner -> owner instanceof PushMember push && push.excuseCaller())
                            .count()
                    > 0);
        }
        return inside;
    }

    /** Closes every member. They all stop taking messages first, and then share one deadline. */
    public void close() {
        List<Member> all = exclusively(() -> {
            closed = true;
            return members();
        });
        all.forEach(member -> {
            if (member instanceof PushMember push) {
                push.hold();
            }
        });
        // Includes members that are closing on another thread, whose handlers may still run.
        Set<Member> waitFor = new LinkedHashSet<>(all);
        for (LiveGroup group : groups.values()) {
            group.update(() -> group.lanes()
                    .forEach(lane -> Optional.ofNullable(lane.owner).ifPresent(waitFor::add)));
        }
        groups.values().forEach(group -> leave(group, List.copyOf(group.members)));
        long deadline = store.runner.nanos() + CLOSE_NANOS;
        waitFor.forEach(member -> member.group.callbacks.excusing(() -> member.awaitStop(deadline)));
        groups.values().forEach(group -> group.callbacks.await(member -> true, deadline));
    }
}
