package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Perms;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.group.RetryTopics;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A group under examination.
 *
 * @param topics those that it reads, without any that it is only tied to
 * @param ofClients whether its members are, or last were, RocketMQ's clients
 * @param backlog a sample of its backlog in the topic where that is largest, or null if it has none
 */
record Patient(
        OpenStore mq,
        Sample.Group sample,
        List<TopicInfo> topics,
        boolean ofClients,
        Operator.@Nullable Profile backlog) {
    static Patient of(OpenStore mq, Sample.Group group) {
        Set<String> subscribed = group.info().subscription().keySet();
        List<TopicInfo> topics = mq.admin().topics().stream()
                .filter(topic -> subscribed.isEmpty()
                        ? !group.queuesOf(topic.name()).isEmpty()
                        : subscribed.contains(topic.name()))
                .toList();
        boolean ofClients = subscribed.contains(RetryTopics.RETRY + group.name())
                || !mq.admin().clients(group.name()).isEmpty();
        Operator.Profile backlog = topics.stream()
                .filter(topic -> Perms.canRead(topic.permission()) && group.backlogIn(topic.name()) > 0)
                .max(Comparator.comparingLong(topic -> group.backlogIn(topic.name())))
                .map(topic -> mq.admin().sampleBacklog(group.name(), topic.name()))
                .orElse(null);
        return new Patient(mq, group, topics, ofClients, backlog);
    }

    String name() {
        return sample.name();
    }

    GroupInfo info() {
        return sample.info();
    }

    GroupLag lag() {
        return sample.lag();
    }

    /** Returns the lag in the queues that its members read. */
    List<QueueLag> queues() {
        return topics.stream()
                .flatMap(topic -> sample.queuesOf(topic.name()).stream())
                .toList();
    }

    long waiting() {
        return queues().stream().mapToLong(QueueLag::backlog).sum();
    }

    /** Returns a command with this group as its first option. */
    String command(String name, String rest) {
        return (name + " -g " + Text.shellWord(name()) + " " + rest).strip();
    }
}
