package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.Health;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.MessageState;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.StuckHandler;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Perms;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.remote.Host;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** Finds out why one group is behind. */
final class Diagnosis {
    private static final int FAILING_READ = 200;
    private static final int SHOWN = 3;

    /** The kinds of finding that do not explain a backlog in the queues. */
    private static final Set<String> HARMLESS = Set.of("deadLetters", "retriesOff", "idleMembers");

    /** One cause. The kind is a stable word for scripts. */
    record Finding(String kind, String problem, String advice, List<String> commands) {}

    private final OpenStore mq;
    private final CommonOptions call;
    private final Sample.Group group;
    private final String flag;
    private final List<Finding> findings = new ArrayList<>();

    private Diagnosis(OpenStore mq, CommonOptions call, Sample.Group group) {
        this.mq = mq;
        this.call = call;
        this.group = group;
        this.flag = " -g " + Text.shellWord(group.name());
    }

    /** Returns the causes, of which a group that is well has none. */
    static List<Finding> of(OpenStore mq, CommonOptions call, Sample.Group group, Sample.Rates rates) {
        return new Diagnosis(mq, call, group).examine(rates);
    }

    private List<Finding> examine(Sample.Rates rates) {
        switches();
        members();
        failures();
        boolean blocked = findings.stream().anyMatch(finding -> !HARMLESS.contains(finding.kind()));
        if (!blocked && group.lag().backlog() > 0 && mq.isLive()) {
            pace(Objects.requireNonNullElse(rates.out(group), 0.0));
        }
        if (group.lag().lost() > 0) {
            add(
                    "lost",
                    "Retention deleted " + Text.count(group.lag().lost(), "message") + " before the group got to them.",
                    "Raise maxBytes, or set whenFull to REJECT, with updateBrokerConfig, or with topicRetention for a topic that has a quota.");
        }
        if (group.lag().expired() > 0) {
            add(
                    "expired",
                    "It has passed over " + Text.count(group.lag().expired(), "message")
                            + " whose time to live had run out.",
                    "If they were wanted, lengthen the time to live, or keep the group from falling behind.");
        }
        return findings;
    }

    /** Looks for settings that keep the group from reading. */
    private void switches() {
        if (!mq.admin().groupSettings(group.name()).consumeEnabled()) {
            add(
                    "disabled",
                    "An operator has switched the group off.",
                    "Switch it on.",
                    "updateSubGroup" + flag + " -s true");
        }
        for (TopicInfo topic : topics()) {
            String named = " -t " + Text.shellWord(topic.name());
            if (!Perms.canRead(topic.permission())) {
                add(
                        "unreadable",
                        "The topic " + topic.name() + " may not be read.",
                        "Allow reads.",
                        "updateTopicPerm" + named + " -p 6");
            }
            if (topic.readableQueues() < topic.queues()) {
                add(
                        "unreadQueues",
                        "The topic " + topic.name() + " has " + topic.queues() + " write queues, but only "
                                + topic.readableQueues() + " are consumed.",
                        "Raise the read count.",
                        "updateTopic" + named + " -r " + topic.queues());
            }
        }
        if (findings.isEmpty()) {
            group.info()
                    .pausedBecause()
                    .ifPresent(reason -> add(
                            "paused",
                            "The group takes no new messages: " + Text.sentence(reason),
                            mq.admin().status().health() == Health.FAILED
                                    ? "Remove that cause, and then close the store and open it again."
                                    : "Remove that cause, and it goes on by itself."));
        }
    }

    private void members() {
        List<MemberInfo> members = group.info().members();
        boolean noneRuns =
                mq.isLive() ? members.isEmpty() : mq.admin().recovery().cleanStop();
        if (noneRuns && group.lag().backlog() + group.lag().retrying() > 0) {
            add(
                    "noMembers",
                    "It has no members, so nothing is consuming, and its backlog stays on the disk.",
                    "Start a consumer, or delete the group if it is no longer wanted.",
                    "deleteSubGroup" + flag + " --dry-run");
        }
        int stuckCalls = 0;
        Map<String, List<String>> stacks = group.stuck() == 0
                ? Map.of()
                : mq.host().<Map<String, List<String>>>map(Host::stacks).orElse(Map.of());
        for (MemberInfo member : members) {
            for (StuckHandler stuck : member.stuck()) {
                stuckCalls++;
                if (stuckCalls <= SHOWN) {
                    stuck(member, stuck, stacks.getOrDefault(stuck.thread(), List.of()));
                }
            }
            if (member.paused()) {
                add(
                        "memberPaused",
                        "The application has paused the member " + member.id() + ".",
                        "Have it call resume().");
            }
        }
        List<String> idle = members.stream()
                .filter(member -> member.queues().isEmpty())
                .map(MemberInfo::id)
                .toList();
        if (!idle.isEmpty() && !group.lag().queues().isEmpty()) {
            add(
                    "idleMembers",
                    "It has " + Text.count(members.size(), "member") + " for "
                            + Text.count(group.lag().queues().size(), "queue") + ", so " + String.join(", ", idle)
                            + (idle.size() == 1 ? " is" : " are") + " idle.",
                    "Add queues with updateTopic -r and -w. That spreads new messages only: to spread the backlog, use relay"
                            + (isByQueue() ? ", or Ordering.KEY." : "."));
        }
    }

    /** The stack is empty for a stage, a lease and a virtual thread. */
    private void stuck(MemberInfo member, StuckHandler stuck, List<String> stack) {
        String remedy =
                " Admin.abandon ends it as a failed attempt, and a timeout on the consumer does that by itself.";
        if (!stack.isEmpty()) {
            String place = stack.stream()
                    .filter(frame -> !frame.matches("(java|jdk)\\.[^/]*/.*"))
                    .findFirst()
                    .map(frame -> " It is in " + frame.replaceFirst("^[^(]*/", "") + ".")
                    .orElse("");
            add(
                    "stuck",
                    describe(member, stuck) + place,
                    "Find what it waits for in its stack, and free that." + remedy,
                    "consumerStatus" + flag + " -s");
        } else if (hasThread(stuck)) {
            add("stuck", describe(member, stuck), "Find what it waits for, and free that." + remedy);
        } else {
            String missing = isPush(member) ? "complete the stage." : "settle the lease.";
            add("stuck", describe(member, stuck), "Find why the application does not " + missing + remedy);
        }
    }

    private void failures() {
        List<Operator.Failing> waiting = mq.admin().failing(group.name(), FAILING_READ).stream()
                .filter(one -> one.state() != MessageState.DEAD)
                .toList();
        // A dead letter that was redriven has no attempts, and is no fault until it fails again.
        List<Operator.Failing> retrying =
                waiting.stream().filter(one -> one.attempts() > 0).toList();
        int redriven = waiting.size() - retrying.size();
        GroupLag lag = group.lag();
        retrying.stream()
                .sorted(Comparator.comparingInt(one -> -one.attempts()))
                .limit(SHOWN)
                .forEach(one -> {
                    StoredMessage message = one.message();
                    String effect = switch (group.info().ordering()) {
                        case QUEUE -> " It holds up the rest of " + message.queue() + ".";
                        case KEY -> message.key() == null ? "" : " Later messages with its key wait for it.";
                        case NONE -> "";
                    };
                    Instant next = one.retryAt();
                    String when = next == null || !next.isAfter(call.now())
                            ? ""
                            : " The next try is in " + Text.duration(Duration.between(call.now(), next)) + ".";
                    add(
                            "failing",
                            subject(message) + " has failed " + Text.count(one.attempts(), "time") + ": "
                                    + Text.sentence(one.cause()) + effect + when,
                            "Look at the message and mend the handler. Or switch retries off, so that failures become dead letters and the rest can flow.",
                            "queryMsgById -i " + message.id(),
                            "updateSubGroup" + flag + " -q 0");
                });
        long more = Math.max(lag.retrying(), waiting.size()) - redriven - Math.min(SHOWN, retrying.size());
        if (more > 0) {
            add(
                    "failing",
                    Text.count(more, "more message") + (more == 1 ? " waits" : " wait") + " for a retry.",
                    "Look for one cause, such as a service that is down.");
        }
        if (!group.info().retriesEnabled() && lag.dead() > 0) {
            add(
                    "retriesOff",
                    "Its retries are off, so each failure becomes a dead letter at once.",
                    "Switch them on once the cause is gone.",
                    "updateSubGroup" + flag + " -q 1");
        }
        if (lag.dead() > 0) {
            String first = mq.admin().deadLetters(group.name(), 1).stream()
                    .map(letter -> " " + subject(letter.message()) + " failed " + Text.count(letter.attempts(), "time")
                            + ": " + Text.sentence(letter.cause()))
                    .findAny()
                    .orElse("");
            add(
                    "deadLetters",
                    "It has " + Text.count(lag.dead(), "dead letter")
                            + (lag.parked() > 0
                                    ? ", and " + Text.count(lag.parked(), "message") + " parked behind failed keys."
                                    : ".")
                            + first,
                    "Look at them, and then redrive or discard them.",
                    "deadLetters" + flag);
        }
    }

    /** Explains a backlog that nothing blocks. */
    private void pace(double outRate) {
        double inRate = Traffic.inRate(mq, topics(), call.now());
        long backlog = group.lag().backlog();
        if (outRate > 0 && backlog <= outRate) {
            return;
        }
        String rates =
                String.format(Locale.ROOT, "Each second it handles %,.1f messages, and %,.1f arrive.", outRate, inRate);
        QueueLag worst = Collections.max(group.lag().queues(), Comparator.comparingLong(QueueLag::backlog));
        if (outRate == 0) {
            add(
                    "stalled",
                    "It finished no message in the last second. A handler call or its stage is slow, a receiver is not receiving or settling, or a pull consumer is not polling or committing.",
                    "See what the application's threads are doing.",
                    "consumerStatus" + flag + " -s");
        } else if (outRate > inRate) {
            add(
                    "catchingUp",
                    "Nothing blocks it. " + rates,
                    "Wait about " + Text.duration(Duration.ofSeconds((long) Math.ceil(backlog / (outRate - inRate))))
                            + ".");
        } else if (group.lag().queues().size() > 1 && worst.backlog() > 0.8 * backlog && isByQueue()) {
            add(
                    "hotQueue",
                    "Most of the backlog is in " + worst.queue() + ", which one handler works through. " + rates,
                    "Use Ordering.KEY, or spread the keys more evenly.");
        } else {
            add(
                    "slow",
                    "Nothing blocks it, but it is too slow. " + rates,
                    switch (group.info().ordering()) {
                        case QUEUE -> "Raise its concurrency, add members and queues, or use Ordering.KEY.";
                        case KEY -> "Raise its concurrency, or spread the messages over more keys.";
                        case NONE -> "Raise its concurrency.";
                    });
        }
    }

    private boolean isByQueue() {
        return group.info().ordering() == Ordering.QUEUE;
    }

    private List<TopicInfo> topics() {
        return mq.admin().topics().stream()
                .filter(topic -> group.info().subscription().containsKey(topic.name())
                        || !group.queuesOf(topic.name()).isEmpty())
                .toList();
    }

    private void add(String kind, String problem, String advice, String... commands) {
        findings.add(new Finding(
                kind, problem, advice, Stream.of(commands).map(call::suggest).toList()));
    }

    static String describe(MemberInfo member, StuckHandler stuck) {
        String where = " on " + stuck.queue() + "@" + stuck.offset() + " for " + Text.duration(stuck.running());
        if (hasThread(stuck)) {
            return "A handler of " + member.id() + " has been stuck" + where + ", on thread " + stuck.thread() + ".";
        }
        return isPush(member)
                ? "A handler of " + member.id() + " has been stuck" + where + ": its stage has not completed."
                : "The receiver " + member.id() + " has held a lease" + where + ".";
    }

    private static boolean hasThread(StuckHandler stuck) {
        return !stuck.thread().startsWith("(none");
    }

    private static boolean isPush(MemberInfo member) {
        return member.concurrency() > 0;
    }

    private static String subject(StoredMessage message) {
        String key = message.key();
        return (key == null ? "The message" : "The key " + Checks.quote(key)) + " at " + message.queue() + "@"
                + message.offset();
    }
}
