package io.pocketmq.internal.store;

import io.pocketmq.admin.RecoveryReport;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.index.Indexes;
import io.pocketmq.internal.index.KeyIndex;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.log.SegmentScanner;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.MappingPool;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Opens a store's files: loads a checkpoint, checks the log after it, and only then changes anything, so that a store
 * that is refused is left untouched.
 */
final class Recovery {
    private static final LazyLogger LOG = new LazyLogger(Recovery.class);

    /**
     * In the order in which a reader beside a live writer must list them. A file refers only to files in later folders,
     * which were created before it, so those listings include them.
     */
    private static final List<String> FOLDERS =
            List.of("", Checkpoints.FOLDER, Indexes.FOLDER, KeyIndex.FOLDER, Segment.FOLDER);

    private static final long TORN_BYTES_UNDER_BUDGET = 64 << 10;

    /** Reported, but no cause for a warning. */
    private static final String NO_INDEXES =
            "There were no queue indexes, as in a new backup, so they were rebuilt from the log.";

    private record Report(boolean cleanStop, long replayedBytes, long discardedBytes, List<String> notes)
            implements RecoveryReport {}

    final StoreFiles files;
    final ForcedMark.Reading mark;
    final Checkpoints.Loaded checkpoint;
    final LogCheck log;
    final State state;
    final Indexes indexes;
    boolean rebuilt;
    boolean inspecting;

    private final List<String> notes = new ArrayList<>();
    private long replayed;

    Recovery(Disk raw) {
        mark = readMark(raw);
        MeteredDisk disk = new MeteredDisk(raw, FOLDERS);
        files = new StoreFiles(mark.storeId(), disk, new Space(disk), new MappingPool(disk));
        checkpoint = Checkpoints.load(files, notes);
        state = checkpoint.state();
        indexes = checkpoint.indexes();
        log = new LogCheck(files, state.logStart(), checkpoint.cut(), proven());
    }

    /** Returns whether the files hold anything that only format 2 has. */
    boolean isFormat2() {
        return !checkpoint.cut().segments().isEmpty()
                || !state.timeline().steps().isEmpty()
                || state.sentIds.size() > 0
                || !state.topicsWithRetention().isEmpty();
    }

    private long proven() {
        return Math.max(mark.position(), checkpoint.position());
    }

    private static ForcedMark.Reading readMark(Disk disk) {
        if (!disk.list("").contains(ForcedMark.FILE)) {
            if (!StoreFiles.numbers(disk, Segment.FOLDER, Segment.SUFFIX).isEmpty()
                    || !StoreFiles.numbers(disk, Checkpoints.FOLDER, Checkpoints.SUFFIX)
                            .isEmpty()) {
                throw new CorruptStoreException(disk.describe(ForcedMark.FILE), 0, "the file is missing");
            }
            ForcedMark.create(disk, ThreadLocalRandom.current().nextLong(), 1, 0);
        }
        return ForcedMark.read(disk);
    }

    /**
     * Replays the log and readies it for writing.
     *
     * @param inspecting whether the disk is an overlay, on which nothing needs to be made durable
     */
    RecoveryReport run(StoreConfig host, boolean inspecting) {
        this.inspecting = inspecting;
        List<Indexes.Extent> extents =
                state.queues().stream().map(Recovery::extent).toList();
        boolean noIndexes = files.disk().list(Indexes.FOLDER).isEmpty();
        rebuilt = !indexes.load(
                (topicId, id) -> {
                    QueueState queue = state.queue(topicId, id);
                    return queue == null ? null : extent(queue);
                },
                extents);

        Disk disk = files.disk();
        for (String folder : FOLDERS.subList(1, FOLDERS.size())) {
            disk.createFolder(folder);
        }
        if (!mark.clean() && checkpoint.number() >= 0) {
            // After a kill, the newest checkpoint's directory entry may not be durable. Force it before deleting files
            // below that the previous checkpoint would need.
            disk.forceFolder(Checkpoints.FOLDER);
        }
        files.deleteTemporaries(Segment.FOLDER, Segment.SUFFIX);
        files.deleteTemporaries(Checkpoints.FOLDER, Checkpoints.SUFFIX);
        StoreConfig atCheckpoint = config(host);
        indexes.configure(atCheckpoint.budget(), atCheckpoint.segmentSize());
        if (rebuilt) {
            notes.add(noIndexes ? NO_INDEXES : "The queue indexes were damaged, and were rebuilt from the log.");
            indexes.beginRebuild();
        }
        indexes.delete(indexes.dropped());
        SegmentScanner.scan(disk, log.kept, rebuilt ? 0 : checkpoint.position(), log.end, this::replay);
        if (state.logStart() > 0
                && checkpoint.cut().segments().isEmpty()
                && log.kept.stream().noneMatch(kept -> kept.base() == state.logStart())) {
            throw new CorruptStoreException(
                    disk.describe(Segment.name(state.logStart())), 0, "the log should start there, but it is missing");
        }
        state.start();
        StoreConfig config = config(host);

        Segment last = log.kept.isEmpty() ? null : log.kept.get(log.kept.size() - 1);
        boolean clean = last != null
                && mark.clean()
                && log.tidy
                && log.end == mark.position()
                && last.base() + last.length() == last.limit();
        long discarded = 0;
        if (clean) {
            log.beyond.forEach(spare -> disk.delete(spare.segment().name()));
            if (disk.mayHaveBeenCopied()) {
                files.space().doubtReserve();
            }
        } else {
            discarded = mendTail(config, inspecting);
        }
        for (String note : notes) {
            if (!inspecting && !note.equals(NO_INDEXES)) {
                LOG.warn("Opening {}: {}", disk.describe(""), note);
            }
        }
        return new Report(clean || mark.position() == 0, replayed, discarded, List.copyOf(notes));
    }

    private StoreConfig config(StoreConfig host) {
        try {
            return Settings.effective(host, state);
        } catch (IllegalArgumentException e) {
            throw new CorruptStoreException(
                    files.disk().describe(Segment.FOLDER), 0, "a stored setting is not valid (" + e.getMessage() + ")");
        }
    }

    private long mendTail(StoreConfig config, boolean inspecting) {
        TornTail tail = new TornTail(files, log);
        long discarded = 0;
        if (!inspecting) {
            files.space().doubtReserve();
            files.disk().forceFolder("");
            files.disk().delete(TornTail.FILE + StoreFiles.TEMPORARY);
            discarded =
                    tail.setAside(config.budget() == Space.UNLIMITED ? Long.MAX_VALUE : TORN_BYTES_UNDER_BUDGET, notes);
            tail.rewrite(proven());
        }
        tail.continueInNewSegment(config.segmentSize(), state.lastTime());
        return discarded;
    }

    private static Indexes.Extent extent(QueueState queue) {
        return new Indexes.Extent(queue.index, queue.min(), queue.end());
    }

    private void replay(LogRecord record) {
        try {
            QueueState queue = record.is(RecordKind.MESSAGE) ? state.queue(record.topicId(), record.queue()) : null;
            boolean applied = record.position() < checkpoint.position();
            if (queue != null
                    && (applied
                            ? record.offset() >= queue.min() && record.offset() < queue.end()
                            : record.offset() == queue.end())) {
                queue.index.secure(record.offset(), record.offset() - queue.min(), WriteKind.SYSTEM);
                if (applied) {
                    Records.index(queue, record);
                }
            }
            if (!applied) {
                Records.apply(state, record);
                state.held.continuePurge(Long.MAX_VALUE);
                replayed += record.length();
            }
        } catch (PocketMQException e) {
            throw e;
        } catch (RuntimeException e) {
            Segment segment = log.kept.stream()
                    .filter(kept -> kept.limit() > record.position())
                    .findFirst()
                    .orElseThrow();
            CorruptStoreException damage = new CorruptStoreException(
                    files.disk().describe(segment.name()),
                    segment.placeOf(files.disk(), record.position()),
                    "the record there does not fit those before it (" + e.getMessage() + ")");
            damage.addSuppressed(e);
            throw damage;
        }
    }
}
