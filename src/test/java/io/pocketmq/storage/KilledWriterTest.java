package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.numbered;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.store.Durability;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Kills a JVM with SIGKILL while it sends and its store packs segments. {@code -Dkill.rounds=N} sets the rounds in each mode,
 * and {@code -Dkill.seed} the seed.
 */
class KilledWriterTest {
    private static final int ROUNDS = Integer.getInteger("kill.rounds", 2);
    private static final int ROUNDS_PER_STORE = 5;
    private static final int SEGMENT = 256 << 10;
    private static final int BATCH = 3;
    private static final MessageQueue NOISE = new MessageQueue("noise", 0);
    private static final List<MessageQueue> QUEUES = List.of(QUEUE, new MessageQueue("batches", 0));

    @ParameterizedTest
    @EnumSource(Durability.class)
    void noMessageWhoseSendReturnedIsLost(Durability durability, @TempDir Path root) throws Exception {
        Random random = new Random(Long.getLong("kill.seed", 1));
        long[] stored = new long[QUEUES.size()];
        for (int round = 0; round < ROUNDS; round++) {
            if (round % ROUNDS_PER_STORE == 0) {
                StoreFolder.remove(root.resolve("store"));
                Arrays.fill(stored, 0);
            }
            long target = stored[0] + 1 + random.nextInt(durability == Durability.SYNC ? 400 : 8000);
            long[] acknowledged = sendAndKill(root, durability, target, round % 2 == 1);

            // The check runs on a copy, so that the next child has to recover as well.
            Path copy = StoreFolder.copy(root.resolve("store"), root.resolve("copy"));
            try (PocketMQ mq = at(copy, SEGMENT).open()) {
                for (int i = 0; i < stored.length; i++) {
                    long known = Math.max(stored[i], acknowledged[i]);
                    stored[i] = mq.store().maxOffset(QUEUES.get(i));
                    assertThat(stored[i]).as("round %d", round).isIn(known, known + (i == 0 ? 1 : BATCH));
                    assertHolds(mq.store(), QUEUES.get(i), 0, stored[i]);
                }
                assertThat(mq.admin().recovery().cleanStop()).isFalse();
                assertSound(mq);
            }
            StoreFolder.remove(copy);
        }
    }

    private static long[] sendAndKill(Path root, Durability durability, long target, boolean inAPack) throws Exception {
        Set<String> before = logFiles(root);
        Path counters = Files.write(root.resolve("acknowledged"), new byte[2 * Long.BYTES]);
        try (ChildJvm child = ChildJvm.start(KilledWriterTest.class, "sendForEver", root, "-Dmode=" + durability)) {
            child.await(() -> ByteBuffer.wrap(Files.readAllBytes(counters)).getLong() >= target);
            child.await(
                    () -> logFiles(root).stream().anyMatch(name -> name.endsWith(".pack") && !before.contains(name)));
            // A packed file is written within a few milliseconds, which the usual polling would miss.
            long deadline = System.nanoTime() + Stores.PATIENCE.toNanos();
            while (inAPack
                    && logFiles(root).stream()
                            .noneMatch(name -> name.endsWith(".pack.tmp") && !before.contains(name))) {
                assertThat(System.nanoTime()).as("the wait for packing").isLessThan(deadline);
                Thread.onSpinWait();
            }
        }
        ByteBuffer counts = ByteBuffer.wrap(Files.readAllBytes(counters));
        return new long[] {counts.getLong(), counts.getLong()};
    }

    private static Set<String> logFiles(Path root) {
        String[] names = root.resolve("store").resolve("log").toFile().list();
        return names == null ? Set.of() : Set.copyOf(List.of(names));
    }

    /** Counts returned sends in a shared mapping, which costs no system call and so leaves the kill to land in a send. */
    static void sendForEver(Path root) throws IOException {
        ByteBuffer acknowledged;
        try (RandomAccessFile file =
                new RandomAccessFile(root.resolve("acknowledged").toFile(), "rw")) {
            acknowledged = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, file.length());
        }
        PocketMQ mq = at(root.resolve("store"), SEGMENT)
                .durability(Durability.valueOf(System.getProperty("mode")))
                .retention(Retention.ofAge(Duration.ofMillis(10)))
                .open();
        QUEUES.forEach(queue -> mq.admin().createTopic(queue.topic(), 1));
        // A group that never moves keeps the numbered messages, in segments that are mostly noise and soon expire.
        QUEUES.forEach(queue -> mq.offsets().commit("stopped", queue, 0));
        mq.admin().createTopic(NOISE.topic(), 1);
        Message noise = numbered(NOISE.topic(), 0, 1500);
        Thread batches = new Thread(() -> {
            for (long next = mq.store().maxOffset(QUEUES.get(1)); ; next += BATCH) {
                mq.producer()
                        .sendAll(LongStream.range(next, next + BATCH)
                                .mapToObj(n -> message("batches", n))
                                .toList());
                acknowledged.putLong(Long.BYTES, next + BATCH);
                mq.producer().send(noise);
            }
        });
        batches.setDaemon(true);
        batches.start();
        for (long next = mq.store().maxOffset(QUEUE); batches.isAlive(); next++) {
            mq.producer().send(message(TOPIC, next));
            acknowledged.putLong(0, next + 1);
            mq.producer().send(noise);
        }
    }

    private static Message message(String topic, long number) {
        return numbered(topic, number, (int) (number * 37 % 700));
    }
}
