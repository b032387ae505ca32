package io.pocketmq.bench;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;

/** Gives each store a fresh directory with the same history, and removes it afterwards. */
public final class BenchFolder {
    /** The system property that names the parent of these directories. */
    public static final String PROPERTY = "bench.directory";

    private static final int MIB = 1 << 20;

    private BenchFolder() {}

    /**
     * Makes an empty directory for a store that will write about so many bytes. An append is several times cheaper into
     * pages that were freed just now, so that much is first written and deleted, whoever ran before.
     */
    static Path create(long bytes) throws IOException {
        return create(Path.of(System.getProperty(PROPERTY, System.getProperty("java.io.tmpdir"))), bytes);
    }

    static Path create(Path parent, long bytes) throws IOException {
        long needed = bytes + bytes / 2 + 256L * MIB;
        long free = Files.getFileStore(parent).getUsableSpace();
        if (free < needed) {
            throw new IOException(parent + " has " + free / MIB + " MiB free, and this needs " + needed / MIB);
        }
        Path directory = Files.createTempDirectory(parent, "store");
        Path file = directory.resolve("scratch");
        byte[] block = new byte[MIB];
        try (OutputStream out = Files.newOutputStream(file)) {
            for (long written = 0; written < bytes; written += block.length) {
                out.write(block);
            }
        }
        Files.delete(file);
        return directory;
    }

    /** Deletes a directory and everything in it. */
    public static void delete(Path directory) throws IOException {
        try (Stream<Path> paths = Files.walk(directory)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(path);
            }
        }
    }
}
