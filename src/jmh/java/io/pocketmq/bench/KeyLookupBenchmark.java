package io.pocketmq.bench;

import io.pocketmq.PocketMQ;
import io.pocketmq.bench.contender.Digest;
import io.pocketmq.bench.contender.Workload;
import io.pocketmq.message.StoredMessage;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.SplittableRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** Looks up random keys, over all time, in a store where every message has a key of its own. */
public class KeyLookupBenchmark extends Shot {
    @Param("100000")
    public int messages;

    /** About how many segments the messages are spread over. */
    @Param("10")
    public int segments;

    private final SplittableRandom random = new SplittableRandom(1);
    private final Instant end = Instant.now().plus(Duration.ofDays(1));
    private Workload workload;
    private Path directory;
    private PocketMQ mq;

    @Setup
    public void fill() throws IOException {
        long bytes = messages * Workload.footprint(size);
        workload = new Workload(size, 1);
        directory = BenchFolder.create(bytes);
        mq = PocketMQ.builder()
                .directory(directory)
                .segmentBytes(Math.max(4096, bytes / segments))
                .open();
        for (int i = 0; i < messages; i++) {
            mq.producer().send(workload.message(i % Workload.KEYS).key(key(i)).build());
        }
        mq.store().flush();
        // This builds whichever key indexes the store has not had the idle time for.
        long start = System.nanoTime();
        find(0);
        Figures.putElapsed("first", start, 1);
    }

    private static String key(int index) {
        return "order-" + (10_000_000 + index);
    }

    @Benchmark
    public void findByKey() {
        for (int i = 0; i < count; i++) {
            find(random.nextInt(messages));
        }
    }

    private void find(int index) {
        List<StoredMessage> found = mq.admin().findByKey(Workload.TOPIC, key(index), Instant.EPOCH, end, 10);
        if (found.size() != 1 || Digest.of(found.get(0).body()) != workload.digest(index % Workload.KEYS)) {
            throw new IllegalStateException("Looking up " + key(index) + " gave " + found);
        }
    }

    @TearDown
    public void close() throws IOException {
        mq.close();
        BenchFolder.delete(directory);
    }
}
