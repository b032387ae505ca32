package io.pocketmq.examples;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.producer.Producer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/**
 * Sends 1,000,000 order events over 8 queues on disk to two groups with different tag filters, closes and reopens the
 * store half way, and checks every order's sequence. An argument sets another number of events.
 */
public final class Orders {
    private static final List<String> STEPS = List.of("created", "paid", "shipped");

    /** How many orders are under way at once, so that their events interleave. */
    private static final int WAVE = 1000;

    private final int events;
    private final List<Department> departments;
    private final long startNanos = System.nanoTime();

    private Orders(int events) {
        this.events = events;
        departments = List.of(
                new Department("billing", List.of("created", "paid"), events),
                new Department("shipping", List.of("paid", "shipped"), events));
    }

    public static void main(String[] args) throws IOException {
        try (Scratch scratch = Scratch.create()) {
            new Orders(args.length == 0 ? 1_000_000 : Integer.parseInt(args[0])).run(scratch.path());
        }
    }

    private void run(Path directory) {
        Examples.say("Sending %,d order events over 8 queues on disk", events);
        try (PocketMQ mq = open(directory)) {
            send(mq.producer(), 0, events / 2);
        }
        Examples.say("Closed the store; opening it again");
        try (PocketMQ mq = open(directory)) {
            send(mq.producer(), events / 2, events);
            Examples.waitUntil(
                    "both groups have finished", () -> departments.stream().allMatch(Department::finished));
        }
        double seconds = Examples.secondsSince(startNanos);
        departments.forEach(Department::report);
        Examples.say("Sent and consumed %,d events in %.1f s: %,.0f a second", events, seconds, events / seconds);
    }

    private PocketMQ open(Path directory) {
        PocketMQ mq = PocketMQ.open(directory);
        mq.admin().createTopic("orders", 8);
        for (Department department : departments) {
            mq.consumer(department.name)
                    .subscribe("orders", TagFilter.of(String.join(" || ", department.steps)))
                    .start(department::handle);
        }
        return mq;
    }

    private void send(Producer producer, int from, int to) {
        for (int event = from; event < to; event++) {
            int order = event / (WAVE * STEPS.size()) * WAVE + event % WAVE;
            String step = STEPS.get(event / WAVE % STEPS.size());
            producer.send(Message.builder("orders")
                    .key("order-" + order)
                    .tag(step)
                    .body(Integer.toString(order))
                    .build());
            for (Department department : departments) {
                department.expect(step);
            }
            if ((event + 1) % Math.max(1, events / 10) == 0) {
                Examples.say(
                        "  sent %,9d   billing %,7d   shipping %,7d",
                        event + 1,
                        departments.get(0).handled.sum(),
                        departments.get(1).handled.sum());
            }
        }
    }

    /** A consumer group that must see its steps of each order once, and in order. */
    private static final class Department {
        final String name;
        final List<String> steps;
        final LongAdder handled = new LongAdder();
        private final LongAdder misplaced = new LongAdder();
        private long expected;

        /** How many steps of each order have come. It needs no lock: one key's handlers run one after another. */
        private final byte[] progress;

        Department(String name, List<String> steps, int events) {
            this.name = name;
            this.steps = steps;
            progress = new byte[events / STEPS.size() + WAVE];
        }

        void expect(String step) {
            expected += steps.contains(step) ? 1 : 0;
        }

        void handle(Delivery delivery) {
            int order = Integer.parseInt(delivery.message().bodyAsString());
            if (progress[order]++ != steps.indexOf(delivery.message().tag())) {
                misplaced.increment();
            }
            handled.increment();
        }

        boolean finished() {
            return handled.sum() >= expected;
        }

        void report() {
            Examples.check(misplaced.sum() == 0, name + " got " + misplaced + " events out of order");
            Examples.check(handled.sum() == expected, name + " got " + handled + " events instead of " + expected);
            Examples.say("%s got %,d events %s, each once and in order", name, handled.sum(), steps);
        }
    }
}
