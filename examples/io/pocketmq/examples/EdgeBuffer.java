package io.pocketmq.examples;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.kafka.KafkaCluster;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.rocketmq.RocketMQCluster;
import io.pocketmq.store.Retention;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * A gateway with an unreliable link. It stores each line of its input, a sensor's name and then its reading, in at most
 * 64 MiB of disk, prints the stored message's id, and forwards to the topic {@code readings} of a cluster. At the end of
 * the input it waits until everything is forwarded. Kill it or the cluster at any time: what has an id is not lost.
 */
public final class EdgeBuffer {
    private static final long POLL_NANOS = 20_000_000;

    private EdgeBuffer() {}

    public static void main(String[] args) throws IOException {
        if (args.length != 3 || !List.of("kafka", "rocketmq").contains(args[1])) {
            System.err.println("Usage: EdgeBuffer <directory> kafka|rocketmq <host:port>");
            System.exit(2);
        }
        Retention budget = Retention.ofAge(Duration.ofDays(3)).withMaxBytes(64L << 20);
        try (PocketMQ mq = PocketMQ.builder()
                        .directory(Path.of(args[0]))
                        .retention(budget)
                        .open();
                PushConsumer uplink = forward(mq, args[1], args[2])) {
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                if (!line.isBlank()) {
                    String sensor = line.strip().split("\\s", 2)[0];
                    System.out.println(store(
                            mq,
                            Message.builder("readings").key(sensor).body(line).build()));
                }
            }
            while (mq.admin().lag("uplink").total() > 0) {
                LockSupport.parkNanos(POLL_NANOS);
            }
        }
    }

    private static PushConsumer forward(PocketMQ mq, String kind, String address) {
        ConsumerBuilder readings = mq.consumer("uplink").subscribe("readings");
        if (kind.equals("rocketmq")) {
            return RocketMQCluster.at(address).forward(readings);
        }
        return KafkaCluster.at(address)
                .with("request.timeout.ms", 3_000)
                .with("delivery.timeout.ms", 4_000)
                .with("max.block.ms", 4_000)
                .forward(readings);
    }

    /** Holds the input back while the budget is spent on readings that the cluster does not have yet. */
    private static MessageId store(PocketMQ mq, Message reading) {
        for (boolean told = false; ; told = true) {
            try {
                return mq.producer().send(reading).id();
            } catch (StoreFullException e) {
                if (!told) {
                    System.err.println("Waiting for the uplink: " + e.getMessage());
                }
                LockSupport.parkNanos(POLL_NANOS);
            }
        }
    }
}
