package io.pocketmq.brokers;

import io.pocketmq.Broker;
import io.pocketmq.consumer.AssignmentListener;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.rocketmq.RocketMQCluster;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** A consumer process on RocketMQ that prints what it handles and how many queues it owns, until its input ends. */
final class ConsumerMain {
    private static final String HANDLED = "handled ";
    private static final String QUEUES = "queues ";

    private ConsumerMain() {}

    public static void main(String[] args) throws IOException {
        AssignmentListener printer = new AssignmentListener() {
            @Override
            public void assigned(Set<MessageQueue> queues) {
                System.out.println(QUEUES + queues.size());
            }

            @Override
            public void revoked(Set<MessageQueue> queues) {
                System.out.println(QUEUES + -queues.size());
            }
        };
        RocketMQCluster cluster = RocketMQCluster.at(args[0]).withTimeout(Duration.ofMinutes(2));
        try (Broker broker = cluster.connect()) {
            broker.consumer(args[1])
                    .subscribe(args[2])
                    .onAssignment(printer)
                    .start(delivery ->
                            System.out.println(HANDLED + delivery.message().bodyAsString()));
            System.in.transferTo(OutputStream.nullOutputStream());
        }
    }

    static List<Integer> handled(Child child) {
        return numbers(child, HANDLED).boxed().toList();
    }

    static int queues(Child child) {
        return numbers(child, QUEUES).sum();
    }

    private static IntStream numbers(Child child, String prefix) {
        return child.lines().stream()
                .filter(line -> line.startsWith(prefix))
                .mapToInt(line -> Integer.parseInt(line.substring(prefix.length())));
    }
}
