package io.pocketmq.examples;

import io.pocketmq.PocketMQ;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;

/** Opens a store in {@code ./data}, sends a message and receives it. */
public final class QuickStart {
    private QuickStart() {}

    public static void main(String[] args) throws InterruptedException {
        try (PocketMQ mq = PocketMQ.open(Path.of("data"))) {
            Message paid = Message.builder("orders")
                    .key("order-17")
                    .tag("paid")
                    .body("42 EUR")
                    .build();
            mq.producer().send(paid);

            CountDownLatch received = new CountDownLatch(1);
            mq.consumer("billing").subscribe("orders", TagFilter.of("paid")).start(delivery -> {
                StoredMessage m = delivery.message();
                System.out.println(m.key() + " " + m.tag() + " " + m.bodyAsString());
                received.countDown();
            });
            received.await();
        }
    }
}
