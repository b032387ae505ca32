package io.pocketmq.format;

import io.pocketmq.admin.Permission;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.TransactionState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * Writes a small store with every kind of record and file. It has the same contents twice: those named {@code a} are in
 * the newest checkpoint, and those named {@code b} are only in the log after it, as a killed process leaves them.
 */
public final class SampleStore {
    static final Instant NOW = Instant.parse("2026-01-05T00:00:00Z");
    static final List<String> HALVES = List.of("a", "b");
    static final StoreConfig CONFIG = StoreConfig.DEFAULTS.withSegmentBytes(4096);

    private SampleStore() {}

    /** Writes the store to the directory that is the one argument, which must not exist. */
    public static void main(String[] args) throws IOException {
        write(Files.createDirectory(Path.of(args[0])));
    }

    static void write(Path directory) throws IOException {
        VirtualRunner runner = new VirtualRunner(NOW.minus(Duration.ofDays(4)));
        try (Engine engine = Engine.open(MappedDisk.openForWriting(directory), CONFIG, runner)) {
            engine.admin().createTopic("expired", 1);
            for (int i = 0; i < 3; i++) {
                engine.producer()
                        .send(Message.builder("expired").body(new byte[3000]).build());
            }
            runner.setWallClock(NOW);
            engine.admin().cleanUp();
            fill(engine, runner, "a");
        }
        runner = new VirtualRunner(NOW);
        Engine engine = Engine.open(MappedDisk.openForWriting(directory), CONFIG, runner);
        try {
            fill(engine, runner, "b");
            // This starts another segment, so that those before it get key tables.
            engine.producer()
                    .send(Message.builder("expired").body(new byte[3000]).build());
            engine.store().flush();
            engine.admin().findByKey("orders-a", "fine", Instant.EPOCH, NOW, 9);
        } finally {
            engine.abandon();
        }
        for (String disposable : List.of("reserve", "lock", "guard")) {
            Files.delete(directory.resolve(disposable));
        }
    }

    static List<Message> orders(String half) {
        Message paid = Message.builder("orders-" + half).tag("paid").build();
        return List.of(
                paid.toBuilder()
                        .key("fine")
                        .property("région", "eu")
                        .property("empty", "")
                        .body("première 😀")
                        .build(),
                paid.toBuilder().key("bad").body("dead").build(),
                paid.toBuilder().key("bad").body("parked").build(),
                paid.toBuilder().key("slow").body("retrying").build(),
                Message.builder("orders-" + half).body(new byte[] {0, -1, 0}).build(),
                Message.builder("orders-" + half).key("").build());
    }

    /** Its key goes to queue 1 of 2 under the numeric selector. */
    static Message later(String half, String body) {
        return Message.builder("later-" + half)
                .key("7")
                .body(body)
                .delay(Duration.ofHours(2))
                .build();
    }

    private static void fill(Engine engine, VirtualRunner runner, String half) {
        Operator admin = engine.admin();
        Producer producer = engine.producer();
        // Deleting a topic takes a checkpoint, so it comes first.
        admin.createTopic("deleted", 1);
        engine.offsets().commit("deleted", new MessageQueue("deleted", 0), 0);
        admin.deleteGroup("deleted");
        admin.deleteTopic("deleted");

        String orders = "orders-" + half;
        admin.createTopic(orders, 1);
        admin.createTopic("invoices-" + half, 1);
        admin.createTopic("later-" + half, 2);
        producer.sendAll(orders(half));
        consume(engine, runner, half);

        engine.offsets().commit("reader-" + half, new MessageQueue(orders, 0), 3);
        admin.putGroup("reader-" + half, new Operator.GroupSettings(false, true, doubling()));
        admin.resizeTopic(orders, 2);

        producer.send(later(half, "scheduled"), OrderedQueueSelector.numeric());
        producer.cancel(producer.send(later(half, "cancelled")).id());
        producer.prepare("shop", "open-" + half, List.of(later(half, "prepared")))
                .close();
        Message invoice = Message.builder("invoices-" + half).body("committed").build();
        producer.sendInTransaction("shop", "committed-" + half, List.of(invoice), ids -> TransactionState.COMMIT);
        producer.sendInTransaction("shop", "dropped-" + half, List.of(invoice), ids -> TransactionState.ROLLBACK);
        admin.setPermission("invoices-" + half, Permission.READ_ONLY);

        admin.putValue("notes-" + half, "kept", "✓");
        admin.putValue("notes-" + half, "deleted", "x");
        admin.putValue("notes-" + half, "deleted", null);
    }

    static RetryPolicy doubling() {
        return RetryPolicy.exponential(Duration.ofSeconds(5), Duration.ofMinutes(1), 9);
    }

    private static void consume(Engine engine, VirtualRunner runner, String half) {
        var keyed = engine.consumer("keyed-" + half)
                .subscribe("orders-" + half, SqlFilter.of("KEYS <> ''"))
                .ordering(Ordering.KEY)
                .start(delivery -> {
                    switch (delivery.message().key()) {
                        case "bad" -> delivery.deadLetter("no such customer");
                        case "slow" -> delivery.retryAfter(Duration.ofHours(1));
                        default ->
                            delivery.send(Message.builder("invoices-" + half)
                                    .body("billed")
                                    .build());
                    }
                });
        var stalled = engine.consumer("stalled-" + half)
                .subscribe("orders-" + half, TagFilter.of("paid || refunded"))
                .start(delivery -> {
                    if (delivery.message().offset() == 1) {
                        delivery.retryAfter(Duration.ofHours(1));
                    }
                });
        runner.runUntilIdle();
        keyed.close();
        stalled.close();
    }
}
