package io.pocketmq.bench.contender;

import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import net.openhft.chronicle.bytes.Bytes;
import net.openhft.chronicle.bytes.BytesStore;
import net.openhft.chronicle.core.Memory;
import net.openhft.chronicle.core.OS;
import net.openhft.chronicle.core.io.BackgroundResourceReleaser;
import net.openhft.chronicle.queue.ChronicleQueue;
import net.openhft.chronicle.queue.ExcerptAppender;
import net.openhft.chronicle.queue.ExcerptTailer;
import net.openhft.chronicle.wire.DocumentContext;

/** Chronicle Queue at its fastest: one appender a thread, raw bodies with no key or tag, and reads in place. */
final class Chronicle implements Contender {
    private static final Memory MEMORY = OS.memory();
    private static final int CORES = Runtime.getRuntime().availableProcessors();
    private static final long NAP_NANOS = 1_000_000;

    private final boolean alwaysSpins;
    private final Path directory;
    private final Workload workload;
    private final ChronicleQueue queue;
    private final List<Poller> pollers = new CopyOnWriteArrayList<>();

    Chronicle(Path directory, Workload workload, boolean alwaysSpins) {
        this.alwaysSpins = alwaysSpins;
        this.directory = directory;
        this.workload = workload;
        queue = ChronicleQueue.singleBuilder(directory).build();
    }

    @Override
    public Sender sender() {
        ExcerptAppender appender = queue.createAppender();
        BytesStore<?, ?>[] bodies = new BytesStore<?, ?>[workload.keys()];
        for (int key = 0; key < bodies.length; key++) {
            bodies[key] = BytesStore.wrap(workload.body(key));
        }
        return key -> {
            appender.writeBytes(bodies[key]);
            return appender;
        };
    }

    /** Chronicle never forces by itself. Forcing a file also writes the pages that were changed through its mappings. */
    @Override
    public void force() throws IOException {
        try (DirectoryStream<Path> files = Files.newDirectoryStream(directory, "*.cq4")) {
            for (Path file : files) {
                try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
                    channel.force(false);
                }
            }
        }
    }

    @Override
    public void read(LongConsumer digests) {
        try (ExcerptTailer tailer = queue.createTailer()) {
            boolean more = true;
            while (more) {
                more = readOne(tailer, digests);
            }
        }
    }

    @Override
    public void listen(LongConsumer digests) {
        ExcerptTailer tailer = queue.createTailer();
        tailer.singleThreadedCheckReset();
        Poller poller = new Poller();
        pollers.add(poller);
        poller.start(() -> {
            if (!readOne(tailer, digests)) {
                idle();
            }
        });
    }

    /** A tailer spins if it can have a core to itself. More of them would starve the appender, so they nap. */
    private void idle() {
        if (alwaysSpins || pollers.size() < CORES) {
            Thread.onSpinWait();
        } else {
            LockSupport.parkNanos(NAP_NANOS);
        }
    }

    private static boolean readOne(ExcerptTailer tailer, LongConsumer digests) {
        try (DocumentContext document = tailer.readingDocument()) {
            if (!document.isPresent()) {
                return false;
            }
            Bytes<?> bytes = document.wire().bytes();
            digests.accept(digest(bytes.addressForRead(bytes.readPosition()), (int) bytes.readRemaining()));
            return true;
        }
    }

    /** Computes {@link Digest} straight from the mapping, which spares Chronicle its bounds checks. */
    private static long digest(long address, int length) {
        long digest = 0;
        int i = 0;
        for (; i <= length - Long.BYTES; i += Long.BYTES) {
            digest ^= MEMORY.readLong(address + i);
        }
        if (ByteOrder.LITTLE_ENDIAN.equals(ByteOrder.nativeOrder())) {
            digest = Long.reverseBytes(digest);
        }
        for (; i < length; i++) {
            digest += MEMORY.readByte(address + i);
        }
        return digest;
    }

    @Override
    public void close() {
        pollers.forEach(Poller::stop);
        queue.close();
        BackgroundResourceReleaser.releasePendingResources();
    }
}
