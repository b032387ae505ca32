package io.pocketmq.internal.store;

import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.state.TopicRetention;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Says what holds a store's space, and what a person can do about it. Sizes are estimated from a sample of each queue. */
final class Holders {
    private static final int SAMPLED_QUEUES = 8;
    private static final int SAMPLED_MESSAGES = 64;
    private static final int NAMED = 3;

    private record Holder(long bytes, String sentence) {}

    private Holders() {}

    /** Returns the queues that have messages which cannot be freed early, by topic. */
    private static Map<Topic, List<QueueState>> waiting(LiveRecords live, Map<QueueState, Long> committed) {
        Map<Topic, List<QueueState>> waiting = new LinkedHashMap<>();
        for (QueueState queue : live.queues()) {
            if (committed.getOrDefault(queue, queue.min()) < live.end(queue)) {
                waiting.computeIfAbsent(queue.topic, topic -> new ArrayList<>()).add(queue);
            }
        }
        return waiting;
    }

    /** Says what holds one topic's messages. */
    static String describe(Store store, Topic topic) {
        LiveRecords live = LiveRecords.of(store);
        Map<QueueState, Long> committed = Trimmer.lowestCommitted(store.state());
        List<QueueState> queues = waiting(live, committed).get(topic);
        return queues == null
                ? "No message is waiting for a group."
                : ofTopic(store, live, queues, committed).sentence();
    }

    static String describe(Store store) {
        LiveRecords live = LiveRecords.of(store);
        Map<QueueState, Long> committed = Trimmer.lowestCommitted(store.state());
        List<Holder> holders = new ArrayList<>();
        waiting(live, committed).forEach((topic, queues) -> holders.add(ofTopic(store, live, queues, committed)));
        store.locked(() -> store.state().held.count() > 0 && holders.add(ofHeld(store.state())));
        holders.sort(Comparator.comparingLong(holder -> -holder.bytes()));
        if (holders.isEmpty()) {
            return "No message is waiting for a group. The store has "
                    + live.queues().size() + " queues.";
        }
        return holders.stream()
                .limit(NAMED)
                .filter(holder -> holder.bytes() >= holders.get(0).bytes() / 100)
                .map(Holder::sentence)
                .collect(Collectors.joining(" "));
    }

    private static Holder ofTopic(
            Store store, LiveRecords live, List<QueueState> queues, Map<QueueState, Long> committed) {
        long messages = 0;
        LongSummaryStatistics sample = new LongSummaryStatistics();
        for (int i = 0; i < queues.size(); i++) {
            QueueState queue = queues.get(i);
            long first = committed.getOrDefault(queue, queue.min());
            long count = live.end(queue) - first;
            messages += count;
            for (long at = 0; i < SAMPLED_QUEUES && at < count; at += 1 + count / SAMPLED_MESSAGES) {
                store.reader().walk(queue, first + at, first + at + 1, (position, size) -> {
                    sample.accept(size);
                    return false;
                });
            }
        }
        long bytes = (long) (messages * sample.getAverage()) + (long) queues.size() * MeteredDisk.BLOCK_BYTES;
        Topic topic = queues.get(0).topic;
        String holds = "Topic " + topic.name + " holds " + messages + (messages == 1 ? " message" : " messages")
                + " (about " + bytes + " bytes)";
        Progress slowest = slowest(store.state(), live, topic);
        if (slowest == null) {
            return new Holder(
                    bytes,
                    holds + ", which no group consumes, until they are "
                            + ageOf(store, topic)
                            + " old: consume the topic, delete it or shorten the retention age.");
        }
        Group group = slowest.group;
        if (topic.name.equals(Topic.DEAD_LETTERS_OF + group.name)) {
            return new Holder(bytes, holds + " as dead letters of group " + group.name + ": redrive or discard them.");
        }
        return new Holder(
                bytes,
                holds + " for " + (group.config().ephemeral() ? "the live subscriber " : "group ") + group.name
                        + ", which is at offset " + slowest.committed() + " of " + slowest.queue.name
                        + (slowest.stall() != null
                                ? ", where a message keeps failing: mend its cause, or make it a dead letter."
                                : group.config().ephemeral()
                                        ? ": let it catch up, or close it."
                                        : adviceFor(store, group, topic)));
    }

    /** Deleting a topic's last group leaves its messages unconsumed, and a store on a disk keeps those. */
    private static String adviceFor(Store store, Group group, Topic topic) {
        boolean isLast = store.state().groups().stream()
                .noneMatch(other ->
                        other != group && other.progress(topic).stream().anyMatch(Progress::isFollowing));
        return isLast && !store.config().inMemory()
                ? ": let it catch up or reset it. Deleting the group alone frees nothing, since messages that no group consumes stay until they are "
                        + ageOf(store, topic) + " old."
                : ": let it catch up, reset it or delete it.";
    }

    private static Duration ageOf(Store store, Topic topic) {
        TopicRetention own = topic.retention();
        return own == null ? store.config().retention().age() : own.shortestAge();
    }

    /** Returns the progress that is furthest behind in a topic, if a group follows it. */
    private static @Nullable Progress slowest(State state, LiveRecords live, Topic topic) {
        return state.groups().stream()
                .flatMap(group -> group.progress(topic).stream())
                .filter(progress -> progress.isFollowing() && progress.committed() < live.end(progress.queue))
                .max(Comparator.comparingLong(progress -> live.end(progress.queue) - progress.committed()))
                .orElse(null);
    }

    private static Holder ofHeld(State state) {
        HeldTable held = state.held;
        List<String> parts = new ArrayList<>();
        for (HeldState kind : HeldState.BY_CODE) {
            if (held.count(kind) > 0) {
                parts.add(held.count(kind) + " " + kind.name().toLowerCase(Locale.ROOT));
            }
        }
        String sentence = "The held messages take " + held.bytes() + " bytes (" + String.join(", ", parts) + ")";
        Group most = state.groups().stream()
                .max(Comparator.comparingLong(Holders::deadLetters))
                .orElse(null);
        return new Holder(
                held.bytes(),
                most == null || deadLetters(most) == 0
                        ? sentence + ", and go when they have been delivered."
                        : sentence + ": redrive or discard the dead letters of group " + most.name + ".");
    }

    private static long deadLetters(Group group) {
        return group.progress().stream()
                .mapToLong(progress -> progress.held(HeldState.DEAD))
                .sum();
    }
}
