package io.pocketmq.internal.log;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.payload.LittleEndian;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.util.Arrays;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * A reusable view of one record in an array, and the owner of the record layout. Not thread-safe.
 *
 * <pre>
 *  0  int32   length of the whole record
 *  4  int32   CRC32C of the bytes from 8 on, XOR the length, XOR both halves of the log position
 *  8  uint8   kind
 *  9  uint8   flags: 1 if this record ends its batch. A reader refuses any other
 * 10  int64   time, in epoch milliseconds
 * 18  the kind's fields. For MESSAGE and HELD:
 *
 * 18  int32   topic id
 * 22  uint16  queue
 * 24  uint16  hops
 * 26  int64   queue offset
 * 34  int64   origin: the position in the message's id, or 0 if that is this record's own
 * 42  for HELD, a {@link Hold}; then the {@link Payload}
 * </pre>
 */
public final class LogRecord {
    public static final int HEADER_BYTES = 18;
    public static final int ADDRESS_END = 42;

    /** The largest body, with room for the largest key, tag, properties and cause. */
    public static final int MAX_BYTES = Checks.BODY_BYTES + (1 << 20);

    static final int CHECKED_FROM = 8;

    private static final int CHECKSUM = 4;
    private static final int KIND = 8;
    private static final int FLAGS = 9;
    private static final int ENDS_BATCH = 1;
    private static final int TIME = 10;
    private static final int TOPIC = 18;
    private static final int QUEUE = 22;
    private static final int HOPS = 24;
    private static final int OFFSET = 26;
    private static final int ORIGIN = 34;

    private final CRC32C crc = new CRC32C();
    private byte[] bytes = {};
    private int start;
    private long position;
    private int bodyStart;

    static void putHeader(byte[] target, int at, RecordKind kind) {
        LittleEndian.putShort(target, at + KIND, kind.code);
    }

    static void putAddress(byte[] target, int at, int topicId, int queue, int hops, long offset, long origin) {
        LittleEndian.putInt(target, at + TOPIC, topicId);
        LittleEndian.putInt(target, at + QUEUE, queue | hops << 16);
        LittleEndian.putLong(target, at + OFFSET, offset);
        LittleEndian.putLong(target, at + ORIGIN, origin);
    }

    static void putStamp(byte[] target, int at, long time, boolean endsBatch) {
        target[at + FLAGS] = (byte) (endsBatch ? ENDS_BATCH : 0);
        LittleEndian.putLong(target, at + TIME, time);
    }

    /** Returns a record's first eight bytes, given the checksum of the rest. */
    static long lengthAndChecksum(int length, CRC32C computed, long logPosition) {
        return (long) bind(computed, length, logPosition) << Integer.SIZE | length;
    }

    /** Returns whether a checksum computed elsewhere is the one in the header at {@code at}. */
    static boolean matches(byte[] header, int at, long logPosition, CRC32C computed) {
        return LittleEndian.getInt(header, at + CHECKSUM)
                == bind(computed, LittleEndian.getInt(header, at), logPosition);
    }

    private static int bind(CRC32C computed, int length, long logPosition) {
        return (int) computed.getValue() ^ length ^ Long.hashCode(logPosition);
    }

    public void wrap(byte[] array, int at, long logPosition) {
        if (bytes != array) {
            bytes = array;
        }
        start = at;
        position = logPosition;
    }

    /** Completes the header, once the position is known. */
    void seal(long time, boolean last) {
        putStamp(bytes, start, time, last);
        LittleEndian.putInt(bytes, start + CHECKSUM, bind(compute(), length(), position));
    }

    private CRC32C compute() {
        crc.reset();
        crc.update(bytes, start + CHECKED_FROM, length() - CHECKED_FROM);
        return crc;
    }

    /** Returns whether the record has the expected length, which the array must hold, and the right checksum. */
    public boolean isIntact(int expectedLength) {
        return isIntact(bytes, start, expectedLength, position);
    }

    /** Does the same for another record, without moving the view. */
    boolean isIntact(byte[] array, int at, int expectedLength, long logPosition) {
        if (expectedLength < HEADER_BYTES) {
            return false;
        }
        crc.reset();
        crc.update(array, at + CHECKED_FROM, expectedLength - CHECKED_FROM);
        return LittleEndian.getLong(array, at) == lengthAndChecksum(expectedLength, crc, logPosition);
    }

    /** Returns whether the lengths inside an intact {@code MESSAGE} or {@code HELD} record stay within it. */
    public boolean holdsMessage() {
        int payloadStart = start + ADDRESS_END;
        if (!is(RecordKind.MESSAGE)) {
            if (!is(RecordKind.HELD) || !hasValidHold()) {
                return false;
            }
            payloadStart = payloadStart();
        }
        bodyStart = Payload.checkedBodyStart(bytes, payloadStart, end() - payloadStart);
        return bodyStart >= 0;
    }

    private boolean hasValidHold() {
        int room = length() - ADDRESS_END - Hold.FIXED_BYTES - Integer.BYTES;
        return room >= 0
                && causeLength() >= 0
                && causeLength() <= room
                && Hold.isValid(bytes, start + ADDRESS_END, position);
    }

    /** Returns the index of the body in {@link #bytes()}, once {@link #holdsMessage()} has found it. */
    public int bodyStart() {
        return bodyStart;
    }

    public byte[] bytes() {
        return bytes;
    }

    public long position() {
        return position;
    }

    public int length() {
        return LittleEndian.getInt(bytes, start);
    }

    /** Returns the index in {@link #bytes()} after the record. */
    public int end() {
        return start + length();
    }

    public int kindCode() {
        return bytes[start + KIND] & 0xff;
    }

    /** Returns the kind, or null if only a newer version knows it. */
    public @Nullable RecordKind kind() {
        return RecordKind.of(kindCode());
    }

    public boolean is(RecordKind kind) {
        return bytes[start + KIND] == kind.code;
    }

    /** Returns whether this is the message at an offset of a queue. */
    public boolean isMessage(int topicId, int queue, long offset) {
        return is(RecordKind.MESSAGE) && offset() == offset && topicId() == topicId && queue() == queue;
    }

    public boolean endsBatch() {
        return (bytes[start + FLAGS] & ENDS_BATCH) != 0;
    }

    /** Returns the flags that only a newer version knows. */
    int unknownFlags() {
        return bytes[start + FLAGS] & 0xff & ~ENDS_BATCH;
    }

    /** Returns whether the record has a user's message in it. */
    public boolean hasPayload() {
        return is(RecordKind.MESSAGE) || is(RecordKind.HELD);
    }

    public long time() {
        return LittleEndian.getLong(bytes, start + TIME);
    }

    public Decoder fields() {
        return new Decoder(bytes, start + HEADER_BYTES, end());
    }

    public int topicId() {
        return LittleEndian.getInt(bytes, start + TOPIC);
    }

    public int queue() {
        return LittleEndian.getUnsignedShort(bytes, start + QUEUE);
    }

    public int hops() {
        return LittleEndian.getUnsignedShort(bytes, start + HOPS);
    }

    public long offset() {
        return LittleEndian.getLong(bytes, start + OFFSET);
    }

    public long origin() {
        long origin = LittleEndian.getLong(bytes, start + ORIGIN);
        return origin == 0 ? position : origin;
    }

    public Hold hold() {
        return Hold.decode(new Decoder(bytes, start + ADDRESS_END, end()), position);
    }

    private int causeLength() {
        return LittleEndian.getInt(bytes, start + ADDRESS_END + Hold.FIXED_BYTES);
    }

    /** Returns the index of the payload in {@link #bytes()}. */
    public int payloadStart() {
        return start + ADDRESS_END + (is(RecordKind.HELD) ? Hold.FIXED_BYTES + Integer.BYTES + causeLength() : 0);
    }

    /** Returns the payload, valid only until the array is reused. */
    public Payload payload() {
        return new Payload(bytes, payloadStart(), end() - payloadStart());
    }

    /**
     * Copies the message out. For a scheduled or prepared message, which is not in a queue yet, the offset means
     * nothing.
     */
    public StoredMessage copyMessage(long storeId, MessageQueue queue) {
        if (is(RecordKind.HELD)) {
            return ApiAccess.stored(storeId, origin(), queue, offset(), hold().storedAt(), hops(), copyPayload());
        }
        return ApiAccess.stored(storeId, origin(), position, queue, offset(), time(), hops(), copyPayload());
    }

    public Payload copyPayload() {
        byte[] copy = Arrays.copyOfRange(bytes, payloadStart(), end());
        return new Payload(copy, 0, copy.length);
    }
}
