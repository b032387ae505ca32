package io.pocketmq.internal.admin;

import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.produce.Topics;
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
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Moves groups in their queues, and counts what each move passes over. Each move is forced before it returns. */
final class GroupMoves {
    /** What a move does with the retrying and parked messages before its target. */
    private enum Waiting {
        KEEP,
        DROP_IF_AHEAD,
        DROP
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
        Map<QueueState, QueueHolds.Offsets> held = heldBy(groups.require(name), topic);
        List<Operator.Move> moves = store.write(WriteKind.SYSTEM, batch -> {
            Group group = groups.require(name);
            if (topic.isDeleted()) {
                throw new UnknownTopicException("Topic " + topic.name + " was deleted");
            }
            SkippedOffsets.removeOrphans(batch, state);
            List<Operator.Move> made = new ArrayList<>();
            targets.forEach((queue, wanted) -> {
                long target = Math.max(wanted, queue.min());
                Progress progress = group.progress(queue);
                long committed = progress == null ? queue.min() : progress.committed();
                boolean drops = waiting == Waiting.DROP || target > committed;
                made.add(
                        waiting == Waiting.KEEP && target >= committed
                                ? new Operator.Move(queue.name, committed, committed, 0, 0, 0, 0, 0)
                                : move(batch, group, queue, target, drops, held));
            });
            return made;
        });
        store.flush();
        return moves;
    }

    /** Copies the offsets of one topic, or of all if that is null. */
    List<Operator.Move> copy(String source, String target, @Nullable String topic) {
        if (groups.current(source).name.equals(Checks.name("group", target))) {
            throw new IllegalArgumentException("Group " + source + " cannot be cloned onto itself");
        }
        Map<QueueState, QueueHolds.Offsets> held = state.group(target) == null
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

    /** A group can hold millions of messages, so they are sorted before the move takes the append lock. */
    private Map<QueueState, QueueHolds.Offsets> heldBy(Group group, @Nullable Topic topic) {
        Map<QueueState, QueueHolds.Offsets> held = new HashMap<>();
        for (Progress progress : List.copyOf(topic == null ? group.progress() : group.progress(topic))) {
            held.put(
                    progress.queue,
                    store.locked(() -> state.held.holdsOf(progress)).offsets());
        }
        return held;
    }

    private Operator.Move move(
            Batch batch,
            Group group,
            QueueState queue,
            long target,
            boolean dropsWaiting,
            Map<QueueState, QueueHolds.Offsets> heldByQueue) {
        Records.reset(batch, group.id, queue, target, dropsWaiting);
        Progress progress = group.progress(queue);
        if (progress == null) {
            return new Operator.Move(queue.name, null, target, 0, 0, 0, 0, 0);
        }
        QueueHolds.Offsets held = heldByQueue.getOrDefault(queue, QueueHolds.Offsets.none());
        Ranges skipped = progress.unfinishedBefore(target);
        long unread = skipped.countBelow(target);
        long unreadAfter = progress.unfinishedBefore(queue.end()).countBelow(queue.end()) - unread;
        long dropsBefore = dropsWaiting ? target : 0;
        Ranges dropped = new Ranges();
        dropped.add(0, dropsBefore);
        skipped.addAll(held.waiting().select(dropped, true));
        SkippedOffsets.update(batch, state, group, queue, skipped, target);
        return new Operator.Move(
                queue.name,
                progress.committed(),
                target,
                queue.end() - target - unreadAfter,
                unread,
                held.retrying().countBelow(dropsBefore),
                held.parked().countBelow(dropsBefore),
                held.dead().countBelow(Long.MAX_VALUE) - held.dead().countBelow(target));
    }
}
