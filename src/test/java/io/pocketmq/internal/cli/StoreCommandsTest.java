package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoreCommandsTest extends StoreFixture {
    @Test
    void aSettingChangesARunningStoreAndOutlastsIt() {
        try (PocketMQ mq = host()) {
            run("updateBrokerConfig -b any -k maxBodyBytes -v 1KiB").ok();
            run("updateNamesrvConfig -k fileReservedTime -v 48").ok();
            assertThatThrownBy(() -> mq.producer().send(order("k", "x".repeat(1025))))
                    .hasMessageContaining("1024");
            assertThat(run("updateBrokerConfig -k colour -v red").refused(1)).contains("colour");
        }
        assertThat(run("getBrokerConfig -c any").lines())
                .contains(
                        "maxBodyBytes = 1024 (an operator's override)",
                        "retentionAge = PT48H (an operator's override)",
                        "whenFull = REJECT");
        assertThat(run("getNamesrvConfig --json").json("settings.maxBodyBytes")).isEqualTo("1024");

        assertThat(run("updateBrokerConfig -k maxBodyBytes -v 1.5MiB").lines()).contains("value: 1572864");
        run("updateBrokerConfig -k maxBodyBytes -v", "").ok();
        assertThat(run("getBrokerConfig").lines()).contains("maxBodyBytes = 4194304");
    }

    @Test
    void theReadOnlySwitchRefusesSendsUntilItIsUndone() {
        seed();
        run("wipeWritePerm -b any").ok();
        assertThat(run("brokerStatus").lines()).contains("health: READ_ONLY");
        run("sendMessage -t orders -p x").refused(1);

        run("addWritePerm -b any").ok();
        run("sendMessage -t orders -p x").ok();
    }

    @Test
    void theKeyValueMapKeepsWhatIsPutInIt() {
        seed();
        run("updateKvConfig -s ns -k a -v 1").ok();
        run("updateKvConfig -s ns -k b -v 2").ok();
        run("deleteKvConfig -s ns -k a").ok();
        assertThat(run("getKvConfig -s ns").lines()).containsExactly("b = 2");
    }

    @Test
    void lagAndStatisticsComeFromAStoppedStore() {
        seed();
        assertThat(run("consumerProgress -g billing").lines())
                .startsWith(
                        "#Topic #Broker Name #QID #Broker Offset #Consumer Offset #Diff #Inflight #LastTime",
                        "orders shop 0 3 2 1 0 2026-03-02 10:02:00,000",
                        "orders shop 1 3 0 3 0 -")
                .contains("Consume Diff Total: 4");
        assertThat(run("consumerProgress").lines()).contains("billing - - - CLUSTERING - 4");
        assertThat(run("brokerConsumeStats -b any -l 2").lines())
                .hasSize(4)
                .contains("orders billing shop 1 3 0 3 -", "Diff Total: 4");
        assertThat(run("statsAll -a").lines()).contains("orders billing 4 0.00 - 6 2");
        assertThat(run("brokerStatus").lines())
                .contains("health: HEALTHY", "messagesKept: 6", "earliestMessageTimeStamp: 2026-03-02 10:00:00,000");
        assertThat(run("clusterList --json").json("brokers.0.hoursKept")).isEqualTo("0.1");
        assertThat(run("clusterList -m").lines()).contains("shop shop 0 0 6 2");

        now = now.plus(Duration.ofDays(1));
        assertThat(run("clusterList -m -i 1 --times 2").lines()).hasSize(4).contains("shop shop 6 2 0 0");
        assertThat(run("statsAll -a").lines()).hasSize(1);
    }

    @Test
    void startMonitoringLogsTheBacklogEachMinute() {
        seed();
        duringPause = () -> run("skipAccumulatedMessage -g billing -t orders").ok();
        List<String> log = run("startMonitoring --times 2").lines();
        assertThat(log.get(1)).startsWith("2026-03-02 10:06:00,000 billing orders 4 4");
        assertThat(log.get(3)).startsWith("2026-03-02 10:07:00,000 billing orders 0 0");
    }

    @Test
    void aBackupOfARunningStoreOpensAsAStore() {
        seed();
        Path copy = temp.resolve("copy");
        try (PocketMQ mq = host()) {
            mq.producer().send(order("k", "seventh"));
            run("backup -o", copy).ok();
            assertThat(run("backup -o", copy).refused(1)).contains("is not empty");
            assertThat(run("backup -o", dir.resolve("inner")).refused(2)).contains("inside the store");
        }
        run("backup -o", temp.resolve("second")).ok();

        for (Path backup : List.of(copy, temp.resolve("second"))) {
            dir = backup;
            assertThat(run("verify").prose()).startsWith("OK");
            assertThat(inspect(mq -> messages(mq, "orders")).size()).isEqualTo(7);
        }
    }

    @Test
    void verifyNamesDamageAndSalvageRescuesTheRest() throws IOException {
        seed();
        inspect(mq -> List.of(
                mq.store().append(QUEUE_0, order("k", "the damaged one")),
                mq.store().append(QUEUE_0, order("k", "after"))));
        try (Stream<Path> segments = Files.list(dir.resolve("log"))) {
            for (Path segment : segments.toList()) {
                String bytes = Files.readString(segment, StandardCharsets.ISO_8859_1);
                Files.writeString(
                        segment, bytes.replace("the damaged one", "the dAmaged one"), StandardCharsets.ISO_8859_1);
            }
        }
        Map<Path, String> before = files();
        Path rescued = temp.resolve("rescued");

        Result verdict = run("verify");
        assertThat(verdict.exit()).isEqualTo(1);
        assertThat(verdict.out()).contains("DAMAGED", ".log");
        assertThat(run("salvage --dry-run --json -o", rescued).json("messages")).isEqualTo("7");
        assertThat(rescued).doesNotExist();
        assertThat(run("salvage -o", rescued).prose()).contains("Salvaged 7 messages");
        assertThat(files()).isEqualTo(before);

        dir = rescued;
        assertThat(run("printMsg -t orders").prose())
                .contains("BODY: m5", "BODY: after")
                .doesNotContain("maged");
    }

    @Test
    void filesThatARunningApplicationDeletesAreNotTakenForDamage() {
        AtomicBoolean running = new AtomicBoolean(true);
        try (PocketMQ mq = builder()
                .segmentBytes(4096)
                .retention(Retention.ofAge(Duration.ofSeconds(20)))
                .open()) {
            mq.admin().createTopic("orders", 1);
            CompletableFuture<Void> churn = CompletableFuture.runAsync(
                    () -> {
                        while (running.get()) {
                            mq.producer().send(order("k", "x".repeat(2000)));
                            now = now.plusSeconds(1);
                            ((Operator) mq.admin()).cleanUp();
                        }
                    },
                    task -> new Thread(task).start());
            try {
                await().atMost(PATIENCE).until(() -> mq.store().minOffset(QUEUE_0) > 0);
                for (int i = 0; i < 10; i++) {
                    assertThat(run("verify").out()).doesNotContain("DAMAGED");
                }
            } finally {
                running.set(false);
                churn.join();
            }
            assertThat(run("verify").prose()).startsWith("OK");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cleanExpiredCQ -c any", "cleanUnusedTopic -b any"})
    void cleaningAppliesTheApplicationsOwnRetention(String clean) {
        try (PocketMQ mq = builder()
                .segmentBytes(4096)
                .retention(Retention.ofAge(Duration.ofDays(30)))
                .open()) {
            for (int i = 0; i < 12; i++) {
                mq.store().append(QUEUE_0, order("k", "x".repeat(2000)));
            }
        }
        now = now.plus(Duration.ofDays(10));
        run(clean).ok();
        assertThat(run("topicStatus -t orders --json").json("queues.0.minOffset"))
                .isEqualTo("0");

        now = now.plus(Duration.ofDays(21));
        run(clean).ok();
        assertThat(Long.parseLong(run("topicStatus -t orders --json").json("queues.0.minOffset")))
                .isPositive();
    }
}
