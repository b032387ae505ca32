package io.pocketmq.internal.log;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.UnsupportedFormatException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.payload.LittleEndian;
import io.pocketmq.internal.space.MeteredDisk;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Reads a segment's records in order, with positional reads, so it is safe on holes and beside a live writer. It trusts
 * nothing: memory is allocated for a record only after its checksum has passed. Not thread-safe.
 */
public final class SegmentScanner implements AutoCloseable {
    private static final int BUFFER_BYTES = 128 << 10;

    private final DiskFile file;
    private final String path;
    private final long end;
    private final @Nullable RunTable table;
    private final LogRecord record = new LogRecord();
    private byte[] buffer;

    /** The place in the file that the buffer starts with. */
    private long bufferStart;

    private int buffered;
    private long position;

    /** The current run of a packed segment, and where it ends in the log. Any other segment is one run. */
    private int run;

    private long runEnd;

    /** A position in the run less its place. */
    private long shift;

    /** Whether the table's entry for the run is damaged. */
    private boolean runIsLost;

    private boolean pastLastRun;

    /** Scans from one log position up to another, or to the segment's end if that comes first. */
    public SegmentScanner(Disk disk, Segment segment, long from, long to) {
        this(disk, segment, from, to, BUFFER_BYTES);
    }

    /** Makes a scanner that reads little ahead. */
    public static SegmentScanner forOneRecord(Disk disk, Segment segment, long from, long to) {
        return new SegmentScanner(disk, segment, from, to, MeteredDisk.BLOCK_BYTES);
    }

    private SegmentScanner(Disk disk, Segment segment, long from, long to, int bufferBytes) {
        this.path = disk.describe(segment.name());
        this.position = Math.max(from, segment.start());
        this.end = Math.min(to, Math.min(segment.end(), segment.limit()));
        this.shift = segment.base();
        this.runEnd = end;
        this.buffer = new byte
                [(int) Math.max(
                        LogRecord.HEADER_BYTES, Math.min(bufferBytes, Math.min(segment.length(), end - position)))];
        this.file = disk.open(segment.name());
        this.table = segment.isPacked() ? segment.table(file::read) : null;
        if (table != null) {
            try {
                enter(table, Math.max(0, table.runAt(position)));
            } catch (RuntimeException e) {
                file.close();
                throw e;
            }
        }
    }

    private void enter(RunTable runs, int next) {
        run = next;
        pastLastRun = run >= runs.runs();
        runIsLost = !pastLastRun && runs.length(run) < 0;
        if (!pastLastRun && !runIsLost) {
            shift = runs.position(run) - runs.place(run);
            position = Math.max(position, runs.position(run));
            runEnd = Math.min(end, runs.place(run + 1) + shift);
        }
    }

    /** Moves on to the next run, if the position has reached the end of this one. */
    private void settle() {
        while (table != null && position >= runEnd && position < end && !pastLastRun && !runIsLost) {
            enter(table, run + 1);
        }
    }

    /** Shows a visitor every record between two positions, and throws if one is damaged. */
    public static void scan(Disk disk, List<Segment> segments, long from, long to, Consumer<LogRecord> visitor) {
        for (Segment segment : segments) {
            if (segment.end() > from && segment.start() < to) {
                try (SegmentScanner scanner = new SegmentScanner(disk, segment, from, to)) {
                    while (scanner.nextOrThrow()) {
                        visitor.accept(scanner.record());
                    }
                }
            }
        }
    }

    /** Moves to the next record, and returns false at the end. It throws if the record is damaged. */
    public boolean nextOrThrow() {
        if (next()) {
            return true;
        } else if (isAtEnd()) {
            return false;
        }
        throw damage();
    }

    /** Returns the current record, which is valid until the next call. */
    public LogRecord record() {
        return record;
    }

    /** Returns the position after the last record that was read. */
    public long position() {
        return position;
    }

    /** Returns the place in the file that goes with {@link #position()}. */
    public long place() {
        return runIsLost ? FileHeader.BYTES + (long) run * RunTable.ENTRY_BYTES : position - shift;
    }

    /** Returns the place in the file of the record that was just read. */
    public int recordPlace() {
        return (int) (record.position() - shift);
    }

    public boolean isAtEnd() {
        settle();
        return position >= end || pastLastRun;
    }

    /** Passes over a byte, and any zeros that are too far from other bytes to start a record, to search beyond damage. */
    public void skipToCandidate() {
        if (table != null && runIsLost) {
            enter(table, run + 1);
            return;
        }
        position++;
        if (load(LogRecord.HEADER_BYTES)) {
            int from = index();
            int at = from;
            while (at < buffered && at - from < runEnd - position && buffer[at] == 0) {
                at++;
            }
            position += Math.max(0, at - from - (Integer.BYTES - 1));
        } else {
            // No header fits in the rest of the run, or the file has been cut short.
            position = Math.max(position, runEnd);
        }
    }

    /** Describes the bad record at which the scan stopped. */
    public CorruptStoreException damage() {
        return new CorruptStoreException(
                path,
                place(),
                runIsLost
                        ? "the table of its records is damaged there"
                        : "the record there is cut short or fails its checksum");
    }

    /** Returns whether what follows is the zeros of unused space. */
    public boolean isAtZeros() {
        return !load(LogRecord.HEADER_BYTES) || LittleEndian.getLong(buffer, index()) == 0;
    }

    /**
     * Moves to the next record, and returns false if there is no intact one.
     *
     * @throws UnsupportedFormatException if the record is intact, but of an unknown kind
     */
    public boolean next() {
        settle();
        if (!load(LogRecord.HEADER_BYTES)) {
            return false;
        }
        int length = LittleEndian.getInt(buffer, index());
        if (length < LogRecord.HEADER_BYTES || length > LogRecord.MAX_BYTES || length > runEnd - position) {
            return false;
        }
        if (length > buffer.length) {
            if (!passesChecksumInPieces(length)) {
                return false;
            }
            buffer = new byte[length];
        }
        if (!load(length)) {
            return false;
        }
        record.wrap(buffer, index(), position);
        if (!record.isIntact(length)) {
            return false;
        }
        if (record.kind() == null || record.unknownFlags() != 0) {
            throw new UnsupportedFormatException(path + " has a record "
                    + (record.kind() == null
                            ? "of unknown kind " + record.kindCode()
                            : "with the unknown flags " + record.unknownFlags())
                    + " at position " + place() + ". Use a newer PocketMQ.");
        }
        if (record.hasPayload() && !record.holdsMessage()) {
            return false;
        }
        position += length;
        return true;
    }

    /** Returns the length that the bytes at the current position claim, if they could be a header at all; else 0. */
    public int plausibleLength() {
        if (!load(LogRecord.HEADER_BYTES)) {
            return 0;
        }
        record.wrap(buffer, index(), position);
        return record.kind() != null && record.time() >>> 48 == 0 ? record.length() : 0;
    }

    private int index() {
        return (int) (place() - bufferStart);
    }

    private boolean load(int count) {
        if (runIsLost || pastLastRun || count > runEnd - position) {
            return false;
        }
        long place = place();
        if (place < bufferStart || place + count > bufferStart + buffered) {
            bufferStart = place;
            buffered = file.read(place, buffer, 0, (int) Math.min(buffer.length, end - position));
        }
        return place + count <= bufferStart + buffered;
    }

    private boolean passesChecksumInPieces(int length) {
        int at = index();
        byte[] header = Arrays.copyOfRange(buffer, at, at + LogRecord.HEADER_BYTES);
        buffered = 0;
        CRC32C crc = new CRC32C();
        for (int done = LogRecord.CHECKED_FROM; done < length; ) {
            int read = file.read(place() + done, buffer, 0, Math.min(buffer.length, length - done));
            if (read <= 0) {
                return false;
            }
            crc.update(buffer, 0, read);
            done += read;
        }
        return LogRecord.matches(header, 0, position, crc);
    }

    @Override
    public void close() {
        file.close();
    }
}
