package io.pocketmq.internal.log;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.SpareRoom;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * The chain of segments, and its writing end. {@link #append} is called under the store's append lock; the rest is
 * thread-safe. A batch never spans segments. A crash leaves a prefix of the batches, and perhaps an unused
 * <em>spare</em>: the next segment, created ahead of need. Retention takes sealed segments out of the chain in any
 * order, or puts a packed one in their place.
 */
public final class CommitLog implements AutoCloseable {
    private static final int MIN_FILL_BYTES = 32 << 10;
    private static final int MAX_FILL_BYTES = 1 << 20;
    private static final int WHOLE_UNITS_AFTER_BYTES = 64 << 10;
    private static final int MAX_AHEAD_BYTES = 32 << 20;

    /**
     * A copy-on-write disk is prepared less far ahead, because there a force also writes out the pages that were
     * touched in advance.
     */
    private static final int COPY_ON_WRITE_AHEAD_BYTES = 8 << 20;

    /**
     * If less than this is written between two forces, appends go through the file (see {@link #mapFrom}). The
     * threshold is lower for small segments, whose folios are small too.
     */
    private static final int TRICKLE_BYTES = 32 << 10;

    private final StoreFiles files;
    private final boolean mapped;
    private final boolean copyOnWrite;
    private final MessageWriter messages = new MessageWriter();

    /** Guards the spare, and the switch from one segment to the next. */
    private final ReentrantLock rollLock = new ReentrantLock();

    /** The writers of the segments that are not yet wholly forced, oldest first. The last is the active one. */
    private final ConcurrentLinkedQueue<SegmentWriter> unforced = new ConcurrentLinkedQueue<>();

    /** Where the log ended when it was opened, or last started a segment early. */
    private volatile long openedAt;

    private volatile List<Segment> segments;
    private volatile SegmentWriter active;
    private volatile @Nullable SegmentWriter spare;
    private volatile int segmentBytes;
    private volatile @Nullable String damage;
    private volatile boolean closed;
    private boolean budgeted;

    /**
     * Appends before this position go through the file. A write through a mapping dirties a whole folio (a unit of the
     * page cache, of up to 2 MiB), so a trickle of small writes would have each force write hundreds of kilobytes
     * again.
     */
    private volatile long mapFrom;

    /** Written under the append lock. Other threads read it only to estimate. */
    private long end;

    /** Goes on writing the last of the segments, from {@code end}. */
    public CommitLog(StoreFiles files, List<Segment> segments, long end, boolean mapped, int segmentBytes) {
        this.files = files;
        this.mapped = mapped;
        this.copyOnWrite = files.disk().isCopyOnWrite();
        this.segments = List.copyOf(segments);
        this.segmentBytes = segmentBytes;
        this.end = end;
        this.openedAt = end;
        this.active = new SegmentWriter(files.disk(), segments.get(segments.size() - 1), end, mapped);
        unforced.add(active);
        reportUnwritten();
    }

    /** Tells the budget how much of the active segment and the spare is still to be written. */
    private void reportUnwritten() {
        SegmentWriter next = spare;
        Segment current = active.segment();
        files.space()
                .setUnwritten(Math.max(0, current.base() + current.length() - end)
                        + (next == null ? 0 : next.segment().length()));
    }

    /** Makes a segment that is not yet part of the chain. */
    public static Segment createSegment(StoreFiles files, long base, int size) {
        return files.space().allocate(WriteKind.SYSTEM, 0, () -> Segment.create(files, base, size));
    }

    /** Makes a new segment part of the chain, durably, and returns the position after its link. */
    public static long link(StoreFiles files, Segment segment, Segment.Link link) {
        try (SegmentWriter writer = new SegmentWriter(files.disk(), segment, segment.start(), false)) {
            long linkEnd = writeLink(writer, link);
            writer.force(segment.start(), linkEnd);
            return linkEnd;
        }
    }

    private static long writeLink(SegmentWriter writer, Segment.Link link) {
        Batch batch = new Batch();
        batch.begin(RecordKind.LINK).putLong(link.previousEnd());
        batch.seal(writer.segment().start(), link.previousTime());
        writer.write(writer.segment().start(), batch, false);
        return writer.segment().start() + batch.length();
    }

    /** Takes new settings, under the append lock. */
    public void configure(int newSegmentBytes, boolean hasBudget) {
        segmentBytes = newSegmentBytes;
        budgeted = hasBudget;
        reportUnwritten();
    }

    /** Returns the position after the last batch. The caller holds the append lock. */
    public long end() {
        return end;
    }

    /** Describes the last damaged record that a reader met, if one has. A background reader has nobody else to tell. */
    public @Nullable String damage() {
        return damage;
    }

    public CorruptStoreException noteDamage(CorruptStoreException found) {
        damage = found.getMessage();
        return found;
    }

    public void noteDamage(String found) {
        damage = found;
    }

    /** Returns about how many bytes can be appended with no more space from the disk. */
    public long securedBytes() {
        return copyOnWrite ? 0 : active.filled() - end;
    }

    /** Returns the segments, oldest first. */
    public List<Segment> segments() {
        return segments;
    }

    /** Returns the segment whose range holds a position, or null if retention has deleted it or there never was one. */
    public @Nullable Segment segmentAt(long position) {
        List<Segment> all = segments;
        int low = 0;
        for (int high = all.size() - 1; low < high; ) {
            int middle = (low + high + 1) >>> 1;
            if (all.get(middle).base() <= position) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        Segment segment = all.get(low);
        long limit = segment.isPacked() ? segment.limit() : segment.base() + segment.length();
        return position >= segment.start() && position < limit ? segment : null;
    }

    /**
     * Seals and writes a batch, and returns its position. After any failure but an {@link OutcomeUnknownException},
     * nothing of it was written.
     *
     * @param previousTime the time of the batch before
     */
    public long append(Batch batch, WriteKind kind, long time, long previousTime) {
        SegmentWriter writer = active;
        if (budgeted) {
            // If the batch does not fit in this segment, the segment's unused end is wasted, and counts against the
            // budget too.
            long left = writer.segment().limit() - end;
            reportUnwritten();
            files.space().admit(kind, batch.length() + (batch.length() > left ? left : 0));
        } else {
            files.space().admit(kind, 0);
        }
        if (end + batch.length() > writer.filled()) {
            writer = secure(batch.length(), kind, previousTime);
        }
        long position = end;
        batch.seal(position, time);
        if (copyOnWrite) {
            writeCopyOnWrite(writer, position, batch, kind);
        } else {
            writer.write(position, batch, position >= mapFrom);
        }
        end = position + batch.length();
        if (budgeted) {
            reportUnwritten();
        }
        return position;
    }

    /**
     * Returns whether {@code bytes} of a producer's messages can be {@linkplain #put put} straight into the mapping,
     * with no roll, fill or use of the reserve. It needs the append lock.
     */
    public boolean canPut(int bytes) {
        return !copyOnWrite
                && end >= mapFrom
                && active.canMap(end, bytes)
                && files.space().admitsSend(bytes);
    }

    /** Writes one of the messages that {@link #canPut} has allowed, and returns its position. */
    public long put(int topicId, int queue, long offset, Payload payload, long time, boolean endsBatch) {
        long position = end;
        messages.address(topicId, queue, offset, time, endsBatch);
        active.put(position, messages, payload);
        end = position + LogRecord.ADDRESS_END + payload.length();
        if (budgeted) {
            reportUnwritten();
        }
        return position;
    }

    private void writeCopyOnWrite(SegmentWriter writer, long position, Batch batch, WriteKind kind) {
        SpareRoom room = files.space().spareRoom();
        if (mapped) {
            room.follow(position);
        }
        if (mayMap() && position >= mapFrom && writer.canMap(position, batch.length())) {
            if (writer.tryMapped(position, batch)) {
                return;
            }
            room.deny();
        }
        files.space().run(kind, () -> writer.write(position, batch, false));
    }

    /** Returns whether pages may be dirtied through the mapping. */
    private boolean mayMap() {
        return !copyOnWrite
                || (files.space().spareRoom().isThere() && !files.space().isReserveShort());
    }

    private SegmentWriter secure(int length, WriteKind kind, long previousTime) {
        if (end + length > active.segment().limit()) {
            roll(length, kind, previousTime);
        }
        fill(active, end + length, kind);
        return active;
    }

    private void fill(SegmentWriter writer, long position, WriteKind kind) {
        if (position <= writer.filled()) {
            return;
        }
        if (!files.space().isReserveShort()) {
            try {
                writer.fill(fillTarget(writer, position + fillBytes(position), position), false);
                return;
            } catch (StoreFullException e) {
                // There may still be room for just this batch.
            }
        }
        files.space().allocate(kind, 0, () -> writer.fill(position, false));
    }

    /**
     * Returns how far to zero-fill. Once 64 KiB has been written since the open, that is rounded up to a whole mapping
     * unit, since appends can use the mapping only in wholly filled units.
     */
    private long fillTarget(SegmentWriter writer, long wanted, long position) {
        return position - openedAt < WHOLE_UNITS_AFTER_BYTES ? wanted : writer.unitEnd(wanted);
    }

    /**
     * Returns how much to zero-fill at a time. It grows with what has been written since the open, so that a store that
     * is barely used stays small and opens quickly.
     */
    private long fillBytes(long position) {
        return Math.max(MIN_FILL_BYTES, Math.min(MAX_FILL_BYTES, position - openedAt));
    }

    /** Ends the active segment early, under the append lock. It fails as {@link #append} does. */
    public void rollEarly(long previousTime) {
        if (spare == null) {
            files.space().admit(WriteKind.SYSTEM, segmentBytes);
        }
        long before = openedAt;
        openedAt = end;
        try {
            roll(0, WriteKind.SYSTEM, previousTime);
            before = end;
        } finally {
            openedAt = before;
        }
    }

    private void roll(int length, WriteKind kind, long previousTime) {
        rollLock.lock();
        try {
            int needed = FileHeader.BYTES + Segment.LINK_BYTES + length;
            SegmentWriter next = spare;
            int size = (int) Math.max(segmentBytes, MeteredDisk.blocks(needed));
            if (next == null
                    || next.segment().length() < needed
                    || next.segment().length() > size) {
                dropSpare();
                next = createSpare(size, kind);
            }
            fill(next, next.segment().base() + needed, kind);
            Segment.Link link = new Segment.Link(end, previousTime);
            SegmentWriter linked = next;
            end = files.space().allocate(kind, 0, () -> writeLink(linked, link));
            active.segment().seal(link);
            List<Segment> longer = new ArrayList<>(segments);
            longer.add(next.segment());
            segments = List.copyOf(longer);
            unforced.add(next);
            active = next;
            spare = null;
        } finally {
            reportUnwritten();
            rollLock.unlock();
        }
    }

    private SegmentWriter createSpare(int size, WriteKind kind) {
        Segment segment = files.space()
                .allocate(kind, 0, () -> Segment.create(files, active.segment().limit(), size));
        SegmentWriter writer = new SegmentWriter(files.disk(), segment, segment.start(), mapped);
        spare = writer;
        return writer;
    }

    private void dropSpare() {
        SegmentWriter unused = spare;
        if (unused != null) {
            spare = null;
            unused.close();
            unused.segment().mapping().retire();
            files.disk().delete(unused.segment().name());
        }
    }

    /** Returns how far the log may grow from a position before {@link #prepareAhead} should run again. */
    public long prepareInterval(long position) {
        return Math.min(segmentBytes / 4, 2 * fillBytes(position));
    }

    /**
     * Does one piece of what appends near a position would otherwise do themselves: zero-filling, or making the next
     * segment. Returns whether there may be more.
     */
    public boolean prepareAhead(long position) {
        long target =
                position + Math.min(copyOnWrite ? COPY_ON_WRITE_AHEAD_BYTES : MAX_AHEAD_BYTES, position - openedAt);
        SegmentWriter writer = active;
        Segment segment = writer.segment();
        if (closed || files.space().isReserveShort()) {
            return false;
        }
        if (writer.filled() < Math.min(target, segment.limit())) {
            return fillAhead(writer, position);
        }
        SegmentWriter next = spare;
        if (next != null) {
            return next.filled() < Math.min(target, next.segment().limit()) && fillAhead(next, position);
        }
        if (position - segment.base() < segment.length() / 4
                || files.space().headroom(WriteKind.SEND) < MeteredDisk.blocks(segmentBytes)) {
            return false;
        }
        rollLock.lock();
        try {
            if (spare == null && active == writer && !closed) {
                createSpare(segmentBytes, WriteKind.SEND);
                reportUnwritten();
            }
            return true;
        } finally {
            rollLock.unlock();
        }
    }

    private boolean fillAhead(SegmentWriter writer, long position) {
        long before = writer.filled();
        long step = Long.highestOneBit(fillBytes(position));
        long base = writer.segment().base();
        return writer.fill(fillTarget(writer, base + ((before - base + step) & -step), position), mayMap()) > before;
    }

    /** Returns how many segments hold a descriptor because they are not yet forced. */
    public int unforcedSegments() {
        return unforced.size();
    }

    /**
     * Prepares a range for {@link #force}, by replacing the writers' mappings through which much of it was written,
     * which makes the force cheaper for appenders. It is only an optimisation, so a mapping that cannot be replaced
     * stays.
     *
     * @param awaitAppend returns once an append that was running has ended
     */
    public void unmapForForce(long from, long to, Runnable awaitAppend) {
        try {
            for (SegmentWriter writer : unforced) {
                try (Mapping old = writer.remap(from, to)) {
                    if (old != null) {
                        awaitAppend.run();
                    }
                }
            }
        } catch (StorageException | StoreFullException | OutOfMemoryError e) {
            // The force works through the old mapping as well.
        }
    }

    /**
     * Returns the writers to pass to {@link #force}. They are collected beforehand, so that the force itself need not
     * allocate.
     */
    public Object[] unforcedWriters() {
        return unforced.toArray();
    }

    /** Forces a range that starts where the last one ended. One thread at a time calls it. */
    public void force(long from, long to, Object[] writers) {
        int trickle = Math.min(TRICKLE_BYTES, segmentBytes / 32);
        mapFrom = to - from < trickle ? to + trickle : 0;
        files.space().spareRoom().forced();
        for (Object each : writers) {
            SegmentWriter writer = (SegmentWriter) each;
            writer.force(from, to);
            if (writer.segment().end() <= to) {
                unforced.remove(writer);
                writer.close();
            }
        }
    }

    /** Returns the segments as a checkpoint at the end of the log lists them. The caller holds the append lock. */
    public List<Segment.Extent> extents(long lastTime) {
        List<Segment.Extent> extents = new ArrayList<>();
        for (Segment segment : segments) {
            boolean sealed = segment.isSealed();
            extents.add(new Segment.Extent(
                    segment.base(), sealed ? segment.end() : end, sealed ? segment.lastTime() : lastTime));
        }
        return extents;
    }

    /** Takes sealed segments out of the chain, and puts in the one that they were packed into, if there is one. */
    public void replace(Collection<Segment> old, @Nullable Segment packed) {
        Set<Segment> gone = new HashSet<>(old);
        rollLock.lock();
        try {
            List<Segment> kept = new ArrayList<>(segments);
            kept.removeIf(gone::contains);
            if (packed != null) {
                kept.add(packed);
                kept.sort(Comparator.comparingLong(Segment::base));
            }
            segments = List.copyOf(kept);
        } finally {
            rollLock.unlock();
        }
        gone.forEach(segment -> segment.mapping().retire());
    }

    /**
     * Returns the segment files that are no longer part of the chain. Only retention may call it, since nothing else
     * removes or replaces sealed segments.
     */
    public List<String> strays() {
        List<Segment> kept = segments;
        long activeBase = kept.get(kept.size() - 1).base();
        Set<String> strays = new TreeSet<>();
        for (long base : StoreFiles.numbers(files.disk(), Segment.FOLDER, Segment.SUFFIX)) {
            if (base < activeBase) {
                strays.add(Segment.name(base));
            }
        }
        strays.addAll(PackName.allFiles(files.disk()));
        for (Segment segment : kept) {
            strays.remove(segment.name());
        }
        return List.copyOf(strays);
    }

    @Override
    public void close() {
        rollLock.lock();
        try {
            closed = true;
            unforced.forEach(SegmentWriter::close);
            CloseHelper.close(spare);
        } finally {
            rollLock.unlock();
        }
    }
}
