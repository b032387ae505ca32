package io.pocketmq.internal.index;

import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * The folder of queue indexes, named {@code topicId-queue-firstOffset.idx}. Everything but {@link #force}, {@link
 * #makeSpare}, {@link #delete} and the rebuild marker is called under the append lock. A crash can leave anything in the entries after the last checkpoint;
 * recovery writes those again.
 *
 * <p>The first files to be written after a checkpoint are <em>pinned</em>: they stay mapped until the next. Beyond a cap, a
 * file collects its entries in an {@link IndexBuffer} instead, since mapping it for each would cost far more than the send. So does
 * every file on a copy-on-write disk, where any write to a mapping may find the disk full and end the process.
 */
public final class Indexes {
    public static final String FOLDER = "index";

    private static final String SUFFIX = ".idx";

    /** Exists while a rebuild may have left the files half written. */
    private static final String REBUILDING = FOLDER + "/rebuilding";

    private static final int MAX_PINNED = 4096;

    /** With more files than this written since a checkpoint, the reserve might not cover large buffers for them all. */
    private static final int MAX_ROOMY_BUFFERS = 64;

    /**
     * The number of pinned files is at most the segment size divided by this. Small segments mean frequent checkpoints,
     * each of which unpins every file, so with many queues a mapping would take too few entries to repay its cost.
     */
    private static final int SEGMENT_BYTES_FOR_EACH_PIN = 1024;

    /** A spare file is made only if it takes at most a sixty-fourth of what the budget has left. */
    private static final int SPARE_SHARE = 64;

    /**
     * Without a budget, a queue that outgrows one block gets a file of at least this size, to save creating several
     * small ones.
     */
    private static final int SECOND_FILE_BYTES = 32 << 10;

    private static final int MAX_FILE_BYTES = 4 << 20;

    /** A queue's index, with the offsets that it should hold. */
    public record Extent(ConsumeQueue index, long min, long end) {}

    /** Finds the extent of a queue, or null if there is no such queue. */
    public interface Queues {
        @Nullable
        Extent find(int topicId, int queue);
    }

    private final StoreFiles files;
    private final LinkedHashSet<IndexFile> pinned = new LinkedHashSet<>();
    private final Set<IndexFile> dirty = new LinkedHashSet<>();
    private final Set<IndexFile> unforced = new LinkedHashSet<>();
    /** The files that no queue refers to any more. One stays here until it is deleted. */
    private final Map<String, Optional<IndexFile>> dropped = new ConcurrentHashMap<>();

    /** The files that were dropped before they held an entry. A queue may make one of that name again. */
    private final Set<String> unused = new LinkedHashSet<>();

    private final Queue<SpareFile> ordered = new ConcurrentLinkedQueue<>();
    private int maxFileBytes = MeteredDisk.BLOCK_BYTES;
    private boolean budgeted;
    private int maxPinned = MAX_PINNED;

    public Indexes(StoreFiles files) {
        this.files = files;
    }

    static String name(int topicId, int queue, long first) {
        return FOLDER + "/" + topicId + "-" + queue + "-" + first + SUFFIX;
    }

    StoreFiles files() {
        return files;
    }

    public ConsumeQueue newQueue(int topicId, int queue) {
        return new ConsumeQueue(this, topicId, queue);
    }

    /**
     * Sets the budget and segment size, from which the sizes of new files follow. They are passed in because recovery
     * makes files before {@link Space} has a budget.
     */
    public void configure(long budgetBytes, int segmentBytes) {
        budgeted = budgetBytes != Space.UNLIMITED;
        maxPinned = Math.min(MAX_PINNED, segmentBytes / SEGMENT_BYTES_FOR_EACH_PIN);
        maxFileBytes =
                Math.max(MeteredDisk.BLOCK_BYTES, Math.min(MAX_FILE_BYTES, Integer.highestOneBit(segmentBytes / 16)));
    }

    /**
     * Gives each queue of a checkpoint its files, and drops those that were made after it or belong to no queue. It
     * changes no file. Returns false if the indexes must be rebuilt.
     */
    public boolean load(Queues queues, List<Extent> all) {
        List<String> names = files.disk().list(FOLDER);
        boolean whole = !names.contains(REBUILDING.substring(FOLDER.length() + 1));
        for (String name : names) {
            int firstDash = name.indexOf('-');
            int lastDash = name.lastIndexOf('-');
            long topicId = StoreFiles.number(name, 0, firstDash);
            long queue = StoreFiles.number(name, firstDash + 1, lastDash);
            long first = StoreFiles.number(name, lastDash + 1, name.length() - SUFFIX.length());
            String path = FOLDER + "/" + name;
            if (topicId >= 0 && queue >= 0 && first >= 0 && path.equals(name((int) topicId, (int) queue, first))) {
                Extent extent = queues.find((int) topicId, (int) queue);
                long entries = IndexFile.entriesIn(
                        Math.min(MAX_FILE_BYTES, files.disk().knownLength(path)));
                if (extent != null
                        && first < extent.end()
                        && extent.min() < extent.end()
                        && entries > 0
                        && first + entries > extent.min()) {
                    extent.index().add(new IndexFile(files.mappings(), path, first, entries));
                } else {
                    dropped.put(path, Optional.empty());
                }
            }
        }
        for (Extent extent : all) {
            extent.index().endOverlaps();
            whole = whole && extent.index().looksWhole(extent.min(), extent.end());
        }
        if (!whole) {
            all.forEach(extent -> extent.index().keepOnly(0, 0));
        }
        return whole;
    }

    /** Durably notes that a rebuild starts, so that a crash starts it again. */
    public void beginRebuild() {
        files.disk().create(REBUILDING).close();
        files.disk().forceFolder(FOLDER);
    }

    /** Notes that a rebuild is done, once its files are forced. */
    public void endRebuild() {
        files.disk().delete(REBUILDING);
    }

    long fileBytes(long retained) {
        long bytes = 2 * Long.highestOneBit(retained * IndexEntries.BYTES);
        if (bytes >= MeteredDisk.BLOCK_BYTES && !budgeted) {
            bytes = Math.max(bytes, SECOND_FILE_BYTES);
        }
        return Math.max(MeteredDisk.BLOCK_BYTES, Math.min(maxFileBytes, bytes));
    }

    IndexFile create(String name, long first, long entries, WriteKind kind) {
        IndexFile file = new IndexFile(files.mappings(), name, first, entries);
        unused.remove(name);
        file.create(files, kind);
        return file;
    }

    /** Returns whether the file after this one is worth making in the background. */
    boolean isLarge(IndexFile file) {
        return file.length() > Math.min(SECOND_FILE_BYTES, maxFileBytes) / 2;
    }

    /** Asks {@link #makeSpare()} for a file. Returns null if one of that name is still to be deleted. */
    @Nullable
    SpareFile orderSpare(String name, long first, long entries) {
        if (unused.contains(name)) {
            return null;
        }
        SpareFile spare = new SpareFile(new IndexFile(files.mappings(), name, first, entries));
        ordered.add(spare);
        return spare;
    }

    /** Makes a file that a queue will soon need, if there is plenty of room. Returns whether there may be more. */
    public boolean makeSpare() {
        SpareFile spare = ordered.poll();
        if (spare != null
                && !files.space().isReserveShort()
                && files.space().headroom(WriteKind.SEND) / SPARE_SHARE >= spare.file.length()) {
            spare.make(files);
        }
        return spare != null;
    }

    /** Readies a file that is not pinned for an entry. */
    void pinOrReserve(IndexFile file, long offset, WriteKind kind) {
        IndexBuffer buffer = file.buffer;
        // If takeBlocks failed for lack of space, do not try it again until a checkpoint has written the file's buffer.
        if (pinned.size() < maxPinned
                && !files.disk().isCopyOnWrite()
                && (file.ownsBlocks
                        || ((buffer == null || !file.dirty || !files.disk().mayHaveBeenCopied())
                                && takeBlocks(file)))) {
            pinned.add(file);
            file.pinned = file.mapping.acquire();
            if (buffer != null) {
                buffer.cancelReservations();
            }
            return;
        }
        if (buffer == null) {
            buffer = new IndexBuffer(files, file);
            file.buffer = buffer;
        }
        buffer.reserve(
                offset,
                kind,
                dirty.size() <= MAX_ROOMY_BUFFERS && files.space().spareRoom().isThere());
    }

    /**
     * Calls {@link IndexFile#takeBlocks} under the buffer's lock. A checkpoint may be writing the buffer to the file,
     * and rewriting the file at the same time could put older bytes back.
     */
    private boolean takeBlocks(IndexFile file) {
        synchronized (Objects.requireNonNullElse(file.buffer, file)) {
            return file.takeBlocks(files.disk());
        }
    }

    void markDirty(IndexFile file) {
        dirty.add(file);
        file.dirty = true;
    }

    private void letGo(IndexFile file) {
        pinned.remove(file);
        dirty.remove(file);
        file.unpin();
    }

    /** Drops a file whose offsets are all gone, so that its name is never used again. */
    void drop(IndexFile file) {
        letGo(file);
        dropped.put(file.name, Optional.of(file));
    }

    /** Drops a file that starts at or after its queue's end, for {@link #deleteOneUnused()}. */
    void dropUnused(IndexFile file) {
        letGo(file);
        file.mapping.retire();
        unused.add(file.name);
    }

    /**
     * Deletes a dropped file that never held an entry, and returns false if there is none. None may be left at a checkpoint:
     * the queue may have grown past such a file's start in another file, whose entries it would hide after a crash.
     */
    public boolean deleteOneUnused() {
        if (unused.isEmpty()) {
            return false;
        }
        String name = unused.iterator().next();
        files.disk().delete(name);
        return unused.remove(name);
    }

    /** Returns the names of the files that have been dropped so far. A checkpoint that is cut now needs none of them. */
    public List<String> dropped() {
        List<String> names = new ArrayList<>(dropped.keySet());
        Collections.sort(names);
        return names;
    }

    /** Returns the size of the files that the next checkpoint will free. */
    public long droppedBytes() {
        long bytes = 0;
        for (String name : dropped.keySet()) {
            bytes += MeteredDisk.blocks(files.disk().knownLength(name));
        }
        return bytes + (long) unused.size() * MeteredDisk.BLOCK_BYTES;
    }

    /** Deletes files that were dropped. */
    public void delete(List<String> names) {
        for (String name : names) {
            dropped.getOrDefault(name, Optional.empty()).ifPresent(file -> file.mapping.retire());
            files.disk().delete(name);
            dropped.remove(name);
        }
    }

    /** Hands the files written since the last call over to {@link #force}. */
    public void takeDirty() {
        for (IndexFile file : dirty) {
            file.dirty = false;
            unforced.add(file);
        }
        dirty.clear();
        unpinAll();
    }

    /**
     * Completes and forces the files that were handed over, and their folder. One thread at a time calls it and {@link #takeDirty}.
     *
     * @throws OutcomeUnknownException if a force failed, after which a second one would prove nothing
     */
    public void force() {
        if (unforced.isEmpty()) {
            return;
        }
        for (IndexFile written : unforced) {
            String name = written.name;
            // Forcing pages that are mapped for writing would interrupt the appending thread's core for each.
            written.mapping.evict();
            try (DiskFile file = files.disk().open(name)) {
                IndexBuffer buffer = written.buffer;
                if (buffer != null) {
                    buffer.drain();
                }
                try {
                    file.force();
                } catch (PocketMQException e) {
                    throw new OutcomeUnknownException(
                            "Could not force " + files.disk().describe(name), e);
                }
            } catch (MissingFileException e) {
                // Retention or a topic's deletion has removed the file. If something else did, the next open rebuilds
                // it.
            }
        }
        files.disk().forceFolder(FOLDER);
        unforced.clear();
    }

    public void close() {
        unpinAll();
    }

    private void unpinAll() {
        pinned.forEach(IndexFile::unpin);
        pinned.clear();
    }
}
