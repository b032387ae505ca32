package io.pocketmq.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pocketmq.admin.Health;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.store.Durability;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the fills of {@code bin/power-cut} that depend most on how a real file system shares and frees its blocks. */
class CopyOnWriteVolumeTest {
    @ParameterizedTest
    @CsvSource({
        "btrfs, REOPENED",
        "btrfs, COPIED",
        "xfs, COPIED",
        "btrfs, REOPENED_WITH_TIMERS",
        "xfs, REOPENED_WITH_TIMERS",
        "ext4, REOPENED_WITH_TIMERS"
    })
    void aFullVolumeRefusesSendsUntilTheStoreHasDrained(String type, String scenario, @TempDir Path folder)
            throws Exception {
        assumeTrue(canMount(type, folder), "needs Linux, mkfs." + type + " and permission to mount an image");

        try (ChildJvm child = ChildJvm.startUnder(
                List.of("unshare", "--mount"),
                CopyOnWriteVolumeTest.class,
                "fill",
                folder,
                "-Dtype=" + type,
                "-Dscenario=" + scenario)) {
            child.succeed();
        }
    }

    static void fill(Path folder) throws IOException {
        VolumeFill.Scenario scenario = VolumeFill.Scenario.valueOf(System.getProperty("scenario"));
        try (LoopVolume volume = LoopVolume.create(System.getProperty("type"), folder)) {
            new VolumeFill(volume.root(), Durability.ASYNC, 64 << 20)
                    .run(scenario, scenario == VolumeFill.Scenario.REOPENED_WITH_TIMERS ? 24 << 20 : 12 << 20);
        }
    }

    @Test
    void aVolumeThatIsFilledAtAStrokeRefusesMappedSendsAndLosesNone(@TempDir Path folder) throws Exception {
        assumeTrue(canMount("btrfs", folder), "needs Linux, mkfs.btrfs and permission to mount an image");

        try (ChildJvm child = ChildJvm.startUnder(
                List.of("unshare", "--mount"), CopyOnWriteVolumeTest.class, "fillAtAStroke", folder)) {
            child.succeed();
        }
    }

    /** In virtual time no force comes by itself, so the store believes that it has room until a mapped write fails. */
    static void fillAtAStroke(Path folder) throws IOException {
        MessageQueue queue = new MessageQueue("orders", 0);
        try (LoopVolume volume = LoopVolume.create("btrfs", folder)) {
            Path ballast = volume.root().resolve("ballast");
            Supplier<Engine> open = () -> Engine.open(
                    MappedDisk.openForWriting(volume.root().resolve("mq")),
                    StoreConfig.DEFAULTS,
                    new VirtualRunner(Instant.EPOCH));
            int[] sent = {0};
            try (Engine mq = open.get()) {
                Runnable send = () -> {
                    mq.store()
                            .append(
                                    queue,
                                    Message.builder("orders")
                                            .body(body(sent[0]))
                                            .build());
                    sent[0]++;
                };
                for (int round = 0; round < 3; round++) {
                    mq.store().flush();
                    IntStream.range(0, 5000).forEach(i -> send.run());
                    LoopVolume.run(
                            "sh",
                            "-c",
                            "sync -f \"$1\"; cat /dev/zero > \"$0\" 2>/dev/null; true",
                            ballast,
                            volume.root());

                    assertThatThrownBy(() -> IntStream.range(0, 100_000).forEach(i -> send.run()))
                            .isInstanceOf(StoreFullException.class);
                    assertThat(mq.admin().status().health()).isNotEqualTo(Health.FAILED);
                    Files.delete(ballast);
                    LoopVolume.run("sync", "-f", volume.root());
                    LoopVolume.run("btrfs", "filesystem", "sync", volume.root());
                }
            }
            try (Engine mq = open.get()) {
                assertThat(mq.store().maxOffset(queue)).isEqualTo(sent[0]);
                mq.store()
                        .read(
                                queue,
                                0,
                                sent[0],
                                TagFilter.all(),
                                message -> assertThat(message.body()).isEqualTo(body((int) message.offset())));
            }
        }
    }

    /** Every other body ends in zeros, which look the same whether or not they were written. */
    private static byte[] body(int number) {
        byte[] body = new byte[1000];
        Arrays.fill(body, 0, number % 2 == 0 ? body.length : 10, (byte) (number | 1));
        return body;
    }

    private static boolean canMount(String type, Path folder) {
        String trial = "truncate -s 300M \"$1/trial\" && mkfs.$0 -q \"$1/trial\" && mount -o loop \"$1/trial\" \"$1\"";
        try {
            LoopVolume.run("unshare", "--mount", "sh", "-c", trial, type, folder);
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
