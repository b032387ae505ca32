package io.pocketmq.internal.store;

import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Snapshot;

/**
 * The settings in force, and the limits that follow from them. The settings are those of the application's builder,
 * overridden by any that an operator has stored. They change under the append lock, and may be read without it.
 */
public final class LiveLimits {
    private final Store store;
    private final StoreConfig host;

    private volatile StoreConfig config;
    private volatile int largestBody;
    private volatile long idCap;
    private volatile long idWindowMillis;
    private volatile boolean heldFull;
    private volatile boolean heldFullForGroups;
    private int seenRetentionChanges;

    LiveLimits(Store store, StoreConfig host) {
        this.store = store;
        this.host = host;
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

    /** Returns whether the held messages are at their cap, in number or in bytes. */
    public boolean isHeldFull() {
        return heldFull;
    }

    /**
     * Returns whether groups can hold no more messages. Up to an eighth of the cap in scheduled and prepared messages
     * is not counted here, so producers that fill the cap still leave consumers room for retries and dead letters.
     */
    public boolean isHeldFullForGroups() {
        return heldFullForGroups;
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
        idCap = next.idCap();
        idWindowMillis = next.deduplicationWindow().toMillis();
        store.log().configure(next.segmentSize(), next.budget() != Space.UNLIMITED);
        store.files().space().configure(next.budget(), next.segmentSize());
        store.indexes().configure(next.budget(), next.segmentSize());
        expectHeld();
    }

    /** Brings what depends on the held messages and the remembered ids up to date. */
    void expectHeld() {
        HeldTable held = store.state().held;
        store.files()
                .space()
                .expectCheckpoint(store.maintenance().checkpoints().catalogBytes() + Snapshot.rowBytes(store.state()));
        boolean full = held.count() >= config.maxHeldMessages() || held.bytes() >= config.shareOfBudget();
        int ofProducers = held.count(HeldState.SCHEDULED) + held.count(HeldState.PREPARED);
        long extra = Math.min(ofProducers, Math.max(1, config.maxHeldMessages() / 8));
        long extraBytes = ofProducers == 0 ? 0 : config.shareOfBudget() / 8;
        boolean fullForGroups =
                held.count() - extra >= config.maxHeldMessages() || held.bytes() - extraBytes >= config.shareOfBudget();
        if (full != heldFull || fullForGroups != heldFullForGroups) {
            heldFull = full;
            heldFullForGroups = fullForGroups;
            store.state().touch();
        }
    }
}
