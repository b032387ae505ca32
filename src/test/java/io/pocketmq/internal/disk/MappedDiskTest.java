package io.pocketmq.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.platform.NeedsPosix;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MappedDiskTest extends DiskContract {
    @TempDir
    Path parent;

    private Path directory;

    @Override
    Disk newDisk() {
        directory = parent.resolve("not yet").resolve("there");
        return MappedDisk.openForWriting(directory);
    }

    @Test
    void aSecondWriterIsRefusedUnderAnySpellingUntilTheFirstCloses() {
        assertThatThrownBy(() -> MappedDisk.openForWriting(directory.resolve("../there/.")))
                .isInstanceOf(StoreLockedException.class)
                .hasMessageContaining(
                        "this process (pid " + ProcessHandle.current().pid());
        disk.close();

        assertThatThrownBy(() -> disk.create("a")).hasMessageContaining("closed");
        try (Disk next = MappedDisk.openForWriting(directory)) {
            disk.close();
            assertThatThrownBy(() -> MappedDisk.openForWriting(directory)).isInstanceOf(StoreLockedException.class);
            assertThat(next.list("")).isEmpty();
        }
    }

    @Test
    void aPathThatCannotBeAStoreIsRefusedWithTheCause() throws IOException {
        Path file = Files.createFile(parent.resolve("file"));

        assertThatThrownBy(() -> MappedDisk.openForWriting(file)).hasMessageContainingAll(file.toString(), "is a file");
        assertThatThrownBy(() -> MappedDisk.openForWriting(file.resolve("below")))
                .isInstanceOf(StorageException.class)
                .hasMessageContainingAll(file.toString(), "is a file");
        assertThatThrownBy(() -> MappedDisk.openForReading(file)).hasMessageContaining("is a file");
        assertThatThrownBy(() -> MappedDisk.openForReading(parent.resolve("absent")))
                .isInstanceOf(StorageException.class)
                .hasMessageContaining("absent does not exist");
    }

    /** A page beyond the end of a file faults just as one for which a full disk has no block. */
    @Test
    @NeedsPosix("Windows cannot shorten a mapped file")
    void aMappedWriteThatFaultsIsReportedAtOnceAndNeverLater() {
        byte[] bytes = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
        try (DiskFile file = disk.create("a")) {
            file.setLength(1 << 20);
            try (Mapping mapping = file.map(1 << 20)) {
                file.setLength(1 << 16);
                for (int i = 0; i < 30_000; i++) {
                    assertThat(mapping.tryPut(i, bytes, 0, bytes.length)).isTrue();
                    if (i % 100 == 0) {
                        assertThat(mapping.tryPut((1 << 16) - 4, bytes, 0, bytes.length))
                                .isFalse();
                        assertThat(mapping.tryPut(1 << 17, new byte[1], 0, 1)).isFalse();
                    }
                }
            }
        }
    }

    @Test
    void aReaderSeesALiveWriterAndChangesNothing() {
        put(disk, "a", "live");
        try (Disk reader = MappedDisk.openForReading(directory)) {
            Mapping mapping;
            try (DiskFile file = reader.open("a")) {
                mapping = file.map(4);
                assertThatThrownBy(() -> write(file, 0, "x")).hasMessageContaining("reading only");
            }
            assertThat(Mappings.getInt(mapping, 0)).isEqualTo(0x6576696c);
            mapping.close();

            assertThatThrownBy(() -> reader.delete("a")).hasMessageContaining("reading only");
            assertThatThrownBy(() -> reader.create("a")).hasMessageContaining("reading only");
            assertThatThrownBy(() -> reader.open("b")).isInstanceOf(MissingFileException.class);
            assertThatThrownBy(() -> reader.open("lock")).hasMessageContaining("directory's lock");
        }
        assertThat(text(disk, "a")).isEqualTo("live");
    }

    @Test
    @NeedsPosix("deleting an open file from outside")
    void mappingNeitherRecreatesNorGrowsAFile() throws IOException {
        put(disk, "a", "aaaa");
        put(disk, "b", "bbbb");
        try (DiskFile a = disk.open("a");
                DiskFile b = disk.open("b")) {
            assertThatThrownBy(() -> a.map(5)).hasMessageContaining("only 4");
            disk.delete("a");
            Files.delete(directory.resolve("b"));

            assertThatThrownBy(() -> a.map(4)).isInstanceOf(MissingFileException.class);
            assertThatThrownBy(() -> b.map(4)).isInstanceOf(MissingFileException.class);
        }
        assertThat(disk.list("")).isEmpty();
    }

    @Test
    @NeedsPosix("/proc")
    void closingAMappingUnmapsItAtOnce() throws IOException {
        Path maps = Path.of("/proc/self/maps");
        assumeTrue(Files.exists(maps), "needs Linux's list of mappings");
        put(disk, "a", "aaaa");
        String path = directory.toRealPath().toString();
        try (DiskFile file = disk.open("a")) {
            Mapping mapping = file.map(4);
            assertThat(Files.readString(maps)).contains(path);
            mapping.close();
            assertThat(Files.readString(maps)).doesNotContain(path);
        }
    }

    @Test
    void mappingAndForcingSurviveAStormOfInterrupts() throws Exception {
        put(disk, "a", "\0\0\0\0");
        try (DiskFile file = disk.open("a")) {
            FutureTask<Integer> work = new FutureTask<>(() -> {
                for (int i = 0; i < 100; i++) {
                    try (Mapping mapping = file.map(4)) {
                        mapping.putInt(0, Mappings.getInt(mapping, 0) + 1);
                    }
                }
                file.force();
                return (int) bytes(file)[0];
            });
            Thread worker = new Thread(work);
            worker.start();
            for (int i = 0; i < 200_000 && worker.isAlive(); i++) {
                worker.interrupt();
                LockSupport.parkNanos(1000);
            }
            assertThat(work.get()).isEqualTo(100);
        }
        Path maps = Path.of("/proc/self/maps");
        if (Files.exists(maps)) {
            assertThat(Files.readString(maps))
                    .doesNotContain(directory.toRealPath().toString());
        }
    }

    @Test
    void aFailuresTextIsReportedButDoesNotDecideItsType() {
        Path path = directory.resolve("quota");

        assertThat(Failures.ofGrowing("write", path, new IOException("No space left on device")))
                .isExactlyInstanceOf(StorageException.class);
        assertThat(Failures.ofGrowing("create", path, new FileNotFoundException(path + " (Too many open files)")))
                .isInstanceOf(StorageException.class)
                .hasMessage("Cannot create " + path + ": Too many open files");
    }

    @Test
    void aFolderCountsAsOneThatCannotBeForcedOnlyIfThatAlwaysFailsWhileAFileCanBe() throws IOException {
        IOException german = new IOException("Das Argument ist ungültig");
        Folders.Action always = () -> {
            throw german;
        };
        AtomicBoolean failed = new AtomicBoolean();
        Folders.Action once = () -> {
            if (!failed.getAndSet(true)) {
                throw german;
            }
        };

        assertThat(Folders.isUnsupported(() -> {}, () -> true, directory)).isFalse();
        assertThat(Folders.isUnsupported(always, () -> true, directory)).isTrue();
        assertThatThrownBy(() -> Folders.isUnsupported(always, () -> false, directory))
                .isSameAs(german);
        assertThatThrownBy(() -> Folders.isUnsupported(once, () -> true, directory))
                .isSameAs(german);
    }

    @Test
    void largePagesMacOsAndNetworkVolumesAreRecognised() {
        assertThat(Volumes.pageBytesIn("Size: 64 kB\nKernelPageSize:       16 kB\nMMUPageSize: 16 kB"))
                .isEqualTo(16 << 10);
        assertThat(Volumes.largestFolioBytes(4 << 10)).isEqualTo(2 << 20);
        assertThat(Volumes.largestFolioBytes(16 << 10)).isEqualTo(32 << 20);
        assertThat(Volumes.largestFolioBytes(64 << 10)).isEqualTo(512 << 20);
        assertThat(Volumes.avoidsMappedWrites("hfs", "Mac OS X")).isTrue();
        assertThat(Volumes.avoidsMappedWrites("ext4", "Linux")).isFalse();
        assertThat(Volumes.isRemote("nfs4")).isTrue();
        assertThat(Volumes.isRemote("xfs")).isFalse();
    }

    @Test
    void theDeepestAndLatestMountDecidesTheFileSystem() {
        String table = """
                /dev/a / ext4 rw 0 0
                /dev/b /my\\040data xfs rw 0 0
                /dev/c /my\\040data btrfs rw 0 0
                """;

        assertThat(Volumes.typeIn(table, "/my data/mq")).isEqualTo("btrfs");
        assertThat(Volumes.typeIn(table, "/my database")).isEqualTo("ext4");
        assertThat(Volumes.isCopyOnWrite("btrfs")).isTrue();
        assertThat(Volumes.isCopyOnWrite("ext4")).isFalse();
    }
}
