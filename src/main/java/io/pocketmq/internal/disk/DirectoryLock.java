package io.pocketmq.internal.disk;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.error.StoreLockedException;
import io.pocketmq.internal.run.LazyLogger;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Admits one writer to a directory, and knows whether the directory is still that writer's. Thread-safe.
 *
 * <p>Closing any handle on a file drops every POSIX lock that the process holds on it, so a second opener in this JVM
 * must be turned away before it touches {@code lock}. That is the job of {@code guard}: the JVM's own table of locks,
 * which spans class loaders and path spellings, refuses a second lock on it. The guard's lock is shared, since it means
 * nothing to other processes. They meet the exclusive lock on {@code lock}, whose text is the holder's process id.
 * Release 1.0 knows only those two.
 *
 * <p>A cleaner of old files can remove both. So the writer also locks a byte of the <em>anchor</em>, the file without which there
 * is no store, and makes the two again. Readers in its own process close that file, so its lock is renewed at every check.
 */
final class DirectoryLock {
    static final String ANCHOR = "mark";

    private static final LazyLogger LOG = new LazyLogger(DirectoryLock.class);
    static final String GUARD = "guard";
    static final String LOCK = "lock";
    private static final int TEXT_BYTES = 20;

    /** The anchor's lock alternates between this byte and the next, so that renewing it leaves no gap. */
    private static final long ANCHOR_BYTE = 1 << 20;

    /** An open file with a lock on it. */
    private record Held(RandomAccessFile file, @Nullable Object identity) {}

    private final Path directory;
    private final Path lockPath;
    private final Path anchorPath;
    private final @Nullable Object identity;

    @GuardedBy("this")
    private @Nullable Held guard;

    @GuardedBy("this")
    private @Nullable Held lock;

    @GuardedBy("this")
    private @Nullable Held anchor;

    @GuardedBy("this")
    private @Nullable FileLock anchorLock;

    @GuardedBy("this")
    private @Nullable String lost;

    private DirectoryLock(Path directory) throws IOException {
        this.directory = directory;
        this.lockPath = directory.resolve(LOCK);
        this.anchorPath = directory.resolve(ANCHOR);
        this.identity = Platform.identity(directory);
    }

    /** Returns whether a name is one of the two files, which nothing else may open. */
    static boolean owns(String name) {
        return name.equals(LOCK) || name.equals(GUARD);
    }

    static DirectoryLock acquire(Path directory) {
        DirectoryLock acquired = null;
        boolean whole = false;
        try {
            acquired = new DirectoryLock(directory);
            acquired.takeAll();
            whole = true;
            return acquired;
        } catch (OverlappingFileLockException e) {
            throw locked(
                    directory, "this process (pid " + ProcessHandle.current().pid() + ")");
        } catch (IOException e) {
            throw Failures.ofGrowing("write to the store directory", directory, directory, e);
        } finally {
            if (!whole && acquired != null) {
                acquired.release();
            }
        }
    }

    private synchronized void takeAll() throws IOException {
        // A live writer would take files that another had made in the place of its own for a second writer's.
        if (Files.notExists(lockPath) || Files.notExists(directory.resolve(GUARD))) {
            takeAnchor();
        }
        takeLockFiles();
        if (anchor == null) {
            takeAnchor();
        }
    }

    /** Takes whichever of the two files it does not hold at their paths. */
    @GuardedBy("this")
    private void takeLockFiles() throws IOException {
        if (!isAt(guard, directory.resolve(GUARD))) {
            guard = replace(guard, take(directory.resolve(GUARD), 0, 1, true));
        }
        if (!isAt(lock, lockPath)) {
            // The locked byte lies past the text, because Windows lets nobody else read a locked range.
            Held taken = take(lockPath, TEXT_BYTES, 1, false);
            lock = replace(lock, taken);
            writeHolder(taken.file());
        }
    }

    private Held take(Path path, long position, long size, boolean shared) throws IOException {
        RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw");
        Held held = null;
        try {
            if (file.getChannel().tryLock(position, size, shared) == null) {
                throw locked(directory, path.equals(lockPath) ? readHolder(file) : "another process");
            }
            held = new Held(file, Platform.identity(path));
            return held;
        } finally {
            if (held == null) {
                Handles.close(file);
            }
        }
    }

    private static @Nullable Held replace(@Nullable Held old, @Nullable Held next) {
        Handles.close(old == null ? null : old.file());
        return next;
    }

    private static boolean isAt(@Nullable Held held, Path path) throws IOException {
        return held != null && Objects.equals(held.identity(), Platform.identity(path));
    }

    /** On Windows the lock files cannot be removed, and an open anchor could not be replaced. */
    @GuardedBy("this")
    private void takeAnchor() throws IOException {
        if (!Platform.IS_WINDOWS && Files.isRegularFile(anchorPath)) {
            RandomAccessFile file = new RandomAccessFile(anchorPath.toFile(), "rw");
            anchor = replace(anchor, new Held(file, Platform.identity(anchorPath)));
            anchorLock = null;
            // Both bytes must be free.
            for (int i = 0; i < 2; i++) {
                if (!renewAnchor()) {
                    throw locked(directory, "another process");
                }
            }
        }
    }

    @GuardedBy("this")
    private boolean renewAnchor() throws IOException {
        FileLock old = anchorLock;
        long position = old != null && old.position() == ANCHOR_BYTE ? ANCHOR_BYTE + 1 : ANCHOR_BYTE;
        FileLock next = Objects.requireNonNull(anchor).file().getChannel().tryLock(position, 1, false);
        if (next != null) {
            anchorLock = next;
        }
        if (next != null && old != null) {
            old.release();
        }
        return next != null;
    }

    /** Hears that the writer has closed a file, which drops the lock if it is the anchor. */
    synchronized void closed(Path path) {
        try {
            if (anchor != null && path.equals(anchorPath)) {
                renewAnchor();
            }
        } catch (IOException | OverlappingFileLockException | OutOfMemoryError e) {
            LOG.debug("The next check of {} will renew its lock", directory, e);
        }
    }

    /** Hears that the writer has replaced or deleted the anchor. */
    synchronized void anchorReplaced() {
        try {
            anchor = replace(anchor, null);
            takeAnchor();
        } catch (IOException | StoreLockedException | OverlappingFileLockException e) {
            anchor = replace(anchor, null);
            LOG.debug("Only the lock files keep other writers out of {}", directory, e);
        }
    }

    /** Does what {@link #check} does, at the cost of one look at a file unless something is wrong. */
    synchronized void checkQuickly() {
        try {
            if (lost == null && (Platform.IS_WINDOWS || isAt(lock, lockPath))) {
                return;
            }
        } catch (IOException e) {
            LOG.debug("Could not look at {}", lockPath, e);
        }
        check();
    }

    /**
     * Checks that the path still leads to the writer's files, and makes the lock files again if only they are gone.
     *
     * @throws DirectoryLostException if it does not, or once did not
     */
    synchronized void check() {
        try {
            lost = lost != null || lock == null ? lost : findLoss();
        } catch (IOException e) {
            // Whatever keeps the path from being read will be reported by the next use of it.
            LOG.debug("Could not check {}", directory, e);
        }
        if (lost != null) {
            throw new DirectoryLostException(directory, lost);
        }
    }

    /** Gives the directory up for a reason that the caller has found. */
    synchronized DirectoryLostException lose(String what) {
        lost = lost == null ? what : lost;
        return new DirectoryLostException(directory, lost);
    }

    @GuardedBy("this")
    private @Nullable String findLoss() throws IOException {
        Object found = Platform.identity(directory);
        if (!Objects.equals(found, identity)) {
            return found == null ? "it was deleted or moved" : "something else has been put in its place";
        } else if (anchor != null && !isAt(anchor, anchorPath)) {
            return "its file " + ANCHOR + " was deleted or replaced";
        }
        boolean whole = isAt(lock, lockPath) && isAt(guard, directory.resolve(GUARD));
        try {
            // Another opener holds a byte of the anchor for a moment before it is refused.
            if ((anchor == null || renewAnchor()) && !whole) {
                takeLockFiles();
                LOG.warn("The lock files of the store in {} were removed, and have been made again", directory);
            } else if (!whole) {
                return "its lock files were removed, and another process has opened it";
            }
            return null;
        } catch (StoreLockedException | OverlappingFileLockException e) {
            return whole ? null : "its lock files were removed, and another writer has opened it";
        }
    }

    /** Releases the lock, and only then lets others in this JVM near it. */
    synchronized void release() {
        anchor = replace(anchor, null);
        lock = replace(lock, null);
        guard = replace(guard, null);
    }

    /** Returns whether the volume can force a plain file. */
    synchronized boolean canForceAFile() {
        try {
            Objects.requireNonNull(lock).file().getFD().sync();
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    private static void writeHolder(RandomAccessFile lock) {
        // Of fixed width, so that it replaces the last holder's text in one write.
        byte[] text = new byte[TEXT_BYTES];
        Arrays.fill(text, (byte) ' ');
        byte[] pid = Long.toString(ProcessHandle.current().pid()).getBytes(US_ASCII);
        System.arraycopy(pid, 0, text, 0, pid.length);
        text[TEXT_BYTES - 1] = '\n';
        try {
            lock.write(text);
        } catch (IOException e) {
            // A store on a full disk must still open, so that it can drain.
            LOG.debug("Could not note the process id in the lock file", e);
        }
    }

    private static String readHolder(RandomAccessFile lock) throws IOException {
        byte[] text = new byte[TEXT_BYTES];
        String pid = new String(text, 0, Math.max(0, lock.read(text)), US_ASCII).strip();
        return pid.matches("[0-9]+") ? "another process (pid " + pid + ")" : "another process";
    }

    private static StoreLockedException locked(Path directory, String holder) {
        return new StoreLockedException("The store in " + directory + " is already open in " + holder
                + ". A directory has one writer at a time: share that instance, close it, or use another directory.");
    }
}
