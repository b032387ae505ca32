package io.pocketmq.bench;

import io.pocketmq.bench.contender.Await;
import io.pocketmq.bench.contender.Contender;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Workload;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import org.HdrHistogram.Histogram;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;

/**
 * Sends 10,000 messages a second to one consumer. A message's latency runs from when it should have been sent until the
 * consumer has read its body, so a stall counts against every message that it delays.
 */
public class LatencyBenchmark extends Shot {
    private static final long INTERVAL_NANOS = 100_000;
    /** The real rate is too low to get the code compiled in the time there is, so warm-up shots are this much faster. */
    private static final int WARM_UP_SPEED = 8;

    @Param("POCKETMQ")
    public Kind kind;

    private final AtomicInteger arrived = new AtomicInteger();
    private final Histogram latencies = new Histogram(Long.MAX_VALUE, 3);
    private Workload workload;
    private Path directory;
    private Contender contender;
    private Contender.Sender sender;
    private volatile long startNanos;
    private volatile long intervalNanos;
    private volatile boolean wrong;

    @Setup
    public void open() throws Exception {
        workload = new Workload(size, 1);
        directory = BenchFolder.create(3 * WARM_UP_SPEED * Workload.footprint(size) * count);
        contender = kind.open(directory, workload, WARM_UP_SPEED * count);
        sender = contender.sender();
        contender.listen(this::receive);
    }

    private void receive(long digest) {
        long now = System.nanoTime();
        int index = arrived.get();
        latencies.recordValue(Math.max(0, now - (startNanos + index * intervalNanos)));
        if (digest != workload.digest(index % Workload.KEYS)) {
            wrong = true;
        }
        arrived.lazySet(index + 1);
    }

    @Benchmark
    public void sendAtFixedRate(IterationParams iteration) throws IOException {
        int speed = iteration.getType() == IterationType.WARMUP ? WARM_UP_SPEED : 1;
        int messages = count * speed;
        latencies.reset();
        arrived.set(0);
        intervalNanos = INTERVAL_NANOS / speed;
        startNanos = System.nanoTime() + INTERVAL_NANOS;
        for (int i = 0; i < messages; i++) {
            sendOnTime(i);
        }
        Await.until("every message to arrive", () -> arrived.get() >= messages);
        if (wrong) {
            throw new IllegalStateException("A message arrived out of order, twice or changed");
        }
        Figures.put("p50", (double) latencies.getValueAtPercentile(50));
        Figures.put("p99", (double) latencies.getValueAtPercentile(99));
        Figures.put("p99.9", (double) latencies.getValueAtPercentile(99.9));
        if (speed > 1 && kind != Kind.BLOCKING_QUEUE) {
            // Otherwise the warm-up's writes would be forced during the first measured shot.
            contender.force();
        }
    }

    private void sendOnTime(int index) {
        long due = startNanos + index * intervalNanos;
        while (System.nanoTime() - due < 0) {
            Thread.onSpinWait();
        }
        sender.send(index % Workload.KEYS);
    }

    @TearDown
    public void close() throws IOException {
        contender.discard();
        BenchFolder.delete(directory);
    }
}
