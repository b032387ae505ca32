package io.pocketmq.internal.state;

import io.pocketmq.internal.log.HeldState;
import java.util.function.Predicate;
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

    /** The offsets of held messages, by their state. */
    public record Offsets(Ranges retrying, Ranges parked, Ranges dead, Ranges waiting) {
        public static Offsets none() {
            return NONE.offsets();
        }
    }

    public Offsets offsets() {
        return new Offsets(
                offsets(state -> state == HeldState.RETRYING),
                offsets(state -> state == HeldState.PARKED),
                offsets(state -> state == HeldState.DEAD),
                offsets(state -> state != HeldState.DEAD));
    }

    private Ranges offsets(Predicate<HeldState> wanted) {
        Ranges offsets = new Ranges();
        slots().filter(slot -> wanted.test(rows.state(slot)))
                .mapToLong(rows::offset)
                .sorted()
                .forEach(offset -> offsets.add(offset, offset + 1));
        return offsets;
    }

    private int slotAt(long offset) {
        return slots().filter(slot -> rows.offset(slot) == offset).findFirst().orElse(-1);
    }

    private IntStream slots() {
        return IntStream.iterate(anySlot, ring::next).limit(count);
    }
}
