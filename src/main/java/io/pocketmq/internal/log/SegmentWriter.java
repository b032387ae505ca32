package io.pocketmq.internal.log;

import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.space.MeteredDisk;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.IntStream;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * The writing end of a segment. Its file is sparse, and a write through a mapping into a hole kills the JVM when the
 * disk is full. So zeros are written through the file first, and appends stay below that <em>watermark</em>. A hole
 * anywhere in the same {@linkplain Disk#mappingUnitBytes() unit} is just as dangerous, so in a partly filled unit
 * appends go through the file.
 *
 * <p>On a copy-on-write disk zeros reserve nothing, so none are written, and the append itself may find the disk full.
 * There the mapping is tried only while the volume has room to spare.
 *
 * <p>Appends come under the store's append lock. Filling and forcing may come from other threads.
 */
final class SegmentWriter implements AutoCloseable {
    private static final int REMAP_BYTES = 4 << 20;
    private static final byte[] ZERO = {0};

    private final Segment segment;
    private final DiskFile file;

    /**
     * Null where records are written through the file. Readers have a mapping of their own, so that this one can be
     * dropped before a large force: the kernel must otherwise write-protect each page, and interrupt the appending
     * thread's core for every one, which doubles the cost of a send.
     */
    private volatile @Nullable Mapping mapping;

    private final ReentrantLock fillLock = new ReentrantLock();
    private final int unitBytes;
    private volatile long filled;

    /** The position in the file below which every unit is wholly filled. */
    private volatile long mappable;

    /**
     * The position in the file from which the mapping may be used. A unit that was partly written before this writer
     * opened may share its blocks with a copy of the file, so writing to it could need new space. A segment with only
     * its link is exempt, since the first fill rewrites that block.
     */
    private final long mappableFrom;

    private final boolean copyOnWrite;

    /**
     * On a copy-on-write disk, the log position after the last write through the mapping. Written under the append
     * lock, which a force takes before it reads this.
     */
    private long mappedUpTo;

    private boolean closed;

    SegmentWriter(Disk disk, Segment segment, long end, boolean mapped) {
        this.segment = segment;
        this.filled = end;
        this.unitBytes = mapped ? disk.mappingUnitBytes() : 1;
        this.mappableFrom = end - segment.start() <= Segment.LINK_BYTES ? 0 : unitEnd(end) - segment.base();
        this.copyOnWrite = disk.isCopyOnWrite();
        this.file = disk.open(segment.name());
        try {
            this.mapping = mapped ? file.map(segment.length()) : null;
        } catch (RuntimeException | Error e) {
            file.close();
            throw e;
        }
    }

    Segment segment() {
        return segment;
    }

    /** Returns the log position below which space is secured. */
    long filled() {
        return filled;
    }

    /** Rounds a log position up, so that filling to it leaves no unit partly filled. */
    long unitEnd(long position) {
        return segment.base() + ((position - segment.base() + unitBytes - 1) & -unitBytes);
    }

    /**
     * Secures space up to at least a log position, and returns how far it is secured.
     *
     * @param touch whether also to take the mapping's page faults now, so that the appending thread does not
     */
    long fill(long position, boolean touch) {
        fillLock.lock();
        try {
            long from = filled - segment.base();
            long to = Math.min(segment.length(), MeteredDisk.blocks(position - segment.base()));
            if (!closed && to > from) {
                if (!copyOnWrite) {
                    file.zero(from, to - from);
                }
                long whole = to == segment.length() ? to : to & -unitBytes;
                Mapping current = mapping;
                if (touch && current != null) {
                    touch(current, Math.max(mappableFrom, MeteredDisk.blocks(from)), copyOnWrite ? to : whole);
                }
                mappable = whole;
                filled = segment.base() + to;
            }
            return filled;
        } finally {
            fillLock.unlock();
        }
    }

    private void touch(Mapping current, long from, long to) {
        for (long page = from; page + Integer.BYTES <= to; page += MeteredDisk.BLOCK_BYTES) {
            if (!copyOnWrite) {
                current.putInt((int) page, 0);
            } else if (!current.tryPut((int) page, ZERO, 0, ZERO.length)) {
                return;
            }
        }
    }

    /** Writes a sealed batch through the mapping of a copy-on-write disk. Returns false if it must be written through the file. */
    boolean tryMapped(long position, Batch batch) {
        mappedUpTo = position + batch.length();
        return Objects.requireNonNull(mapping)
                .tryPut((int) (position - segment.base()), batch.bytes(), 0, batch.length());
    }

    /** Returns whether some bytes at a log position can be written through the mapping. */
    boolean canMap(long position, int length) {
        long at = position - segment.base();
        return mapping != null && at >= mappableFrom && at + length <= mappable;
    }

    /** Writes a message where {@link #canMap} has allowed it. */
    void put(long position, MessageWriter message, Payload payload) {
        message.write(Objects.requireNonNull(mapping), (int) (position - segment.base()), position, payload);
    }

    /**
     * Writes a sealed batch below the watermark.
     *
     * @param mayMap whether it may go through the mapping
     * @throws OutcomeUnknownException if the write failed and could not be taken back
     */
    void write(long position, Batch batch, boolean mayMap) {
        int at = (int) (position - segment.base());
        if (mayMap && canMap(position, batch.length())) {
            Objects.requireNonNull(mapping).put(at, batch.bytes(), 0, batch.length());
            return;
        }
        try {
            file.write(at, batch.bytes(), 0, batch.length());
        } catch (PocketMQException e) {
            if (!(copyOnWrite && e instanceof StoreFullException)) {
                takeBack(at, batch.length(), e);
            } else if (isThereAnyway(at, batch, e)) {
                return;
            }
            throw e;
        }
    }

    /**
     * Decides what became of a write that a full copy-on-write disk cut short, where erasing it would itself need
     * space. Returns true if the file already equals the batch, because the unwritten part was all zeros. Otherwise
     * returns false, after making sure that recovery cannot accept the batch, which normally holds because its last
     * record is incomplete.
     */
    private boolean isThereAnyway(int at, Batch batch, PocketMQException refusal) {
        byte[] found = new byte[batch.length()];
        int last = batch.lastRecord();
        try {
            file.read(at, found, 0, found.length);
            if (Arrays.equals(found, 0, found.length, batch.bytes(), 0, found.length)) {
                return true;
            } else if (!Arrays.equals(found, last, found.length, batch.bytes(), last, found.length)) {
                // The bytes that differ from the batch may be unforced leftovers of an earlier refused write. A power
                // cut could turn them back into zeros and so complete this batch, so force them.
                if (IntStream.range(last, found.length).anyMatch(i -> found[i] != 0 && found[i] != batch.bytes()[i])) {
                    file.force();
                }
                return false;
            }
        } catch (PocketMQException e) {
            throw unknown(refusal, e);
        }
        takeBack(at, found.length, refusal);
        return false;
    }

    /** A refused batch must never turn up after a crash, so whatever part of it was written is durably erased. */
    private void takeBack(int at, int length, PocketMQException refusal) {
        try {
            file.zero(at, length);
            file.force();
        } catch (PocketMQException e) {
            throw unknown(refusal, e);
        }
    }

    private static OutcomeUnknownException unknown(PocketMQException refusal, PocketMQException failure) {
        failure.addSuppressed(refusal);
        return new OutcomeUnknownException(
                "A write to the log failed, and could not be taken back: " + refusal.getMessage(), failure);
    }

    /**
     * Swaps the mapping for a new one, if much of it is to be forced from a position on. Returns the old one, to be
     * closed once an append that may be using it has ended.
     */
    @Nullable
    Mapping remap(long from, long to) {
        if (mapping == null || Math.min(to, segment.limit()) - Math.max(from, segment.base()) < REMAP_BYTES) {
            return null;
        }
        Mapping fresh = file.map(segment.length());
        fillLock.lock();
        try {
            Mapping old = mapping;
            mapping = fresh;
            return old;
        } finally {
            fillLock.unlock();
        }
    }

    /** Forces this segment's part of a range of the log. A mapping forces only that part, and not the zeros ahead. */
    void force(long from, long to) {
        long start = Math.max(from, segment.base()) - segment.base();
        long end = Math.min(to, segment.end()) - segment.base();
        if (end <= start) {
            return;
        }
        Mapping current = mapping;
        if (current != null && (!copyOnWrite || mappedUpTo > from)) {
            current.force((int) start, (int) (end - start));
        }
        // On macOS only the force of a file can get past the drive's cache.
        if (current == null || copyOnWrite) {
            file.force();
        }
    }

    @Override
    public void close() {
        fillLock.lock();
        try {
            if (!closed) {
                closed = true;
                file.close();
                CloseHelper.close(mapping);
            }
        } finally {
            fillLock.unlock();
        }
    }
}
