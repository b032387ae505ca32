package io.pocketmq.internal.check;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.log.SegmentScanner;
import io.pocketmq.internal.space.MappingPool;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.space.StoreFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;

/** Reads every intact record of a log, searching byte by byte for the next one wherever there is damage. */
final class DamagedLog {
    final StoreFiles files;

    private final List<Segment> segments = new ArrayList<>();

    DamagedLog(Disk source, Consumer<String> problems) {
        List<Long> bases = StoreFiles.numbers(source, Segment.FOLDER, Segment.SUFFIX);
        if (bases.isEmpty()) {
            throw new IllegalArgumentException(source.describe("") + " has no log to salvage");
        }
        MeteredDisk disk = new MeteredDisk(source, List.of());
        files = new StoreFiles(storeId(source, bases), disk, new Space(disk), new MappingPool(disk));
        for (long base : bases) {
            try {
                add(Segment.read(files, base), problems);
            } catch (CorruptStoreException e) {
                problems.accept(e.file() + " has a damaged header.");
                segments.add(Segment.assume(files, base));
            }
        }
    }

    private static long storeId(Disk source, List<Long> bases) {
        return bases.stream()
                .flatMapToLong(base -> Segment.storeIdOf(source, base).stream())
                .findFirst()
                .orElseGet(() -> {
                    try {
                        return ForcedMark.read(source).storeId();
                    } catch (CorruptStoreException | MissingFileException e) {
                        return ThreadLocalRandom.current().nextLong();
                    }
                });
    }

    private void add(Segment.Found found, Consumer<String> problems) {
        Segment.Link link = found.link();
        if (link != null && !segments.isEmpty()) {
            Segment previous = segments.get(segments.size() - 1);
            if (link.previousEnd() > previous.limit()) {
                problems.accept("The log is missing between " + files.disk().describe(previous.name()) + " and "
                        + files.disk().describe(found.segment().name()) + ".");
            } else if (link.previousEnd() > previous.start()) {
                previous.seal(link);
            }
        }
        segments.add(found.segment());
    }

    /** Returns a position beyond any that the log has used. */
    long limit() {
        return MeteredDisk.blocks(
                segments.stream().mapToLong(Segment::limit).max().orElseThrow());
    }

    void scan(Consumer<LogRecord> visitor, Consumer<String> problems) {
        for (Segment segment : segments) {
            try (SegmentScanner scanner =
                    new SegmentScanner(files.disk(), segment, 0, segment.base() + segment.length())) {
                while (!scanner.isAtEnd()) {
                    if (scanner.next()) {
                        visitor.accept(scanner.record());
                    } else if (!skipDamage(segment, scanner, visitor, problems)) {
                        break;
                    }
                }
            }
        }
    }

    /** Returns false if no record follows the damage. */
    private boolean skipDamage(
            Segment segment, SegmentScanner scanner, Consumer<LogRecord> visitor, Consumer<String> problems) {
        long from = scanner.position();
        boolean unused = segment.end() == Long.MAX_VALUE;
        boolean found = false;
        while (!found && !scanner.isAtEnd()) {
            unused &= scanner.isAtZeros();
            scanner.skipByte();
            found = scanner.plausibleLength() > 0 && scanner.next();
        }
        if (found || !unused) {
            problems.accept(files.disk().describe(segment.name()) + " could not be read from position "
                    + (from - segment.base())
                    + (found ? " to " + (scanner.record().position() - segment.base()) : " on") + ".");
        }
        if (found) {
            visitor.accept(scanner.record());
        }
        return found;
    }

    /** Shows a visitor the record at a position, and returns false if it is not intact. */
    boolean read(long position, Consumer<LogRecord> visitor) {
        for (Segment segment : segments) {
            if (position >= segment.start() && position < segment.limit()) {
                try (SegmentScanner scanner =
                        SegmentScanner.forOneRecord(files.disk(), segment, position, Long.MAX_VALUE)) {
                    if (scanner.next()) {
                        visitor.accept(scanner.record());
                        return true;
                    }
                }
            }
        }
        return false;
    }
}
