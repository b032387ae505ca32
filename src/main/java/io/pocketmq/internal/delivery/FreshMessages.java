package io.pocketmq.internal.delivery;

import io.pocketmq.internal.delivery.Work.Run;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The messages that a lane has read from its queue and may lease, in order. Guarded by the group's lock. */
final class FreshMessages {
    private final ArrayDeque<Work> line = new ArrayDeque<>();

    /** A run whose messages from the second on come after the line. */
    private @Nullable Run closed;

    int size() {
        return line.size() + (closed == null ? 0 : closed.size() - 1);
    }

    /** Adds a run that is not empty. */
    void addLast(Run run) {
        open().addLast(run.work(0));
        closed = run;
    }

    /** Returns all the messages, one by one. */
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

    /** Removes and returns the run that starts with the message that was just removed, if that is all there is. */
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
