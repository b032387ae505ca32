package io.pocketmq.internal.group;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.consumer.AssignmentListener;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A group's seats and lanes, and who should own which. It follows the store by comparing versions, so the store never has
 * to call into it. It only names each lane's target: whoever knows that a lane can move calls {@link #handOver}.
 * Thread-safe. Its lock is reentrant, and is the one that guards the group's leases too.
 */
public final class LiveGroup {
    /** What the group knows of one seat. */
    private static final class Place {
        /**
         * The seat's members, in the order of joining. The last one stays in the list after it closes, so that its
         * listener is still told that its queues are revoked.
         */
        final List<Member> members = new ArrayList<>();

        final Set<Lane> owned = new LinkedHashSet<>();

        /** Lanes that have a new owner while this seat still has leases on some of their messages. */
        final Set<Lane> finishing = new HashSet<>();

        // Changes that the members' listeners have not been told of yet.
        final Set<MessageQueue> revoked = new TreeSet<>();
        final Set<MessageQueue> assigned = new TreeSet<>();

        @Nullable
        Set<MessageQueue> chosen;

        boolean isLive() {
            return !members.get(0).isClosed();
        }
    }

    private final Store store;
    private final Group state;
    private final Callbacks callbacks;
    private final IntSupplier version;
    private final ReentrantLock lock = new ReentrantLock();
    private final Lane.Rung rung = new Lane.Rung();

    @GuardedBy("lock")
    private final Map<Seat, Place> places = new LinkedHashMap<>();

    @GuardedBy("lock")
    private final Map<Progress, Lane> lanes = new LinkedHashMap<>();

    /** The lanes as of the last rebalance, or none if there are too many for a lookout. */
    private volatile Lane[] fewLanes = {};

    @GuardedBy("lock")
    private List<Progress> subscribed = List.of();

    @GuardedBy("lock")
    private boolean membersChanged;

    // Written under the lock, but volatile, so that the checks made after every acquisition of the lock need not lock
    // again.
    private volatile int seenVersion;
    private volatile boolean outdated = true;
    private volatile boolean hasNews;

    public LiveGroup(Store store, Group state, Callbacks callbacks) {
        this.store = store;
        this.state = state;
        this.callbacks = callbacks;
        this.version = store.state().versionReader();
    }

    public ReentrantLock lock() {
        return lock;
    }

    public Group state() {
        return state;
    }

    public Callbacks callbacks() {
        return callbacks;
    }

    /** Returns whether the store or the members have changed since the last {@link #refresh()}. It takes no lock. */
    public boolean isOutdated() {
        return outdated || seenVersion != version.getAsInt();
    }

    /** Has the next thread that takes the lock look at every lane again. It takes no lock. */
    public void markOutdated() {
        outdated = true;
    }

    /** Returns whether the store, the operator and the callbacks let the group deliver anything. */
    public boolean isOpen() {
        return !callbacks.isFull() && state.config().consumeEnabled() && store.failure() == null && !store.isClosed();
    }

    /** Says why {@link #isOpen()} is false, if it is. */
    public Optional<String> closedBecause() {
        if (!state.config().consumeEnabled()) {
            return Optional.of("An operator has switched consuming off");
        } else if (store.failure() != null) {
            return Optional.of("The store has failed, and must be opened again");
        }
        return callbacks.isFull()
                ? Optional.of("Too many dead letters wait for the onDeadLetter callback, or for a listener before it")
                : Optional.empty();
    }

    /**
     * Returns a lane that has been sent a message since it last had nothing to read, or null. The caller holds the
     * lock.
     */
    public @Nullable Lane pollRung() {
        assert lock.isHeldByCurrentThread();
        return rung.poll();
    }

    public void add(Member member) {
        lock.lock();
        try {
            Place place = places.computeIfAbsent(member.seat(), seat -> new Place());
            place.members.add(member);
            tell(member, AssignmentListener::assigned, names(place.owned));
            membersChanged = true;
            outdated = true;
        } finally {
            lock.unlock();
        }
    }

    public void remove(Member member) {
        lock.lock();
        try {
            Place place = place(member.seat());
            member.markClosed();
            if (place.members.size() > 1) {
                place.members.remove(member);
                tell(member, AssignmentListener::revoked, names(place.owned));
            }
            membersChanged = true;
            outdated = true;
        } finally {
            lock.unlock();
        }
    }

    /** Gives a seat exactly these queues, whatever the allocation strategy says. */
    public void choose(Seat seat, Set<MessageQueue> queues) {
        lock.lock();
        try {
            Place chooser = place(seat);
            for (Place other : places.values()) {
                if (other != chooser
                        && other.isLive()
                        && other.chosen != null
                        && !Collections.disjoint(other.chosen, queues)) {
                    throw new IllegalStateException(
                            "Member " + other.members.get(0).id() + " has assigned itself " + other.chosen
                                    + ", which overlaps " + queues);
                }
            }
            chooser.chosen = queues;
            membersChanged = true;
            outdated = true;
        } finally {
            lock.unlock();
        }
    }

    @GuardedBy("lock")
    private Place place(Seat seat) {
        return Objects.requireNonNull(places.get(seat));
    }

    /** Follows changes to the topics, shares the queues again if they or the members have changed, and returns the lanes. */
    public List<Lane> refresh() {
        lock.lock();
        try {
            outdated = false;
            seenVersion = version.getAsInt();
            List<Progress> now = new ArrayList<>();
            for (String name : state.config().topics().keySet()) {
                Topic topic = store.state().topic(name);
                if (topic != null) {
                    for (Progress progress : state.progress(topic)) {
                        if (progress.queue.id < topic.readQueues()) {
                            now.add(progress);
                        }
                    }
                }
            }
            if (membersChanged || !now.equals(subscribed)) {
                rebalance(now);
                fewLanes = lanes.size() <= Lookout.MOST_LANES ? lanes.values().toArray(new Lane[0]) : new Lane[0];
                subscribed = now;
                membersChanged = false;
                hasNews = true;
            }
            return List.copyOf(lanes.values());
        } finally {
            lock.unlock();
        }
    }

    @GuardedBy("lock")
    private void rebalance(List<Progress> queues) {
        List<Allocation.Claimant> claimants = new ArrayList<>();
        for (Place place : places.values()) {
            if (place.isLive()) {
                claimants.add(new Allocation.Claimant(place.members.get(0), place.chosen));
            }
        }
        Map<MessageQueue, String> current = new HashMap<>();
        for (Lane lane : lanes.values()) {
            Place place = places.get(lane.target());
            if (place != null) {
                current.put(lane.queue().name, place.members.get(0).id());
            }
        }
        Map<MessageQueue, Member> owners = Allocation.share(
                claimants, queues.stream().map(progress -> progress.queue.name).toList(), current);
        for (Lane lane : lanes.values()) {
            lane.setTarget(null);
        }
        for (Progress progress : queues) {
            Member owner = owners.get(progress.queue.name);
            if (owner != null) {
                lanes.computeIfAbsent(progress, this::openLane).setTarget(owner.seat());
            }
        }
    }

    /** Has a lookout begin to watch a seat's lanes. It takes no lock. */
    public void post(Lookout lookout, Seat seat) {
        lookout.begin(fewLanes, seat);
    }

    private Lane openLane(Progress progress) {
        Lane lane = new Lane(progress, rung);
        progress.queue.watchers(store.runner()).add(lane.watcher());
        return lane;
    }

    /**
     * Makes a lane's target its owner, and drops a lane that has no target.
     *
     * @param finished whether the old owner has done with the lane. If not, call {@link #finish} when it has
     */
    public void handOver(Lane lane, boolean finished) {
        lock.lock();
        try {
            Place from = places.get(lane.owner());
            Place to = places.get(lane.target());
            if (from != null && from.owned.remove(lane)) {
                if (finished) {
                    from.revoked.add(lane.queue().name);
                } else {
                    from.finishing.add(lane);
                }
            }
            if (to == null) {
                lane.queue().watchers(store.runner()).remove(lane.watcher());
                lanes.remove(lane.progress());
            } else if (to.owned.add(lane) && !to.finishing.remove(lane)) {
                to.assigned.add(lane.queue().name);
            }
            lane.setOwner(lane.target());
            hasNews = true;
        } finally {
            lock.unlock();
        }
    }

    /** Notes that a seat has done with a lane that has moved on. */
    public void finish(Seat seat, Lane lane) {
        lock.lock();
        try {
            Place place = places.get(seat);
            if (place != null && place.finishing.remove(lane)) {
                place.revoked.add(lane.queue().name);
                hasNews = true;
            }
        } finally {
            lock.unlock();
        }
    }

    /** Queues the listeners' calls for what has changed. Doing that under the lock gives the calls their order. */
    public void announce() {
        if (!hasNews) {
            return;
        }
        lock.lock();
        try {
            for (Place place : places.values()) {
                tellAll(place, AssignmentListener::revoked, place.revoked);
            }
            for (Place place : places.values()) {
                tellAll(place, AssignmentListener::assigned, place.assigned);
            }
            places.values().removeIf(place -> !place.isLive() && place.owned.isEmpty() && place.finishing.isEmpty());
            hasNews = false;
        } finally {
            lock.unlock();
        }
    }

    private void tellAll(
            Place place, BiConsumer<AssignmentListener, Set<MessageQueue>> event, Set<MessageQueue> queues) {
        for (Member member : place.members) {
            tell(member, event, queues);
        }
        queues.clear();
    }

    private void tell(
            Member member, BiConsumer<AssignmentListener, Set<MessageQueue>> event, Set<MessageQueue> queues) {
        AssignmentListener listener = member.spec().listener();
        if (listener != null && !queues.isEmpty()) {
            Set<MessageQueue> copy = Collections.unmodifiableSet(new TreeSet<>(queues));
            callbacks.add(member, () -> event.accept(listener, copy));
        }
    }

    /** Returns the lanes that a seat owns. */
    public List<Lane> lanesOf(Seat seat) {
        lock.lock();
        try {
            Place place = places.get(seat);
            return place == null ? List.of() : List.copyOf(place.owned);
        } finally {
            lock.unlock();
        }
    }

    /** Returns the queues that a seat owns, sorted. */
    public Set<MessageQueue> queuesOf(Seat seat) {
        return names(lanesOf(seat));
    }

    private static Set<MessageQueue> names(Collection<Lane> some) {
        Set<MessageQueue> names = new TreeSet<>();
        for (Lane lane : some) {
            names.add(lane.queue().name);
        }
        return Collections.unmodifiableSet(names);
    }

    /** Returns a member that owns a queue, if one does. */
    public @Nullable Member ownerOf(QueueState queue) {
        lock.lock();
        try {
            Lane lane = lanes.get(state.progress(queue));
            Place place = lane == null ? null : places.get(lane.owner());
            return place == null ? null : place.members.get(0);
        } finally {
            lock.unlock();
        }
    }
}
