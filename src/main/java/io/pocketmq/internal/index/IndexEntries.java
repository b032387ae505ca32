package io.pocketmq.internal.index;

import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.payload.LittleEndian;
import java.util.Arrays;

/**
 * A reusable run of index entries copied out of a {@link ConsumeQueue}, and the owner of their layout.
 *
 * <pre>
 *  0  int64  log position
 *  8  int32  record size
 * 12  int32  tag hash
 * 16  int32  check: an odd hash of the three, the queue and the offset
 * </pre>
 *
 * The check lets a filter trust an entry without reading the log, and tells a lost or stale page from an entry.
 */
public final class IndexEntries {
    static final int BYTES = 20;

    private static final int SIZE = 8;
    private static final int TAG_HASH = 12;
    private static final int CHECK = 16;
    private static final long ODD_A = 0x9e3779b97f4a7c15L;
    private static final long ODD_B = 0xc2b2ae3d27d4eb4fL;

    private final byte[] bytes;
    private long seed;
    private long first;

    public IndexEntries(int capacity) {
        bytes = new byte[capacity * BYTES];
    }

    static long seed(long storeId, int topicId, int queue) {
        return storeId + ((long) topicId << 32 | queue) * ODD_B;
    }

    static void put(Mapping file, int at, long seed, long offset, long position, int size, int tagHash) {
        long sizeAndTag = (long) tagHash << 32 | size;
        file.putLong(at, position);
        file.putLong(at + SIZE, sizeAndTag);
        file.putInt(at + CHECK, check(seed, offset, position, sizeAndTag));
    }

    static void put(byte[] buffer, int at, long seed, long offset, long position, int size, int tagHash) {
        long sizeAndTag = (long) tagHash << 32 | size;
        LittleEndian.putLong(buffer, at, position);
        LittleEndian.putLong(buffer, at + SIZE, sizeAndTag);
        LittleEndian.putInt(buffer, at + CHECK, check(seed, offset, position, sizeAndTag));
    }

    private static int check(long seed, long offset, long position, long sizeAndTag) {
        long mixed = (seed + offset) * ODD_A + position * ODD_B + sizeAndTag;
        return (int) (((mixed ^ (mixed >>> 32)) * ODD_A) >>> 32) | 1;
    }

    int capacity() {
        return bytes.length / BYTES;
    }

    /** Returns the array to fill with the entries from an offset on. */
    byte[] reset(long queueSeed, long firstOffset) {
        seed = queueSeed;
        first = firstOffset;
        return bytes;
    }

    public boolean isValid(int i) {
        return LittleEndian.getInt(bytes, i * BYTES + CHECK)
                == check(seed, first + i, position(i), LittleEndian.getLong(bytes, i * BYTES + SIZE));
    }

    /**
     * Lists which of the first {@code count} entries have one of the tag hashes, which must be sorted, or are damaged.
     * Returns how many it listed.
     */
    public int select(int count, int[] hashes, int[] into) {
        int lowest = hashes[0];
        int highest = hashes[hashes.length - 1];
        int found = 0;
        for (int i = 0; i < count; i++) {
            int at = i * BYTES;
            long sizeAndTag = LittleEndian.getLong(bytes, at + SIZE);
            int check = check(seed, first + i, LittleEndian.getLong(bytes, at), sizeAndTag);
            int hash = (int) (sizeAndTag >>> 32);
            if (check != LittleEndian.getInt(bytes, at + CHECK)
                    || (hash >= lowest && hash <= highest && Arrays.binarySearch(hashes, hash) >= 0)) {
                into[found++] = i;
            }
        }
        return found;
    }

    public long position(int i) {
        return LittleEndian.getLong(bytes, i * BYTES);
    }

    public int size(int i) {
        return LittleEndian.getInt(bytes, i * BYTES + SIZE);
    }

    public int tagHash(int i) {
        return LittleEndian.getInt(bytes, i * BYTES + TAG_HASH);
    }
}
