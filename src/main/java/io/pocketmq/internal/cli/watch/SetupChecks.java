package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.Health;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Perms;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.store.Retention;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the settings, subscriptions and members that keep a group from its messages. */
final class SetupChecks {
    private static final int SHOWN = 3;

    private final Patient group;
    private final OpenStore mq;
    private final List<Finding> findings = new ArrayList<>();

    private SetupChecks(Patient group) {
        this.group = group;
        this.mq = group.mq();
    }

    /** Returns what stops the group, or some of its queues, altogether. */
    static List<Finding> ofSwitches(Patient group) {
        SetupChecks checks = new SetupChecks(group);
        checks.switches();
        checks.absence();
        return checks.findings;
    }

    /** Returns what is amiss in the topics that it reads, and in the way its members share them. */
    static List<Finding> ofSubscription(Patient group) {
        SetupChecks checks = new SetupChecks(group);
        group.info().subscription().keySet().stream()
                .filter(topic -> !RetryTopics.isRetryOrDead(topic))
                .forEach(checks::subscribed);
        checks.ties();
        checks.idleMembers();
        checks.losses();
        return checks.findings;
    }

    private void switches() {
        if (!mq.admin().groupSettings(group.name()).consumeEnabled()) {
            findings.add(Finding.fault(
                    "disabled",
                    "An operator has switched the group off.",
                    "Switch it on.",
                    group.command("updateSubGroup", "-s true")));
        }
        for (TopicInfo topic : group.topics()) {
            String named = " -t " + Text.shellWord(topic.name());
            if (!Perms.canRead(topic.permission())) {
                findings.add(Finding.fault(
                        "unreadable",
                        "The topic " + topic.name() + " may not be read.",
                        "Allow reads.",
                        "updateTopicPerm" + named + " -p 6"));
            }
            OptionalInt stranded = group.sample().queuesOf(topic.name()).stream()
                    .filter(queue -> queue.backlog() > 0 && queue.queue().id() >= topic.readableQueues())
                    .mapToInt(queue -> queue.queue().id() + 1)
                    .max();
            if (stranded.orElse(0) > topic.queues()) {
                findings.add(Finding.fault(
                        "unreadQueues",
                        "The topic " + topic.name()
                                + " was shrunk, and some of the backlog is in queues that are no longer consumed.",
                        "Raise the read count until those are empty.",
                        "updateTopic" + named + " -r " + stranded.getAsInt()));
            } else if (topic.readableQueues() < topic.queues()) {
                findings.add(Finding.fault(
                        "unreadQueues",
                        "The topic " + topic.name() + " has " + topic.queues() + " write queues, but only "
                                + topic.readableQueues() + " are consumed.",
                        "Raise the read count.",
                        "updateTopic" + named + " -r " + topic.queues()));
            }
        }
        if (findings.isEmpty()) {
            group.info()
                    .pausedBecause()
                    .ifPresent(reason -> findings.add(Finding.fault(
                            "paused",
                            "The group takes no new messages: " + Text.sentence(reason),
                            mq.admin().status().health() == Health.FAILED
                                    ? "Remove that cause, and then close the store and open it again."
                                    : "Remove that cause, and it goes on by itself.")));
        }
    }

    private void absence() {
        List<MemberInfo> members = group.info().members();
        boolean noneRuns =
                mq.isLive() ? members.isEmpty() : mq.admin().recovery().cleanStop();
        if (noneRuns && group.waiting() + group.lag().retrying() + group.lag().parked() > 0) {
            findings.add(Finding.fault(
                    "noMembers",
                    "It has no members, so nothing is consuming, and its backlog stays on the disk.",
                    (mq.isLive() ? "Start a consumer" : "Start the application")
                            + ". If it is no longer wanted, skip its backlog or delete the group."
                            + (group.ofClients()
                                    ? " If a RocketMQ client is running, the application's log says why it was refused."
                                    : ""),
                    waysToLetGo()));
        }
        members.stream()
                .filter(MemberInfo::paused)
                .forEach(member -> findings.add(Finding.fault(
                        "memberPaused",
                        "The application has paused the member " + member.id() + ".",
                        "Have it call resume().")));
    }

    /** Deleting a topic's last group frees no space, and skipping its backlog does. */
    private String[] waysToLetGo() {
        return Stream.concat(
                        group.topics().stream()
                                .map(TopicInfo::name)
                                .filter(topic -> group.sample().backlogIn(topic) > 0
                                        && mq.admin().groupsOf(topic).size() == 1)
                                .limit(SHOWN)
                                .map(topic -> group.command(
                                        "skipAccumulatedMessage", "-t " + Text.shellWord(topic) + " --dry-run")),
                        Stream.of(group.command("deleteSubGroup", "--dry-run")))
                .toArray(String[]::new);
    }

    private void subscribed(String topic) {
        if (mq.findTopic(topic).isEmpty()
                || (!mq.hasHadMessages(topic) && mq.admin().unqueued(topic).equals(new Operator.Unqueued(0, 0)))) {
            String problem = "It subscribes to " + topic + ", to which nothing has ever been sent.";
            findings.add(Text.near(
                            topic,
                            mq.admin().topics().stream().map(TopicInfo::name).toList())
                    .stream()
                    .filter(near -> !group.info().subscription().containsKey(near) && mq.hasHadMessages(near))
                    .findFirst()
                    .map(near -> new Finding(
                            "misspeltTopic",
                            mq.admin().groupsOf(near).isEmpty(),
                            problem + " The topic " + near + " has messages.",
                            "If one of the two is misspelt, correct it in the consumer or the sender.",
                            List.of()))
                    .orElseGet(() -> Finding.note(
                            "emptyTopic",
                            problem,
                            "Nothing, if its first message is still to come. Otherwise check the name.",
                            "topicList")));
            return;
        }
        MessageFilter filter =
                Objects.requireNonNull(group.info().subscription().get(topic));
        if (filter.equals(TagFilter.all()) || !Perms.canRead(mq.topic(topic).permission())) {
            return;
        }
        Operator.Profile newest = mq.admin().sampleNewest(group.name(), topic);
        String passes = "Its filter " + Checks.quote(filter.toString()) + " passes "
                + (newest.passed() == 0 ? "none" : Text.share(newest.passed(), newest.read())) + " of the newest "
                + Text.count(newest.read(), "message") + " of " + topic + ".";
        if (newest.passed() > 0) {
            findings.add(Finding.note("filterRate", passes, ""));
        } else if (newest.read() > 0) {
            findings.add(new Finding(
                    "filterPassesNothing",
                    group.info().calls() == 0,
                    passes
                            + (newest.tags().isEmpty()
                                    ? " They have no tags."
                                    : " Their commonest tags are " + shares(newest.tags(), newest.read()) + "."),
                    "Unless what it wants is rare, compare the filter with the messages. Letter case matters.",
                    List.of("printMsg -t " + Text.shellWord(topic))));
        }
    }

    static String shares(List<Operator.Count> counts, int whole) {
        return counts.stream()
                .map(count -> Checks.quote(count.name()) + " " + Text.share(count.count(), whole))
                .collect(Collectors.joining(", "));
    }

    private void ties() {
        Operator.Left left = mq.admin().leftBehind(group.name());
        if (left.waiting() + left.dead() > 0) {
            findings.add(Finding.fault(
                    "leftBehind",
                    "It holds " + Text.count(left.waiting() + left.dead(), "retrying, parked or dead message")
                            + " of topics that it no longer subscribes to.",
                    "Subscribe to those topics again and redrive them, or discard them.",
                    group.command("deadLetters", "")));
        }
        Set<String> read = group.topics().stream().map(TopicInfo::name).collect(Collectors.toSet());
        group.lag().queues().stream()
                .map(queue -> queue.queue().topic())
                .distinct()
                .filter(topic -> !read.contains(topic) && !RetryTopics.isRetryOrDead(topic))
                .forEach(topic -> findings.add(Finding.fault(
                        "tied",
                        "It has offsets in " + topic + " but does not subscribe to it, so "
                                + Text.count(group.sample().backlogIn(topic), "message")
                                + " and all later ones are kept there for nobody.",
                        "Free the topic, unless the group is about to subscribe to it.",
                        group.command("detachGroup", "-t " + Text.shellWord(topic)))));
    }

    private void idleMembers() {
        List<MemberInfo> members = group.info().members();
        List<String> idle = members.stream()
                .filter(member -> member.queues().isEmpty())
                .map(MemberInfo::id)
                .toList();
        if (!idle.isEmpty() && !group.queues().isEmpty()) {
            findings.add(Finding.note(
                    "idleMembers",
                    "It has " + Text.count(members.size(), "member") + " for "
                            + Text.count(group.queues().size(), "queue") + ", so "
                            + String.join(", ", idle.subList(0, Math.min(SHOWN, idle.size())))
                            + (idle.size() > SHOWN ? " and " + (idle.size() - SHOWN) + " more" : "")
                            + (idle.size() == 1 ? " is" : " are") + " idle.",
                    "Add queues with updateTopic -r and -w. That spreads new messages only: to spread the backlog, use relay"
                            + (group.info().ordering() == Ordering.QUEUE && !group.ofClients()
                                    ? ", or Ordering.KEY."
                                    : ".")));
        }
    }

    private void losses() {
        if (group.lag().lost() > 0) {
            boolean stillDrops = Stream.concat(
                            Stream.of(mq.admin().retention()),
                            group.topics().stream().flatMap(topic -> topic.retention().stream()))
                    .anyMatch(retention -> retention.whenFull() == Retention.WhenFull.DROP_OLDEST);
            findings.add(Finding.note(
                    "lost",
                    "Retention deleted " + Text.count(group.lag().lost(), "message") + " before the group got to them.",
                    stillDrops
                            ? "Raise maxBytes, or set whenFull to REJECT, with updateBrokerConfig, or with topicRetention for a topic that has a quota."
                            : "Nothing: whenFull is REJECT now, so no more will be lost."));
        }
        if (group.lag().expired() > 0) {
            findings.add(Finding.note(
                    "expired",
                    "It has passed over " + Text.count(group.lag().expired(), "message")
                            + " whose time to live had run out.",
                    "If they were wanted, lengthen the time to live, or keep the group from falling behind."));
        }
    }
}
