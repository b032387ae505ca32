package io.pocketmq.internal.index;

import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.payload.Murmur2;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.agrona.collections.LongArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Finds messages by key or id, one segment at a time, off the append path. A sealed segment's table is a file, built when
 * the store is quiet or when a look-up first needs it; the active segment's is in memory. Not thread-safe.
 */
public final class KeyIndex {
    public static final String FOLDER = "keys";

    private static final LazyLogger LOG = new LazyLogger(KeyIndex.class);
    private static final String SUFFIX = ".key";
    private static final String OURS = "[0-9]{20}(-[0-9]+-[0-9]+)?\\.key(\\.tmp)?";

    private final StoreFiles files;
    private @Nullable KeyTable active;

    public KeyIndex(StoreFiles files) {
        this.files = files;
    }

    public static int hashOfKey(int topicId, byte[] key) {
        return KeyTable.hashOfKey(topicId, Murmur2.hash(key, 0, key.length));
    }

    public static int hashOfId(long origin) {
        return KeyTable.hashOfId(origin);
    }

    /**
     * Returns the name of a segment's table. It includes a packed segment's full name, so that the table of a segment
     * that was replaced is never mistaken for the new one's.
     */
    private static String name(Segment segment) {
        String name = segment.name();
        return FOLDER + name.substring(name.indexOf('/'), name.lastIndexOf('.')) + SUFFIX;
    }

    public boolean isBuilt(Segment segment) {
        return files.disk().knownLength(name(segment)) > 0;
    }

    /**
     * Returns the sorted positions in a segment of the records that may have a hash.
     *
     * @param end the end of the log
     * @param forced how far the log is forced: only a segment that a crash cannot change gets a file
     */
    public long[] find(Segment segment, int hash, long end, long forced) {
        LongArrayList found = new LongArrayList();
        if (!isBuilt(segment) || !findInFile(segment, hash, found)) {
            boolean sealed = segment.limit() <= forced;
            KeyTable table = table(segment, end);
            if (sealed) {
                save(table);
            } else if (segment.end() > end) {
                active = table;
            }
            table.find(hash, found);
        }
        return Arrays.stream(found.toLongArray())
                .sorted()
                .distinct()
                .map(place -> segment.positionOf(files.disk(), (int) place))
                .toArray();
    }

    private boolean findInFile(Segment segment, int hash, LongArrayList found) {
        String name = name(segment);
        try (DiskFile file = files.disk().open(name)) {
            return KeyTable.find(file, files.disk().describe(name), files.storeId(), segment, hash, found);
        } catch (MissingFileException e) {
            return false;
        }
    }

    /** Builds the file of a sealed and forced segment. Returns false if there is no room for it. */
    public boolean build(Segment segment) {
        return save(table(segment, segment.end()));
    }

    private KeyTable table(Segment segment, long to) {
        KeyTable table = active != null && active.segment() == segment ? active : new KeyTable(segment);
        table.catchUp(files.disk(), to);
        return table;
    }

    private boolean save(KeyTable table) {
        if (active == table) {
            active = null;
        }
        try {
            files.space().admit(WriteKind.SEND, MeteredDisk.blocks(table.fileBytes()));
            StoreFiles.publish(files.disk(), name(table.segment()), file -> table.writeTo(file, files.storeId()));
            return true;
        } catch (StoreFullException | StorageException e) {
            LOG.debug("A key index was not saved, so look-ups will read its segment", e);
            return false;
        }
    }

    /** Deletes the tables of all other segments, and what a crash left half written. */
    public void keepOnly(List<Segment> segments) {
        Set<String> kept = new HashSet<>();
        segments.forEach(segment -> kept.add(name(segment)));
        for (String file : files.disk().list(FOLDER)) {
            if (file.matches(OURS) && !kept.contains(FOLDER + "/" + file)) {
                files.disk().delete(FOLDER + "/" + file);
            }
        }
        if (active != null && !segments.contains(active.segment())) {
            active = null;
        }
    }
}
