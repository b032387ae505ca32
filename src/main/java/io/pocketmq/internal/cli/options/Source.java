package io.pocketmq.internal.cli.options;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.check.Outside;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.remote.HostGoneException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Where a reading command gets its answers: the host's socket, or else a snapshot. A running application may delete a
 * file under a snapshot, or stop, so a read that fails in either way is done again on a new connection.
 */
public final class Source implements AutoCloseable {
    private static final int ATTEMPTS = 20;

    private final Path directory;
    private final Terminal terminal;
    private boolean trySocket;
    private @Nullable OpenStore connection;
    private List<Object> versionWhenTaken = List.of();

    public Source(Path directory, Terminal terminal, boolean trySocket) {
        this.directory = directory;
        this.terminal = terminal;
        this.trySocket = trySocket;
    }

    /** Returns what a function reads. It may be called more than once, so it must print nothing. */
    public <T> T read(Function<OpenStore, T> reading) {
        for (int attempt = 1; ; attempt++) {
            try {
                if (connection == null) {
                    connection = connect();
                }
                return reading.apply(connection);
            } catch (MissingFileException | HostGoneException e) {
                close();
                if (attempt == ATTEMPTS) {
                    throw e;
                }
            } catch (CorruptStoreException e) {
                // A listing that raced with packing can miss both a segment and the file that replaced it.
                if (attempt == ATTEMPTS || connection != null || versionWhenTaken.equals(version())) {
                    throw e;
                }
            } catch (UnknownTopicException e) {
                // It may have been deleted between a listing and its use, and then the next listing is without it.
                if (attempt > 1 || connection == null || !connection.isLive()) {
                    throw e;
                }
            }
        }
    }

    /**
     * Drops a snapshot if the store has been written to since it was taken, which moves the forced mark, or if
     * segments or checkpoints have come or gone. Returns whether it did.
     */
    public boolean refresh() {
        boolean stale = connection != null && !connection.isLive() && !versionWhenTaken.equals(version());
        if (stale) {
            close();
        }
        return stale;
    }

    private OpenStore connect() {
        try {
            Optional<OpenStore> live = trySocket ? OpenStore.toHost(directory) : Optional.empty();
            if (live.isPresent()) {
                return live.get();
            }
        } catch (PocketMQException e) {
            terminal.note(e.getMessage() + ". Reading the files instead.");
            trySocket = false;
        }
        versionWhenTaken = version();
        return OpenStore.toSnapshot(directory);
    }

    private List<Object> version() {
        return Outside.version(directory);
    }

    @Override
    public void close() {
        OpenStore closing = connection;
        connection = null;
        if (closing != null) {
            closing.close();
        }
    }
}
