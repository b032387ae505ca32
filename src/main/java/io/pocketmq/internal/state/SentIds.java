package io.pocketmq.internal.state;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.internal.payload.Fingerprint;
import io.pocketmq.message.MessageQueue;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The de-duplication ids that are remembered, oldest first, each with what its first send was told. Guarded by the append lock.
 *
 * <p>Ids leave in the order in which they came, so the rows are a queue, and each has a number that counts up. A bucket names its
 * newest row, and each row the one before it in that bucket. A search stops at a number that has left, so forgetting any number
 * of ids only moves the front of the queue.
 */
public final class SentIds {
    /** The most heap that an id takes. */
    public static final int HEAP_BYTES = 64;

    /** What an id takes in a checkpoint. */
    public static final int ROW_BYTES = 48;

    private static final int HIGH = 0;
    private static final int LOW = 1;
    private static final int TIME = 2;
    private static final int ORIGIN = 3;
    /** The offset, and below it the queue plus 1. */
    private static final int PLACE = 4;
    /** The topic's id in the high half, and in the low how many rows back the one before it in its bucket is, or 0. */
    private static final int LINK = 5;

    private static final int WIDTH = 6;
    private static final int QUEUE_BITS = 13;
    private static final int CHUNK_ROWS = 512;
    private static final int MIN_BUCKETS = 16;

    /**
     * What the first send with an id was told.
     *
     * @param origin the position in the message's id
     * @param queue its queue, or -1 if it was scheduled
     */
    public record Entry(int topicId, Fingerprint id, long origin, int queue, long offset) {
        /** Returns the message's queue, or null if it was scheduled. */
        public @Nullable MessageQueue queueIn(Topic topic) {
            return queue < 0 ? null : new MessageQueue(topic.name, queue);
        }

        void encode(Encoder out) {
            out.putInt(topicId)
                    .putLong(id.high())
                    .putLong(id.low())
                    .putLong(origin)
                    .putInt(queue)
                    .putLong(offset);
        }

        /** Reads an entry of a record at a log position. An origin below 0 counts back from there. */
        static Entry decode(Decoder in, long position) {
            int topicId = in.getInt();
            Fingerprint id = new Fingerprint(in.getLong(), in.getLong());
            long origin = in.getLong();
            return new Entry(
                    topicId,
                    id,
                    Checks.between("position of a sent message", origin < 0 ? position + origin : origin, 1, position),
                    (int) Checks.between("queue", in.getInt(), -1, Checks.QUEUES - 1),
                    Checks.between("offset", in.getLong(), 0, Long.MAX_VALUE >> QUEUE_BITS));
        }
    }

    /** Chunks are only ever added to, so a copy of the table can share them. */
    private long[][] chunks = {};

    /** The number of the first row of the first chunk. */
    private long base;

    private long front = 1;
    private long end = 1;

    /**
     * In the low half, the low half of the number of each bucket's newest row. One that has left, or was never set, ends a search.
     * In the high half, the {@link #marks} of its rows, so that a search for a new id seldom has to fetch a row from memory.
     */
    private long[] buckets = new long[MIN_BUCKETS];

    /** Added to a row's time. It follows the recorded steps of the clock, so that they add nothing to an id's age. */
    private long shift;

    public int size() {
        return (int) (end - front);
    }

    private long get(long row, int column) {
        int at = (int) (row - base);
        return chunks[at / CHUNK_ROWS][at % CHUNK_ROWS * WIDTH + column];
    }

    private int bucket(int topicId, long high) {
        return ((int) high + topicId * 0x9e3779b9) & (buckets.length - 1);
    }

    /** Returns two bits of the high half of a bucket, chosen by bits of a fingerprint that do not choose the bucket. */
    private static long marks(long high) {
        return 1L << (Integer.SIZE | high >>> 54) | 1L << (Integer.SIZE | high >>> 59);
    }

    /** Returns how many rows before one the newest of a bucket is, or 0 if the bucket has none. */
    private int distance(int bucket, long from) {
        int back = (int) from - (int) buckets[bucket];
        // With no branch, the processor can wait for many buckets at once while the table grows.
        return (int) (back & ~((back | (from - back - front)) >> 63));
    }

    /** Returns the entry of an id that was sent to a topic after a time, if there is one. */
    public @Nullable Entry find(int topicId, Fingerprint id, long afterMillis) {
        int bucket = bucket(topicId, id.high());
        int back = (~buckets[bucket] & marks(id.high())) != 0 ? 0 : distance(bucket, end);
        for (long row = end - back; back > 0 && row >= front; row -= back) {
            long link = get(row, LINK);
            if (get(row, HIGH) == id.high() && get(row, LOW) == id.low() && link >> Integer.SIZE == topicId) {
                return time(row) > afterMillis ? entry(row) : null;
            }
            back = (int) link;
        }
        return null;
    }

    private long time(long row) {
        return get(row, TIME) + shift;
    }

    private Entry entry(long row) {
        long place = get(row, PLACE);
        return new Entry(
                (int) (get(row, LINK) >> Integer.SIZE),
                new Fingerprint(get(row, HIGH), get(row, LOW)),
                get(row, ORIGIN),
                (int) (place & ((1 << QUEUE_BITS) - 1)) - 1,
                place >>> QUEUE_BITS);
    }

    /** Returns the entry that has a number of older ones before it. */
    public Entry entryAt(int index) {
        return entry(front + index);
    }

    /** Returns when the entry at an index was sent. */
    public long timeAt(int index) {
        return time(front + index);
    }

    /** Returns how many ids were sent at or before a time. */
    public int countUpTo(long millis) {
        long low = front;
        for (long high = end; low < high; ) {
            long middle = (low + high) >>> 1;
            if (time(middle) > millis) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return (int) (low - front);
    }

    void add(Entry entry, long millis) {
        if (size() >= 2L * buckets.length) {
            relink(2 * buckets.length);
        }
        int at = (int) (end - base);
        if (at / CHUNK_ROWS == chunks.length) {
            chunks = Arrays.copyOf(chunks, 2 * chunks.length + 1);
        }
        if (chunks[at / CHUNK_ROWS] == null) {
            chunks[at / CHUNK_ROWS] = new long[CHUNK_ROWS * WIDTH];
        }
        long[] chunk = chunks[at / CHUNK_ROWS];
        int cell = at % CHUNK_ROWS * WIDTH;
        chunk[cell + HIGH] = entry.id().high();
        chunk[cell + LOW] = entry.id().low();
        chunk[cell + TIME] = millis - shift;
        chunk[cell + ORIGIN] = entry.origin();
        chunk[cell + PLACE] = entry.offset() << QUEUE_BITS | (entry.queue() + 1);
        link(end++, chunk, cell, entry.topicId());
    }

    private void link(long row, long[] chunk, int cell, int topicId) {
        int bucket = bucket(topicId, chunk[cell + HIGH]);
        int back = distance(bucket, row);
        chunk[cell + LINK] = (long) topicId << Integer.SIZE | back;
        long earlier = buckets[bucket] & (long) (-back >> 31) << Integer.SIZE;
        buckets[bucket] = earlier | marks(chunk[cell + HIGH]) | Integer.toUnsignedLong((int) row);
    }

    private void relink(int count) {
        buckets = new long[count];
        Arrays.fill(buckets, Integer.toUnsignedLong((int) (front - 1)));
        for (long row = front; row < end; row++) {
            int at = (int) (row - base);
            link(row, chunks[at / CHUNK_ROWS], at % CHUNK_ROWS * WIDTH, (int) (get(row, LINK) >> Integer.SIZE));
        }
    }

    /** Forgets the ids that were sent at or before a time. */
    void forgetUpTo(long millis) {
        front += countUpTo(millis);
        int gone = (int) (front - base) / CHUNK_ROWS;
        if (gone > 0) {
            chunks = Arrays.copyOfRange(chunks, gone, (int) (end - base) / CHUNK_ROWS + 1);
            base += (long) gone * CHUNK_ROWS;
        }
        if (size() < buckets.length / 4 && buckets.length > MIN_BUCKETS) {
            relink(Math.max(MIN_BUCKETS, Integer.highestOneBit(size())));
        }
    }

    void clockStepped(long byMillis) {
        shift += byMillis;
    }

    /** Returns a copy whose entries never change, at almost no cost. It cannot be searched. */
    SentIds snapshot() {
        SentIds copy = new SentIds();
        copy.chunks = chunks.clone();
        copy.base = base;
        copy.front = front;
        copy.end = end;
        copy.shift = shift;
        return copy;
    }

    void encode(int index, Encoder out) {
        entryAt(index).encode(out.putLong(timeAt(index)));
    }

    /** Adds a row of a checkpoint that was cut at a log position. */
    void load(Decoder in, long position) {
        long millis = Checks.between("time of a sent message", in.getLong(), Long.MIN_VALUE / 4, Long.MAX_VALUE / 4);
        add(Entry.decode(in, position), millis);
    }
}
