package io.pocketmq.internal.delivery;

import io.pocketmq.internal.delivery.Work.Run;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The messages that a lane has read from its queue and may lease, in order. Guarded by the group's lock. */
final class FreshMessages {
    private final ArrayDeque<Work> line = new ArrayDeque<>();

    /**
     * A run that has not been split into {@link Work} objects yet. Its first message was added to {@code line}, and the
     * others logically follow the end of {@code line}.
     */
    private @Nullable Run closed;

    int size() {
        return line.size() + (closed == null ? 0 : closed.size() - 1);
    }

    /** Adds a run that is not empty. */
    void addLast(Run run) {
        open().addLast(run.work(0));
        closed = run;
    }

    /**
     * Splits any pending run into one {@link Work} for each message, and returns the deque that then holds every
     * message.
     */
    ArrayDeque<Work> open() {
        Run run = closed;
        if (run != null) {
            closed = null;
            for (int i = 1; i < run.size(); i++) {
                line.addLast(run.work(i));
            }
        }
        return line;
    }

    @Nullable
    Work peekFirst() {
        return (line.isEmpty() ? open() : line).peekFirst();
    }

    void removeFirst() {
        (line.isEmpty() ? open() : line).removeFirst();
    }

    /**
     * Removes and returns the whole run whose first message was just removed. Returns null if the run has been split,
     * other messages come before it, or it is longer than {@code most}.
     */
    @Nullable
    Run takeRest(Work first, int most) {
        Run run = closed;
        if (run == null
                || !line.isEmpty()
                || run.size() > most
                || first.isHeld()
                || first.offset() != run.messages().get(0).offset()) {
            return null;
        }
        closed = null;
        return run;
    }

    void clear() {
        line.clear();
        closed = null;
    }
}
