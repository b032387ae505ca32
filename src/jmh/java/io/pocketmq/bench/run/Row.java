package io.pocketmq.bench.run;

import io.pocketmq.consumer.Ordering;
import java.util.List;
import java.util.function.Function;

/**
 * A benchmark that can be run by name: comparisons whose trials run back to back.
 *
 * @param quick whether {@code --quick} includes it
 * @param rounds how many times its trials are run, in alternating order
 */
record Row(String name, List<Integer> sizes, boolean quick, int rounds, Function<Plan, List<Comparison>> comparisons) {
    private static final List<Integer> BOTH = List.of(128, 1024);
    private static final List<Integer> SMALL = List.of(128);
    private static final List<Integer> LARGE = List.of(1024);

    /** Every row, the most telling first. Where the body size matters little, the larger one comes at the end. */
    static final List<Row> ALL = List.of(
            new Row("send", BOTH, true, 2, Plan::send),
            new Row("sync", BOTH, true, 1, plan -> plan.sync(1, 1.5)),
            new Row("sync-16", BOTH, true, 1, plan -> plan.sync(16, 1.4)),
            new Row("read", BOTH, true, 1, Plan::read),
            new Row("allocation", BOTH, true, 1, Plan::allocation),
            new Row("send-2", BOTH, true, 1, plan -> plan.sendFrom(2)),
            new Row("filter", SMALL, true, 1, Plan::filter),
            new Row("latency", SMALL, true, 1, Plan::latency),
            new Row("new-jvm", SMALL, true, 1, Plan::newJvm),
            new Row("queue-order", SMALL, true, 1, plan -> plan.endToEnd(Ordering.QUEUE)),
            new Row("test-kit", SMALL, true, 1, Plan::testKit),
            new Row("idle", SMALL, true, 1, Plan::idle),
            new Row("blocking", SMALL, true, 1, Plan::blockingHandler),
            new Row("timers", SMALL, false, 1, Plan::timers),
            new Row("key-lookup", SMALL, false, 1, Plan::keyLookup),
            new Row("scale", SMALL, false, 1, Plan::scale),
            new Row("key-order", SMALL, false, 1, plan -> plan.endToEnd(Ordering.KEY)),
            new Row("no-order", SMALL, false, 1, plan -> plan.endToEnd(Ordering.NONE)),
            new Row("batch", SMALL, false, 1, Plan::otherSends),
            new Row("send-8", SMALL, false, 1, plan -> plan.sendFrom(8)),
            new Row("queues", SMALL, false, 1, Plan::manyQueues),
            new Row("sustained", LARGE, false, 1, Plan::sustained),
            new Row("queue-order", LARGE, false, 1, plan -> plan.endToEnd(Ordering.QUEUE)),
            new Row("filter", LARGE, false, 1, Plan::filter),
            new Row("latency", LARGE, false, 1, Plan::latency),
            new Row("new-jvm", LARGE, false, 1, Plan::newJvm));

    static List<String> names() {
        return ALL.stream().map(Row::name).distinct().toList();
    }
}
