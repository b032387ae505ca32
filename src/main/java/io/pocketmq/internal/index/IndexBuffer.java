package io.pocketmq.internal.index;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;
import java.util.Arrays;

/**
 * The newest entries of an index file that is not mapped for writing. They are consecutive, and go to the file in one write:
 * when there are enough, and before a checkpoint forces it. A crash loses them, and recovery writes them again from the log.
 *
 * <p>Thread-safe. The appender reserves and puts, while readers copy and a checkpoint writes without the append lock. An
 * entry leaves the buffer only once it is in the file, so a reader that misses it here finds it there.
 */
final class IndexBuffer {
    /**
     * The buffer is written out at this many entries. That spreads the cost of opening the file, and takes about as
     * much heap as the rest of a queue's state.
     */
    private static final int FULL_ENTRIES = 32;

    /**
     * The larger size, for a copy-on-write disk with room to spare, where even the busiest queues use buffers. Writing
     * such buffers at a checkpoint takes a few more blocks.
     */
    private static final int ROOMY_ENTRIES = 512;

    private static final int FIRST_ENTRIES = 4;
    private static final byte[] EMPTY = {};

    private final StoreFiles files;
    private final IndexFile file;
    private byte[] bytes = EMPTY;

    /** The entries are those from this offset up to {@code end}, and there is room for those up to {@code reservedEnd}. */
    private long first;

    private long end;
    private long reservedEnd;

    IndexBuffer(StoreFiles files, IndexFile file) {
        this.files = files;
        this.file = file;
    }

    /** Makes sure that {@link #put} cannot fail for an offset. A batch reserves its offsets in order, and then puts them. */
    synchronized void reserve(long offset, WriteKind kind, boolean roomy) {
        int fullEntries = roomy ? ROOMY_ENTRIES : FULL_ENTRIES;
        boolean startsAnew = offset < end || offset > reservedEnd;
        if (startsAnew) {
            write(kind);
        }
        if (startsAnew || (offset == end && end - first >= fullEntries && writeUnlessFull(kind))) {
            first = offset;
            end = offset;
            if (bytes.length > fullEntries * IndexEntries.BYTES) {
                bytes = EMPTY;
            }
        }
        reservedEnd = offset;
        if (at(offset) == bytes.length) {
            bytes = Arrays.copyOf(bytes, Math.max(FIRST_ENTRIES * IndexEntries.BYTES, 2 * bytes.length));
        }
        reservedEnd++;
    }

    /** Forgets what was reserved, since those entries will go through a mapping and leave a gap here. */
    synchronized void cancelReservations() {
        reservedEnd = end;
    }

    synchronized void put(long seed, long offset, long position, int size, int tagHash) {
        assert offset == end && offset < reservedEnd;
        IndexEntries.put(bytes, at(offset), seed, offset, position, size, tagHash);
        end++;
    }

    /**
     * Copies up to {@code max} entries, if the one at an offset is here, and returns how many. Otherwise it returns minus the
     * number that may be read from the file instead.
     */
    synchronized int read(long offset, int max, byte[] into) {
        if (first == end || offset >= end) {
            return -max;
        } else if (offset < first) {
            return (int) -Math.min(max, first - offset);
        }
        int count = (int) Math.min(max, end - offset);
        System.arraycopy(bytes, at(offset), into, 0, count * IndexEntries.BYTES);
        return count;
    }

    /** Writes the entries for a checkpoint, and gives the memory back unless a batch is about to use it. */
    synchronized void drain() {
        write(WriteKind.SYSTEM);
        if (reservedEnd == end) {
            bytes = EMPTY;
        }
    }

    /**
     * Writes the entries, and returns whether it did. If the disk is full, recovery ({@code SYSTEM}) keeps them in
     * memory and retries only each time their number doubles, so that the store can still be opened and drained.
     */
    private boolean writeUnlessFull(WriteKind kind) {
        if (kind == WriteKind.SYSTEM && end - first > FULL_ENTRIES && Long.bitCount(end - first) != 1) {
            return false;
        }
        try {
            write(kind == WriteKind.SYSTEM ? WriteKind.SEND : kind);
            return true;
        } catch (StoreFullException e) {
            if (kind != WriteKind.SYSTEM) {
                throw e;
            }
            return false;
        }
    }

    private void write(WriteKind kind) {
        if (first < end) {
            // The file's blocks are allocated, but a copy-on-write disk may need the reserve all the same.
            first = files.space().allocate(kind, 0, () -> writeTo(files.disk()));
        }
    }

    private long writeTo(Disk disk) {
        try (DiskFile handle = disk.open(file.name)) {
            handle.write(file.at(first), bytes, 0, at(end));
        }
        return end;
    }

    private int at(long offset) {
        return (int) (offset - first) * IndexEntries.BYTES;
    }
}
