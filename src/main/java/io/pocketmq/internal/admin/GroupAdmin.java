package io.pocketmq.internal.admin;

import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.HeldState;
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
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/** Changes groups. Each change is forced before it returns. */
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

    Operator.Left left(String name) {
        List<Progress> given = store.locked(() -> require(name).progress().stream()
                .filter(progress -> !progress.isFollowing())
                .toList());
        List<Operator.Left> each = Pieces.map(
                store,
                given,
                progress -> new Operator.Left(
                        progress.heldInAll() - progress.held(HeldState.DEAD), progress.held(HeldState.DEAD)));
        return new Operator.Left(
                each.stream().mapToLong(Operator.Left::waiting).sum(),
                each.stream().mapToLong(Operator.Left::dead).sum());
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

    /** Takes a topic out of a group's subscription, and stops retention from waiting for the group there. */
    void detach(String name, String topicName) {
        Topic topic = topics.require(topicName);
        if (!GroupReports.consumes(require(name), topic)) {
            throw new IllegalArgumentException("Group " + name + " does not consume topic " + topic.name);
        } else if (require(name).config().topics().containsKey(topic.name)) {
            consumers.whileStopped(name, "take topic " + topic.name + " from it", () -> unsubscribe(name, topic, true));
        } else {
            unsubscribe(name, topic, false);
        }
        store.flush();
    }

    private boolean unsubscribe(String name, Topic topic, boolean isStopped) {
        return store.write(WriteKind.SYSTEM, batch -> {
            Group group = require(name);
            int held =
                    group.progress(topic).stream().mapToInt(Progress::heldInAll).sum();
            if (held > 0) {
                throw new IllegalStateException(
                        "Group " + name + " holds " + held + " retrying, parked or dead messages of topic " + topic.name
                                + ", which no member could then get: skip and discard them first");
            }
            GroupConfig config = group.config();
            SortedMap<String, MessageFilter> with = new TreeMap<>(config.topics());
            SortedMap<String, MessageFilter> without = new TreeMap<>(with);
            if (without.remove(topic.name) == null) {
                // In the log, a group lets go of a topic only by ceasing to subscribe to it.
                with.put(topic.name, TagFilter.all());
                Records.group(
                        batch, group.id, name, config.withSubscription(with, config.ordering(), config.ephemeral()));
            } else if (!isStopped) {
                throw new IllegalStateException("Group " + name + " has just subscribed to topic " + topic.name);
            }
            Records.group(
                    batch, group.id, name, config.withSubscription(without, config.ordering(), config.ephemeral()));
            return true;
        });
    }
}
