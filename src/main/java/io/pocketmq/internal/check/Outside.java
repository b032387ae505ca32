package io.pocketmq.internal.check;

import io.pocketmq.error.StorageException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.log.ForcedMark;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.store.Checkpoints;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;

/** Looks at a store's files for a tool that has not opened the store. */
public final class Outside {
    private Outside() {}

    /** Returns a value that differs once the store has been written to, or once segments or checkpoints have come or gone. */
    public static List<Object> version(Path directory) {
        try (Disk disk = MappedDisk.openForReading(directory);
                DiskFile mark = disk.open(ForcedMark.FILE)) {
            byte[] bytes = new byte[(int) Math.min(mark.length(), 1 << 16)];
            mark.read(0, bytes, 0, bytes.length);
            return List.of(ByteBuffer.wrap(bytes), disk.list(Segment.FOLDER), disk.list(Checkpoints.FOLDER));
        }
    }

    /** Returns whether a directory has log segments, which can be salvaged even if the rest of the store is gone. */
    public static boolean hasLog(Path directory) {
        try (Disk disk = MappedDisk.openForReading(directory)) {
            return !disk.list(Segment.FOLDER).isEmpty();
        } catch (StorageException e) {
            return false;
        }
    }
}
