package io.pocketmq.internal.index;

import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.space.WriteKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The index of one queue: where in the log each offset is. Changes come under the append lock; reads take no lock. A
 * file is about as large as what the queue holds when it is made, so that an idle queue costs one block.
 */
public final class ConsumeQueue {
    private static final IndexFile[] NONE = {};

    private final Indexes indexes;
    private final int topicId;
    private final int queue;
    private final long seed;
    private volatile IndexFile[] files = NONE;
    private @Nullable IndexFile tail;

    /** The next index file, made in the background. It is requested once the last file is three quarters used. */
    private @Nullable SpareFile spare;

    private long orderAt = -1;

    ConsumeQueue(Indexes indexes, int topicId, int queue) {
        this.indexes = indexes;
        this.topicId = topicId;
        this.queue = queue;
        this.seed = IndexEntries.seed(indexes.files().storeId(), topicId, queue);
    }

    /** Makes sure that {@link #put} cannot fail for an offset, for as long as the append lock is held. */
    public void secure(long offset, long retained, WriteKind kind) {
        IndexFile file = tail;
        if (file == null || !file.covers(offset)) {
            file = find(offset);
            if (file == null) {
                file = create(offset, retained, kind);
            }
            orderAt = indexes.isLarge(file) ? file.limit - (file.limit - file.first) / 4 : -1;
            tail = file;
        } else if (offset == orderAt && spare == null && files[files.length - 1] == file) {
            spare = indexes.orderSpare(
                    Indexes.name(topicId, queue, file.limit),
                    file.limit,
                    IndexFile.entriesIn(indexes.fileBytes(retained + file.limit - offset)));
        }
        if (file.pinned == null) {
            indexes.pinOrReserve(file, offset, kind);
        }
    }

    private IndexFile create(long offset, long retained, WriteKind kind) {
        IndexFile made = takeSpare(offset);
        if (made != null) {
            add(made);
            return made;
        }
        IndexFile[] all = files;
        int at = floor(all, offset) + 1;
        long entries = IndexFile.entriesIn(indexes.fileBytes(retained));
        IndexFile file = indexes.create(
                Indexes.name(topicId, queue, offset),
                offset,
                at < all.length ? Math.min(entries, all[at].first - offset) : entries,
                kind);
        add(file);
        return file;
    }

    /** Returns the spare file if it is made and starts at an offset, and otherwise gives it up. */
    private @Nullable IndexFile takeSpare(long offset) {
        SpareFile taken = spare;
        spare = null;
        if (taken == null || !taken.claim()) {
            return null;
        } else if (taken.file.first != offset) {
            indexes.dropUnused(taken.file);
            return null;
        }
        return taken.file;
    }

    void add(IndexFile file) {
        List<IndexFile> all = new ArrayList<>(Arrays.asList(files));
        all.add(floor(files, file.first) + 1, file);
        files = all.toArray(NONE);
    }

    /**
     * Cuts each loaded file's range short where the next file begins. Writers and readers then agree on which file has
     * each offset, so a rebuild repairs the entries that a stray overlapping file would hide.
     */
    void endOverlaps() {
        IndexFile[] all = files.clone();
        for (int i = 0; i + 1 < all.length; i++) {
            IndexFile file = all[i];
            if (file.limit > all[i + 1].first) {
                all[i] =
                        new IndexFile(indexes.files().mappings(), file.name, file.first, all[i + 1].first - file.first);
            }
        }
        files = all;
    }

    /** Writes the entry of an offset that is secured. */
    public void put(long offset, long position, int size, int tagHash) {
        IndexFile file = tail;
        if (file == null || !file.covers(offset)) {
            file = Objects.requireNonNull(find(offset));
        }
        Mapping pinned = file.pinned;
        if (pinned != null) {
            IndexEntries.put(pinned, file.at(offset), seed, offset, position, size, tagHash);
        } else {
            Objects.requireNonNull(file.buffer).put(seed, offset, position, size, tagHash);
        }
        if (!file.dirty) {
            indexes.markDirty(file);
        }
    }

    /** Copies up to {@code max} entries from an offset on, and returns how many: 0 if no file covers it. */
    public int read(long offset, long max, IndexEntries into) {
        IndexFile file = find(offset);
        if (file == null) {
            return 0;
        }
        int count = (int) Math.min(Math.min(max, into.capacity()), file.limit - offset);
        byte[] target = into.reset(seed, offset);
        IndexBuffer buffer = file.buffer;
        if (buffer != null) {
            int buffered = buffer.read(offset, count, target);
            if (buffered > 0) {
                return buffered;
            }
            count = -buffered;
        }
        Mapping mapping = file.mapping.acquire();
        try {
            mapping.get(file.at(offset), target, 0, count * IndexEntries.BYTES);
        } finally {
            file.mapping.release();
        }
        return count;
    }

    /** Returns the name of the file that holds an offset's entry or should, and the entry's place in it. */
    public String describe(long offset) {
        IndexFile file = find(offset);
        Disk disk = indexes.files().disk();
        return file == null
                ? disk.describe(Indexes.name(topicId, queue, offset)) + " (missing)"
                : disk.describe(file.name) + " at position " + file.at(offset);
    }

    /** Returns whether files cover a range, and the last of them has a valid header and its last entry. Nothing is mapped. */
    boolean looksWhole(long min, long end) {
        IndexFile file = null;
        for (long offset = min; offset < end; offset = file.limit) {
            file = find(offset);
            if (file == null) {
                return false;
            }
        }
        if (file == null) {
            return true;
        }
        Disk disk = indexes.files().disk();
        try (DiskFile handle = disk.open(file.name)) {
            IndexEntries last = new IndexEntries(1);
            return FileHeader.read(handle, IndexFile.KIND, disk.describe(file.name)) != null
                    && handle.read(file.at(end - 1), last.reset(seed, end - 1), 0, IndexEntries.BYTES)
                            == IndexEntries.BYTES
                    && last.isValid(0);
        } catch (MissingFileException e) {
            return false;
        }
    }

    /** Gives up the files that hold no offset from {@code min} up to {@code end}, for {@link Indexes#delete}. */
    public void keepOnly(long min, long end) {
        List<IndexFile> kept = new ArrayList<>();
        for (IndexFile file : files) {
            if (min < end && file.limit > min && file.first < end) {
                kept.add(file);
            } else if (end > 0 && file.first >= end) {
                // The file was created for a batch that was then refused, so it has no entries.
                indexes.dropUnused(file);
            } else {
                indexes.drop(file);
            }
        }
        files = kept.toArray(NONE);
        tail = null;
        if (kept.isEmpty()) {
            takeSpare(-1);
        }
    }

    /** Returns whether the queue has any file, which even an empty one may, after a batch that was refused. */
    public boolean hasFiles() {
        return files.length > 0;
    }

    /** Gives up the files of a queue that has no messages, and whose next offset is {@code end}. */
    public void dropAll(long end) {
        for (IndexFile file : files) {
            if (file.first >= end) {
                indexes.dropUnused(file);
            } else {
                indexes.drop(file);
            }
        }
        files = NONE;
        tail = null;
        takeSpare(-1);
    }

    private @Nullable IndexFile find(long offset) {
        IndexFile[] all = files;
        int at = floor(all, offset);
        return at >= 0 && all[at].covers(offset) ? all[at] : null;
    }

    private static int floor(IndexFile[] all, long offset) {
        int low = -1;
        for (int high = all.length - 1; low < high; ) {
            int middle = (low + high + 1) >> 1;
            if (all[middle].first <= offset) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        return low;
    }
}
