package io.pocketmq.internal.log;

import io.pocketmq.internal.payload.LittleEndian;
import java.util.Arrays;
import java.util.function.IntToLongFunction;

/**
 * Reads the table of a packed segment, and owns its layout. A <em>run</em> is records that follow each other both in the
 * log and in the file. The table stays in the file, so its size costs no heap. Not thread-safe.
 *
 * <pre>
 * after the header, an entry for each run, and a last one with the segment's end and the file's length:
 *  0  int64  log position
 *  8  int32  place in the file
 * 12  int32  check: an odd hash of the two and the entry's number
 * </pre>
 */
final class RunTable {
    static final int ENTRY_BYTES = 16;
    private static final int PLACE = 8;
    private static final int CHECK = 12;
    private static final int BLOCK_ENTRIES = 32;
    private static final long ODD = 0x9e3779b97f4a7c15L;

    /** Reads bytes of the file, as far as it has them. */
    interface Source {
        void read(int at, byte[] into, int offset, int length);
    }

    private final Source source;
    private final int runs;
    private final int fileLength;
    private final byte[] block = new byte[BLOCK_ENTRIES * ENTRY_BYTES];
    private int loaded = -1;
    private int lastFound;

    RunTable(Source source, int runs, int fileLength) {
        this.source = source;
        this.runs = runs;
        this.fileLength = fileLength;
    }

    /** Returns the place of the first record in a file with some runs. */
    static long dataStart(long runs) {
        return FileHeader.BYTES + (runs + 1) * ENTRY_BYTES;
    }

    static void put(Encoder out, int number, long position, int place) {
        out.putLong(position).putInt(place).putInt(check(number, position, place));
    }

    private static int check(int number, long position, int place) {
        long mixed = position * ODD + ((long) number << 32 | place);
        return (int) (((mixed ^ (mixed >>> 32)) * ODD) >>> 32) | 1;
    }

    int runs() {
        return runs;
    }

    private int at(int entry) {
        int first = entry & -BLOCK_ENTRIES;
        if (first != loaded) {
            loaded = -1;
            Arrays.fill(block, (byte) 0);
            int count = Math.min(BLOCK_ENTRIES, runs + 1 - first);
            source.read(FileHeader.BYTES + first * ENTRY_BYTES, block, 0, count * ENTRY_BYTES);
            loaded = first;
        }
        return (entry - first) * ENTRY_BYTES;
    }

    long position(int entry) {
        return LittleEndian.getLong(block, at(entry));
    }

    int place(int entry) {
        return LittleEndian.getInt(block, at(entry) + PLACE);
    }

    boolean isValid(int entry) {
        long position = position(entry);
        // Reject a position of 2^62 or more: no log gets that far, and sums with it could overflow.
        return position >>> 62 == 0
                && LittleEndian.getInt(block, at(entry) + CHECK) == check(entry, position, place(entry));
    }

    /** Returns the length of a run, as far as the file has it, or -1 if its entry or the next is damaged. */
    int length(int run) {
        return isValid(run) && place(run) >= dataStart(runs) && isValid(run + 1) && place(run + 1) > place(run)
                ? Math.max(0, Math.min(fileLength, place(run + 1)) - place(run))
                : -1;
    }

    /** Returns the last run with a valid entry that starts at or before a position, or -1. */
    int runAt(long position) {
        int near = lastFound;
        for (int run = near; run < Math.min(runs, near + 2); run++) {
            if (isValid(run) && position(run) <= position && isValid(run + 1) && position(run + 1) > position) {
                lastFound = run;
                return run;
            }
        }
        int run = search(position, this::position);
        lastFound = Math.max(0, run);
        return run;
    }

    /** Returns the log position of a place in the file, or -1 if no run has it. */
    long positionOf(int place) {
        int run = search(place, this::place);
        return run >= 0 && place - place(run) < length(run) ? position(run) + place - place(run) : -1;
    }

    /** Returns the place of the record with a position and size, or -1 if no run has it. */
    int placeOf(long position, int size) {
        int run = runAt(position);
        return run >= 0 && position - position(run) <= (long) length(run) - size
                ? place(run) + (int) (position - position(run))
                : -1;
    }

    private int search(long key, IntToLongFunction keyOf) {
        int low = -1;
        for (int high = runs - 1; low < high; ) {
            int middle = (low + high + 1) >> 1;
            int probe = middle;
            while (probe <= high && !isValid(probe)) {
                probe++;
            }
            if (probe <= high && keyOf.applyAsLong(probe) <= key) {
                low = probe;
            } else {
                high = middle - 1;
            }
        }
        return low;
    }
}
