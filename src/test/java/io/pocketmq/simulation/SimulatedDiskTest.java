package io.pocketmq.simulation;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.disk.Mappings;
import io.pocketmq.simulation.Drive.Fault;
import io.pocketmq.simulation.DriveOperation.Kind;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** A disk that is kinder than it claims would make every test on it worthless. */
class SimulatedDiskTest {
    private final Drive drive = new Drive(1, 4);
    private final SimulatedDisk disk = drive.mount();

    @Test
    void aPowerCutKeepsDropsOrGarblesUnforcedBytesAndSparesForcedOnesInTheSamePage() {
        Set<String> outcomes = new HashSet<>();
        for (int seed = 0; seed < 100; seed++) {
            Drive other = new Drive(seed, 8);
            write(durable(other.mount(), "f", "safe----"), 4, "risk");
            other.powerCut();
            outcomes.add(content(other, "f"));
        }
        assertThat(outcomes).contains("safe----", "saferisk").hasSizeGreaterThan(10);
        assertThat(outcomes).allMatch(outcome -> outcome.startsWith("safe"));
    }

    @Test
    void aPowerCutKeepsAnySubsetOfUnforcedFolderChangesAndRenamesAreAtomic() {
        Set<List<String>> outcomes = new HashSet<>();
        for (int seed = 0; seed < 100; seed++) {
            Drive other = new Drive(seed);
            Disk process = other.mount();
            durable(process, "a", "1").close();
            durable(process, "c", "2").close();
            process.rename("a", "b");
            process.delete("c");
            other.powerCut();
            outcomes.add(other.names(""));
        }
        assertThat(outcomes)
                .containsExactlyInAnyOrder(List.of("a"), List.of("b"), List.of("a", "c"), List.of("b", "c"));
    }

    @Test
    void bytesThatAreWrittenAgainUnchangedAreNeverGarbled() {
        write(durable(disk, "f", "abcdefgh"), 0, "abcdefgh");
        drive.powerCut(PowerCutDamage.GARBLE_ALL);
        assertThat(content(drive, "f")).isEqualTo("abcdefgh");
    }

    @Test
    void aPowerCutCanUndoGrowthAndTruncation() {
        write(durable(disk, "grown", "abc"), 3, "defgh");
        durable(disk, "cut", "abcdefgh").setLength(2);
        drive.powerCut(PowerCutDamage.DROP_ALL);
        assertThat(content(drive, "grown")).isEqualTo("abc");
        assertThat(content(drive, "cut")).isEqualTo("abcdefgh");
    }

    @Test
    void aKillKeepsTheCacheWithoutMakingItDurable() {
        DiskFile file = durable(disk, "f", "old!");
        write(file, 0, "new!");
        drive.kill();
        assertThatThrownBy(file::force).isInstanceOf(Crash.class);
        assertThat(content(drive, "f")).isEqualTo("new!");
        drive.powerCut(PowerCutDamage.DROP_ALL);
        assertThat(content(drive, "f")).isEqualTo("old!");
    }

    @Test
    void forcingAMappedRangeLeavesOtherPagesAtRisk() {
        Mapping mapping = durable(disk, "f", "--------").map(8);
        mapping.put(0, "abcdefgh".getBytes(ISO_8859_1), 0, 8);
        mapping.force(4, 4);
        drive.powerCut(PowerCutDamage.DROP_ALL);
        assertThat(content(drive, "f")).isEqualTo("----efgh");
    }

    @Test
    void pagesOfAFailedForceCanMissEveryLaterForceUnlessTheyAreRewritten() {
        Set<String> outcomes = new HashSet<>();
        for (int seed = 0; seed < 20; seed++) {
            Drive other = new Drive(seed, 4);
            DiskFile file = durable(other.mount(), "f", "--------");
            write(file, 0, "abcdefgh");
            other.arm(Fault.IO_ERROR, 0, step -> step.kind() == Kind.FORCE);
            assertThatThrownBy(file::force).isInstanceOf(StorageException.class);
            write(file, 4, "efgh");
            file.force();
            assertThat(content(other, "f")).isEqualTo("abcdefgh");
            other.powerCut();
            outcomes.add(content(other, "f"));
        }
        assertThat(outcomes).containsExactlyInAnyOrder("----efgh", "abcdefgh");
    }

    @Test
    void aDeletedFileTakesSpaceUntilItsLastUserIsGoneAndAHoleTakesNone() {
        drive.setCapacity(8);
        DiskFile first = durable(disk, "first", "12345678");
        DiskFile second = disk.create("second");
        second.setLength(100);
        disk.delete("first");
        assertThatThrownBy(() -> second.zero(0, 4)).isInstanceOf(StoreFullException.class);
        first.close();
        second.zero(0, 4);
        assertThat(drive.usedBytes()).isEqualTo(4);
    }

    @Test
    void aCrashStrikesTheChosenStepAndNothingHappensAfterIt() {
        drive.arm(Fault.CRASH, 1, step -> step.kind() == Kind.CREATE);
        disk.create("a").close();
        assertThatThrownBy(() -> disk.create("b")).isInstanceOf(Crash.class);
        assertThatThrownBy(() -> disk.delete("a")).isInstanceOf(Crash.class);
        assertThat(drive.names("")).containsExactly("a");
    }

    @Test
    void whatWouldCrashARealJvmOrLeakIsReported() {
        DiskFile file = disk.create("f");
        file.setLength(8);
        Mapping mapping = file.map(8);
        assertThatThrownBy(() -> mapping.putInt(0, 1)).isInstanceOf(AssertionError.class);
        mapping.close();
        assertThatThrownBy(() -> Mappings.getInt(mapping, 0)).isInstanceOf(AssertionError.class);
        disk.close();
        assertThatThrownBy(drive::checkUse)
                .hasMessageContainingAll("no space under it", "mapping of f was used after", "at close: [handle of f]");
    }

    private static DiskFile durable(Disk disk, String name, String content) {
        DiskFile file = disk.create(name);
        write(file, 0, content);
        file.force();
        disk.forceFolder("");
        return file;
    }

    private static void write(DiskFile file, long position, String text) {
        file.write(position, text.getBytes(ISO_8859_1), 0, text.length());
    }

    private static String content(Drive drive, String name) {
        try (Disk disk = drive.mountForReading();
                DiskFile file = disk.open(name)) {
            byte[] bytes = new byte[(int) file.length()];
            return new String(bytes, 0, file.read(0, bytes, 0, bytes.length), ISO_8859_1);
        }
    }
}
