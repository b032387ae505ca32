package io.pocketmq.bench;

import io.pocketmq.PocketMQ;
import io.pocketmq.bench.contender.Contender;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Pocket;
import io.pocketmq.bench.contender.Tally;
import io.pocketmq.bench.contender.Workload;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.store.MessageVisitor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/**
 * What a store's size does to its costs. A child JVM fills the store and dies, and the open that recovers it is timed.
 * Each shot then times sends, reads and a clean reopen, all in one fork because filling takes longest.
 */
public class ScaleBenchmark extends Shot {
    private static final int QUEUES = 8;

    @Param("2000000")
    public int messages;

    private final SplittableRandom random = new SplittableRandom(1);
    private Workload workload;
    private Path directory;
    private PocketMQ mq;
    private Tally sent;

    @Setup
    public void fillAndRecover() throws Exception {
        workload = new Workload(size, QUEUES);
        sent = workload.sent(messages);
        directory = BenchFolder.create(messages * Workload.footprint(size));
        List<String> heap = List.of("-Xmx" + Runtime.getRuntime().maxMemory());
        BenchJvm.awaitSuccess(
                BenchJvm.start(System.getProperty("java.class.path"), heap, Filler.class, directory, size, messages));
        long start = System.nanoTime();
        mq = PocketMQ.open(directory);
        Figures.putElapsed("recover", start, 1);
        if (mq.admin().recovery().cleanStop()) {
            throw new IllegalStateException("The store was meant to have stopped uncleanly");
        }
        Figures.put("replayed", (double) mq.admin().recovery().replayedBytes());
    }

    @Benchmark
    public void sendReadReopen() {
        Contender.Sender sender = new Pocket(mq, workload, Kind.POCKETMQ).sender();
        long start = System.nanoTime();
        workload.send(sender, count);
        Figures.putElapsed("send", start, count);
        sent.add(workload.sent(count), 1);
        mq.store().flush();

        start = System.nanoTime();
        long read = readAnywhere();
        Figures.putElapsed("read", start, read);

        mq.close();
        start = System.nanoTime();
        mq = PocketMQ.open(directory);
        Figures.putElapsed("reopen", start, 1);
    }

    /** Reads batches at random offsets from all over the store, and returns how many messages that was. */
    private long readAnywhere() {
        MessageVisitor visitor = Pocket.visitor(new Tally());
        long read = 0;
        while (read < count) {
            MessageQueue queue = new MessageQueue(Workload.TOPIC, random.nextInt(QUEUES));
            long offset = random.nextLong(mq.store().maxOffset(queue));
            read += mq.store().read(queue, offset, Pocket.READ_BATCH, TagFilter.all(), visitor) - offset;
        }
        return read;
    }

    @TearDown
    public void check() throws IOException {
        Tally arrived = new Tally();
        try (Pocket pocket = new Pocket(mq, workload, Kind.POCKETMQ)) {
            pocket.read(arrived);
        }
        BenchFolder.delete(directory);
        arrived.mustEqual(sent);
    }

    /** Fills a store, and dies without closing it. */
    public static final class Filler {
        private Filler() {}

        public static void main(String[] args) throws Exception {
            Workload workload = new Workload(Integer.parseInt(args[1]), QUEUES);
            int messages = Integer.parseInt(args[2]);
            workload.send(
                    Kind.POCKETMQ.open(Path.of(args[0]), workload, messages).sender(), messages);
            Runtime.getRuntime().halt(0);
        }
    }
}
