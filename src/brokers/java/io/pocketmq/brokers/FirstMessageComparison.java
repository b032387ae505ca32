package io.pocketmq.brokers;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.PocketMQ;
import io.pocketmq.endpoint.RocketMQEndpoint;
import io.pocketmq.internal.remoting.Frame;
import java.io.BufferedReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;

/**
 * The benchmark that bin/bench-endpoint runs: the time from starting a JVM to its first consumed message, with the endpoint and with a real
 * name server and broker in that JVM, in turns. Both get the same client code, with the client's default settings, and no JVM flag. A third
 * JVM uses an endpoint that is already running, which shows what the clients take by themselves.
 */
final class FirstMessageComparison {
    private static final String DONE = "consumed";

    private FirstMessageComparison() {}

    public static void main(String[] args) throws Exception {
        if (args.length > 1) {
            firstMessage(args[0], args[1], Path.of(args[2]));
            return;
        }
        for (String first : List.of("producer", "consumer")) {
            List<Double> ours = new ArrayList<>();
            List<Double> theirs = new ArrayList<>();
            List<Double> floor = new ArrayList<>();
            for (int round = 0; round < Integer.parseInt(args[0]); round++) {
                for (boolean real : round % 2 == 0 ? List.of(false, true) : List.of(true, false)) {
                    (real ? theirs : ours).add(seconds(real ? "broker" : "endpoint", first));
                }
                try (PocketMQ mq = PocketMQ.inMemory()) {
                    floor.add(seconds(RocketMQEndpoint.start(mq).address(), first));
                }
            }
            List<Double> ratios = IntStream.range(0, ours.size())
                    .mapToObj(i -> theirs.get(i) / ours.get(i))
                    .toList();
            System.out.printf(
                    Locale.ROOT,
                    "The %s starts first: endpoint %.2f s, real broker %.2f s, ratio %.2f (quartiles %.2f to %.2f), the clients alone %.2f s%n",
                    first,
                    quartile(ours, 2),
                    quartile(theirs, 2),
                    quartile(ratios, 2),
                    quartile(ratios, 1),
                    quartile(ratios, 3),
                    quartile(floor, 2));
        }
    }

    private static double quartile(List<Double> values, int which) {
        return values.stream().sorted().toList().get((int) Math.round((values.size() - 1) * which / 4.0));
    }

    private static double seconds(String server, String first) throws Exception {
        Path directory =
                Files.createTempDirectory(Path.of("target"), "first-message").toAbsolutePath();
        long start = System.nanoTime();
        Process child = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Djava.net.preferIPv4Stack=true",
                        "-Duser.home=" + directory,
                        "-cp",
                        System.getProperty("java.class.path"),
                        FirstMessageComparison.class.getName(),
                        server,
                        first,
                        directory.toString())
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try (BufferedReader output = child.inputReader(UTF_8)) {
            if (output.lines().noneMatch(DONE::equals)) {
                throw new IllegalStateException(
                        "The JVM with the " + server + " ended before it had consumed a message");
            }
            return (System.nanoTime() - start) / 1e9;
        } finally {
            child.destroyForcibly().waitFor();
            try (Stream<Path> paths = Files.walk(directory)) {
                paths.sorted(Comparator.reverseOrder())
                        .forEach(path -> path.toFile().delete());
            }
        }
    }

    private static void firstMessage(String server, String first, Path directory) throws Exception {
        Child.dieWithParent();
        String address;
        if (server.contains(":")) {
            address = server;
        } else if (server.equals("endpoint")) {
            address = RocketMQEndpoint.start(PocketMQ.open(directory.resolve("store")))
                    .address();
        } else {
            int port = Child.freePorts(4);
            RocketMQMain.start(directory.resolve("store").toString(), "" + port, "1", "" + Frame.VERSION);
            address = "127.0.0.1:" + port;
        }
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer("billing");
        consumer.setNamesrvAddr(address);
        consumer.subscribe("orders", "*");
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            System.out.println(DONE);
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        if (first.equals("consumer")) {
            consumer.start();
        }
        DefaultMQProducer producer = new DefaultMQProducer("shop");
        producer.setNamesrvAddr(address);
        producer.start();
        producer.send(new org.apache.rocketmq.common.message.Message("orders", "42 EUR".getBytes(UTF_8)));
        if (first.equals("producer")) {
            consumer.start();
        }
    }
}
