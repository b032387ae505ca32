package io.pocketmq.internal.endpoint;

import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.StuckHandler;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.member.GroupView;
import io.pocketmq.internal.member.OutsideMembers;
import io.pocketmq.message.MessageQueue;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/** The live members of one group. It can be read without a lock, and only {@link ClientGroups} changes its members, under its own. */
final class ClientGroup implements OutsideMembers {
    /** A member, and the queues that it has pulled from since anyone else did. */
    record Membership(ClientSession session, ClientSubscription subscription, Set<MessageQueue> queues) {}

    private record Info(String id, List<MessageQueue> queues, int concurrency, boolean paused, List<StuckHandler> stuck)
            implements MemberInfo {}

    /** Why the last pull from a queue was refused. */
    private final Map<MessageQueue, String> troubles = new ConcurrentSkipListMap<>();

    /** In the order of their last change of subscription. */
    private volatile List<Membership> members = List.of();

    private volatile ClientSubscription subscription;
    private volatile boolean orderly;

    ClientGroup(ClientSubscription first) {
        this.subscription = first;
    }

    /** Returns what a group of members consumes: every topic of any of them, each with the filter of the newest. */
    static ClientSubscription merge(List<Membership> members) {
        SortedMap<String, MessageFilter> topics = new TreeMap<>();
        members.forEach(member -> topics.putAll(member.subscription().topics()));
        ClientSubscription newest = members.get(members.size() - 1).subscription();
        return new ClientSubscription(
                newest.push(), newest.broadcast(), newest.start(), Collections.unmodifiableSortedMap(topics));
    }

    void setMembers(List<Membership> changed) {
        if (!changed.isEmpty()) {
            subscription = merge(changed);
        }
        members = List.copyOf(changed);
        troubles.clear();
    }

    List<Membership> members() {
        return members;
    }

    @Nullable
    Membership member(ClientSession session) {
        return members.stream()
                .filter(member -> member.session() == session)
                .findAny()
                .orElse(null);
    }

    ClientSubscription subscription() {
        return subscription;
    }

    boolean isOrderly() {
        return orderly;
    }

    void markOrderly() {
        orderly = true;
    }

    /** Clients do not say which queues they have taken, so their pulls show it. */
    void notePull(ClientSession session, MessageQueue queue) {
        for (Membership member : members) {
            if (member.session() == session) {
                member.queues().add(queue);
            } else if (!subscription.broadcast()) {
                member.queues().remove(queue);
            }
        }
    }

    void noteTrouble(MessageQueue queue, @Nullable String trouble) {
        if (trouble == null) {
            troubles.remove(queue);
        } else if (troubles.size() < Checks.QUEUES) {
            troubles.put(queue, trouble);
        }
    }

    void rebalance(String name) {
        members.forEach(member -> member.session().rebalance(name));
    }

    @Override
    public GroupView view() {
        return new GroupView(
                members.stream()
                        .<MemberInfo>map(member -> new Info(
                                member.session().clientId(), List.copyOf(member.queues()), 0, false, List.of()))
                        .sorted(Comparator.comparing(MemberInfo::id))
                        .toList(),
                troubles.values().stream().findFirst());
    }

    @Override
    public List<Client> clients() {
        return members.stream()
                .map(member -> member.session().describe(member.subscription()))
                .sorted(Comparator.comparing(Client::id))
                .toList();
    }
}
