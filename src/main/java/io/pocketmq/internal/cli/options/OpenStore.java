package io.pocketmq.internal.cli.options;

import io.pocketmq.admin.TopicInfo;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.disk.MemoryDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.remote.AdminClient;
import io.pocketmq.internal.remote.Controls;
import io.pocketmq.internal.remote.Host;
import io.pocketmq.internal.run.ThreadRunner;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.Producer;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.OffsetStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A store that a command works on: through its host's socket, as a snapshot of its files, or opened for writing. */
public final class OpenStore implements AutoCloseable {
    private static final Duration GREETING_TIMEOUT = Duration.ofSeconds(10);

    private final Path directory;
    private final Controls controls;
    private final @Nullable Host host;
    private final Runnable closer;

    private OpenStore(Path directory, Controls controls, @Nullable Host host, Runnable closer) {
        this.directory = directory;
        this.controls = controls;
        this.host = host;
        this.closer = closer;
    }

    private OpenStore(Path directory, Engine engine) {
        this(
                directory,
                new Controls(engine.admin(), engine.store(), engine.offsets(), engine.producer()),
                null,
                engine::close);
    }

    public static boolean isStore(Path directory) {
        return Files.isRegularFile(directory.resolve("mark"));
    }

    /** Connects to the application that has the store open, if it serves the socket. */
    public static Optional<OpenStore> toHost(Path directory) {
        return AdminClient.connect(directory, GREETING_TIMEOUT)
                .map(client -> new OpenStore(directory, client.controls(), client.host(), client::close));
    }

    /** Reads the files as they are now, with no lock. Changes are accepted, and stay in memory. */
    public static OpenStore toSnapshot(Path directory) {
        return new OpenStore(directory, Engine.read(MappedDisk.openForReading(directory)));
    }

    /** Stands in for a store that does not exist yet. Changes stay in memory. */
    public static OpenStore toEmptyStore(Path directory, Instant now) {
        return new OpenStore(directory, Engine.open(new MemoryDisk(), StoreConfig.DEFAULTS, new VirtualRunner(now)));
    }

    /** Goes through the socket if it is served, and otherwise takes the store's lock. */
    public static OpenStore forChanges(Path directory, InstantSource clock) {
        return toHost(directory).orElseGet(() -> {
            try {
                Disk disk = MappedDisk.openForWriting(directory);
                return new OpenStore(directory, Engine.open(disk, StoreConfig.stored(), new ThreadRunner(clock)));
            } catch (StoreLockedException e) {
                // The library's advice to share the instance is for programs, so only who holds it is kept.
                throw new PocketMQException(
                        String.valueOf(e.getMessage()).replaceFirst(" A directory has one writer.*", "")
                                + " It serves no admin socket: to change a store"
                                + " while it runs, have the application open it with PocketMQ.builder().adminSocket()."
                                + " Reading commands work without one.",
                        e);
            }
        });
    }

    public Operator admin() {
        return controls.admin();
    }

    public MessageStore store() {
        return controls.store();
    }

    public OffsetStore offsets() {
        return controls.offsets();
    }

    public Producer producer() {
        return controls.producer();
    }

    /** Returns the application, if this goes through its socket. Members and their rates are known only then. */
    public Optional<Host> host() {
        return Optional.ofNullable(host);
    }

    public boolean isLive() {
        return host != null;
    }

    /** Says why members are not known. */
    public String whyNotLive() {
        return admin().recovery().cleanStop()
                ? "The store is stopped: no application has it open."
                : "No admin socket answers: the application was killed, or runs without"
                        + " PocketMQ.builder().adminSocket(), so members cannot be seen.";
    }

    public Path directory() {
        return directory;
    }

    /** Returns what stands in the columns for a cluster or a broker: the directory's name, as one word. */
    public String name() {
        return Objects.toString(directory.toAbsolutePath().normalize().getFileName(), "store")
                .replaceAll("\\s", "_");
    }

    public Optional<TopicInfo> findTopic(String topic) {
        return admin().topics().stream()
                .filter(info -> info.name().equals(topic))
                .findAny();
    }

    public TopicInfo topic(String topic) {
        return findTopic(topic)
                .orElseThrow(() -> new UnknownTopicException(
                        "The topic " + Checks.quote(topic) + " does not exist: topicList shows those that do"));
    }

    /** Returns every queue of a topic, even those that are no longer read or written: they may hold messages. */
    public List<MessageQueue> queues(String topic) {
        return IntStream.range(0, admin().queueCount(topic))
                .mapToObj(id -> new MessageQueue(topic, id))
                .toList();
    }

    /** Returns when the message before an offset was stored, or null if there is none or it cannot be read. */
    @Nullable
    public Instant timeBefore(MessageQueue queue, long offset) {
        try {
            return offset <= 0
                    ? null
                    : admin().findByOffset(queue, offset - 1)
                            .map(StoredMessage::storedAt)
                            .orElse(null);
        } catch (NotPermittedException e) {
            return null;
        }
    }

    @Override
    public void close() {
        closer.run();
    }
}
