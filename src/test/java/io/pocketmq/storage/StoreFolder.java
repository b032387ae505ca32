package io.pocketmq.storage;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.zip.CRC32C;

/** Looks at and damages a store's files from outside. It never opens the lock files, which would drop the lock. */
final class StoreFolder {
    private StoreFolder() {}

    /** Returns the files in and below a directory, sorted. */
    static List<Path> in(Path directory) {
        List<Path> files = new ArrayList<>();
        for (File entry : Objects.requireNonNullElse(directory.toFile().listFiles(), new File[0])) {
            if (entry.isDirectory()) {
                files.addAll(in(entry.toPath()));
            } else if (!Set.of("lock", "guard").contains(entry.getName())) {
                files.add(entry.toPath());
            }
        }
        Collections.sort(files);
        return files;
    }

    static List<Path> in(Path directory, String suffix) {
        return in(directory).stream()
                .filter(file -> file.toString().endsWith(suffix))
                .toList();
    }

    static long bytes(Path directory) {
        return in(directory).stream().mapToLong(file -> file.toFile().length()).sum();
    }

    static Path copy(Path from, Path to) throws IOException {
        for (Path file : in(from)) {
            Path target = to.resolve(from.relativize(file));
            Files.createDirectories(target.getParent());
            Files.copy(file, target, StandardCopyOption.REPLACE_EXISTING);
        }
        return to;
    }

    static void remove(Path path) throws IOException {
        for (File entry : Objects.requireNonNullElse(path.toFile().listFiles(), new File[0])) {
            remove(entry.toPath());
        }
        Files.deleteIfExists(path);
    }

    /** Returns each file's length and checksum. */
    static Map<Path, String> fingerprint(Path directory) throws IOException {
        Map<Path, String> prints = new TreeMap<>();
        for (Path file : in(directory)) {
            CRC32C crc = new CRC32C();
            crc.update(Files.readAllBytes(file));
            prints.put(directory.relativize(file), Files.size(file) + " bytes, " + crc.getValue());
        }
        return prints;
    }

    /** A byte of a file. */
    record Place(Path file, int position) {
        Place plus(int bytes) {
            return new Place(file, position + bytes);
        }

        void write(byte[] bytes) throws IOException {
            try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
                out.seek(position);
                out.write(bytes);
            }
        }

        void flipBit() throws IOException {
            write(new byte[] {(byte) (Files.readAllBytes(file)[position] ^ 4)});
        }
    }

    /** Finds a body in the log. */
    static Place find(Path directory, byte[] body) throws IOException {
        for (Path segment : in(directory, ".log")) {
            int position = Files.readString(segment, ISO_8859_1).indexOf(new String(body, ISO_8859_1));
            if (position >= 0) {
                return new Place(segment, position);
            }
        }
        throw new AssertionError("No segment has that body");
    }

    static boolean canSeeHandles() {
        return Files.exists(Path.of("/proc/self/maps"));
    }

    /** Returns this process's mappings of files in a directory. Linux marks a deleted file with "(deleted)". */
    static List<String> mappings(Path directory) throws IOException {
        String path = directory.toRealPath().toString();
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains(path))
                .toList();
    }

    /** Returns the files in a directory that this process has open, marked as for {@link #mappings}. */
    static List<String> descriptors(Path directory) throws IOException {
        List<String> targets = new ArrayList<>();
        for (File descriptor : new File("/proc/self/fd").listFiles()) {
            try {
                targets.add(Files.readSymbolicLink(descriptor.toPath()).toString());
            } catch (NoSuchFileException e) {
                // It was closed after the listing.
            }
        }
        String path = directory.toRealPath().toString();
        return targets.stream().filter(target -> target.startsWith(path)).toList();
    }
}
