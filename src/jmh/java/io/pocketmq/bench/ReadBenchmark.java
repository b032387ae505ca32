package io.pocketmq.bench;

import io.pocketmq.bench.contender.Contender;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Tally;
import io.pocketmq.bench.contender.Workload;
import java.io.IOException;
import java.nio.file.Path;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** Reads a store that is in the page cache, queue by queue: all of it, or the 1% with a tag. */
public class ReadBenchmark extends Shot {
    @Param("POCKETMQ")
    public Kind kind;

    @Param("8")
    public int queues;

    @Param("false")
    public boolean filter;

    /** How many times a shot goes through the store. */
    @Param("1")
    public int passes;

    private Path directory;
    private Contender contender;
    private Tally expected;

    @Setup
    public void fill() throws Exception {
        int stored = count / passes;
        Workload workload = new Workload(size, queues);
        directory = BenchFolder.create(stored * Workload.footprint(size));
        contender = kind.open(directory, workload, stored);
        workload.send(contender.sender(), stored);
        contender.awaitReadable();
        contender.force();
        expected = new Tally().add(filter ? workload.rare(stored) : workload.sent(stored), passes);
    }

    @Benchmark
    public void read() {
        Tally arrived = new Tally();
        long before = Figures.allocated();
        for (int pass = 0; pass < passes; pass++) {
            if (filter) {
                contender.readRare(arrived);
            } else {
                contender.read(arrived);
            }
        }
        Figures.put("allocated", (double) (Figures.allocated() - before) / count);
        arrived.mustEqual(expected);
    }

    @TearDown
    public void close() throws IOException {
        contender.discard();
        BenchFolder.delete(directory);
    }
}
