package io.pocketmq.internal.store;

import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.state.HeldRows;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Topic;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.agrona.collections.IntArrayList;
import org.agrona.collections.LongArrayList;

/**
 * The records that are still needed, as of one moment: each queue's messages from its first offset on, and the latest record
 * of each hold. A record in a sealed segment never becomes live again, so this stays a safe answer for those. It is found
 * from the indexes, without reading the log. Retention uses it under the maintenance lock.
 */
final class LiveRecords {
    /** Receives the position and size of each live record, in no particular order. */
    interface Visitor {
        void visit(long position, int size);
    }

    /** Some records, in the order of the log. */
    @SuppressWarnings("ArrayRecordComponent") // It only carries them to the writer.
    record Listing(long[] positions, int[] sizes) {}

    private final QueueReader reader;
    private final HeldRows held;

    /**
     * The topics, in the order of {@code cutEnds}, which has each queue's end. Arrays are quick to copy under the
     * append lock. They are put into {@code ends} afterwards, for look-up.
     */
    private final List<Topic> topics;

    private final long[][] cutEnds;
    private final Map<QueueState, Long> ends = new LinkedHashMap<>();

    private final List<Segment> segments;
    private final long logEnd;

    /** The first offsets that retention is about to give to queues. */
    private final Map<QueueState, Long> planned = new LinkedHashMap<>();

    private LiveRecords(Store store) {
        this.reader = store.reader();
        this.held = store.state().held.snapshot();
        this.segments = store.log().segments();
        this.logEnd = store.log().end();
        this.topics = store.state().topicsInNoOrder();
        this.cutEnds = new long[topics.size()][];
        for (int i = 0; i < cutEnds.length; i++) {
            cutEnds[i] = topics.get(i).ends();
        }
    }

    static LiveRecords of(Store store) {
        LiveRecords live = store.locked(() -> new LiveRecords(store));
        for (int i = 0; i < live.cutEnds.length; i++) {
            for (int id = 0; id < live.cutEnds[i].length; id++) {
                live.ends.put(live.topics.get(i).queue(id), live.cutEnds[i][id]);
            }
        }
        return live;
    }

    /** Returns the segments as they were. The last was the active one. */
    List<Segment> segments() {
        return segments;
    }

    long logEnd() {
        return logEnd;
    }

    Set<QueueState> queues() {
        return ends.keySet();
    }

    long first(QueueState queue) {
        return planned.getOrDefault(queue, queue.min());
    }

    long end(QueueState queue) {
        return ends.getOrDefault(queue, 0L);
    }

    Map<QueueState, Long> planned() {
        return Collections.unmodifiableMap(planned);
    }

    /**
     * Treats a queue's messages before an offset as dead. No file may be deleted on that basis until the new first
     * offset has been logged.
     */
    void plan(QueueState queue, long first) {
        planned.put(queue, first);
    }

    /** Shows a visitor the live messages from one log position up to another. */
    void visitMessages(long from, long to, Visitor visitor) {
        ends.forEach((queue, end) ->
                reader.walk(queue, reader.firstAtOrAfter(queue, first(queue), end, from), end, (position, size) -> {
                    if (position < to) {
                        visitor.visit(position, size);
                    }
                    return position < to;
                }));
    }

    void visitHeld(long from, long to, Visitor visitor) {
        for (int slot = 0; slot < held.slots(); slot++) {
            if (held.isUsed(slot) && held.position(slot) >= from && held.position(slot) < to) {
                visitor.visit(held.position(slot), held.size(slot));
            }
        }
    }

    /** Returns the live records from one log position up to another. */
    Listing list(long from, long to) {
        LongArrayList found = new LongArrayList();
        IntArrayList foundSizes = new IntArrayList();
        Visitor collect = (position, size) -> {
            found.addLong(position);
            foundSizes.addInt(size);
        };
        visitMessages(from, to, collect);
        visitHeld(from, to, collect);
        long[] positions = found.toLongArray();
        Arrays.sort(positions);
        int[] sizes = new int[positions.length];
        for (int i = 0; i < sizes.length; i++) {
            sizes[Arrays.binarySearch(positions, found.getLong(i))] = foundSizes.getInt(i);
        }
        return new Listing(positions, sizes);
    }
}
