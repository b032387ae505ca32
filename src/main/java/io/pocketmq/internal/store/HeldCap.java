package io.pocketmq.internal.store;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Progress;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Says who may hold another message, as the held messages near their cap in number or in bytes. Thread-safe.
 *
 * <p>A group's held messages may be waiting for room that only a later stage of a pipeline can free, so nobody must be able to use up the cap for the others.
 * The last sixteenth is closed to the groups that hold the most. A group may hold one message of each queue past the cap, so that it only
 * ever waits for held messages of its own. And groups and timers each leave the other an eighth.
 */
public final class HeldCap {
    private static final int RESERVED_PART = 16;

    /** Groups may use this part of the cap however many timers there are, and handlers' timers however much groups hold. */
    private static final int OWN_PART = 8;

    /** Which queues may hold another message. */
    private enum Room {
        ALL,
        /** Those of groups that have less than a sixteenth of the held messages, and those that hold nothing. */
        SMALL_GROUPS,
        /** Those in which the group holds nothing. */
        FIRST_HOLDS,
        /** Those of topics of which the group holds nothing: groups hold half as much again as their share of the byte budget. */
        FIRST_OF_TOPICS,
        /** None: groups hold twice their share. */
        NONE
    }

    private final Store store;

    /** The groups that were refused, and how many messages each then held. Guarded by the append lock. */
    private final Map<Group, Integer> refused = new HashMap<>();

    private volatile Room room = Room.ALL;
    private volatile boolean fullForProducers;

    HeldCap(Store store) {
        this.store = store;
    }

    /** Says why some messages cannot be held, if that is so, and what would make room. */
    public @Nullable String whyFull() {
        if (!fullForProducers && room == Room.ALL) {
            return null;
        }
        return (fullForProducers
                        ? "The held messages are at their cap, which stops delays and retries"
                        : "The held messages are near their cap, so the groups with the most can hold no more")
                + ". Redrive or discard dead letters, or wait for timers and retries. The cap is maxHeldMessages, or an eighth of maxBytes";
    }

    /**
     * Returns whether a group may hold another message of a queue. After a refusal, the state's version changes when
     * it is worth asking again.
     */
    public boolean allows(Progress progress) {
        return room == Room.ALL || store.lockedEvenIfClosed(() -> decide(progress));
    }

    private boolean decide(Progress progress) {
        boolean isSmall = (long) progress.group.held() * RESERVED_PART
                < store.state().held.count();
        boolean allowed = switch (room) {
            case ALL -> true;
            case SMALL_GROUPS -> isSmall || progress.heldInAll() == 0;
            case FIRST_HOLDS -> progress.heldInAll() == 0;
            case FIRST_OF_TOPICS ->
                progress.group.progress(progress.queue.topic).stream().allMatch(other -> other.heldInAll() == 0);
            case NONE -> false;
        };
        if (!allowed) {
            refused.putIfAbsent(progress.group, progress.group.held());
        }
        return allowed;
    }

    /** Refuses scheduled or prepared messages that would pass the cap on their number. */
    public void checkCount(long adding, boolean isHandlers) {
        HeldTable held = store.state().held;
        int cap = store.config().maxHeldMessages();
        int count = store.locked(() -> {
            int timers = countOfProducers(held);
            boolean isOwnPart = isHandlers && (timers == 0 || timers + adding <= cap / OWN_PART);
            return isOwnPart ? timers : held.count();
        });
        if (adding > 0 && count + adding > cap) {
            throw new StoreFullException("The store holds " + store.locked(held::count)
                    + " messages outside its queues, so " + adding + " more would pass the cap of " + cap);
        }
    }

    /** Follows a change of the held messages or of the settings. It needs the append lock. */
    void update(StoreConfig config) {
        HeldTable held = store.state().held;
        boolean full = held.count() >= config.maxHeldMessages() || held.bytes() >= config.shareOfBudget();
        Room next = roomFor(held, config.maxHeldMessages(), config.shareOfBudget());
        if (full != fullForProducers || (!refused.isEmpty() && (next != room || aRefusedGroupHasChanged()))) {
            refused.clear();
            store.state().touch();
        }
        fullForProducers = full;
        room = next;
    }

    private boolean aRefusedGroupHasChanged() {
        return refused.entrySet().stream().anyMatch(one -> one.getKey().held() != one.getValue());
    }

    private static int countOfProducers(HeldTable held) {
        return held.count(HeldState.SCHEDULED) + held.count(HeldState.PREPARED);
    }

    /** Returns how much counts against groups: all that they hold, and at most seven eighths of the cap besides. */
    private static long counted(long all, long ofProducers, long cap) {
        return all - ofProducers + Math.max(0, Math.min(ofProducers, cap) - Math.max(1, cap / OWN_PART));
    }

    private static Room roomFor(HeldTable held, int mostMessages, long mostBytes) {
        long count = counted(held.count(), countOfProducers(held), mostMessages);
        long bytes = counted(held.bytes(), held.bytesOfProducers(), mostBytes);
        if (bytes / 2 >= mostBytes) {
            return Room.NONE;
        } else if (bytes - mostBytes >= mostBytes / 2) {
            return Room.FIRST_OF_TOPICS;
        } else if (count >= mostMessages || bytes >= mostBytes) {
            return Room.FIRST_HOLDS;
        }
        return count >= mostMessages - mostMessages / RESERVED_PART || bytes >= mostBytes - mostBytes / RESERVED_PART
                ? Room.SMALL_GROUPS
                : Room.ALL;
    }
}
