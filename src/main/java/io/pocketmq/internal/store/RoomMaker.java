package io.pocketmq.internal.store;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.store.Retention;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds room for refused writes, trying ever costlier rounds of retention and then a loan from the reserve, and
 * explains a refusal if there is none. Finding room needs the maintenance lock. The rest is thread-safe.
 */
final class RoomMaker {
    private static final LazyLogger LOG = new LazyLogger(RoomMaker.class);

    /**
     * After a search has found no room for a send, it is not repeated within the same period of this length, unless
     * something has been written.
     */
    private static final long FUTILE_MILLIS = 1000;

    /** The state of the store in which no room could be found for a send. */
    private record Attempt(long written, long period) {}

    private final Store store;
    private final Space space;
    private final Reclaimer reclaimer;
    private final Set<RoomRequest> requests = Collections.synchronizedSet(new LinkedHashSet<>());

    /** The last send that was refused, until one succeeds or there is room for it. */
    private volatile @Nullable NoRoom refusedSend;

    private volatile boolean hasRequests;
    private volatile String holders = "";
    private @Nullable Attempt futile;

    RoomMaker(Store store, Reclaimer reclaimer) {
        this.store = store;
        this.space = store.files().space();
        this.reclaimer = reclaimer;
    }

    /** Hears that a send has succeeded. */
    void sent() {
        if (refusedSend != null) {
            refusedSend = null;
        }
    }

    boolean hasRequests() {
        return hasRequests;
    }

    /**
     * Registers a wait for room. {@code onEnd} runs when the wait ends, if smaller writes may be queued behind it (see
     * {@link Precedence}).
     */
    RoomRequest request(NoRoom refused, Runnable onEnd) {
        RoomRequest request = new RoomRequest(refused, () -> explain(refused), store.runner(), ended -> {
            forget(ended);
            if (hasRequests && !store.precedence().isEmpty()) {
                onEnd.run();
            }
        });
        store.precedence().add(request);
        synchronized (requests) {
            requests.add(request);
            hasRequests = true;
        }
        return request;
    }

    private void forget(RoomRequest request) {
        synchronized (requests) {
            requests.remove(request);
            hasRequests = !requests.isEmpty();
        }
    }

    private List<RoomRequest> requests() {
        synchronized (requests) {
            return new ArrayList<>(requests);
        }
    }

    /** Returns the caps that writers are waiting at. */
    List<Cap> awaitedCaps() {
        return requests().stream()
                .flatMap(request -> Stream.ofNullable(request.refused().cap()))
                .toList();
    }

    /** Says why sends are refused or handlers wait for the store's space, if they do. */
    @Nullable
    String whyFull() {
        NoRoom refused = refusedSend != null
                ? refusedSend
                : requests().stream()
                        .map(RoomRequest::refused)
                        .filter(one -> one.cap() == null)
                        .findFirst()
                        .orElse(null);
        if (refused != null) {
            return explain(refused);
        }
        return space.headroom(WriteKind.SEND) < 0
                ? ("The store has used up the part of its byte budget that is open to producers. " + holders).strip()
                : null;
    }

    private String explain(NoRoom refused) {
        Cap cap = refused.cap();
        if (cap != null) {
            return cap.explain();
        }
        return refused.getMessage() + ". " + holders
                + (refused.isOverBudget()
                        ? " A larger budget can be set with Admin.setRetention, or the setting maxBytes."
                        : "");
    }

    /** Returns the exception for a write that no room could be found for. */
    StoreFullException refuse(NoRoom refused) {
        if (refused.cap() == null && refused.kind() == WriteKind.SEND) {
            refusedSend = refused;
        }
        return new StoreFullException(explain(refused), refused);
    }

    /** Returns whether a write that was refused is worth trying again. */
    boolean provide(NoRoom refused) {
        Cap cap = refused.cap();
        if (cap != null) {
            return provideUnder(cap);
        }
        Attempt attempt = new Attempt(store.written(), store.runner().millis() / FUTILE_MILLIS);
        boolean isSend = refused.kind() == WriteKind.SEND && refused.isOverBudget();
        if (refused.isOverBudget() && refused.kind() != WriteKind.SYSTEM && fits(refused)) {
            return true;
        } else if (isSend && attempt.equals(futile)) {
            return false;
        }
        try {
            if (refused.isOverBudget() ? provideInBudget(refused) : provideOnDisk(refused)) {
                return true;
            }
        } catch (StoreFullException | CorruptStoreException e) {
            LOG.debug("Retention could not make room", e);
        }
        if (refused.isOverBudget() && refused.kind() == WriteKind.FINISH && borrow(refused, true)) {
            return true;
        }
        describeHolders();
        futile = isSend ? attempt : futile;
        return false;
    }

    private static boolean provideUnder(Cap cap) {
        try {
            return cap.provide();
        } catch (StoreFullException | CorruptStoreException e) {
            LOG.debug("Retention could not make room under a cap", e);
            return false;
        }
    }

    private void describeHolders() {
        try {
            holders = Holders.describe(store);
        } catch (CorruptStoreException e) {
            holders = "Retention is held up by damage: " + e.getMessage();
        }
    }

    private boolean fits(NoRoom refused) {
        return space.headroom(refused.kind(), refused.source()) >= refused.bytes();
    }

    private boolean provideInBudget(NoRoom refused) {
        StoreConfig config = store.config();
        if (refused.kind() == WriteKind.SYSTEM) {
            return reclaim(refused.bytes() + space.portion(), Trimmer.Reach.FINISHED, Reclaimer.Effort.HARD);
        }
        // More is freed than is needed, so that the next writes need no round of their own.
        long ample = refused.kind() == WriteKind.SEND ? 2 * space.portion() : space.portion();
        return frees(refused, ample, Trimmer.Reach.FINISHED, Reclaimer.Effort.EASY)
                || frees(refused, space.portion() / 2, Trimmer.Reach.FINISHED, Reclaimer.Effort.HARD)
                || (mayDropUnconsumed() && frees(refused, ample, Trimmer.Reach.UNCONSUMED, Reclaimer.Effort.HARD))
                || (config.retention().whenFull() == Retention.WhenFull.DROP_OLDEST
                        && frees(refused, space.portion() / 2, Trimmer.Reach.UNFINISHED, Reclaimer.Effort.HARD))
                || (mayBorrow(refused)
                        && (borrow(refused, false)
                                || frees(refused, space.portion() / 2, Trimmer.Reach.FINISHED, Reclaimer.Effort.UTMOST)
                                || borrow(refused, true)));
    }

    /**
     * Returns whether messages that no group consumes may be dropped. Only a store in memory allows that, since it also
     * serves as plain publish and subscribe, and only once they add up to {@link Space#portion()}.
     */
    private boolean mayDropUnconsumed() {
        if (!store.config().inMemory()) {
            return false;
        }
        Map<QueueState, Long> committed = Trimmer.lowestCommitted(store.state());
        long bytes = 0;
        for (QueueState queue : store.state().queues()) {
            if (!committed.containsKey(queue) && queue.min() < queue.visibleEnd()) {
                long[] sum = {bytes + MeteredDisk.BLOCK_BYTES};
                store.reader()
                        .walk(
                                queue,
                                queue.min(),
                                queue.visibleEnd(),
                                (position, size) -> (sum[0] += size) < space.portion());
                bytes = sum[0];
                if (bytes >= space.portion()) {
                    return true;
                }
            }
        }
        return false;
    }

    private boolean frees(NoRoom refused, long more, Trimmer.Reach reach, Reclaimer.Effort effort) {
        // Other senders may take what is freed, so the write is tried again for as long as there is more to free.
        return reclaim(
                        Math.max(0, refused.bytes() - space.headroom(refused.kind(), refused.source())) + more,
                        reach,
                        effort)
                || fits(refused);
    }

    private boolean reclaim(long bytes, Trimmer.Reach reach, Reclaimer.Effort effort) {
        return freed(reclaimer.reclaim(new Reclaimer.Goal(bytes, reach, effort, space.isReserveShort())));
    }

    /**
     * Returns whether a write may borrow from the reserve. A producer's never may. A handler's sends may only if their
     * target topics are fully consumed, so that a loan cannot add to a backlog. Timers are a backlog that no group can see yet, so nothing is lent for more of them once they take their share of the budget.
     */
    private boolean mayBorrow(NoRoom refused) {
        if (!refused.kind().isForward()) {
            return refused.kind() != WriteKind.SEND;
        } else if (refused.schedules()
                && store.lockedAtOnce(store.state().held::bytesOfProducers)
                        >= store.config().shareOfBudget()) {
            return false;
        }
        Map<QueueState, Long> committed = Trimmer.lowestCommitted(store.state());
        for (Topic topic : refused.targets()) {
            long[] ends = store.lockedAtOnce(topic::ends);
            for (int id = 0; id < ends.length; id++) {
                if (committed.getOrDefault(topic.queue(id), -1L) < ends[id]) {
                    return false;
                }
            }
        }
        return refused.schedules() || !refused.targets().isEmpty();
    }

    private boolean borrow(NoRoom refused, boolean lastResort) {
        return space.borrow(refused.kind(), refused.source(), refused.bytes(), lastResort);
    }

    private boolean provideOnDisk(NoRoom refused) {
        long bytes = Math.max(store.config().segmentSize(), refused.bytes());
        return freed(reclaimer.reclaim(new Reclaimer.Goal(bytes, Trimmer.Reach.FINISHED, Reclaimer.Effort.HARD, true)))
                || space.lendFromFile(refused.kind());
    }

    /**
     * Updates the budget and the record of refused sends after a round of retention. Returns {@code any}, which says
     * whether the round freed files.
     */
    boolean freed(boolean any) {
        if (any) {
            space.shrank();
            NoRoom refused = refusedSend;
            if (refused != null && (!refused.isOverBudget() || fits(refused))) {
                refusedSend = null;
            }
        }
        return any;
    }

    /** Frees space in the background, before a sender needs it. Returns whether it freed files. */
    boolean keepAhead() {
        NoRoom refused = refusedSend;
        long headroom = space.headroom(WriteKind.SEND);
        if (refused != null && !refused.isOverBudget()) {
            return provideOnDisk(refused);
        } else if (refused != null && fits(refused)) {
            refusedSend = null;
        } else if (headroom >= 2 * space.portion() && refused == null) {
            return false;
        }
        if (headroom == Space.UNLIMITED) {
            return false;
        }
        boolean isFull = refusedSend != null || headroom < 0;
        long wanted = Math.max(3 * space.portion(), refused == null ? 0 : refused.bytes()) - headroom;
        boolean any = wanted > 0
                && (reclaim(wanted, Trimmer.Reach.FINISHED, Reclaimer.Effort.EASY)
                        || (isFull
                                && reclaim(
                                        Math.max(0, -headroom) + space.portion() / 2,
                                        Trimmer.Reach.FINISHED,
                                        Reclaimer.Effort.HARD))
                        || (headroom < space.portion()
                                && mayDropUnconsumed()
                                && reclaim(wanted, Trimmer.Reach.UNCONSUMED, Reclaimer.Effort.EASY)));
        if (!any && isFull) {
            describeHolders();
        }
        return any;
    }

    /**
     * Ends the waits for which there is now room, starting with the kinds of write that do most to drain the store.
     * Returns whether the remaining ones must be polled, because room may appear without any write, as on a full disk.
     */
    boolean serveRequests() {
        List<RoomRequest> waiting = requests();
        waiting.sort(Comparator.comparing(request -> request.refused().kind(), Comparator.reverseOrder()));
        Set<List<Object>> refusedAlike = new HashSet<>();
        boolean served = false;
        boolean mustLookAgain = false;
        try {
            for (RoomRequest request : waiting) {
                NoRoom refused = request.refused();
                if (hasRoom(refused, refusedAlike)) {
                    request.serve();
                    forget(request);
                    served = true;
                } else {
                    Cap cap = refused.cap();
                    mustLookAgain |= cap == null ? !refused.isOverBudget() : cap.mayEndUnnoticed();
                }
            }
        } finally {
            if (served) {
                store.update(WriteKind.SYSTEM, batch -> store.state().touch());
            }
        }
        return mustLookAgain;
    }

    private boolean hasRoom(NoRoom refused, Set<List<Object>> refusedAlike) {
        if (refused.cap() != null) {
            return provide(refused);
        }
        boolean isNew =
                refusedAlike.add(List.of(refused.kind(), refused.source(), refused.targets(), refused.schedules()));
        return refused.isOverBudget()
                ? fits(refused) || (isNew && provideInFull(refused))
                : hasDiskRoom(refused, isNew);
    }

    private boolean provideInFull(NoRoom refused) {
        boolean goesOn = true;
        while (goesOn && !fits(refused)) {
            goesOn = provide(refused);
        }
        return goesOn;
    }

    private boolean hasDiskRoom(NoRoom refused, boolean triesRetention) {
        try {
            if (!triesRetention || !provide(refused)) {
                space.restoreReserve(MeteredDisk.blocks(refused.bytes()));
            }
            return true;
        } catch (StoreFullException | StorageException e) {
            return false;
        }
    }
}
