package io.pocketmq.internal.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.OffsetStore;
import io.pocketmq.store.ReadResult;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Keeps a store busy until it is closed. It sends numbered pairs to "in", and a group copies each message to "out", so
 * at every moment the two topics and the group's offset must agree.
 */
final class RandomTraffic implements AutoCloseable {
    static final MessageQueue IN = new MessageQueue("in", 0);
    static final MessageQueue OUT = new MessageQueue("out", 0);

    private static final int PAIRS_PER_ROUND = 300;

    private final Semaphore allowed = new Semaphore(0);
    private final AtomicLong sent = new AtomicLong();
    private final PushConsumer copier;
    private final CompletableFuture<Void> sender;
    private volatile boolean stopped;

    /** The clock moves on by {@code pace} with each pair, and the first message is held for a year. */
    RandomTraffic(ShopStore shop, PocketMQ mq, Duration pace) {
        mq.admin().createTopic("in", 1);
        mq.admin().createTopic("out", 1);
        mq.producer().send(Message.builder("in").delay(Duration.ofDays(365)).build());
        copier = mq.consumer("copier")
                .subscribe("in")
                .start(delivery -> delivery.send(
                        Message.builder("out").content(delivery.message()).build()));
        sender = CompletableFuture.runAsync(
                () -> {
                    for (allowed.acquireUninterruptibly(); !stopped; allowed.acquireUninterruptibly()) {
                        shop.pass(pace);
                        mq.producer().sendAll(List.of(numbered(sent.get()), numbered(sent.get() + 1)));
                        if (sent.addAndGet(2) % 100 == 0) {
                            mq.producer().cancel(mq.producer().send(later()).id());
                        }
                    }
                },
                task -> new Thread(task, "traffic").start());
    }

    private static Message numbered(long number) {
        return Message.builder("in")
                .key("k" + number % 5)
                .body(Long.toString(number))
                .build();
    }

    private static Message later() {
        return Message.builder("in").delay(Duration.ofDays(400)).build();
    }

    /** Starts another burst, and returns how many messages were sent once it is under way. Bursts bound the store's size. */
    long burst() {
        long before = sent.get();
        allowed.drainPermits();
        allowed.release(PAIRS_PER_ROUND);
        ShopStore.until(() -> sent.get() >= before + 20 || sender.isDone());
        return sent.get();
    }

    /** Checks that a store is the busy one as it was at some moment, and returns how many messages it then had. */
    static long assertOneMoment(MessageStore store, OffsetStore offsets, Admin admin) {
        long end = store.maxOffset(IN);
        assertThat(end).isEven();
        assertThat(offsets.committed("copier", IN)).hasValue(store.maxOffset(OUT));
        for (MessageQueue queue : List.of(IN, OUT)) {
            for (long next = 0; next < store.maxOffset(queue); ) {
                ReadResult read = store.read(queue, next, Integer.MAX_VALUE, TagFilter.all());
                assertThat(read.messages()).allMatch(RandomTraffic::hasItsOffsetAsBody);
                next = read.nextOffset();
                if (next != store.maxOffset(queue)) {
                    // A read may stop short only where retention has overtaken it.
                    assertThat(next).isLessThan(store.minOffset(queue));
                }
            }
        }
        assertThat(admin.scheduled(9)).hasSizeBetween(1, 2);
        assertThat(admin.verify().problems()).isEmpty();
        return end;
    }

    private static boolean hasItsOffsetAsBody(StoredMessage message) {
        return message.bodyAsString().equals(Long.toString(message.offset()));
    }

    @Override
    public void close() {
        stopped = true;
        allowed.release();
        sender.join();
        copier.close();
    }
}
