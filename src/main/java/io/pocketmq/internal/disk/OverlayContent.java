package io.pocketmq.internal.disk;

import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * One file of an {@link OverlayDisk}: its own pages over a file of the base. A page becomes its own when any byte of it
 * is written, and from then on never looks at the base. The overlay's monitor guards it.
 */
final class OverlayContent {
    private static final long UNCUT = Long.MAX_VALUE;

    private final BaseFiles base;
    private final @Nullable String baseName;
    private final Pages pages = new Pages();
    private final BitSet own = new BitSet();

    /** Where the base's bytes stop showing through. Until the length is set, the file grows with the base's. */
    private long baseEnd;

    private long ownLength;
    private int users;

    /** Makes a view of a base file, or with no name a new, empty file. */
    OverlayContent(BaseFiles base, @Nullable String baseName) {
        this.base = base;
        this.baseName = baseName;
        this.baseEnd = baseName == null ? 0 : UNCUT;
    }

    /** Counts a handle or mapping, and opens the base file so that it cannot vanish under them. */
    void retain() {
        if (baseName != null && baseEnd > 0) {
            base.get(baseName);
        }
        users++;
    }

    void release() {
        users--;
        if (users == 0 && baseName != null) {
            base.release(baseName);
        }
    }

    long length() {
        return baseName != null && baseEnd == UNCUT ? Math.max(ownLength, base.length(baseName)) : ownLength;
    }

    void setLength(long length) {
        if (baseName != null && baseEnd == UNCUT) {
            baseEnd = base.length(baseName);
        }
        baseEnd = Math.min(baseEnd, length);
        pages.clear(length, Long.MAX_VALUE);
        ownLength = length;
    }

    int read(long position, byte[] target, int offset, int length) {
        // Most reads are of untouched bytes, and need not ask the base for its length.
        boolean untouched = own.isEmpty() && baseEnd == UNCUT;
        if (untouched && baseName != null) {
            return base.get(baseName).read(position, target, offset, length);
        }
        int count = position + length <= ownLength ? length : (int) Math.max(0, Math.min(length, length() - position));
        for (int done = 0; done < count; ) {
            long at = position + done;
            int page = Pages.indexOf(at);
            int runEnd = own.get(page) ? own.nextClearBit(page) : own.nextSetBit(page);
            int run = runEnd < 0 ? count - done : (int) Math.min(count - done, Pages.startOf(runEnd) - at);
            if (own.get(page)) {
                pages.read(at, target, offset + done, run);
            } else {
                readBase(at, target, offset + done, run);
            }
            done += run;
        }
        return count;
    }

    void write(long position, byte[] source, int offset, int length) {
        takeOver(position, length);
        pages.write(position, source, offset, length);
    }

    void zero(long position, long length) {
        takeOver(position, length);
        pages.clear(position, position + length);
    }

    /** Makes a range's pages its own, copying the base's bytes for those at the edges that it only partly covers. */
    private void takeOver(long position, long length) {
        if (length == 0) {
            return;
        }
        long end = position + length;
        int first = Pages.indexOf(position);
        int last = Pages.indexOf(end - 1);
        if (position > Pages.startOf(first)) {
            copyUp(first);
        }
        if (end < Pages.startOf(last + 1)) {
            copyUp(last);
        }
        own.set(first, last + 1);
        ownLength = Math.max(ownLength, end);
    }

    private void copyUp(int page) {
        long start = Pages.startOf(page);
        if (!own.get(page) && start < baseEnd) {
            byte[] bytes = new byte[Pages.PAGE_BYTES];
            readBase(start, bytes, 0, bytes.length);
            pages.write(start, bytes, 0, bytes.length);
            own.set(page);
        }
    }

    private void readBase(long position, byte[] target, int offset, int length) {
        int count = 0;
        if (baseName != null && position < baseEnd) {
            count = base.get(baseName).read(position, target, offset, (int) Math.min(length, baseEnd - position));
        }
        Arrays.fill(target, offset + count, offset + length, (byte) 0);
    }
}
