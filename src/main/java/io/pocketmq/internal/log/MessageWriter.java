package io.pocketmq.internal.log;

import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.payload.LittleEndian;
import io.pocketmq.internal.payload.Payload;
import java.util.zip.CRC32C;

/** Writes a new message's record into a mapping, from a header and the payload's own array. Not thread-safe. */
final class MessageWriter {
    private final byte[] header = new byte[LogRecord.ADDRESS_END];
    private final CRC32C crc = new CRC32C();

    MessageWriter() {
        LogRecord.putHeader(header, 0, RecordKind.MESSAGE);
    }

    /** Starts the next record. */
    void address(int topicId, int queue, long offset, long time, boolean endsBatch) {
        LogRecord.putAddress(header, 0, topicId, queue, 0, offset, 0);
        LogRecord.putStamp(header, 0, time, endsBatch);
    }

    /** Writes the record, which will have a log position, at a place in a mapping. */
    void write(Mapping target, int at, long position, Payload payload) {
        int length = LogRecord.ADDRESS_END + payload.length();
        target.put(at + LogRecord.ADDRESS_END, payload.array(), payload.start(), payload.length());
        crc.reset();
        crc.update(header, LogRecord.CHECKED_FROM, LogRecord.ADDRESS_END - LogRecord.CHECKED_FROM);
        crc.update(payload.array(), payload.start(), payload.length());
        LittleEndian.putLong(header, 0, LogRecord.lengthAndChecksum(length, crc, position));
        target.put(at, header, 0, LogRecord.ADDRESS_END);
    }
}
