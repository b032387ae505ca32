package io.pocketmq.internal.disk;

import io.pocketmq.internal.payload.LittleEndian;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An endless run of zeros on the heap, in which a page takes memory only once it is written. Like real memory, threads
 * may use different bytes at once, and order their own accesses to the same ones. Only changing the table takes a lock.
 */
final class Pages {
    static final int PAGE_BYTES = 4096;

    private static final int SHIFT = Integer.numberOfTrailingZeros(PAGE_BYTES);

    private volatile byte[][] table = new byte[4][];

    static int indexOf(long position) {
        return Math.toIntExact(position >> SHIFT);
    }

    static long startOf(int index) {
        return (long) index << SHIFT;
    }

    /** Returns how many of {@code wanted} bytes from a position lie in that position's page. */
    static int withinPage(long position, long wanted) {
        return (int) Math.min(wanted, PAGE_BYTES - offsetOf(position));
    }

    void read(long position, byte[] target, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, target.length);
        for (int done = 0; done < length; ) {
            long at = position + done;
            int count = withinPage(at, length - done);
            byte[] page = find(indexOf(at));
            if (page == null) {
                Arrays.fill(target, offset + done, offset + done + count, (byte) 0);
            } else {
                System.arraycopy(page, offsetOf(at), target, offset + done, count);
            }
            done += count;
        }
    }

    void write(long position, byte[] source, int offset, int length) {
        Objects.checkFromIndexSize(offset, length, source.length);
        for (int done = 0; done < length; ) {
            long at = position + done;
            int count = withinPage(at, length - done);
            System.arraycopy(source, offset + done, obtain(indexOf(at)), offsetOf(at), count);
            done += count;
        }
    }

    /** Writes a little-endian number of 4 or 8 bytes. */
    void putNumber(long position, int bytes, long value) {
        int offset = offsetOf(position);
        if (offset + bytes > PAGE_BYTES) {
            for (int i = 0; i < bytes; i++) {
                obtain(indexOf(position + i))[offsetOf(position + i)] = (byte) (value >>> (Byte.SIZE * i));
            }
        } else if (bytes == Long.BYTES) {
            LittleEndian.putLong(obtain(indexOf(position)), offset, value);
        } else {
            LittleEndian.putInt(obtain(indexOf(position)), offset, (int) value);
        }
    }

    /** Zeroes the bytes from one position up to another, and frees the whole pages among them. */
    synchronized void clear(long from, long to) {
        byte[][] pages = table;
        long end = Math.min(to, startOf(pages.length));
        for (long at = from; at < end; ) {
            int count = withinPage(at, end - at);
            byte[] page = pages[indexOf(at)];
            if (count == PAGE_BYTES) {
                pages[indexOf(at)] = null;
            } else if (page != null) {
                Arrays.fill(page, offsetOf(at), offsetOf(at) + count, (byte) 0);
            }
            at += count;
        }
    }

    /** Makes a range that lies within one page equal to the same range of {@code source}. */
    void copyFrom(Pages source, long position, int length) {
        byte[] page = source.find(indexOf(position));
        if (page == null) {
            clear(position, position + length);
        } else {
            write(position, page, offsetOf(position), length);
        }
    }

    Pages copy() {
        byte[][] pages = table.clone();
        for (int i = 0; i < pages.length; i++) {
            byte[] page = pages[i];
            pages[i] = page == null ? null : page.clone();
        }
        Pages copy = new Pages();
        copy.table = pages;
        return copy;
    }

    /** Returns a position from which every byte is zero. */
    long extent() {
        return startOf(table.length);
    }

    private static int offsetOf(long position) {
        return (int) position & (PAGE_BYTES - 1);
    }

    private byte @Nullable [] find(int index) {
        byte[][] pages = table;
        return index < pages.length ? pages[index] : null;
    }

    private byte[] obtain(int index) {
        byte[] page = find(index);
        return page != null ? page : allocate(index);
    }

    private synchronized byte[] allocate(int index) {
        byte[] page = find(index);
        if (page == null) {
            byte[][] pages = table;
            if (index >= pages.length) {
                pages = Arrays.copyOf(pages, Math.max(index + 1, 2 * pages.length));
            }
            page = new byte[PAGE_BYTES];
            pages[index] = page;
            table = pages;
        }
        return page;
    }
}
