package io.pocketmq.internal.store;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.space.OverBudget;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Topic;
import java.io.Serial;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Thrown when a batch does not fit. It unwinds out of the append lock, so that {@link Store#makeRoom} can run retention
 * before the batch is tried again. If no room is found, it becomes the cause of the {@link StoreFullException}.
 */
public final class NoRoom extends RuntimeException {
    @Serial
    private static final long serialVersionUID = 1;

    private final WriteKind kind;
    private final long bytes;
    private final int batchBytes;
    private final boolean overBudget;
    private final boolean schedules;
    private final int source;
    private final transient List<Topic> targets;
    private final transient @Nullable Cap cap;

    /**
     * Describes a refusal.
     *
     * @param taken bytes that the batch needs besides those that were refused, and will need again when it is repeated
     */
    NoRoom(
            StoreFullException refusal,
            WriteKind kind,
            long taken,
            Batch batch,
            List<Topic> targets,
            boolean schedules) {
        super(refusal.getMessage(), refusal, false, false);
        this.schedules = schedules;
        this.kind = kind;
        this.overBudget = refusal.getCause() instanceof OverBudget;
        this.bytes = taken + (refusal.getCause() instanceof OverBudget over ? over.bytes() : 0);
        this.targets = targets;
        this.batchBytes = batch.length();
        this.source = kind.isForward() ? batch.sourceTopic() : 0;
        this.cap = null;
    }

    /** Describes a refusal by a cap. */
    public NoRoom(Cap cap) {
        this(cap, 0, List.of());
    }

    /** Describes a refusal by the quota of one topic. */
    NoRoom(Cap cap, int batchBytes, List<Topic> targets) {
        super("A cap has been reached", null, false, false);
        this.kind = WriteKind.SEND;
        this.overBudget = false;
        this.schedules = false;
        this.source = 0;
        this.bytes = 0;
        this.batchBytes = batchBytes;
        this.targets = targets;
        this.cap = cap;
    }

    /**
     * Returns the cap that refused the batch, if one did. {@link #kind()} and {@link #bytes()} are then meaningless.
     */
    @Nullable
    Cap cap() {
        return cap;
    }

    WriteKind kind() {
        return kind;
    }

    /** Returns how much room is needed at least. */
    long bytes() {
        return bytes;
    }

    /** Returns how long the batch was when it was refused. */
    int batchBytes() {
        return batchBytes;
    }

    /** Returns whether the budget refused it. Otherwise the disk is full. */
    boolean isOverBudget() {
        return overBudget;
    }

    /** Returns whether it is a handler's batch that has a delayed send. */
    boolean schedules() {
        return schedules;
    }

    /** Returns the id of the topic whose handler's sends were refused, or 0 for any other write. */
    int source() {
        return source;
    }

    /** Returns the topics that the batch adds messages to, now or when they come due. */
    List<Topic> targets() {
        return targets;
    }
}
