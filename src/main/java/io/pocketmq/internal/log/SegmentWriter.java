package io.pocketmq.internal.log;

import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.space.MeteredDisk;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The writing end of a segment. Its file is sparse, and a write through a mapping into a hole kills the JVM when the disk
 * is full, so zeros are written through the file first and appends stay below that watermark. A hole anywhere in the
 * same {@linkplain Disk#mappingUnitBytes() unit} is as bad, so in a unit that is partly filled they go through the file.
 * Appends come under the store's append lock; filling and forcing may come from other threads.
 */
final class SegmentWriter implements AutoCloseable {
    private final Segment segment;
    private final DiskFile file;

    /** Null where records are written through the file. */
    private final @Nullable Mapping mapping;

    private final ReentrantLock fillLock = new ReentrantLock();
    private final int unitBytes;
    private volatile long filled;

    /** The position in the file below which every unit is wholly filled. */
    private volatile long mappable;

    private boolean closed;

    SegmentWriter(Disk disk, Segment segment, long end, boolean mapped) {
        this.segment = segment;
        this.filled = end;
        this.unitBytes = mapped ? disk.mappingUnitBytes() : 1;
        this.file = disk.open(segment.name());
        try {
            this.mapping = mapped ? segment.mapping().acquire() : null;
        } catch (RuntimeException e) {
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
                file.zero(from, to - from);
                long whole = to == segment.length() ? to : to & -unitBytes;
                for (long page = MeteredDisk.blocks(from);
                        touch && mapping != null && page + Integer.BYTES <= whole;
                        page += MeteredDisk.BLOCK_BYTES) {
                    mapping.putInt((int) page, 0);
                }
                mappable = whole;
                filled = segment.base() + to;
            }
            return filled;
        } finally {
            fillLock.unlock();
        }
    }

    /**
     * Writes a sealed batch below the watermark.
     *
     * @throws OutcomeUnknownException if the write failed and could not be taken back
     */
    void write(long position, Batch batch) {
        int at = (int) (position - segment.base());
        if (mapping != null && at + batch.length() <= mappable) {
            mapping.put(at, batch.bytes(), 0, batch.length());
            return;
        }
        try {
            file.write(at, batch.bytes(), 0, batch.length());
        } catch (PocketMQException e) {
            takeBack(at, batch.length(), e);
            throw e;
        }
    }

    /** A refused batch must never turn up after a crash, so whatever part of it was written is durably erased. */
    private void takeBack(int at, int length, PocketMQException refusal) {
        try {
            file.zero(at, length);
            file.force();
        } catch (PocketMQException e) {
            e.addSuppressed(refusal);
            throw new OutcomeUnknownException(
                    "A write to the log failed, and could not be taken back: " + refusal.getMessage(), e);
        }
    }

    /** Forces this segment's part of a range of the log. A mapping forces only that part, and not the zeros ahead. */
    void force(long from, long to) {
        long start = Math.max(from, segment.base()) - segment.base();
        long end = Math.min(to, segment.end()) - segment.base();
        if (end <= start) {
            return;
        }
        if (mapping == null) {
            file.force();
        } else {
            mapping.force((int) start, (int) (end - start));
        }
    }

    @Override
    public void close() {
        fillLock.lock();
        try {
            if (!closed) {
                closed = true;
                file.close();
                if (mapping != null) {
                    segment.mapping().release();
                }
            }
        } finally {
            fillLock.unlock();
        }
    }
}
