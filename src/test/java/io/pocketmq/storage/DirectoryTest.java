package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.pocketmq.PocketMQ;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.platform.NeedsPosix;
import io.pocketmq.store.Durability;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Who may use a directory, and what happens when it is taken away. */
class DirectoryTest {
    @TempDir
    Path root;

    @Test
    @NeedsPosix("symbolic links")
    void everySecondOpenIsRefusedAndLeavesTheLockIntact() throws Exception {
        Path directory = root.resolve("store & co");
        try (PocketMQ mq = PocketMQ.open(directory)) {
            Path link = Files.createSymbolicLink(root.resolve("link"), directory);
            for (Path spelling : List.of(directory, directory.resolve("log/.."), link)) {
                assertThatThrownBy(() -> PocketMQ.open(spelling))
                        .isInstanceOf(StoreLockedException.class)
                        .hasMessageContainingAll(spelling.toString(), "this process");
            }
            assertThat(openInAnotherClassLoader(directory)).hasMessageContaining("already open in this process");
            mq.admin().backup(root.resolve("backup"));
            assertSound(mq);

            try (ChildJvm child = ChildJvm.start(DirectoryTest.class, "printRefusal", link)) {
                assertThat(child.succeed())
                        .contains("another process (pid "
                                + ProcessHandle.current().pid() + ")");
            }
            fill(mq.store(), QUEUE, 1, 10);
            assertHolds(mq.store(), QUEUE, 0, 1);
        }
    }

    @Test
    void aKilledOwnerLeavesNoLockBehind() throws Exception {
        try (ChildJvm owner = ChildJvm.start(DirectoryTest.class, "holdForEver", root)) {
            owner.await(() -> owner.output().contains("holding"));
            assertThatThrownBy(() -> PocketMQ.open(root))
                    .isInstanceOf(StoreLockedException.class)
                    .hasMessageContaining("pid " + owner.pid());
        }
        try (PocketMQ mq = PocketMQ.open(root)) {
            assertHolds(mq.store(), QUEUE, 0, 1);
            assertSound(mq);
        }
    }

    @ParameterizedTest
    @EnumSource(Durability.class)
    @NeedsPosix("deleting an open file from outside")
    void aRemovedDirectoryIsATypedErrorAndCloseReturns(Durability durability) throws Exception {
        Path directory = root.resolve("store");
        PocketMQ mq = at(directory, 8 << 10).durability(durability).open();
        fill(mq.store(), QUEUE, 3, 1000);
        // A background step may add a file while the others are being removed.
        eventually()
                .ignoreException(DirectoryNotEmptyException.class)
                .untilAsserted(() -> StoreFolder.remove(directory));

        assertThatThrownBy(() -> fill(mq.store(), QUEUE, 100, 1000))
                .isInstanceOfAny(StorageException.class, OutcomeUnknownException.class)
                .hasMessageContaining(directory.toString());
        Background.run(mq::close).join();

        assertThat(directory).doesNotExist();
    }

    @Test
    void aFailedOpenGivesUpTheLock() throws IOException {
        Path obstacle = Files.createFile(root.resolve("log"));
        assertThatThrownBy(() -> PocketMQ.open(root))
                .isInstanceOf(StorageException.class)
                .hasMessageContaining(obstacle.toString());

        Files.delete(obstacle);
        try (PocketMQ mq = PocketMQ.open(root)) {
            assertSound(mq);
        }
    }

    static void printRefusal(Path directory) {
        System.out.println(assertThrows(StoreLockedException.class, () -> PocketMQ.open(directory))
                .getMessage());
    }

    static void holdForEver(Path directory) throws InterruptedException {
        try (PocketMQ mq = PocketMQ.open(directory)) {
            fill(mq.store(), QUEUE, 1, 10);
            System.out.println("holding");
            new CountDownLatch(1).await();
        }
    }

    private static Throwable openInAnotherClassLoader(Path directory) throws Exception {
        List<URL> urls = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            urls.add(new File(entry).toURI().toURL());
        }
        try (var loader = new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
            Method open = loader.loadClass(PocketMQ.class.getName()).getMethod("open", Path.class);
            return assertThrows(InvocationTargetException.class, () -> open.invoke(null, directory))
                    .getCause();
        }
    }
}
