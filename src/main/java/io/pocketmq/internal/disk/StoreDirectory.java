package io.pocketmq.internal.disk;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;

/** What a tool can learn of a store's directory without opening the store or taking its lock. */
public final class StoreDirectory {
    /** The start of a process is known only roughly, and so is the time of a file. */
    private static final Duration TIME_SLACK = Duration.ofSeconds(5);

    private StoreDirectory() {}

    public static boolean holdsStore(Path directory) {
        return Files.isRegularFile(directory.resolve(DirectoryLock.ANCHOR));
    }

    /** Returns the id of a running process that was the last to open the store for writing. One in another container is not seen. */
    public static OptionalLong lastWriterIfRunning(Path directory) {
        try (FileChannel guard = FileChannel.open(directory.resolve(DirectoryLock.GUARD))) {
            // While the guard is held, no writer is in this process, so reading the lock file drops no lock.
            guard.tryLock(0, 1, true);
            Path lock = directory.resolve(DirectoryLock.LOCK);
            Instant latestStart = Files.getLastModifiedTime(lock).toInstant().plus(TIME_SLACK);
            return ProcessHandle.of(Long.parseLong(Files.readString(lock).strip())).stream()
                    .filter(process -> !process.equals(ProcessHandle.current()))
                    .filter(process ->
                            !process.info().startInstant().orElse(Instant.MIN).isAfter(latestStart))
                    .mapToLong(ProcessHandle::pid)
                    .findAny();
        } catch (OverlappingFileLockException e) {
            return OptionalLong.of(ProcessHandle.current().pid());
        } catch (IOException | NumberFormatException e) {
            return OptionalLong.empty();
        }
    }

    /**
     * Returns the store's owner, if files that this process made in the directory would be closed to that user. An empty
     * directory is anybody's who may write to it, except that root may write anywhere.
     */
    public static Optional<String> otherOwner(Path directory) {
        if (Platform.IS_WINDOWS || !Files.isDirectory(directory)) {
            return Optional.empty();
        }
        try {
            boolean isStore = holdsStore(directory);
            String owner = Files.getOwner(isStore ? directory.resolve(DirectoryLock.ANCHOR) : directory)
                    .getName();
            // A user in a container may have no name, and is then taken for the owner.
            String self = ProcessHandle.current().info().user().orElse(owner);
            return owner.equals(self) || !(isStore || self.equals("root")) ? Optional.empty() : Optional.of(owner);
        } catch (IOException e) {
            throw Failures.of("find the owner of", directory, e);
        }
    }
}
