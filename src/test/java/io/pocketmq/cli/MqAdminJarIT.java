package io.pocketmq.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.PushConsumer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs bin/mqadmin, and so the packaged jar, as a process of its own against a store that this JVM has open. */
@Timeout(300)
class MqAdminJarIT {
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    @TempDir
    Path temp;

    private StoreFixture.Result mqadmin(String... arguments) throws IOException, InterruptedException {
        Path out = temp.resolve("out");
        Path err = temp.resolve("err");
        ProcessBuilder builder = new ProcessBuilder(Stream.concat(Stream.of("sh", "bin/mqadmin"), Stream.of(arguments))
                        .toList())
                .redirectOutput(out.toFile())
                .redirectError(err.toFile());
        builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().put("POCKETMQ_DIR", temp.resolve("store").toString());
        Process process = builder.start();
        try {
            int exit = process.waitFor();
            return new StoreFixture.Result(exit, Files.readString(out), Files.readString(err));
        } finally {
            process.destroyForcibly();
        }
    }

    @Test
    void itReadsTheLagOfAGroupUnderLoadAndResetsItAndTheGroupReplays() throws Exception {
        Map<String, Integer> deliveries = new ConcurrentHashMap<>();
        AtomicBoolean sending = new AtomicBoolean(true);
        AtomicInteger sent = new AtomicInteger();
        Path directory = temp.resolve("store");
        try (PocketMQ mq = PocketMQ.builder().directory(directory).adminSocket().open()) {
            mq.admin().createTopic("orders", 4);
            PushConsumer billing = mq.consumer("billing")
                    .subscribe("orders")
                    .start(delivery -> deliveries.merge(delivery.message().bodyAsString(), 1, Integer::sum));
            CompletableFuture<Void> load = CompletableFuture.runAsync(
                    () -> {
                        while (sending.get()) {
                            int n = sent.get();
                            mq.producer().send(StoreFixture.order("k" + n % 64, Integer.toString(n)));
                            sent.incrementAndGet();
                            if (n % 10 == 0) {
                                LockSupport.parkNanos(1_000_000);
                            }
                        }
                    },
                    task -> new Thread(task).start());
            try {
                await().atMost(PATIENCE)
                        .until(() ->
                                mq.admin().lag("billing").queues().stream().allMatch(queue -> queue.committed() > 200));
                billing.pause();
                await().atMost(PATIENCE).until(() -> mq.admin().lag("billing").total() > 2000);

                StoreFixture.Result progress = mqadmin("consumerProgress", "-g", "billing", "--json");
                assertThat(Long.parseLong(progress.json("diffTotal")))
                        .isBetween(1000L, mq.admin().lag("billing").total());
                assertThat(progress.err()).isEmpty();
                assertThat(mqadmin("verify").prose()).startsWith("OK");

                billing.resume();
                assertThat(deliveries.values()).containsOnly(1);
                List<String> handled = List.copyOf(deliveries.keySet());
                assertThat(mqadmin("resetOffsetByTime", "-g", "billing", "-t", "orders", "-s", "1h ago")
                                .prose())
                        .contains("store 0 0", "store 3 0");
                await().atMost(PATIENCE).until(() -> handled.stream().allMatch(body -> deliveries.get(body) == 2));
            } finally {
                sending.set(false);
                load.join();
            }
            await().atMost(PATIENCE).until(() -> deliveries.size() == sent.get());
        }
    }

    @Test
    void withoutTheSocketItReadsButNamesTheProcessThatHoldsTheStore() throws Exception {
        try (PocketMQ mq = PocketMQ.open(temp.resolve("store"))) {
            mq.admin().createTopic("orders", 4);
            assertThat(mqadmin("topicList").lines()).containsExactly("orders");
            assertThat(mqadmin("deleteTopic", "-t", "orders").refused(1))
                    .contains("pid " + ProcessHandle.current().pid(), "adminSocket()");
        }
        assertThat(mqadmin("deleteTopic", "-t", "orders").ok().err()).isEmpty();
        assertThat(mqadmin("deleteTopc").refused(2)).contains("Did you mean deleteTopic?");
    }

    @Test
    void theJarHoldsOnlyWhatTheCommandsNeed() throws IOException {
        try (JarFile jar = new JarFile("target/pocketmq-cli.jar")) {
            assertThat(jar.stream().map(JarEntry::getName).filter(name -> name.endsWith(".class")))
                    .isNotEmpty()
                    .allMatch(name ->
                            name.matches("(io/pocketmq|org/agrona|org/slf4j|picocli|com/fasterxml/jackson/core)/.*"));
        }
    }
}
