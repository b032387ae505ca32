package io.pocketmq.bench.run;

import static io.pocketmq.bench.run.Unit.BYTES;
import static io.pocketmq.bench.run.Unit.NANOS;

import io.pocketmq.bench.GrowthBenchmark;
import io.pocketmq.bench.GrowthBenchmark.Work;
import io.pocketmq.bench.KeyLookupBenchmark;
import io.pocketmq.bench.ScaleBenchmark;
import io.pocketmq.bench.TimerBenchmark;
import io.pocketmq.bench.run.Trial.Figure;
import java.util.List;

/** The rows that put a large case of PocketMQ beside a small one. */
record Growth(Plan plan) {
    List<Comparison> manyQueues() {
        Trial send = plan.sends(1).with("keys", 8000).repeated(1, 5);
        return List.of(Comparison.of(
                        "`send` to 1,000 queues",
                        NANOS,
                        send.with("queues", 1000).time())
                .beside("1 queue", send.with("queues", 1).time()));
    }

    List<Comparison> topics() {
        return List.of(Comparison.of("`send` to 10,000 topics", NANOS, cost(Work.TOPICS, 10_000))
                .beside("1,000 topics", cost(Work.TOPICS, 1000)));
    }

    List<Comparison> groupsInBursts() {
        return groups(Work.GROUPS_BURST, "in bursts");
    }

    List<Comparison> groupsPaced() {
        return groups(Work.GROUPS_PACED, "one at a time");
    }

    private List<Comparison> groups(Work work, String how) {
        Figure many = cost(work, 1000);
        return List.of(
                Comparison.of("1,000 groups, " + how + ": CPU for a delivery", NANOS, many)
                        .beside("10 groups", cost(work, 10)),
                Comparison.of(
                        "1,000 groups, " + how + ": threads",
                        Unit.COUNT,
                        many.trial().figure("threads")));
    }

    List<Comparison> resize() {
        return List.of(Comparison.of("Drain 4,096 queues after a resize, CPU", NANOS, cost(Work.RESIZE, 1))
                .beside("No resize", cost(Work.RESIZE, 0)));
    }

    List<Comparison> ids() {
        return List.of(
                Comparison.of("`send` with a de-duplication id", NANOS, cost(Work.SEND_ID, 1))
                        .beside("No id", cost(Work.SEND_ID, 0)),
                Comparison.of("Build and `send` with an id", NANOS, cost(Work.BUILD_AND_SEND_ID, 1))
                        .beside("No id", cost(Work.BUILD_AND_SEND_ID, 0)),
                Comparison.of("Heap in use with 1,000,000 ids", BYTES, cost(Work.ID_HEAP, 1)));
    }

    List<Comparison> cancel() {
        return List.of(
                Comparison.of("`cancelByKey` among 1,000,000 timers", NANOS, cost(Work.CANCEL_BY_KEY, 1_000_000))
                        .beside("1,000 timers", cost(Work.CANCEL_BY_KEY, 1000)),
                Comparison.of("The same in memory", NANOS, cost(Work.CANCEL_IN_MEMORY, 1_000_000))
                        .beside("1,000 timers", cost(Work.CANCEL_IN_MEMORY, 1000)));
    }

    List<Comparison> manyTimers() {
        return List.of(Comparison.of("Fire 4,000,000 timers", NANOS, cost(Work.TIMERS, 4_000_000))
                .beside("400,000", cost(Work.TIMERS, 400_000)));
    }

    List<Comparison> stalls() {
        return List.of(
                stall("listing 200,000 timers", Work.STALL_SCHEDULED, 200_000),
                stall("deleting 4,096 queues", Work.STALL_DELETE_TOPIC, 4096),
                stall("a reset over 1,000,000 dead letters", Work.STALL_RESET, 1_000_000));
    }

    private Comparison stall(String call, Work work, int scale) {
        return Comparison.of("Longest `send` during " + call, NANOS, cost(work, scale))
                .beside("No call", cost(Work.STALL_SCHEDULED, 0));
    }

    /** Long shots warm the JVM up by themselves, and get few rounds. */
    private Figure cost(Work work, int scale) {
        Trial trial = Trial.of(GrowthBenchmark.class, plan.size(), 1)
                .with("work", work)
                .with("scale", scale)
                .with("smoke", plan.isSmoke());
        Trial repeated = switch (work) {
            case TOPICS -> trial.repeated(1, 5);
            case TIMERS, ID_HEAP, STALL_SCHEDULED, STALL_DELETE_TOPIC, STALL_RESET -> trial.repeated(0, 3);
            default -> trial.repeated(3, 9);
        };
        return repeated.figure("cost");
    }

    List<Comparison> timersInSmallHeap() {
        Trial ours = Trial.of(TimerBenchmark.class, plan.size(), plan.cut(1_000_000))
                .repeated(0, 1)
                .inHeap(128);
        String timers = "1,000,000 timers in `-Xmx128m`: ";
        return List.of(
                Comparison.of(timers + "schedule one", NANOS, ours.figure("schedule")),
                Comparison.of(timers + "heap in use", BYTES, ours.figure("heap")),
                Comparison.of(timers + "fire one", NANOS, ours.time()));
    }

    List<Comparison> keyLookup() {
        Trial base = Trial.of(KeyLookupBenchmark.class, plan.size(), plan.cut(2000))
                .with("segments", 10)
                .repeated(2, 5);
        Trial few = base.with("messages", plan.cut(100_000));
        Trial many = base.with("messages", plan.cut(1_000_000));
        Trial spread = Trial.of(KeyLookupBenchmark.class, plan.size(), plan.cut(300))
                .with("segments", 100)
                .repeated(2, 5)
                .with("messages", plan.cut(1_000_000));
        return List.of(
                Comparison.of("Key look-up, 1,000,000 messages in 10 segments", NANOS, many.time())
                        .beside("100,000 in 10", few.time()),
                Comparison.of("Key look-up, 1,000,000 messages in 100 segments", NANOS, spread.time())
                        .beside("1,000,000 in 10", many.time()),
                Comparison.of("First look-up, which indexes 1,000,000 messages", NANOS, many.figure("first")));
    }

    List<Comparison> scale() {
        Trial base = Trial.of(ScaleBenchmark.class, plan.size(), plan.cut(200_000))
                .repeated(2, 4)
                .inHeap(64);
        Trial small = base.with("messages", plan.cut(2_000_000));
        Trial large = base.with("messages", plan.cut(20_000_000));
        return List.of(
                atScale("send", NANOS, "send", large, small),
                atScale("read", NANOS, "read", large, small),
                atScale("clean reopen", NANOS, "reopen", large, small),
                atScale("open after a crash", NANOS, "recover", large, small),
                atScale("log replayed", BYTES, "replayed", large, small));
    }

    private static Comparison atScale(String work, Unit unit, String figure, Trial large, Trial small) {
        return Comparison.of("20 million messages in `-Xmx64m`: " + work, unit, large.figure(figure))
                .beside("2 million", small.figure(figure));
    }
}
