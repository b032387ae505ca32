package io.pocketmq.internal.log;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.space.MappingPool;
import io.pocketmq.internal.space.StoreFiles;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * One file of the log. As it is written, a log position is the segment's base plus a <em>place</em> in its file. After the
 * header comes a {@code LINK} record, which gives the position and time at which the segment before it ends, so that a gap
 * in the positions differs from a missing file. A file without one is a spare that was never used.
 *
 * <p>A <em>packed</em> segment stands for one or more others, and has only the records that were still needed. They keep
 * their positions, and its {@link RunTable} gives their places. It never changes.
 */
public final class Segment {
    public static final String FOLDER = "log";
    public static final String SUFFIX = ".log";
    public static final int LINK_BYTES = LogRecord.HEADER_BYTES + Long.BYTES;

    static final char PACKED_KIND = 'P';
    private static final char KIND = 'L';

    /** What a segment's first record says about the segment before it. The end is 0 in a store's first segment. */
    public record Link(long previousEnd, long previousTime) {}

    /** What a checkpoint says about a segment. The one being written ends at the checkpoint. */
    public record Extent(long base, long end, long lastTime) {}

    private final String name;
    private final long base;
    private final long limit;
    private final int length;
    private final long generation;
    private final int runs;
    private final MappingPool.SharedMapping mapping;
    private volatile long lastTime = Long.MAX_VALUE;
    private volatile long end = Long.MAX_VALUE;

    private Segment(StoreFiles files, long base, int size, int length) {
        this.name = name(base);
        this.base = base;
        this.limit = base + size;
        this.length = length;
        this.generation = 0;
        this.runs = 0;
        this.mapping = files.mappings().of(name, length);
    }

    Segment(StoreFiles files, PackName pack, int runs, int length, long lastTime) {
        this.name = pack.path();
        this.base = pack.base();
        this.limit = pack.end();
        this.length = length;
        this.generation = pack.generation();
        this.runs = runs;
        this.mapping = files.mappings().of(name, length);
        this.end = pack.end();
        this.lastTime = lastTime;
    }

    public static String name(long base) {
        return StoreFiles.name(FOLDER, base, SUFFIX);
    }

    /** Makes the file, with its name, header and length durable, so that none of its positions can be used twice. */
    public static Segment create(StoreFiles files, long base, int size) {
        StoreFiles.publish(files.disk(), name(base), file -> {
            new FileHeader(KIND, files.storeId(), base, size).writeTo(file);
            file.setLength(size);
        });
        return new Segment(files, base, size, size);
    }

    /** A segment as it was found: with its link, if that is intact. */
    public record Found(Segment segment, @Nullable Link link) {}

    public static Found read(StoreFiles files, long base) {
        String path = files.disk().describe(name(base));
        try (DiskFile file = files.disk().open(name(base))) {
            FileHeader header = FileHeader.read(file, KIND, path);
            if (header == null || header.subject() != base || header.extent() < FileHeader.BYTES + LINK_BYTES) {
                throw new CorruptStoreException(path, 0, "its header is not valid");
            }
            if (header.storeId() != files.storeId()) {
                throw new CorruptStoreException(path, 0, "it belongs to another store");
            }
            byte[] bytes = new byte[LINK_BYTES];
            LogRecord first = new LogRecord();
            first.wrap(bytes, 0, base + FileHeader.BYTES);
            boolean linked = file.read(FileHeader.BYTES, bytes, 0, LINK_BYTES) == LINK_BYTES
                    && first.isIntact(LINK_BYTES)
                    && first.is(RecordKind.LINK);
            Segment segment = new Segment(files, base, header.extent(), (int) Math.min(header.extent(), file.length()));
            return new Found(segment, linked ? new Link(first.fields().getLong(), first.time()) : null);
        }
    }

    /** Opens a packed segment, whose last record is no later than a time. */
    public static Segment readPacked(StoreFiles files, PackName pack, long lastTime) {
        String path = files.disk().describe(pack.path());
        try (DiskFile file = files.disk().open(pack.path())) {
            FileHeader header = FileHeader.read(file, PACKED_KIND, path);
            if (header == null || header.subject() != pack.base() || header.extent() < 0) {
                throw new CorruptStoreException(path, 0, "its header is not valid");
            } else if (header.storeId() != files.storeId()) {
                throw new CorruptStoreException(path, 0, "it belongs to another store");
            }
            int length = (int) Math.min(Integer.MAX_VALUE, file.length());
            Segment segment = new Segment(files, pack, header.extent(), length, lastTime);
            RunTable table = segment.table(file::read);
            if (RunTable.dataStart(segment.runs) > length
                    || (table.isValid(segment.runs) && table.place(segment.runs) > length)) {
                throw new CorruptStoreException(path, length, "the file was cut short");
            }
            return segment;
        }
    }

    /**
     * Opens a packed segment whose header cannot be trusted, to salvage its records. The size of the table is worked
     * out from its first entry, since the first run starts right after the table.
     */
    public static Segment assumePacked(StoreFiles files, PackName pack) {
        try (DiskFile file = files.disk().open(pack.path())) {
            int length = (int) Math.min(Integer.MAX_VALUE, file.length());
            RunTable table = new RunTable(file::read, 0, length);
            int dataStart = table.isValid(0) ? Math.min(length, table.place(0)) : 0;
            int runs = Math.max(0, (dataStart - FileHeader.BYTES) / RunTable.ENTRY_BYTES - 1);
            return new Segment(files, pack, runs, length, 0);
        }
    }

    /** Reads the file's header again, and throws if it is damaged. */
    public void checkHeader(StoreFiles files) {
        if (isPacked()) {
            readPacked(files, new PackName(base, limit, generation), lastTime);
        } else {
            read(files, base);
        }
    }

    /** Opens a file as a segment without trusting its header, to salvage its records. */
    public static Segment assume(StoreFiles files, long base) {
        int length = (int) Math.min(Integer.MAX_VALUE, files.disk().length(name(base)));
        return new Segment(files, base, length, length);
    }

    /** Returns the store id in a segment's header, if that is intact. */
    public static OptionalLong storeIdOf(Disk disk, String name, boolean packed) {
        try (DiskFile file = disk.open(name)) {
            FileHeader header = FileHeader.read(file, packed ? PACKED_KIND : KIND, disk.describe(name));
            return header == null ? OptionalLong.empty() : OptionalLong.of(header.storeId());
        }
    }

    /** Returns this segment as it is once its file has been cut at a log position. */
    public Segment cutAt(StoreFiles files, long position) {
        return new Segment(files, base, (int) (limit - base), (int) (position - base));
    }

    public long base() {
        return base;
    }

    public String name() {
        return name;
    }

    public boolean isPacked() {
        return generation > 0;
    }

    /** Returns how many times the oldest of its records have been packed. */
    public long generation() {
        return generation;
    }

    RunTable table(RunTable.Source source) {
        return new RunTable(source, runs, length);
    }

    /** Returns the log position of a place in the file, or -1 if no record can be there. */
    public long positionOf(Disk disk, int place) {
        if (!isPacked()) {
            return base + place;
        }
        try (DiskFile file = disk.open(name)) {
            return table(file::read).positionOf(place);
        }
    }

    /** Returns the place in the file at which to look for a log position, for a report of damage. */
    public long placeOf(Disk disk, long position) {
        if (!isPacked()) {
            return position - base;
        }
        try (DiskFile file = disk.open(name)) {
            return Math.max(FileHeader.BYTES, table(file::read).placeOf(position, 1));
        }
    }

    public boolean isSealed() {
        return end != Long.MAX_VALUE;
    }

    /** Returns how much of a sealed segment's file was never written. */
    public long unusedBytes() {
        return isPacked() ? 0 : base + length - end;
    }

    /** Returns the lowest position that a record can have. */
    public long start() {
        return base + FileHeader.BYTES;
    }

    /**
     * Returns the end (exclusive) of the range of log positions that belongs to this segment, whether or not it was all
     * written.
     */
    public long limit() {
        return limit;
    }

    /** Returns the length of the file, which is less than its size if it was cut after a crash. */
    public int length() {
        return length;
    }

    public MappingPool.SharedMapping mapping() {
        return mapping;
    }

    /** Returns the position after the last record, or {@link Long#MAX_VALUE} while the segment is being written. */
    public long end() {
        return end;
    }

    /** Returns the time of the last record, or {@link Long#MAX_VALUE} while the segment is being written. */
    public long lastTime() {
        return lastTime;
    }

    public void seal(Link next) {
        lastTime = next.previousTime();
        end = next.previousEnd();
    }
}
