package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.START;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertIntact;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.numbered;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pocketmq.PocketMQ;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.space.MappingPool;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.platform.NeedsPosix;
import io.pocketmq.store.MessageVisitor;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Mappings and descriptors, each in a child JVM: for its limits, and because a mistake here is a native crash. */
class ResourcesTest {
    @TempDir
    Path directory;

    @Test
    void racesWithDeletionRetentionAndCloseGiveTheRightBytesOrATypedError() throws Exception {
        try (ChildJvm child = ChildJvm.start(ResourcesTest.class, "race", directory)) {
            child.succeed();
        }
    }

    @Test
    @NeedsPosix("/proc")
    void expiredSegmentsAreReleasedWithoutAGarbageCollection() throws Exception {
        assumeTrue(StoreFolder.canSeeHandles(), "needs Linux's lists of mappings and descriptors");
        try (ChildJvm child = ChildJvm.start(
                ResourcesTest.class, "expire", directory, "-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC")) {
            child.succeed();
        }
    }

    @Test
    @NeedsPosix("/proc")
    void tenThousandQueuesWorkWithAThousandDescriptors() throws Exception {
        assumeTrue(StoreFolder.canSeeHandles(), "needs Linux's list of mappings");
        List<String> limited = List.of("sh", "-c", "ulimit -n 1024 && exec \"$@\"", "sh");
        try (ChildJvm child = ChildJvm.startUnder(limited, ResourcesTest.class, "useManyQueues", directory)) {
            child.succeed();
        }
    }

    static void race(Path directory) throws Exception {
        Retention brief =
                Retention.ofAge(Duration.ZERO).withMaxBytes(8 << 20).withWhenFull(Retention.WhenFull.DROP_OLDEST);
        for (int round = 0; round < 4; round++) {
            PocketMQ mq = at(directory, 64 << 10).retention(brief).open();
            AtomicLong seen = new AtomicLong();
            AtomicReference<StoredMessage> kept = new AtomicReference<>();
            MessageVisitor check = view -> {
                assertIntact(view.bodyLength(), view.body());
                kept.set(view.copy());
                seen.incrementAndGet();
            };
            List<Background> racers = new ArrayList<>();
            for (MessageQueue queue : List.of(QUEUE, new MessageQueue("doomed", 0))) {
                Random random = new Random(round);
                racers.add(untilClosed(() -> {
                    int length = random.nextInt(8000);
                    mq.store().append(queue, numbered(queue.topic(), length, length));
                }));
                racers.add(untilClosed(() -> mq.store().read(queue, 0, 50, TagFilter.all(), check)));
            }
            racers.add(untilClosed(() -> mq.admin().deleteTopic("doomed")));
            long start = mq.admin().status().appended();
            eventually()
                    .until(() -> racers.stream().anyMatch(racer -> racer.task().isDone())
                            || (seen.get() > 2000 && mq.admin().status().appended() > start + 3000));

            mq.close();

            for (Background racer : racers) {
                racer.join();
            }
            assertIntact(kept.get().bodyLength(), kept.get().body());
        }
        try (PocketMQ mq = at(directory, 64 << 10).retention(brief).open()) {
            assertThat(mq.store().minOffset(QUEUE)).isPositive();
            assertSound(mq);
        }
    }

    static void expire(Path directory) throws IOException {
        AtomicReference<Instant> now = new AtomicReference<>(START);
        try (PocketMQ mq = at(directory, 8 << 10).clock(now::get).open()) {
            fill(mq.store(), QUEUE, 110, 5000);
            assertHolds(mq.store(), QUEUE, 0, 110);
            assertThat(StoreFolder.in(directory, ".log")).hasSizeGreaterThan(105);

            now.set(START.plus(Duration.ofDays(4)));

            eventually().pollInterval(Duration.ofMillis(200)).untilAsserted(() -> {
                assertThat(StoreFolder.in(directory, ".log")).hasSizeLessThan(5);
                assertThat(StoreFolder.mappings(directory)).noneMatch(line -> line.endsWith("(deleted)"));
                assertThat(StoreFolder.descriptors(directory)).noneMatch(line -> line.endsWith("(deleted)"));
            });
            assertSound(mq);
        }
        assertThat(StoreFolder.mappings(directory)).isEmpty();
        assertThat(StoreFolder.descriptors(directory)).isEmpty();
    }

    static void useManyQueues(Path directory) throws IOException {
        List<MessageQueue> queues = IntStream.range(0, 10_000)
                .mapToObj(i -> new MessageQueue("t" + i / 2500, i % 2500))
                .toList();
        try (PocketMQ mq = PocketMQ.open(directory)) {
            queues.stream()
                    .map(MessageQueue::topic)
                    .distinct()
                    .forEach(topic -> mq.admin().createTopic(topic, 2500));
            for (int pass = 0; pass < 2; pass++) {
                queues.forEach(queue -> fill(mq.store(), queue, 1, 16));
                assertThat(StoreFolder.mappings(directory).size()).isLessThanOrEqualTo(MappingPool.MAX_MAPPINGS);
            }
        }
        try (PocketMQ mq = PocketMQ.open(directory)) {
            queues.forEach(queue -> assertHolds(mq.store(), queue, 0, 2));
            assertThat(StoreFolder.mappings(directory).size()).isLessThanOrEqualTo(MappingPool.MAX_MAPPINGS);
            assertSound(mq);
        }
    }

    private static Background untilClosed(Runnable step) {
        return Background.run(() -> {
            while (true) {
                try {
                    step.run();
                } catch (UnknownTopicException | StoreFullException e) {
                    Thread.onSpinWait();
                } catch (IllegalStateException e) {
                    assertThat(e).hasMessageContaining("closed");
                    return;
                }
            }
        });
    }
}
