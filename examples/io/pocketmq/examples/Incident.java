package io.pocketmq.examples;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.io.IOException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Replays an incident: 2,000,000 payments pile up on 3 queues behind some that the handler cannot parse. It shows the lag,
 * turns retries off, raises concurrency, drains, redrives, and then skips a second backlog. An argument sets another
 * number of payments.
 */
public final class Incident {
    private static final String GROUP = "ledger";
    private static final String TOPIC = "payments";
    private static final int ACCOUNTS = 10_000;

    private final PocketMQ mq;
    private final Admin admin;
    private final int payments;
    private final int[] bookedByAccount = new int[ACCOUNTS];
    private final LongAdder booked = new LongAdder();
    private final LongAdder misplaced = new LongAdder();
    private final Set<MessageQueue> failingQueues = ConcurrentHashMap.newKeySet();
    private volatile boolean parserMended;

    private Incident(PocketMQ mq, int payments) {
        this.mq = mq;
        this.admin = mq.admin();
        this.payments = payments;
    }

    public static void main(String[] args) throws IOException {
        try (Scratch scratch = Scratch.create();
                PocketMQ mq = PocketMQ.open(scratch.path())) {
            new Incident(mq, args.length == 0 ? 2_000_000 : Integer.parseInt(args[0])).run();
        }
    }

    private void run() {
        admin.createTopic(TOPIC, 3);
        PushConsumer ledger = mq.consumer(GROUP).subscribe(TOPIC).start(this::book);

        Examples.say("1. %,d payments arrive, and each queue stalls on one that cannot be parsed", payments);
        send(0, payments);
        Examples.waitUntil("every queue has stalled", () -> failingQueues.size() == 3);
        for (QueueLag queue : admin.lag(GROUP).queues()) {
            Examples.say("   %s is at offset %,d of %,d", queue.queue(), queue.committed(), queue.maxOffset());
        }
        showLag();

        Examples.say("2. Turn retries off: failures become dead letters, and the rest flows, one handler a queue");
        admin.setRetriesEnabled(GROUP, false);
        showRateUntil(() -> booked.sum() >= payments / 5);

        Examples.say("3. Order by key instead, and raise the concurrency to 32 on the same 3 queues");
        ledger.close();
        ledger = mq.consumer(GROUP).subscribe(TOPIC).ordering(Ordering.KEY).start(this::book);
        ledger.setConcurrency(32);
        showRateUntil(this::drained);
        showLag();
        Examples.say(
                "   the first dead letter says: %s",
                admin.deadLetters(GROUP, 1).get(0).cause().lines().findFirst().orElseThrow());

        Examples.say("4. Mend the parser and redrive: the parked payments follow their dead letters");
        parserMended = true;
        admin.setRetriesEnabled(GROUP, true);
        Examples.say("   redrove %,d", admin.redriveAll(GROUP));
        Examples.check(admin.awaitCaughtUp(GROUP, Examples.PATIENCE), "The redriven payments were not booked");
        showLag();
        Examples.check(booked.sum() == payments, "Booked " + booked + " payments of " + payments);
        Examples.check(misplaced.sum() == 0, misplaced + " payments were out of order");
        Examples.say("   booked %,d payments, each once and in its account's order", booked.sum());

        Examples.say("5. A faulty sender repeats %,d old payments: skip to the latest", payments / 10);
        ledger.pause();
        send(0, payments / 10);
        showLag();
        admin.resetOffsets(GROUP, TOPIC, StartPosition.latest());
        ledger.resume();
        showLag();
        send(payments, payments + 1);
        Examples.check(admin.awaitCaughtUp(GROUP, Examples.PATIENCE), "The next payment was not booked");
        Examples.check(booked.sum() == payments + 1 && misplaced.sum() == 0, "A skipped payment was booked");
        Examples.say("   none of them was booked, and the next payment was");
    }

    private void send(int from, int to) {
        for (int n = from; n < to; n++) {
            boolean poison = n % (payments / 100 + 1) == 99;
            mq.producer()
                    .send(Message.builder(TOPIC)
                            .key(Integer.toString(n % ACCOUNTS))
                            .tag(poison ? "v2" : "v1")
                            .body(Integer.toString(n))
                            .build());
        }
    }

    private void book(Delivery delivery) throws IOException {
        StoredMessage payment = delivery.message();
        if (!parserMended && "v2".equals(payment.tag())) {
            failingQueues.add(payment.queue());
            throw new IOException("unknown payment format v2");
        }
        int n = Integer.parseInt(payment.bodyAsString());
        if (n % 61 == 0) {
            LockSupport.parkNanos(1_000_000); // Stands for a cache miss: a millisecond's trip to a database.
        }
        if (bookedByAccount[n % ACCOUNTS]++ != n / ACCOUNTS) {
            misplaced.increment();
        }
        booked.increment();
    }

    /** Unlike catching up, this does not wait for the payments that are parked behind dead letters. */
    private boolean drained() {
        return admin.lag(GROUP).total() == 0;
    }

    private void showRateUntil(BooleanSupplier done) {
        long before = booked.sum();
        long start = System.nanoTime();
        Examples.waitUntil("the backlog has shrunk", done);
        long count = booked.sum() - before;
        double seconds = Examples.secondsSince(start);
        Examples.say("   booked %,d in %.1f s: %,.0f a second", count, seconds, count / seconds);
    }

    private void showLag() {
        GroupLag lag = admin.lag(GROUP);
        Examples.say("   lag %,d, dead letters %,d, parked behind them %,d", lag.total(), lag.dead(), lag.parked());
    }
}
