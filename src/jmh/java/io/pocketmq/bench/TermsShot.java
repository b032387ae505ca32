package io.pocketmq.bench;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.bench.contender.Workload;
import io.pocketmq.message.Message;
import io.pocketmq.producer.Producer;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Shots of de-duplication and of cancelling by key. They need more than the API of release 1.0. */
final class TermsShot {
    private static final int BODY_BYTES = 128;
    private static final int CANCELS_AT_A_TIME = 100;
    private static final long CANCEL_NANOS = 200_000_000;

    private TermsShot() {}

    private static Message message(Workload workload, int number, boolean withId) {
        Message.Builder builder = workload.message(number % Workload.KEYS);
        return (withId ? builder.deduplicationId("payment-" + number) : builder).build();
    }

    /** Returns the time of one send. Building a message, which hashes its id, is timed or else done before. */
    static double send(int count, boolean withIds, boolean timesBuilding) throws IOException {
        Workload workload = new Workload(BODY_BYTES, 8);
        Message[] built = new Message[timesBuilding ? 0 : count];
        Arrays.setAll(built, i -> message(workload, i, withIds));
        Path directory = BenchFolder.create(count * (Workload.footprint(BODY_BYTES) + 100));
        long elapsed;
        try (PocketMQ mq = PocketMQ.open(directory)) {
            Producer producer = mq.producer();
            IntStream.range(count, count + Workload.KEYS).forEach(i -> producer.send(message(workload, i, withIds)));
            System.gc();
            long start = System.nanoTime();
            for (int i = 0; i < count; i++) {
                producer.send(timesBuilding ? message(workload, i, withIds) : built[i]);
            }
            elapsed = System.nanoTime() - start;
            check(mq, count + Workload.KEYS, withIds);
        }
        BenchFolder.delete(directory);
        return (double) elapsed / count;
    }

    private static void check(PocketMQ mq, int count, boolean withIds) {
        StoreStatus status = mq.admin().status();
        if (status.appended() != count || status.deduplicationIds() != (withIds ? count : 0)) {
            throw new IllegalStateException("After " + count + " sends the store has " + status);
        }
    }

    /** Returns the heap that the whole JVM has in use, with a store open that has been sent some messages. */
    static double heap(int count, boolean withIds) throws IOException {
        Workload workload = new Workload(BODY_BYTES, 8);
        Path directory = BenchFolder.create(0);
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        long used;
        try (PocketMQ mq = PocketMQ.open(directory)) {
            IntStream.range(0, count).forEach(i -> mq.producer().send(message(workload, i, withIds)));
            memory.gc();
            used = memory.getHeapMemoryUsage().getUsed();
            check(mq, count, withIds);
        }
        BenchFolder.delete(directory);
        return (double) used;
    }

    /** Schedules timers with a key each, and returns a shot that gives the time to cancel one. It schedules them again. */
    static Callable<Double> cancel(int timers, boolean inMemory) throws IOException {
        PocketMQ mq = inMemory
                ? PocketMQ.builder()
                        .retention(Retention.ofAge(Duration.ofDays(1)).withMaxBytes(2L << 30))
                        .open()
                : PocketMQ.open(BenchFolder.create(0));
        SplittableRandom random = new SplittableRandom(1);
        Consumer<String> schedule = key -> mq.producer()
                .send(Message.builder("timeouts")
                        .key(key)
                        .delay(Duration.ofSeconds(random.nextInt(3600, 86_400)))
                        .build());
        IntStream.range(0, timers).forEach(i -> schedule.accept("order-" + i));
        return () -> {
            long elapsed = 0;
            long cancelled = 0;
            while (elapsed < CANCEL_NANOS) {
                List<String> keys = random.ints(0, timers)
                        .distinct()
                        .limit(Math.min(timers, CANCELS_AT_A_TIME))
                        .mapToObj(i -> "order-" + i)
                        .toList();
                mq.store().flush();
                long start = System.nanoTime();
                for (String key : keys) {
                    if (mq.producer().cancelByKey("timeouts", key) != 1) {
                        throw new IllegalStateException("The timer of " + key + " was not cancelled");
                    }
                }
                elapsed += System.nanoTime() - start;
                cancelled += keys.size();
                keys.forEach(schedule);
            }
            return (double) elapsed / cancelled;
        };
    }
}
