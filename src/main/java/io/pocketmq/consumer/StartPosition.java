package io.pocketmq.consumer;

import io.pocketmq.internal.arguments.Checks;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** A place in every queue: where a new group starts, or where a reset moves it. Immutable. */
public final class StartPosition {
    private static final StartPosition EARLIEST = new StartPosition(Instant.MIN);
    private static final StartPosition LATEST = new StartPosition(Instant.MAX);

    private final Instant time;

    private StartPosition(Instant time) {
        this.time = time;
    }

    /** Returns the position of the oldest message that is kept. */
    public static StartPosition earliest() {
        return EARLIEST;
    }

    /** Returns the position after the newest message. */
    public static StartPosition latest() {
        return LATEST;
    }

    /** Returns the position of the first message stored in or after the instant's millisecond. */
    public static StartPosition at(Instant time) {
        return new StartPosition(Checks.present("time", time));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof StartPosition position && time.equals(position.time);
    }

    @Override
    public int hashCode() {
        return time.hashCode();
    }

    @Override
    public String toString() {
        return equals(EARLIEST) ? "earliest" : equals(LATEST) ? "latest" : time.toString();
    }
}
