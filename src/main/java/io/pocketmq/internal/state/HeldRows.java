package io.pocketmq.internal.state;

import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * The stored columns of the held messages, with no object for each: 32 bytes a message, and 32 more for one that a group
 * holds. A slot is a row's number, and is valid only while the append lock is held. It owns a row's encoding.
 */
public class HeldRows {
    private static final int ID = 0;
    private static final int POSITION = 1;
    private static final int DUE = 2;
    /** The topic id in the high half; below it, the state in 4 bits and the record's size in 28. */
    private static final int META = 3;

    private static final int ORIGIN = 0;
    private static final int OFFSET = 1;
    private static final int KEY = 2;
    /** The group id in the high half, and the queue in the low. */
    private static final int OWNER = 3;

    private static final int WIDTH = 4;
    private static final int STATE_SHIFT = 28;

    private final LongColumns core;
    private final LongColumns ofGroup;
    private int slots;

    /** The first free slot plus 1. A free row's id is 0, and its position names the next in the same way. */
    private int free;

    HeldRows() {
        this(new LongColumns(WIDTH), new LongColumns(WIDTH), 0);
    }

    private HeldRows(LongColumns core, LongColumns ofGroup, int slots) {
        this.core = core;
        this.ofGroup = ofGroup;
        this.slots = slots;
    }

    /** Returns the number above every slot in use. */
    public final int slots() {
        return slots;
    }

    public final boolean isUsed(int slot) {
        return id(slot) != 0;
    }

    /** Returns the position of the hold's first record, which orders and names it. */
    public final long id(int slot) {
        return core.get(slot, ID);
    }

    /** Returns the position of the hold's latest record. */
    public final long position(int slot) {
        return core.get(slot, POSITION);
    }

    public final long due(int slot) {
        return core.get(slot, DUE);
    }

    public final int size(int slot) {
        return (int) core.get(slot, META) & ((1 << STATE_SHIFT) - 1);
    }

    public final HeldState state(int slot) {
        return HeldState.BY_CODE.get((int) core.get(slot, META) >>> STATE_SHIFT);
    }

    public final int topicId(int slot) {
        return (int) (core.get(slot, META) >>> 32);
    }

    /** Returns the id of the group that holds the message, or 0. The columns below are only for such a message. */
    public final int groupId(int slot) {
        return state(slot).isGroups() ? (int) (ofGroup.get(slot, OWNER) >>> 32) : 0;
    }

    public final int queue(int slot) {
        return (int) ofGroup.get(slot, OWNER);
    }

    public final long origin(int slot) {
        return ofGroup.get(slot, ORIGIN);
    }

    public final long offset(int slot) {
        return ofGroup.get(slot, OFFSET);
    }

    /** Returns the hash of the key that the message blocks, or 0. */
    final long key(int slot) {
        return state(slot).isGroups() ? ofGroup.get(slot, KEY) : 0;
    }

    /** Returns the ids of the holds that pass a test, oldest first. */
    public final long[] ids(IntPredicate test) {
        return IntStream.range(0, slots())
                .filter(slot -> isUsed(slot) && test.test(slot))
                .mapToLong(this::id)
                .sorted()
                .toArray();
    }

    /** Returns the ids of up to {@code max} scheduled messages, in the order of release. It looks at every row. */
    public final long[] idsOfFirstScheduled(int max) {
        SlotHeap heap = new SlotHeap(this, new LongColumns(1));
        for (int slot = 0; slot < slots; slot++) {
            if (isUsed(slot) && state(slot) == HeldState.SCHEDULED) {
                heap.add(slot);
            }
        }
        return IntStream.of(heap.first(max, Long.MAX_VALUE)).mapToLong(this::id).toArray();
    }

    final int allocate() {
        if (free == 0) {
            return slots++;
        }
        int slot = free - 1;
        free = (int) position(slot);
        return slot;
    }

    final void free(int slot) {
        core.set(slot, ID, 0);
        core.set(slot, POSITION, free);
        free = slot + 1;
    }

    /** Forgets every slot, all of which must be free. */
    final void shrink() {
        slots = 0;
        free = 0;
        core.shrink();
        ofGroup.shrink();
    }

    final void set(int slot, LogRecord record, Hold hold, long key) {
        core.set(slot, ID, hold.id());
        core.set(slot, POSITION, record.position());
        core.set(slot, DUE, hold.due());
        core.set(slot, META, (long) record.topicId() << 32 | (long) hold.state().code << STATE_SHIFT | record.length());
        if (hold.state().isGroups()) {
            ofGroup.set(slot, ORIGIN, record.origin());
            ofGroup.set(slot, OFFSET, record.offset());
            ofGroup.set(slot, KEY, key);
            ofGroup.set(slot, OWNER, (long) hold.group() << 32 | record.queue());
        }
    }

    /** Returns a copy that never changes, at almost no cost, so that a long scan needs no lock. */
    public final HeldRows snapshot() {
        return new HeldRows(core.snapshot(), ofGroup.snapshot(), slots);
    }

    final void encode(int slot, Encoder out) {
        for (int column = 0; column < WIDTH; column++) {
            out.putLong(core.get(slot, column));
        }
        for (int column = 0; state(slot).isGroups() && column < WIDTH; column++) {
            out.putLong(ofGroup.get(slot, column));
        }
    }

    final int decode(Decoder in) {
        int slot = allocate();
        for (int column = 0; column < WIDTH; column++) {
            core.set(slot, column, in.getLong());
        }
        for (int column = 0; state(slot).isGroups() && column < WIDTH; column++) {
            ofGroup.set(slot, column, in.getLong());
        }
        return slot;
    }
}
