package io.pocketmq.bench;

import io.pocketmq.PocketMQ;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;

/**
 * How a cost grows with the number of groups, topics or timers, or with a feature switched on. Each shot measures itself, so
 * the result is the figure {@code cost}, in nanoseconds or bytes, and not JMH's time.
 */
public class GrowthBenchmark extends Shot {
    private static final int MESSAGES = 1_000_000;
    private static final int SMOKE_MESSAGES = 8_000;

    /** Gives each of 40,000 queues 32 messages, so that every shot pays once for writing each queue's buffered index entries. */
    private static final int TOPIC_SENDS = 1_280_000;

    private static final int WARM_UP_TIMERS = 200_000;
    private static final int BURST = 100;
    private static final long MOST_WARM_UP_NANOS = 20_000_000_000L;
    private static final long QUIET_COMPILER_MILLIS = 30;

    /** What a shot does. */
    public enum Work {
        GROUPS_BURST,
        GROUPS_PACED,
        RESIZE,
        TOPICS,
        TIMERS,
        SEND_ID,
        BUILD_AND_SEND_ID,
        ID_HEAP,
        CANCEL_BY_KEY,
        CANCEL_IN_MEMORY,
        STALL_SCHEDULED,
        STALL_DELETE_TOPIC,
        STALL_RESET
    }

    @Param("GROUPS_BURST")
    public Work work;

    /** How many there are of what the work varies. */
    @Param("1000")
    public int scale;

    /** Whether to do only a little of the work. */
    @Param("false")
    public boolean smoke;

    private Callable<Double> shot;

    @Setup
    public void prepare() throws Exception {
        int messages = smoke ? SMOKE_MESSAGES : MESSAGES;
        int scaled = smoke ? scale / 100 : scale;
        shot = switch (work) {
            case TOPICS -> SizeShot.topics(scaled, smoke ? SMOKE_MESSAGES : TOPIC_SENDS);
            case TIMERS -> {
                SizeShot.timers(smoke ? SMOKE_MESSAGES : WARM_UP_TIMERS);
                yield () -> SizeShot.timers(scaled);
            }
            case SEND_ID, BUILD_AND_SEND_ID -> () -> TermsShot.send(messages, scale > 0, work != Work.SEND_ID);
            case ID_HEAP -> () -> TermsShot.heap(messages, scale > 0);
            case CANCEL_BY_KEY, CANCEL_IN_MEMORY -> TermsShot.cancel(scaled, work == Work.CANCEL_IN_MEMORY);
            case STALL_SCHEDULED -> stall(StallShot::listScheduled, scaled);
            case STALL_DELETE_TOPIC -> stall(StallShot::deleteTopic, scaled);
            case STALL_RESET -> stall(StallShot::resetOverDeadLetters, scaled);
            case GROUPS_BURST, GROUPS_PACED ->
                compiled(new CpuShot(smoke).groups(smoke ? scale / 10 : scale, work == Work.GROUPS_BURST ? BURST : 1));
            case RESIZE -> compiled(() -> new CpuShot(smoke).drain(smoke ? 256 : 4096, scale));
        };
    }

    @Benchmark
    public void shoot() throws Exception {
        Figures.put("cost", shot.call());
        Figures.put("threads", ManagementFactory.getThreadMXBean().getPeakThreadCount());
    }

    private static Callable<Double> stall(BiFunction<PocketMQ, Integer, Runnable> prepare, int scale) {
        return () -> StallShot.longestSend(mq -> scale == 0 ? StallShot.idle() : prepare.apply(mq, scale));
    }

    /** Repeats a shot until the JIT compiler is nearly idle, because the CPU of the process includes the compiler's. */
    private Callable<Double> compiled(Callable<Double> cold) throws Exception {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        long start = System.nanoTime();
        long before;
        do {
            before = compiler.getTotalCompilationTime();
            cold.call();
        } while (!smoke
                && compiler.getTotalCompilationTime() - before > QUIET_COMPILER_MILLIS
                && System.nanoTime() - start < MOST_WARM_UP_NANOS);
        return cold;
    }
}
