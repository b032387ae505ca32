package io.pocketmq.internal.cli.options;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.disk.MemoryDisk;
import io.pocketmq.internal.disk.SocketFile;
import io.pocketmq.internal.disk.StoreDirectory;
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
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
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
            checkOwner(directory);
            try {
                Disk disk = MappedDisk.openForWriting(directory);
                return new OpenStore(directory, Engine.open(disk, StoreConfig.stored(), new ThreadRunner(clock)));
            } catch (StoreLockedException e) {
                throw new PocketMQException(
                        "The store in " + directory.toAbsolutePath() + " is already open in another process"
                                + StoreDirectory.lastWriterIfRunning(directory).stream()
                                        .mapToObj(pid -> " (pid " + pid + ")")
                                        .findAny()
                                        .orElse("")
                                + ". It serves no admin socket: to change a store"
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
        if (admin().recovery().cleanStop()) {
            return "The store is stopped: no application has it open.";
        }
        OptionalLong writer = StoreDirectory.lastWriterIfRunning(directory);
        if (writer.isEmpty()) {
            return "The store was not closed, and its process cannot be found: the application was killed or runs in"
                    + " another container, or this is a backup. Members cannot be seen.";
        }
        return "The store is open in process " + writer.getAsLong() + ", but members cannot be seen: "
                + (new SocketFile(directory).isOutOfReach()
                        ? "only the user who runs it may use its admin socket."
                        : "no admin socket answers. The application serves one with PocketMQ.builder().adminSocket().");
    }

    /** Refuses to write files that the store's own application could not open. */
    static void checkOwner(Path directory) {
        StoreDirectory.otherOwner(directory).ifPresent(owner -> {
            throw new NotPermittedException(directory.toAbsolutePath() + " belongs to the user " + owner
                    + ", who could not open the files that this command would write. Run it as that user, as with sudo -u "
                    + Text.shellWord(owner.matches("\\d+") ? "#" + owner : owner));
        });
    }

    public Optional<GroupInfo> findGroup(String group) {
        return admin().groups().stream()
                .filter(info -> info.name().equals(group))
                .findAny();
    }

    /** Returns a group's lag in the queues of one topic. */
    public List<QueueLag> lag(String group, String topic) {
        return admin().lag(group).queues().stream()
                .filter(queue -> queue.queue().topic().equals(topic))
                .toList();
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

    public boolean hasHadMessages(String topic) {
        return queues(topic).stream().anyMatch(queue -> store().maxOffset(queue) > 0);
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
