package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.fillUp;
import static io.pocketmq.storage.Stores.withoutThreads;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Health;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.platform.NeedsPosix;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Fills a real, small volume, mounted in a namespace that only the child JVM sees and that ends with it. */
@NeedsPosix("mounts")
class FullVolumeTest {
    private static final String TMPFS = "mount -t tmpfs -o size=32m tmpfs \"$0\"";
    private static final String EXT4 = "truncate -s 32m \"$0/image\" && mkfs.ext4 -qF -b 4096 -m 0 \"$0/image\""
            + " && mount -o loop \"$0/image\" \"$0\"";

    @ParameterizedTest
    @ValueSource(
            strings = {
                "inMidSegment",
                "atALogRoll",
                "atAnIndexRoll",
                "acrossARestart",
                "byItsOwnBacklog",
                "withinOneSegment"
            })
    void aFullVolumeIsAnOrdinaryErrorAndSendsResume(String scenario, @TempDir Path volume) throws Exception {
        run(scenario, volume);
    }

    @Test
    void aStoreOnAReadOnlyVolumeCanBeReadAndSaysWhyItCannotBeOpened(@TempDir Path volume) throws Exception {
        run("readOnly", volume);
    }

    /** Unlike tmpfs, ext4 allocates late, and for a whole folio of the page cache when a mapping writes to it. */
    @ParameterizedTest
    @ValueSource(strings = {"withinOneSegment", "afterReadAhead"})
    void aFullExt4VolumeNeverFaultsAMapping(String scenario, @TempDir Path volume) throws Exception {
        run(List.of("unshare", "--mount"), EXT4, scenario, volume);
    }

    private static void run(String scenario, Path volume) throws Exception {
        run(List.of("unshare", "--map-root-user", "--mount"), TMPFS, scenario, volume);
    }

    private static void run(List<String> unshare, String mount, String scenario, Path volume) throws Exception {
        List<String> wrapper = new ArrayList<>(unshare);
        wrapper.addAll(List.of("sh", "-c", mount + " && exec \"$@\"", volume.toString()));
        assumeTrue(canRun(wrapper), "needs Linux, and permission to run this in a private namespace: " + mount);

        try (ChildJvm child = ChildJvm.startUnder(wrapper, FullVolumeTest.class, scenario, volume)) {
            child.succeed();
        }
    }

    /** By now the kernel reads ahead of the appends, into folios that reach past what is filled. */
    static void afterReadAhead(Path volume) throws IOException {
        for (int mebibytes : new int[] {1, 5, 10}) {
            try (PocketMQ mq = PocketMQ.open(volume.resolve("mq"))) {
                fill(mq.store(), QUEUE, mebibytes << 8, 4000);
                mq.store().flush();
                fillAndFree(mq, volume, QUEUE, 4000);
            }
            StoreFolder.remove(volume.resolve("mq"));
        }
    }

    static void inMidSegment(Path volume) throws IOException {
        try (PocketMQ mq = at(volume.resolve("mq"), 64 << 20).open()) {
            fillAndFree(mq, volume, QUEUE, 1000);
            assertThat(mq.store().maxOffset(QUEUE) * 1000).isLessThan(32 << 20);
        }
    }

    static void atALogRoll(Path volume) throws IOException {
        try (PocketMQ mq = at(volume.resolve("mq"), 16 << 10).open()) {
            fillAndFree(mq, volume, QUEUE, 5000);
        }
    }

    static void atAnIndexRoll(Path volume) throws IOException {
        try (PocketMQ mq = at(volume.resolve("mq"), 1 << 20).open()) {
            // The log has room for thousands of empty messages, and the index has not.
            fillAndFree(mq, volume, QUEUE, 0);
        }
    }

    static void acrossARestart(Path volume) throws IOException {
        Path directory = volume.resolve("mq");
        long end;
        try (PocketMQ mq = at(directory, 256 << 10).open()) {
            fill(mq.store(), QUEUE, 10, 1000);
            keepAll(mq, QUEUE);
            addBallast(volume);
            fillUp(mq.store(), QUEUE, 1000);
            end = mq.store().maxOffset(QUEUE);
        }
        for (int restart = 1; restart <= 5; restart++) {
            // Another program takes whatever the last run gave back.
            addBallast(volume);
            Engine killed = withoutThreads(directory, 256 << 10);
            killed.offsets().commit("billing", QUEUE, restart);
            killed.abandon();
        }
        try (PocketMQ mq = at(directory, 256 << 10).open()) {
            assertHolds(mq.store(), QUEUE, 0, end);
            assertThat(mq.offsets().committed("billing", QUEUE)).hasValue(5);
            Files.delete(volume.resolve("ballast"));
            assertResumes(mq, QUEUE, 1000);
        }
    }

    static void byItsOwnBacklog(Path volume) {
        fillAndDrain(volume, 1 << 20);
    }

    /** With the default size, the volume is full before the first segment is. */
    static void withinOneSegment(Path volume) {
        fillAndDrain(volume, 64 << 20);
    }

    static void readOnly(Path volume) throws Exception {
        Engine killed = withoutThreads(volume, 16 << 10);
        fill(killed.store(), QUEUE, 50, 1000);
        killed.abandon();
        assertThat(new ProcessBuilder("mount", "-o", "remount,ro,bind", volume.toString())
                        .inheritIO()
                        .start()
                        .waitFor())
                .isZero();

        assertThatThrownBy(() -> PocketMQ.open(volume))
                .isInstanceOf(StorageException.class)
                .hasMessageContaining("Cannot write to the store directory " + volume);
        try (Engine reader = Engine.read(MappedDisk.openForReading(volume))) {
            assertHolds(reader.store(), QUEUE, 0, 50);
            assertThat(reader.admin().verify().problems()).isEmpty();
        }
    }

    private static void fillAndDrain(Path volume, long segmentBytes) {
        try (PocketMQ mq = at(volume.resolve("mq"), segmentBytes)
                .retention(Retention.ofAge(Duration.ZERO))
                .open()) {
            mq.admin().createTopic(TOPIC, 1);
            mq.offsets().commit("billing", QUEUE, 0);
            fillUp(mq.store(), QUEUE, 4000);
            long end = mq.store().maxOffset(QUEUE);
            AtomicLong handled = new AtomicLong();

            mq.consumer("billing").subscribe(TOPIC).start(delivery -> handled.incrementAndGet());

            eventually()
                    .untilAsserted(() ->
                            assertThat(mq.offsets().committed("billing", QUEUE)).hasValue(end));
            assertThat(handled).hasValue(end);
            assertResumes(mq, QUEUE, 4000);
        }
    }

    private static void fillAndFree(PocketMQ mq, Path volume, MessageQueue queue, int length) throws IOException {
        fill(mq.store(), queue, 10, length);
        keepAll(mq, queue);
        addBallast(volume);
        assertThat(Files.size(volume.resolve("ballast"))).isGreaterThan(1 << 20);

        assertThat(fillUp(mq.store(), queue, length)).hasMessageContaining(volume.toString());
        long end = mq.store().maxOffset(queue);
        assertThat(mq.admin().status().health()).isEqualTo(Health.FULL);
        assertHolds(mq.store(), queue, 0, end);
        mq.offsets().commit("billing", queue, 1);
        mq.store().flush();
        assertSound(mq);

        Files.delete(volume.resolve("ballast"));
        assertResumes(mq, queue, length);
        assertHolds(mq.store(), queue, 0, end + 101);
    }

    /** A full store may delete what every group has consumed, so this adds a group that consumes nothing. */
    private static void keepAll(PocketMQ mq, MessageQueue queue) {
        mq.offsets().commit("audit", queue, 0);
    }

    private static void assertResumes(PocketMQ mq, MessageQueue queue, int length) {
        eventually().ignoreException(StoreFullException.class).untilAsserted(() -> fill(mq.store(), queue, 1, length));
        fill(mq.store(), queue, 100, length);
        eventually().until(() -> mq.admin().status().health() == Health.HEALTHY);
        assertSound(mq);
    }

    private static void addBallast(Path volume) throws IOException {
        try (OutputStream ballast = Files.newOutputStream(
                volume.resolve("ballast"), StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
            assertThrows(IOException.class, () -> {
                for (int page = 0; page < 16_384; page++) {
                    ballast.write(new byte[4096]);
                }
            });
        }
    }

    private static boolean canRun(List<String> wrapper) throws InterruptedException {
        List<String> command = new ArrayList<>(wrapper);
        command.add("true");
        try {
            return new ProcessBuilder(command).start().waitFor() == 0;
        } catch (IOException e) {
            return false;
        }
    }
}
