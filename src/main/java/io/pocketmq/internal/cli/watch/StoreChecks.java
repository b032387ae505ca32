package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.StoreStatus;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Perms;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.store.Retention;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Finds what is wrong with a store as a whole, and with its topics. */
final class StoreChecks {
    private static final int SHOWN = 3;

    private StoreChecks() {}

    static List<Finding> ofHealth(StoreStatus status) {
        String reason = status.reason().map(text -> ": " + Text.sentence(text)).orElse(".");
        return switch (status.health()) {
            case HEALTHY -> List.of();
            case FULL ->
                List.of(Finding.fault(
                        "full",
                        "The store is full" + reason,
                        "Do as that says, or raise the limit with updateBrokerConfig.",
                        "getBrokerConfig"));
            case READ_ONLY ->
                List.of(Finding.fault(
                        "readOnly", "The store refuses sends" + reason, "Switch them on.", "addWritePerm"));
            case DAMAGED -> List.of(damaged("The store is damaged" + reason));
            case FAILED ->
                List.of(Finding.fault(
                        "failed",
                        "The store has failed" + reason,
                        "Remove the cause, and then close the store and open it again."));
        };
    }

    static Finding damaged(String problem) {
        return Finding.fault(
                "damaged",
                problem,
                "List the faults. Then restore a backup, or copy what can be read with salvage.",
                "verify");
    }

    static List<Finding> ofTopic(OpenStore mq, TopicInfo topic) {
        List<Finding> findings = new ArrayList<>();
        String named = " -t " + Text.shellWord(topic.name());
        if (!Perms.canWrite(topic.permission())) {
            findings.add(Finding.fault(
                    "unwritable",
                    "The topic " + topic.name() + " may not be written, so every send to it fails.",
                    "Allow writes, unless that is meant.",
                    "updateTopicPerm" + named + " -p " + (Perms.canRead(topic.permission()) ? 6 : 2)));
        }
        Retention own = topic.retention()
                .filter(retention -> retention.maxBytes().isPresent())
                .orElse(null);
        long bytes = own == null ? 0 : mq.admin().topicBytes(topic.name());
        // A trim and a large message can leave a topic that is at its quota an eighth below it.
        if (own != null && bytes >= own.maxBytes().getAsLong() / 8 * 7) {
            findings.add(
                    own.whenFull() == Retention.WhenFull.REJECT && !mq.admin().hasFinishedMessages(topic.name())
                            ? Finding.fault(
                                    "atQuota",
                                    "Topic " + topic.name() + " takes " + Text.bytes(bytes) + " of its quota of "
                                            + Text.bytes(own.maxBytes().getAsLong())
                                            + ", and has no finished message to delete. Sends that do not fit are refused.",
                                    mq.admin().groupsOf(topic.name()).isEmpty()
                                            ? "No group consumes it. Start one, shorten its age, or raise the quota."
                                            : "Let its groups catch up, or raise the quota.",
                                    "topicRetention" + named)
                            : Finding.note(
                                    "atQuota",
                                    "Topic " + topic.name() + " takes " + Text.bytes(bytes) + " of its quota of "
                                            + Text.bytes(own.maxBytes().getAsLong())
                                            + ". Its finished messages make room first, and after that "
                                            + (own.whenFull() == Retention.WhenFull.REJECT
                                                    ? "sends to it are refused."
                                                    : "its oldest are dropped unread."),
                                    "Nothing, while its groups keep up. Otherwise raise the quota.",
                                    "topicRetention" + named));
        }
        return findings;
    }

    /** Names the topics that have messages and no group, which is how a sender's slip of the pen shows. */
    static List<Finding> ofUnreadTopics(OpenStore mq, List<TopicInfo> topics) {
        List<String> names = topics.stream().map(TopicInfo::name).toList();
        List<String> unread = names.stream()
                .filter(name -> !RetryTopics.isRetryOrDead(name)
                        && mq.admin().groupsOf(name).isEmpty()
                        && mq.hasHadMessages(name))
                .toList();
        if (unread.isEmpty()) {
            return List.of();
        }
        String shown = unread.stream()
                .limit(SHOWN)
                .map(name -> name
                        + Text.near(name, names).stream()
                                .findFirst()
                                .map(near -> " (much like " + near + ")")
                                .orElse(""))
                .collect(Collectors.joining(", "));
        return List.of(Finding.note(
                "unconsumedTopics",
                "No group consumes the messages of " + shown
                        + (unread.size() > SHOWN ? " and " + (unread.size() - SHOWN) + " more." : "."),
                "Nothing, if a plain subscriber reads them or a group is still to come. Otherwise check the name that the sender uses.",
                "topicList -c"));
    }

    static List<Finding> ofClock(List<Operator.ClockStep> steps) {
        return steps.stream()
                .skip(Math.max(0, steps.size() - SHOWN))
                .map(step -> {
                    String times = " from " + step.from() + " to " + step.to();
                    return Finding.note(
                            "clockStep",
                            step.to().isBefore(step.from())
                                    ? "Its clock once stepped back" + times
                                            + ". Messages from before then count as no later than that."
                                    : "Its clock had fallen behind, and returned" + times
                                            + ". Messages from in between count as stored at the return.",
                            "Allow for that in a search or a reset by time.");
                })
                .toList();
    }
}
