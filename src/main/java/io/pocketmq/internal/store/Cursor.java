package io.pocketmq.internal.store;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.index.IndexEntries;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordReader;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.MessageView;
import io.pocketmq.message.StoredMessage;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Iterates over the messages of one queue that pass a filter, and is also the {@link MessageView} of the current one.
 * Offsets that retention has deleted are skipped if they come before the first message returned. After that they end
 * the iteration, so a result never has a hidden gap. It is reused, and not thread-safe.
 */
public final class Cursor implements MessageView, AutoCloseable {
    private static final int ENTRIES = 512;

    private final Store store;
    private final RecordReader records;
    private final LogRecord record;
    private final IndexEntries entries = new IndexEntries(ENTRIES);
    /** Which of the loaded entries may pass the filter. */
    private final int[] candidates = new int[ENTRIES];

    private Selection selection = new Selection(TagFilter.all());

    private @Nullable QueueState queue;

    // Cached here, because every send writes to the store and queue objects, and reading them from another core would
    // miss the cache.
    private final long storeId;
    private @Nullable MessageQueue name;
    private int topicId;
    private int queueId;
    private @Nullable Payload payload;
    private byte @Nullable [] wrapped;
    private ByteBuffer body = ByteBuffer.allocate(0);
    private long from;
    private long next;
    private long to;
    private long expired;
    private long loadedFrom;
    private int loaded;
    private int candidateCount;
    private int candidate;

    /** The candidates before this one have their records in the reader. */
    private int fetched;

    private boolean started;
    private boolean rebuilt;

    Cursor(Store store) {
        this.store = store;
        this.records = new RecordReader(store.log(), store.files().disk());
        this.record = records.record();
        this.storeId = store.id();
    }

    void reset(QueueState newQueue, long fromOffset, long toOffset, MessageFilter filter) {
        if (selection.filter != filter) {
            selection = new Selection(filter);
        }
        queue = newQueue;
        name = newQueue.name;
        topicId = newQueue.topic.id;
        queueId = newQueue.id;
        from = fromOffset;
        next = Math.max(fromOffset, newQueue.min());
        to = toOffset;
        expired = next - fromOffset;
        unload();
        started = false;
        rebuilt = false;
    }

    /** Returns the first offset that has not been looked at. */
    public long nextOffset() {
        return next;
    }

    /** Returns how many offsets were skipped at the start, because retention had deleted them. */
    public long expired() {
        return expired;
    }

    /**
     * Moves to the next message that passes the filter, and returns false if there is none.
     *
     * @param wanted about how many more the caller will ask for
     */
    public boolean next(int wanted) {
        QueueState current = Objects.requireNonNull(queue);
        while (next < to) {
            try {
                if (advance(current, wanted)) {
                    started = true;
                    return true;
                }
            } catch (MissingFileException e) {
                recover(current, e);
            }
        }
        return false;
    }

    /**
     * Examines the next candidate, and returns whether it passes the filter. It also returns false if no candidate was
     * ready or the index had to be rebuilt, and the caller then tries again.
     */
    private boolean advance(QueueState current, int wanted) {
        if (candidate == fetched && !fetch(current, wanted)) {
            return false;
        }
        next = loadedFrom + candidates[candidate];
        if (!records.next().isMessage(topicId, queueId, next)) {
            recover(current, null);
            return false;
        }
        payload = null;
        candidate++;
        next++;
        return selection.passes(record, this);
    }

    /** Has the reader fetch the records of the next few candidates, and returns false if there was none. */
    private boolean fetch(QueueState current, int wanted) {
        if (candidate == candidateCount && next == loadedFrom + loaded) {
            if (!load(current, selection.passesAll() ? wanted : ENTRIES)) {
                return false;
            }
            candidateCount = selection.findCandidates(entries, loaded, candidates);
        }
        int at = candidate < candidateCount ? candidates[candidate] : loaded;
        next = loadedFrom + at;
        if (at == loaded) {
            return false;
        } else if (!entries.isValid(at)) {
            recover(current, null);
            return false;
        }
        records.begin(entries.position(at), entries.size(at));
        int limit = candidate + Math.min(wanted, candidateCount - candidate);
        for (int i = candidate + 1; i < limit; i++) {
            int more = candidates[i];
            if (!entries.isValid(more) || !records.add(entries.position(more), entries.size(more))) {
                break;
            }
        }
        fetched += records.fetch();
        return true;
    }

    /** Drops the loaded entries, so that the next are loaded from the next offset. */
    private void unload() {
        loadedFrom = next;
        loaded = 0;
        candidateCount = 0;
        candidate = 0;
        fetched = 0;
    }

    private boolean load(QueueState current, int wanted) {
        unload();
        loaded = current.index.read(next, Math.min(wanted, to - next), entries);
        if (loaded == 0) {
            recover(current, null);
        }
        return loaded > 0;
    }

    /** Receives the log position and size of each index entry. */
    interface EntryVisitor {
        /** Returns whether to go on to the next. */
        boolean visit(long position, int size);
    }

    /** Shows a visitor the index entries from the next offset on, until it stops at one. No record is read. */
    void walk(EntryVisitor visitor) {
        QueueState current = Objects.requireNonNull(queue);
        for (int wanted = 2; next < to; wanted = Math.min(ENTRIES, 4 * wanted)) {
            try {
                int count = load(current, wanted) ? loaded : 0;
                int i = 0;
                for (; i < count && entries.isValid(i); i++, next++) {
                    if (!visitor.visit(entries.position(i), entries.size(i))) {
                        return;
                    }
                }
                if (i < count) {
                    recover(current, null);
                }
            } catch (MissingFileException e) {
                recover(current, e);
            }
        }
    }

    /** Finds out why the next offset could not be read, and either throws or makes it worth trying again. */
    private void recover(QueueState current, @Nullable MissingFileException missing) {
        unload();
        store.checkOpen();
        long min = current.min();
        if (current.topic.isDeleted()) {
            throw new UnknownTopicException("Topic " + current.topic.name + " was deleted");
        } else if (next < min && started) {
            to = next;
        } else if (next < min) {
            next = min;
            expired = min - from;
            unload();
        } else if (missing != null) {
            throw records.explain(store.noteMissing(missing));
        } else if (rebuilt) {
            throw new CorruptStoreException(
                    store.files().disk().describe(Segment.FOLDER),
                    0,
                    "it has no record for offset " + next + " of " + current.name);
        } else {
            rebuilt = true;
            store.maintenance().rebuildIndexes();
        }
    }

    @Override
    public void close() {
        records.release();
        if (wrapped != null && wrapped != record.bytes()) {
            wrapped = null;
            body = ByteBuffer.allocate(0);
        }
        queue = null;
        payload = null;
        store.reader().recycle(this);
    }

    private QueueState viewed() {
        if (queue == null) {
            throw new IllegalStateException(
                    "A message view is valid only during the call that is given it: keep a copy() instead");
        }
        return queue;
    }

    private Payload payload() {
        viewed();
        if (payload == null) {
            payload = record.payload();
        }
        return payload;
    }

    /** Returns the current message's record. */
    public LogRecord record() {
        return record;
    }

    @Override
    public long offset() {
        return record.offset();
    }

    @Override
    public long storedAtMillis() {
        return record.time();
    }

    /** Returns the time from which the message's age counts, which is its own unless the clock has stepped since. */
    public long effectiveMillis() {
        return store.state().timeline().effectiveTime(record.position(), record.time());
    }

    @Override
    public int bodyLength() {
        return record.end() - record.bodyStart();
    }

    @Override
    public ByteBuffer bodyBuffer() {
        viewed();
        if (wrapped != record.bytes()) {
            wrapped = record.bytes();
            body = ByteBuffer.wrap(wrapped).asReadOnlyBuffer();
        }
        return body.limit(record.end()).position(record.bodyStart()).order(ByteOrder.BIG_ENDIAN);
    }

    @Override
    public StoredMessage copy() {
        viewed();
        return record.copyMessage(storeId, Objects.requireNonNull(name));
    }

    @Override
    public String topic() {
        return viewed().topic.name;
    }

    @Override
    public @Nullable String key() {
        return payload().key();
    }

    @Override
    public @Nullable String tag() {
        return payload().tag();
    }

    @Override
    public Map<String, String> properties() {
        return payload().properties();
    }

    @Override
    public @Nullable String deduplicationId() {
        return payload().deduplicationId();
    }

    @Override
    public @Nullable Duration timeToLive() {
        return payload().timeToLive();
    }

    @Override
    public byte[] body() {
        return payload().body();
    }
}
