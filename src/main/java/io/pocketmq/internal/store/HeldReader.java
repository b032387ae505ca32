package io.pocketmq.internal.store;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.log.CommitLog;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordReader;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.State;
import io.pocketmq.message.StoredMessage;
import java.util.Objects;
import java.util.function.UnaryOperator;

/**
 * Reads held messages from the log. It is used under the append lock, and releases its segment's mapping when that lock
 * is released.
 */
public final class HeldReader {
    private final StoreFiles files;
    private final State state;
    private final CommitLog log;
    private final RecordReader records;
    private final UnaryOperator<MissingFileException> noteMissing;

    HeldReader(StoreFiles files, State state, CommitLog log, UnaryOperator<MissingFileException> noteMissing) {
        this.noteMissing = noteMissing;
        this.files = files;
        this.state = state;
        this.log = log;
        this.records = new RecordReader(log, files.disk());
    }

    /** Reads the record of a row of the held table. The result is valid until the next call. */
    public LogRecord read(int slot) {
        long position = state.held.position(slot);
        LogRecord record;
        try {
            record = records.read(position, state.held.size(slot));
        } catch (MissingFileException e) {
            throw records.explain(noteMissing.apply(e));
        }
        if (!state.held.isRecordOf(slot, record) || state.queue(record.topicId(), record.queue()) == null) {
            Segment segment = Objects.requireNonNull(log.segmentAt(position));
            throw new CorruptStoreException(
                    files.disk().describe(segment.name()),
                    segment.placeOf(files.disk(), position),
                    "the record there is not the held message that the checkpoint names");
        }
        return record;
    }

    /** Copies the message out of a record that {@link #read} gave. */
    public StoredMessage copy(LogRecord record) {
        QueueState queue = Objects.requireNonNull(state.queue(record.topicId(), record.queue()));
        Hold hold = record.hold();
        // The time to live counts from when the message entered its queue. That log position is not stored, but it lies
        // between the message's first record and the hold's first, and the timeline needs it to allow for steps of the
        // clock.
        long entered = state.timeline().locate(record.origin(), hold.id(), hold.storedAt());
        return ApiAccess.stored(
                files.storeId(),
                record.origin(),
                entered,
                queue.name,
                record.offset(),
                hold.storedAt(),
                record.hops(),
                record.copyPayload());
    }

    void release() {
        records.release();
    }
}
