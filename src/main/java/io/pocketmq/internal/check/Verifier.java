package io.pocketmq.internal.check;

import io.pocketmq.admin.VerifyReport;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.UnsupportedFormatException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.index.IndexEntries;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.log.SegmentScanner;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Snapshot;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.store.Checkpoints;
import io.pocketmq.internal.store.LogView;
import io.pocketmq.internal.store.Store;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.agrona.collections.Long2ObjectHashMap;

/**
 * Checks a store against its files: every record's checksum, each queue's offsets against its index, each held message
 * against its record, and that each checkpoint plus the log after it gives exactly the running state.
 */
public final class Verifier {
    private static final int MAX_PROBLEMS = 100;
    private static final IndexEntries NO_ENTRIES = new IndexEntries(0);

    private record Report(long records, List<String> problems) implements VerifyReport {}

    /** A queue as it was when the check began, and how far the scan has got in it. */
    private static final class Walk {
        final QueueState queue;
        final long end;
        // A walk is made under the append lock, for every queue, so it gets its array only when it reads.
        IndexEntries entries = NO_ENTRIES;
        long next;
        long loadedFrom;
        int loaded;
        boolean indexFaulted;

        Walk(QueueState queue) {
            this.queue = queue;
            this.next = queue.min();
            this.end = queue.end();
        }
    }

    private final Store store;
    private final LogView log;
    private final Disk disk;
    private final Problems problems = new Problems(MAX_PROBLEMS);
    private final Long2ObjectHashMap<Walk> walks = new Long2ObjectHashMap<>();
    private final Snapshot live;
    private long records;
    private long heldFound;
    private long lastTime;

    private Verifier(Store store, LogView log) {
        this.store = store;
        this.log = log;
        this.disk = log.files().disk();
        this.live = log.snapshot();
        store.state().queues().forEach(queue -> walks.put(key(queue.topic.id, queue.id), new Walk(queue)));
    }

    /**
     * Checks a store, while retention waits.
     *
     * @throws MissingFileException if the store is a reader's view, and the live writer has removed a file: start again
     */
    public static VerifyReport verify(Store store) {
        return store.maintenance()
                .withLog(log -> store.locked(() -> new Verifier(store, log)).run());
    }

    private static long key(int topicId, int queue) {
        return (long) topicId << 32 | queue;
    }

    private VerifyReport run() {
        long[] held = live.heldPositions();
        boolean whole = true;
        for (Segment segment : log.segments()) {
            whole &= attempt(() -> segment.checkHeader(log.files())) && scan(segment, held);
        }
        if (whole) {
            for (Walk walk : walks.values()) {
                if (walk.next != walk.end) {
                    problems.add("The log has no message at offset " + walk.next + " of " + walk.queue.name
                            + ", which ends at " + walk.end + ".");
                }
            }
            if (heldFound != held.length) {
                problems.add((held.length - heldFound) + " held messages have no record in the log.");
            }
        }
        attempt(this::checkMark);
        List<Long> checkpoints = StoreFiles.numbers(disk, Checkpoints.FOLDER, Checkpoints.SUFFIX);
        if (whole && checkpoints.isEmpty()) {
            attempt(this::checkLogIsComplete);
        }
        for (long number : checkpoints) {
            // A power cut can bring back a third, from before the segments that have gone since.
            boolean replay = whole && checkpoints.indexOf(number) >= checkpoints.size() - 2;
            attempt(() -> checkCheckpoint(number, replay));
        }
        return new Report(records, problems.toList());
    }

    /** Checks a segment's records, going on after each damaged stretch. Returns whether all could be read. */
    private boolean scan(Segment segment, long[] held) {
        lastTime = live.format() == 1 ? lastTime : 0;
        if (segment.start() >= live.position()) {
            return true;
        }
        List<String> faults = new ArrayList<>();
        boolean read = attempt(() -> {
            try (SegmentScanner scanner = new SegmentScanner(disk, segment, 0, live.position())) {
                for (boolean inDamage = false; faults.size() <= MAX_PROBLEMS; ) {
                    // Times rise within a segment, which spares the checksums of most bytes that only look like a
                    // header.
                    boolean worthTrying = !inDamage
                            || (scanner.plausibleLength() > 0
                                    && (segment.isPacked() || scanner.record().time() >= lastTime));
                    if (worthTrying && scanner.next()) {
                        inDamage = false;
                        check(segment, scanner.record(), held);
                    } else if (scanner.isAtEnd()) {
                        break;
                    } else {
                        if (!inDamage) {
                            faults.add(String.valueOf(scanner.damage().getMessage()));
                            problems.add(faults.get(faults.size() - 1));
                        }
                        inDamage = true;
                        store.checkOpen();
                        scanner.skipToCandidate();
                    }
                }
            }
        });
        return read && faults.isEmpty();
    }

    private void checkMark() {
        if (ForcedMark.read(disk).storeId() != store.id()) {
            throw new CorruptStoreException(disk.describe(ForcedMark.FILE), 0, "it belongs to another store");
        }
    }

    private void checkLogIsComplete() {
        // Retention may have given up the first segments, but their files stay until it has written a checkpoint.
        List<Long> bases = StoreFiles.numbers(disk, Segment.FOLDER, Segment.SUFFIX);
        Segment.Link link =
                bases.isEmpty() ? null : Segment.read(log.files(), bases.get(0)).link();
        if (log.segments().stream().anyMatch(Segment::isPacked) || (link != null && link.previousEnd() != 0)) {
            problems.add(disk.describe(Checkpoints.FOLDER)
                    + " has no checkpoint, and the log alone is not the whole store.");
        }
    }

    private boolean attempt(Runnable check) {
        try {
            check.run();
            return true;
        } catch (CorruptStoreException | MissingFileException | UnsupportedFormatException e) {
            rethrowIfStale(e);
            problems.add(String.valueOf(e.getMessage()));
            return false;
        }
    }

    /** A reader's view cannot make retention wait, so a file that is gone since it was listed is no fault. */
    private void rethrowIfStale(RuntimeException e) {
        if (store.isInspecting() && e instanceof MissingFileException) {
            throw e;
        }
    }

    private String place(Segment segment, LogRecord record) {
        return disk.describe(segment.name()) + " at position " + segment.placeOf(disk, record.position());
    }

    private void check(Segment segment, LogRecord record, long[] held) {
        store.checkOpen();
        records++;
        // A packed segment may have lost the record of a step of the clock.
        if (record.time() < lastTime && !record.is(RecordKind.CLOCK) && !segment.isPacked()) {
            problems.add(place(segment, record) + ": its time is before that of the record before.");
        }
        lastTime = record.time();
        heldFound += record.is(RecordKind.HELD) && Arrays.binarySearch(held, record.position()) >= 0 ? 1 : 0;
        Walk walk = record.is(RecordKind.MESSAGE) ? walks.get(key(record.topicId(), record.queue())) : null;
        if (walk == null || record.offset() < walk.queue.min()) {
            return;
        }
        if (record.offset() != walk.next && problems.isEmpty()) {
            problems.add(place(segment, record) + ": offset " + record.offset() + " of " + walk.queue.name
                    + " comes where " + walk.next + " should.");
        }
        walk.next = record.offset() + 1;
        if (!walk.indexFaulted && !isIndexed(walk, record) && !walk.queue.topic.isDeleted()) {
            walk.indexFaulted = true;
            problems.add(walk.queue.index.describe(record.offset()) + " does not match the log for offset "
                    + record.offset() + " of " + walk.queue.name + ". Deleting the index folder rebuilds it.");
        }
    }

    private boolean isIndexed(Walk walk, LogRecord record) {
        if (record.offset() < walk.loadedFrom || record.offset() >= walk.loadedFrom + walk.loaded) {
            walk.loadedFrom = record.offset();
            walk.entries = walk.loaded == 0 ? new IndexEntries(32) : walk.entries;
            try {
                walk.loaded =
                        walk.queue.index.read(record.offset(), Math.max(1, walk.end - record.offset()), walk.entries);
            } catch (MissingFileException | CorruptStoreException e) {
                rethrowIfStale(e);
                walk.loaded = 0;
            }
        }
        int i = (int) (record.offset() - walk.loadedFrom);
        return i < walk.loaded
                && walk.entries.isValid(i)
                && walk.entries.position(i) == record.position()
                && walk.entries.size(i) == record.length()
                && walk.entries.tagHash(i) == Payload.tagHash(record.bytes(), record.payloadStart());
    }

    private void checkCheckpoint(long number, boolean replay) {
        Checkpoints.Loaded checkpoint = Checkpoints.read(log.files(), number);
        State state = checkpoint.state();
        String path = disk.describe(Checkpoints.name(number));
        List<Segment> segments = log.segments();
        // Retention replaces both checkpoints before it deletes; until then the older one may need what has left the
        // log.
        if (!replay || !log.canReplayFrom(checkpoint.position())) {
            return;
        }
        SegmentScanner.scan(disk, segments, checkpoint.position(), live.position(), record -> {
            store.checkOpen();
            try {
                Records.applyWithoutIndex(state, record);
            } catch (RuntimeException e) {
                throw new CorruptStoreException(
                        path,
                        0,
                        "the record at log position " + record.position() + " does not follow from it ("
                                + e.getMessage() + ")");
            }
        });
        if (!new Snapshot(state, new Snapshot.Cut(live.position(), List.of())).isSameState(live)) {
            problems.add(
                    path + " and the log after it do not add up to the store's topics, offsets and held messages.");
        }
    }
}
