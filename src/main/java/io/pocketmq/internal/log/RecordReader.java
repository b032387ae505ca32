package io.pocketmq.internal.log;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.disk.MissingFileException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Copies single records out of the mapped log into a reused buffer, and checks them there, so that no mapping escapes.
 * It keeps its segment mapped until {@link #release()}. Not thread-safe.
 */
public final class RecordReader {
    private static final int FIRST_BYTES = 512;
    private static final int CACHE_LINE_BYTES = 64;
    private static final int PREFETCH_BYTES = 256;
    private static final int KEPT_BYTES = 1 << 20;

    private final CommitLog log;
    private final Disk disk;
    private final LogRecord record = new LogRecord();
    private byte[] buffer = new byte[FIRST_BYTES];
    private @Nullable Segment segment;
    private @Nullable Mapping mapping;

    /** Only keeps the compiler from dropping the reads of {@link #prefetch}. */
    int prefetched;

    public RecordReader(CommitLog log, Disk disk) {
        this.log = log;
        this.disk = disk;
    }

    /**
     * Reads the message that was written with this position and size. The result is valid until the next call.
     *
     * @throws MissingFileException if its segment is gone
     * @throws CorruptStoreException if it is damaged
     */
    public LogRecord read(long position, int size) {
        Segment current = segment;
        if (current == null || position < current.base() || position >= current.limit()) {
            current = open(position);
        }
        int at = (int) (position - current.base());
        if (size >= LogRecord.ADDRESS_END && size <= current.length() - at) {
            if (size > buffer.length) {
                buffer = new byte[size + Math.min(size, KEPT_BYTES) / 2];
            }
            Objects.requireNonNull(mapping).get(at, buffer, 0, size);
            record.wrap(buffer, 0, position);
            if (record.isIntact(size) && record.holdsMessage()) {
                return record;
            }
        }
        throw log.noteDamage(new CorruptStoreException(
                disk.describe(current.name()), at, "the record there is cut short or fails its checksum"));
    }

    /** Starts to bring a record into the processor's cache, so that misses overlap. It opens no second segment. */
    public void prefetch(long position, int size) {
        Segment current = segment != null ? segment : open(position);
        Mapping open = mapping;
        if (open != null
                && position >= current.start()
                && position - current.base() <= current.length() - (long) size) {
            int at = (int) (position - current.base());
            int sum = 0;
            for (int line = 0; line <= Math.min(size, PREFETCH_BYTES) - Integer.BYTES; line += CACHE_LINE_BYTES) {
                sum += open.getInt(at + line);
            }
            prefetched += sum;
        }
    }

    private Segment open(long position) {
        unmap();
        Segment found = log.segmentAt(position);
        if (found == null) {
            throw new MissingFileException(
                    "The segment of " + disk.describe(Segment.FOLDER) + " with position " + position, null);
        }
        mapping = found.mapping().acquire();
        segment = found;
        return found;
    }

    private void unmap() {
        if (segment != null) {
            segment.mapping().release();
            segment = null;
            mapping = null;
        }
    }

    public void release() {
        unmap();
        if (buffer.length > 2 * KEPT_BYTES) {
            buffer = new byte[FIRST_BYTES];
            record.wrap(buffer, 0, 0);
        }
    }
}
