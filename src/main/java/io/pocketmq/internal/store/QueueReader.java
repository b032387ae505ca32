package io.pocketmq.internal.store;

import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.recent.RecentMessages;
import io.pocketmq.internal.recent.RecentPool;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.ReadResult;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** Reads queues, without a lock. It must not be called under the append lock, since it may have to mend an index. */
public final class QueueReader {
    private static final int POOLED_CURSORS = 16;

    /** The outcome of a read. */
    public record Slice(List<StoredMessage> messages, long nextOffset, long expired) implements ReadResult {}

    private final Store store;
    private final RecentPool pool = new RecentPool();

    /**
     * Idle cursors, in slots chosen by the thread's identity hash. Unlike a thread-local, this leaves nothing behind in
     * the application's threads.
     */
    private final AtomicReferenceArray<@Nullable Cursor> idle = new AtomicReferenceArray<>(POOLED_CURSORS);

    QueueReader(Store store) {
        this.store = store;
    }

    private static int poolSlot() {
        return System.identityHashCode(Thread.currentThread()) & (POOLED_CURSORS - 1);
    }

    /** Returns a cursor over the offsets from one up to another, which the caller must close. */
    public Cursor open(QueueState queue, long from, long to, MessageFilter filter) {
        store.checkOpen();
        Cursor pooled = idle.getAndSet(poolSlot(), null);
        Cursor cursor = pooled != null ? pooled : new Cursor(store);
        cursor.reset(queue, from, to, filter);
        return cursor;
    }

    void forgetRecent() {
        pool.clear();
    }

    void recycle(Cursor cursor) {
        idle.lazySet(poolSlot(), cursor);
    }

    /** Copies up to {@code max} messages, stopping early at {@code maxBytes}, or at a fault if it has some to return. */
    public Slice read(QueueState queue, long from, long to, MessageFilter filter, int max, long maxBytes) {
        List<StoredMessage> messages = new ArrayList<>();
        try (Cursor cursor = open(queue, from, to, filter)) {
            try {
                for (long bytes = 0;
                        messages.size() < max && bytes < maxBytes && cursor.next(max - messages.size());
                        bytes += ApiAccess.payload(messages.get(messages.size() - 1))
                                .length()) {
                    messages.add(cursor.copy());
                }
            } catch (CorruptStoreException e) {
                if (messages.isEmpty()) {
                    throw e;
                }
            }
            return new Slice(Collections.unmodifiableList(messages), cursor.nextOffset(), cursor.expired());
        }
    }

    /**
     * Does what {@link #read} does for a live group, but takes the messages from {@link RecentMessages} if they are
     * there. With a {@code callSize} of 1 it may stop early, at the end of a cached block. A batch handler's read is
     * never cut short that way.
     */
    public Slice readForGroup(
            QueueState queue, long from, long to, MessageFilter filter, int max, long maxBytes, int callSize) {
        if (from >= to || from < queue.min() || queue.topic.isDeleted() || !Selection.passesAll(filter)) {
            return read(queue, from, to, filter, max, maxBytes);
        }
        store.checkOpen();
        RecentMessages ring = queue.recent();
        ring = ring != null ? ring : queue.keepRecent(pool, store.runner());
        long end = Math.min(Math.min(to, from + max), callSize == 1 ? RecentMessages.endOfBlock(from) : to);
        List<StoredMessage> kept = ring.get(from, end, maxBytes);
        if (kept.size() == end - from || (callSize == 1 && !kept.isEmpty())) {
            ring.read(from, from + kept.size(), List.of());
            return new Slice(kept, from + kept.size(), 0);
        }
        Slice slice = read(
                queue, from, callSize == 1 ? Math.min(to, RecentMessages.endOfBlock(from)) : to, filter, max, maxBytes);
        ring.read(from, slice.nextOffset(), slice.messages());
        return slice;
    }

    /** Counts the messages in a range that pass a filter. */
    public long count(QueueState queue, long from, long to, MessageFilter filter) {
        if (filter.equals(TagFilter.all())) {
            return Math.max(0, to - from);
        }
        long count = 0;
        try (Cursor cursor = open(queue, from, to, filter)) {
            while (cursor.next(Integer.MAX_VALUE)) {
                count++;
            }
        }
        return count;
    }

    /** Returns the offset of the first message stored in or after a millisecond, or else the end. */
    public long offsetAt(QueueState queue, long epochMillis) {
        return offsetAt(queue, queue.min(), queue.visibleEnd(), epochMillis);
    }

    /** Does the same, within a range of offsets. */
    long offsetAt(QueueState queue, long from, long to, long epochMillis) {
        return Math.max(search(from, to, offset -> timeOf(queue, offset) >= epochMillis), queue.min());
    }

    /** Returns the time from which a message's age counts, or {@link Long#MIN_VALUE} if it is gone. */
    long timeOf(QueueState queue, long offset) {
        try (Cursor cursor = open(queue, offset, offset + 1, TagFilter.all())) {
            return cursor.next(1) ? cursor.effectiveMillis() : Long.MIN_VALUE;
        }
    }

    /** Returns the offset at which a group that starts from a position begins. */
    public long offsetOf(QueueState queue, StartPosition position) {
        if (position.equals(StartPosition.earliest())) {
            return queue.min();
        }
        return position.equals(StartPosition.latest())
                ? queue.visibleEnd()
                : offsetAt(queue, Checks.epochMillis(ApiAccess.time(position)));
    }

    /** Shows a visitor the index entries of a range of offsets that were written. A deleted topic has none. */
    void walk(QueueState queue, long from, long to, Cursor.EntryVisitor visitor) {
        try (Cursor cursor = open(queue, from, to, TagFilter.all())) {
            cursor.walk(visitor);
        } catch (UnknownTopicException e) {
            assert queue.topic.isDeleted();
        }
    }

    /** Returns the log position of an offset that was written, or {@link Long#MAX_VALUE} if its message is gone. */
    long positionOf(QueueState queue, long offset) {
        long[] found = {Long.MAX_VALUE};
        walk(queue, offset, offset + 1, (position, size) -> {
            found[0] = position;
            return false;
        });
        return found[0];
    }

    /** Returns the first offset of a range whose record is at or after a log position, or else the range's end. */
    long firstAtOrAfter(QueueState queue, long from, long to, long position) {
        return search(from, to, offset -> positionOf(queue, offset) >= position);
    }

    private static long search(long from, long to, LongPredicate isAtOrAfter) {
        long low = from;
        long high = to;
        for (long probe = low; low < high; probe = (low + high) >>> 1) {
            if (isAtOrAfter.test(probe)) {
                high = probe;
            } else {
                low = probe + 1;
            }
        }
        return low;
    }
}
