package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.admin.Health;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.member.ConsumerSettings;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.store.StoreConfig;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** A machine that runs one store after another on a {@link Drive}, in virtual time, and says how each call ended. */
final class SimulatedHost {
    enum Outcome {
        ACKNOWLEDGED,
        REFUSED,
        UNKNOWN
    }

    static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

    /** Short, since the model reads no queue while a close waits, and must see each message before it expires. */
    private static final long CLOSE_NANOS = TimeUnit.MILLISECONDS.toNanos(300);

    final Drive drive;
    private final boolean mayFill;

    /** The settings of the next open. */
    StoreConfig config;

    SimulatedDisk disk;
    VirtualRunner runner = new VirtualRunner(START);
    /** Null while no store is open. */
    Engine engine;
    /** Why the last call was not acknowledged. */
    String complaint = "";

    /** Runs before each step of the store's background work or of a handler. */
    Runnable beforeStep = () -> {};

    /** How often a step has been asked for. */
    long steps;

    private int failuresAtOpen;
    private boolean toldUnknown;

    SimulatedHost(Drive drive, StoreConfig config, boolean mayFill) {
        this.drive = drive;
        this.config = config;
        this.mayFill = mayFill;
    }

    SimulatedHost(Drive drive, StoreConfig config) {
        this(drive, config, false);
    }

    /** Starts a process, and returns whether it opened the store. */
    boolean tryOpen() {
        runner = new VirtualRunner(runner.now()) {
            @Override
            public boolean step() {
                steps++;
                beforeStep.run();
                return super.step();
            }
        };
        disk = drive.mount();
        failuresAtOpen = drive.failures();
        toldUnknown = false;
        ConsumerSettings settings = new ConsumerSettings(null, null, new AtomicBoolean(), CLOSE_NANOS);
        if (call(() -> engine = Engine.open(disk, config, runner, settings)) == Outcome.ACKNOWLEDGED) {
            return true;
        }
        disk.close();
        kill();
        return false;
    }

    /** Opens the store, which has to succeed and to pass its own checks. */
    Engine open() {
        require(tryOpen(), "The store did not open:", complaint);
        verify();
        return engine;
    }

    void verify() {
        List<String> problems = drive.quietly(() -> engine.admin().verify().problems());
        require(problems.isEmpty(), "verify found", problems);
        drive.checkUse();
    }

    /** Closes the store, and returns whether nothing went wrong meanwhile. */
    boolean close() {
        int failures = drive.failures();
        boolean healthy = !hasFailed();
        boolean clean = call(engine::close) == Outcome.ACKNOWLEDGED && healthy && drive.failures() == failures;
        disk.close();
        engine = null;
        drive.kill();
        drive.checkUse();
        return clean;
    }

    void kill() {
        drive.kill();
        if (engine != null) {
            call(engine::abandon);
            engine = null;
        }
    }

    void powerCut(PowerCutDamage damage) {
        kill();
        drive.powerCut(damage);
    }

    /** Returns whether the process is alive with a store that has to be opened again. */
    boolean hasFailed() {
        return !disk.isDead() && (toldUnknown || engine.admin().status().health() == Health.FAILED);
    }

    long nowMillis() {
        return runner.now().toEpochMilli();
    }

    /** Makes a call. An error that no fault explains fails the test. A caller that has died learns nothing. */
    Outcome call(Runnable call) {
        try {
            call.run();
            complaint = "";
            return disk.isDead() ? Outcome.UNKNOWN : Outcome.ACKNOWLEDGED;
        } catch (Crash | RuntimeException e) {
            complaint = e.toString();
            if (disk.isDead()) {
                return Outcome.UNKNOWN;
            }
            boolean faulted = drive.failures() > failuresAtOpen;
            if (e instanceof OutcomeUnknownException && faulted) {
                toldUnknown = true;
                return Outcome.UNKNOWN;
            }
            if ((e instanceof StorageException && faulted)
                    || (e instanceof StoreFullException && (faulted || mayFill))) {
                return Outcome.REFUSED;
            }
            throw e;
        }
    }
}
