package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.START;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertIntact;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.remote.AdminClient;
import io.pocketmq.internal.run.ThreadRunner;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.platform.UnixSockets;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/**
 * A store whose files others have open. On Windows an open file cannot be deleted or renamed unless its opener allows that,
 * and a {@link RandomAccessFile} does not, so one plays a virus scanner here. Most of these tests also run elsewhere.
 */
class SharedFilesTest {
    private static final int SEGMENT = 8 << 10;

    /** Each message of this length has a segment to itself. */
    private static final int LARGE = 5000;

    private static final String TRASH = ".pocketmq-trash";

    private final AtomicReference<Instant> now = new AtomicReference<>(START);

    @TempDir
    Path directory;

    @Test
    void aPausedReaderHoldsUpNeitherSendsNorRetention() {
        try (PocketMQ mq = withBudget()) {
            sendAndFinish(mq, 3);
            mq.store().flush();
            List<Path> segments = StoreFolder.in(directory, ".log");
            try (Engine reader = Engine.read(MappedDisk.openForReading(directory))) {
                // The reader stands still in its callback, as mqadmin printMsg does when its output is not read.
                reader.store().read(QUEUE, 0, 1, TagFilter.all(), message -> {
                    sendAndFinish(mq, 200);
                    assertThat(segments.get(0)).doesNotExist();
                    assertIntact(0, message.body());
                });
            }
            assertThat(mq.store().minOffset(QUEUE)).isPositive();
            // Retention may still be moving the first offset.
            eventually()
                    .untilAsserted(
                            () -> assertHolds(mq.store(), QUEUE, mq.store().minOffset(QUEUE), 203));
            assertSound(mq);
            eventually().until(() -> StoreFolder.in(directory, TRASH).isEmpty());
        }
    }

    @Test
    void aReaderWithEveryFileOpenHoldsUpNeitherSendsNorARestart() {
        List<DiskFile> held = new ArrayList<>();
        try (Disk reader = MappedDisk.openForReading(directory)) {
            try (PocketMQ mq = withBudget()) {
                sendAndFinish(mq, 3);
            }
            for (Path file : StoreFolder.in(directory)) {
                held.add(reader.open(directory.relativize(file).toString().replace('\\', '/')));
            }
            try (PocketMQ mq = withBudget()) {
                sendAndFinish(mq, 200);
                assertThat(mq.store().minOffset(QUEUE)).isGreaterThan(3);
                assertSound(mq);
            }
        } finally {
            held.forEach(DiskFile::close);
        }
    }

    @Test
    void aDeleteWaitsForAScannerToLetGo() throws Exception {
        try (Disk disk = MappedDisk.openForWriting(directory)) {
            Files.writeString(directory.resolve("a"), "old");
            whileScanned("a", () -> disk.delete("a"));
            assertThat(StoreFolder.in(directory)).isEmpty();
        }
    }

    @Test
    void aRenameWaitsForAScannerOfEitherFileToLetGo() throws Exception {
        try (Disk disk = MappedDisk.openForWriting(directory)) {
            for (String scanned : List.of("a.tmp", "a")) {
                Files.writeString(directory.resolve("a"), "old");
                Files.writeString(directory.resolve("a.tmp"), "new");
                whileScanned(scanned, () -> disk.rename("a.tmp", "a"));
                assertThat(disk.list("")).containsExactly("a");
                assertThat(directory.resolve("a")).hasContent("new");
            }
        }
    }

    @Test
    void anInterruptNeitherEndsTheWaitNorIsLost() throws Exception {
        try (Disk disk = MappedDisk.openForWriting(directory)) {
            Files.writeString(directory.resolve("a"), "old");
            whileScanned("a", () -> {
                Thread.currentThread().interrupt();
                disk.delete("a");
                assertThat(Thread.interrupted()).isTrue();
            });
            assertThat(disk.list("")).isEmpty();
        }
    }

    @Test
    @EnabledOnOs(value = OS.WINDOWS, disabledReason = "elsewhere an open file can be deleted")
    void aDeleteThatIsKeptWaitingNamesTheFileAndHarmsNoHandle() throws IOException {
        Path path = directory.resolve("a");
        try (Disk disk = MappedDisk.openForWriting(directory);
                DiskFile file = disk.create("a")) {
            file.write(0, new byte[] {'x'}, 0, 1);
            try (RandomAccessFile scanner = new RandomAccessFile(path.toFile(), "r")) {
                assertThatThrownBy(() -> disk.delete("a"))
                        .isInstanceOf(StorageException.class)
                        .hasMessageContaining("Cannot delete " + path);
            }
            file.write(1, new byte[] {'y'}, 0, 1);
            assertThat(path).hasContent("xy");
        }
    }

    @Test
    void sendsGoOnWhileAScannerKeepsAnExpiredSegmentWhichIsDeletedAfterwards() throws IOException {
        AtomicBoolean refused = new AtomicBoolean();
        Disk disk = notingRefusedDeletes(MappedDisk.openForWriting(directory), refused);
        StoreConfig config =
                StoreConfig.DEFAULTS.withSegmentBytes(SEGMENT).withRetention(Retention.ofAge(Duration.ofHours(1)));
        try (Engine mq = Engine.open(disk, config, new ThreadRunner(now::get))) {
            fill(mq.store(), QUEUE, 5, LARGE);
            mq.offsets().commit("billing", QUEUE, 5);
            Path oldest = StoreFolder.in(directory, ".log").get(0);
            try (RandomAccessFile scanner = new RandomAccessFile(oldest.toFile(), "r")) {
                now.set(START.plus(Duration.ofHours(2)));
                fill(mq.store(), QUEUE, 1, LARGE);
                eventually().until(() -> refused.get() || Files.notExists(oldest));
                assertThat(refused.get()).isEqualTo(OS.WINDOWS.isCurrentOs());
                fill(mq.store(), QUEUE, 20, LARGE);
            }
            eventually().until(() -> Files.notExists(oldest) && mq.store().minOffset(QUEUE) == 5);
            assertHolds(mq.store(), QUEUE, 5, 26);
            assertThat(mq.admin().status().reason()).isEmpty();
            assertThat(mq.admin().verify().problems()).isEmpty();
        }
    }

    @Test
    void aDeletedFileThatIsStillInUseFreesItsNameAtOnceAndItsSpaceLater() {
        try (Disk disk = MappedDisk.openForWriting(directory)) {
            try (DiskFile file = disk.create("a")) {
                file.zero(0, 8);
                try (Mapping mapping = file.map(8)) {
                    disk.delete("a");
                    assertThat(disk.list("")).isEmpty();
                    assertThat(StoreFolder.in(directory, TRASH)).hasSize(OS.WINDOWS.isCurrentOs() ? 1 : 0);
                    disk.create("a").close();
                }
            }
            disk.checkOwnership();
            assertThat(StoreFolder.in(directory)).containsExactly(directory.resolve("a"));
        }
    }

    @Test
    void trashThatACrashLeftIsIgnoredByAReaderAndRemovedByTheNextWriter() throws IOException {
        try (PocketMQ mq = at(directory, SEGMENT).open()) {
            fill(mq.store(), QUEUE, 3, LARGE);
        }
        List<String> folders = List.of("", "log", "index", "checkpoint", "keys");
        for (String folder : folders) {
            Files.writeString(directory.resolve(folder).resolve("1f" + TRASH), "old");
        }
        try (Engine reader = Engine.read(MappedDisk.openForReading(directory))) {
            assertHolds(reader.store(), QUEUE, 0, 3);
        }
        assertThat(StoreFolder.in(directory, TRASH)).hasSameSizeAs(folders);
        try (PocketMQ mq = at(directory, SEGMENT).open()) {
            assertSound(mq);
        }
        assertThat(StoreFolder.in(directory, TRASH)).isEmpty();
    }

    @Test
    @EnabledOnOs(value = OS.WINDOWS, disabledReason = "elsewhere names differ by case")
    void aSecondWriterIsRefusedInAnyCaseOfTheNameAndByAnyProcess() throws Exception {
        try (PocketMQ mq = PocketMQ.open(directory.resolve("Store & co"))) {
            Path shouted = directory.resolve("STORE & CO");
            assertThatThrownBy(() -> PocketMQ.open(shouted))
                    .isInstanceOf(StoreLockedException.class)
                    .hasMessageContaining("this process");
            try (ChildJvm child = ChildJvm.start(DirectoryTest.class, "printRefusal", shouted)) {
                assertThat(child.succeed())
                        .contains("another process (pid "
                                + ProcessHandle.current().pid() + ")");
            }
            assertThatThrownBy(() -> Files.delete(shouted.resolve("lock"))).isInstanceOf(IOException.class);
            fill(mq.store(), QUEUE, 1, 10);
            assertSound(mq);
        }
    }

    @Test
    void askingForTheAdminSocketOpensTheStoreWhetherOrNotTheSystemHasOne() throws Exception {
        try (ChildJvm child = ChildJvm.start(
                SharedFilesTest.class, "serve", directory, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")) {
            String output = child.succeed();
            if (UnixSockets.exist()) {
                assertThat(output).contains("served: true").doesNotContain("Could not serve");
            } else {
                assertThat(output)
                        .contains("served: false", "WARN", "Could not serve the admin socket", "mqadmin can read");
            }
        }
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertHolds(mq.store(), QUEUE, 0, 1);
        }
    }

    static void serve(Path directory) {
        try (PocketMQ mq = PocketMQ.builder().directory(directory).adminSocket().open()) {
            fill(mq.store(), QUEUE, 1, 10);
            Optional<AdminClient> client = AdminClient.connect(directory, Stores.PATIENCE);
            System.out.println("served: " + client.isPresent());
            client.ifPresent(AdminClient::close);
        }
    }

    /** Opens a store so small that sends go on only if its files are really deleted. */
    private PocketMQ withBudget() {
        return at(directory, 256 << 10)
                .retention(Retention.ofAge(Duration.ofDays(3)).withMaxBytes(8 << 20))
                .open();
    }

    private static void sendAndFinish(PocketMQ mq, int count) {
        for (int i = 0; i < count; i++) {
            fill(mq.store(), QUEUE, 1, 100_000);
            mq.offsets().commit("billing", QUEUE, mq.store().maxOffset(QUEUE));
        }
    }

    private static Disk notingRefusedDeletes(Disk disk, AtomicBoolean refused) {
        InvocationHandler handler = (proxy, method, arguments) -> {
            try {
                return method.invoke(disk, arguments);
            } catch (InvocationTargetException e) {
                refused.compareAndSet(false, method.getName().equals("delete"));
                throw e.getCause();
            }
        };
        return (Disk) Proxy.newProxyInstance(Disk.class.getClassLoader(), new Class<?>[] {Disk.class}, handler);
    }

    /** Holds a file until a change has either ended or begun to wait, and then expects the change to succeed. */
    private void whileScanned(String name, Runnable change) throws Exception {
        Background changing;
        try (RandomAccessFile scanner =
                new RandomAccessFile(directory.resolve(name).toFile(), "r")) {
            Background started = Background.run(change);
            eventually()
                    .until(() -> started.task().isDone() || started.thread().getState() == Thread.State.TIMED_WAITING);
            assertThat(started.task().isDone())
                    .as("done while the file is held")
                    .isEqualTo(!OS.WINDOWS.isCurrentOs());
            changing = started;
        }
        changing.join();
    }
}
