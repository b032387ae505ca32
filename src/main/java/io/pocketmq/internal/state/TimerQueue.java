package io.pocketmq.internal.state;

import java.util.Arrays;
import java.util.Objects;
import org.agrona.collections.IntArrayList;
import org.jspecify.annotations.Nullable;

/**
 * The scheduled messages, by due time and then by id, from which any one can be removed. One heap of millions would miss the
 * processor's cache at most of its levels. So only the newest are in a heap. When that is full it becomes a sorted array, a
 * <em>run</em>, and taking the first messages merges the runs. A row's due time and id must not change while it is here.
 */
final class TimerQueue {
    private static final int REMOVED = -1;

    /** Slots in order, with their due times beside them, so that merging seldom looks at a row. */
    private static final class Run {
        final int[] slots;
        final long[] dues;
        int size;

        Run(int[] slots, HeldRows rows) {
            this.slots = slots;
            this.dues = Arrays.stream(slots).mapToLong(rows::due).toArray();
            this.size = slots.length;
        }
    }

    /** A place in each run, and a binary heap of the runs' numbers by the messages at those places. */
    private final class Merge {
        int[] heads = {};
        int[] heap = {};
        long[] dues = {};
        int size;

        Merge copy() {
            Merge copy = new Merge();
            copy.heads = heads.clone();
            copy.heap = heap.clone();
            copy.dues = dues.clone();
            copy.size = size;
            return copy;
        }

        int slotOf(int number) {
            return run(number).slots[heads[number]];
        }

        void add(int number) {
            if (heap.length < runs.length) {
                heads = Arrays.copyOf(heads, runs.length);
                dues = Arrays.copyOf(dues, runs.length);
                heap = Arrays.copyOf(heap, runs.length);
            }
            heads[number] = 0;
            settle(size++, number, run(number).dues[0]);
        }

        /** Moves a run past its head, and returns false if that was its last message. */
        boolean advance(int number) {
            int at = 0;
            while (heap[at] != number) {
                at++;
            }
            Run run = run(number);
            int head = heads[number] + 1;
            while (head < run.slots.length && run.slots[head] == REMOVED) {
                head++;
            }
            heads[number] = head;
            if (head < run.slots.length) {
                settle(at, number, run.dues[head]);
            } else if (at < --size) {
                settle(at, heap[size], dues[size]);
            }
            return head < run.slots.length;
        }

        private boolean isBefore(int number, long due, int at) {
            return due != dues[at] ? due < dues[at] : rows.id(slotOf(number)) < rows.id(slotOf(heap[at]));
        }

        private void settle(int from, int number, long due) {
            int at = from;
            for (; at > 0 && isBefore(number, due, (at - 1) / 2); at = (at - 1) / 2) {
                place(at, heap[(at - 1) / 2], dues[(at - 1) / 2]);
            }
            for (int child = 2 * at + 1; child < size; child = 2 * at + 1) {
                int least = child + 1 < size && isBefore(heap[child + 1], dues[child + 1], child) ? child + 1 : child;
                if (isBefore(number, due, least)) {
                    break;
                }
                place(at, heap[least], dues[least]);
                at = least;
            }
            place(at, number, due);
        }

        private void place(int at, int number, long due) {
            heap[at] = number;
            dues[at] = due;
        }
    }

    private final HeldRows rows;
    private final int runLength;

    /** For a slot in a run, the complement of the run's number in the high half and its index in the low. */
    private final LongColumns places = new LongColumns(1);

    private final SlotHeap newest;
    private final Merge merge = new Merge();
    private @Nullable Run[] runs = new Run[0];

    TimerQueue(HeldRows rows, int runLength) {
        this.rows = rows;
        this.runLength = runLength;
        this.newest = new SlotHeap(rows, places);
    }

    private Run run(int number) {
        return Objects.requireNonNull(runs[number]);
    }

    long firstDue() {
        return Math.min(newest.firstDue(), merge.size == 0 ? Long.MAX_VALUE : merge.dues[0]);
    }

    /** Returns up to {@code max} of the first slots that are due by a time, in order, and leaves them in the queue. */
    int[] first(int max, long dueBy) {
        IntArrayList ofRuns = new IntArrayList();
        if (merge.size > 0 && merge.dues[0] <= dueBy) {
            for (Merge ahead = merge.copy();
                    ofRuns.size() < max && ahead.size > 0 && ahead.dues[0] <= dueBy;
                    ahead.advance(ahead.heap[0])) {
                ofRuns.addInt(ahead.slotOf(ahead.heap[0]));
            }
        }
        boolean enough = max > 0 && ofRuns.size() == max;
        int[] ofHeap = newest.first(max, enough ? rows.due(ofRuns.getInt(max - 1)) : dueBy);
        int[] found = new int[Math.max(0, Math.min(max, ofRuns.size() + ofHeap.length))];
        for (int i = 0, j = 0; i + j < found.length; ) {
            if (j == ofHeap.length || (i < ofRuns.size() && newest.compare(ofRuns.getInt(i), ofHeap[j]) < 0)) {
                found[i + j] = ofRuns.getInt(i++);
            } else {
                found[i + j] = ofHeap[j++];
            }
        }
        return found;
    }

    /** Adds a slot that is not in the queue. */
    void add(int slot) {
        if (newest.size() == runLength) {
            int number = 0;
            while (number < runs.length && runs[number] != null) {
                number++;
            }
            if (number == runs.length) {
                runs = Arrays.copyOf(runs, 2 * number + 1);
            }
            setRun(number, newest.drain());
            merge.add(number);
        }
        places.set(slot, 0, 0);
        newest.add(slot);
    }

    private void setRun(int number, int[] slots) {
        runs[number] = new Run(slots, rows);
        for (int at = 0; at < slots.length; at++) {
            places.set(slots[at], 0, ~((long) number << Integer.SIZE | at));
        }
    }

    /** Removes a slot that is in the queue. */
    void remove(int slot) {
        if (merge.size > 0 && merge.slotOf(merge.heap[0]) == slot) {
            // The usual case, which spares a cache miss in the places.
            remove(merge.heap[0], merge.heads[merge.heap[0]]);
        } else if (places.get(slot, 0) >= 0) {
            newest.remove(slot);
        } else {
            long place = ~places.get(slot, 0);
            remove((int) (place >>> Integer.SIZE), (int) place);
        }
    }

    private void remove(int number, int at) {
        Run run = run(number);
        run.slots[at] = REMOVED;
        run.size--;
        if (at == merge.heads[number] && !merge.advance(number)) {
            runs[number] = null;
        } else if (run.size < run.slots.length / 32) {
            // A few far timers among many that have gone must not keep the whole array.
            setRun(
                    number,
                    Arrays.stream(run.slots).filter(slot -> slot != REMOVED).toArray());
            merge.heads[number] = 0;
        }
    }

    /** Frees memory, once the queue is empty. */
    void shrink() {
        places.shrink();
    }
}
