package io.pocketmq.internal.endpoint;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.engine.EngineParts;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.group.Subscriptions;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.GroupConfig;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Lets clients join and leave groups, and keeps the store's record of each group's subscription current. Thread-safe. */
final class ClientGroups {
    private static final LazyLogger LOG = new LazyLogger(ClientGroups.class);

    private final Store store;
    private final Consumers consumers;
    private final Routes routes;
    private final GroupOffsets offsets;
    private final boolean strict;

    /** The groups that have a member. It changes under this object's lock. */
    private final Map<String, ClientGroup> groups = new ConcurrentHashMap<>();

    ClientGroups(EngineParts engine, Routes routes, GroupOffsets offsets, boolean strict) {
        this.store = engine.store();
        this.consumers = engine.consumers();
        this.routes = routes;
        this.offsets = offsets;
        this.strict = strict;
    }

    @Nullable
    ClientGroup find(String name) {
        return groups.get(name);
    }

    /** Refuses a client that may not consume in a group. One that has not joined yet may: it is older than the endpoint, or assigns its own queues. */
    void checkMayConsume(ClientSession session, String name) {
        session.checkNotRefused(name);
        if (!groups.containsKey(name)) {
            consumers.withoutOwnMembers(Checks.name("group", name), () -> {});
        }
    }

    /** Makes a client a member, or changes its subscription. */
    synchronized void join(ClientSession session, String name, ClientSubscription subscription) {
        ClientGroup known = groups.get(name);
        ClientGroup group = known != null ? known : new ClientGroup(subscription);
        ClientGroup.Membership old = group.member(session);
        if (old != null && old.subscription().isSameAs(subscription)) {
            return;
        }
        List<ClientGroup.Membership> members = new ArrayList<>(group.members());
        // A client that has connected again may not have closed its old connection. Listed twice, it would take only
        // half of its share.
        members.removeIf(member -> member.session() == session
                || (!subscription.broadcast() && member.session().clientId().equals(session.clientId())));
        checkAgrees(name, members, session, subscription);
        members.add(new ClientGroup.Membership(session, subscription, new ConcurrentSkipListSet<>()));
        if (known == null) {
            consumers.claim(name, group);
        }
        try {
            Subscriptions.checkHoldsNothing(store, subscription.topics().keySet(), name);
            subscription.topics().keySet().forEach(routes::createIfAllowed);
            record(name, ClientGroup.merge(members), group.isOrderly());
            group.setMembers(members);
            groups.put(name, group);
        } finally {
            if (!groups.containsKey(name)) {
                consumers.release(name, group);
            }
        }
        group.rebalance(name);
    }

    private void checkAgrees(
            String name, List<ClientGroup.Membership> others, ClientSession session, ClientSubscription subscription) {
        for (ClientGroup.Membership other : others) {
            if (other.subscription().conflictsWith(subscription)) {
                String both = "In group " + name + ", client " + other.session().clientId() + " subscribes to "
                        + other.subscription() + ", but client " + session.clientId() + " to " + subscription;
                if (strict) {
                    throw new Refusal(AnswerCode.NO_PERMISSION, both + ". Use the same subscription, or another group");
                }
                LOG.warn(
                        "{}. As on a real broker the newest wins, so messages can be lost. Use the same subscription, or another group",
                        both);
                return;
            }
        }
    }

    /** Notes that a group locks its queues, which is the only sign that its listeners are orderly. */
    void markOrderly(String name) {
        ClientGroup group = groups.get(name);
        if (group != null && !group.isOrderly()) {
            synchronized (this) {
                if (groups.get(name) == group) {
                    record(name, group.subscription(), true);
                    group.markOrderly();
                }
            }
        }
    }

    /** Stores a subscription, so that retention waits for the group and its lag is counted. The store cannot follow a broadcast. */
    private void record(String name, ClientSubscription subscription, boolean orderly) {
        SortedMap<String, MessageFilter> topics =
                new TreeMap<>(subscription.broadcast() ? Map.of() : subscription.topics());
        // Retries that a push consumer has left stay the group's, whatever kind of member comes next.
        Optional.ofNullable(store.state().group(name))
                .flatMap(RetryTopics::inRetries)
                .filter(retries -> !RetryTopics.areFinished(store, retries))
                .ifPresent(retries -> topics.putIfAbsent(retries.queue.topic.name, TagFilter.all()));
        Ordering ordering = orderly ? Ordering.QUEUE : Ordering.NONE;
        State state = store.state();
        List<QueueState> fresh = store.write(WriteKind.FINISH, batch -> {
            Group group = state.group(name);
            GroupConfig old = group == null ? GroupConfig.DEFAULTS : group.config();
            int id = Records.ensureGroup(batch, state, name);
            if (!subscription.topics().isEmpty() && (!old.topics().equals(topics) || old.ordering() != ordering)) {
                Records.group(batch, id, name, old.withSubscription(topics, ordering, false));
            }
            List<QueueState> unknown = new ArrayList<>();
            for (String subscribed : topics.keySet()) {
                Topic topic = state.topic(subscribed);
                for (int queue = 0; topic != null && queue < topic.queueCount(); queue++) {
                    if (group == null || group.progress(topic.id, queue) == null) {
                        unknown.add(topic.queue(queue));
                    }
                }
            }
            return unknown;
        });
        fresh.forEach(queue -> offsets.leaveStartToClient(name, queue));
    }

    /** Takes a client out of the groups whose names pass a test. */
    synchronized void leave(ClientSession session, Predicate<String> which) {
        groups.forEach((name, group) -> {
            if (which.test(name) && group.member(session) != null) {
                leave(session, name, group);
            }
        });
    }

    private void leave(ClientSession session, String name, ClientGroup group) {
        List<ClientGroup.Membership> members = group.members().stream()
                .filter(member -> member.session() != session)
                .toList();
        if (members.isEmpty()) {
            groups.remove(name);
            consumers.release(name, group);
        }
        group.setMembers(members);
        group.rebalance(name);
        try {
            if (!members.isEmpty()) {
                record(name, group.subscription(), group.isOrderly());
            }
        } catch (PocketMQException | IllegalStateException e) {
            LOG.debug("Group {} keeps the stored subscription of a member that has left", name, e);
        }
    }
}
