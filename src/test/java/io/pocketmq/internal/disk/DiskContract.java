package io.pocketmq.internal.disk;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.error.StorageException;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What every disk does alike. */
abstract class DiskContract {
    Disk disk;

    abstract Disk newDisk();

    @BeforeEach
    void openDisk() {
        disk = newDisk();
    }

    @AfterEach
    void closeDisk() {
        disk.close();
        disk.close();
    }

    static void write(DiskFile file, long position, String text) {
        byte[] bytes = text.getBytes(UTF_8);
        file.write(position, bytes, 0, bytes.length);
    }

    static void put(Disk disk, String name, String text) {
        try (DiskFile file = disk.create(name)) {
            write(file, 0, text);
        }
    }

    static byte[] bytes(DiskFile file) {
        byte[] bytes = new byte[(int) file.length() + 10];
        Arrays.fill(bytes, (byte) -1);
        return Arrays.copyOf(bytes, file.read(0, bytes, 0, bytes.length));
    }

    static String text(DiskFile file) {
        return new String(bytes(file), UTF_8);
    }

    static String text(Disk disk, String name) {
        try (DiskFile file = disk.open(name)) {
            return text(file);
        }
    }

    /** Applies seeded changes to a file and to an array that starts with the same bytes, comparing after each. */
    static void changeAtRandom(DiskFile file, byte[] initial, long seed) {
        Random random = new Random(seed);
        byte[] model = initial.clone();
        for (int step = 0; step < 60; step++) {
            int position = random.nextBoolean() ? random.nextInt(40_000) : 4096 * random.nextInt(10);
            byte[] data = new byte[random.nextBoolean() ? 1 + random.nextInt(9_000) : 4096];
            int kind = random.nextInt(8);
            if (kind == 0) {
                file.setLength(position);
                model = Arrays.copyOf(model, position);
            } else {
                if (kind < 3) {
                    file.zero(position, data.length);
                } else {
                    random.nextBytes(data);
                    file.write(position, data, 0, data.length);
                }
                model = Arrays.copyOf(model, Math.max(model.length, position + data.length));
                System.arraycopy(data, 0, model, position, data.length);
            }
            assertThat(Arrays.mismatch(bytes(file), model))
                    .as("seed %d, step %d", seed, step)
                    .isEqualTo(-1);
        }
    }

    @Test
    void aFileBehavesLikeAnArrayThatGrows() {
        for (int seed = 0; seed < 10; seed++) {
            try (DiskFile file = disk.create("a")) {
                changeAtRandom(file, new byte[0], seed);
            }
        }
    }

    @Test
    void aListingIsSortedAndHasOnlyTheFoldersOwnFiles() {
        disk.createFolder("log");
        put(disk, "log/2", "");
        put(disk, "log/10", "");
        put(disk, "mark", "");
        disk.createFolder("log");
        disk.forceFolder("log");
        disk.forceFolder("");

        assertThat(disk.list("log")).containsExactly("10", "2");
        assertThat(disk.list("")).containsExactly("mark");
        assertThat(disk.list("absent")).isEmpty();
    }

    @Test
    void aMissingFileIsNamedAndNotCreated() {
        assertThatThrownBy(() -> disk.open("a"))
                .isInstanceOf(MissingFileException.class)
                .hasMessageContaining(disk.describe("a"));
        assertThatThrownBy(() -> disk.length("a")).isInstanceOf(MissingFileException.class);
        assertThatThrownBy(() -> disk.rename("a", "b")).isInstanceOf(MissingFileException.class);
        disk.delete("a");
        disk.delete("absent/a");

        assertThat(disk.list("")).isEmpty();
    }

    @Test
    void aReadIsShortOnlyAtTheEnd() {
        byte[] large = new byte[700_000];
        new Random(1).nextBytes(large);
        try (DiskFile file = disk.create("a")) {
            file.write(0, large, 0, large.length);

            assertThat(Arrays.mismatch(bytes(file), large)).isEqualTo(-1);
            assertThat(file.read(large.length - 3, new byte[9], 1, 8)).isEqualTo(3);
            assertThat(file.read(large.length + 3, new byte[9], 1, 8)).isZero();

            file.zero(1, large.length - 2);
            Arrays.fill(large, 1, large.length - 1, (byte) 0);
            assertThat(Arrays.mismatch(bytes(file), large)).isEqualTo(-1);
        }
    }

    @Test
    void aHandleFollowsItsFileThroughARename() {
        put(disk, "a", "old");
        try (DiskFile file = disk.create("a.tmp")) {
            write(file, 0, "new!");
            disk.rename("a.tmp", "a");
            put(disk, "a.tmp", "next");
            try (Mapping mapping = file.map(4)) {
                mapping.put(3, new byte[] {'?'}, 0, 1);
            }
            file.force();
        }

        assertThat(text(disk, "a")).isEqualTo("new?");
        assertThat(text(disk, "a.tmp")).isEqualTo("next");
    }

    @Test
    void handlesAndMappingsOutliveADeletedOrReplacedFile() {
        put(disk, "a", "aaaa");
        put(disk, "b", "bbbb");
        try (DiskFile a = disk.open("a");
                DiskFile b = disk.open("b");
                Mapping mappedA = a.map(4);
                Mapping mappedB = b.map(4)) {
            disk.delete("a");
            put(disk, "b", "");
            write(a, 0, "A");
            a.force();

            assertThat(Mappings.getInt(mappedA, 0)).isEqualTo(0x61616141);
            assertThat(Mappings.getInt(mappedB, 0)).isEqualTo(0x62626262);
        }
        assertThat(disk.list("")).containsExactly("b");
        assertThat(disk.length("b")).isZero();
    }

    @Test
    void aMappingIsLittleEndianCoherentAndOutlivesItsHandle() {
        Mapping mapping;
        try (DiskFile file = disk.create("a")) {
            file.zero(0, 10_000);
            mapping = file.map(10_000);
        }
        try (DiskFile file = disk.open("a")) {
            byte[] seen = new byte[12];
            for (int at = 4080; at < 4100; at++) {
                mapping.putLong(at, 0xF807060504030281L);
                mapping.putInt(at + 8, 0xFC0B0A09);
                file.read(at, seen, 0, 12);
                assertThat(seen).containsExactly(0x81, 2, 3, 4, 5, 6, 7, 0xF8, 9, 10, 11, 0xFC);
                assertThat(Mappings.getLong(mapping, at)).isEqualTo(0xF807060504030281L);
                assertThat(Mappings.getInt(mapping, at + 8)).isEqualTo(0xFC0B0A09);
            }
            write(file, 8190, "across");
            mapping.get(8190, seen, 2, 6);
            assertThat(new String(seen, 2, 6, UTF_8)).isEqualTo("across");
            mapping.force(4097, 5000);
            mapping.force(10_000, 0);
            assertThatThrownBy(() -> Mappings.getLong(mapping, 9_993)).isInstanceOf(IndexOutOfBoundsException.class);
        }
        mapping.close();
        mapping.close();
    }

    @Test
    void aClosedHandleOrMappingRefusesUse() {
        DiskFile file = disk.create("a");
        file.zero(0, 8);
        Mapping mapping = file.map(8);
        file.close();
        file.close();
        mapping.close();

        assertThatThrownBy(() -> write(file, 0, "x")).isInstanceOf(StorageException.class);
        assertThatThrownBy(() -> Mappings.getInt(mapping, 0))
                .isInstanceOfAny(IndexOutOfBoundsException.class, StorageException.class);
    }

    @Test
    void anInterruptChangesNothingAndIsKept() {
        Thread.currentThread().interrupt();
        try {
            disk.createFolder("log");
            try (DiskFile file = disk.create("log/a.tmp")) {
                file.zero(0, 8);
                file.setLength(4);
                try (Mapping mapping = file.map(4)) {
                    mapping.putInt(0, 0x64636261);
                    mapping.force(0, 4);
                }
                file.force();
            }
            disk.rename("log/a.tmp", "log/a");
            disk.forceFolder("log");
            assertThat(text(disk, "log/a")).isEqualTo("abcd");
            disk.delete("log/a");
            assertThat(disk.list("log")).isEmpty();
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void threadsShareAHandleAndAMapping() {
        int slots = 20_000;
        try (DiskFile file = disk.create("a")) {
            file.zero(0, 8L * slots);
            try (Mapping mapping = file.map(8 * slots)) {
                IntStream.range(0, slots).parallel().forEach(slot -> {
                    mapping.putInt(8 * slot, slot);
                    file.write(8L * slot + 4, new byte[] {(byte) slot}, 0, 1);
                });
                assertThat(IntStream.range(0, slots)
                                .filter(i -> Mappings.getLong(mapping, 8 * i) != ((i & 0xFFL) << 32 | i)))
                        .isEmpty();
            }
        }
    }
}
