package io.pocketmq;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.disk.MemoryDisk;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.member.ConsumerSettings;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.store.StoreConfig;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Consumer;

/**
 * The real engine for tests: in memory, in virtual time, and with no threads. Handlers, timers and checkers run on the
 * test's own thread, inside {@link #runUntilIdle()}, {@link #advance} or a call that waits, such as a poll. An
 * {@link Error} in one, such as a failed assertion, comes out of that call instead of causing a retry. Not thread-safe.
 *
 * <p>After close, the calls that run or reopen the store throw {@link IllegalStateException}.
 */
public final class TestMQ implements AutoCloseable {
    private static final Instant START = Instant.ofEpochSecond(1_767_225_600L);

    private final StoreConfig config;
    private final ConsumerSettings consuming;
    private MemoryDisk disk = MemoryDisk.withPowerCuts();
    private VirtualRunner runner;
    private Engine engine;
    private PocketMQ mq;
    private boolean closed;

    private TestMQ(PocketMQ.Builder settings) {
        if (settings.directory != null) {
            throw new IllegalArgumentException(
                    "A TestMQ is in memory, so it cannot have the directory " + settings.directory);
        }
        config = settings.config.forMemory();
        consuming = settings.consumerSettings();
        open(settings.clock == null ? START : settings.clock.instant());
    }

    /** Opens a new store with the default settings. Its time starts at 2026-01-01T00:00Z. */
    public static TestMQ create() {
        return new TestMQ(PocketMQ.builder());
    }

    /**
     * Opens a new store with settings. A clock only sets the time at which it starts, no admin socket is served, and no thread factory is used.
     *
     * @throws IllegalArgumentException if they have a directory
     */
    public static TestMQ create(Consumer<PocketMQ.Builder> settings) {
        PocketMQ.Builder builder = PocketMQ.builder();
        Checks.present("settings", settings).accept(builder);
        return new TestMQ(builder);
    }

    private void open(Instant time) {
        runner = new VirtualRunner(time);
        engine = Engine.open(disk, config, runner, consuming);
        mq = new PocketMQ(engine);
    }

    /** Returns the store. After a restart or a power cut it is a new one, with no consumers. */
    public PocketMQ mq() {
        return mq;
    }

    /** Returns the virtual time. */
    public Instant now() {
        return runner.now();
    }

    /** Runs everything that can run without time passing. A retry always waits, so a failing handler cannot hang it. */
    public void runUntilIdle() {
        running().runUntilIdle();
    }

    /**
     * Lets time pass. Timers and retries fire in order, each at its own time.
     *
     * @throws IllegalArgumentException if the duration is negative
     */
    public void advance(Duration duration) {
        running().advance(duration);
    }

    /** Sets whether each successful handler call is made a second time, to expose handlers that are not idempotent. */
    public void deliverTwice(boolean twice) {
        consuming.deliverTwice().set(twice);
    }

    /** Closes the store cleanly, and opens it again. */
    public void restart() {
        Instant time = running().now();
        engine.close();
        open(time);
    }

    /** Stops the store at once, loses everything that was not forced, and opens it again. */
    public void powerCut() {
        Instant time = running().now();
        engine.abandon();
        disk = disk.powerCut();
        open(time);
    }

    private VirtualRunner running() {
        if (closed) {
            throw new IllegalStateException("The TestMQ is closed");
        }
        return runner;
    }

    /** Closes the store. It can be repeated. */
    @Override
    public void close() {
        closed = true;
        engine.close();
    }
}
