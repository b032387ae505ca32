package io.pocketmq.cli;

import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.MessageState;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.admin.StuckHandler;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.payload.Limits;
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
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Says in plain words why groups are behind, and what to do about it. */
final class Doctor {
    private static final int FAILING_READ = 200;
    private static final int SHOWN = 3;

    /** The kinds of finding that do not explain a backlog in the queues. */
    private static final Set<String> HARMLESS = Set.of("deadLetters", "retriesOff", "idleMembers");

    /** One cause. The kind is a stable word for scripts. */
    private record Finding(String kind, String problem, String advice, List<String> commands) {}

    private final Connection mq;
    private final Call call;
    private final Sample.Group group;
    private final String flag;
    private final List<Finding> findings = new ArrayList<>();

    private Doctor(Connection mq, Call call, Sample.Group group) {
        this.mq = mq;
        this.call = call;
        this.group = group;
        this.flag = " -g " + Text.shellWord(group.name());
    }

    @Command(description = "Say why a group is behind, and what to do.")
    static int doctor(
            @Option(
                            names = {"-g", "--group", "--groupName"},
                            paramLabel = "<group>",
                            description = "Only this group.")
                    @Nullable
                    String only,
            @Mixin Call call) {
        int width = Math.min(
                100, call.terminal.screen().get().map(Terminal.Size::columns).orElse(100));
        return call.read((mq, report) -> {
            Sample.Rates rates = Sample.measure(mq, only, call.terminal);
            StoreStatus status = mq.admin().status();
            String pinnedBy = mq.admin().pinnedBy();
            report.data("health", status.health());
            report.data("healthReason", status.reason().orElse(null));
            report.data("live", mq.isLive());
            report.data("diskBytes", status.diskBytes());
            report.data("pinnedBy", pinnedBy);
            report.list("groups");
            String health = switch (status.health()) {
                case HEALTHY -> "is healthy";
                case FULL -> "is full";
                case READ_ONLY -> "refuses sends until addWritePerm is run";
                case DAMAGED -> "is damaged";
                case FAILED -> "has failed, and must be opened again";
            };
            List<String> sentences = new ArrayList<>();
            sentences.add("The store " + health
                    + status.reason().map(reason -> ": " + sentence(reason)).orElse("."));
            sentences.add("It takes " + Text.bytes(status.diskBytes()) + " in "
                    + Text.count(status.segments(), "segment") + ". " + sentence(pinnedBy));
            if (!mq.isLive()) {
                sentences.add(mq.whyNotLive());
            }
            sentences.forEach(
                    sentence -> Text.wrap("", Text.escape(sentence), width).forEach(report::line));
            rates.groups().stream()
                    .sorted(Comparator.comparingLong(group -> -group.lag().total()))
                    .forEach(
                            group -> new Doctor(mq, call, group).examine(rates).write(report.section("groups"), width));
        });
    }

    private Doctor examine(Sample.Rates rates) {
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
                    "Raise maxBytes, or set whenFull to REJECT, with updateBrokerConfig.");
        }
        return this;
    }

    private void write(Report report, int width) {
        GroupLag lag = group.lag();
        report.data("group", group.name());
        report.data("lag", lag.total());
        report.data("backlog", lag.backlog());
        String state = lag.backlog() > 0
                ? " is " + Text.count(lag.backlog(), "message") + " behind; the oldest has waited "
                        + Text.duration(StatusCommands.oldest(lag.queues())) + "."
                : findings.isEmpty() ? " is up to date." : " has no backlog in its queues.";
        Text.wrap("", group.name() + state, width).forEach(report::line);
        List<Object> list = report.list("findings");
        for (Finding finding : findings) {
            list.add(new TreeMap<>(Map.of(
                    "kind",
                    finding.kind(),
                    "problem",
                    finding.problem(),
                    "advice",
                    finding.advice(),
                    "commands",
                    finding.commands())));
            Text.wrap("  * ", Text.escape(finding.problem()), width).forEach(report::line);
            Text.wrap("    Fix: ", finding.advice(), width).forEach(report::line);
            finding.commands().forEach(command -> report.line("      " + command));
        }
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
                            "The group takes no new messages: " + sentence(reason),
                            "Remove that cause, and it goes on by itself."));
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
                    String place = stacks.getOrDefault(stuck.thread(), List.of()).stream()
                            .filter(frame -> !frame.matches("(java|jdk)\\.[^/]*/.*"))
                            .findFirst()
                            .map(frame -> " It is in " + frame.replaceFirst("^[^(]*/", "") + ".")
                            .orElse("");
                    add(
                            "stuck",
                            describe(member, stuck) + place,
                            "Find what it waits for in its stack, and free that or restart.",
                            "consumerStatus" + flag + " -s");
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
                    "Add queues with updateTopic -r and -w. That spreads new messages only: to spread the backlog, use relay, or Ordering.KEY.");
        }
    }

    private void failures() {
        List<Operator.Failing> failing = mq.admin().failing(group.name(), FAILING_READ);
        List<Operator.Failing> retrying =
                failing.stream().filter(one -> one.state() != MessageState.DEAD).toList();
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
                                    + sentence(one.cause()) + effect + when,
                            "Look at the message and mend the handler. Or switch retries off, so that failures become dead letters and the rest can flow.",
                            "queryMsgById -i " + message.id(),
                            "updateSubGroup" + flag + " -q 0");
                });
        long more = Math.max(lag.retrying(), retrying.size()) - Math.min(SHOWN, retrying.size());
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
                            + ": " + sentence(letter.cause()))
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
                    "It finished no message in the last second. A handler call is slow, or a pull consumer is not polling or committing.",
                    "See where its threads are.",
                    "consumerStatus" + flag + " -s");
        } else if (outRate > inRate) {
            add(
                    "catchingUp",
                    "Nothing blocks it. " + rates,
                    "Wait about " + Text.duration(Duration.ofSeconds((long) Math.ceil(backlog / (outRate - inRate))))
                            + ".");
        } else if (group.lag().queues().size() > 1
                && worst.backlog() > 0.8 * backlog
                && group.info().ordering() == Ordering.QUEUE) {
            add(
                    "hotQueue",
                    "Most of the backlog is in " + worst.queue() + ", which one handler works through. " + rates,
                    "Use Ordering.KEY, or spread the keys more evenly.");
        } else {
            add(
                    "slow",
                    "Nothing blocks it, but it is too slow. " + rates,
                    "Raise its concurrency, add members and queues, or use Ordering.KEY.");
        }
    }

    private List<TopicInfo> topics() {
        return mq.admin().topics().stream()
                .filter(topic -> group.info().subscription().containsKey(topic.name())
                        || !group.queuesOf(topic.name()).isEmpty())
                .toList();
    }

    private void add(String kind, String problem, String advice, String... commands) {
        findings.add(new Finding(
                kind,
                problem,
                advice,
                Stream.of(commands).map(command -> "mqadmin " + command).toList()));
    }

    static String describe(MemberInfo member, StuckHandler stuck) {
        return "A handler of " + member.id() + " has been stuck on " + stuck.queue() + "@" + stuck.offset() + " for "
                + Text.duration(stuck.running()) + ", on thread " + stuck.thread() + ".";
    }

    private static String subject(StoredMessage message) {
        String key = message.key();
        return (key == null ? "The message" : "The key " + Limits.quote(key)) + " at " + message.queue() + "@"
                + message.offset();
    }

    /** Returns the first line of a text, ended by a full stop. */
    private static String sentence(String text) {
        String line = text.strip().lines().findFirst().orElse("");
        return line.endsWith(".") ? line : line + ".";
    }
}
