package io.pocketmq.internal.store;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.index.Indexes;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Snapshot;
import io.pocketmq.internal.state.State;
import java.util.List;

/**
 * Writes and loads checkpoints. One is published only after the log and the indexes up to it are forced. Two are kept,
 * and the log back to the older, so that one damaged checkpoint loses nothing. Used under the maintenance lock.
 */
public final class Checkpoints {
    public static final String FOLDER = "checkpoint";
    public static final String SUFFIX = ".ckpt";

    private static final long MAX_INTERVAL_BYTES = 256 << 20;

    /** The newest valid checkpoint. With none, the number is -1 and the state is empty. */
    public record Loaded(long number, Snapshot.Cut cut, State state, Indexes indexes) {
        public long position() {
            return cut.position();
        }
    }

    private final Store store;
    private final StoreFiles files;
    private long number;
    private long position;
    private volatile long catalogBytes;
    private volatile long fileBytes;

    /** The value of {@code store.written()} at the last checkpoint. */
    private volatile long writtenBefore;

    Checkpoints(Store store, Loaded loaded, long replayedBytes) {
        this.store = store;
        this.files = store.files();
        this.number = loaded.number();
        this.position = loaded.position();
        this.writtenBefore = -replayedBytes;
        this.fileBytes = number < 0 ? 0 : files.disk().knownLength(name(number));
        this.catalogBytes = Math.max(1, fileBytes - Snapshot.rowBytes(loaded.state()));
        files.space().keepCheckpoints(fileBytes + files.disk().knownLength(name(number - 1)));
    }

    public static String name(long number) {
        return StoreFiles.name(FOLDER, number, SUFFIX);
    }

    /** Reads one checkpoint into a new state, apart from any running store's. A number of -1 gives the empty state. */
    public static Loaded read(StoreFiles files, long number) {
        Indexes indexes = new Indexes(files);
        State state = new State(files.storeId(), indexes);
        if (number < 0) {
            return new Loaded(number, new Snapshot.Cut(0, List.of()), state, indexes);
        }
        try (DiskFile file = files.disk().open(name(number))) {
            return new Loaded(
                    number,
                    Snapshot.read(file, files.disk().describe(name(number)), files.storeId(), state),
                    state,
                    indexes);
        }
    }

    static Loaded load(StoreFiles files, List<String> notes) {
        List<Long> numbers = StoreFiles.numbers(files.disk(), FOLDER, SUFFIX);
        CorruptStoreException damage = null;
        for (int i = numbers.size() - 1; i >= 0; i--) {
            try {
                return read(files, numbers.get(i));
            } catch (CorruptStoreException e) {
                notes.add(e.file() + " is damaged at position " + e.position()
                        + ", so the checkpoint before it was used.");
                damage = damage == null ? e : damage;
            }
        }
        if (damage != null) {
            throw damage;
        }
        return read(files, -1);
    }

    long catalogBytes() {
        return catalogBytes;
    }

    /**
     * Returns how many checkpoint intervals of log have been written since the last checkpoint. The interval is at
     * least four times the checkpoint's size, so checkpoints add at most 25% to the writes.
     */
    long intervalsBehind() {
        long interval =
                Math.max(Math.min(MAX_INTERVAL_BYTES, 4L * store.config().segmentSize()), 4 * fileBytes);
        return (store.written() - writtenBefore) / interval;
    }

    /** Returns the position of the newest checkpoint. */
    long position() {
        return position;
    }

    /**
     * Takes a checkpoint, and returns its position.
     *
     * @param twice whether to replace both checkpoints, so that neither needs the log before this one
     */
    long write(boolean twice) {
        long written = store.written();
        List<String> dropped = store.indexes().dropped();
        deleteUnusedIndexes();
        Snapshot snapshot = store.lockedEvenIfClosed(() -> {
            deleteUnusedIndexes();
            store.indexes().takeDirty();
            return store.snapshot();
        });
        store.flusher().force(snapshot.position());
        store.checkNotFailed();
        try {
            store.indexes().force();
        } catch (OutcomeUnknownException e) {
            store.fail(e);
            throw e;
        }
        catalogBytes = snapshot.catalogBytes();
        fileBytes = snapshot.fileBytes();
        if (twice || number < 0) {
            publish(snapshot);
        }
        publish(snapshot);
        writtenBefore = written;
        store.indexes().delete(dropped);
        store.lockedEvenIfClosed(() -> {
            store.limits().expectHeld();
            return true;
        });
        return snapshot.position();
    }

    /**
     * Deletes the index files that no queue uses. Each is deleted under the append lock, because a queue may be about
     * to create a file of the same name.
     */
    void deleteUnusedIndexes() {
        while (store.lockedAtOnce(store.indexes()::deleteOneUnused)) {
            store.giveWay();
        }
    }

    private void publish(Snapshot snapshot) {
        List<Long> existing = StoreFiles.numbers(files.disk(), FOLDER, SUFFIX);
        long next = existing.isEmpty() ? 0 : existing.get(existing.size() - 1) + 1;
        files.space().allocate(WriteKind.SYSTEM, snapshot.fileBytes(), () -> {
            StoreFiles.publish(files.disk(), name(next), file -> snapshot.writeTo(file, files.storeId()));
            return next;
        });
        long previous = number;
        number = next;
        position = snapshot.position();
        for (long old : existing) {
            if (old != previous) {
                files.disk().delete(name(old));
            }
        }
        files.space()
                .keepCheckpoints(
                        files.disk().knownLength(name(next)) + files.disk().knownLength(name(previous)));
        files.space().refillForRetention();
    }
}
