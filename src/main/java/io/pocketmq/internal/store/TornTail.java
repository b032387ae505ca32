package io.pocketmq.internal.store;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.log.CommitLog;
import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Makes the end of a log that was not closed cleanly safe to write after. A crash at any step only repeats the work. */
final class TornTail {
    static final String FILE = "torn";

    private static final int BUFFER_BYTES = 64 << 10;
    private static final byte[] ZEROS = new byte[BUFFER_BYTES];

    private final StoreFiles files;
    private final Disk disk;
    private final LogCheck log;
    private final byte[] buffer;

    TornTail(StoreFiles files, LogCheck log) {
        this.files = files;
        this.disk = files.disk();
        this.log = log;
        // A new store has nothing to copy, so skip the allocation: test suites open many new stores.
        this.buffer = new byte[log.kept.isEmpty() && log.beyond.isEmpty() ? 0 : BUFFER_BYTES];
    }

    /** Copies up to {@code maxBytes} of what lies beyond the end to a file of its own, and returns how much there is. */
    long setAside(long maxBytes, List<String> notes) {
        List<Segment> segments = new ArrayList<>(log.kept.subList(Math.max(0, log.kept.size() - 1), log.kept.size()));
        for (Segment.Found found : log.beyond) {
            segments.add(found.segment());
        }
        long[] lengths = new long[segments.size()];
        long total = 0;
        for (int i = 0; i < lengths.length; i++) {
            lengths[i] = writtenBeyondEnd(segments.get(i));
            total += lengths[i];
        }
        if (total == 0) {
            return 0;
        }
        String what = total + " bytes that were never confirmed lay after log position " + log.end;
        try {
            StoreFiles.publish(disk, FILE, target -> {
                long at = 0;
                for (int i = 0; i < lengths.length; i++) {
                    try (DiskFile source = disk.open(segments.get(i).name())) {
                        long length = Math.min(lengths[i], maxBytes - at);
                        copy(source, tailStart(segments.get(i)), target, at, length);
                        at += length;
                    }
                }
            });
            notes.add(what + "; " + (total > maxBytes ? "the first " + maxBytes : "they") + " are set aside in "
                    + disk.describe(FILE) + ".");
        } catch (StoreFullException e) {
            notes.add(what + "; the disk had no room to set them aside.");
        }
        return total;
    }

    private long tailStart(Segment segment) {
        return Math.max(log.end, segment.start()) - segment.base();
    }

    /** Returns the length of a segment's tail, up to its last byte that is not zero. */
    private long writtenBeyondEnd(Segment segment) {
        long start = tailStart(segment);
        try (DiskFile file = disk.open(segment.name())) {
            for (long to = segment.length(); to > start; to -= BUFFER_BYTES) {
                long from = Math.max(start, to - BUFFER_BYTES);
                int read = file.read(from, buffer, 0, (int) (to - from));
                if (!Arrays.equals(buffer, 0, read, ZEROS, 0, read)) {
                    while (buffer[read - 1] == 0) {
                        read--;
                    }
                    return from + read - start;
                }
            }
        }
        return 0;
    }

    private void copy(DiskFile source, long from, DiskFile target, long to, long length) {
        for (long done = 0; done < length; done += BUFFER_BYTES) {
            target.write(to + done, buffer, 0, source.read(from + done, buffer, 0, (int)
                    Math.min(BUFFER_BYTES, length - done)));
        }
    }

    /**
     * Rewrites and forces the kept records after the proven position. After a failed force the kernel may treat their
     * pages as clean although they never reached the disk, so forcing alone would not do.
     */
    void rewrite(long proven) {
        for (Segment segment : log.kept) {
            long from = Math.max(proven, segment.start()) - segment.base();
            long to = Math.min(log.end, segment.end()) - segment.base();
            if (from < to) {
                try (DiskFile file = disk.open(segment.name())) {
                    rewrite(file, from, to);
                    file.force();
                }
            }
        }
    }

    private void rewrite(DiskFile file, long from, long to) {
        try {
            copy(file, from, file, from, to - from);
        } catch (StoreFullException e) {
            // Overwriting needs new space only on a copy-on-write disk. Skip it there, since a full disk must not keep
            // the store from being opened and drained.
            if (!disk.isCopyOnWrite()) {
                throw e;
            }
        }
    }

    /**
     * Cuts the log at its valid end, and continues in a new segment whose positions are beyond every old one. Message
     * ids contain log positions, so the id of a lost message is never used again.
     */
    void continueInNewSegment(int segmentBytes, long lastTime) {
        long base = 0;
        Segment.Link link = new Segment.Link(log.end, lastTime);
        if (!log.kept.isEmpty()) {
            Segment cut = log.kept.remove(log.kept.size() - 1).cutAt(files, log.end);
            try (DiskFile file = disk.open(cut.name())) {
                files.space().run(WriteKind.SYSTEM, () -> file.setLength(cut.length()));
                // Force the cut. Otherwise a power cut could restore the old length, which would count against the
                // budget.
                file.force();
            }
            cut.seal(link);
            log.kept.add(cut);
            base = cut.limit();
        }
        for (Segment.Found found : log.beyond) {
            base = Math.max(base, found.segment().limit());
            // Free the file's space now, but keep its header until the new segment exists: after another crash, it
            // shows which positions may have been used.
            try (DiskFile file = disk.open(found.segment().name())) {
                files.space().run(WriteKind.SYSTEM, () -> file.setLength(FileHeader.BYTES));
            }
        }
        Segment fresh = CommitLog.createSegment(files, base, segmentBytes);
        if (!log.beyond.isEmpty()) {
            log.beyond.forEach(found -> disk.delete(found.segment().name()));
            disk.forceFolder(Segment.FOLDER);
        }
        log.end = files.space().allocate(WriteKind.SYSTEM, 0, () -> CommitLog.link(files, fresh, link));
        log.kept.add(fresh);
    }
}
