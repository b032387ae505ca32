package io.pocketmq.internal.log;

import io.pocketmq.internal.payload.LittleEndian;
import io.pocketmq.internal.payload.Payload;
import java.util.function.Consumer;

/** Records that will be written together, all or none. One is reused for every write, under the append lock. */
public final class Batch extends Encoder {
    private static final int FIRST_BYTES = 1024;
    private static final int KEPT_BYTES = 1 << 20;

    private final LogRecord view = new LogRecord();
    private int open = -1;
    private boolean needsFormat2;
    private int sourceTopic;
    private int sourceMessages;

    public Batch() {
        super(FIRST_BYTES);
    }

    public void reset() {
        clear(KEPT_BYTES);
        open = -1;
        needsFormat2 = false;
        sourceTopic = 0;
    }

    /** Notes that release 1.0 could not read this batch, so that the store is upgraded before it is written. */
    public void requireFormat2() {
        needsFormat2 = true;
    }

    public boolean needsFormat2() {
        return needsFormat2;
    }

    /**
     * Notes that this batch has a handler's outcomes, which topic the handler consumes, and how many of its messages they are for. Quotas and loans use it to find handlers that wait for themselves.
     */
    public void setSource(int topicId, int messages) {
        sourceTopic = topicId;
        sourceMessages = messages;
    }

    /** Returns the id of the topic whose handler wrote this batch, or 0 if no handler did. */
    public int sourceTopic() {
        return sourceTopic;
    }

    /** Returns whether a record is of a message that waits for a time to enter its queue. */
    public static boolean isTimer(LogRecord record) {
        Hold hold = record.is(RecordKind.HELD) ? record.hold() : null;
        return hold != null && !hold.state().isGroups() && hold.due() != 0;
    }

    /** Returns whether all that a handler sends to its own topic is delayed, and is no more messages than it finishes. */
    public boolean onlyReschedulesSource() {
        int[] timers = {0};
        boolean[] sends = {false};
        forEach(record -> {
            boolean isSend = record.is(RecordKind.MESSAGE)
                    || (record.is(RecordKind.HELD) && !record.hold().state().isGroups());
            if (isSend && record.topicId() == sourceTopic) {
                timers[0]++;
                sends[0] |= !isTimer(record);
            }
        });
        return !sends[0] && timers[0] <= sourceMessages;
    }

    public boolean hasOneRecord() {
        return open == 0;
    }

    /** Returns where the last record starts. */
    int lastRecord() {
        return open;
    }

    /** Shows a visitor the records so far, which have no time or position yet. */
    public void forEach(Consumer<LogRecord> visitor) {
        finish();
        for (int at = 0; at < length(); at = view.end()) {
            view.wrap(bytes(), at, 0);
            visitor.accept(view);
        }
    }

    /** Ends the record before, and starts one whose fields the caller then puts. */
    public Encoder begin(RecordKind kind) {
        start(kind, LogRecord.HEADER_BYTES);
        return this;
    }

    private int start(RecordKind kind, int length) {
        finish();
        open = claim(length);
        LogRecord.putHeader(bytes(), open, kind);
        return open;
    }

    private void finish() {
        if (open >= 0) {
            LittleEndian.putInt(bytes(), open, length() - open);
        }
    }

    /** Adds a message whose payload the caller then writes at the returned index. */
    public int message(int topicId, int queue, int hops, long offset, long origin, int payloadLength) {
        int at = start(RecordKind.MESSAGE, LogRecord.ADDRESS_END + payloadLength);
        LogRecord.putAddress(bytes(), at, topicId, queue, hops, offset, origin);
        return at + LogRecord.ADDRESS_END;
    }

    /** Adds a record that holds a message, or replaces an earlier one with the hold's id. */
    public void held(int topicId, int queue, int hops, long offset, long origin, Hold hold, Payload payload) {
        int at = start(RecordKind.HELD, LogRecord.ADDRESS_END);
        LogRecord.putAddress(bytes(), at, topicId, queue, hops, offset, origin);
        needsFormat2 |= payload.hasTerms();
        hold.encode(this);
        int payloadAt = claim(payload.length());
        payload.copyTo(bytes(), payloadAt);
    }

    /** Adds a copy of a {@code HELD} record, with another hold. */
    public void held(LogRecord source, Hold hold) {
        held(source.topicId(), source.queue(), source.hops(), source.offset(), source.origin(), hold, source.payload());
    }

    /** Stamps and checksums every record, for a batch that starts at a log position. */
    public void seal(long position, long time) {
        finish();
        for (int at = 0; at < length(); at = view.end()) {
            view.wrap(bytes(), at, position + at);
            view.seal(time, view.end() == length());
        }
    }
}
