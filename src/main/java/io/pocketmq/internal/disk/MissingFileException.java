package io.pocketmq.internal.disk;

import io.pocketmq.error.StorageException;
import java.io.Serial;
import org.jspecify.annotations.Nullable;

/** A file that is not there. For a reader beside a live writer, that only means it should start again. */
public final class MissingFileException extends StorageException {
    @Serial
    private static final long serialVersionUID = 1;

    public MissingFileException(String path, @Nullable Throwable cause) {
        super(path + " does not exist", cause);
    }
}
