package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.platform.NeedsUnixSockets;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Runs bin/mqadmin or bin/mqadmin.cmd, and so the packaged jar, as a process of its own against a store that this JVM has open. */
@Timeout(300)
class MqAdminJarIT {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final boolean IS_WINDOWS = OS.WINDOWS.isCurrentOs();
    private static final String LAUNCHER = IS_WINDOWS ? "bin/mqadmin.cmd" : "bin/mqadmin";
    private static final String JAR = "target/pocketmq-cli.jar";

    @TempDir
    Path temp;

    /** The folder that has the launcher and the jar. */
    private Path home = Path.of("");

    private final Map<String, String> environment = new HashMap<>();

    private StoreFixture.Result mqadmin(String... arguments) throws IOException, InterruptedException {
        Path out = Files.createTempFile(temp, "out", ".txt");
        Path err = Files.createTempFile(temp, "err", ".txt");
        List<String> command = new ArrayList<>(IS_WINDOWS ? List.of() : List.of("sh"));
        command.add(home.resolve(LAUNCHER).toAbsolutePath().toString());
        command.addAll(List.of(arguments));
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectOutput(out.toFile()).redirectError(err.toFile());
        builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().put("POCKETMQ_DIR", temp.resolve("store").toString());
        builder.environment().putAll(environment);
        Process process = builder.start();
        try {
            int exit = process.waitFor();
            return new StoreFixture.Result(exit, Files.readString(out), Files.readString(err));
        } finally {
            process.destroyForcibly();
        }
    }

    @Test
    @NeedsUnixSockets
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
    void theLauncherWorksFromAPathWithSpacesAndSaysWhenItsJarIsMissing() throws Exception {
        home = temp.resolve("Program Files (x86)");
        install(LAUNCHER);
        assertThat(mqadmin("topicList").refused(1)).contains("pocketmq-cli.jar", "is missing", "mvn package");

        install(JAR);
        Path store = temp.resolve("my store");
        PocketMQ.open(store).close();
        mqadmin("updateTopic", "-t", "orders", "-D", store.toString()).ok();
        mqadmin("sendMessage", "-t", "orders", "-p", "two words", "-D", store.toString())
                .ok();
        try (PocketMQ mq = PocketMQ.open(store)) {
            assertThat(StoreFixture.messages(mq, "orders"))
                    .extracting(StoredMessage::bodyAsString)
                    .containsExactly("two words");
        }
    }

    @Test
    void theLauncherHonoursJavaOptsAndJavaHome() throws Exception {
        environment.put("JAVA_OPTS", "-Xmx64m -XX:+PrintCommandLineFlags");
        assertThat(mqadmin("--help").ok().out()).contains("-XX:MaxHeapSize=67108864", "topicList");

        environment.put("JAVA_HOME", temp.resolve("no jdk").toString());
        StoreFixture.Result result = mqadmin("--help");
        assertThat(result.exit()).isNotZero();
        assertThat(result.err()).contains("no jdk");
    }

    private void install(String file) throws IOException {
        Files.createDirectories(home.resolve(file).getParent());
        Files.copy(Path.of(file), home.resolve(file));
    }

    @Test
    void theJarHoldsOnlyWhatTheCommandsNeed() throws IOException {
        try (JarFile jar = new JarFile(JAR)) {
            assertThat(jar.stream().map(JarEntry::getName).filter(name -> name.endsWith(".class")))
                    .isNotEmpty()
                    .allMatch(name ->
                            name.matches("(io/pocketmq|org/agrona|org/slf4j|picocli|com/fasterxml/jackson/core)/.*"));
        }
    }

    @Test
    void aDryRunOfAnImportTriesAFileThatFitsInTheHeapAndSaysWhenItOnlyChecksOne() throws Exception {
        mqadmin("updateTopic", "-t", "orders").ok();
        environment.put("JAVA_OPTS", "-Xmx64m");
        String line = "{\"topic\":\"orders\",\"body\":\"" + "x".repeat(100_000) + "\"}";
        Path fits = Files.write(temp.resolve("fits.jsonl"), Collections.nCopies(200, line));
        Path large = Files.write(temp.resolve("large.jsonl"), Collections.nCopies(700, line));

        assertThat(mqadmin("import", "--dry-run", "-f", fits.toString()).prose())
                .contains("Imported 200 messages")
                .doesNotContain("too large");
        assertThat(mqadmin("import", "--dry-run", "-f", large.toString()).prose())
                .contains("Checked 700 messages", "too large to try in memory", "only checked its lines");
    }

    @Test
    void aSmallHeapDoesNotMakeAStoreLookFullOfDeduplicationIds() throws Exception {
        try (PocketMQ mq = PocketMQ.open(temp.resolve("store"))) {
            for (int i = 0; i < 70_000; i++) {
                mq.producer()
                        .send(Message.builder("orders")
                                .deduplicationId("id" + i)
                                .build());
            }
        }
        environment.put("JAVA_OPTS", "-Xmx32m");

        assertThat(mqadmin("brokerStatus").prose()).contains("HEALTHY").doesNotContain("FULL");
    }

    @Test
    void aDryRunOfASalvageFitsInAHeapThatIsSmallerThanTheStore() throws Exception {
        try (PocketMQ mq = PocketMQ.open(temp.resolve("store"))) {
            for (int i = 0; i < 1000; i++) {
                mq.producer()
                        .send(Message.builder("orders").body(new byte[100_000]).build());
            }
        }
        environment.put("JAVA_OPTS", "-Xmx32m");

        assertThat(mqadmin("salvage", "--dry-run", "-o", temp.resolve("copy").toString())
                        .prose())
                .contains("Salvaged 1,000 messages");
    }
}
