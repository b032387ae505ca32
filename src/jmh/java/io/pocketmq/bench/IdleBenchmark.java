package io.pocketmq.bench;

import com.sun.management.OperatingSystemMXBean;
import io.pocketmq.PocketMQ;
import io.pocketmq.bench.contender.Await;
import io.pocketmq.bench.contender.Workload;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** The CPU that the whole JVM uses while 100 groups wait on one topic. A shot lasts {@code count} milliseconds. */
public class IdleBenchmark extends Shot {
    private static final int CONSUMERS = 100;

    private final OperatingSystemMXBean system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    private final AtomicInteger handled = new AtomicInteger();
    private Path directory;
    private PocketMQ mq;

    @Setup
    public void open() throws IOException {
        directory = BenchFolder.create(0);
        mq = PocketMQ.open(directory);
        for (int i = 0; i < CONSUMERS; i++) {
            mq.consumer("group-" + i).subscribe(Workload.TOPIC).start(delivery -> handled.incrementAndGet());
        }
        deliverToAll();
    }

    private void deliverToAll() {
        handled.set(0);
        mq.producer().send(new Workload(size, 1, 1).message(0).build());
        Await.until("every consumer to get a message", () -> handled.get() == CONSUMERS);
    }

    @Benchmark
    public void idle() throws InterruptedException {
        long cpu = system.getProcessCpuTime();
        long start = System.nanoTime();
        Thread.sleep(count);
        Figures.put("cpu", 100.0 * (double) (system.getProcessCpuTime() - cpu) / (double) (System.nanoTime() - start));
    }

    @TearDown
    public void close() throws IOException {
        deliverToAll();
        mq.close();
        BenchFolder.delete(directory);
    }
}
