package io.pocketmq.internal.engine;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.admin.LocalAdmin;
import io.pocketmq.internal.admin.LocalOffsetStore;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.disk.OverlayDisk;
import io.pocketmq.internal.member.ConsumerSettings;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.produce.Backpressure;
import io.pocketmq.internal.produce.Deduplicator;
import io.pocketmq.internal.produce.GuardedProducer;
import io.pocketmq.internal.produce.HookedProducer;
import io.pocketmq.internal.produce.LocalMessageStore;
import io.pocketmq.internal.produce.LocalProducer;
import io.pocketmq.internal.produce.MessageStager;
import io.pocketmq.internal.produce.SendWatch;
import io.pocketmq.internal.produce.Sender;
import io.pocketmq.internal.produce.Timers;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.produce.TransactionManager;
import io.pocketmq.internal.run.Heap;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.ThreadRunner;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.internal.store.StoreLifecycle;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.SendHook;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.OffsetStore;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** One open store with its producer, consumers and admin. It owns its disk and its runner. Thread-safe. */
public final class Engine implements AutoCloseable {
    /** How long a second caller of close waits for the first: its wait for handlers, and this much more. */
    private static final long CLOSE_WAIT_NANOS = TimeUnit.SECONDS.toNanos(5);

    private final Store store;
    private final Consumers consumers;
    private final Backpressure room;
    private final Producer producer;
    private final MessageStore messages;
    private final OffsetStore offsets;
    private final Supplier<Operator> newAdmin;
    private final Supplier<EngineParts> parts;

    /** What closes first when the store does. */
    private final Set<AutoCloseable> dependents = new CopyOnWriteArraySet<>();

    private final List<Disk> disks;
    private final boolean inspecting;
    private final long closeNanos;
    private final AtomicReference<@Nullable Thread> closer = new AtomicReference<>();
    private final CountDownLatch closed = new CountDownLatch(1);
    // Made now, since a close may find the heap full.
    private final Runnable closeStore;
    private final Runnable releaseAll;
    private final Runnable releaseRest = this::releaseRest;

    private volatile @Nullable Operator admin;

    private Engine(Store store, ConsumerSettings settings, List<Disk> disks, boolean inspecting) {
        this.store = store;
        this.closeStore = () -> StoreLifecycle.close(store);
        this.releaseAll = () -> {
            StoreLifecycle.abandon(store);
            releaseRest();
        };
        this.disks = disks;
        this.inspecting = inspecting;
        this.closeNanos = settings.closeNanos();
        Topics topics = new Topics(store);
        Deduplicator ids = new Deduplicator(store);
        Backpressure waits = new Backpressure(store);
        MessageStager stager = new MessageStager(store, topics, ids);
        Sender sender = new Sender(store, topics, stager);
        Timers timers = new Timers(store, stager);
        TransactionManager transactions = new TransactionManager(store, topics, stager);
        Consumers groups = new Consumers(store, topics, stager, transactions, settings);
        SendWatch sends = new SendWatch();
        Producer plain = new LocalProducer(store, sender, waits, timers, transactions, sends);
        SendHook hook = settings.sendHook();
        this.consumers = groups;
        this.room = waits;
        GuardedProducer guarded = new GuardedProducer(store, hook == null ? plain : new HookedProducer(plain, hook));
        this.producer = guarded;
        this.messages = new LocalMessageStore(store, topics, sender, waits, guarded);
        this.offsets = new LocalOffsetStore(store, topics, groups);
        this.newAdmin = () -> new LocalAdmin(store, topics, groups, timers, transactions, sends);
        this.parts = () -> {
            // A send that waited for room would hold up its connection, and with it the commit that makes the room.
            Producer eager = new LocalProducer(store, sender, Backpressure.none(store), timers, transactions, sends);
            return new EngineParts(
                    store,
                    new GuardedProducer(store, hook == null ? eager : new HookedProducer(eager, hook)),
                    sender,
                    transactions,
                    groups,
                    admin());
        };
        store.listen(new Store.Listener() {
            @Override
            public void stateChanged() {
                groups.wakeAll();
                waits.stateChanged();
                ids.stateChanged();
            }

            @Override
            public void timerDue(long epochMillis) {
                timers.dueAt(epochMillis);
            }
        });
    }

    public static Engine open(Disk disk, StoreConfig config, Runner runner) {
        return open(disk, config, runner, ConsumerSettings.defaults());
    }

    /** Opens the store on a disk, or creates it. If that fails, the disk is closed and the runner stopped. */
    public static Engine open(Disk disk, StoreConfig config, Runner runner, ConsumerSettings settings) {
        return open(List.of(disk), config, runner, settings, false);
    }

    /**
     * Opens a store as it is now, stopped or live, without a lock, a thread or a change to any file. Changes are accepted,
     * and kept in memory.
     *
     * @throws MissingFileException if a live writer removed a file meanwhile: start again
     */
    public static Engine read(Disk disk) {
        return open(
                List.of(new OverlayDisk(disk), disk),
                StoreConfig.stored(),
                new VirtualRunner(ThreadRunner.onSystemClock().now()),
                ConsumerSettings.defaults(),
                true);
    }

    private static Engine open(
            List<Disk> disks, StoreConfig config, Runner runner, ConsumerSettings settings, boolean inspecting) {
        Engine engine = null;
        try {
            engine = new Engine(
                    StoreLifecycle.open(disks.get(0), config, runner, inspecting), settings, disks, inspecting);
            return engine;
        } finally {
            if (engine == null) {
                runner.stop();
                disks.forEach(Disk::close);
            }
        }
    }

    public Producer producer() {
        return producer;
    }

    public ConsumerBuilder consumer(String group) {
        return consumers.builder(group);
    }

    public PushConsumer subscribe(String topic, MessageHandler handler) {
        return subscribe(topic, TagFilter.all(), handler);
    }

    public PushConsumer subscribe(String topic, MessageFilter filter, MessageHandler handler) {
        return consumers.subscribe(topic, filter, handler);
    }

    public MessageStore store() {
        return messages;
    }

    public OffsetStore offsets() {
        return offsets;
    }

    /** Returns the admin, which is made on first use so that its classes do not slow an open. It has no state. */
    public Operator admin() {
        Operator current = admin;
        if (current == null) {
            current = newAdmin.get();
            admin = current;
        }
        return current;
    }

    public EngineParts parts() {
        return parts.get();
    }

    /** Returns the things that must close before the store does, to be added to or removed from. */
    public Set<AutoCloseable> dependents() {
        return dependents;
    }

    @Override
    public void close() {
        if (inspecting) {
            abandon();
        } else if (closer.compareAndSet(null, Thread.currentThread())) {
            try {
                if (!dependents.isEmpty()) {
                    CloseHelper.quietCloseAll(dependents);
                }
                room.close();
                consumers.close();
                StoreLifecycle.anchorRetries(store);
            } finally {
                finish(closeStore);
            }
        } else if (closed.getCount() > 0 && closer.get() != Thread.currentThread() && !consumers.excuseCaller()) {
            awaitClosed();
        }
    }

    /** Stops with no further write, as a killed process would. */
    public void abandon() {
        closer.compareAndSet(null, Thread.currentThread());
        finish(() -> StoreLifecycle.abandon(store));
    }

    /** Gives up the threads and the directory, and waits for memory to do so if need be. */
    private void finish(Runnable first) {
        boolean released = false;
        try {
            first.run();
            released = true;
        } finally {
            Heap.insist(released ? releaseRest : releaseAll);
        }
    }

    private void releaseRest() {
        try {
            room.close();
        } finally {
            store.runner().stop();
            disks.forEach(Disk::close);
            closed.countDown();
        }
    }

    private void awaitClosed() {
        boolean interrupted = Thread.interrupted();
        try {
            closed.await(closeNanos + CLOSE_WAIT_NANOS, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            interrupted = true;
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
