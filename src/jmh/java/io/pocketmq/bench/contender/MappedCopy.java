package io.pocketmq.bench.contender;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.function.LongConsumer;

/** The limit: one thread copies bodies into fresh mapped pages, with no lock, header, checksum or index. */
final class MappedCopy implements Contender {
    private final Workload workload;
    private final int size;
    private final RandomAccessFile file;
    private final MappedByteBuffer pages;

    MappedCopy(Path directory, Workload workload, int capacity) throws IOException {
        this.workload = workload;
        size = workload.body(0).length;
        file = new RandomAccessFile(directory.resolve("copy").toFile(), "rw");
        pages = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, (long) capacity * size);
    }

    @Override
    public Sender sender() {
        return key -> pages.put(workload.body(key));
    }

    @Override
    public void read(LongConsumer digests) {
        for (int at = 0; at < pages.position(); at += size) {
            digests.accept(Digest.of(pages, at, size));
        }
    }

    @Override
    public void close() throws IOException {
        // The mapping lasts until it is collected, and would keep the space of a file that was only deleted.
        file.setLength(0);
        file.close();
    }
}
