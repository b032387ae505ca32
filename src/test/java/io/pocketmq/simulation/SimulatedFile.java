package io.pocketmq.simulation;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;

/** One file's pages, each as the cache has it and as the disk has it. Guarded by its {@link Drive}. */
final class SimulatedFile {
    /** Null content is all zeros. A page that is the same in both places shares one array until it is written to. */
    private static final class Page {
        byte[] cached;
        byte[] stored;
        boolean allocated;
        boolean allocatedOnDisk;
        /** The bytes changed since the page last reached the disk, or null. Only these can be garbled. */
        BitSet rewritten;
    }

    private final int pageBytes;
    private final List<Page> pages = new ArrayList<>();
    /** Pages that the next force writes. */
    private final BitSet dirty = new BitSet();
    /** Pages that a failed force marked as clean without writing them, as Linux does. Later forces pass them over. */
    private final BitSet forgotten = new BitSet();

    private long length;
    private long storedLength;
    private int allocatedPages;

    String name;
    /** Open handles and mappings, which keep a deleted file's space in use. */
    int users;

    SimulatedFile(String name, int pageBytes) {
        this.name = name;
        this.pageBytes = pageBytes;
    }

    long length() {
        return length;
    }

    long allocatedBytes() {
        return Math.min(length, (long) allocatedPages * pageBytes);
    }

    void shareBlocks() {
        for (Page page : pages) {
            setAllocated(page, false);
            page.allocatedOnDisk = false;
        }
    }

    /**
     * Returns how many bytes from the position on can be written if there is only so much free space.
     *
     * @param copyOnWrite whether a page that has reached the disk needs a free one to be written again
     */
    long writable(long position, long count, long freeBytes, boolean copyOnWrite) {
        long free = freeBytes;
        for (int index = pageOf(position); (long) index * pageBytes < position + count; index++) {
            if (index >= pages.size() || !pages.get(index).allocated || (copyOnWrite && !dirty.get(index))) {
                free -= pageBytes;
                if (free < 0) {
                    return Math.max(0, (long) index * pageBytes - position);
                }
            }
        }
        return count;
    }

    int read(long position, byte[] target, int offset, int count) {
        int total = (int) Math.max(0, Math.min(count, length - position));
        for (int done = 0; done < total; ) {
            int index = pageOf(position + done);
            int from = (int) ((position + done) % pageBytes);
            int part = Math.min(total - done, pageBytes - from);
            byte[] content = index < pages.size() ? pages.get(index).cached : null;
            if (content == null) {
                Arrays.fill(target, offset + done, offset + done + part, (byte) 0);
            } else {
                System.arraycopy(content, from, target, offset + done, part);
            }
            done += part;
        }
        return total;
    }

    /** Writes to the cache. A null source is zeros. */
    void write(long position, byte[] source, int offset, long count) {
        for (long done = 0; done < count; ) {
            int from = (int) ((position + done) % pageBytes);
            int part = (int) Math.min(count - done, pageBytes - from);
            int index = pageOf(position + done);
            boolean same = source != null && holds(index, from, source, offset + (int) done, part);
            Page page = rewrite(index, from, same ? from : from + part);
            if (source != null) {
                System.arraycopy(source, offset + (int) done, ownContent(page), from, part);
            } else if (page.cached != null) {
                Arrays.fill(ownContent(page), from, from + part, (byte) 0);
            }
            setAllocated(page, true);
            done += part;
            length = Math.max(length, position + done);
        }
    }

    void setLength(long newLength) {
        for (int index = pageOf(newLength); newLength < length && index < pages.size(); index++) {
            int from = (int) Math.max(0, newLength - (long) index * pageBytes);
            if (pages.get(index).allocated || pages.get(index).cached != null) {
                cut(rewrite(index, from, pageBytes), from);
            }
        }
        length = newLength;
    }

    void force() {
        force(0, Math.max(length, (long) pages.size() * pageBytes));
        storedLength = length;
    }

    void force(long position, long count) {
        for (int index = dirty.nextSetBit(pageOf(position));
                index >= 0 && (long) index * pageBytes < position + count;
                index = dirty.nextSetBit(index + 1)) {
            store(index);
        }
        storedLength = Math.max(storedLength, Math.min(length, position + count));
    }

    /** Writes some dirty pages, forgets that others are dirty, and leaves the rest. */
    void failForce(SplittableRandom random) {
        boolean forgetAll = random.nextBoolean();
        for (int index = dirty.nextSetBit(0); index >= 0; index = dirty.nextSetBit(index + 1)) {
            int fate = forgetAll ? 0 : random.nextInt(3);
            if (fate == 0) {
                dirty.clear(index);
                forgotten.set(index);
            } else if (fate == 1) {
                store(index);
            }
        }
    }

    /** Drops forgotten pages from the cache, so that reads see what the disk has. */
    void evictForgotten() {
        forgotten.stream().forEach(index -> revert(pages.get(index)));
        forgotten.clear();
    }

    void powerCut(PowerCutDamage damage, SplittableRandom random) {
        evictForgotten();
        for (int index = dirty.nextSetBit(0); index >= 0; index = dirty.nextSetBit(index + 1)) {
            Page page = pages.get(index);
            if (!damage.keepsPage(random)) {
                revert(page);
            } else if (damage.garbles(random) && !page.rewritten.isEmpty()) {
                garble(page, random);
            }
        }
        long survivingLength = damage.keepsMetadata(random) ? length : storedLength;
        length = Math.max(length, (long) pages.size() * pageBytes);
        setLength(survivingLength);
        force();
    }

    /** Tears the rewritten bytes at some point: on one side they are new, and on the other old or noise. */
    private void garble(Page page, SplittableRandom random) {
        byte[] content = ownContent(page);
        BitSet bytes = page.rewritten;
        int tear = random.nextInt(bytes.nextSetBit(0), bytes.length());
        boolean noise = random.nextBoolean();
        boolean tail = random.nextInt(4) > 0;
        int end = tail ? pageBytes : tear + 1;
        for (int at = bytes.nextSetBit(tail ? tear : 0); at >= 0 && at < end; at = bytes.nextSetBit(at + 1)) {
            content[at] = noise ? (byte) random.nextInt() : page.stored == null ? 0 : page.stored[at];
        }
        setAllocated(page, true);
    }

    /** A disk writes whole pages, so bytes that are written again unchanged are as safe as their untouched neighbours. */
    private boolean holds(int index, int from, byte[] source, int offset, int count) {
        Page page = index < pages.size() ? pages.get(index) : null;
        return page != null
                && page.allocated
                && Arrays.equals(
                        page.cached == null ? new byte[pageBytes] : page.cached,
                        from,
                        from + count,
                        source,
                        offset,
                        offset + count);
    }

    private Page rewrite(int index, int from, int to) {
        while (pages.size() <= index) {
            pages.add(new Page());
        }
        Page page = pages.get(index);
        if (page.rewritten == null) {
            page.rewritten = new BitSet(pageBytes);
        }
        page.rewritten.set(from, to);
        dirty.set(index);
        forgotten.clear(index);
        return page;
    }

    private void cut(Page page, int from) {
        if (from == 0) {
            page.cached = null;
            setAllocated(page, false);
        } else {
            Arrays.fill(ownContent(page), from, pageBytes, (byte) 0);
        }
    }

    private byte[] ownContent(Page page) {
        if (page.cached == null) {
            page.cached = new byte[pageBytes];
        } else if (page.cached == page.stored) {
            page.cached = page.cached.clone();
        }
        return page.cached;
    }

    private void store(int index) {
        Page page = pages.get(index);
        page.stored = page.cached;
        page.allocatedOnDisk = page.allocated;
        page.rewritten = null;
        dirty.clear(index);
    }

    private void revert(Page page) {
        page.cached = page.stored;
        page.rewritten = null;
        setAllocated(page, page.allocatedOnDisk);
    }

    private void setAllocated(Page page, boolean allocated) {
        allocatedPages += Boolean.compare(allocated, page.allocated);
        page.allocated = allocated;
    }

    private int pageOf(long position) {
        return Math.toIntExact(position / pageBytes);
    }
}
