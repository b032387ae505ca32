package io.pocketmq.internal.admin;

import io.pocketmq.admin.Health;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.produce.Deduplicator;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.GroupConfig;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.Cursor;
import io.pocketmq.internal.store.Settings;
import io.pocketmq.internal.store.Store;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;

/** The store as a whole: its health, its settings and its key-value map. */
final class StoreAdmin {
    private static final LazyLogger LOG = new LazyLogger(StoreAdmin.class);
    private static final int KEY_BYTES = 1024;
    private static final int VALUE_BYTES = 32 << 10;

    private record Status(
            Health health,
            Optional<String> reason,
            long diskBytes,
            int segments,
            long appended,
            long scheduled,
            long prepared,
            long held,
            long forces,
            Duration forceTime,
            long deduplicationIds)
            implements StoreStatus {}

    private final Store store;

    StoreAdmin(Store store) {
        this.store = store;
    }

    StoreStatus status() {
        String full = store.maintenance().whyFull();
        String damage = store.usage().damage();
        long now = store.runner().millis();
        return store.locked(() -> {
            long ids = Deduplicator.countAt(store, now);
            Throwable failure = store.failure();
            if (failure != null) {
                return status(ids, Health.FAILED, Store.explain(failure));
            } else if (store.config().readOnly()) {
                return status(ids, Health.READ_ONLY, "An operator has switched sends off");
            } else if (full != null) {
                return status(ids, Health.FULL, full);
            } else if (damage != null) {
                return status(ids, Health.DAMAGED, damage);
            }
            if (ids >= store.limits().idCap()) {
                return status(ids, Health.FULL, Deduplicator.atCap(store));
            }
            String held = store.limits().heldCap().whyFull();
            return status(ids, held == null ? Health.HEALTHY : Health.FULL, held);
        });
    }

    private StoreStatus status(long ids, Health health, @Nullable String reason) {
        HeldTable held = store.state().held;
        Store.Usage usage = store.usage();
        return new Status(
                health,
                Optional.ofNullable(reason),
                usage.diskBytes(),
                usage.segments(),
                store.state().appended(),
                held.count(HeldState.SCHEDULED),
                held.count(HeldState.PREPARED),
                held.count(),
                usage.forces(),
                Duration.ofNanos(usage.forceNanos()),
                ids);
    }

    void putSetting(String name, String value) {
        put(
                WriteKind.SYSTEM,
                Settings.OVERRIDES,
                name,
                Settings.checkOverride(Checks.present("setting", name), Checks.present("value", value)));
    }

    /** Overrides the builder's retention, or goes back to that if it is null. */
    void setRetention(@Nullable Retention retention) {
        store.update(WriteKind.SYSTEM, batch -> Settings.overrideRetention(batch, store.config(), retention));
        store.flush();
    }

    void makeRoomToSend() {
        if (store.config().retention().whenFull() != Retention.WhenFull.DROP_OLDEST) {
            return;
        }
        try {
            // A record that changes nothing, but needs room as a send does.
            store.update(WriteKind.SEND, batch -> Records.value(batch, Settings.OVERRIDES, "", null));
        } catch (StoreFullException e) {
            LOG.debug("The store is over its budget", e);
        }
    }

    Map<String, String> overrides() {
        SortedMap<String, String> overrides =
                store.readDurably(() -> store.state().values(Settings.OVERRIDES));
        // Switching sends on again stores this, and no application can ask for anything else.
        overrides.remove("readOnly", "false");
        for (Group group : store.state().groups()) {
            GroupConfig config = group.config();
            if (!config.retriesEnabled() || config.retry() != null) {
                overrides.put(group.name + ".retry", config.retriesEnabled() ? "" + config.retry() : "off");
            }
            if (!config.consumeEnabled()) {
                overrides.put(group.name + ".consume", "off");
            }
        }
        return Collections.unmodifiableMap(overrides);
    }

    List<Operator.ClockStep> clockSteps() {
        return store.readDurably(() -> store.state().timeline().steps().stream()
                .map(step -> new Operator.ClockStep(Instant.ofEpochMilli(step.from()), Instant.ofEpochMilli(step.to())))
                .toList());
    }

    SortedMap<String, String> values(String namespace) {
        return store.readDurably(() -> store.state().values(Checks.name("namespace", namespace)));
    }

    void putValue(String namespace, String key, @Nullable String value) {
        Checks.bytes("key", Checks.utf8("key", Checks.present("key", key)).length, KEY_BYTES);
        Checks.bytes("value", value == null ? 0 : Checks.utf8("value", value).length, VALUE_BYTES);
        put(value == null ? WriteKind.FINISH : WriteKind.DEFINE, Checks.name("namespace", namespace), key, value);
    }

    private void put(WriteKind kind, String namespace, String key, @Nullable String value) {
        store.update(kind, batch -> Records.value(batch, namespace, key, value));
        store.flush();
    }

    List<Operator.IndexEntry> indexEntries(QueueState queue, long offset, int max) {
        List<Operator.IndexEntry> entries = new ArrayList<>();
        try (Cursor cursor = store.reader()
                .open(
                        queue,
                        Checks.between("offset", offset, 0, Long.MAX_VALUE),
                        queue.visibleEnd(),
                        TagFilter.all())) {
            while (entries.size() < max && cursor.next(max - entries.size())) {
                LogRecord record = cursor.record();
                entries.add(new Operator.IndexEntry(
                        record.offset(),
                        record.position(),
                        record.length(),
                        Payload.tagHash(record.bytes(), record.payloadStart())));
            }
        }
        return entries;
    }
}
