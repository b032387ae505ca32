package io.pocketmq.internal.index;

import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.log.SegmentScanner;
import io.pocketmq.internal.payload.LittleEndian;
import io.pocketmq.internal.payload.Payload;
import org.agrona.collections.IntArrayList;
import org.agrona.collections.LongArrayList;

/**
 * A hash table from the keys and ids of one segment's messages to their places in it, and the owner of its file format.
 * A message's id is entered only if the log position in it is not the record's own, as for a message that was first
 * scheduled or prepared. Not thread-safe.
 *
 * <pre>
 * header: the subject is the segment's base, and the extent is the number of buckets, a power of two
 * for each bucket: int32 index of its first entry, int32 count, int32 CRC32C of its entries XOR (its number + 1)
 * for each entry:  int32 hash, int32 place in the segment's file
 * </pre>
 */
final class KeyTable {
    private static final char KIND = 'K';
    private static final int BUCKET_BYTES = 12;
    private static final int ENTRY_BYTES = 8;
    private static final int SEGMENT_BYTES_PER_BUCKET = 4096;

    private final Segment segment;

    /** For each bucket, the number of its last entry plus 1, or 0 if it is empty. */
    private final int[] heads;

    /**
     * Three numbers for each entry: its hash, its place in the segment's file, and the number of the previous entry in
     * its bucket plus 1.
     */
    private final IntArrayList entries = new IntArrayList(16, Integer.MIN_VALUE);

    private long scanned;

    KeyTable(Segment segment) {
        this.segment = segment;
        this.heads = new int[Integer.highestOneBit(Math.max(1, segment.length() / SEGMENT_BYTES_PER_BUCKET))];
        this.scanned = segment.start();
    }

    static int hashOfKey(int topicId, int murmur2) {
        return murmur2 + 31 * topicId;
    }

    static int hashOfId(long origin) {
        return (int) ((origin * 0x9e3779b97f4a7c15L) >>> 32);
    }

    private static int bucket(int hash, int buckets) {
        return (hash ^ hash >>> 16) & (buckets - 1);
    }

    Segment segment() {
        return segment;
    }

    /** Enters the messages up to a log position. */
    void catchUp(Disk disk, long to) {
        try (SegmentScanner scanner = new SegmentScanner(disk, segment, scanned, to)) {
            while (scanner.nextOrThrow()) {
                LogRecord record = scanner.record();
                if (record.is(RecordKind.MESSAGE)) {
                    Payload payload = record.payload();
                    if (payload.hasKey()) {
                        add(hashOfKey(record.topicId(), payload.keyHash()), scanner.recordPlace());
                    }
                    if (record.origin() != record.position()) {
                        add(hashOfId(record.origin()), scanner.recordPlace());
                    }
                }
                scanned = scanner.position();
            }
        }
    }

    private void add(int hash, int place) {
        int bucket = bucket(hash, heads.length);
        entries.addInt(hash);
        entries.addInt(place);
        entries.addInt(heads[bucket]);
        heads[bucket] = entries.size() / 3;
    }

    /** Adds the places in the segment that have a hash, in no order. */
    void find(int hash, LongArrayList into) {
        for (int entry = heads[bucket(hash, heads.length)]; entry != 0; entry = entries.getInt(3 * entry - 1)) {
            if (entries.getInt(3 * entry - 3) == hash) {
                into.addLong(entries.getInt(3 * entry - 2));
            }
        }
    }

    long fileBytes() {
        return FileHeader.BYTES + (long) heads.length * BUCKET_BYTES + (long) entries.size() / 3 * ENTRY_BYTES;
    }

    void writeTo(DiskFile file, long storeId) {
        Encoder buckets = new Encoder(heads.length * BUCKET_BYTES);
        Encoder rows = new Encoder(entries.size() / 3 * ENTRY_BYTES);
        for (int bucket = 0; bucket < heads.length; bucket++) {
            int start = rows.length();
            for (int entry = heads[bucket]; entry != 0; entry = entries.getInt(3 * entry - 1)) {
                rows.putInt(entries.getInt(3 * entry - 3)).putInt(entries.getInt(3 * entry - 2));
            }
            int length = rows.length() - start;
            buckets.putInt(start / ENTRY_BYTES)
                    .putInt(length / ENTRY_BYTES)
                    .putInt(FileHeader.checksum(rows.bytes(), start, length) ^ (bucket + 1));
        }
        new FileHeader(KIND, storeId, segment.base(), heads.length).writeTo(file);
        file.write(FileHeader.BYTES, buckets.bytes(), 0, buckets.length());
        file.write((long) FileHeader.BYTES + buckets.length(), rows.bytes(), 0, rows.length());
    }

    /** Does what {@link #find} does from a file, in three reads. Returns false, and adds nothing, if the file is damaged. */
    static boolean find(DiskFile file, String path, long storeId, Segment segment, int hash, LongArrayList into) {
        FileHeader header = FileHeader.read(file, KIND, path);
        if (header == null
                || header.storeId() != storeId
                || header.subject() != segment.base()
                || Integer.bitCount(header.extent()) != 1) {
            return false;
        }
        int bucket = bucket(hash, header.extent());
        byte[] slot = new byte[BUCKET_BYTES];
        boolean whole =
                file.read(FileHeader.BYTES + (long) bucket * BUCKET_BYTES, slot, 0, BUCKET_BYTES) == BUCKET_BYTES;
        Decoder in = new Decoder(slot, 0, BUCKET_BYTES);
        long start = FileHeader.BYTES
                + (long) header.extent() * BUCKET_BYTES
                + Integer.toUnsignedLong(in.getInt()) * ENTRY_BYTES;
        long length = Integer.toUnsignedLong(in.getInt()) * ENTRY_BYTES;
        if (!whole || start < 0 || length > segment.length() || start + length > file.length()) {
            return false;
        }
        byte[] rows = new byte[(int) length];
        if (file.read(start, rows, 0, rows.length) < length
                || in.getInt() != (FileHeader.checksum(rows, 0, rows.length) ^ (bucket + 1))) {
            return false;
        }
        for (int at = 0; at < rows.length; at += ENTRY_BYTES) {
            if (LittleEndian.getInt(rows, at) == hash) {
                into.addLong(LittleEndian.getInt(rows, at + Integer.BYTES));
            }
        }
        return true;
    }
}
