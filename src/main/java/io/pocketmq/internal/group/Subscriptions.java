package io.pocketmq.internal.group;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.GroupConfig;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Checks a joining member against its group, and records the group's subscription and first offsets. */
public final class Subscriptions {
    private static final LazyLogger LOG = new LazyLogger(Subscriptions.class);

    private Subscriptions() {}

    /** Returns the member's id, if it agrees with the group's live members. */
    public static String admit(MemberSpec spec, List<Member> peers, String id) {
        for (Member peer : peers) {
            MemberSpec theirs = peer.spec();
            if (!theirs.topics().equals(spec.topics())
                    || theirs.ordering() != spec.ordering()
                    || theirs.broadcast() != spec.broadcast()) {
                throw new IllegalStateException("Group " + spec.group() + " is live with the subscription "
                        + describe(theirs.topics(), theirs.ordering(), theirs.broadcast())
                        + ", so a member cannot join with " + describe(spec.topics(), spec.ordering(), spec.broadcast())
                        + ". Use the same subscription, or another group.");
            }
            if (peer.id().equals(id)) {
                throw new IllegalStateException("Group " + spec.group() + " already has a live member named " + id);
            }
        }
        return id;
    }

    /** Refuses a pull member, which reads only the queues, while messages outside them wait for the group. */
    public static void checkHoldsNothing(Store store, Set<String> topics, String name) {
        Group group = store.state().group(name);
        int waiting = group == null
                ? 0
                : store.locked(() -> group.progress().stream()
                        .filter(progress -> topics.contains(progress.queue.topic.name))
                        .mapToInt(progress -> progress.heldInAll() - progress.held(HeldState.DEAD))
                        .sum());
        if (waiting > 0) {
            throw new IllegalStateException(
                    "Group " + name + " holds " + waiting
                            + " retrying or parked messages, which only a handler or a receiver can take: let one finish them first");
        }
    }

    /** Refuses a member that would take a group over from RocketMQ's clients, and leave their retries behind. */
    public static void checkLeavesNoRetry(Store store, MemberSpec spec) {
        Group group = spec.broadcast() ? null : store.state().group(spec.group());
        String topic = RetryTopics.RETRY + spec.group();
        if (group != null
                && group.config().topics().containsKey(topic)
                && !spec.topics().containsKey(topic)) {
            Progress retries = RetryTopics.inRetries(group).orElse(null);
            if (retries != null && !RetryTopics.areFinished(store, retries)) {
                throw new IllegalStateException("Group " + group.name + " has retries of RocketMQ's clients in topic "
                        + topic + ". Let such a client finish them, subscribe to that topic too, or delete it");
            }
        }
    }

    private static String describe(Map<String, MessageFilter> topics, Ordering ordering, boolean broadcast) {
        List<String> parts = new ArrayList<>();
        topics.forEach((topic, filter) -> parts.add(topic + " (" + filter + ")"));
        return "[" + String.join(", ", parts) + "; ordering " + ordering + (broadcast ? "; broadcast]" : "]");
    }

    /** Makes the log agree with a joining member, and returns the group that keeps its progress. */
    public static Group record(Store store, MemberSpec spec, String name, boolean plain) {
        State state = store.state();
        Group shared = plain ? null : state.group(spec.group());
        if (spec.broadcast() && shared != null && !shared.config().broadcastAllowed()) {
            throw new NotPermittedException("An operator has switched broadcast off for group " + spec.group());
        }
        boolean ephemeral = spec.broadcast() && spec.name() == null;
        Map<QueueState, Long> starts = startOffsets(store, spec, state.group(name));
        GroupConfig before = store.write(WriteKind.FINISH, batch -> {
            Group group = state.group(name);
            GroupConfig old = group == null ? GroupConfig.DEFAULTS : group.config();
            int id = Records.ensureGroup(batch, state, name);
            starts.forEach((queue, offset) -> {
                if (!queue.topic.isDeleted() && (group == null || group.progress(queue) == null)) {
                    Records.reset(batch, id, queue, offset, false);
                }
            });
            GroupConfig wanted = old.withSubscription(spec.topics(), spec.ordering(), ephemeral);
            // Not equals(): linking a record's comparison would slow the first start by tens of milliseconds.
            if (!old.topics().equals(spec.topics())
                    || old.ordering() != spec.ordering()
                    || old.ephemeral() != ephemeral) {
                Records.group(batch, id, name, wanted);
            }
            return old;
        });
        if (!before.topics().isEmpty()
                && (!before.topics().equals(spec.topics()) || before.ordering() != spec.ordering())) {
            LOG.info(
                    "Group {} changes its subscription from {} to {}",
                    name,
                    describe(before.topics(), before.ordering(), spec.broadcast()),
                    describe(spec.topics(), spec.ordering(), spec.broadcast()));
            for (String topic : before.topics().keySet()) {
                if (!spec.topics().containsKey(topic)) {
                    warnOfUnread(store, Objects.requireNonNull(state.group(name)), state.topic(topic));
                }
            }
        }
        if (!ephemeral) {
            store.forceIfSync();
        }
        return Objects.requireNonNull(state.group(name));
    }

    private static void warnOfUnread(Store store, Group group, @Nullable Topic dropped) {
        long unread = dropped == null
                ? 0
                : store.locked(() -> group.progress(dropped).stream()
                        .mapToLong(progress ->
                                progress.unfinishedBefore(progress.queue.end()).countBelow(progress.queue.end()))
                        .sum());
        if (dropped != null && unread > 0) {
            LOG.warn(
                    "Group {} gives up topic {} with {} messages unread. Retention no longer keeps them for it",
                    group.name,
                    dropped.name,
                    unread);
        }
    }

    private static Map<QueueState, Long> startOffsets(Store store, MemberSpec spec, @Nullable Group group) {
        Map<QueueState, Long> starts = new LinkedHashMap<>();
        for (String name : spec.topics().keySet()) {
            Topic topic = store.state().topic(name);
            for (int id = 0;
                    topic != null && id < topic.queueCount() && !spec.start().equals(StartPosition.earliest());
                    id++) {
                if (group == null || group.progress(topic.id, id) == null) {
                    starts.put(topic.queue(id), store.reader().offsetOf(topic.queue(id), spec.start()));
                }
            }
        }
        return starts;
    }
}
