package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Health;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.Receiver;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.store.Durability;
import java.io.IOException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What an open store does when somebody else deletes, moves or replaces its files. */
@DisabledOnOs(value = OS.WINDOWS, disabledReason = "Windows does not let an open store's files be deleted or moved")
class LostDirectoryTest {
    @TempDir
    Path root;

    private Path directory;

    @BeforeEach
    void chooseDirectory() {
        directory = root.resolve("parent/store");
    }

    private PocketMQ open(Durability durability) {
        PocketMQ mq =
                at(directory, 16 << 10).durability(durability).adminSocket().open();
        fill(mq.store(), QUEUE, 40, 1000);
        mq.store().flush();
        return mq;
    }

    private void assertFailsUnasked(PocketMQ mq, String why) {
        eventually().until(() -> mq.admin().status().health() == Health.FAILED);
        assertThat(mq.admin().status().toString()).contains(directory.toString(), why);
        assertThatThrownBy(() -> fill(mq.store(), QUEUE, 1, 10))
                .isInstanceOf(StorageException.class)
                .hasMessageContainingAll(directory.toString(), why);
    }

    @ParameterizedTest
    @EnumSource
    void anIdleStoreFailsWhenItsDirectoryIsDeleted(Durability durability) {
        try (PocketMQ mq = open(durability)) {
            eventually()
                    .ignoreException(DirectoryNotEmptyException.class)
                    .untilAsserted(() -> StoreFolder.remove(directory));

            assertFailsUnasked(mq, "deleted");
        }
        assertThat(directory).doesNotExist();
    }

    @ParameterizedTest
    @ValueSource(strings = {"parent", "parent/store"})
    void aMovedStoreFailsAndOpensWholeInItsNewPlace(String moved) throws IOException {
        Path target = root.resolve("moved").resolve(root.resolve(moved).relativize(directory));
        try (PocketMQ mq = open(Durability.SYNC)) {
            Files.move(root.resolve(moved), root.resolve("moved"));

            assertFailsUnasked(mq, "moved");
            assertThatThrownBy(() -> PocketMQ.open(target)).isInstanceOf(StoreLockedException.class);
        }

        assertThat(root.resolve(moved)).doesNotExist();
        try (PocketMQ mq = PocketMQ.open(target)) {
            assertHolds(mq.store(), QUEUE, 0, 40);
            assertSound(mq);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aStoreThatIsPutInItsPlaceIsNotTouched(Durability durability) throws IOException {
        Path other = root.resolve("other");
        try (PocketMQ mq = at(other, 16 << 10).open()) {
            fill(mq.store(), QUEUE, 100, 1000);
        }
        Map<Path, String> before = StoreFolder.fingerprint(other);

        try (PocketMQ mq = open(durability)) {
            // Files are made by name, so one that is being made at the instant of the swap can land in the other store.
            eventually().until(() -> Files.exists(directory.resolve("log/00000000000000049152.log")));
            Files.move(directory, root.resolve("old"));
            Files.move(other, directory);

            assertThatThrownBy(() -> fill(mq.store(), QUEUE, 1000, 1000))
                    .isInstanceOfAny(StorageException.class, OutcomeUnknownException.class)
                    .hasMessageContaining(directory.toString());
            assertFailsUnasked(mq, "lost its directory");
        }

        assertThat(StoreFolder.fingerprint(directory)).isEqualTo(before);
    }

    @Test
    void closingLeavesTheSocketOfAStoreInItsPlace() throws IOException {
        PocketMQ first = open(Durability.ASYNC);
        Files.move(directory, root.resolve("old"));
        try (PocketMQ second = open(Durability.ASYNC)) {
            first.close();

            assertThat(directory.resolve("admin/socket")).exists();
            assertSound(second);
        }
    }

    @Test
    void deletingTheSegmentThatItWritesFailsIt() throws IOException {
        try (PocketMQ mq = open(Durability.SYNC)) {
            Path segment = StoreFolder.find(directory, Stores.body(39, 1000)).file();
            Files.delete(segment);

            assertFailsUnasked(mq, segment.getFileName() + " was deleted");
        }
    }

    @Test
    void everyWaitingReaderHearsOfTheFailure() throws IOException {
        try (PocketMQ mq = open(Durability.SYNC);
                Receiver receiver = mq.consumer("workers").subscribe("idle").receiver()) {
            PullConsumer puller = mq.consumer("pullers").subscribe("idle").pull();
            mq.offsets().commit("behind", QUEUE, 0);
            Duration forGood = Duration.ofDays(1);
            List<FutureTask<?>> waits = List.of(
                    new FutureTask<>(() -> receiver.receive(1, forGood, forGood)),
                    new FutureTask<>(() -> receiver.receive(1, forGood, forGood)),
                    new FutureTask<>(() -> puller.poll(1, forGood)),
                    new FutureTask<>(() -> mq.admin().awaitCaughtUp("behind", forGood)));
            for (FutureTask<?> wait : waits) {
                Thread thread = new Thread(wait);
                thread.start();
                eventually().until(() -> thread.getState() == Thread.State.TIMED_WAITING);
            }

            Files.move(directory, root.resolve("moved"));

            assertThat(waits)
                    .allSatisfy(wait -> assertThat(wait)
                            .failsWithin(Stores.PATIENCE)
                            .withThrowableThat()
                            .withCauseInstanceOf(StorageException.class)
                            .withMessageContaining("moved"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {".log", ".idx"})
    void aFileThatIsFoundMissingShowsInTheHealth(String suffix) throws IOException {
        open(Durability.SYNC).close();
        try (PocketMQ mq = at(directory, 16 << 10).open()) {
            Path first = Collections.min(StoreFolder.in(directory, suffix));
            Files.delete(first);

            assertThatThrownBy(() -> assertHolds(mq.store(), QUEUE, 0, 40)).isInstanceOf(StorageException.class);
            assertThat(mq.admin().status().health()).isEqualTo(Health.DAMAGED);
            assertThat(mq.admin().status().reason().orElseThrow()).contains(first.toString(), "rebuilds", "backup");
        }
    }

    private void removeLockFiles() throws IOException {
        Files.delete(directory.resolve("lock"));
        Files.delete(directory.resolve("guard"));
    }

    @Test
    void withItsLockFilesGoneASecondWriterIsStillRefused() throws Exception {
        // With no threads, nothing makes the files again before the others try.
        try (Engine engine = Stores.withoutThreads(directory, 1 << 20)) {
            fill(engine.store(), QUEUE, 1, 10);
            removeLockFiles();

            try (ChildJvm child = ChildJvm.start(DirectoryTest.class, "printRefusal", directory)) {
                assertThat(child.succeed()).contains("another process");
            }
            assertThatThrownBy(() -> PocketMQ.open(directory)).isInstanceOf(StoreLockedException.class);
            fill(engine.store(), QUEUE, 1, 10);
        }
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertHolds(mq.store(), QUEUE, 0, 2);
            assertSound(mq);
        }
    }

    @Test
    void itMakesItsLockFilesAgainAndGoesOn() throws Exception {
        try (PocketMQ mq = open(Durability.ASYNC)) {
            removeLockFiles();
            eventually().until(() -> directory.resolve("lock").toFile().length() > 0);

            try (ChildJvm child = ChildJvm.start(DirectoryTest.class, "printRefusal", directory)) {
                assertThat(child.succeed())
                        .contains("pid " + ProcessHandle.current().pid());
            }
            fill(mq.store(), QUEUE, 40, 1000);
            assertThat(mq.admin().status().health()).isEqualTo(Health.HEALTHY);
            assertSound(mq);
        }
    }
}
