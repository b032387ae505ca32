package io.pocketmq.internal.disk;

import static java.nio.file.StandardOpenOption.READ;

import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.internal.run.Threads;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * A directory of real files. The two files of its {@link DirectoryLock} are hidden: they are never listed and cannot be
 * opened, so that no walk over the store can drop the lock.
 *
 * <p>A writable handle takes two descriptors, a read-only handle one, and a writer's mapping none. Opening and mapping
 * go by name, so they exclude renaming and deleting, and a handle follows its file's name. Each use of a name first checks
 * that the path still leads to this store.
 */
public final class MappedDisk implements Disk {
    /** Ends the name of a file that is only waiting to be deleted. No listing shows one. */
    static final String TRASH = ".pocketmq-trash";

    private final Path directory;
    private final @Nullable DirectoryLock lock;
    private final Volumes.Traits volume;
    private final boolean forcesFolders;
    private final Sharing sharing = new Sharing();
    private final MappingThread mapper;

    /** The writable handles that are open. Its monitor guards the set and every use of a name. */
    private final Set<RealFile> handles = new HashSet<>();

    /** The files and folders, directly in the directory, that this has changed. A store has about ten. */
    private final Set<String> changed = ConcurrentHashMap.newKeySet();

    private volatile boolean closed;

    private MappedDisk(Path directory, @Nullable DirectoryLock lock, Threads threads) {
        this.directory = directory;
        this.lock = lock;
        this.volume = lock == null ? Volumes.PLAIN : Volumes.of(directory);
        this.forcesFolders = lock != null && Folders.canForce(directory, lock::canForceAFile);
        this.mapper = new MappingThread(threads);
    }

    public static MappedDisk openForWriting(Path directory) {
        return openForWriting(directory, Threads.own());
    }

    /**
     * Takes a directory for writing, and creates it if need be.
     *
     * @throws StoreLockedException if it is open for writing, here or in another process
     * @throws StorageException if it is not a directory, or cannot be written
     */
    public static MappedDisk openForWriting(Path directory, Threads threads) {
        Path absolute = checked(directory);
        List<Path> parents = Folders.createAll(absolute);
        DirectoryLock lock = DirectoryLock.acquire(absolute);
        try {
            MappedDisk disk = new MappedDisk(absolute, lock, threads);
            if (disk.forcesFolders) {
                parents.forEach(Folders::forceParent);
            }
            return disk;
        } catch (RuntimeException | Error e) {
            lock.release();
            throw e;
        }
    }

    /**
     * Does what {@link #openForWriting} does, for a directory that must be new or empty.
     *
     * @throws IllegalArgumentException if it has anything in it
     */
    public static MappedDisk openEmpty(Path directory) {
        Path absolute = checked(directory);
        if (Files.isDirectory(absolute)) {
            try (DirectoryStream<Path> entries = Files.newDirectoryStream(absolute)) {
                if (entries.iterator().hasNext()) {
                    throw new IllegalArgumentException("The directory " + absolute + " is not empty: choose a new one");
                }
            } catch (IOException e) {
                throw Failures.of("read the directory", absolute, e);
            }
        }
        return openForWriting(directory);
    }

    /**
     * Opens a directory that may be read-only or have a live writer. It takes no lock, refuses every change, and serves
     * mappings by positional reads, which no truncation can turn into a crash.
     *
     * @throws StorageException if there is no such directory
     */
    public static MappedDisk openForReading(Path directory) {
        Path absolute = checked(directory);
        try {
            Files.readAttributes(absolute, BasicFileAttributes.class);
        } catch (NoSuchFileException e) {
            throw new StorageException("The store directory " + absolute + " does not exist", e);
        } catch (IOException e) {
            throw Failures.of("read the store directory", absolute, e);
        }
        return new MappedDisk(absolute, null, Threads.own());
    }

    @Override
    public Optional<Path> directory() {
        return Optional.of(directory);
    }

    @Override
    public String describe(String name) {
        return directory.resolve(name).toString();
    }

    @Override
    public List<String> list(String folder) {
        Path path = directory.resolve(folder);
        List<String> names = new ArrayList<>();
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(path)) {
            for (Path entry : entries) {
                String name = entry.getFileName().toString();
                if (name.endsWith(TRASH)) {
                    discard(entry);
                } else if (!(folder.isEmpty() && DirectoryLock.owns(name)) && mayBePlainFile(entry)) {
                    names.add(name);
                }
            }
        } catch (NoSuchFileException e) {
            return names;
        } catch (IOException e) {
            throw Failures.of("list", path, e);
        } catch (DirectoryIteratorException e) {
            throw new StorageException("Cannot list " + path + ": " + e.getMessage(), e);
        }
        Collections.sort(names);
        return names;
    }

    private void discard(Path trash) {
        if (lock != null && !closed) {
            sharing.discard(path(directory.relativize(trash).toString()));
        }
    }

    @Override
    public void createFolder(String folder) {
        Path path = pathToChange(folder);
        if (!Files.isDirectory(path)) {
            Folders.create(path);
            forceFolder("");
        }
    }

    @Override
    public DiskFile create(String name) {
        Path path = pathToChange(name);
        try {
            // Truncating the old file instead would make its mappings fault.
            unlink(path);
            synchronized (handles) {
                return register(RealFile.create(this, path));
            }
        } catch (IOException e) {
            throw Failures.ofGrowing("create", path, e);
        }
    }

    @Override
    public DiskFile open(String name) {
        Path path = path(name);
        try {
            if (lock == null) {
                return ReadOnlyFile.open(path, Platform.IS_WINDOWS && name.equals(DirectoryLock.ANCHOR));
            }
            synchronized (handles) {
                return stillOurs(register(RealFile.open(this, path)));
            }
        } catch (IOException e) {
            throw Failures.of("open", path, e);
        }
    }

    @Override
    public long length(String name) {
        Path path = directory.resolve(name);
        try {
            return Files.size(path);
        } catch (IOException e) {
            throw Failures.of("read the length of", path, e);
        }
    }

    @Override
    public void rename(String from, String to) {
        Path source = pathToChange(from);
        Path target = pathToChange(to);
        try {
            Sharing.insist(() -> move(source, target));
        } catch (NoSuchFileException e) {
            throw Failures.of("rename", source, e);
        } catch (IOException e) {
            throw Failures.ofGrowing("rename", source, e);
        }
    }

    private void move(Path source, Path target) throws IOException {
        synchronized (handles) {
            moveFile(source, target);
            if (!source.equals(target)) {
                renameHandles(target, null);
                renameHandles(source, target);
            }
            followAnchor(source, target);
        }
    }

    /** Renames a file even if this writer has it open. The caller holds the monitor of the handles. */
    private void moveFile(Path source, Path target) throws IOException {
        Folders.Action rename = () -> Files.move(source, target, StandardCopyOption.ATOMIC_MOVE);
        if (Platform.IS_WINDOWS) {
            for (RealFile handle : handles) {
                rename = handle.allowing(rename, source, target);
            }
        }
        rename.run();
    }

    private void unlink(Path path) throws IOException {
        Sharing.insist(() -> {
            synchronized (handles) {
                if (sharing.delete(path, this::moveFile)) {
                    renameHandles(path, null);
                    followAnchor(path, path);
                }
            }
        });
    }

    private void followAnchor(Path one, Path other) {
        Path anchor = directory.resolve(DirectoryLock.ANCHOR);
        if (lock != null && (one.equals(anchor) || other.equals(anchor))) {
            lock.anchorReplaced();
        }
    }

    @Override
    public void delete(String name) {
        Path path = pathToChange(name);
        // The last close frees the blocks, which is slow. Holding the file moves that out of the monitor.
        Closeable held = hold(path);
        try {
            unlink(path);
        } catch (IOException e) {
            throw Failures.of("delete", path, e);
        } finally {
            Handles.close(held);
        }
    }

    @Override
    public void forceFolder(String folder) {
        Path path = pathToChange(folder);
        if (forcesFolders) {
            Folders.force(path);
        }
    }

    @Override
    public boolean isCopyOnWrite() {
        return volume.isCopyOnWrite();
    }

    @Override
    public int mappingUnitBytes() {
        return volume.largestFolioBytes();
    }

    @Override
    public long freeBytes() {
        return directory.toFile().getUsableSpace();
    }

    @Override
    public boolean mayHaveBeenCopied() {
        return true;
    }

    @Override
    public void checkOwnership() {
        synchronized (handles) {
            if (lock == null || closed) {
                return;
            }
            lock.check();
            for (RealFile handle : handles) {
                Path gone = handle.pathIfGone();
                if (gone != null) {
                    throw lock.lose("its file " + directory.relativize(gone) + " was deleted or replaced");
                }
            }
        }
        sharing.emptyTrash();
    }

    @Override
    public void close() {
        synchronized (handles) {
            closed = true;
            if (lock != null) {
                lock.release();
            }
        }
        mapper.close();
        sharing.emptyTrash();
    }

    Mapping map(RealFile file, int length) {
        synchronized (handles) {
            Path path = file.currentPath();
            Objects.requireNonNull(lock).checkQuickly();
            return stillOurs(mapper.map(() -> RealMapping.map(path, length)));
        }
    }

    /** The directory may have been replaced since its path was checked, and what was opened is then another store's. */
    private <T extends AutoCloseable> T stillOurs(T opened) {
        try {
            Objects.requireNonNull(lock).checkQuickly();
            return opened;
        } catch (RuntimeException | Error e) {
            CloseHelper.quietClose(opened);
            throw e;
        }
    }

    void forget(RealFile file, Path path) {
        synchronized (handles) {
            if (handles.remove(file) && lock != null) {
                lock.closed(path);
            }
        }
    }

    private RealFile register(RealFile file) {
        handles.add(file);
        return file;
    }

    private void renameHandles(Path from, @Nullable Path to) {
        for (RealFile handle : handles) {
            handle.renamed(from, to);
        }
    }

    private Path path(String name) {
        if (DirectoryLock.owns(name)) {
            throw new StorageException(describe(name) + " is part of the directory's lock, and holds no data");
        }
        if (closed && lock != null) {
            throw Failures.closed("The store in " + directory);
        } else if (lock != null) {
            // Not while the anchor is being replaced.
            synchronized (handles) {
                lock.checkQuickly();
            }
        }
        return directory.resolve(name);
    }

    private Path pathToChange(String name) {
        if (lock == null) {
            throw ReadOnlyFile.refusal(describe(name));
        }
        int slash = name.indexOf('/');
        changed.add(slash < 0 ? name : name.substring(0, slash));
        return path(name);
    }

    /** Returns whether something directly in a directory that was empty has been made through this disk. */
    boolean hasMade(String name) {
        return changed.contains(name) || DirectoryLock.owns(name) || name.endsWith(TRASH);
    }

    private static @Nullable Closeable hold(Path path) {
        try {
            return !Platform.IS_WINDOWS && Files.isRegularFile(path) ? AsynchronousFileChannel.open(path, READ) : null;
        } catch (IOException e) {
            return null; // The deletion works without it, or reports the cause itself.
        }
    }

    /** An entry that cannot be examined is listed, so that opening it reports why: it is never quietly absent. */
    private static boolean mayBePlainFile(Path entry) {
        try {
            return Files.readAttributes(entry, BasicFileAttributes.class).isRegularFile();
        } catch (IOException e) {
            return !(e instanceof NoSuchFileException);
        }
    }

    private static Path checked(Path directory) {
        if (!directory.getFileSystem().equals(FileSystems.getDefault())) {
            throw new StorageException("Cannot use " + directory.toUri()
                    + " as a store directory: it is not on the operating system's file system");
        }
        Path absolute = directory.toAbsolutePath();
        if (Files.exists(absolute) && !Files.isDirectory(absolute)) {
            throw new StorageException("Cannot use " + absolute + " as a store directory: it is a file");
        }
        return absolute;
    }
}
