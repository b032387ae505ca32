package io.pocketmq.internal.state;

import java.util.Arrays;

/**
 * Rows of longs in chunks that are allocated on first write. A snapshot shares the chunks, and a chunk is copied when it
 * is next written, so taking one costs the appender almost nothing. Not thread-safe, but a snapshot never changes.
 */
final class LongColumns {
    private static final int CHUNK_SHIFT = 9;
    private static final int CHUNK_ROWS = 1 << CHUNK_SHIFT;
    private static final long[] ABSENT = {};

    private final int width;
    private long[][] chunks = {};
    private boolean[] owned = {};

    LongColumns(int width) {
        this.width = width;
    }

    long get(int row, int column) {
        int chunk = row >>> CHUNK_SHIFT;
        return chunk < chunks.length && chunks[chunk] != ABSENT
                ? chunks[chunk][(row & (CHUNK_ROWS - 1)) * width + column]
                : 0;
    }

    void set(int row, int column, long value) {
        int chunk = row >>> CHUNK_SHIFT;
        if (chunk >= chunks.length) {
            int before = chunks.length;
            chunks = Arrays.copyOf(chunks, 2 * chunk + 1);
            owned = Arrays.copyOf(owned, chunks.length);
            Arrays.fill(chunks, before, chunks.length, ABSENT);
        }
        if (!owned[chunk]) {
            chunks[chunk] = Arrays.copyOf(chunks[chunk], CHUNK_ROWS * width);
            owned[chunk] = true;
        }
        chunks[chunk][(row & (CHUNK_ROWS - 1)) * width + column] = value;
    }

    LongColumns snapshot() {
        LongColumns copy = new LongColumns(width);
        copy.chunks = chunks.clone();
        copy.owned = new boolean[chunks.length];
        Arrays.fill(owned, false);
        return copy;
    }

    /** Frees all but the first chunk. */
    void shrink() {
        if (chunks.length > 1) {
            chunks = Arrays.copyOf(chunks, 1);
            owned = Arrays.copyOf(owned, 1);
        }
    }
}
