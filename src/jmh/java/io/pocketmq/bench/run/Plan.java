package io.pocketmq.bench.run;

import static io.pocketmq.bench.run.Unit.BYTES;
import static io.pocketmq.bench.run.Unit.NANOS;

import io.pocketmq.bench.ConsumeBenchmark;
import io.pocketmq.bench.DeliverBenchmark;
import io.pocketmq.bench.IdleBenchmark;
import io.pocketmq.bench.LatencyBenchmark;
import io.pocketmq.bench.NewJvmBenchmark;
import io.pocketmq.bench.ReadBenchmark;
import io.pocketmq.bench.SendBenchmark;
import io.pocketmq.bench.TestKitBenchmark;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Workload;
import io.pocketmq.consumer.Ordering;
import java.nio.file.Path;
import java.util.List;

/**
 * What each row measures at one body size, and what it is compared with.
 *
 * @param threads the number of senders in every send row, or 0 for each row's own
 * @param shorter by how many times a shot of the usual volume is shortened
 * @param isSmoke whether the work is cut down to almost nothing
 * @param otherDirectory a directory on a second volume, or null
 */
record Plan(int size, int threads, int shorter, boolean isSmoke, Path otherDirectory) {
    private static final String CHRONICLE = "Chronicle Queue";
    private static final String AERON = "Aeron Archive";
    private static final String ROCKETMQ = "RocketMQ store";
    private static final String BLOCKING_QUEUE = "ArrayBlockingQueue";
    private static final int SMOKE_DIVISOR = 200;

    /** What a contender writes in one shot: a million messages of 128 B. */
    private static final long VOLUME = 224_000_000;

    List<Comparison> send() {
        Trial ours = sends(1);
        Comparison send = Comparison.of("`send`, " + senders(1), NANOS, ours.time());
        return List.of(
                send.beside(CHRONICLE, ours.on(Kind.CHRONICLE).time()).leadingIf(true),
                send.beside(AERON, ours.on(Kind.AERON).time()).leadingIf(size == 128),
                send.beside(ROCKETMQ, ours.on(Kind.ROCKETMQ).repeated(2, 5).time())
                        .leadingIf(size == 128));
    }

    List<Comparison> otherSends() {
        Trial send = sends(1);
        Comparison batch = Comparison.of(
                "`sendAll` of 32, for each message",
                NANOS,
                send.on(Kind.POCKETMQ_BATCH).time());
        return List.of(
                Comparison.of(
                                "Build a message and `send` it",
                                NANOS,
                                send.on(Kind.POCKETMQ_BUILD).time())
                        .beside(CHRONICLE, send.on(Kind.CHRONICLE).time())
                        .leadingIf(true),
                batch.beside(CHRONICLE, send.on(Kind.CHRONICLE).time()).leadingIf(true),
                batch.beside(AERON, send.on(Kind.AERON).time()).leadingIf(true));
    }

    List<Comparison> baselines() {
        Trial ours = new Plan(size, 1, shorter, isSmoke, null).sends(1);
        Comparison send = Comparison.of("`send`, 1 thread", NANOS, ours.time());
        return List.of(
                send.beside("Bare mapped copy", ours.on(Kind.MAPPED_COPY).time()),
                send.beside(BLOCKING_QUEUE, ours.on(Kind.BLOCKING_QUEUE).time()),
                Comparison.of(
                                "Buffer append",
                                NANOS,
                                ours.on(Kind.POCKETMQ_BUFFER).time())
                        .beside("`send`", ours.time()));
    }

    List<Comparison> otherVolume() {
        Trial send = sends(1);
        return otherDirectory == null
                ? List.of()
                : List.of(Comparison.of(
                                "`send` on " + Machine.fileSystem(otherDirectory),
                                NANOS,
                                send.with("volume", otherDirectory).time())
                        .beside("The usual volume", send.time()));
    }

    List<Comparison> sendFrom(int usualThreads) {
        Trial ours = sends(usualThreads, volume() / 2);
        return List.of(Comparison.of("`send`, " + senders(usualThreads), NANOS, ours.time())
                .beside(CHRONICLE, ours.on(Kind.CHRONICLE).time())
                .leadingIf(usualThreads > 2));
    }

    List<Comparison> sync(int usualThreads) {
        Trial ours = sends(usualThreads, Math.min(8000, 1600L * threadsOr(usualThreads)))
                .on(Kind.POCKETMQ_SYNC);
        return List.of(Comparison.of("`SYNC` send, " + senders(usualThreads), NANOS, ours.time())
                .beside(ROCKETMQ, ours.on(Kind.ROCKETMQ_SYNC).time())
                .leadingIf(true));
    }

    List<Comparison> deliverTo(int groups) {
        Trial ours = deliveries(groups).on(Kind.POCKETMQ_IN_PLACE);
        String work = groups == 1 ? "Send to a `QUEUE` handler" : "Send to " + groups + " groups, for each delivery";
        Comparison line = Comparison.of(work, NANOS, ours.time());
        Comparison best = line.beside(CHRONICLE, ours.on(Kind.CHRONICLE).time()).leadingIf(true);
        Trial spinning = ours.on(Kind.CHRONICLE_SPINNING).repeated(2, 5);
        return groups == 1
                ? List.of(best)
                : List.of(best, line.beside(CHRONICLE + ", all tailers spinning", spinning.time()));
    }

    List<Comparison> inMemory() {
        Trial ours = deliveries(1).on(Kind.POCKETMQ_MEMORY);
        Comparison line = Comparison.of("Publish to a subscriber, in memory", NANOS, ours.time());
        return List.of(
                line.beside(
                                "SubmissionPublisher",
                                ours.on(Kind.SUBMISSION_PUBLISHER).time())
                        .leadingIf(true),
                line.beside("LMAX Disruptor", ours.on(Kind.DISRUPTOR).time()).leadingIf(true));
    }

    private Trial deliveries(int groups) {
        return Trial.of(DeliverBenchmark.class, size, cut(groups == 1 ? volume() : volume() / 2) * groups)
                .with("groups", groups);
    }

    List<Comparison> read() {
        Trial ours = reads(3).with("queues", 1);
        return List.of(Comparison.of("Read one queue through a visitor", NANOS, ours.time())
                .beside(CHRONICLE, ours.on(Kind.CHRONICLE).time())
                .leadingIf(true));
    }

    List<Comparison> readQueues() {
        Trial ours = reads(2);
        return List.of(Comparison.of("Read 8 queues, one after another", NANOS, ours.time())
                .beside(ROCKETMQ, ours.on(Kind.ROCKETMQ).time()));
    }

    List<Comparison> filter() {
        Trial ours = reads(10).with("filter", true);
        return List.of(Comparison.of("Tag filter, 1% match, per entry", NANOS, ours.time())
                .beside(ROCKETMQ, ours.on(Kind.ROCKETMQ).time()));
    }

    List<Comparison> allocation() {
        String bytes = "allocated";
        Trial send = sends(1).repeated(3, 3);
        return List.of(
                Comparison.of("Allocated by `send`", BYTES, send.figure(bytes)),
                Comparison.of(
                        "Allocated by the buffer append",
                        BYTES,
                        send.on(Kind.POCKETMQ_BUFFER).figure(bytes)),
                Comparison.of(
                        "Allocated by the visitor read",
                        BYTES,
                        reads(2).repeated(3, 3).figure(bytes)));
    }

    List<Comparison> spinning() {
        Trial ours = latencies().on(Kind.POCKETMQ_SPINNING);
        Trial chronicle = ours.on(Kind.CHRONICLE);
        return List.of(
                percentile("spinning", "p50", ours, CHRONICLE, chronicle).leadingIf(true),
                percentile("spinning", "p99", ours, CHRONICLE, chronicle));
    }

    List<Comparison> latency() {
        Trial ours = latencies();
        return List.of(
                percentile("parked", "p50", ours, ROCKETMQ, ours.on(Kind.ROCKETMQ)),
                percentile("parked", "p99", ours, ROCKETMQ, ours.on(Kind.ROCKETMQ)),
                percentile("parked", "p50", ours, BLOCKING_QUEUE, ours.on(Kind.BLOCKING_QUEUE)));
    }

    private Trial latencies() {
        return Trial.of(LatencyBenchmark.class, size, cut(4000));
    }

    private static Comparison percentile(String mode, String figure, Trial ours, String name, Trial other) {
        return Comparison.of("Latency to a " + mode + " handler, " + figure, NANOS, ours.figure(figure))
                .beside(name, other.figure(figure));
    }

    List<Comparison> newJvm() {
        Trial ours = Trial.of(NewJvmBenchmark.class, size, 1).repeated(0, 15).inHeap(64);
        return List.of(Comparison.of("New JVM: open, send, receive, close", NANOS, ours.time())
                .beside(CHRONICLE, ours.on(Kind.CHRONICLE).time())
                .leadingIf(true));
    }

    List<Comparison> consume(Ordering ordering, boolean backlog) {
        Trial ours = Trial.of(ConsumeBenchmark.class, size, cut(volume()))
                .with("ordering", ordering)
                .with("backlog", backlog);
        String work = backlog ? "Drain a backlog, `" : "Send to 4 workers that copy each body, `";
        return List.of(Comparison.of(work + ordering + "`", NANOS, ours.time()));
    }

    List<Comparison> blockingHandler() {
        return List.of(Comparison.of(
                        "Handler blocks 1 ms, 3 queues, `KEY` with 64 workers",
                        NANOS,
                        blocking(Ordering.KEY, 32_000).time())
                .beside("`QUEUE`", blocking(Ordering.QUEUE, 1600).time()));
    }

    private Trial blocking(Ordering ordering, int messages) {
        return Trial.of(ConsumeBenchmark.class, size, cut(messages))
                .with("ordering", ordering)
                .with("queues", 3)
                .with("workers", 64)
                .with("blockMillis", 1)
                .repeated(1, 3);
    }

    List<Comparison> sustained() {
        Trial ours = sends(1, 4_096_000_000L / size).with("force", true).repeated(0, 1);
        Comparison send = Comparison.of("`send` 4 GB and force it", NANOS, ours.time());
        return List.of(
                send.beside(CHRONICLE, ours.on(Kind.CHRONICLE).time()),
                send.beside(ROCKETMQ, ours.on(Kind.ROCKETMQ).time()));
    }

    List<Comparison> testKit() {
        Trial ours = Trial.of(TestKitBenchmark.class, "create", size, cut(1000));
        Trial thread = Trial.of(TestKitBenchmark.class, "start", size, cut(1000));
        return List.of(Comparison.of("`TestMQ`: create, send, deliver, close", NANOS, ours.time())
                .beside("Start and join a thread", thread.time()));
    }

    List<Comparison> idle() {
        Trial ours = Trial.of(IdleBenchmark.class, size, cut(3000)).repeated(1, 3);
        return List.of(Comparison.of("Share of a core, idle with 100 consumers", Unit.PERCENT, ours.figure("cpu")));
    }

    Trial sends(int usualThreads) {
        return sends(usualThreads, volume());
    }

    /** Gives every thread the same number of whole batches. */
    private Trial sends(int usualThreads, long messages) {
        int senders = threadsOr(usualThreads);
        int step = senders * Workload.BATCH;
        return Trial.of(SendBenchmark.class, size, Math.max(1, cut(messages) / step) * step)
                .on(Kind.POCKETMQ)
                .with("threads", senders)
                .with("keys", Workload.KEYS);
    }

    private Trial reads(int passes) {
        return Trial.of(ReadBenchmark.class, size, cut(volume()) * passes).with("passes", passes);
    }

    private long volume() {
        return VOLUME / shorter / Workload.footprint(size);
    }

    int cut(long count) {
        return (int) Math.max(1, isSmoke ? count / SMOKE_DIVISOR : count);
    }

    private int threadsOr(int usual) {
        return threads == 0 ? usual : threads;
    }

    private String senders(int usual) {
        return threadsOr(usual) == 1 ? "1 thread" : threadsOr(usual) + " threads";
    }
}
