package io.pocketmq.internal.store;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.log.PackName;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.log.SegmentScanner;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.state.Snapshot;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds where the log validly ends, changing nothing. The <em>proven</em> position is how far the log is known to have
 * been forced. A bad record before it is damage. One after it is a <em>torn tail</em>, left by a crash in mid-write,
 * and the log ends at the last whole batch before it.
 *
 * <p>In format 1 the segments are found by their links. In format 2 that holds only from the checkpoint's own segment
 * on, and the checkpoint lists those before it.
 */
final class LogCheck {
    /** The segments of the log, oldest first. */
    final List<Segment> kept = new ArrayList<>();

    /** The segments after the end: spares, and any that a torn tail cut off. */
    final List<Segment.Found> beyond = new ArrayList<>();

    long end;

    /** Whether nothing at all follows the end. */
    boolean tidy = true;

    private final StoreFiles files;
    private final long checkpoint;
    private @Nullable CorruptStoreException fault;

    LogCheck(StoreFiles files, long oldest, Snapshot.Cut cut, long proven) {
        this.files = files;
        this.checkpoint = cut.position();
        List<Segment.Extent> listed = cut.segments();
        long logStart =
                listed.isEmpty() ? oldest : listed.get(listed.size() - 1).base();
        List<Segment> past = listed.size() < 2 ? List.of() : find(listed.subList(0, listed.size() - 1), logStart);
        for (long base : StoreFiles.numbers(files.disk(), Segment.FOLDER, Segment.SUFFIX)) {
            if (base >= logStart) {
                beyond.add(Segment.read(files, base));
            }
        }
        int linked = 0;
        while (linked < beyond.size() && follows(beyond.get(linked), logStart)) {
            linked++;
            findEnd(
                    kept.get(linked - 1),
                    linked < beyond.size() ? beyond.get(linked).link() : null);
        }
        beyond.subList(0, linked).clear();
        tidy &= beyond.stream().allMatch(found -> found.link() == null);
        if (end < proven) {
            throw explain(logStart, proven);
        }
        kept.addAll(0, past);
    }

    /** Finds the files of sealed segments. Since the checkpoint, some may have been packed into one. */
    private List<Segment> find(List<Segment.Extent> listed, long before) {
        NavigableMap<Long, PackName> packs = PackName.current(files.disk());
        Set<Long> unpacked = new HashSet<>(StoreFiles.numbers(files.disk(), Segment.FOLDER, Segment.SUFFIX));
        List<Segment> found = new ArrayList<>();
        for (int i = 0; i < listed.size(); i++) {
            Segment.Extent extent = listed.get(i);
            PackName pack = PackName.covering(packs, extent.base());
            if (pack == null || pack.end() < extent.end() || pack.end() > before) {
                found.add(sealed(extent, unpacked.contains(extent.base())));
            } else if (i + 1 == listed.size() || listed.get(i + 1).base() >= pack.end()) {
                found.add(Segment.readPacked(files, pack, extent.lastTime()));
            }
        }
        return found;
    }

    private Segment sealed(Segment.Extent extent, boolean exists) {
        Segment segment = exists ? Segment.read(files, extent.base()).segment() : null;
        String path = files.disk().describe(Segment.name(extent.base()));
        if (segment == null || segment.limit() < extent.end()) {
            throw new CorruptStoreException(
                    path,
                    0,
                    "the segment is missing, and no packed file has the log from there to position " + extent.end());
        } else if (segment.base() + segment.length() < extent.end()) {
            throw new CorruptStoreException(path, segment.length(), "the file was cut short");
        }
        segment.seal(new Segment.Link(extent.end(), extent.lastTime()));
        return segment;
    }

    private boolean follows(Segment.Found found, long logStart) {
        Segment.Link link = found.link();
        boolean first = kept.isEmpty();
        if (link == null
                || ((first && logStart > 0) ? found.segment().base() != logStart : link.previousEnd() != end)) {
            return false;
        }
        if (!first) {
            kept.get(kept.size() - 1).seal(link);
        }
        kept.add(found.segment());
        return true;
    }

    private void findEnd(Segment segment, Segment.@Nullable Link next) {
        boolean bounded = next != null && next.previousEnd() > segment.start() && next.previousEnd() <= segment.limit();
        long bound = next != null && bounded ? next.previousEnd() : segment.limit();
        long trusted = Math.max(segment.start(), Math.min(bound, checkpoint));
        fault = null;
        if (trusted > segment.base() + segment.length() && (bounded || checkpoint <= segment.limit())) {
            throw new CorruptStoreException(
                    files.disk().describe(segment.name()), segment.length(), "the file was cut short");
        }
        end = trusted;
        if (checkpoint > segment.limit()) {
            // The segment lies wholly before the checkpoint, so it is not scanned: the next segment's link gives its
            // end. Without a usable link, take an end that no segment will follow.
            end = bounded ? bound : segment.start();
            return;
        }
        try (SegmentScanner scanner = new SegmentScanner(files.disk(), segment, trusted, bound)) {
            while (scanner.next()) {
                if (scanner.record().endsBatch()) {
                    end = scanner.position();
                }
            }
            tidy = scanner.position() == end && scanner.isAtZeros();
            fault = scanner.damage();
        }
    }

    private CorruptStoreException explain(long logStart, long proven) {
        Disk disk = files.disk();
        long next = kept.isEmpty() ? logStart : kept.get(kept.size() - 1).limit();
        Segment.Found after = beyond.isEmpty() ? null : beyond.get(0);
        Segment.Link link = after == null ? null : after.link();
        if (fault != null && (proven <= next || (link != null && link.previousEnd() <= next))) {
            return fault;
        }
        if (after != null && link == null && after.segment().start() < proven) {
            return new CorruptStoreException(
                    disk.describe(after.segment().name()),
                    FileHeader.BYTES,
                    "its first record is cut short or fails its checksum");
        }
        return new CorruptStoreException(
                disk.describe(Segment.name(next)), 0, "the segment is missing, or does not follow the one before it");
    }
}
