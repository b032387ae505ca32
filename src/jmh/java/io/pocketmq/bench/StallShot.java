package io.pocketmq.bench;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.message.Message;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;

/** Measures the longest that a send to an unrelated topic takes during one large admin call, on a fresh store. */
final class StallShot {
    private static final String TOPIC = "large";
    private static final String GROUP = "group";
    private static final long PAUSE_NANOS = 200_000;
    private static final long IDLE_NANOS = 1_000_000_000;

    private StallShot() {}

    /** Fills a store with {@code prepare}, which returns the call. */
    static double longestSend(Function<PocketMQ, Runnable> prepare)
            throws IOException, InterruptedException, ExecutionException {
        Path directory = BenchFolder.create(0);
        try (PocketMQ mq = PocketMQ.open(directory)) {
            Message message = Message.builder("other").build();
            for (int i = 0; i < 20_000; i++) {
                mq.producer().send(message);
            }
            Runnable call = prepare.apply(mq);
            mq.store().flush();
            // The garbage of the preparation is not the call's.
            ManagementFactory.getMemoryMXBean().gc();
            AtomicBoolean done = new AtomicBoolean();
            FutureTask<Long> sender = new FutureTask<>(() -> sendUntil(done, mq, message));
            new Thread(sender).start();
            try {
                call.run();
            } finally {
                done.set(true);
            }
            return (double) sender.get();
        } finally {
            BenchFolder.delete(directory);
        }
    }

    private static long sendUntil(AtomicBoolean done, PocketMQ mq, Message message) {
        long longest = 1;
        do {
            long start = System.nanoTime();
            mq.producer().send(message);
            longest = Math.max(longest, System.nanoTime() - start);
            LockSupport.parkNanos(PAUSE_NANOS);
        } while (!done.get());
        return longest;
    }

    /** Returns a second with no call, which shows what the machine alone does to a send. */
    static Runnable idle() {
        return () -> LockSupport.parkNanos(IDLE_NANOS);
    }

    static Runnable listScheduled(PocketMQ mq, int messages) {
        Message later = Message.builder(TOPIC).delay(Duration.ofDays(1)).build();
        for (int i = 0; i < messages; i++) {
            mq.producer().send(later);
        }
        return () -> require(mq.admin().scheduled(messages).size() == messages, "Not every message was listed");
    }

    static Runnable deleteTopic(PocketMQ mq, int queues) {
        mq.admin().createTopic(TOPIC, queues);
        for (int i = 0; i < queues; i++) {
            mq.producer().send(Message.builder(TOPIC).build());
        }
        // Deleting a topic takes a checkpoint, which puts the index files on the disk, where they are slower to delete.
        mq.admin().createTopic("scratch", 1);
        mq.admin().deleteTopic("scratch");
        return () -> mq.admin().deleteTopic(TOPIC);
    }

    static Runnable resetOverDeadLetters(PocketMQ mq, int messages) {
        for (int i = 0; i < messages; i++) {
            mq.producer().send(Message.builder(TOPIC).key("k" + i).build());
        }
        PushConsumer consumer =
                mq.consumer(GROUP).subscribe(TOPIC).ordering(Ordering.KEY).start(delivery -> delivery.deadLetter("no"));
        require(mq.admin().awaitCaughtUp(GROUP, Duration.ofMinutes(2)), "The group did not catch up");
        consumer.close();
        require(mq.admin().status().held() == messages, "Not every message is a dead letter");
        return () -> {
            mq.admin().resetOffsets(GROUP, TOPIC, StartPosition.earliest());
            require(mq.admin().status().held() == 0, "The reset left dead letters");
        };
    }

    private static void require(boolean condition, String failure) {
        if (!condition) {
            throw new IllegalStateException(failure);
        }
    }
}
