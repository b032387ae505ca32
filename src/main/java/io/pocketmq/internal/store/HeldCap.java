package io.pocketmq.internal.store;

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
 * <p>A group's held messages may be waiting for room that only a later stage of a pipeline can free, so one group must
 * not be able to use up the cap for the others. Two rules prevent that. The last sixteenth is closed to the groups that
 * hold the most. And a queue in which a group holds nothing may hold one message past the cap, so that a queue only
 * ever waits for held messages of its own.
 */
public final class HeldCap {
    private static final int RESERVED_PART = 16;

    /** Groups may hold this part of the cap more, if scheduled and prepared messages take as much. */
    private static final int PRODUCERS_PART = 8;

    /** Which queues may hold another message. */
    private enum Room {
        ALL,
        /** Those of groups that have less than a sixteenth of the held messages, and those that hold nothing. */
        SMALL_GROUPS,
        /** Those in which the group holds nothing. */
        FIRST_HOLDS,
        /** None: the held messages take twice their share of the byte budget. */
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
            case NONE -> false;
        };
        if (!allowed) {
            refused.putIfAbsent(progress.group, progress.group.held());
        }
        return allowed;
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

    private static Room roomFor(HeldTable held, int mostMessages, long mostBytes) {
        int ofProducers = held.count(HeldState.SCHEDULED) + held.count(HeldState.PREPARED);
        long count = (long) held.count() - Math.min(ofProducers, Math.max(1, mostMessages / PRODUCERS_PART));
        long bytes = held.bytes() - Math.min(held.bytesOfProducers(), mostBytes / PRODUCERS_PART);
        if (bytes / 2 >= mostBytes) {
            return Room.NONE;
        } else if (count >= mostMessages || bytes >= mostBytes) {
            return Room.FIRST_HOLDS;
        }
        return count >= mostMessages - mostMessages / RESERVED_PART || bytes >= mostBytes - mostBytes / RESERVED_PART
                ? Room.SMALL_GROUPS
                : Room.ALL;
    }
}
