package io.pocketmq.internal.disk;

import io.pocketmq.error.StorageException;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of one file of a {@link MemoryDisk}, which outlive its name and its handles. On a disk with power cuts it
 * also keeps the bytes as last forced, and every change holds the disk's monitor, so that a cut is one instant.
 */
final class MemoryContent {
    private static final long MAX_LENGTH = Integer.MAX_VALUE;

    private final Pages pages;
    private final Object lock;
    private final @Nullable Forced forced;
    private volatile long length;

    /** What a power cut would leave, and the pages that may differ from it. */
    private static final class Forced {
        final Pages pages;
        final BitSet dirty = new BitSet();
        long length;

        Forced(Pages pages, long length) {
            this.pages = pages;
            this.length = length;
        }
    }

    /** Makes an empty file, which tracks forces if it is given its disk's monitor. */
    MemoryContent(@Nullable Object diskMonitor) {
        this(diskMonitor, new Pages(), 0);
    }

    private MemoryContent(@Nullable Object diskMonitor, Pages pages, long length) {
        this.pages = pages;
        this.length = length;
        this.lock = diskMonitor == null ? new Object() : diskMonitor;
        this.forced = diskMonitor == null ? null : new Forced(pages.copy(), length);
    }

    /** Returns the file as another disk finds it after a power cut. The caller holds this disk's monitor. */
    MemoryContent afterPowerCut(Object diskMonitor) {
        return forced == null
                ? new MemoryContent(diskMonitor)
                : new MemoryContent(diskMonitor, forced.pages.copy(), forced.length);
    }

    long length() {
        return length;
    }

    /** Gives direct access for reading. */
    Pages pages() {
        return pages;
    }

    void write(long position, byte[] source, int offset, int count) {
        synchronized (lock) {
            checkLength(position + count);
            put(position, source, offset, count);
            grow(position, count);
        }
    }

    void zero(long position, long count) {
        synchronized (lock) {
            checkLength(position + count);
            clear(position, position + count);
            grow(position, count);
        }
    }

    void setLength(long newLength) {
        synchronized (lock) {
            checkLength(newLength);
            clear(Math.min(length, newLength), Long.MAX_VALUE);
            length = newLength;
        }
    }

    /** Writes as a mapping does: the length stays, and without power cuts no lock is taken. */
    void put(long position, byte[] source, int offset, int count) {
        if (forced == null) {
            pages.write(position, source, offset, count);
            return;
        }
        synchronized (lock) {
            pages.write(position, source, offset, count);
            markDirty(position, position + count);
        }
    }

    void putNumber(long position, int bytes, long value) {
        if (forced == null) {
            pages.putNumber(position, bytes, value);
            return;
        }
        synchronized (lock) {
            pages.putNumber(position, bytes, value);
            markDirty(position, position + bytes);
        }
    }

    void force() {
        if (forced != null) {
            synchronized (lock) {
                force(0, MAX_LENGTH + 1);
                forced.length = length;
            }
        }
    }

    /** Forces exactly the bytes from one position up to another, and as much of the length as reading them needs. */
    void force(long from, long to) {
        if (forced == null || from >= to) {
            return;
        }
        synchronized (lock) {
            int page = forced.dirty.nextSetBit(Pages.indexOf(from));
            for (; page >= 0 && Pages.startOf(page) < to; page = forced.dirty.nextSetBit(page + 1)) {
                long start = Math.max(from, Pages.startOf(page));
                int count = Pages.withinPage(start, to - start);
                forced.pages.copyFrom(pages, start, count);
                forced.dirty.set(page, count < Pages.PAGE_BYTES);
            }
            forced.length = Math.max(forced.length, Math.min(to, length));
        }
    }

    private void clear(long from, long to) {
        pages.clear(from, to);
        markDirty(from, Math.min(to, Math.min(pages.extent(), MAX_LENGTH)));
    }

    private void grow(long position, long count) {
        if (count > 0 && position + count > length) {
            length = position + count;
        }
    }

    private void markDirty(long from, long to) {
        if (forced != null && from < to) {
            forced.dirty.set(Pages.indexOf(from), Pages.indexOf(to - 1) + 1);
        }
    }

    private static void checkLength(long length) {
        if (length < 0 || length > MAX_LENGTH) {
            throw new StorageException("A file in memory cannot have " + length + " bytes; the limit is " + MAX_LENGTH);
        }
    }
}
