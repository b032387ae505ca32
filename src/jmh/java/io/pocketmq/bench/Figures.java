package io.pocketmq.bench;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.profile.InternalProfiler;
import org.openjdk.jmh.results.AggregationPolicy;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.ScalarResult;
import org.openjdk.jmh.runner.IterationType;

/**
 * Carries what a benchmark measures besides its time out of the fork, as JMH's secondary results. A figure is reported
 * once, with the next measured shot, so one that is taken during set-up is one sample.
 */
public final class Figures implements InternalProfiler {
    private static final Map<String, Double> PENDING = new ConcurrentHashMap<>();
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    static void put(String name, double value) {
        PENDING.put(name, value);
    }

    /** Returns the figures that have not been reported. */
    static Map<String, Double> take() {
        Map<String, Double> taken = Map.copyOf(PENDING);
        PENDING.clear();
        return taken;
    }

    /** Records the nanoseconds that each of some operations took, on average, since a reading of the clock. */
    static void putElapsed(String name, long startNanos, long operations) {
        put(name, (double) (System.nanoTime() - startNanos) / operations);
    }

    /** Returns how many bytes this thread has allocated. */
    static long allocated() {
        return THREADS.getCurrentThreadAllocatedBytes();
    }

    @Override
    public String getDescription() {
        return "Figures that the benchmark takes itself";
    }

    @Override
    public void beforeIteration(BenchmarkParams benchmark, IterationParams iteration) {}

    @Override
    public List<ScalarResult> afterIteration(
            BenchmarkParams benchmark, IterationParams iteration, IterationResult result) {
        List<ScalarResult> results = new ArrayList<>();
        if (iteration.getType() == IterationType.MEASUREMENT) {
            take().forEach((name, value) -> results.add(new ScalarResult(name, value, "", AggregationPolicy.AVG)));
        }
        return results;
    }
}
