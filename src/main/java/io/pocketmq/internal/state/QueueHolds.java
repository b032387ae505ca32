package io.pocketmq.internal.state;

import io.pocketmq.internal.log.HeldState;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What one group held of one queue at one moment. That can be millions, so it is searched without the lock. Immutable. */
public final class QueueHolds {
    static final QueueHolds NONE = new QueueHolds(new HeldRows(), new SlotLists(), -1, 0);

    private final HeldRows rows;
    private final SlotLists ring;
    private final int anySlot;
    private final int count;

    QueueHolds(HeldRows rows, SlotLists ring, int anySlot, int count) {
        this.rows = rows;
        this.ring = ring;
        this.anySlot = anySlot;
        this.count = count;
    }

    /** Returns the id of the hold of the message at an offset, or 0. */
    public long idAt(long offset) {
        int slot = slotAt(offset);
        return slot < 0 ? 0 : rows.id(slot);
    }

    /** Returns the state of the message at an offset, if it is held. */
    public @Nullable HeldState stateAt(long offset) {
        int slot = slotAt(offset);
        return slot < 0 ? null : rows.state(slot);
    }

    /** Returns the ids of the retrying and parked messages, oldest first. */
    public long[] idsOfWaiting() {
        return slots().filter(slot -> rows.state(slot) != HeldState.DEAD)
                .mapToLong(rows::id)
                .sorted()
                .toArray();
    }

    /** Returns the offsets of the messages in a state, in order. A salvaged one whose place in the queue is gone has -1. */
    public long[] offsets(HeldState state) {
        return slots().filter(slot -> rows.state(slot) == state)
                .mapToLong(rows::offset)
                .sorted()
                .toArray();
    }

    private int slotAt(long offset) {
        return slots().filter(slot -> rows.offset(slot) == offset).findFirst().orElse(-1);
    }

    private IntStream slots() {
        return IntStream.iterate(anySlot, ring::next).limit(count);
    }
}
