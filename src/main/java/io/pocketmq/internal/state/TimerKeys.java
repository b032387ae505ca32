package io.pocketmq.internal.state;

import org.agrona.collections.IntArrayList;

/**
 * Finds the scheduled messages that may have a key, by a 32-bit hash of the topic and the key. The caller compares the keys
 * themselves. Each bucket is a ring of slots. A checkpoint has no hashes, so its timers are <em>unread</em> until they are added.
 */
final class TimerKeys {
    private static final int MIN_BUCKETS = 16;
    private static final long LINKED = 1L << Integer.SIZE;
    private static final long UNREAD = 2L << Integer.SIZE;

    /** For each slot, its hash with one of the two flags, or 0. */
    private final LongColumns hashes = new LongColumns(1);

    private final SlotLists rings = new SlotLists();

    /** One slot of each bucket plus 1, or 0. */
    private int[] buckets = new int[MIN_BUCKETS];

    private int size;
    private int unread;

    static int hash(int topicId, int keyHash) {
        return keyHash + topicId * 0x9e3779b9;
    }

    int unread() {
        return unread;
    }

    boolean isUnread(int slot) {
        return hashes.get(slot, 0) == UNREAD;
    }

    void addUnread(int slot) {
        hashes.set(slot, 0, UNREAD);
        unread++;
    }

    void add(int slot, int hash) {
        if (++size > buckets.length) {
            grow();
        }
        hashes.set(slot, 0, LINKED | Integer.toUnsignedLong(hash));
        link(slot);
    }

    private int bucketOf(int slot) {
        return (int) hashes.get(slot, 0) & (buckets.length - 1);
    }

    private void link(int slot) {
        int bucket = bucketOf(slot);
        rings.add(slot, buckets[bucket] - 1);
        buckets[bucket] = slot + 1;
    }

    private void grow() {
        buckets = new int[4 * buckets.length];
        for (int slot = 0, left = size - 1; left > 0; slot++) {
            if ((hashes.get(slot, 0) & LINKED) != 0) {
                link(slot);
                left--;
            }
        }
    }

    /** Takes a slot out, if it is in. */
    void remove(int slot) {
        long cell = size + unread == 0 ? 0 : hashes.get(slot, 0);
        if (cell == UNREAD) {
            unread--;
        } else if (cell != 0) {
            int bucket = bucketOf(slot);
            buckets[bucket] = rings.remove(slot, buckets[bucket] - 1) + 1;
            size--;
        }
        if (cell != 0) {
            hashes.set(slot, 0, 0);
        }
    }

    /** Returns the slots that have a hash. */
    IntArrayList find(int hash) {
        IntArrayList found = new IntArrayList();
        int head = buckets[hash & (buckets.length - 1)] - 1;
        for (int slot = head; slot >= 0; slot = rings.next(slot) == head ? -1 : rings.next(slot)) {
            if ((int) hashes.get(slot, 0) == hash) {
                found.addInt(slot);
            }
        }
        return found;
    }

    /** Frees memory, once there are no timers. */
    void shrink() {
        hashes.shrink();
        rings.shrink();
        buckets = new int[MIN_BUCKETS];
    }
}
