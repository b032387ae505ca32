package io.pocketmq.internal.check;

import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.Retention;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;

/** A store on real files, with small segments, a clock that the test moves, and one of everything that can be stored. */
final class ShopStore {
    static final MessageQueue EVENTS = new MessageQueue("events", 0);
    static final int EVENT_COUNT = 100;

    final Path directory;

    private final AtomicReference<Instant> now = new AtomicReference<>(Instant.parse("2026-01-01T00:00:00Z"));

    ShopStore(Path directory) {
        this.directory = directory;
    }

    PocketMQ open() {
        return open(directory);
    }

    PocketMQ open(Path other) {
        return PocketMQ.builder()
                .directory(other)
                .segmentBytes(8192)
                .retention(Retention.ofAge(Duration.ofHours(1)))
                .clock(now::get)
                .open();
    }

    void pass(Duration time) {
        now.updateAndGet(instant -> instant.plus(time));
    }

    /** Writes the held messages, then the events, and then the offset of the group "audit". */
    void fill(PocketMQ mq) {
        mq.admin().createTopic("events", 1);
        mq.admin().createTopic("jobs", 1);
        mq.producer().send(job("x", "poison").build());
        mq.producer().send(job("x", "behind").build());
        mq.producer().send(job("y", "flaky").build());
        mq.producer().send(job("z", "fine").build());
        mq.producer().send(job("z", "later").delay(Duration.ofDays(7)).build());
        pass(Duration.ofSeconds(1));
        mq.producer()
                .prepare(
                        "billing",
                        "tx-1",
                        List.of(job("z", "debit").build(), job("z", "credit").build()))
                .close();
        PushConsumer workers = mq.consumer("workers")
                .subscribe("jobs")
                .ordering(Ordering.KEY)
                .start(delivery -> {
                    switch (delivery.message().bodyAsString()) {
                        case "poison" -> delivery.deadLetter("unreadable");
                        case "flaky" -> delivery.retryAfter(Duration.ofDays(1));
                        default -> {}
                    }
                });
        until(() ->
                mq.admin().lag("workers").total() == 0 && mq.admin().status().held() == 6);
        workers.close();
        sendEvents(mq, 0, EVENT_COUNT);
        mq.offsets().commit("audit", EVENTS, 60);
    }

    ShopStore filled() {
        try (PocketMQ mq = open()) {
            fill(mq);
        }
        return this;
    }

    void sendEvents(PocketMQ mq, int from, int to) {
        for (int i = from; i < to; i++) {
            pass(Duration.ofMillis(10));
            mq.producer()
                    .send(Message.builder("events")
                            .key("k" + i % 7)
                            .tag("t" + i % 2)
                            .property("padding", "p".repeat(250))
                            .body(event(i))
                            .build());
        }
    }

    static String event(int number) {
        return "<event " + number + ">";
    }

    static Message.Builder job(String key, String body) {
        return Message.builder("jobs").key(key).body(body);
    }

    static void until(Callable<Boolean> condition) {
        await().pollInterval(Duration.ofMillis(5))
                .atMost(Duration.ofSeconds(90))
                .until(condition);
    }

    static List<StoredMessage> read(MessageStore store, MessageQueue queue) {
        return store.read(queue, 0, Integer.MAX_VALUE, TagFilter.all()).messages();
    }

    /** Describes each message in the queues by all that must carry over, which its offset need not. */
    static List<String> messages(PocketMQ mq) {
        List<String> lines = new ArrayList<>();
        for (TopicInfo topic : mq.admin().topics()) {
            for (int id = 0; id < topic.readableQueues(); id++) {
                read(mq.store(), new MessageQueue(topic.name(), id)).forEach(message -> lines.add(describe(message)));
            }
        }
        return lines;
    }

    private static String describe(StoredMessage message) {
        return String.join(
                " ",
                message.queue().toString(),
                message.id().toString(),
                message.storedAt().toString(),
                message.key(),
                message.tag(),
                Integer.toString(message.properties().hashCode()),
                message.bodyAsString());
    }

    /** Describes the messages outside the queues. */
    static List<String> held(PocketMQ mq) {
        Admin admin = mq.admin();
        List<String> lines = new ArrayList<>();
        admin.scheduled(100).forEach(one -> lines.add("scheduled " + one.id() + one.dueAt() + one.message()));
        admin.transactions()
                .forEach(one -> lines.add("prepared " + one.group() + one.transactionId() + one.preparedAt() + one.ids()
                        + one.messages()));
        admin.deadLetters("workers", 100)
                .forEach(one -> lines.add("dead " + one.attempts() + one.cause() + describe(one.message())));
        lines.add("retrying " + admin.lag("workers").retrying());
        lines.add("parked " + admin.lag("workers").parked());
        return lines;
    }
}
