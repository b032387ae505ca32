package io.pocketmq.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PowerCutDiskTest extends DiskContract {
    private final MemoryDisk memory = MemoryDisk.withPowerCuts();

    @Override
    Disk newDisk() {
        return memory;
    }

    @Test
    void unforcedBytesAndLengthsAreLost() {
        try (DiskFile file = disk.create("a")) {
            disk.forceFolder("");
            write(file, 0, "forced");
            assertThat(text(memory.powerCut(), "a")).isEmpty();

            file.force();
            write(file, 3, "gotten");
            assertThat(text(memory.powerCut(), "a")).isEqualTo("forced");

            file.setLength(2);
            assertThat(text(memory.powerCut(), "a")).isEqualTo("forced");

            file.setLength(4);
            file.force();
            assertThat(text(memory.powerCut().powerCut(), "a")).isEqualTo("fo\0\0");
        }
    }

    @Test
    void folderEntriesLastOnlyOnceTheFolderIsForced() {
        disk.createFolder("log");
        try (DiskFile file = disk.create("log/a.tmp")) {
            write(file, 0, "x");
            file.force();
        }
        assertThat(memory.powerCut().list("log")).isEmpty();

        disk.forceFolder("log");
        disk.rename("log/a.tmp", "log/a");
        assertThat(memory.powerCut().list("log")).containsExactly("a.tmp");

        disk.forceFolder("log");
        disk.delete("log/a");
        assertThat(text(memory.powerCut(), "log/a")).isEqualTo("x");
    }

    @Test
    void aMappingForcesItsRangeAndAHandleForcesEveryMapping() {
        try (DiskFile file = disk.create("a")) {
            disk.forceFolder("");
            write(file, 0, "........");
            file.force();
            try (Mapping mapping = file.map(8)) {
                mapping.putLong(0, 0x6867666564636261L);
                mapping.force(2, 3);
            }
            assertThat(text(memory.powerCut(), "a")).isEqualTo("..cde...");

            file.force();
            assertThat(text(memory.powerCut(), "a")).isEqualTo("abcdefgh");
        }
    }

    @Test
    void whatSurvivesIsTheFileAsLastForced() {
        try (DiskFile file = disk.create("a")) {
            disk.forceFolder("");
            for (int seed = 0; seed < 10; seed++) {
                file.force();
                byte[] forced = bytes(file);
                changeAtRandom(file, forced, seed);
                MemoryDisk survivor = memory.powerCut();
                file.force();
                assertThat(bytes(survivor.open("a"))).isEqualTo(forced);
            }
        }
    }
}
