package io.pocketmq.internal.store;

import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Snapshot;

/**
 * The settings in force, which are the host's under an operator's, and the limits that follow from them. They change
 * under the append lock, and may be read without it.
 */
public final class LiveLimits {
    private final Store store;
    private final StoreConfig host;

    private volatile StoreConfig config;
    private volatile int largestBody;
    private volatile boolean heldFull;

    LiveLimits(Store store, StoreConfig host) {
        this.store = store;
        this.host = host;
        this.config = Settings.effective(host, store.state);
    }

    StoreConfig config() {
        return config;
    }

    /** Returns the largest body that both the settings and the budget allow. */
    public int largestBody() {
        return largestBody;
    }

    /** Returns whether the held messages are at their cap, in number or in bytes. */
    public boolean isHeldFull() {
        return heldFull;
    }

    /** Reads the settings from the state again, and hands them to the parts that follow them. */
    void reconfigure() {
        StoreConfig next = Settings.effective(host, store.state);
        boolean retentionChanged = !next.retention().equals(config.retention());
        config = next;
        if (retentionChanged) {
            store.upkeep.wake();
        }
        largestBody = (int) Math.min(next.maxBodyBytes(), next.shareOfBudget());
        store.files.space().configure(next.budget(), next.segmentSize());
        store.log.setSegmentBytes(next.segmentSize());
        store.indexes.configure(next.budget(), next.segmentSize());
        expectHeld();
    }

    /** Brings what depends on the held messages up to date. */
    void expectHeld() {
        HeldTable held = store.state.held;
        store.files.space().expect(held.bytes(), store.upkeep.checkpoints.catalogBytes() + Snapshot.heldBytes(held));
        boolean full = held.count() >= config.maxHeldMessages() || held.bytes() >= config.shareOfBudget();
        if (full != heldFull) {
            heldFull = full;
            store.state.touch();
        }
    }
}
