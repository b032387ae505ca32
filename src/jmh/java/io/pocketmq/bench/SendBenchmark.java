package io.pocketmq.bench;

import io.pocketmq.bench.contender.Contender;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Tally;
import io.pocketmq.bench.contender.Workload;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.Blackhole;

/** Sends into a fresh store, from the first call until the last thread is done and every message can be read. */
public class SendBenchmark extends Shot {
    private static final String USUAL = "usual";

    @Param("POCKETMQ")
    public Kind kind;

    @Param("1")
    public int threads;

    @Param("8")
    public int queues;

    @Param("800")
    public int keys;

    /** Whether the shot goes on until everything is on the disk. */
    @Param("false")
    public boolean force;

    /** A directory in which to make the stores, in place of the usual one. */
    @Param(USUAL)
    public String volume;

    private record Lane(ExecutorService thread, Contender.Sender sender) {}

    private final List<Lane> lanes = new ArrayList<>();
    private Workload workload;
    private Path directory;
    private Contender contender;
    private int primed;

    @Setup(Level.Iteration)
    public void open() throws Exception {
        workload = new Workload(size, queues, keys);
        primed = Math.max(64, 8 * queues);
        long bytes = count * Workload.footprint(size);
        directory = volume.equals(USUAL) ? BenchFolder.create(bytes) : BenchFolder.create(Path.of(volume), bytes);
        contender = kind.open(directory, workload, primed + count);
        for (int i = 0; i < threads; i++) {
            ExecutorService thread = Executors.newSingleThreadExecutor();
            lanes.add(new Lane(thread, thread.submit(contender::sender).get()));
        }
        // Every store creates its files on first use, which is not the cost of a send.
        Lane first = lanes.get(0);
        first.thread().submit(() -> workload.send(first.sender(), primed)).get();
        contender.awaitReadable();
    }

    @Benchmark
    public void send(Blackhole results) throws Exception {
        List<Future<Long>> running = new ArrayList<>();
        for (Lane lane : lanes) {
            running.add(lane.thread().submit(() -> sendShare(lane.sender(), results)));
        }
        long allocated = 0;
        for (Future<Long> lane : running) {
            allocated += lane.get();
        }
        contender.awaitReadable();
        if (force) {
            contender.force();
        }
        Figures.put("allocated", (double) allocated / count);
    }

    private long sendShare(Contender.Sender sender, Blackhole results) {
        long before = Figures.allocated();
        for (int left = count / threads; left > 0; left -= keys) {
            sendRound(sender, Math.min(left, keys), results);
        }
        return Figures.allocated() - before;
    }

    private static void sendRound(Contender.Sender sender, int messages, Blackhole results) {
        for (int key = 0; key < messages; key++) {
            results.consume(sender.send(key));
        }
    }

    @TearDown(Level.Iteration)
    public void check() throws IOException {
        lanes.forEach(lane -> lane.thread().shutdown());
        lanes.clear();
        Tally arrived = new Tally();
        contender.read(arrived);
        contender.discard();
        BenchFolder.delete(directory);
        arrived.mustEqual(workload.sent(primed).add(workload.sent(count / threads), threads));
    }
}
