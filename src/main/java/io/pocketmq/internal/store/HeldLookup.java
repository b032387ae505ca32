package io.pocketmq.internal.store;

import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.log.RecordReader;
import io.pocketmq.internal.state.HeldRows;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.message.StoredMessage;
import org.jspecify.annotations.Nullable;

/**
 * Searches and reads held messages without holding up sends: the append lock is taken only to copy the rows, or to find one
 * record's place. So a hold may have changed or ended since a search found it, and the caller looks again at what it reads.
 * Thread-safe. The caller does not hold the append lock.
 */
public final class HeldLookup {
    /** A held message, and the hold that its record has. */
    public record Held(StoredMessage message, Hold hold) {}

    /** A test of a row, which may be in a copy of the table. */
    public interface RowTest {
        boolean passes(HeldRows rows, int slot);
    }

    /**
     * Where a row's record is in the log, and what it should say. The topic is null only if the checkpoint is damaged.
     */
    private record Place(long position, int size, @Nullable Topic topic, HeldState state, long due) {}

    private final Store store;
    private final HeldTable table;

    /** The slot at which the last search succeeded. Only a hint, so a race on it is harmless. */
    private int searchFrom;

    public HeldLookup(Store store) {
        this.store = store;
        this.table = store.state().held;
    }

    /** Returns the ids of the holds that pass a test, oldest first. */
    public long[] ids(RowTest test) {
        HeldRows rows = store.locked(table::snapshot);
        return rows.ids(slot -> test.passes(rows, slot));
    }

    /**
     * Returns the id of some hold that passes a test, or 0. The search starts where the last one succeeded, so looking
     * up a list of holds in order is cheap.
     */
    public long search(RowTest test) {
        HeldRows rows = store.locked(table::snapshot);
        int from = searchFrom;
        for (int i = 0; i < rows.slots(); i++) {
            int slot = (from + i) % rows.slots();
            if (rows.isUsed(slot) && test.passes(rows, slot)) {
                searchFrom = slot;
                return rows.id(slot);
            }
        }
        return 0;
    }

    /** Reads a held message, or returns null if its hold has ended. */
    public @Nullable Held read(long id) {
        store.giveWay();
        Place place = store.<@Nullable Place>locked(() -> placeOf(id));
        if (place == null) {
            return null;
        }
        Held held = readAt(place, id);
        // The unlocked read can lose a race with packing or with a change of the hold. Under the lock the answer is
        // definite.
        return held != null ? held : store.<@Nullable Held>locked(() -> readLocked(id));
    }

    private @Nullable Place placeOf(long id) {
        int slot = table.find(id);
        return slot < 0
                ? null
                : new Place(
                        table.position(slot),
                        table.size(slot),
                        store.state().topic(table.topicId(slot)),
                        table.state(slot),
                        table.due(slot));
    }

    /** Returns null if the record is not the one expected, or was packed away since its place was taken. */
    private @Nullable Held readAt(Place place, long id) {
        RecordReader records = new RecordReader(store.log(), store.files().disk());
        try {
            LogRecord record = records.read(place.position(), place.size());
            Topic topic = place.topic();
            if (topic == null
                    || !record.is(RecordKind.HELD)
                    || record.topicId() != topic.id
                    || record.queue() < 0
                    || record.queue() >= topic.queueCount()) {
                return null;
            }
            Hold hold = record.hold();
            return hold.id() == id && hold.state() == place.state() && hold.due() == place.due()
                    ? new Held(record.copyMessage(store.id(), topic.queue(record.queue()).name), hold)
                    : null;
        } catch (MissingFileException e) {
            return null;
        } finally {
            records.release();
        }
    }

    private @Nullable Held readLocked(long id) {
        int slot = table.find(id);
        if (slot < 0) {
            return null;
        }
        LogRecord record = store.held().read(slot);
        return new Held(store.held().copy(record), record.hold());
    }
}
