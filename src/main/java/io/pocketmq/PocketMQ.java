package io.pocketmq;

import io.pocketmq.admin.Admin;
import io.pocketmq.admin.SalvageReport;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.HandleHook;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.error.UnsupportedFormatException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.check.Salvage;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.disk.MemoryDisk;
import io.pocketmq.internal.disk.SocketFile;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.engine.Preloader;
import io.pocketmq.internal.member.ConsumerSettings;
import io.pocketmq.internal.remote.AdminServer;
import io.pocketmq.internal.remote.Controls;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Modules;
import io.pocketmq.internal.run.PlatformThreads;
import io.pocketmq.internal.run.ThreadRunner;
import io.pocketmq.internal.run.Threads;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.SendHook;
import io.pocketmq.store.Durability;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.OffsetStore;
import io.pocketmq.store.Retention;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A message store in this JVM. Open one for a directory, share it among threads, and close it when the application
 * stops. It starts a few daemon threads besides the consumers' workers, and opens no port by itself. After close,
 * whatever reads, writes or consumes throws {@link IllegalStateException}.
 */
public final class PocketMQ implements Broker {
    static {
        Modules.readClassPath();
    }

    private final Engine engine;
    private final @Nullable AdminServer adminServer;

    PocketMQ(Engine engine) {
        this(engine, null);
    }

    private PocketMQ(Engine engine, @Nullable AdminServer adminServer) {
        this.engine = engine;
        this.adminServer = adminServer;
    }

    /** Opens the store in a directory with the default settings, as {@link Builder#open()} does. */
    public static PocketMQ open(Path directory) {
        return builder().directory(directory).open();
    }

    /** Opens a new store on the heap. It is the same engine, within a budget of 256 MiB or a quarter of the heap. */
    public static PocketMQ inMemory() {
        return builder().open();
    }

    /**
     * Writes what can be read of a damaged, stopped store into a new one, and leaves the damaged one as it is. Messages
     * keep their ids, times and order. Each queue is numbered from 0 again, and the groups' offsets move to match.
     *
     * @throws IllegalArgumentException if {@code from} has no log, or {@code to} exists and is not empty
     * @throws StorageException if either directory cannot be used
     */
    public static SalvageReport salvage(Path from, Path to) {
        return Salvage.run(from, to);
    }

    /** Starts to describe a store. */
    public static Builder builder() {
        return new Builder();
    }

    @Override
    public Producer producer() {
        return engine.producer();
    }

    @Override
    public ConsumerBuilder consumer(String group) {
        return engine.consumer(group);
    }

    /**
     * Calls a handler with each message that is sent to a topic from now on, one at a time and in the order of sending, until the result is closed.
     * Nothing is kept for the subscriber: a message whose handler fails is logged and passed over.
     *
     * @throws IllegalArgumentException if the name is not a valid topic name
     */
    public PushConsumer subscribe(String topic, MessageHandler handler) {
        return engine.subscribe(topic, handler);
    }

    /** Does what {@link #subscribe(String, MessageHandler)} does, for the messages that pass a filter. */
    public PushConsumer subscribe(String topic, MessageFilter filter, MessageHandler handler) {
        return engine.subscribe(topic, filter, handler);
    }

    /** Returns the queues themselves. */
    public MessageStore store() {
        return engine.store();
    }

    /** Returns the groups' offsets. */
    public OffsetStore offsets() {
        return engine.offsets();
    }

    /** Returns the operator's calls. */
    public Admin admin() {
        return engine.admin();
    }

    /**
     * Closes the consumers, waiting up to the {@linkplain Builder#closeTimeout close timeout} for running handlers; forces everything to the disk; and releases
     * every thread, mapping and file. It can be repeated, and called from a handler.
     *
     * @throws OutcomeUnknownException if the disk did not confirm the last writes; the store is closed all the same
     */
    @Override
    public void close() {
        if (adminServer != null) {
            adminServer.close();
        }
        engine.close();
    }

    /** The settings of a store. Not thread-safe. A bad value is an {@link IllegalArgumentException} at once. */
    public static final class Builder {
        StoreConfig config = StoreConfig.DEFAULTS;

        @Nullable
        Path directory;

        @Nullable
        InstantSource clock;

        /** Hears of each {@link Error} that the user's code throws. Only the JUnit extension sets it, by this name. */
        @Nullable
        Consumer<Error> errorListener;

        private boolean adminSocket;
        private long closeNanos = ConsumerSettings.DEFAULT_CLOSE_NANOS;
        private @Nullable ThreadFactory threadFactory;
        private @Nullable SendHook sendHook;
        private @Nullable HandleHook handleHook;

        Builder() {}

        /**
         * Sets the directory, which is created if need be. Without one the store is in memory, and whatever its
         * durability, nothing outlives it.
         */
        public Builder directory(Path path) {
            directory = Checks.present("directory", path);
            return this;
        }

        /** Sets when a send returns. The default is {@link Durability#ASYNC}. */
        public Builder durability(Durability durability) {
            return with(config.withDurability(durability));
        }

        /** Sets the size of new log files, from 4 KiB to 1 GiB, and at most a thirty-second of a budget. The default is 64 MiB. */
        public Builder segmentBytes(long bytes) {
            return with(config.withSegmentBytes(bytes));
        }

        /** Sets how long messages are kept, and in how much space. The default is 72 hours, with no budget. */
        public Builder retention(Retention retention) {
            return with(config.withRetention(retention));
        }

        /** Sets the largest body, up to 64 MiB, and at most an eighth of a budget. The default is 4 MiB. */
        public Builder maxBodyBytes(int bytes) {
            return with(config.withMaxBodyBytes(bytes));
        }

        /**
         * Sets the cap on scheduled, prepared, retrying, parked and dead messages together; the default is 5 million. At the
         * cap, sends that would add one are refused. If scheduled and prepared messages fill it, groups may hold an eighth
         * more. Past that, a queue waits when one of its messages has to be held, unless its group holds nothing of that queue. The last sixteenth is closed to the groups that hold the most.
         */
        public Builder maxHeldMessages(int messages) {
            return with(config.withMaxHeldMessages(messages));
        }

        /**
         * Sets how long a de-duplication id is remembered after its first send, up to 10 years. The default is 10 minutes.
         */
        public Builder deduplicationWindow(Duration window) {
            return with(config.withDeduplicationWindow(window));
        }

        /**
         * Sets the cap on remembered de-duplication ids, each of which takes up to 64 bytes of heap. At the cap, sends with a new
         * id are refused until older ids have left the window. The default is 10 million, or as many as fit in an eighth of the
         * heap if that is less. Under a byte budget it is at most one for each KiB.
         */
        public Builder maxDeduplicationIds(int ids) {
            return with(config.withMaxDeduplicationIds(ids));
        }

        /**
         * Sets how long a producer's send waits for room, before it throws {@link io.pocketmq.error.StoreFullException}. It
         * waits for a byte budget, a topic's quota, a full disk, and the caps on held messages and de-duplication ids. An
         * interrupt ends the wait with that exception, and leaves the thread's flag set. Closing the store ends it with
         * {@link IllegalStateException}. The default is zero.
         */
        public Builder waitForRoom(Duration timeout) {
            return with(config.withWaitForRoom(timeout));
        }

        /** Sets whether a first send creates its topic, with 4 queues. By default it does. */
        public Builder autoCreateTopics(boolean create) {
            return with(config.withAutoCreateTopics(create));
        }

        /** Sets the wall clock, which stamps messages and decides when they are due or expired. */
        public Builder clock(InstantSource source) {
            clock = Checks.present("clock", source);
            return this;
        }

        /**
         * Sets how long closing the store or a consumer waits for running handlers and callbacks, before it abandons
         * them. The default is five seconds.
         */
        public Builder closeTimeout(Duration timeout) {
            closeNanos = Checks.timeoutNanos("close timeout", timeout);
            return this;
        }

        /**
         * Sets what makes the store's threads: its workers, its background threads and its admin socket's. They keep the
         * name, priority and daemon status that the factory gives them. By default they are daemon threads.
         *
         * <p>If the factory makes virtual threads, they run only handlers that have been seen to block. The store uses
         * platform daemon threads for all else, since handlers that compute can keep every virtual thread from running.
         */
        public Builder threadFactory(ThreadFactory factory) {
            threadFactory = Checks.present("thread factory", factory);
            return this;
        }

        /** Sets what runs around each send by a producer or a handler. {@link SendHook#andThen} chains several. */
        public Builder sendHook(SendHook hook) {
            sendHook = Checks.present("send hook", hook);
            return this;
        }

        /** Sets what runs around each handler call. {@link HandleHook#andThen} chains several. */
        public Builder handleHook(HandleHook hook) {
            handleHook = Checks.present("handle hook", hook);
            return this;
        }

        /**
         * Lets {@code mqadmin} change the store while it runs, and see its members. It serves a Unix domain socket, {@code
         * admin/socket} in the store's directory, which only this process's user can reach; no port is opened. That takes
         * one more daemon thread, and one for each connected command.
         */
        public Builder adminSocket() {
            adminSocket = true;
            return this;
        }

        private Builder with(StoreConfig changed) {
            config = changed;
            return this;
        }

        ConsumerSettings consumerSettings() {
            return new ConsumerSettings(sendHook, handleHook, new AtomicBoolean(), closeNanos);
        }

        /**
         * Opens the store, creating or recovering it as needed.
         *
         * @throws StoreLockedException if it is already open, in this process or another
         * @throws CorruptStoreException if data that was safely stored is damaged
         * @throws UnsupportedFormatException if a newer version wrote it
         * @throws StorageException if its files cannot be used, or its admin socket cannot be made
         * @throws IllegalStateException if it has an admin socket and no directory
         */
        public PocketMQ open() {
            if (adminSocket && directory == null) {
                throw new IllegalStateException("An admin socket needs a directory, and this store is in memory");
            }
            Threads threads = threadFactory == null ? Threads.own() : Threads.of(threadFactory);
            ThreadRunner runner =
                    clock == null ? ThreadRunner.onSystemClock(threads) : new ThreadRunner(clock, threads);
            runner.reportErrorsTo(errorListener);
            if (threadFactory == null) {
                Preloader.start(runner);
            }
            ConsumerSettings consuming = consumerSettings();
            if (directory == null) {
                return new PocketMQ(Engine.open(new MemoryDisk(), config.forMemory(), runner, consuming));
            }
            Engine engine = Engine.open(
                    MappedDisk.openForWriting(directory, new PlatformThreads(threads)), config, runner, consuming);
            return adminSocket ? serve(engine, directory, new PlatformThreads(threads)) : new PocketMQ(engine);
        }

        private static PocketMQ serve(Engine engine, Path directory, Threads threads) {
            try {
                Controls controls = new Controls(engine.admin(), engine.store(), engine.offsets(), engine.producer());
                return new PocketMQ(engine, AdminServer.start(directory, controls, threads));
            } catch (RuntimeException | Error e) {
                if (e instanceof StorageException && SocketFile.isOptional(directory)) {
                    new LazyLogger(PocketMQ.class)
                            .warn(
                                    "{}. mqadmin can read the store, but cannot change it while it is open",
                                    e.getMessage());
                    return new PocketMQ(engine);
                }
                engine.close();
                throw e;
            }
        }
    }
}
