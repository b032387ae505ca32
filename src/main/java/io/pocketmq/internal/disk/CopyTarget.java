package io.pocketmq.internal.disk;

import io.pocketmq.internal.run.LazyLogger;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** The directory that a backup or a salvage fills. It is no easier to read than the store, and a failure leaves nothing of the copy. */
public final class CopyTarget {
    public static final String INSIDE = "The copy cannot go inside the store itself";

    private static final LazyLogger LOG = new LazyLogger(CopyTarget.class);

    private CopyTarget() {}

    /**
     * Refuses a directory that has something in it, or lies inside the store by any path.
     *
     * @throws IllegalArgumentException if it does
     */
    public static void check(Disk source, Path directory) {
        Path target = resolved(directory);
        Path store = source.directory().orElse(null);
        try {
            if (Files.isDirectory(target) && !entries(target).isEmpty()) {
                throw new IllegalArgumentException(
                        "The directory " + directory.toAbsolutePath() + " is not empty: choose a new one");
            } else if (store != null && isInside(store, target)) {
                throw new IllegalArgumentException(INSIDE);
            }
        } catch (IOException e) {
            throw Failures.of("read the directory", target, e);
        }
    }

    public static boolean isInside(Path store, Path target) {
        return resolved(target).startsWith(resolved(store));
    }

    /** Returns where a path would lead once its missing folders were made, so that {@code missing/../full} is not taken for new. */
    private static Path resolved(Path given) {
        Path path = given.toAbsolutePath();
        Path parent = path.getParent();
        if (parent != null && !Files.exists(path)) {
            path = resolved(parent)
                    .resolve(Objects.requireNonNull(path.getFileName()))
                    .normalize();
        }
        try {
            return Files.exists(path) ? path.toRealPath() : path;
        } catch (IOException e) {
            throw Failures.of("follow the path", given, e);
        }
    }

    /** Lets a writer fill a directory, and returns its result. */
    public static <T> T fill(Disk source, Path directory, Function<Disk, T> writer) {
        check(source, directory);
        Path target = resolved(directory);
        boolean existed = Files.isDirectory(target);
        MappedDisk disk = MappedDisk.openEmpty(target);
        try (disk) {
            source.directory().ifPresent(store -> restrict(target, store));
            return writer.apply(disk);
        } catch (RuntimeException | Error e) {
            try {
                removeCopy(target, disk, existed);
            } catch (IOException leftOver) {
                e.addSuppressed(leftOver);
            }
            throw e;
        }
    }

    /** Takes from the group and from others each permission that they lack on the store. */
    private static void restrict(Path target, Path store) {
        try {
            Set<PosixFilePermission> allowed = PosixFilePermissions.fromString("rwx------");
            allowed.addAll(Files.getPosixFilePermissions(store));
            Set<PosixFilePermission> mode = Files.getPosixFilePermissions(target);
            if (mode.retainAll(allowed)) {
                Files.setPosixFilePermissions(target, mode);
            }
        } catch (UnsupportedOperationException e) {
            LOG.debug("{} has no POSIX permissions to keep", store, e);
        } catch (IOException e) {
            LOG.warn("The copy in {} could not be given the permissions of the store", target, e);
        }
    }

    /** Leaves what someone else has put in the directory meanwhile. */
    private static void removeCopy(Path target, MappedDisk disk, boolean keepDirectory) throws IOException {
        for (Path entry : entries(target)) {
            if (disk.hasMade(String.valueOf(entry.getFileName()))) {
                remove(entry);
            }
        }
        if (!keepDirectory && entries(target).isEmpty()) {
            Files.delete(target);
        }
    }

    private static void remove(Path path) throws IOException {
        if (Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)) {
            for (Path entry : entries(path)) {
                remove(entry);
            }
        }
        Files.delete(path);
    }

    private static List<Path> entries(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.toList();
        }
    }
}
