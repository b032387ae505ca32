package io.pocketmq.internal.store;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.index.KeyIndex;
import io.pocketmq.internal.log.PackWriter;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.run.LazyLogger;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Removes dead records from the disk. The <em>chain</em> is the list of segments that make up the log. A crash after
 * any of these steps leaves a consistent store:
 *
 * <ol>
 *   <li>The new first offsets are already logged. Wholly dead segments leave the chain.
 *   <li>Both checkpoints are replaced, which forces the log. Neither then lists those segments, or needs any sealed one
 *       replayed.
 *   <li>The files that are not in the chain are deleted.
 *   <li>Each packed file is published, takes its sources' place in the chain, and only then are they deleted.
 * </ol>
 *
 * After a crash, opening prefers a packed file to its sources, and leaves what is not needed for the next sweep. Used
 * under the maintenance lock.
 */
final class Sweeper {
    private static final LazyLogger LOG = new LazyLogger(Sweeper.class);

    private final Store store;
    private final Checkpoints checkpoints;
    private final KeyIndex keys;
    private final Census census;

    /** The log cannot be replayed from before this position. */
    private long replayableFrom;

    private boolean mayHaveStrays = true;
    private final AtomicLong packedBytes = new AtomicLong();
    private final AtomicLong freedBytes = new AtomicLong();

    Sweeper(Store store, Checkpoints checkpoints, KeyIndex keys, Census census) {
        this.store = store;
        this.checkpoints = checkpoints;
        this.keys = keys;
        this.census = census;
        List<Segment> givenUp = new ArrayList<>();
        for (Segment segment : store.log().segments()) {
            if (segment.limit() <= store.state().logStart()) {
                givenUp.add(segment);
            }
        }
        if (!givenUp.isEmpty()) {
            replace(givenUp, null);
        }
    }

    /** Returns how many bytes packing has written since the store was opened. */
    long packedBytes() {
        return packedBytes.get();
    }

    /** Returns by how many bytes packing has made the files smaller since the store was opened. */
    long freedBytes() {
        return freedBytes.get();
    }

    /** Returns whether a crash or a failure has left files that are not in the chain. */
    boolean hasStrays() {
        mayHaveStrays = mayHaveStrays && !store.log().strays().isEmpty();
        return mayHaveStrays;
    }

    /**
     * Returns whether every record from a checkpoint's position on is still in the chain. After an interrupted sweep,
     * that may not hold for the older checkpoint.
     */
    boolean canReplayFrom(long position) {
        return position >= replayableFrom && (position >= checkpoints.position() || !hasStrays());
    }

    private void replace(List<Segment> old, @Nullable Segment packed) {
        mayHaveStrays = true;
        store.log().replace(old, packed);
        census.forget(old);
        replayableFrom = Math.max(replayableFrom, old.get(old.size() - 1).end());
    }

    /**
     * Checks against the indexes that segments have no live record, so that a wrong cached count cannot cause data to
     * be deleted.
     */
    void checkDead(List<Segment> dead, LiveRecords live) {
        List<Segment> all = live.segments();
        for (int from = 0, to = 1; from < dead.size(); from = to++) {
            int first = Census.indexOf(all, dead.get(from).base());
            while (to < dead.size() && all.get(first + to - from) == dead.get(to)) {
                to++;
            }
            long[] positions =
                    live.list(dead.get(from).base(), dead.get(to - 1).limit()).positions();
            if (positions.length > 0) {
                census.doubtAll();
                throw new IllegalStateException(
                        "The record at log position " + positions[0] + " is live, but was not counted");
            }
        }
    }

    /** Takes steps 1 to 3 of the class comment. With no dead segments, it still prepares for {@link #pack}. */
    void delete(List<Segment> dead) {
        if (!dead.isEmpty()) {
            replace(dead, null);
        }
        checkpoints.write(true);
        if (store.mark().format() > 1) {
            // A packed file that a killed process published may not have a durable name yet.
            store.files().disk().forceFolder(Segment.FOLDER);
        }
        deleteStrays();
    }

    private void deleteStrays() {
        store.log().strays().forEach(store.files().disk()::delete);
        keys.keepOnly(store.log().segments());
        mayHaveStrays = false;
    }

    /**
     * Takes step 4 of the class comment, for adjacent segments that were already sealed when {@link #delete} was last
     * called. Returns false if there is no room for the packed file, or a source is damaged.
     */
    boolean pack(List<Segment> sources, LiveRecords live, long nowMillis, boolean usesReserve) {
        Segment packed;
        try {
            LiveRecords.Listing kept = live.list(
                    sources.get(0).base(), sources.get(sources.size() - 1).limit());
            // The listing leaves out the messages of a topic that has just been deleted. Force that deletion first, or
            // a crash could bring the topic back without them.
            store.flush();
            mayHaveStrays = true;
            packed = new PackWriter(store.files(), sources, kept.positions(), kept.sizes()).publish(usesReserve);
        } catch (StoreFullException e) {
            LOG.debug("There is no room to pack {}", sources.get(0).name(), e);
            return false;
        } catch (CorruptStoreException e) {
            LOG.warn(
                    "{} stays as it is",
                    store.files().disk().describe(sources.get(0).name()),
                    e);
            sources.forEach(census::cannotPack);
            return false;
        }
        replace(sources, packed);
        census.packed(packed, nowMillis);
        packedBytes.addAndGet(packed.length());
        freedBytes.addAndGet(sources.stream().mapToLong(Segment::length).sum() - packed.length());
        deleteStrays();
        return true;
    }
}
