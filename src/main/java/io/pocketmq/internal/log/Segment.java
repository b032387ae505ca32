package io.pocketmq.internal.log;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.space.MappingPool;
import io.pocketmq.internal.space.StoreFiles;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * One file of the log. A log position is the segment's base plus a position in its file. After the header comes a {@code
 * LINK} record, which gives the position and time at which the segment before it ends, so that a gap in the positions
 * differs from a missing file. A file without one is a spare that was never used.
 */
public final class Segment {
    public static final String FOLDER = "log";
    public static final String SUFFIX = ".log";
    public static final int LINK_BYTES = LogRecord.HEADER_BYTES + Long.BYTES;

    private static final char KIND = 'L';

    /** What a segment's first record says about the segment before it. The end is 0 in a store's first segment. */
    public record Link(long previousEnd, long previousTime) {}

    private final long base;
    private final int size;
    private final int length;
    private final MappingPool.SharedMapping mapping;
    private volatile long lastTime = Long.MAX_VALUE;
    private volatile long end = Long.MAX_VALUE;

    private Segment(StoreFiles files, long base, int size, int length) {
        this.base = base;
        this.size = size;
        this.length = length;
        this.mapping = files.mappings().of(name(base), length);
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

    /** Takes a file whose header cannot be trusted for a segment, to salvage its records. */
    public static Segment assume(StoreFiles files, long base) {
        int length = (int) Math.min(Integer.MAX_VALUE, files.disk().length(name(base)));
        return new Segment(files, base, length, length);
    }

    /** Returns the store id in a segment's header, if that is intact. */
    public static OptionalLong storeIdOf(Disk disk, long base) {
        try (DiskFile file = disk.open(name(base))) {
            FileHeader header = FileHeader.read(file, KIND, disk.describe(name(base)));
            return header == null ? OptionalLong.empty() : OptionalLong.of(header.storeId());
        }
    }

    /** Returns this segment as it is once its file has been cut at a log position. */
    public Segment cutAt(StoreFiles files, long position) {
        return new Segment(files, base, size, (int) (position - base));
    }

    public long base() {
        return base;
    }

    public String name() {
        return name(base);
    }

    /** Returns the position of the first record. */
    public long start() {
        return base + FileHeader.BYTES;
    }

    /** Returns the first position that the segment could never have used. */
    public long limit() {
        return base + size;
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
