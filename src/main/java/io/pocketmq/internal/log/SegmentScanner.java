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

/**
 * Reads a segment's records in order, with positional reads, so it is safe on holes and beside a live writer. It trusts
 * nothing: memory is allocated for a record only after its checksum has passed. Not thread-safe.
 */
public final class SegmentScanner implements AutoCloseable {
    private static final int BUFFER_BYTES = 128 << 10;

    private final DiskFile file;
    private final String path;
    private final long base;
    private final long end;
    private final LogRecord record = new LogRecord();
    private byte[] buffer;
    private long bufferStart;
    private int buffered;
    private long position;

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
        this.base = segment.base();
        this.position = Math.max(from, segment.start());
        this.end = Math.min(to, Math.min(segment.end(), segment.limit()));
        this.buffer = new byte[(int) Math.max(LogRecord.HEADER_BYTES, Math.min(bufferBytes, end - position))];
        this.file = disk.open(segment.name());
    }

    /** Shows a visitor every record between two positions, and throws if one is damaged. */
    public static void scan(Disk disk, List<Segment> segments, long from, long to, Consumer<LogRecord> visitor) {
        for (Segment segment : segments) {
            if (segment.end() > from && segment.start() < to) {
                try (SegmentScanner scanner = new SegmentScanner(disk, segment, from, to)) {
                    while (scanner.next()) {
                        visitor.accept(scanner.record());
                    }
                    if (!scanner.isAtEnd()) {
                        throw scanner.damage();
                    }
                }
            }
        }
    }

    /** Returns the current record, which is valid until the next call. */
    public LogRecord record() {
        return record;
    }

    /** Returns the position after the last record that was read. */
    public long position() {
        return position;
    }

    public boolean isAtEnd() {
        return position >= end;
    }

    /** Passes over a byte, and any zeros that are too far from other bytes to start a record, to search beyond damage. */
    public void skipToCandidate() {
        position++;
        if (load(LogRecord.HEADER_BYTES)) {
            int from = (int) (position - bufferStart);
            int at = from;
            while (at < buffered && buffer[at] == 0) {
                at++;
            }
            position += Math.max(0, at - from - (Integer.BYTES - 1));
        }
    }

    /** Describes the bad record at which the scan stopped. */
    public CorruptStoreException damage() {
        return new CorruptStoreException(path, position - base, "the record there is cut short or fails its checksum");
    }

    /** Returns whether what follows is the zeros of unused space. */
    public boolean isAtZeros() {
        return !load(LogRecord.HEADER_BYTES) || LittleEndian.getLong(buffer, (int) (position - bufferStart)) == 0;
    }

    /**
     * Moves to the next record, and returns false if there is no intact one.
     *
     * @throws UnsupportedFormatException if the record is intact, but of an unknown kind
     */
    public boolean next() {
        if (!load(LogRecord.HEADER_BYTES)) {
            return false;
        }
        int length = LittleEndian.getInt(buffer, (int) (position - bufferStart));
        if (length < LogRecord.HEADER_BYTES || length > LogRecord.MAX_BYTES || length > end - position) {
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
        record.wrap(buffer, (int) (position - bufferStart), position);
        if (!record.isIntact(length)) {
            return false;
        }
        if (record.kind() == null) {
            throw new UnsupportedFormatException(path + " has a record of unknown kind " + record.kindCode()
                    + " at position " + (position - base) + ". Use a newer PocketMQ.");
        }
        if ((record.is(RecordKind.MESSAGE) || record.is(RecordKind.HELD)) && !record.holdsMessage()) {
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
        record.wrap(buffer, (int) (position - bufferStart), position);
        return record.kind() != null && record.time() >>> 48 == 0 ? record.length() : 0;
    }

    private boolean load(int count) {
        if (count > end - position) {
            return false;
        }
        if (position < bufferStart || position + count > bufferStart + buffered) {
            bufferStart = position;
            buffered = file.read(position - base, buffer, 0, (int) Math.min(buffer.length, end - position));
        }
        return position + count <= bufferStart + buffered;
    }

    private boolean passesChecksumInPieces(int length) {
        int at = (int) (position - bufferStart);
        byte[] header = Arrays.copyOfRange(buffer, at, at + LogRecord.HEADER_BYTES);
        buffered = 0;
        CRC32C crc = new CRC32C();
        for (int done = LogRecord.CHECKED_FROM; done < length; ) {
            int read = file.read(position - base + done, buffer, 0, Math.min(buffer.length, length - done));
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
