package io.pocketmq.bench.run;

import io.pocketmq.consumer.Ordering;
import java.util.List;
import java.util.function.Function;

/**
 * A benchmark that can be run by name: comparisons whose trials take turns.
 *
 * @param quick whether {@code --quick} includes it
 */
record Row(String name, List<Integer> sizes, boolean quick, Function<Plan, List<Comparison>> comparisons) {
    private static final List<Integer> BOTH = List.of(128, 1024);
    private static final List<Integer> SMALL = List.of(128);

    /** Every row, the most telling first. */
    static final List<Row> ALL = List.of(
            new Row("send", BOTH, true, Plan::send),
            new Row("batch", SMALL, true, Plan::otherSends),
            new Row("send-8", SMALL, true, plan -> plan.sendFrom(8)),
            new Row("sync", SMALL, true, plan -> plan.sync(1)),
            new Row("sync-16", SMALL, true, plan -> plan.sync(16)),
            new Row("end-to-end", SMALL, true, plan -> plan.deliverTo(1)),
            new Row("fan-out", SMALL, true, plan -> plan.deliverTo(16)),
            new Row("in-memory", SMALL, true, Plan::inMemory),
            new Row("read", SMALL, true, Plan::read),
            new Row("spinning", SMALL, true, Plan::spinning),
            new Row("new-jvm", SMALL, true, Plan::newJvm),
            new Row("volume", SMALL, false, Plan::otherVolume),
            new Row("send-2", SMALL, false, plan -> plan.sendFrom(2)),
            new Row("baselines", SMALL, false, Plan::baselines),
            new Row("allocation", SMALL, false, Plan::allocation),
            new Row("read-8", SMALL, false, Plan::readQueues),
            new Row("filter", SMALL, false, Plan::filter),
            new Row("latency", SMALL, false, Plan::latency),
            new Row("queue-order", SMALL, false, plan -> plan.consume(Ordering.QUEUE, /* backlog= */ false)),
            new Row("key-order", SMALL, false, plan -> plan.consume(Ordering.KEY, /* backlog= */ false)),
            new Row("no-order", SMALL, false, plan -> plan.consume(Ordering.NONE, /* backlog= */ false)),
            new Row("queue-drain", SMALL, false, plan -> plan.consume(Ordering.QUEUE, /* backlog= */ true)),
            new Row("key-drain", SMALL, false, plan -> plan.consume(Ordering.KEY, /* backlog= */ true)),
            new Row("blocking", SMALL, false, Plan::blockingHandler),
            new Row("test-kit", SMALL, false, Plan::testKit),
            new Row("idle", SMALL, false, Plan::idle),
            new Row("sustained", List.of(1024), false, Plan::sustained),
            growth("queues", Growth::manyQueues),
            growth("topics", Growth::topics),
            growth("groups-burst", Growth::groupsInBursts),
            growth("groups-paced", Growth::groupsPaced),
            growth("resize", Growth::resize),
            growth("ids", Growth::ids),
            growth("cancel", Growth::cancel),
            growth("timers", Growth::timersInSmallHeap),
            growth("many-timers", Growth::manyTimers),
            growth("stalls", Growth::stalls),
            growth("key-lookup", Growth::keyLookup),
            growth("scale", Growth::scale));

    private static Row growth(String name, Function<Growth, List<Comparison>> comparisons) {
        return new Row(name, SMALL, false, plan -> comparisons.apply(new Growth(plan)));
    }

    static List<String> names() {
        return ALL.stream().map(Row::name).toList();
    }
}
