package io.pocketmq.junit;

import io.pocketmq.internal.run.LazyLogger;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;

/** Removes the folders that the extensions have made. */
final class TemporaryFolders {
    private TemporaryFolders() {}

    static void delete(Path folder) {
        if (Files.notExists(folder)) {
            return;
        }
        try (Stream<Path> paths = Files.walk(folder)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(path);
            }
        } catch (IOException | UncheckedIOException e) {
            new LazyLogger(TemporaryFolders.class).warn("Could not delete {}", folder, e);
        }
    }
}
