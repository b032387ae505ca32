package io.pocketmq.internal.store;

import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Snapshot;

/**
 * The settings in force, and the limits that follow from them. The settings are those of the application's builder,
 * overridden by any that an operator has stored. They change under the append lock, and may be read without it.
 */
public final class LiveLimits {
    private final Store store;
    private final StoreConfig host;
    private final HeldCap heldCap;

    private volatile StoreConfig config;
    private volatile int largestBody;
    private volatile long idCap;
    private volatile long idWindowMillis;

    private int seenRetentionChanges;

    LiveLimits(Store store, StoreConfig host) {
        this.store = store;
        this.host = host;
        this.heldCap = new HeldCap(store);
        this.config = Settings.effective(host, store.state());
        this.seenRetentionChanges = store.state().retentionChanges();
    }

    StoreConfig config() {
        return config;
    }

    /** Returns the largest body that both the settings and the budget allow. */
    public int largestBody() {
        return largestBody;
    }

    public long idCap() {
        return idCap;
    }

    public long idWindowMillis() {
        return idWindowMillis;
    }

    public HeldCap heldCap() {
        return heldCap;
    }

    /** Returns whether producers have filled their part of the byte budget. */
    public boolean isBudgetFull() {
        return store.files().space().headroom(WriteKind.SEND) <= 0;
    }

    /** Reads the settings from the state again, and hands them to the parts that follow them. */
    void reconfigure() {
        StoreConfig next = Settings.effective(host, store.state());
        boolean retentionChanged = !next.retention().equals(config.retention())
                || next.ageIsSet() != config.ageIsSet()
                || seenRetentionChanges != store.state().retentionChanges();
        seenRetentionChanges = store.state().retentionChanges();
        config = next;
        if (retentionChanged) {
            store.maintenance().reconfigured();
        }
        largestBody = (int) Math.min(next.maxBodyBytes(), next.shareOfBudget());
        idCap = next.idCap(store.isInspecting());
        idWindowMillis = next.deduplicationWindow().toMillis();
        store.log().configure(next.segmentSize(), next.budget() != Space.UNLIMITED);
        store.files().space().configure(next.budget(), next.segmentSize());
        store.indexes().configure(next.budget(), next.segmentSize());
        expectHeld();
    }

    /** Brings what depends on the held messages and the remembered ids up to date. */
    void expectHeld() {
        store.files()
                .space()
                .expectCheckpoint(store.maintenance().checkpoints().catalogBytes() + Snapshot.rowBytes(store.state()));
        heldCap.update(config);
    }
}
