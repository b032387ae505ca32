package io.pocketmq.internal.member;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.delivery.Commons;
import io.pocketmq.internal.delivery.Holder;
import io.pocketmq.internal.delivery.Supervision;
import io.pocketmq.internal.group.Member;
import io.pocketmq.internal.group.Subscriptions;
import io.pocketmq.internal.run.FanOut;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.Store;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The live groups of one store: joining, leaving, and what must not happen meanwhile. Its lock comes before a group's, and
 * no user's code runs under it but an allocation strategy. Thread-safe.
 */
final class Registry {
    private static final LazyLogger LOG = new LazyLogger(Registry.class);

    /** Joins a group and a member in the name of a broadcast member's own group. No valid name has it. */
    static final char OWN_GROUP = '@';

    /** A member as the registry needs it. */
    interface Joiner {
        Holder holder();
    }

    private final Commons commons;
    private final Store store;
    private final long closeNanos;
    private final FanOut stateChanged;
    private final ReentrantLock lock = new ReentrantLock();

    /** By the group's id, so that a test in virtual time sees the same order each time. It changes under the lock. */
    private final Map<Integer, RunningGroup> groups = new ConcurrentSkipListMap<>();

    /** The groups that RocketMQ's clients have, by name. It changes under the lock. */
    private final Map<String, OutsideMembers> outside = new ConcurrentHashMap<>();

    @GuardedBy("lock")
    private int joined;

    @GuardedBy("lock")
    private boolean closed;

    Registry(Commons commons, long closeNanos) {
        this.commons = commons;
        this.store = commons.store();
        this.closeNanos = closeNanos;
        this.stateChanged = new FanOut(store.runner());
    }

    static boolean isPlainSubscriber(Group group) {
        return group.name.indexOf(OWN_GROUP) == 0;
    }

    /** Adds a member, which a factory makes from its id and its group. */
    <M extends Joiner> M join(MemberSpec spec, Holder.Style style, BiFunction<String, RunningGroup, M> factory) {
        boolean plain = style == Holder.Style.SUBSCRIBER;
        RunningGroup group;
        M member;
        lock.lock();
        try {
            store.checkOpen();
            if (closed) {
                throw new IllegalStateException("The store is closing");
            }
            if (!plain) {
                checkNotOutside(spec.group(), "let a member of PocketMQ's own join, or use another group");
                Subscriptions.checkLeavesNoRetry(store, spec);
            }
            String id = Subscriptions.admit(
                    spec,
                    plain ? List.of() : peers(spec.group()),
                    spec.name() != null ? spec.name() : spec.group() + "#" + ++joined);
            String name = plain ? OWN_GROUP + id : spec.broadcast() ? spec.group() + OWN_GROUP + id : spec.group();
            if (style == Holder.Style.PULL) {
                Subscriptions.checkHoldsNothing(store, spec.topics().keySet(), name);
            }
            group = open(Subscriptions.record(store, spec, name, plain));
            member = factory.apply(id, group);
            group.add(member.holder());
        } finally {
            lock.unlock();
        }
        group.followUp();
        return member;
    }

    /** Returns the live members that were started with a group's name, broadcast ones too. */
    List<Holder> holders(String group) {
        List<Holder> found = new ArrayList<>();
        for (RunningGroup running : groups.values()) {
            Group state = running.live().state();
            for (Holder holder : running.holders()) {
                if (!isPlainSubscriber(state) && (holder.spec().group().equals(group) || state.name.equals(group))) {
                    found.add(holder);
                }
            }
        }
        return found;
    }

    Map<String, OutsideMembers> outside() {
        return outside;
    }

    void checkNotOutside(String group, String purpose) {
        OutsideMembers members = outside.get(group);
        if (members != null) {
            throw new IllegalStateException("Group " + group + " has the live RocketMQ clients "
                    + members.clients().stream().map(OutsideMembers.Client::id).toList() + ": shut them down to "
                    + purpose);
        }
    }

    /** Returns who hears of changes to the store's state, to be added to or removed from. */
    FanOut stateWatchers() {
        return stateChanged;
    }

    private List<Member> peers(String group) {
        return holders(group).stream().map(Holder::member).toList();
    }

    /** Returns a group as a live one, which it stays until it has no member and no lease. The caller holds the lock. */
    RunningGroup open(Group state) {
        assert lock.isHeldByCurrentThread();
        RunningGroup group = groups.get(state.id);
        if (group == null) {
            group = new RunningGroup(commons, state, this::retire);
            groups.put(state.id, group);
            stateChanged.add(group.waker());
        }
        return group;
    }

    /** Takes a member out of its group, and waits for its calls and its callbacks. */
    void leave(RunningGroup group, Holder holder) {
        exclusively(() -> {
            group.remove(List.of(holder));
            return true;
        });
        group.followUp();
        long deadline = store.runner().nanos() + closeNanos;
        group.awaitLeases(other -> other == holder, deadline);
        group.live().callbacks().await(member -> member == holder.member(), deadline);
    }

    /**
     * Deletes a group whose last member and lease have gone, if it was only for that member. The live group stays until
     * its callbacks have returned, so that a new member's come after them.
     */
    private void retire(RunningGroup group) {
        Group state = group.live().state();
        lock.lock();
        try {
            if (groups.get(state.id) != group
                    || !group.holders().isEmpty()
                    || group.dispatcher().supervise(Supervision::hasLeases)) {
                return;
            }
            if (group.live().callbacks().isEmpty()) {
                groups.remove(state.id);
                stateChanged.remove(group.waker());
                group.dispatcher().close();
            }
            if (state.config().ephemeral() && store.state().group(state.name) == state) {
                store.update(WriteKind.SYSTEM, batch -> {
                    if (store.state().group(state.id) != null) {
                        Records.deleteGroup(batch, state);
                    }
                });
            }
        } catch (PocketMQException | IllegalStateException e) {
            LOG.debug("Group {} stays until the store is opened again", state.name, e);
        } finally {
            lock.unlock();
        }
    }

    /** Does something while no member can join or leave. */
    <T> T exclusively(Supplier<T> work) {
        lock.lock();
        try {
            return work.get();
        } finally {
            lock.unlock();
        }
    }

    @Nullable
    RunningGroup live(@Nullable Group group) {
        return group == null ? null : groups.get(group.id);
    }

    Collection<RunningGroup> all() {
        return groups.values();
    }

    /** Hears that the store's state has changed. It takes no lock. */
    void wakeAll() {
        stateChanged.signal();
    }

    /** Closes every member. They all stop taking messages first, and then share one deadline. */
    void close() {
        List<RunningGroup> all;
        lock.lock();
        try {
            closed = true;
            all = List.copyOf(groups.values());
            for (RunningGroup group : all) {
                for (Holder holder : group.holders()) {
                    holder.setPaused(true);
                }
            }
            for (RunningGroup group : all) {
                group.remove(List.copyOf(group.holders()));
            }
        } finally {
            lock.unlock();
        }
        for (RunningGroup group : all) {
            group.followUp();
        }
        long deadline = store.runner().nanos() + closeNanos;
        for (RunningGroup group : all) {
            group.awaitLeases(holder -> true, deadline);
        }
        for (RunningGroup group : all) {
            group.live().callbacks().await(member -> true, deadline);
        }
    }
}
