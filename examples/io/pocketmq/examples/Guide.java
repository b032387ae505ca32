package io.pocketmq.examples;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.admin.MessageState;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Lease;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.Receiver;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.store.Durability;
import io.pocketmq.store.ReadResult;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Runs the snippets of {@code docs/guide.md}. */
public final class Guide {
    private Guide() {}

    public static void main(String[] args) throws IOException {
        try (Scratch scratch = Scratch.create();
                PocketMQ mq = open(scratch.path())) {
            send(mq);
            sendOnce(mq);
            keep(mq);
            consume(mq);
            shipOnce(mq);
            consumeAsync(mq);
            receive(mq);
            pull(mq);
            retry(mq);
            delay(mq);
            cancelByKey(mq);
            transact(mq);
            operate(mq);
            blocks(mq);
        }
    }

    private static PocketMQ open(Path directory) {
        PocketMQ mq = PocketMQ.builder()
                .directory(directory)
                .durability(Durability.SYNC)
                .retention(Retention.ofAge(Duration.ofDays(7)).withMaxBytes(10L << 30))
                .open();
        return mq;
    }

    private static void send(PocketMQ mq) {
        mq.admin().createTopic("orders", 8);
        Message message = Message.builder("orders")
                .key("order-17")
                .tag("paid")
                .property("region", "eu")
                .body("42 EUR")
                .build();
        SendResult sent = mq.producer().send(message);
        Examples.say("sent at offset %d", sent.offset());
    }

    private static void sendOnce(PocketMQ mq) {
        Message payment = Message.builder("payments")
                .key("order-17")
                .deduplicationId("payment-4711")
                .build();
        SendResult first = mq.producer().send(payment);
        SendResult again = mq.producer().send(payment);
        Examples.check(again.isDuplicate() && again.id().equals(first.id()), "The payment was stored twice");
    }

    private static void keep(PocketMQ mq) {
        Message quote =
                Message.builder("quotes").timeToLive(Duration.ofMinutes(5)).build();
        mq.producer().send(quote);

        mq.admin().createTopic("clicks", 4);
        Retention brief = Retention.ofAge(Duration.ofHours(1))
                .withMaxBytes(16L << 20)
                .withWhenFull(Retention.WhenFull.DROP_OLDEST)
                .withTimeToLive(Duration.ofDays(1));
        mq.admin().setRetention("clicks", brief);
    }

    private static void cancelByKey(PocketMQ mq) {
        mq.producer()
                .send(Message.builder("timeouts")
                        .key("order-17")
                        .delay(Duration.ofMinutes(30))
                        .build());
        PushConsumer watchdog = mq.consumer("watchdog")
                .subscribe("orders", TagFilter.of("paid"))
                .start(delivery -> {
                    delivery.cancelByKey("timeouts", delivery.message().key());
                });
        Examples.waitUntil(
                "the timeout is cancelled",
                () -> mq.admin().scheduled("timeouts", "order-17", 1).isEmpty());
        watchdog.close();
    }

    private static void consume(PocketMQ mq) {
        PushConsumer billing = mq.consumer("billing")
                .subscribe("orders", TagFilter.of("created || paid"))
                .ordering(Ordering.KEY)
                .concurrency(16)
                .start(delivery -> {
                    StoredMessage order = delivery.message();
                    delivery.send(Message.builder("invoices").content(order).build());
                });
        boolean done = mq.admin().awaitCaughtUp("billing", Duration.ofSeconds(30));
        Examples.check(done, "The order was not billed");
        billing.close();
    }

    private static void shipOnce(PocketMQ mq) {
        Set<String> shipped = ConcurrentHashMap.newKeySet();
        PushConsumer shipping = mq.consumer("shipping").subscribe("orders").start(delivery -> {
            StoredMessage order = delivery.message();
            delivery.send(Message.builder("shipments").content(order).build());
            if (shipped.contains(order.key())) {
                return;
            }
            shipped.add(order.key());
        });
        Examples.check(mq.admin().awaitCaughtUp("shipping", Duration.ofSeconds(30)), "The order was not shipped");
        shipping.close();
        mq.admin().deleteGroup("shipping");
    }

    private static void consumeAsync(PocketMQ mq) {
        PushConsumer payments = mq.consumer("payments")
                .subscribe("orders")
                .ordering(Ordering.KEY)
                .concurrency(200)
                .timeout(Duration.ofSeconds(10))
                .startAsync(delivery -> charge(delivery.message()));
        Examples.check(mq.admin().awaitCaughtUp("payments", Duration.ofSeconds(30)), "The order was not charged");
        payments.close();
    }

    private static CompletableFuture<Void> charge(StoredMessage order) {
        return CompletableFuture.runAsync(() -> Examples.say("charged %s", order.bodyAsString()));
    }

    private static void receive(PocketMQ mq) {
        try (Receiver jobs = mq.consumer("packers")
                .subscribe("orders")
                .ordering(Ordering.NONE)
                .receiver()) {
            for (Lease lease : jobs.receive(10, Duration.ofSeconds(1), Duration.ofSeconds(30))) {
                lease.send(Message.builder("parcels").content(lease.message()).build());
                lease.ack();
            }
        }
        Examples.check(mq.admin().lag("packers").total() == 0, "The order was not packed");
    }

    private static void pull(PocketMQ mq) {
        try (PullConsumer printer = mq.consumer("printer").subscribe("invoices").pull()) {
            for (StoredMessage invoice : printer.poll(100, Duration.ofSeconds(30))) {
                System.out.println("invoice for " + invoice.bodyAsString());
            }
            printer.commit();
        }
    }

    private static void retry(PocketMQ mq) {
        PushConsumer mailer = mq.consumer("mailer")
                .subscribe("invoices")
                .retry(RetryPolicy.exponential(Duration.ofSeconds(1), Duration.ofMinutes(5), 10))
                .start(delivery -> {
                    if (delivery.message().property("email") == null) {
                        delivery.deadLetter("no address");
                    }
                });
        Examples.waitUntil(
                "the invoice has failed", () -> mq.admin().lag("mailer").dead() == 1);
        mailer.close();

        for (DeadLetter dead : mq.admin().deadLetters("mailer", 100)) {
            System.out.println(dead.message().key() + " failed: " + dead.cause());
            mq.admin().redrive("mailer", dead.message().id());
        }
    }

    private static void delay(PocketMQ mq) {
        Message reminder =
                Message.builder("reminders").delay(Duration.ofMinutes(30)).build();
        MessageId id = mq.producer().send(reminder).id();
        boolean cancelled = mq.producer().cancel(id);
        Examples.say("cancelled: %s", cancelled);
    }

    private static void transact(PocketMQ mq) {
        Set<String> database = ConcurrentHashMap.newKeySet();
        Message created =
                Message.builder("orders").key("order-18").tag("created").build();

        mq.producer().checkTransactions("shop", check -> {
            boolean saved = database.contains(check.transactionId());
            return saved ? TransactionState.COMMIT : TransactionState.ROLLBACK;
        });
        try (Transaction tx = mq.producer().prepare("shop", "order-18", List.of(created))) {
            database.add("order-18");
            tx.commit();
        }
    }

    private static void operate(PocketMQ mq) {
        Admin admin = mq.admin();
        long behind = admin.lag("billing").total();
        StoredMessage found = admin.findByKey("orders", "order-18", Instant.MIN, Instant.MAX, 1)
                .get(0);
        Map<String, MessageState> states = admin.states(found);
        admin.resetOffsets("billing", "orders", StartPosition.earliest());
        Examples.say(
                "behind by %d, %s; after the reset by %d",
                behind, states, admin.lag("billing").total());
    }

    private static void blocks(PocketMQ mq) {
        MessageQueue queue = new MessageQueue("ticks", 0);
        mq.store().appender(queue).append(ByteBuffer.allocate(128));
        long from = mq.offsets().committed("chart", queue).orElse(0);
        ReadResult read = mq.store().read(queue, from, 32, TagFilter.all());
        mq.offsets().commit("chart", queue, read.nextOffset());
        Examples.say("read %d bytes", read.messages().get(0).bodyLength());
    }
}
