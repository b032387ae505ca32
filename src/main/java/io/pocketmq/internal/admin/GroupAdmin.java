package io.pocketmq.internal.admin;

import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.member.OutsideMembers;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.GroupConfig;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Changes groups and moves their offsets. Each change is forced before it returns. */
final class GroupAdmin {
    private final Store store;
    private final State state;
    private final Topics topics;
    private final Consumers consumers;

    GroupAdmin(Store store, Topics topics, Consumers consumers) {
        this.store = store;
        this.state = store.state();
        this.topics = topics;
        this.consumers = consumers;
    }

    Group require(String name) {
        store.checkOpen();
        Group group = state.group(Checks.present("group name", name));
        if (group == null) {
            throw new IllegalArgumentException("Group " + Checks.quote(name) + " does not exist");
        }
        return group;
    }

    /** Returns a group, once what its members have finished is in its offsets. */
    Group current(String name) {
        Group group = require(name);
        consumers.view(group);
        return group;
    }

    /** Refuses to wait for a group whose progress the store cannot see. */
    void checkOffsetsAreKnown(String name) {
        if (consumers.clients(name).stream().anyMatch(OutsideMembers.Client::broadcast)) {
            throw new IllegalStateException("Group " + name
                    + " is of RocketMQ clients in broadcast mode, which keep their offsets to themselves");
        }
    }

    void configure(String name, boolean create, UnaryOperator<GroupConfig> change) {
        store.update(WriteKind.SYSTEM, batch -> {
            Group group = create ? state.group(Checks.present("group name", name)) : require(name);
            if (group == null) {
                Records.group(
                        batch, state.nextGroupId(), Checks.name("group", name), change.apply(GroupConfig.DEFAULTS));
            } else {
                Records.group(batch, group.id, name, change.apply(group.config()));
            }
        });
        store.flush();
    }

    void setConcurrency(String name, int workers) {
        store.checkOpen();
        if (!consumers.hasMembers(Checks.present("group name", name))) {
            require(name);
        }
        consumers.setConcurrency(name, workers);
    }

    boolean abandon(String name, MessageQueue queue, long offset) {
        Group group = require(name);
        Checks.present("queue", queue);
        // The queue is not looked up: a call may still be stuck on a topic that has been deleted.
        boolean found = consumers.abandon(group, queue, Checks.between("offset", offset, 0, Long.MAX_VALUE));
        if (!found) {
            topics.require(queue);
        }
        store.flush();
        return found;
    }

    boolean deadLetter(String name, MessageQueue queue, long offset, String cause) {
        Group group = require(name);
        QueueState target = topics.require(queue);
        Checks.present("cause", cause);
        Progress progress = group.progress(target);
        if (progress == null || !group.config().topics().containsKey(queue.topic())) {
            throw new IllegalArgumentException("Group " + name + " does not subscribe to topic " + queue.topic());
        } else if (offset < 0 || offset >= target.visibleEnd()) {
            throw new IllegalArgumentException(
                    "There is no offset " + offset + " in " + queue + ", whose next offset is " + target.visibleEnd());
        }
        boolean made = consumers.deadLetter(progress, offset, cause);
        store.flush();
        return made;
    }

    void delete(String name) {
        consumers.whileStopped(
                require(name).name,
                "delete it",
                () -> store.write(WriteKind.SYSTEM, batch -> {
                    Records.deleteGroup(batch, require(name));
                    return true;
                }));
        store.flush();
    }

    /** Copies the offsets of one topic, or of all if that is null. */
    void copyOffsets(String source, String target, @Nullable String topic) {
        if (current(source).name.equals(Checks.name("group", target))) {
            throw new IllegalArgumentException("Group " + source + " cannot be cloned onto itself");
        }
        store.update(WriteKind.DEFINE, batch -> {
            Group from = require(source);
            int id = Records.ensureGroup(batch, state, target);
            for (Progress progress : topic == null ? from.progress() : from.progress(topics.require(topic))) {
                boolean failures = RetryTopics.isInRetries(progress) || RetryTopics.isInDeadLetters(progress);
                if (topic != null || (progress.isFollowing() && !failures)) {
                    Records.reset(batch, id, progress.queue, progress.committed(), false);
                }
            }
        });
        store.flush();
    }

    Map<MessageQueue, Long> reset(String name, String topicName, StartPosition position, boolean rewindOnly) {
        Checks.present("position", position);
        current(name);
        Topic topic = topics.require(topicName);
        Map<QueueState, Long> targets = new LinkedHashMap<>();
        for (int id = 0; id < topic.queueCount(); id++) {
            targets.put(topic.queue(id), store.reader().offsetOf(topic.queue(id), position));
        }
        return reset(name, topic, targets, rewindOnly, position.equals(StartPosition.latest()));
    }

    void reset(String name, MessageQueue queue, long offset) {
        current(name);
        QueueState target = topics.require(queue);
        Checks.between("offset in " + queue, offset, target.min(), target.visibleEnd());
        reset(name, target.topic, Map.of(target, offset), false, false);
    }

    private Map<MessageQueue, Long> reset(
            String name, Topic topic, Map<QueueState, Long> targets, boolean rewindOnly, boolean skipsAll) {
        Map<MessageQueue, Long> offsets = store.write(WriteKind.SYSTEM, batch -> {
            Group group = require(name);
            if (topic.isDeleted()) {
                throw new UnknownTopicException("Topic " + topic.name + " was deleted");
            }
            Map<MessageQueue, Long> moved = new TreeMap<>();
            targets.forEach((queue, wanted) -> {
                long target = Math.max(wanted, queue.min());
                Progress progress = group.progress(queue);
                long committed = progress == null ? queue.min() : progress.committed();
                boolean moves = !rewindOnly || target < committed;
                if (moves) {
                    Records.reset(batch, group.id, queue, target, !rewindOnly && (skipsAll || target > committed));
                }
                moved.put(queue.name, moves ? target : committed);
            });
            return Collections.unmodifiableMap(moved);
        });
        store.flush();
        return offsets;
    }
}
