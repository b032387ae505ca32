package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.PATIENCE;
import static io.pocketmq.storage.Stores.QUEUE;
import static io.pocketmq.storage.Stores.START;
import static io.pocketmq.storage.Stores.TOPIC;
import static io.pocketmq.storage.Stores.assertHolds;
import static io.pocketmq.storage.Stores.assertSound;
import static io.pocketmq.storage.Stores.at;
import static io.pocketmq.storage.Stores.eventually;
import static io.pocketmq.storage.Stores.fill;
import static io.pocketmq.storage.Stores.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.platform.NeedsPosix;
import io.pocketmq.producer.Producer;
import io.pocketmq.store.Appender;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.OffsetStore;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class CloseTest {
    @TempDir
    Path directory;

    @Test
    void aHandlerCanCloseTheStore() throws Exception {
        PocketMQ mq = openWithOneMessage();
        CountDownLatch closed = new CountDownLatch(1);

        mq.consumer("billing").subscribe(TOPIC).start(delivery -> {
            mq.close();
            closed.countDown();
        });

        assertThat(closed.await(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
        assertClosedCleanly();
    }

    @Test
    void aShutdownHookCanCloseTheStore() throws Exception {
        try (ChildJvm child = ChildJvm.start(CloseTest.class, "closeFromAHook", directory)) {
            child.succeed();
        }
        assertClosedCleanly();
    }

    @Test
    @NeedsPosix("/proc")
    void eachOfSeveralClosesAtOnceReturnsWithTheStoreClosed() throws Exception {
        assumeTrue(StoreFolder.canSeeHandles(), "needs Linux's list of descriptors");
        PocketMQ mq = openWithOneMessage();
        Phaser together = new Phaser(4);
        List<Background> closers = Stream.generate(() -> Background.run(() -> {
                    together.arriveAndAwaitAdvance();
                    mq.close();
                    assertThat(assertDoesNotThrow(() -> StoreFolder.descriptors(directory)))
                            .isEmpty();
                }))
                .limit(4)
                .toList();

        for (Background closer : closers) {
            closer.join();
        }
        assertClosedCleanly();
    }

    @Test
    void aStuckHandlerDoesNotHoldUpCloseAndItsMessageIsNotLost() throws Exception {
        PocketMQ mq = openWithOneMessage();
        Semaphore stuck = new Semaphore(0);
        mq.consumer("billing").subscribe(TOPIC).start(delivery -> stuck.acquireUninterruptibly());
        eventually().until(stuck::hasQueuedThreads);

        Background.run(mq::close).join();
        stuck.release();

        assertClosedCleanly();
        try (PocketMQ again = PocketMQ.open(directory)) {
            assertThat(again.admin().lag("billing").total()).isEqualTo(1);
        }
    }

    @Test
    void everyCallAfterCloseIsRefused() {
        PocketMQ mq = openWithOneMessage();
        MessageStore store = mq.store();
        Appender appender = store.appender(QUEUE);
        Producer producer = mq.producer();
        OffsetStore offsets = mq.offsets();
        Admin admin = mq.admin();
        mq.close();

        assertThat(List.<Executable>of(
                        () -> producer.send(text("late")),
                        () -> producer.sendAll(List.of(text("late"))),
                        () -> appender.append(ByteBuffer.allocate(1)),
                        () -> store.read(QUEUE, 0, 1, TagFilter.all()),
                        () -> store.offsetAt(QUEUE, START),
                        store::flush,
                        () -> offsets.commit("billing", QUEUE, 0),
                        () -> admin.createTopic("late", 1),
                        admin::verify))
                .allSatisfy(call -> assertThrows(IllegalStateException.class, call));
    }

    @Test
    @NeedsPosix("/proc")
    void aThousandOpensAndClosesLeaveNothingBehind() throws Exception {
        assumeTrue(StoreFolder.canSeeHandles(), "needs Linux's lists of mappings and descriptors");
        try (ChildJvm child = ChildJvm.start(CloseTest.class, "cycle", directory)) {
            child.succeed();
        }
    }

    static void closeFromAHook(Path directory) {
        PocketMQ mq = PocketMQ.open(directory);
        mq.consumer("billing").subscribe(TOPIC).start(delivery -> {});
        fill(mq.store(), QUEUE, 1, 10);
        Runtime.getRuntime().addShutdownHook(new Thread(mq::close));
    }

    static void cycle(Path directory) throws IOException {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        for (int i = 0; i < 1000; i++) {
            try (PocketMQ mq = at(directory, 64 << 10).open()) {
                if (i % 10 == 0) {
                    mq.consumer("billing").subscribe(TOPIC).start(delivery -> {});
                    fill(mq.store(), QUEUE, 1, 10);
                }
            }
        }
        assertThat(Thread.getAllStackTraces().keySet()).isSubsetOf(before);
        assertThat(StoreFolder.mappings(directory)).isEmpty();
        assertThat(StoreFolder.descriptors(directory)).isEmpty();
        assertThat(StoreFolder.in(directory)).hasSizeLessThan(20);
        try (PocketMQ mq = at(directory, 64 << 10).open()) {
            assertHolds(mq.store(), QUEUE, 0, 100);
            assertSound(mq);
        }
    }

    private PocketMQ openWithOneMessage() {
        PocketMQ mq = PocketMQ.open(directory);
        fill(mq.store(), QUEUE, 1, 10);
        return mq;
    }

    private void assertClosedCleanly() {
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertThat(mq.admin().recovery().cleanStop()).isTrue();
            assertHolds(mq.store(), QUEUE, 0, 1);
            assertSound(mq);
        }
    }
}
