package io.pocketmq.bench;

import io.pocketmq.PocketMQ;
import io.pocketmq.bench.contender.Await;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Pocket;
import io.pocketmq.bench.contender.Tally;
import io.pocketmq.bench.contender.Workload;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.SplittableRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** Holds messages that are due at random times in the next day, then moves the clock on and times their firing. */
public class TimerBenchmark extends Shot {
    private volatile Duration skipped;
    private Workload workload;
    private Path directory;
    private PocketMQ mq;
    private Pocket pocket;

    @Setup(Level.Iteration)
    public void schedule() throws IOException {
        skipped = Duration.ZERO;
        workload = new Workload(size, 8);
        directory = BenchFolder.create(2 * Workload.footprint(size) * count);
        mq = PocketMQ.builder()
                .directory(directory)
                .clock(() -> Instant.now().plus(skipped))
                .open();
        pocket = new Pocket(mq, workload, Kind.POCKETMQ);
        SplittableRandom random = new SplittableRandom(1);
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            Duration delay = Duration.ofHours(1)
                    .plusMillis(random.nextLong(Duration.ofHours(23).toMillis()));
            mq.producer().send(workload.message(i % Workload.KEYS).delay(delay).build());
        }
        Figures.putElapsed("schedule", start, count);
        if (mq.admin().status().scheduled() != count) {
            throw new IllegalStateException("Only " + mq.admin().status().scheduled() + " of " + count + " are held");
        }
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        memory.gc();
        Figures.put("heap", (double) memory.getHeapMemoryUsage().getUsed());
    }

    @Benchmark
    public void fire() {
        skipped = Duration.ofHours(25);
        Await.until("every timer to fire", () -> mq.admin().status().scheduled() == 0);
    }

    @TearDown(Level.Iteration)
    public void check() throws IOException {
        Tally arrived = new Tally();
        pocket.read(arrived);
        mq.close();
        BenchFolder.delete(directory);
        arrived.mustEqual(workload.sent(count));
    }
}
