package io.pocketmq.internal.check;

import io.pocketmq.internal.disk.CopyTarget;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.log.SegmentScanner;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.state.Snapshot;
import io.pocketmq.internal.store.Checkpoints;
import io.pocketmq.internal.store.LogView;
import io.pocketmq.internal.store.Store;
import java.nio.file.Path;
import java.util.List;

/**
 * Copies a running store as it is at one log position. Retention waits meanwhile; senders and consumers do not. Indexes
 * are left out, since the copy rebuilds them. A copy that was cut short does not open.
 */
public final class Backup {
    private static final int BUFFER_BYTES = 256 << 10;

    private Backup() {}

    public static void copy(Store store, Path directory) {
        store.checkOpen();
        CopyTarget.fill(store.maintenance().withLog(log -> log.files().disk()), directory, target -> {
            StagedDisk staged = new StagedDisk(target);
            store.maintenance().withLog(log -> copy(store, log, staged));
            staged.finish();
            return true;
        });
    }

    private static boolean copy(Store store, LogView log, Disk target) {
        Snapshot snapshot = store.locked(log::snapshot);
        if (store.failure() == null) {
            // Otherwise a power cut could undo in the store what the copy has, and two messages would share an id.
            store.force(snapshot.position());
        }
        long storeId = store.id();
        target.createFolder(Segment.FOLDER);
        target.createFolder(Checkpoints.FOLDER);
        for (Segment segment : log.segments()) {
            Disk source = log.files().disk();
            if (segment.isPacked()) {
                StoreFiles.publish(target, segment.name(), file -> copyPacked(store, source, segment, file));
            } else if (segment.start() < snapshot.position()) {
                StoreFiles.publish(
                        target,
                        segment.name(),
                        file -> copy(store, source, segment, Math.min(segment.end(), snapshot.position()), file));
            }
        }
        for (int number = 0; number < 2; number++) {
            StoreFiles.publish(target, Checkpoints.name(number), file -> snapshot.writeTo(file, storeId));
        }
        ForcedMark.create(target, storeId, snapshot.format(), snapshot.position());
        return true;
    }

    /** Copies record by record, so that damage fails the backup and does not hide in it. */
    private static void copy(Store store, Disk disk, Segment segment, long end, DiskFile target) {
        Encoder buffer = new Encoder(BUFFER_BYTES);
        int header = buffer.claim(FileHeader.BYTES);
        try (DiskFile source = disk.open(segment.name())) {
            source.read(0, buffer.bytes(), header, FileHeader.BYTES);
        }
        SegmentScanner.scan(disk, List.of(segment), 0, end, record -> {
            if (buffer.length() + record.length() > BUFFER_BYTES) {
                store.checkOpen();
                target.write(record.position() - segment.base() - buffer.length(), buffer.bytes(), 0, buffer.length());
                buffer.clear(BUFFER_BYTES);
            }
            int at = buffer.claim(record.length());
            System.arraycopy(record.bytes(), record.end() - record.length(), buffer.bytes(), at, record.length());
        });
        target.write(end - segment.base() - buffer.length(), buffer.bytes(), 0, buffer.length());
    }

    /** A packed segment never changes, so it is checked and then copied as it is. */
    private static void copyPacked(Store store, Disk disk, Segment segment, DiskFile target) {
        SegmentScanner.scan(disk, List.of(segment), 0, segment.end(), record -> store.checkOpen());
        byte[] buffer = new byte[Math.min(BUFFER_BYTES, segment.length())];
        try (DiskFile source = disk.open(segment.name())) {
            for (long at = 0; at < segment.length(); at += buffer.length) {
                target.write(at, buffer, 0, source.read(at, buffer, 0, buffer.length));
            }
        }
    }
}
