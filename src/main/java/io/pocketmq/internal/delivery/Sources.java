package io.pocketmq.internal.delivery;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.group.Lane;
import io.pocketmq.internal.group.LiveGroup;
import io.pocketmq.internal.group.ResizeBarrier;
import io.pocketmq.internal.group.Seat;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The source of each lane of a live group, and where each is: in its seat's rota, at a resize's barrier, or asleep. It
 * moves lanes between seats, and replaces the sources that a reset has outdated. Guarded by the group's lock.
 */
final class Sources {
    private static final LazyLogger LOG = new LazyLogger(Sources.class);
    private static final long MEMORY_POLL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Store store;
    private final LiveGroup group;
    private final Ledger ledger;
    private final GrantedLease.Chain leases;
    private final Job alarm;
    private final ReadAhead window;
    private final OffsetBudget.Account offsetBudget;

    private final Map<Progress, LeaseSource> byQueue = new LinkedHashMap<>();
    private final Map<Seat, Rota> rotas = new HashMap<>();
    private final Map<String, BusyKeys> busyKeys = new HashMap<>();
    private final Map<Topic, ResizeBarrier> barriers = new HashMap<>();
    private final Map<ResizeBarrier, Set<LeaseSource>> barred = new LinkedHashMap<>();
    private final Set<LeaseSource> sleepers = new LinkedHashSet<>();

    /** What pull members have polled and not committed, which keeps a lane from moving as a lease does. */
    private final Map<LeaseSource, Ranges> polled = new LinkedHashMap<>();

    private int followedResets;
    private volatile boolean damaged;

    Sources(
            Store store,
            LiveGroup group,
            Ledger ledger,
            GrantedLease.Chain leases,
            Job alarm,
            HeapBudget readAhead,
            OffsetBudget.Account offsetBudget) {
        this.store = store;
        this.group = group;
        this.ledger = ledger;
        this.leases = leases;
        this.alarm = alarm;
        this.window = new ReadAhead(readAhead);
        this.offsetBudget = offsetBudget;
    }

    /**
     * Notes that an error interrupted a change, so that the next {@link #catchUp()} rebuilds everything. It takes no
     * lock and allocates nothing.
     */
    void markDamaged() {
        damaged = true;
    }

    /** Catches up with the store, the members and the senders. Each thread does this on taking the lock. */
    void catchUp() {
        if (damaged || group.isOutdated() || missedAReset()) {
            try {
                if (damaged) {
                    damaged = false;
                    rebuild();
                }
                follow();
            } catch (Throwable e) {
                damaged = true;
                throw e;
            }
        }
        for (Lane lane = group.pollRung(); lane != null; lane = group.pollRung()) {
            offer(lane.progress());
        }
    }

    /** Returns whether a queue of the group has been reset or deleted since the last {@link #catchUp()}. */
    boolean missedAReset() {
        return followedResets != group.state().resets();
    }

    private void rebuild() {
        rotas.clear();
        barred.clear();
        sleepers.clear();
        polled.clear();
        busyKeys.values().forEach(BusyKeys::clear);
        rewind(byQueue.values());
        long leasedBytes = 0;
        for (GrantedLease lease : leases.copy()) {
            lease.fenced().forEach(lease.source(0).busyKeys()::add);
            for (Work work : lease.outstanding()) {
                leasedBytes += work.weight();
                if (work.key() != null) {
                    work.source().busyKeys().add(work.key());
                }
            }
        }
        window.recount(leasedBytes);
    }

    private void follow() {
        List<GrantedLease> open = leases.copy();
        for (GrantedLease lease : open) {
            lease.stop();
        }
        // Note what is being followed before looking at it, so that a change meanwhile is followed again.
        List<Lane> lanes = group.refresh();
        followedResets = group.state().resets();
        for (GrantedLease lease : open) {
            if (lease.source(0).ordering() == Ordering.QUEUE
                    && lease.call().stream().anyMatch(Work::isOvertaken)) {
                fence(lease);
            }
        }
        barriers.keySet().removeIf(Topic::isDeleted);
        for (ResizeBarrier barrier : barriers.values()) {
            barrier.restart();
        }
        barred.clear();
        sleepers.clear();
        List<LeaseSource> outdated = byQueue.values().stream()
                .filter(source -> source.cursor().isOutdated())
                .toList();
        if (!outdated.isEmpty()) {
            retireOutdated(outdated, open);
        }
        for (LeaseSource source : byQueue.values()) {
            source.resume();
        }
        for (Lane lane : lanes) {
            reconcile(lane);
        }
        Set<Seat> seats = new HashSet<>();
        for (Lane lane : lanes) {
            seats.add(lane.target());
        }
        rotas.keySet().retainAll(seats);
        giveUpDroppedTopics();
    }

    /**
     * Retires the sources of queues that were reset or deleted. A key that an old lease is still working on may now
     * turn up in a different queue, so each {@code QUEUE} lease in the topic is {@linkplain #fence fenced}.
     * The topic's other sources are rewound if it has been resized, because a reset may put the group
     * back behind a barrier that they have read past.
     */
    private void retireOutdated(List<LeaseSource> outdated, List<GrantedLease> open) {
        Set<Topic> topics = new HashSet<>();
        outdated.forEach(source -> topics.add(source.lane().queue().topic));
        for (GrantedLease lease : open) {
            LeaseSource source = lease.source(0);
            if (source.ordering() == Ordering.QUEUE
                    && topics.contains(source.lane().queue().topic)) {
                fence(lease);
            }
        }
        outdated.forEach(this::retire);
        topics.removeIf(topic -> topic.barriers().isEmpty());
        rewind(byQueue.values().stream()
                .filter(source -> topics.contains(source.lane().queue().topic) && !polled.containsKey(source))
                .toList());
    }

    /** Marks the queue and the current keys of a stopped {@code QUEUE} lease as busy, until it ends. */
    private static void fence(GrantedLease lease) {
        if (lease.fenced().isEmpty()) {
            LeaseSource source = lease.source(0);
            List<Object> names = new ArrayList<>(List.of(source.lane().queue().id));
            lease.call()
                    .forEach(work -> Optional.ofNullable(work.message().key()).ifPresent(names::add));
            lease.setFenced(names);
            names.forEach(source.busyKeys()::add);
        }
    }

    private void retire(LeaseSource source) {
        ledger.forget(source.cursor());
        polled.remove(source);
        source.retire();
        byQueue.remove(source.lane().progress());
    }

    /** Has some sources forget what they have read, and what was polled from them. Offer them afterwards. */
    void rewind(Collection<LeaseSource> some) {
        Map<LeaseSource, List<Work>> leased = new HashMap<>();
        for (GrantedLease lease : leases.copy()) {
            for (Work work : lease.outstanding()) {
                leased.computeIfAbsent(work.source(), source -> new ArrayList<>())
                        .add(work);
            }
        }
        for (LeaseSource source : some) {
            polled.remove(source);
            source.rewind(leased.getOrDefault(source, List.of()), ledger.unwritten(source.cursor()));
        }
    }

    /**
     * Hands a lane to its target seat if none of its messages is leased or polled, and gives it a source with the
     * target's ordering and filter.
     */
    private void reconcile(Lane lane) {
        LeaseSource source = byQueue.get(lane.progress());
        Seat target = lane.target();
        boolean inUse = source != null && (source.leased() > 0 || polled.containsKey(source));
        if (!inUse && (lane.owner() != target || target == null)) {
            ledger.flush();
            if (source != null && !suits(source, target)) {
                retire(source);
                source = null;
            } else if (source != null && source.ordering() == Ordering.QUEUE) {
                // The new owner may be a pull member, which reads from the cursor and would skip what has been read
                // ahead. So rewind.
                source.rewind(List.of(), ledger.unwritten(source.cursor()));
            }
            group.handOver(lane, true);
        }
        if (source == null && target != null) {
            source = open(lane, target);
        }
        if (source == null) {
            return;
        }
        // Under KEY or NONE the target need not wait for the old owner's leases to end, since busy keys already keep
        // the order. The hand-over then happens at its first lease (see beforeLease).
        if (target != null
                && (lane.owner() == target || (source.ordering() != Ordering.QUEUE && suits(source, target)))) {
            place(source, target, false);
        } else {
            source.setQueuedIn(null);
        }
    }

    private static boolean suits(LeaseSource source, @Nullable Seat seat) {
        return seat != null
                && source.ordering() == seat.ordering()
                && source.cursor().filter().equals(seat.filter(source.lane().queue().topic.name));
    }

    private LeaseSource open(Lane lane, Seat seat) {
        Topic topic = lane.queue().topic;
        Ordering ordering = seat.ordering();
        ResizeBarrier barrier = ordering == Ordering.NONE
                ? null
                : barriers.computeIfAbsent(topic, key -> new ResizeBarrier(store, topic, group.state()));
        LaneCursor cursor = new LaneCursor(store, lane, seat.filter(topic.name), barrier, alarm);
        BusyKeys busy = busyKeys.computeIfAbsent(topic.name, name -> new BusyKeys());
        if (ordering == Ordering.KEY) {
            offsetBudget.open();
        }
        LeaseSource source = ordering == Ordering.QUEUE
                ? new QueueSource(cursor, busy, window, store.limits())
                : new KeySource(cursor, ordering, busy, window, store.limits(), offsetBudget);
        source.rewind(List.of(), new Ranges());
        byQueue.put(lane.progress(), source);
        return source;
    }

    private void giveUpDroppedTopics() {
        try {
            for (Progress progress : group.state().progress()) {
                if (!byQueue.containsKey(progress)
                        && !group.state().config().topics().containsKey(progress.queue.topic.name)) {
                    ledger.giveUpDropped(progress);
                }
            }
        } catch (PocketMQException | IllegalStateException e) {
            LOG.debug(
                    "Group {} keeps its retries of a dropped topic until the store next changes",
                    group.state().name,
                    e);
        }
    }

    Rota rota(Seat seat) {
        Rota rota = rotas.get(seat);
        if (rota == null) {
            rota = seat.kind() == Seat.Kind.LEASES_IN_SEND_ORDER
                    ? new SendOrder(store, byQueue.values())
                    : new RoundRobin();
            rotas.put(seat, rota);
        }
        return rota;
    }

    @Nullable
    LeaseSource of(@Nullable Progress progress) {
        return byQueue.get(progress);
    }

    Collection<LeaseSource> all() {
        return byQueue.values();
    }

    Map<LeaseSource, Ranges> polled() {
        return polled;
    }

    void offer(@Nullable Progress progress) {
        LeaseSource source = byQueue.get(progress);
        if (source != null) {
            offer(source, null, false);
        }
    }

    /**
     * Re-examines a source after a change: queues it in its seat's rota if it has work, and otherwise notes what it
     * waits for.
     *
     * @param awake a seat that need not be woken, because the caller goes on to look for its work
     * @param atFront whether it is still the source's turn
     */
    void offer(LeaseSource source, @Nullable Seat awake, boolean atFront) {
        Lane lane = source.lane();
        Seat target = lane.target();
        if (source.isRetired()) {
            return;
        } else if (target == null || lane.owner() != target) {
            reconcile(lane);
            if (source.isRetired()) {
                giveUpDroppedTopics();
            }
        } else if (target == awake) {
            enqueue(source, target, atFront);
        } else {
            place(source, target, atFront);
        }
    }

    private void place(LeaseSource source, Seat seat, boolean atFront) {
        if (enqueue(source, seat, atFront)) {
            seat.wake();
        }
    }

    /** Returns whether the source has work, and so is in the seat's rota. */
    private boolean enqueue(LeaseSource source, Seat seat, boolean atFront) {
        LaneCursor cursor = source.cursor();
        Rota rota = rota(seat);
        if (seat.kind() == Seat.Kind.POLLS
                ? cursor.isOpen() && cursor.readLimit() > cursor.next()
                : source.hasWork(seat.spec())) {
            rota.add(source, atFront);
            return true;
        }
        if (!source.isQueuedIn(rota)) {
            source.setQueuedIn(null);
        }
        setIdle(source);
        return false;
    }

    /** Notes what a source that has no work waits for, unless that is a send or the end of a lease. */
    void setIdle(LeaseSource source) {
        ResizeBarrier barrier = source.cursor().barredBy();
        if (barrier != null) {
            barred.computeIfAbsent(barrier, key -> new LinkedHashSet<>()).add(source);
        }
        if (source instanceof KeySource keys && keys.waitsForMemory()) {
            sleep(source);
            alarm.wakeIn(MEMORY_POLL_NANOS);
        } else if (source.cursor().waitsForTime()) {
            sleep(source);
        }
    }

    /** Has {@link #wakeSleepers()} look at a source again. */
    void sleep(LeaseSource source) {
        sleepers.add(source);
    }

    void wakeSleepers() {
        List<LeaseSource> woken = List.copyOf(sleepers);
        sleepers.clear();
        for (LeaseSource source : woken) {
            source.resume();
            offer(source, null, false);
        }
    }

    /** Lets lanes go on whose barrier the group's acknowledgements have passed. */
    void openBarriers() {
        if (!barred.isEmpty()) {
            for (ResizeBarrier barrier : List.copyOf(barred.keySet())) {
                if (barrier.hasOpened()) {
                    Objects.requireNonNull(barred.remove(barrier)).forEach(source -> offer(source, null, false));
                }
            }
        }
    }

    /** Hands a lane over to its target, if that has not happened yet, before the target leases a message from it. */
    void beforeLease(Lane lane) {
        Seat owner = lane.owner();
        if (owner != lane.target()) {
            ledger.flush();
            group.handOver(lane, !hasLease(owner, lane));
        }
    }

    /** Tells a lane's former owner that it has finished with the lane, if this was its last lease there. */
    void afterLease(Seat seat, Lane lane) {
        if (lane.owner() != seat && !hasLease(seat, lane)) {
            ledger.flush();
            group.finish(seat, lane);
        }
    }

    private boolean hasLease(@Nullable Seat seat, Lane lane) {
        return leases.find(lease -> lease.holder().seat() == seat
                        && lease.outstanding().stream()
                                .anyMatch(work -> work.source().lane() == lane))
                != null;
    }
}
