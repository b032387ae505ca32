package io.pocketmq.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.pocketmq.admin.Admin;
import io.pocketmq.admin.Health;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.internal.arguments.Checks;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.ToDoubleFunction;

/**
 * Publishes a store's rates, lag, handler time, held messages, disk use, force time and health as meters named {@code pocketmq.*}.
 * Thread-safe.
 *
 * <p>It has no thread and adds nothing to a send: the figures are fetched when the registry reads them. The groups and
 * topics are looked at together, at most once a second, and that is when the meters of new and deleted ones come and go. Once
 * the store is closed its gauges read NaN and its counters stand still.
 */
public final class PocketMQMetrics implements MeterBinder, AutoCloseable {
    private final Admin admin;
    private final Tags tags;
    private final Queue<Runnable> removals = new ConcurrentLinkedQueue<>();
    private volatile StoreStatus last;

    /**
     * Makes a binder for a store.
     *
     * @throws IllegalStateException if the store is closed
     */
    public PocketMQMetrics(Admin admin) {
        this(admin, Tags.empty());
    }

    /**
     * Makes a binder that adds tags to every meter, to tell apart the stores that share a registry.
     *
     * @throws IllegalStateException if the store is closed
     */
    public PocketMQMetrics(Admin admin, Iterable<Tag> tags) {
        this.admin = Checks.present("admin", admin);
        this.tags = Tags.of(Checks.present("tags", tags));
        this.last = admin.status();
    }

    @Override
    public void bindTo(MeterRegistry registry) {
        List<Meter> meters = new ArrayList<>();
        meters.add(FunctionCounter.builder(
                        "pocketmq.appended", this, m -> (double) m.latest().appended())
                .description("Messages that have entered queues")
                .baseUnit(BaseUnits.MESSAGES)
                .tags(tags)
                .register(registry));
        meters.add(FunctionTimer.builder(
                        "pocketmq.force",
                        this,
                        m -> m.latest().forces(),
                        m -> (double) m.latest().forceTime().toNanos(),
                        TimeUnit.NANOSECONDS)
                .description("Forces of the log to the disk")
                .tags(tags)
                .register(registry));
        meters.add(gauge("disk.used", "The size of the store's files", s -> (double) s.diskBytes())
                .baseUnit(BaseUnits.BYTES)
                .register(registry));
        meters.add(gauge("segments", "Log segments", StoreStatus::segments).register(registry));
        meters.add(gauge("held", "Messages scheduled, prepared, retrying, parked or dead", s -> (double) s.held())
                .register(registry));
        meters.add(gauge("scheduled", "Messages that wait for their due time", s -> (double) s.scheduled())
                .register(registry));
        meters.add(gauge("prepared", "Messages that wait for a transaction", s -> (double) s.prepared())
                .register(registry));
        meters.add(
                gauge("deduplication.ids", "De-duplication ids that are remembered", s -> (double) s.deduplicationIds())
                        .register(registry));
        for (Health state : Health.values()) {
            meters.add(gauge("health", "1 for the state that the store is in", s -> s.health() == state ? 1 : 0)
                    .tag("state", state.name().toLowerCase(Locale.ROOT))
                    .register(registry));
        }
        SurveyedMeters groups = SurveyedMeters.bind(admin, registry, tags);
        removals.add(() -> {
            meters.forEach(registry::remove);
            groups.close();
        });
    }

    /** Removes the meters from every registry, so that a reopened store can be bound. It can be repeated. */
    @Override
    public void close() {
        for (Runnable removal = removals.poll(); removal != null; removal = removals.poll()) {
            removal.run();
        }
    }

    /** A registry holds counters weakly, so the gauges keep this object alive for them. */
    private Gauge.Builder<PocketMQMetrics> gauge(String name, String meaning, ToDoubleFunction<StoreStatus> figure) {
        return Gauge.builder("pocketmq." + name, this, m -> m.refresh() ? figure.applyAsDouble(m.last) : Double.NaN)
                .description(meaning)
                .tags(tags)
                .strongReference(true);
    }

    private StoreStatus latest() {
        refresh();
        return last;
    }

    /** Returns false if the store is closed. */
    private boolean refresh() {
        try {
            last = admin.status();
            return true;
        } catch (IllegalStateException closed) {
            return false;
        }
    }
}
