package io.pocketmq.internal.state;

/** Doubly linked rings of slots, at 8 bytes a slot. A slot is in at most one, and whoever uses a ring keeps its head. */
final class SlotLists {
    /** The slot before in the high half, and the slot after in the low. */
    private final LongColumns links;

    SlotLists() {
        this(new LongColumns(1));
    }

    private SlotLists(LongColumns links) {
        this.links = links;
    }

    /** Returns a copy that never changes, at almost no cost. */
    SlotLists snapshot() {
        return new SlotLists(links.snapshot());
    }

    int previous(int slot) {
        return (int) (links.get(slot, 0) >>> Integer.SIZE);
    }

    int next(int slot) {
        return (int) links.get(slot, 0);
    }

    /** Puts a slot after another, or in a ring of its own if that is -1. */
    void add(int slot, int before) {
        join(slot, before < 0 ? slot : next(before));
        join(before < 0 ? slot : before, slot);
    }

    /** Takes a slot out of a ring, and returns the ring's head afterwards, or -1 if it is empty. */
    int remove(int slot, int head) {
        int next = next(slot);
        join(previous(slot), next);
        return next == slot ? -1 : head == slot ? next : head;
    }

    private void join(int first, int second) {
        links.set(first, 0, (long) previous(first) << Integer.SIZE | second);
        links.set(second, 0, (long) first << Integer.SIZE | next(second));
    }

    /** Frees memory, once there are no rings. */
    void shrink() {
        links.shrink();
    }
}
