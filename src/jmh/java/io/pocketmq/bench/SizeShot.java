package io.pocketmq.bench;

import io.pocketmq.PocketMQ;
import io.pocketmq.bench.contender.Await;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Pocket;
import io.pocketmq.bench.contender.Tally;
import io.pocketmq.bench.contender.Workload;
import io.pocketmq.message.Message;
import io.pocketmq.producer.Producer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;

/** Shots whose cost should not grow faster than the store does: with its topics, and with its timers. */
final class SizeShot {
    private static final int BODY_BYTES = 128;
    private static final int QUEUES = 4;

    private SizeShot() {}

    /** Makes topics and their index files, and returns a shot that sends to each in turn and gives the time of one send. */
    static Callable<Double> topics(int topics, int sends) throws IOException {
        PocketMQ mq = PocketMQ.open(BenchFolder.create(0));
        Message[] messages = new Message[topics];
        for (int i = 0; i < topics; i++) {
            messages[i] =
                    Message.builder("topic-" + i).body(new byte[BODY_BYTES]).build();
        }
        // A first send makes a topic with four queues, and later ones go to each in turn.
        send(mq.producer(), messages, QUEUES * topics);
        return () -> {
            long before = mq.admin().status().appended();
            long start = System.nanoTime();
            send(mq.producer(), messages, sends);
            long elapsed = System.nanoTime() - start;
            if (mq.admin().status().appended() != before + sends) {
                throw new IllegalStateException("Not all of " + sends + " messages were stored");
            }
            return (double) elapsed / sends;
        };
    }

    private static void send(Producer producer, Message[] messages, int sends) {
        for (int i = 0; i < sends; i++) {
            producer.send(messages[i % messages.length]);
        }
    }

    /** Holds messages that are due at random times in the next day, moves the clock on, and returns how long all take to fire. */
    static double timers(int timers) throws IOException {
        AtomicReference<Duration> skipped = new AtomicReference<>(Duration.ZERO);
        Workload workload = new Workload(BODY_BYTES, 8);
        Path directory = BenchFolder.create(2 * Workload.footprint(BODY_BYTES) * timers);
        PocketMQ mq = PocketMQ.builder()
                .directory(directory)
                .maxHeldMessages(timers)
                .clock(() -> Instant.now().plus(skipped.get()))
                .open();
        Tally arrived = new Tally();
        long elapsed;
        try (Pocket pocket = new Pocket(mq, workload, Kind.POCKETMQ)) {
            SplittableRandom random = new SplittableRandom(1);
            for (int i = 0; i < timers; i++) {
                Duration delay = Duration.ofHours(1)
                        .plusMillis(random.nextLong(Duration.ofHours(23).toMillis()));
                mq.producer()
                        .send(workload.message(i % Workload.KEYS).delay(delay).build());
            }
            mq.store().flush();
            skipped.set(Duration.ofHours(25));
            // The store may take a moment to see that its clock has moved, which is no cost of firing.
            Await.until("a timer to fire", () -> mq.admin().status().scheduled() < timers);
            long start = System.nanoTime();
            Await.until("every timer to fire", () -> mq.admin().status().scheduled() == 0);
            elapsed = System.nanoTime() - start;
            pocket.read(arrived);
        }
        BenchFolder.delete(directory);
        arrived.mustEqual(workload.sent(timers));
        return (double) elapsed;
    }
}
