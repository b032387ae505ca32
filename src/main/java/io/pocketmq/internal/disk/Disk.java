package io.pocketmq.internal.disk;

import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The files of one store. A name is relative, with at most one folder ({@code log/0001.log}); the root folder is the
 * empty name. Thread-safe, and immune to interrupts: a caller's interrupt flag changes nothing and is kept.
 *
 * <p>A power cut may undo any change to a file until the file is forced, and any creation, rename or deletion until its
 * folder is forced. Running out of space is a {@link StoreFullException}, a file that is not there is a {@link
 * MissingFileException}, and every other failure is a {@link StorageException}.
 */
public interface Disk extends AutoCloseable {
    /** Returns a name as a person would look for it, such as a full path. */
    String describe(String name);

    /** Returns the real directory that holds the files, if there is one. */
    default Optional<Path> directory() {
        return Optional.empty();
    }

    /** Returns the sorted names of the plain files in a folder, without the folder; none if it does not exist. */
    List<String> list(String folder);

    /** Makes a folder, durably, unless it exists. */
    void createFolder(String folder);

    /** Makes an empty file, in place of any with that name. Its folder must exist. */
    DiskFile create(String name);

    DiskFile open(String name);

    long length(String name);

    /** Renames atomically within a folder, in place of any file with the new name. */
    void rename(String from, String to);

    /** Deletes a file, if it exists. Its open handles and mappings stay usable. */
    void delete(String name);

    void forceFolder(String folder);

    /** Returns whether writing over allocated bytes can need new space, so that a write through a mapping may fail. */
    default boolean isCopyOnWrite() {
        return false;
    }

    /**
     * Returns the size, a power of two, of the aligned run of a file for which one write to a mapping may need space. Such
     * a write is safe only if all of its run has been written before, as far as the file goes.
     */
    default int mappingUnitBytes() {
        return 1;
    }

    /**
     * Checks that the files are still where the store's path leads, and that nobody else can take them.
     *
     * @throws DirectoryLostException if not, as does every later change
     */
    default void checkOwnership() {}

    /** Returns whether a file that was found at the open may have holes, or share its blocks with a copy. */
    default boolean mayHaveBeenCopied() {
        return false;
    }

    /** Returns about how many more bytes the volume would take, or {@link Long#MAX_VALUE} if that is not known. */
    default long freeBytes() {
        return Long.MAX_VALUE;
    }

    /** Gives up the directory's lock. The caller has closed its files and mappings. It can be repeated. */
    @Override
    void close();
}
