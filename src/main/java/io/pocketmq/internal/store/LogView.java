package io.pocketmq.internal.store;

import io.pocketmq.internal.index.KeyIndex;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.state.Snapshot;
import java.util.List;

/** The store's files, for those who read the log itself. It is valid during {@link Maintenance#withLog}, while none is deleted. */
public final class LogView {
    private final Store store;
    private final KeyIndex keys;
    private final Sweeper sweeper;

    LogView(Store store, KeyIndex keys, Sweeper sweeper) {
        this.store = store;
        this.keys = keys;
        this.sweeper = sweeper;
    }

    public StoreFiles files() {
        return store.files();
    }

    /** Returns the segments, oldest first. */
    public List<Segment> segments() {
        return store.log().segments();
    }

    public long end() {
        return store.logEnd();
    }

    /** Returns a snapshot of the state as of the end of the log. The caller holds the append lock. */
    public Snapshot snapshot() {
        return store.snapshot();
    }

    /** Returns the sorted positions of a segment's records, before an end, that may have a key's or an id's hash. */
    public long[] find(Segment segment, int hash, long end) {
        return keys.find(segment, hash, end, store.flusher().forced());
    }

    /** Returns whether every record after a checkpoint's position is in the segments. */
    public boolean canReplayFrom(long position) {
        return sweeper.canReplayFrom(position);
    }
}
