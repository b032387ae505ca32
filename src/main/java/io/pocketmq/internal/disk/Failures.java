package io.pocketmq.internal.disk;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.util.Locale;

/** Turns what the JDK throws into the exceptions that {@link Disk} promises. */
final class Failures {
    /** File systems refuse writes a little before their free space reaches zero. */
    private static final long NEARLY_FULL_BYTES = 1 << 20;

    private Failures() {}

    /** Translates the failure of an action that needs no new space, or that cannot be repeated safely. */
    static StorageException of(String action, Path path, IOException cause) {
        if (cause instanceof NoSuchFileException || (cause instanceof FileNotFoundException && Files.notExists(path))) {
            return new MissingFileException(path.toString(), cause);
        }
        return new StorageException(message(action, path, cause), cause);
    }

    /** Translates the failure of an action that takes space. */
    static PocketMQException ofGrowing(String action, Path path, IOException cause) {
        if (isOutOfSpace(path, cause)) {
            return new StoreFullException(
                    "The disk is full. " + message(action, path, cause) + ". Free some space and try again", cause);
        }
        if (cause instanceof NoSuchFileException) {
            return new MissingFileException(String.valueOf(path.getParent()), cause);
        }
        return new StorageException(message(action, path, cause), cause);
    }

    static StorageException closed(String description) {
        return new StorageException(description + " is closed");
    }

    /** Returns the operating system's words, without the path: a user's path could contain any words. */
    static String reason(IOException cause) {
        if (cause instanceof AccessDeniedException) {
            return "Permission denied";
        }
        if (cause instanceof FileAlreadyExistsException || cause instanceof NotDirectoryException) {
            return "something of another kind is in its place";
        }
        if (cause instanceof ClosedChannelException) {
            return "it is closed";
        }
        String text = cause instanceof FileSystemException failure ? failure.getReason() : cause.getMessage();
        if (text == null) {
            return cause.getClass().getSimpleName();
        }
        int bracket = text.lastIndexOf(" (");
        boolean followsPath = cause instanceof FileNotFoundException && bracket >= 0 && text.endsWith(")");
        return followsPath ? text.substring(bracket + 2, text.length() - 1) : text;
    }

    private static String message(String action, Path path, IOException cause) {
        return "Cannot " + action + " " + path + ": " + reason(cause);
    }

    /** The JDK gives no error number, and the text may be translated, so the volume is asked as well. */
    private static boolean isOutOfSpace(Path path, IOException cause) {
        String reason = reason(cause).toLowerCase(Locale.ROOT);
        if (reason.contains("no space left") || reason.contains("not enough space") || reason.contains("quota")) {
            return true;
        }
        boolean hasAnotherCause = cause instanceof AccessDeniedException
                || cause instanceof NoSuchFileException
                || cause instanceof FileAlreadyExistsException
                || cause instanceof ClosedChannelException;
        File folder = path.toFile().getParentFile();
        return !hasAnotherCause
                && folder != null
                && folder.canWrite()
                && folder.getTotalSpace() > 0
                && folder.getUsableSpace() < NEARLY_FULL_BYTES;
    }
}
