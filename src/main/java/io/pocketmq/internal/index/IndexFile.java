package io.pocketmq.internal.index;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.space.MappingPool;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;
import org.jspecify.annotations.Nullable;

/**
 * One file of a queue's index: a header, and room for a fixed number of entries. It is zero-filled and not sparse,
 * except on a copy-on-write disk.
 */
final class IndexFile {
    static final char KIND = 'I';

    final String name;
    final long first;
    final MappingPool.SharedMapping mapping;

    /** The offset after the last that it covers. */
    final long limit;

    // Guarded by the append lock.
    @Nullable
    Mapping pinned;

    boolean dirty;

    /**
     * Whether this process has written the whole file, so that its blocks are allocated. A file found at open may have
     * holes, or share its blocks with a copy.
     */
    volatile boolean ownsBlocks;

    /**
     * The entries that are not in the file yet. It is created under the append lock, the first time that the file is
     * written without being pinned.
     */
    volatile @Nullable IndexBuffer buffer;

    IndexFile(MappingPool mappings, String name, long first, long entries) {
        this.name = name;
        this.first = first;
        this.limit = first + entries;
        this.mapping = mappings.of(name, length());
    }

    static long entriesIn(long length) {
        return (length - FileHeader.BYTES) / IndexEntries.BYTES;
    }

    boolean covers(long offset) {
        return offset >= first && offset < limit;
    }

    /** Returns the position of an offset's entry in the file. */
    int at(long offset) {
        return FileHeader.BYTES + (int) (offset - first) * IndexEntries.BYTES;
    }

    int length() {
        return at(limit);
    }

    /** Makes the file, or leaves none. */
    void create(StoreFiles files, WriteKind kind) {
        files.space().allocate(kind, length(), () -> {
            try (DiskFile handle = files.disk().create(name)) {
                if (files.disk().isCopyOnWrite()) {
                    handle.setLength(length());
                } else {
                    handle.zero(0, length());
                }
                new FileHeader(KIND, files.storeId(), first, (int) (limit - first)).writeTo(handle);
                ownsBlocks = true;
                return this;
            } catch (PocketMQException e) {
                StoreFiles.discard(files.disk(), name, e);
                throw e;
            }
        });
    }

    /**
     * Rewrites a file that may have been copied, so that later writes through a mapping need no new space. Returns
     * false if the disk has no room for that.
     */
    boolean takeBlocks(Disk disk) {
        if (!ownsBlocks && disk.mayHaveBeenCopied()) {
            try (DiskFile handle = disk.open(name)) {
                byte[] bytes = new byte[Math.min(length(), 256 << 10)];
                for (int at = 0; at < length(); at += bytes.length) {
                    handle.write(at, bytes, 0, handle.read(at, bytes, 0, Math.min(bytes.length, length() - at)));
                }
            } catch (StoreFullException e) {
                return false;
            }
            ownsBlocks = true;
        }
        return true;
    }

    /** Writes to each page of a file that has no entries yet, so that a sender does not pay for the page faults. */
    void touch() {
        Mapping mapped = mapping.acquire();
        try {
            for (int at = FileHeader.BYTES; at + Integer.BYTES <= length(); at += MeteredDisk.BLOCK_BYTES) {
                mapped.putInt(at, 0);
            }
        } finally {
            mapping.release();
        }
    }

    void unpin() {
        if (pinned != null) {
            pinned = null;
            mapping.release();
        }
    }
}
