package io.pocketmq.internal.log;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.disk.MissingFileException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Copies messages out of the mapped log into a reused buffer, and checks them there, so that no mapping escapes. It
 * works on a short <em>run</em> of records at a time, first copying them all and then checking them all, so that the
 * processor can overlap their cache misses and their checksums. It keeps its segment mapped until {@link #release()}.
 * Not thread-safe.
 */
public final class RecordReader {
    private static final int RUN_RECORDS = 32;

    /** Small enough for a run to stay in the processor's L1 cache. */
    private static final int RUN_BYTES = 16 << 10;

    private static final int FIRST_BYTES = 512;
    private static final int KEPT_BYTES = 1 << 20;

    private final CommitLog log;
    private final Disk disk;
    private final LogRecord record = new LogRecord();

    /** Where each record of the run is in the segment's file. */
    private final int[] places = new int[RUN_RECORDS];

    private final long[] positions = new long[RUN_RECORDS];

    /** Where each starts in the buffer, and then where the last ends. */
    private final int[] starts = new int[RUN_RECORDS + 1];

    private byte[] buffer = new byte[FIRST_BYTES];
    private @Nullable Segment segment;
    private @Nullable Mapping mapping;
    private @Nullable RunTable table;
    private @Nullable MissingFileException notInTable;
    private long base;
    private int count;
    private int taken;

    /** Only keeps the compiler from dropping the reads that prefetch. */
    int prefetched;

    public RecordReader(CommitLog log, Disk disk) {
        this.log = log;
        this.disk = disk;
    }

    /** Returns the view that {@link #next()} moves from message to message. */
    public LogRecord record() {
        return record;
    }

    /** Reads a run of one message. */
    public LogRecord read(long position, int size) {
        begin(position, size);
        fetch();
        return next();
    }

    /**
     * Starts a run with the message that was written with this position and size.
     *
     * @throws MissingFileException if retention has deleted it, or if a damaged table hides it: see {@link #explain}
     * @throws CorruptStoreException if the segment cannot hold it
     */
    public void begin(long position, int size) {
        Segment current = segment;
        if (current == null || position < current.base() || position >= current.limit()) {
            open(position);
        }
        count = 0;
        taken = 0;
        if (!append(position, size)) {
            if (table != null) {
                notInTable = new MissingFileException("The record at log position " + position + " of " + path(), null);
                throw notInTable;
            }
            throw damaged((int) (position - base));
        }
    }

    /**
     * Returns the exception to throw for a record that should exist but was not found. If a packed segment's table
     * lacks it, that is reported as damage.
     */
    public PocketMQException explain(MissingFileException missing) {
        return missing.equals(notInTable)
                ? log.noteDamage(new CorruptStoreException(
                        path(), FileHeader.BYTES, "its table lacks a record that is still needed"))
                : missing;
    }

    /**
     * Adds a message to the run. Returns false if the run is full or the message is not in this segment, so that it
     * must start another run.
     */
    public boolean add(long position, int size) {
        return count < RUN_RECORDS && size <= RUN_BYTES - starts[count] && append(position, size);
    }

    private boolean append(long position, int size) {
        long place = table == null ? position - base : table.placeOf(position, size);
        if (size < LogRecord.ADDRESS_END
                || place < 0
                || place > Objects.requireNonNull(segment).length() - size) {
            return false;
        }
        places[count] = (int) place;
        positions[count] = position;
        starts[count + 1] = starts[count] + size;
        count++;
        return true;
    }

    /**
     * Reads the run, and returns how many of its messages come before any that is damaged.
     *
     * @throws CorruptStoreException if the first is damaged
     */
    public int fetch() {
        int bytes = starts[count];
        if (bytes > buffer.length) {
            buffer = new byte[bytes + Math.min(bytes, KEPT_BYTES) / 2];
        }
        copy(Objects.requireNonNull(mapping));
        int intact = 0;
        while (intact < count && record.isIntact(buffer, starts[intact], size(intact), positions[intact])) {
            intact++;
        }
        if (intact == 0) {
            throw damaged(places[0]);
        }
        return intact;
    }

    private void copy(Mapping from) {
        boolean adjoining = true;
        for (int i = 1; i < count; i++) {
            adjoining &= places[i] - places[0] == starts[i];
        }
        if (adjoining) {
            from.get(places[0], buffer, 0, starts[count]);
            return;
        }
        int sum = 0;
        for (int i = 0; i < count; i++) {
            sum += from.prefetch(places[i], size(i));
        }
        prefetched += sum;
        for (int i = 0; i < count; i++) {
            from.get(places[i], buffer, starts[i], size(i));
        }
    }

    /**
     * Returns the next of the messages that were fetched, which is valid until the next call.
     *
     * @throws CorruptStoreException if the record is not a message
     */
    public LogRecord next() {
        if (!view(taken).holdsMessage()) {
            throw damaged(places[taken]);
        }
        taken++;
        return record;
    }

    private int size(int i) {
        return starts[i + 1] - starts[i];
    }

    private LogRecord view(int i) {
        record.wrap(buffer, starts[i], positions[i]);
        return record;
    }

    private CorruptStoreException damaged(int place) {
        return log.noteDamage(
                new CorruptStoreException(path(), place, "the record there is cut short or fails its checksum"));
    }

    private String path() {
        return disk.describe(Objects.requireNonNull(segment).name());
    }

    private void open(long position) {
        unmap();
        for (Segment found = log.segmentAt(position); found != null; found = log.segmentAt(position)) {
            try {
                Mapping acquired = found.mapping().acquire();
                mapping = acquired;
                segment = found;
                base = found.base();
                table = found.isPacked() ? found.table(acquired::get) : null;
                return;
            } catch (MissingFileException e) {
                // If it has just been packed, the record is in the file that replaced it.
                if (log.segmentAt(position) == found) {
                    throw e;
                }
            }
        }
        throw new MissingFileException(
                "The segment of " + disk.describe(Segment.FOLDER) + " with position " + position, null);
    }

    private void unmap() {
        if (segment != null) {
            segment.mapping().release();
            segment = null;
            mapping = null;
            table = null;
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
