package io.pocketmq.internal.admin;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueHolds;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.SkippedOffsets;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Moves groups in their queues, and counts what each move passes over. Each move is forced before it returns. */
final class GroupMoves {
    private static final LazyLogger LOG = new LazyLogger(GroupMoves.class);
    private static final int REMOVALS_IN_A_BATCH = 512;

    /** What a move does with the retrying and parked messages before its target. */
    private enum Waiting {
        KEEP,
        DROP_IF_AHEAD,
        DROP
    }

    /** The offsets that a group holds of one queue, and a value that differs once they may have changed. */
    private record Held(List<Long> version, Map<HeldState, long[]> offsets) {
        Held(List<Long> version, QueueHolds holds) {
            this(
                    version,
                    Stream.of(HeldState.RETRYING, HeldState.PARKED, HeldState.DEAD)
                            .collect(Collectors.toMap(state -> state, holds::offsets)));
        }

        static List<Long> versionOf(Progress progress) {
            return List.of(
                    progress.group.consumed(),
                    (long) progress.epoch(),
                    (long) progress.heldInAll(),
                    (long) progress.held(HeldState.PARKED),
                    (long) progress.held(HeldState.DEAD));
        }

        LongStream in(HeldState state) {
            return Arrays.stream(Objects.requireNonNull(offsets.get(state)));
        }
    }

    private final Store store;
    private final State state;
    private final Topics topics;
    private final GroupAdmin groups;

    GroupMoves(Store store, Topics topics, GroupAdmin groups) {
        this.store = store;
        this.state = store.state();
        this.topics = topics;
        this.groups = groups;
    }

    static Map<MessageQueue, Long> offsets(List<Operator.Move> moves) {
        Map<MessageQueue, Long> offsets = new TreeMap<>();
        moves.forEach(move -> offsets.put(move.queue(), move.offset()));
        return Collections.unmodifiableMap(offsets);
    }

    List<Operator.Move> reset(String name, String topicName, StartPosition position, boolean rewindOnly) {
        Checks.present("position", position);
        groups.current(name);
        Topic topic = topics.require(topicName);
        Map<QueueState, Long> targets = new LinkedHashMap<>();
        for (int id = 0; id < topic.queueCount(); id++) {
            targets.put(topic.queue(id), store.reader().offsetOf(topic.queue(id), position));
        }
        return reset(
                name,
                topic,
                targets,
                rewindOnly
                        ? Waiting.KEEP
                        : position.equals(StartPosition.latest()) ? Waiting.DROP : Waiting.DROP_IF_AHEAD);
    }

    Operator.Move reset(String name, MessageQueue queue, long offset) {
        groups.current(name);
        QueueState target = topics.require(queue);
        Checks.between("offset in " + queue, offset, target.min(), target.visibleEnd());
        return reset(name, target.topic, Map.of(target, offset), Waiting.DROP_IF_AHEAD)
                .get(0);
    }

    /** A reset that keeps the waiting messages only goes back. */
    private List<Operator.Move> reset(String name, Topic topic, Map<QueueState, Long> targets, Waiting waiting) {
        Map<QueueState, Held> held = heldBy(groups.require(name), topic);
        List<Operator.Move> moves = store.write(WriteKind.SYSTEM, batch -> {
            Group group = groups.require(name);
            if (topic.isDeleted()) {
                throw new UnknownTopicException("Topic " + topic.name + " was deleted");
            }

            boolean replaysAcrossResize = waiting == Waiting.KEEP
                    && group.config().ordering() != Ordering.NONE
                    && !topic.barriers().isEmpty()
                    && group.progress(topic).stream()
                            .anyMatch(progress -> isBehind(targets.get(progress.queue), progress));
            List<Operator.Move> made = new ArrayList<>();
            targets.forEach((queue, wanted) -> {
                long target = Math.max(wanted, queue.min());
                Progress progress = group.progress(queue);
                long committed = progress == null ? queue.min() : progress.committed();
                if (waiting != Waiting.KEEP || target < committed) {
                    made.add(move(batch, group, queue, target, waiting == Waiting.DROP || target > committed, held));
                } else if (replaysAcrossResize && progress != null && hasTakenAnyFrom(target, progress)) {
                    // What is finished or held beyond a gap must come again too, behind its key's replayed messages.
                    made.add(move(batch, group, queue, committed, false, held));
                } else {
                    made.add(new Operator.Move(queue.name, committed, committed, 0, 0, 0, 0, 0));
                }
            });
            return made;
        });
        store.flush();
        return moves;
    }

    private static boolean isBehind(@Nullable Long target, Progress progress) {
        return target != null && Math.max(target, progress.queue.min()) < progress.committed();
    }

    /** Returns whether an offset at or after this one is finished or held. */
    private static boolean hasTakenAnyFrom(long offset, Progress progress) {
        long end = progress.queue.end();
        Ranges unfinished = progress.unfinishedBefore(end);
        return unfinished.countBelow(end) - unfinished.countBelow(offset) < end - offset;
    }

    /** Copies the offsets of one topic, or of all if that is null. */
    List<Operator.Move> copy(String source, String target, @Nullable String topic) {
        if (groups.current(source).name.equals(Checks.name("group", target))) {
            throw new IllegalArgumentException("Group " + source + " cannot be cloned onto itself");
        }
        Map<QueueState, Held> held = state.group(target) == null
                ? Map.of()
                : heldBy(groups.current(target), topic == null ? null : topics.require(topic));
        List<Operator.Move> moves = store.write(WriteKind.DEFINE, batch -> {
            Group from = groups.require(source);
            Group to = state.group(target);
            int id = Records.ensureGroup(batch, state, target);
            List<Operator.Move> made = new ArrayList<>();
            for (Progress progress : topic == null ? from.progress() : from.progress(topics.require(topic))) {
                boolean failures = RetryTopics.isInRetries(progress) || RetryTopics.isInDeadLetters(progress);
                if (topic == null && (failures || !progress.isFollowing())) {
                    continue;
                }
                if (to != null) {
                    made.add(move(batch, to, progress.queue, progress.committed(), false, held));
                } else {
                    Records.reset(batch, id, progress.queue, progress.committed(), false);
                    made.add(new Operator.Move(progress.queue.name, null, progress.committed(), 0, 0, 0, 0, 0));
                }
            }
            return made;
        });
        store.flush();
        return moves;
    }

    /** A group can hold millions of messages, so they are sorted before the move takes the append lock, and under it only if they have changed. */
    private Map<QueueState, Held> heldBy(Group group, @Nullable Topic topic) {
        Map<QueueState, Held> held = new HashMap<>();
        for (Progress progress : List.copyOf(topic == null ? group.progress() : group.progress(topic))) {
            Map.Entry<List<Long>, QueueHolds> now =
                    store.locked(() -> Map.entry(Held.versionOf(progress), state.held.holdsOf(progress)));
            held.put(progress.queue, new Held(now.getKey(), now.getValue()));
        }
        return held;
    }

    private Operator.Move move(
            Batch batch,
            Group group,
            QueueState queue,
            long target,
            boolean dropsWaiting,
            Map<QueueState, Held> heldByQueue) {
        Records.reset(batch, group.id, queue, target, dropsWaiting);
        Progress progress = group.progress(queue);
        if (progress == null) {
            return new Operator.Move(queue.name, null, target, 0, 0, 0, 0, 0);
        }
        Held seen = heldByQueue.get(queue);
        Held held = seen != null && seen.version().equals(Held.versionOf(progress))
                ? seen
                : new Held(List.of(), state.held.holdsOf(progress));
        Ranges skipped = progress.unfinishedBefore(target);
        long unread = skipped.countBelow(target);
        long unreadAfter = progress.unfinishedBefore(queue.end()).countBelow(queue.end()) - unread;
        LongPredicate dropped = offset -> dropsWaiting && offset < target;
        LongStream.concat(held.in(HeldState.RETRYING), held.in(HeldState.PARKED))
                .filter(dropped)
                .sorted()
                .forEach(offset -> skipped.add(Math.max(0, offset), offset + 1));
        SkippedOffsets.update(batch, state, group, queue, skipped, target);
        return new Operator.Move(
                queue.name,
                progress.committed(),
                target,
                queue.end() - target - unreadAfter,
                unread,
                held.in(HeldState.RETRYING).filter(dropped).count(),
                held.in(HeldState.PARKED).filter(dropped).count(),
                held.in(HeldState.DEAD).filter(offset -> offset >= target).count());
    }

    /** Removes what is remembered of the skips of groups and topics that are gone. It follows each deletion. */
    void forgetDeleted() {
        try {
            List<String> keys = store.locked(() -> SkippedOffsets.orphans(state));
            for (int from = 0; from < keys.size(); from += REMOVALS_IN_A_BATCH) {
                List<String> some = keys.subList(from, Math.min(keys.size(), from + REMOVALS_IN_A_BATCH));
                store.update(
                        WriteKind.SYSTEM,
                        batch -> some.forEach(key -> Records.value(batch, SkippedOffsets.NAMESPACE, key, null)));
            }
        } catch (PocketMQException | IllegalStateException e) {
            // The deletion has happened, so it must not seem to be refused.
            LOG.debug("The next deletion will remove the skips that are left", e);
        }
    }
}
