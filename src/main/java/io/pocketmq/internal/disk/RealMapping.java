package io.pocketmq.internal.disk;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.MappedByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicBoolean;

/** A shared, writable mapping of a real file. It holds no descriptor. */
final class RealMapping implements Mapping {
    private static final int CACHE_LINE_BYTES = 64;
    private static final int PREFETCH_BYTES = 512;

    private final Path path;
    private final Mapper.Region region;
    private final MappedByteBuffer buffer;
    private final AtomicBoolean closed = new AtomicBoolean();

    /** Only keeps the compiler from dropping the making of a nested array, which is a call into the JVM. */
    int[][] drawn = {};

    private RealMapping(Path path, Mapper.Region region) {
        this.path = path;
        this.region = region;
        this.buffer = region.buffer();
        buffer.order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Maps through a channel of its own, so that an interrupt closes nothing shared. See {@link MappingThread}. */
    static RealMapping map(Path path, int length) {
        boolean interrupted = false;
        try {
            while (true) {
                interrupted |= Thread.interrupted();
                try (FileChannel channel = FileChannel.open(path, READ, WRITE)) {
                    return new RealMapping(path, Mapper.map(channel, length));
                } catch (ClosedByInterruptException e) {
                    interrupted = true;
                } catch (IOException e) {
                    throw Failures.of("map", path, e);
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    @Override
    public void get(int position, byte[] target, int offset, int length) {
        buffer.get(position, target, offset, length);
    }

    @Override
    public void put(int position, byte[] source, int offset, int length) {
        buffer.put(position, source, offset, length);
    }

    /**
     * The JVM skips a write for which the kernel has no block, and throws {@link InternalError}. JDK 17 does that only when the
     * thread next calls into the JVM, which could be in the user's code. So the bytes are read back, and the error is drawn out.
     */
    @Override
    public boolean tryPut(int position, byte[] source, int offset, int length) {
        try {
            buffer.put(position, source, offset, length);
            boolean written = buffer.slice(position, length).mismatch(ByteBuffer.wrap(source, offset, length)) < 0;
            // Zeros at the end look written even if they were skipped.
            if (!written || source[offset + length - 1] == 0) {
                drawn = new int[drawn.length][0];
            }
            return written;
        } catch (InternalError e) {
            return false;
        }
    }

    @Override
    public int prefetch(int position, int length) {
        int sum = buffer.get(position + length - 1);
        for (int at = 0; at < Math.min(length, PREFETCH_BYTES); at += CACHE_LINE_BYTES) {
            sum += buffer.get(position + at);
        }
        return sum;
    }

    @Override
    public void putInt(int position, int value) {
        buffer.putInt(position, value);
    }

    @Override
    public void putLong(int position, long value) {
        buffer.putLong(position, value);
    }

    @Override
    public void force(int position, int length) {
        try {
            if (length > 0) {
                buffer.force(position, length);
            }
        } catch (UncheckedIOException e) {
            throw Failures.of("force", path, new IOException(e.getMessage(), e));
        }
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            // A late access that is ordered after this now fails its bounds check instead of crashing the JVM.
            buffer.limit(0);
            Mapper.unmap(region);
        }
    }
}
