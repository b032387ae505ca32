package io.pocketmq.internal.state;

import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import java.util.Arrays;

/** A set of offsets, kept as sorted, disjoint, half-open ranges. Not thread-safe. */
public final class Ranges {
    private static final long[] NONE = {};

    /** The start and the end of each range, in turn. */
    private long[] bounds = NONE;

    private int size;

    public boolean isEmpty() {
        return size == 0;
    }

    public int size() {
        return size;
    }

    public long start(int range) {
        return bounds[2 * range];
    }

    public long end(int range) {
        return bounds[2 * range + 1];
    }

    public void clear() {
        size = 0;
    }

    public void addAll(Ranges other) {
        for (int range = 0; range < other.size; range++) {
            add(other.start(range), other.end(range));
        }
    }

    public void add(long from, long to) {
        if (from >= to) {
            return;
        }
        int first = firstEndingAfter(from - 1);
        int after = first;
        long start = from;
        long end = to;
        for (; after < size && start(after) <= to; after++) {
            start = Math.min(start, start(after));
            end = Math.max(end, end(after));
        }
        if (2 * size + 2 > bounds.length) {
            bounds = Arrays.copyOf(bounds, 4 * size + 2);
        }
        System.arraycopy(bounds, 2 * after, bounds, 2 * first + 2, 2 * (size - after));
        bounds[2 * first] = start;
        bounds[2 * first + 1] = end;
        size += first + 1 - after;
    }

    /** Removes the offsets below one, and returns how many there were. */
    public long removeBelow(long offset) {
        int first = firstEndingAfter(offset);
        long removed = 0;
        for (int range = 0; range < first; range++) {
            removed += end(range) - start(range);
        }
        size -= first;
        System.arraycopy(bounds, 2 * first, bounds, 0, 2 * size);
        if (size > 0 && start(0) < offset) {
            removed += offset - start(0);
            bounds[0] = offset;
        }
        return removed;
    }

    /** Returns the first offset at or after one that is not in the set. */
    public long skip(long offset) {
        int range = firstEndingAfter(offset);
        return range < size && start(range) <= offset ? end(range) : offset;
    }

    /** Returns the first offset at or after one that is in the set, or {@link Long#MAX_VALUE}. */
    public long next(long offset) {
        int range = firstEndingAfter(offset);
        return range < size ? Math.max(offset, start(range)) : Long.MAX_VALUE;
    }

    /** Returns how many offsets of the set are below one. */
    public long countBelow(long offset) {
        long count = 0;
        for (int range = 0; range < size && start(range) < offset; range++) {
            count += Math.min(offset, end(range)) - start(range);
        }
        return count;
    }

    private int firstEndingAfter(long offset) {
        int low = 0;
        for (int high = size; low < high; ) {
            int middle = (low + high) >>> 1;
            if (end(middle) > offset) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return low;
    }

    void encode(Encoder out) {
        out.putInt(size);
        for (int i = 0; i < 2 * size; i++) {
            out.putLong(bounds[i]);
        }
    }

    static Ranges decode(Decoder in) {
        Ranges ranges = new Ranges();
        for (int count = in.getCount(); count > 0; count--) {
            ranges.add(in.getLong(), in.getLong());
        }
        return ranges;
    }
}
