package io.pocketmq.bench.run;

import static io.pocketmq.bench.run.Unit.BYTES;
import static io.pocketmq.bench.run.Unit.NANOS;

import io.pocketmq.bench.ConsumeBenchmark;
import io.pocketmq.bench.IdleBenchmark;
import io.pocketmq.bench.KeyLookupBenchmark;
import io.pocketmq.bench.LatencyBenchmark;
import io.pocketmq.bench.NewJvmBenchmark;
import io.pocketmq.bench.ReadBenchmark;
import io.pocketmq.bench.ScaleBenchmark;
import io.pocketmq.bench.SendBenchmark;
import io.pocketmq.bench.TestKitBenchmark;
import io.pocketmq.bench.TimerBenchmark;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Workload;
import io.pocketmq.consumer.Ordering;
import java.util.ArrayList;
import java.util.List;

/** What each row measures at one body size, what it is compared with, and its targets. */
final class Plan {
    static final String CHRONICLE = "Chronicle Queue";
    static final String ROCKETMQ = "RocketMQ store";
    private static final String BLOCKING_QUEUE = "ArrayBlockingQueue";
    /** What a contender writes in one shot. */
    private static final long VOLUME = 160L << 20;
    /** The ratio at which one cost is 1.5 times the other. */
    private static final double HALF_AS_MUCH_AGAIN = 1 / 1.5;

    private final int size;
    private final int threads;
    private final int divisor;

    /**
     * Plans for a body size.
     *
     * @param threads the number of senders in every send row, or 0 for each row's own
     * @param divisor by how much the work is cut down, for a smoke run
     */
    Plan(int size, int threads, int divisor) {
        this.size = size;
        this.threads = threads;
        this.divisor = divisor;
    }

    List<Comparison> send() {
        Trial ours = sends(1);
        Comparison send = Comparison.of("`send`, " + senders(1), NANOS, ours.time());
        List<Comparison> lines = new ArrayList<>(List.of(
                send.beside(CHRONICLE, ours.on(Kind.CHRONICLE).time()).target(threadsOr(1) == 1 ? bySize(1.2, 1) : 0),
                send.beside(ROCKETMQ, ours.on(Kind.ROCKETMQ).time()).target(threadsOr(1) == 1 ? bySize(7, 4) : 0),
                send.beside(BLOCKING_QUEUE, ours.on(Kind.BLOCKING_QUEUE).time())));
        if (threadsOr(1) == 1) {
            lines.add(send.beside("Bare mapped copy", ours.on(Kind.MAPPED_COPY).time()));
        }
        return lines;
    }

    List<Comparison> sendFrom(int usualThreads) {
        Trial ours = sends(usualThreads);
        Comparison send = Comparison.of("`send`, " + senders(usualThreads), NANOS, ours.time());
        boolean hasTarget = threadsOr(usualThreads) == 2;
        return List.of(
                send.beside(CHRONICLE, ours.on(Kind.CHRONICLE).time()).target(hasTarget ? bySize(1.2, 1) : 0),
                send.beside(ROCKETMQ, ours.on(Kind.ROCKETMQ).time()).target(hasTarget ? bySize(6, 4) : 0));
    }

    List<Comparison> sync(int usualThreads, double target) {
        Trial ours = sends(usualThreads, Math.min(12_000, 1600L * threadsOr(usualThreads)))
                .on(Kind.POCKETMQ_SYNC)
                .repeated(threadsOr(usualThreads) == 1 ? 2 : 4, 3);
        return List.of(Comparison.of("`SYNC` send, " + senders(usualThreads), NANOS, ours.time())
                .beside(ROCKETMQ, ours.on(Kind.ROCKETMQ_SYNC).time())
                .target(threadsOr(usualThreads) == usualThreads ? target : 0));
    }

    List<Comparison> read() {
        Trial eight = reads(2);
        Trial one = eight.with("queues", 1);
        return List.of(
                Comparison.of("Read, 8 queues", NANOS, eight.time())
                        .beside(ROCKETMQ, eight.on(Kind.ROCKETMQ).time())
                        .target(3),
                Comparison.of("Read, 1 queue", NANOS, one.time())
                        .beside(CHRONICLE, one.on(Kind.CHRONICLE).time())
                        .target(1));
    }

    List<Comparison> filter() {
        Trial ours = reads(10).with("filter", true);
        return List.of(Comparison.of("Tag filter, 1% match, per entry", NANOS, ours.time())
                .beside(ROCKETMQ, ours.on(Kind.ROCKETMQ).time())
                .target(3));
    }

    List<Comparison> allocation() {
        String bytes = "allocated";
        Trial send = sends(1);
        Comparison onSend = Comparison.of("Allocated by `send`", BYTES, send.figure(bytes));
        // Rolling a segment allocates a little, which comes to a fraction of a byte a message.
        double none = 0.5;
        return List.of(
                Comparison.of(
                                "Allocated by the buffer append",
                                BYTES,
                                send.on(Kind.POCKETMQ_BUFFER).figure(bytes))
                        .target(none),
                Comparison.of("Allocated by the visitor read", BYTES, reads(2).figure(bytes))
                        .target(none),
                onSend.target(64),
                onSend.beside(CHRONICLE, send.on(Kind.CHRONICLE).figure(bytes)),
                onSend.beside(ROCKETMQ, send.on(Kind.ROCKETMQ).figure(bytes)));
    }

    List<Comparison> latency() {
        Trial parked = Trial.of(LatencyBenchmark.class, size, cut(8000)).repeated(2, 5);
        List<Comparison> lines = new ArrayList<>();
        lines.addAll(percentiles("parked", parked, ROCKETMQ, parked.on(Kind.ROCKETMQ), 10));
        lines.add(Comparison.of("Send to handler, parked, p50", NANOS, parked.figure("p50"))
                .beside(BLOCKING_QUEUE, parked.on(Kind.BLOCKING_QUEUE).figure("p50")));
        lines.addAll(percentiles(
                "spinning",
                parked.on(Kind.POCKETMQ_SPINNING),
                CHRONICLE,
                parked.on(Kind.CHRONICLE),
                HALF_AS_MUCH_AGAIN));
        return lines;
    }

    private static List<Comparison> percentiles(String mode, Trial ours, String name, Trial other, double target) {
        List<Comparison> lines = new ArrayList<>();
        for (String percentile : List.of("p50", "p99", "p99.9")) {
            lines.add(Comparison.of("Send to handler, " + mode + ", " + percentile, NANOS, ours.figure(percentile))
                    .beside(name, other.figure(percentile))
                    .target(lines.isEmpty() ? target : 0));
        }
        return lines;
    }

    List<Comparison> newJvm() {
        Trial ours = Trial.of(NewJvmBenchmark.class, size, 1).repeated(0, 3).inHeap(64);
        Trial rocket = ours.on(Kind.ROCKETMQ).repeated(0, 2);
        Comparison whole = Comparison.of("New JVM: open, send, receive, close", NANOS, ours.time());
        return List.of(
                whole.beside(CHRONICLE, ours.on(Kind.CHRONICLE).time()).target(2),
                whole.beside(ROCKETMQ, rocket.time()),
                Comparison.of("New JVM: open, send, receive", NANOS, ours.figure("received"))
                        .beside(ROCKETMQ, rocket.figure("received")));
    }

    List<Comparison> endToEnd(Ordering ordering) {
        Trial ours = Trial.of(ConsumeBenchmark.class, size, cut(volume()))
                .with("ordering", ordering)
                .repeated(5, 5);
        Trial send = new Plan(size, 1, divisor).sends(1);
        return List.of(Comparison.of("End to end, `" + ordering + "`", NANOS, ours.time())
                .beside("`send` alone", send.time())
                .target(ordering == Ordering.QUEUE ? 0.5 : 0));
    }

    List<Comparison> blockingHandler() {
        return List.of(Comparison.of(
                        "Handler blocks 1 ms, 3 queues, `KEY` with 64 workers",
                        NANOS,
                        blocking(Ordering.KEY, 32_000).time())
                .beside("`QUEUE`", blocking(Ordering.QUEUE, 1600).time())
                .target(15));
    }

    private Trial blocking(Ordering ordering, int messages) {
        return Trial.of(ConsumeBenchmark.class, size, cut(messages))
                .with("ordering", ordering)
                .with("queues", 3)
                .with("workers", 64)
                .with("blockMillis", 1)
                .repeated(1, 3);
    }

    List<Comparison> otherSends() {
        Trial send = sends(1);
        return List.of(
                Comparison.of(
                                "`sendAll` of 32, per message",
                                NANOS,
                                send.on(Kind.POCKETMQ_BATCH).time())
                        .beside("`send`", send.time()),
                Comparison.of(
                                "Buffer append",
                                NANOS,
                                send.on(Kind.POCKETMQ_BUFFER).time())
                        .beside("`send`", send.time()),
                Comparison.of(
                                "Build a message and `send` it",
                                NANOS,
                                send.on(Kind.POCKETMQ_BUILD).time())
                        .beside("`send`", send.time()));
    }

    List<Comparison> manyQueues() {
        Trial send = sends(1).with("keys", 8000).repeated(1, 3);
        return List.of(Comparison.of(
                        "`send` to 1,000 queues",
                        NANOS,
                        send.with("queues", 1000).time())
                .beside("1 queue", send.with("queues", 1).time()));
    }

    List<Comparison> sustained() {
        Trial ours = sends(1, 4_096_000_000L / size).with("force", true).repeated(0, 1);
        Comparison send = Comparison.of("`send` 4 GB and force it", NANOS, ours.time());
        return List.of(
                send.beside(CHRONICLE, ours.on(Kind.CHRONICLE).time()),
                send.beside(ROCKETMQ, ours.on(Kind.ROCKETMQ).time()));
    }

    List<Comparison> testKit() {
        Trial ours = Trial.of(TestKitBenchmark.class, "create", size, cut(1000)).repeated(4, 5);
        Trial thread =
                Trial.of(TestKitBenchmark.class, "start", size, cut(1000)).repeated(2, 5);
        return List.of(Comparison.of("`TestMQ`: create, send, deliver, close", NANOS, ours.time())
                .beside("Start and join a thread", thread.time())
                .target(0.1));
    }

    List<Comparison> idle() {
        Trial ours = Trial.of(IdleBenchmark.class, size, cut(3000)).repeated(2, 2);
        return List.of(Comparison.of("Share of a core, idle with 100 consumers", Unit.PERCENT, ours.figure("cpu"))
                .target(1));
    }

    List<Comparison> timers() {
        Trial ours = Trial.of(TimerBenchmark.class, size, cut(1_000_000))
                .repeated(0, 1)
                .inHeap(128);
        String timers = "1,000,000 timers in `-Xmx128m`: ";
        return List.of(
                Comparison.of(timers + "schedule one", NANOS, ours.figure("schedule")),
                Comparison.of(timers + "heap in use", BYTES, ours.figure("heap")),
                Comparison.of(timers + "fire one", NANOS, ours.time()));
    }

    List<Comparison> keyLookup() {
        Trial base = Trial.of(KeyLookupBenchmark.class, size, cut(2000)).with("segments", 10);
        Trial few = base.with("messages", cut(100_000));
        Trial many = base.with("messages", cut(1_000_000));
        Trial spread = Trial.of(KeyLookupBenchmark.class, size, cut(300))
                .with("segments", 100)
                .with("messages", cut(1_000_000));
        return List.of(
                Comparison.of("Key look-up, 1,000,000 messages in 10 segments", NANOS, many.time())
                        .beside("100,000 in 10", few.time()),
                Comparison.of("Key look-up, 1,000,000 messages in 100 segments", NANOS, spread.time())
                        .beside("1,000,000 in 10", many.time()),
                Comparison.of("First look-up, which indexes 1,000,000 messages", NANOS, many.figure("first")));
    }

    List<Comparison> scale() {
        Trial base = Trial.of(ScaleBenchmark.class, size, cut(200_000))
                .repeated(2, 4)
                .inHeap(64);
        Trial small = base.with("messages", cut(2_000_000));
        Trial large = base.with("messages", cut(20_000_000));
        return List.of(
                atScale("send", NANOS, "send", large, small).target(HALF_AS_MUCH_AGAIN),
                atScale("read", NANOS, "read", large, small).target(HALF_AS_MUCH_AGAIN),
                atScale("clean reopen", NANOS, "reopen", large, small).target(HALF_AS_MUCH_AGAIN),
                atScale("open after a crash", NANOS, "recover", large, small),
                atScale("log replayed", BYTES, "replayed", large, small));
    }

    private static Comparison atScale(String work, Unit unit, String figure, Trial large, Trial small) {
        return Comparison.of("20 million messages in `-Xmx64m`: " + work, unit, large.figure(figure))
                .beside("2 million", small.figure(figure));
    }

    private Trial sends(int usualThreads) {
        return sends(usualThreads, volume());
    }

    /** Gives every thread the same number of whole batches. */
    private Trial sends(int usualThreads, long messages) {
        int senders = threadsOr(usualThreads);
        int step = senders * Workload.BATCH;
        return Trial.of(SendBenchmark.class, size, Math.max(1, cut(messages) / step) * step)
                .on(Kind.POCKETMQ)
                .with("threads", senders)
                .with("keys", Workload.KEYS)
                .repeated(5, 5);
    }

    private Trial reads(int passes) {
        return Trial.of(ReadBenchmark.class, size, cut(volume()) * passes)
                .with("passes", passes)
                .repeated(3, 5);
    }

    private long volume() {
        return VOLUME / Workload.footprint(size);
    }

    private int cut(long count) {
        return (int) Math.max(1, count / divisor);
    }

    private int threadsOr(int usual) {
        return threads == 0 ? usual : threads;
    }

    private String senders(int usual) {
        return threadsOr(usual) == 1 ? "1 thread" : threadsOr(usual) + " threads";
    }

    /** Returns a target that is set for 128 B and for 1 KiB only. */
    private double bySize(double small, double large) {
        return switch (size) {
            case 128 -> small;
            case 1024 -> large;
            default -> 0;
        };
    }
}
