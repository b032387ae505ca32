package io.pocketmq.internal.store;

import io.pocketmq.internal.log.PackWriter;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.log.SegmentScanner;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * Counts the live bytes in each segment, and caches the counts between rounds of retention. A record is <em>live</em>
 * if it is a message at or after its queue's first offset, or the latest record of a hold, and is otherwise
 * <em>dead</em>. The counts only choose what is worth freeing: before a file goes, its live records are listed afresh.
 * Used under the maintenance lock.
 */
final class Census {
    /** A segment that a group is working through will soon be wholly dead, so it is not packed for this long. */
    static final long SETTLE_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final long UNKNOWN = -1;

    /** Sizes count each record with what it would add to a packed segment's table. */
    private static final class Tally {
        long messageBytes = UNKNOWN;
        long heldBytes;
        boolean wasCounted;
        long settlesAtNanos = Long.MIN_VALUE;
        long packedAtMillis = Long.MIN_VALUE;
        long scrubByMillis = Long.MAX_VALUE;
        boolean unpackable;

        // These cover every record that contains a user's message, live or dead.
        long scannedTo;
        long firstPayloadAt = UNKNOWN;
        long firstPayloadTime;
        long payloadBytes = UNKNOWN;
    }

    private final Store store;
    private final Map<Segment, Tally> tallies = new HashMap<>();

    Census(Store store) {
        this.store = store;
    }

    private Tally tally(Segment segment) {
        return tallies.computeIfAbsent(segment, key -> new Tally());
    }

    void forget(Collection<Segment> gone) {
        gone.forEach(tallies::remove);
    }

    /**
     * Notes that messages between two log positions, both included, are now dead, so their segments must be counted
     * again. Their bytes must be off the disk by {@code scrubByMillis}.
     */
    void messagesDied(List<Segment> segments, long from, long to, long scrubByMillis) {
        for (int i = indexOf(segments, from);
                i < segments.size() && segments.get(i).base() <= to;
                i++) {
            tally(segments.get(i)).messageBytes = UNKNOWN;
            scrubBy(segments.get(i), scrubByMillis);
        }
    }

    void scrubBy(Segment segment, long millis) {
        tally(segment).scrubByMillis = Math.min(millis, scrubBy(segment));
    }

    /**
     * Returns the time by which a segment must be packed to erase messages that a topic's own retention has deleted, or
     * {@link Long#MAX_VALUE} for none.
     */
    long scrubBy(Segment segment) {
        return tally(segment).scrubByMillis;
    }

    /**
     * Caps every pending {@link #scrubBy(Segment)} time. After the clock steps back, they could otherwise lie far in
     * the future.
     */
    void scrubNoLaterThan(long millis) {
        tallies.values().stream()
                .filter(tally -> tally.scrubByMillis != Long.MAX_VALUE)
                .forEach(tally -> tally.scrubByMillis = Math.min(millis, tally.scrubByMillis));
    }

    void doubtAll() {
        tallies.values().forEach(tally -> tally.messageBytes = UNKNOWN);
    }

    /** Returns the index of the last of some segments that starts at or before a position, or 0. */
    static int indexOf(List<Segment> segments, long position) {
        int low = 0;
        for (int high = segments.size() - 1; low < high; ) {
            int middle = (low + high + 1) >>> 1;
            if (segments.get(middle).base() <= position) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        return low;
    }

    /** Counts the held messages in every segment. */
    void startRound(LiveRecords live) {
        List<Segment> segments = live.segments();
        long[] bytes = new long[segments.size()];
        live.visitHeld(0, Long.MAX_VALUE, (position, size) -> bytes[indexOf(segments, position)] += weight(size));
        for (int i = 0; i < bytes.length; i++) {
            tally(segments.get(i)).heldBytes = bytes[i];
        }
    }

    private static long weight(int size) {
        return (long) size + PackWriter.BYTES_FOR_EACH_RECORD;
    }

    /**
     * Counts the live message bytes of each wanted sealed segment that has no current count. Adjacent segments share
     * one walk of the indexes.
     */
    void count(LiveRecords live, Predicate<Segment> wanted) {
        List<Segment> sealed = live.segments().subList(0, live.segments().size() - 1);
        for (int from = 0; from < sealed.size(); from++) {
            int to = from;
            while (to < sealed.size() && tally(sealed.get(to)).messageBytes == UNKNOWN && wanted.test(sealed.get(to))) {
                to++;
            }
            if (to > from) {
                count(live, sealed.subList(from, to));
                from = to;
            }
        }
    }

    private void count(LiveRecords live, List<Segment> neighbours) {
        long[] bytes = new long[neighbours.size()];
        live.visitMessages(
                neighbours.get(0).base(),
                neighbours.get(bytes.length - 1).limit(),
                (position, size) -> bytes[indexOf(neighbours, position)] += weight(size));
        for (int i = 0; i < bytes.length; i++) {
            Tally tally = tally(neighbours.get(i));
            tally.messageBytes = bytes[i];
            tally.wasCounted = true;
        }
    }

    boolean wasCounted(Segment segment) {
        return tally(segment).wasCounted;
    }

    boolean isCounted(Segment segment) {
        return tally(segment).messageBytes != UNKNOWN;
    }

    /**
     * Returns an upper bound on the bytes that a sealed segment's live records would take once packed. It is 0 only if
     * every record is dead.
     */
    long liveBytes(Segment segment) {
        Tally tally = tally(segment);
        return tally.messageBytes == UNKNOWN ? segment.length() : tally.messageBytes + tally.heldBytes;
    }

    /** Counts what is live in the active segment. */
    long liveBytesOfActive(LiveRecords live) {
        Segment active = live.segments().get(live.segments().size() - 1);
        long[] bytes = {tally(active).heldBytes};
        live.visitMessages(active.base(), Long.MAX_VALUE, (position, size) -> bytes[0] += weight(size));
        return bytes[0];
    }

    void groupIsWorkingIn(Segment segment) {
        tally(segment).settlesAtNanos = store.runner().nanos() + SETTLE_NANOS;
    }

    boolean isSettled(Segment segment) {
        return tally(segment).settlesAtNanos <= store.runner().nanos();
    }

    void packed(Segment segment, long nowMillis) {
        tally(segment).packedAtMillis = nowMillis;
    }

    /** Returns when a segment was packed, or a time long ago if that was before the store was opened. */
    long packedAt(Segment segment) {
        return tally(segment).packedAtMillis;
    }

    void cannotPack(Segment segment) {
        tally(segment).unpackable = true;
    }

    boolean canPack(Segment segment) {
        return !tally(segment).unpackable;
    }

    /** Returns the time from which the age of a segment's first message counts, or {@link Long#MAX_VALUE} if it has none. */
    long firstTime(Segment segment, long logEnd) {
        Tally tally = tally(segment);
        if (tally.firstPayloadAt == UNKNOWN && tally.scannedTo < Math.min(logEnd, segment.end())) {
            try (SegmentScanner scanner =
                    SegmentScanner.forOneRecord(store.files().disk(), segment, tally.scannedTo, logEnd)) {
                while (tally.firstPayloadAt == UNKNOWN && scanner.next()) {
                    tally.firstPayloadAt =
                            scanner.record().hasPayload() ? scanner.record().position() : UNKNOWN;
                    tally.firstPayloadTime = scanner.record().time();
                }
                if (tally.firstPayloadAt == UNKNOWN && !scanner.isAtEnd()) {
                    // Damage may hide a message, which is no older than the last record that could be read.
                    tally.firstPayloadAt = scanner.position();
                }
                tally.scannedTo = Math.min(logEnd, segment.end());
            }
        }
        return tally.firstPayloadAt == UNKNOWN
                ? Long.MAX_VALUE
                : store.state().timeline().effectiveTime(tally.firstPayloadAt, tally.firstPayloadTime);
    }

    /** Returns whether a segment that has been counted still has the bytes of a dead message. It reads the file once. */
    boolean hasDeadPayload(Segment segment) {
        Tally tally = tally(segment);
        if (tally.payloadBytes == UNKNOWN) {
            long bytes = 0;
            try (SegmentScanner scanner = new SegmentScanner(store.files().disk(), segment, 0, Long.MAX_VALUE)) {
                while (scanner.next()) {
                    store.checkOpen();
                    bytes += scanner.record().hasPayload()
                            ? weight(scanner.record().length())
                            : 0;
                }
                tally.payloadBytes = scanner.isAtEnd() ? bytes : segment.length();
            }
        }
        return tally.payloadBytes > liveBytes(segment);
    }
}
