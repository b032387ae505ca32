package io.pocketmq.internal.disk;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.pocketmq.error.StoreLockedException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Path;
import java.util.Arrays;
import org.slf4j.LoggerFactory;

/**
 * Admits one writer to a directory.
 *
 * <p>Closing any handle on a file drops every POSIX lock that the process holds on it, so a second opener in this JVM
 * must be turned away before it touches {@code lock}. That is the job of {@code guard}: the JVM's own table of locks,
 * which spans class loaders and path spellings, refuses a second lock on it. The guard's lock is shared, since it means
 * nothing to other processes. They meet the exclusive lock on {@code lock}, whose text is the holder's process id.
 */
final class DirectoryLock {
    private static final String GUARD = "guard";
    private static final String LOCK = "lock";
    private static final int TEXT_BYTES = 20;

    private final RandomAccessFile guard;
    private final RandomAccessFile lock;

    private DirectoryLock(RandomAccessFile guard, RandomAccessFile lock) {
        this.guard = guard;
        this.lock = lock;
    }

    /** Returns whether a name is one of the two files, which nothing else may open. */
    static boolean owns(String name) {
        return name.equals(LOCK) || name.equals(GUARD);
    }

    static DirectoryLock acquire(Path directory) {
        RandomAccessFile guard = null;
        RandomAccessFile lock = null;
        boolean acquired = false;
        try {
            guard = new RandomAccessFile(directory.resolve(GUARD).toFile(), "rw");
            if (guard.getChannel().tryLock(0, 1, true) == null) {
                throw locked(directory, "another process");
            }
            lock = new RandomAccessFile(directory.resolve(LOCK).toFile(), "rw");
            // The locked byte lies past the text, because Windows lets nobody else read a locked range.
            if (lock.getChannel().tryLock(TEXT_BYTES, 1, false) == null) {
                throw locked(directory, readHolder(lock));
            }
            writeHolder(lock);
            acquired = true;
            return new DirectoryLock(guard, lock);
        } catch (OverlappingFileLockException e) {
            throw locked(
                    directory, "this process (pid " + ProcessHandle.current().pid() + ")");
        } catch (IOException e) {
            throw Failures.ofGrowing("write to the store directory", directory, e);
        } finally {
            if (!acquired) {
                Handles.close(lock);
                Handles.close(guard);
            }
        }
    }

    /** Releases the lock, and only then lets others in this JVM near it. */
    void release() {
        Handles.close(lock);
        Handles.close(guard);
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
            LoggerFactory.getLogger(DirectoryLock.class).debug("Could not note the process id in the lock file", e);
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
