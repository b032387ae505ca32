package io.pocketmq.bench;

import io.pocketmq.bench.contender.Await;
import io.pocketmq.bench.contender.Contender;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Tally;
import io.pocketmq.bench.contender.Workload;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/**
 * From the first send until every group has read the last message, and has committed it if the contender keeps offsets. The
 * count is of deliveries.
 */
public class DeliverBenchmark extends Shot {
    @Param("POCKETMQ")
    public Kind kind;

    @Param("1")
    public int groups;

    @Param("8")
    public int queues;

    private final List<Listener> listeners = new ArrayList<>();

    /** Counts each group when it has had the first round of keys, and again when it has had everything. */
    private final AtomicInteger marks = new AtomicInteger();

    private Workload workload;
    private Path directory;
    private Contender contender;
    private Contender.Sender sender;

    @Setup(Level.Iteration)
    public void open() throws Exception {
        workload = new Workload(size, queues);
        directory = BenchFolder.create(count / groups * Workload.footprint(size));
        contender = kind.open(directory, workload, Workload.KEYS + count / groups);
        marks.set(0);
        listeners.clear();
        for (int group = 0; group < groups; group++) {
            listeners.add(new Listener(Workload.KEYS + count / groups, marks));
            contender.listen(listeners.get(group));
        }
        sender = contender.sender();
        workload.send(sender, Workload.KEYS);
        Await.until("the consumers to start", () -> marks.get() == groups);
    }

    @Benchmark
    public void sendAndDeliver() {
        workload.send(sender, count / groups);
        Await.until("every message to be delivered", () -> marks.get() == 2 * groups);
        contender.awaitCommitted();
    }

    @TearDown(Level.Iteration)
    public void check() throws IOException {
        contender.discard();
        BenchFolder.delete(directory);
        Tally sent = workload.sent(Workload.KEYS).add(workload.sent(count / groups), 1);
        listeners.forEach(listener -> listener.arrived().mustEqual(sent));
    }

    /** Tallies one group's messages, in the middle of an array so that no other thread uses its cache line. */
    private static final class Listener implements LongConsumer {
        private static final int COUNT = 16;
        private static final int SUM = COUNT + 1;

        private final long[] totals = new long[2 * SUM];
        private final int expected;
        private final AtomicInteger marks;

        Listener(int expected, AtomicInteger marks) {
            this.expected = expected;
            this.marks = marks;
        }

        @Override
        public void accept(long digest) {
            totals[SUM] += digest;
            long arrived = ++totals[COUNT];
            if (arrived == Workload.KEYS || arrived == expected) {
                marks.incrementAndGet();
            }
        }

        Tally arrived() {
            return new Tally().add(totals[COUNT], totals[SUM]);
        }
    }
}
