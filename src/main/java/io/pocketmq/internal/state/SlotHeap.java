package io.pocketmq.internal.state;

import java.util.Arrays;
import java.util.PriorityQueue;
import org.agrona.collections.IntArrayList;

/** A binary heap of held messages, by due time and then by id, from which any one can be removed. */
final class SlotHeap {
    private static final int MIN_CAPACITY = 4;

    private final HeldRows rows;

    /** Each slot's index in its heap plus 1, or 0. All heaps share it, since a slot is in at most one. */
    private final LongColumns places;

    private int[] heap = new int[MIN_CAPACITY];
    private int size;

    SlotHeap(HeldRows rows, LongColumns places) {
        this.rows = rows;
        this.places = places;
    }

    /** Returns the first slot, or -1. */
    int peek() {
        return size == 0 ? -1 : heap[0];
    }

    int size() {
        return size;
    }

    /** Empties the heap, and returns its slots in order. A merge sort takes a fraction of the time of removing each. */
    int[] drain() {
        int[] slots = Arrays.copyOf(heap, size);
        long[] dues = new long[size];
        for (int i = 0; i < size; i++) {
            dues[i] = rows.due(slots[i]);
            places.set(slots[i], 0, 0);
        }
        int[] spareSlots = new int[size];
        long[] spareDues = new long[size];
        for (int width = 1; width < size; width *= 2) {
            System.arraycopy(slots, 0, spareSlots, 0, size);
            System.arraycopy(dues, 0, spareDues, 0, size);
            for (int from = 0; from + width < size; from += 2 * width) {
                int middle = from + width;
                int end = Math.min(size, middle + width);
                for (int to = from, left = from, right = middle; left < middle; to++) {
                    boolean takeRight = right < end
                            && (spareDues[right] != spareDues[left]
                                    ? spareDues[right] < spareDues[left]
                                    : rows.id(spareSlots[right]) < rows.id(spareSlots[left]));
                    int taken = takeRight ? right++ : left++;
                    slots[to] = spareSlots[taken];
                    dues[to] = spareDues[taken];
                }
            }
        }
        size = 0;
        return slots;
    }

    long firstDue() {
        return size == 0 ? Long.MAX_VALUE : rows.due(heap[0]);
    }

    /** Returns up to {@code max} of the first slots that are due by a time, in order, and leaves them in the heap. */
    int[] first(int max, long dueBy) {
        IntArrayList found = new IntArrayList();
        PriorityQueue<Integer> frontier = new PriorityQueue<>((a, b) -> compare(heap[a], heap[b]));
        if (size > 0) {
            frontier.add(0);
        }
        for (Integer at = frontier.poll();
                at != null && found.size() < max && rows.due(heap[at]) <= dueBy;
                at = frontier.poll()) {
            found.addInt(heap[at]);
            for (int child = 2 * at + 1; child < Math.min(size, 2 * at + 3); child++) {
                frontier.add(child);
            }
        }
        return found.toIntArray();
    }

    void add(int slot) {
        if (places.get(slot, 0) == 0) {
            if (size == heap.length) {
                heap = Arrays.copyOf(heap, size + size / 2);
            }
            settle(size++, slot);
        }
    }

    void remove(int slot) {
        int at = (int) places.get(slot, 0) - 1;
        if (at >= 0) {
            places.set(slot, 0, 0);
            if (at < --size) {
                settle(at, heap[size]);
            } else if (size == 0 && heap.length > MIN_CAPACITY) {
                heap = new int[MIN_CAPACITY];
            }
        }
    }

    int compare(int a, int b) {
        int byDue = Long.compare(rows.due(a), rows.due(b));
        return byDue != 0 ? byDue : Long.compare(rows.id(a), rows.id(b));
    }

    private void settle(int from, int slot) {
        int at = from;
        for (; at > 0 && compare(slot, heap[(at - 1) / 2]) < 0; at = (at - 1) / 2) {
            place(at, heap[(at - 1) / 2]);
        }
        for (int child = 2 * at + 1; child < size; child = 2 * at + 1) {
            int least = child + 1 < size && compare(heap[child + 1], heap[child]) < 0 ? child + 1 : child;
            if (compare(slot, heap[least]) <= 0) {
                break;
            }
            place(at, heap[least]);
            at = least;
        }
        place(at, slot);
    }

    private void place(int at, int slot) {
        heap[at] = slot;
        places.set(slot, 0, at + 1L);
    }
}
