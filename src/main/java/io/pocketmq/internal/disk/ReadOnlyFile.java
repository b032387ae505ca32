package io.pocketmq.internal.disk;

import io.pocketmq.error.StorageException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** A file of a {@link MappedDisk} opened for reading. Its descriptor is shared with its mappings, and goes with the last. */
final class ReadOnlyFile implements DiskFile {
    private final Path path;
    private final PositionalFile file;
    private final AtomicInteger users;
    private final AtomicBoolean closed = new AtomicBoolean();

    private ReadOnlyFile(Path path, PositionalFile file, AtomicInteger users) {
        this.path = path;
        this.file = file;
        this.users = users;
        users.incrementAndGet();
    }

    static ReadOnlyFile open(Path path) throws IOException {
        return new ReadOnlyFile(
                path, new PositionalFile(new RandomAccessFile(path.toFile(), "r")), new AtomicInteger());
    }

    static StorageException refusal(String description) {
        return new StorageException("Cannot change " + description + ": the store was opened for reading only");
    }

    @Override
    public long length() {
        try {
            return file.length();
        } catch (IOException e) {
            throw Failures.of("read the length of", path, e);
        }
    }

    @Override
    public int read(long position, byte[] target, int offset, int length) {
        try {
            return file.read(position, target, offset, length);
        } catch (IOException e) {
            throw Failures.of("read", path, e);
        }
    }

    @Override
    public void write(long position, byte[] source, int offset, int length) {
        throw refusal(path.toString());
    }

    @Override
    public void zero(long position, long length) {
        throw refusal(path.toString());
    }

    @Override
    public void setLength(long length) {
        throw refusal(path.toString());
    }

    @Override
    public void force() {
        throw refusal(path.toString());
    }

    @Override
    public Mapping map(int length) {
        Handles.checkMappable(path.toString(), length, length());
        return new PositionalMapping(new ReadOnlyFile(path, file, users), length);
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true) && users.decrementAndGet() == 0) {
            Handles.close(file);
        }
    }
}
