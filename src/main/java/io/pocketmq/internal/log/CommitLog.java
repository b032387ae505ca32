package io.pocketmq.internal.log;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.Tier;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * The chain of segments, and its writing end. {@link #append} is called under the store's append lock; the rest is
 * thread-safe. A batch never spans segments. A crash leaves a prefix of the batches, and perhaps an unused spare segment.
 */
public final class CommitLog implements AutoCloseable {
    private static final int MIN_FILL_BYTES = 32 << 10;
    private static final int MAX_FILL_BYTES = 1 << 20;
    private static final int WHOLE_UNITS_AFTER_BYTES = 64 << 10;
    private static final int MAX_AHEAD_BYTES = 32 << 20;

    /** Less than this from one force to the next is a trickle, unless segments, and so folios, are small. */
    private static final int TRICKLE_BYTES = 32 << 10;

    private final StoreFiles files;
    private final boolean mapped;

    /** Guards the spare, and the switch from one segment to the next. */
    private final ReentrantLock rollLock = new ReentrantLock();

    /** The writers of the segments that are not yet wholly forced, oldest first. The last is the active one. */
    private final ConcurrentLinkedQueue<SegmentWriter> unforced = new ConcurrentLinkedQueue<>();

    private final long openedAt;
    private volatile List<Segment> segments;
    private volatile SegmentWriter active;
    private volatile @Nullable SegmentWriter spare;
    private volatile int segmentBytes;
    private volatile @Nullable String damage;
    private volatile boolean closed;

    /**
     * Appends before this position go through the file. A write through a mapping dirties a whole folio of the page
     * cache, so a trickle of them would have each force write hundreds of kilobytes again.
     */
    private volatile long mapFrom;

    private long end;

    /** Goes on writing the last of the segments, from {@code end}. */
    public CommitLog(StoreFiles files, List<Segment> segments, long end, boolean mapped, int segmentBytes) {
        this.files = files;
        this.mapped = mapped;
        this.segments = List.copyOf(segments);
        this.segmentBytes = segmentBytes;
        this.end = end;
        this.openedAt = end;
        this.active = new SegmentWriter(files.disk(), segments.get(segments.size() - 1), end, mapped);
        unforced.add(active);
    }

    /** Makes a segment that is not yet part of the chain. */
    public static Segment createSegment(StoreFiles files, long base, int size) {
        return files.space().allocate(Tier.SYSTEM, 0, () -> Segment.create(files, base, size));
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

    public void setSegmentBytes(int bytes) {
        segmentBytes = bytes;
    }

    /** Returns the position after the last batch. The caller holds the append lock. */
    public long end() {
        return end;
    }

    /** Describes the last damaged record that a reader met, if one has. A background reader has nobody else to tell. */
    public @Nullable String damage() {
        return damage;
    }

    CorruptStoreException noteDamage(CorruptStoreException found) {
        damage = found.getMessage();
        return found;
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
        return position >= segment.start() && position < segment.base() + segment.length() ? segment : null;
    }

    /**
     * Seals and writes a batch, and returns its position. After any failure but an {@link OutcomeUnknownException},
     * nothing of it was written.
     *
     * @param previousTime the time of the batch before
     */
    public long append(Batch batch, Tier tier, long time, long previousTime) {
        SegmentWriter writer = active;
        if (end + batch.length() > writer.filled()) {
            writer = secure(batch.length(), tier, previousTime);
        }
        long position = end;
        batch.seal(position, time);
        writer.write(position, batch, position >= mapFrom);
        end = position + batch.length();
        return position;
    }

    private SegmentWriter secure(int length, Tier tier, long previousTime) {
        if (end + length > active.segment().limit()) {
            roll(length, tier, previousTime);
        }
        fill(active, end + length, tier);
        return active;
    }

    private void fill(SegmentWriter writer, long position, Tier tier) {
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
        files.space().allocate(tier, 0, () -> writer.fill(position, false));
    }

    /** Once the store is in real use, it fills whole units, in which appends can use the mapping. */
    private long fillTarget(SegmentWriter writer, long wanted, long position) {
        return position - openedAt < WHOLE_UNITS_AFTER_BYTES ? wanted : writer.unitEnd(wanted);
    }

    /** Grows with what has been written, so that a store that is barely used stays small and opens quickly. */
    private long fillBytes(long position) {
        return Math.max(MIN_FILL_BYTES, Math.min(MAX_FILL_BYTES, position - openedAt));
    }

    /** Ends the active segment early, under the append lock. It fails as {@link #append} does. */
    public void rollEarly(long previousTime) {
        roll(0, Tier.SYSTEM, previousTime);
    }

    private void roll(int length, Tier tier, long previousTime) {
        rollLock.lock();
        try {
            int needed = FileHeader.BYTES + Segment.LINK_BYTES + length;
            SegmentWriter next = spare;
            if (next == null || next.segment().length() < needed) {
                dropSpare();
                next = createSpare((int) Math.max(segmentBytes, MeteredDisk.blocks(needed)), tier);
            }
            fill(next, next.segment().base() + needed, tier);
            Segment.Link link = new Segment.Link(end, previousTime);
            end = writeLink(next, link);
            active.segment().seal(link);
            List<Segment> longer = new ArrayList<>(segments);
            longer.add(next.segment());
            segments = List.copyOf(longer);
            unforced.add(next);
            active = next;
            spare = null;
        } finally {
            rollLock.unlock();
        }
    }

    private SegmentWriter createSpare(int size, Tier tier) {
        Segment segment = files.space()
                .allocate(
                        tier, size, () -> Segment.create(files, active.segment().limit(), size));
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
        long target = position + Math.min(MAX_AHEAD_BYTES, position - openedAt);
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
                || files.space().headroom(Tier.SEND) < MeteredDisk.blocks(segmentBytes)) {
            return false;
        }
        rollLock.lock();
        try {
            if (spare == null && active == writer && !closed) {
                createSpare(segmentBytes, Tier.SEND);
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
        return writer.fill(fillTarget(writer, base + ((before - base + step) & -step), position), true) > before;
    }

    /** Returns how many segments hold a descriptor because they are not yet forced. */
    public int unforcedSegments() {
        return unforced.size();
    }

    /**
     * Readies a range for {@link #force}, by giving up the mappings that much of it was written through. It is only an
     * economy, so a mapping that cannot be replaced stays.
     *
     * @param awaitAppend returns once an append that was running has ended
     */
    public void unmapForForce(long from, long to, Runnable awaitAppend) {
        for (SegmentWriter writer : unforced) {
            try (Mapping old = writer.remap(from, to)) {
                if (old != null) {
                    awaitAppend.run();
                }
            } catch (StorageException | StoreFullException e) {
                return;
            }
        }
    }

    /** Forces a range that starts where the last one ended. One thread at a time calls it. */
    public void force(long from, long to) {
        int trickle = Math.min(TRICKLE_BYTES, segmentBytes / 32);
        mapFrom = to - from < trickle ? to + trickle : 0;
        for (SegmentWriter writer : unforced) {
            writer.force(from, to);
            if (writer.segment().end() <= to) {
                unforced.remove(writer);
                writer.close();
            }
        }
    }

    /** Deletes the segments before a position, which must be forced, and any that an earlier crash left there. */
    public void deleteBefore(long position) {
        rollLock.lock();
        try {
            segments.stream()
                    .filter(old -> old.base() < position)
                    .forEach(old -> old.mapping().retire());
            segments = List.copyOf(
                    segments.stream().filter(kept -> kept.base() >= position).toList());
        } finally {
            rollLock.unlock();
        }
        for (long base : StoreFiles.numbers(files.disk(), Segment.FOLDER, Segment.SUFFIX)) {
            if (base < position) {
                files.disk().delete(Segment.name(base));
            }
        }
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
