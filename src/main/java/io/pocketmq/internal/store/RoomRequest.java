package io.pocketmq.internal.store;

import io.pocketmq.internal.run.Runner;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * A refused write that is waiting for room. The writer waits until the store has made room, tries the write again, and
 * then calls {@link #end()}. Thread-safe.
 */
public final class RoomRequest {
    /** How long smaller sends are still held back after room was found, in case the writer never returns to use it. */
    private static final long KEPT_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final NoRoom refused;
    private final Supplier<String> reason;
    private final Runner runner;
    private final Consumer<RoomRequest> forget;
    private volatile boolean waiting = true;
    private volatile boolean ended;
    private volatile long servedAtNanos;

    RoomRequest(NoRoom refused, Supplier<String> reason, Runner runner, Consumer<RoomRequest> forget) {
        this.reason = reason;
        this.refused = refused;
        this.runner = runner;
        this.forget = forget;
    }

    NoRoom refused() {
        return refused;
    }

    /** Says what holds the room now, which may have changed since the write was refused. */
    public String explain() {
        return reason.get();
    }

    /** Returns whether there is still no room. When that changes, so does the state's version. */
    public boolean isWaiting() {
        return waiting && !ended;
    }

    /** Returns whether smaller sends should still leave the room to it. */
    boolean goesFirst() {
        return !ended && (waiting || runner.nanos() - servedAtNanos < KEPT_NANOS);
    }

    void serve() {
        servedAtNanos = runner.nanos();
        waiting = false;
    }

    public void end() {
        ended = true;
        forget.accept(this);
    }
}
