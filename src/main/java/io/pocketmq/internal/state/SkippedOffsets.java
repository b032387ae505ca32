package io.pocketmq.internal.state;

import io.pocketmq.internal.log.Batch;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;

/**
 * Remembers which offsets an operator made a group pass without handling them. They are text in the key-value map, which both
 * formats have. The caller holds the append lock.
 *
 * <p>A topic's queues share a bounded number of runs. Beyond that the oldest runs are joined, so an old message that was handled
 * may count as skipped, but never the reverse.
 */
public final class SkippedOffsets {
    public static final String NAMESPACE = "@skipped";

    private static final int RUNS_IN_A_TOPIC = 512;
    private static final int RUNS_IN_A_QUEUE = 128;

    private SkippedOffsets() {}

    public static boolean contains(State state, Progress progress, long offset) {
        return read(state, key(progress.group, progress.queue)).skip(offset) > offset;
    }

    /**
     * Adds the record that marks offsets as skipped. At most once in a batch for one group and queue.
     *
     * @param againFrom the offset from which the group reads the queue again, so that earlier marks no longer hold
     */
    public static void update(Batch batch, State state, Group group, QueueState queue, Ranges added, long againFrom) {
        String key = key(group, queue);
        Ranges runs = read(state, key);
        runs.removeFrom(againFrom);
        runs.addAll(added);
        int most = Math.max(1, Math.min(RUNS_IN_A_QUEUE, RUNS_IN_A_TOPIC / queue.topic.queueCount()));
        if (runs.size() > most) {
            runs.add(runs.start(0), runs.end(runs.size() - most));
        }
        String text = runs.isEmpty() ? null : write(runs);
        if (!Objects.equals(text, state.value(NAMESPACE, key))) {
            Records.value(batch, NAMESPACE, key, text);
        }
    }

    /** Adds the record for a group that goes back to an offset, if it had skipped any from there on. */
    public static void forgetFrom(Batch batch, State state, Group group, QueueState queue, long offset) {
        if (state.values.containsKey(NAMESPACE)) {
            update(batch, state, group, queue, new Ranges(), offset);
        }
    }

    /** Returns the keys of the marks of groups and topics that have been deleted. */
    public static List<String> orphans(State state) {
        return state.values(NAMESPACE).keySet().stream()
                .filter(key -> {
                    String[] ids = key.split("/", -1);
                    return state.group(Integer.parseInt(ids[0])) == null
                            || state.topic(Integer.parseInt(ids[1])) == null;
                })
                .toList();
    }

    private static String key(Group group, QueueState queue) {
        return group.id + "/" + queue.topic.id + "/" + queue.id;
    }

    /** Writes the start and the end of each run, each as its distance from the number before. */
    private static String write(Ranges runs) {
        StringJoiner text = new StringJoiner(" ");
        for (int run = 0; run < runs.size(); run++) {
            text.add(Long.toString(runs.start(run) - (run == 0 ? 0 : runs.end(run - 1))));
            text.add(Long.toString(runs.end(run) - runs.start(run)));
        }
        return text.toString();
    }

    private static Ranges read(State state, String key) {
        Ranges runs = new Ranges();
        String[] steps =
                Objects.requireNonNullElse(state.value(NAMESPACE, key), "").split(" ", -1);
        long end = 0;
        for (int i = 0; i + 1 < steps.length; i += 2) {
            long start = end + Long.parseLong(steps[i]);
            end = start + Long.parseLong(steps[i + 1]);
            runs.add(start, end);
        }
        return runs;
    }
}
