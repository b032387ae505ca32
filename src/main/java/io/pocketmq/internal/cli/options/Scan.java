package io.pocketmq.internal.cli.options;

import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.ReadResult;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Walks ranges of queues, merged by store time. Each queue's messages keep their order. */
public final class Scan {
    private static final int READ_AHEAD = 512;

    /** The offsets of a queue from {@code first} up to, but not including, {@code end}. */
    public record Range(MessageQueue queue, long first, long end) {
        public long size() {
            return Math.max(0, end - first);
        }
    }

    private final Source source;
    private final MessageFilter filter;
    private final int batch;
    private final PriorityQueue<Cursor> cursors = new PriorityQueue<>(
            Comparator.comparing((Cursor cursor) -> cursor.ready.element().storedAt())
                    .thenComparingLong(cursor -> ApiAccess.origin(cursor.ready.element())));
    private long expired;

    public Scan(Source source, List<Range> ranges, MessageFilter filter) {
        this.source = source;
        this.filter = filter;
        this.batch = Math.max(1, READ_AHEAD / Math.max(1, ranges.size()));
        ranges.forEach(range -> refill(new Cursor(range)));
    }

    public static List<Range> ranges(OpenStore mq, List<MessageQueue> queues, Period period) {
        return queues.stream()
                .map(queue ->
                        new Range(queue, period.firstOffset(mq.store(), queue), period.endOffset(mq.store(), queue)))
                .toList();
    }

    /** Returns the next message, or null after the last. */
    @Nullable
    public StoredMessage next() {
        Cursor cursor = cursors.poll();
        if (cursor == null) {
            return null;
        }
        StoredMessage message = cursor.ready.remove();
        refill(cursor);
        return message;
    }

    /** Tells the user if retention deleted messages before the scan reached them. */
    public void reportExpired(Terminal terminal) {
        if (expired > 0) {
            terminal.note(Text.count(expired, "message") + " expired before they were read.");
        }
    }

    private void refill(Cursor cursor) {
        while (cursor.ready.isEmpty() && cursor.next < cursor.range.end()) {
            ReadResult read = source.read(mq -> mq.store().read(cursor.range.queue(), cursor.next, batch, filter));
            read.messages().stream()
                    .filter(message -> message.offset() < cursor.range.end())
                    .forEach(cursor.ready::add);
            expired += Math.min(read.expired(), cursor.range.end() - cursor.next);
            cursor.next = read.nextOffset() > cursor.next ? read.nextOffset() : cursor.range.end();
        }
        if (!cursor.ready.isEmpty()) {
            cursors.add(cursor);
        }
    }

    private static final class Cursor {
        final Range range;
        final Queue<StoredMessage> ready = new ArrayDeque<>();
        long next;

        Cursor(Range range) {
            this.range = range;
            this.next = range.first();
        }
    }
}
