package io.pocketmq.usage;

import io.pocketmq.PocketMQ;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.run.ThreadRunner;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.store.Durability;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs each test on real threads and files. */
@Timeout(180)
abstract class OnThreads extends Fixture {
    @TempDir
    Path directory;

    private final List<Gate> gates = new ArrayList<>();
    private volatile PocketMQ mq;

    @BeforeEach
    void openStore() {
        mq = PocketMQ.builder().directory(directory).segmentBytes(1 << 20).open();
    }

    @AfterEach
    void closeStore() {
        gates.forEach(Gate::open);
        mq.close();
    }

    @Override
    PocketMQ mq() {
        return mq;
    }

    void restart() {
        mq.close();
        openStore();
    }

    /** Opens the directory as an engine, which unlike the public class can stop as a killed process does. */
    static Engine openEngine(Path directory, Durability durability) {
        return Engine.open(
                MappedDisk.openForWriting(directory),
                StoreConfig.DEFAULTS.withSegmentBytes(256 << 10).withDurability(durability),
                new ThreadRunner(InstantSource.system()));
    }

    /** Returns a shut gate, which is opened at the latest when the test ends. */
    Gate gate() {
        Gate gate = new Gate();
        gates.add(gate);
        return gate;
    }

    void awaitDrained() {
        await().until(() -> lag().total() == 0);
    }

    /** Holds handlers until the test lets them through. */
    static final class Gate {
        private final CountDownLatch open = new CountDownLatch(1);
        private final AtomicInteger arrived = new AtomicInteger();

        void pass() throws InterruptedException {
            arrived.incrementAndGet();
            open.await();
        }

        int arrived() {
            return arrived.get();
        }

        void awaitArrivals(int count) {
            await().until(() -> arrived.get() >= count);
        }

        void open() {
            open.countDown();
        }
    }
}
