package io.pocketmq.internal.index;

import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.space.MappingPool;
import org.jspecify.annotations.Nullable;

/** One file of a queue's index: a header, and room for a fixed number of entries, all of it really allocated. */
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

    IndexFile(MappingPool mappings, String name, long first, long entries) {
        this.name = name;
        this.first = first;
        this.limit = first + entries;
        this.mapping = mappings.of(name, at(limit));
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

    void unpin() {
        if (pinned != null) {
            pinned = null;
            mapping.release();
        }
    }
}
