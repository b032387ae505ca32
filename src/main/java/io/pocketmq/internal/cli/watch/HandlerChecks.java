package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.MessageState;
import io.pocketmq.admin.StuckHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.groups.UnblockCommands;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.delivery.Supervision;
import io.pocketmq.internal.remote.Host;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Finds the handler calls of a group that are stuck or have failed. */
final class HandlerChecks {
    private static final int FAILING_READ = 200;
    private static final int SHOWN = 3;

    private HandlerChecks() {}

    static List<Finding> ofStuckCalls(Patient group) {
        long count = group.sample().stuck();
        Map<String, List<String>> stacks = count == 0
                ? Map.of()
                : group.mq().host().<Map<String, List<String>>>map(Host::stacks).orElse(Map.of());
        List<Finding> findings = group.info().members().stream()
                .flatMap(member -> member.stuck().stream()
                        .map(call -> stuck(group, member, call, stacks.getOrDefault(call.thread(), List.of()))))
                .limit(SHOWN)
                .collect(Collectors.toCollection(ArrayList::new));
        if (count > SHOWN) {
            findings.add(Finding.fault(
                    "stuck",
                    Text.count(count - SHOWN, "more call") + (count - SHOWN == 1 ? " is" : " are") + " stuck.",
                    "Look for one cause, such as a service that does not answer.",
                    group.command("consumerStatus", "-s")));
        }
        return findings;
    }

    /** The stack is empty for a stage, a lease and a virtual thread. */
    private static Finding stuck(Patient group, MemberInfo member, StuckHandler stuck, List<String> stack) {
        String remedy = " Or abandon the call, which counts as a failed attempt and drops nothing.";
        String abandon = UnblockCommands.line("abandon", group.name(), stuck.queue(), stuck.offset());
        if (!stack.isEmpty()) {
            String place = stack.stream()
                    .filter(frame -> !frame.matches("(java|jdk)\\.[^/]*/.*"))
                    .findFirst()
                    .map(frame -> " It is in " + frame.replaceFirst("^[^(]*/", "") + ".")
                    .orElse("");
            return Finding.fault(
                    "stuck",
                    describe(member, stuck) + place,
                    "Find what it waits for in its stack, and free that." + remedy,
                    group.command("consumerStatus", "-s"),
                    abandon);
        }
        String search = Supervision.isOnThread(stuck)
                ? "Find what it waits for, and free that."
                : "Find why the application does not "
                        + (member.concurrency() > 0 ? "complete the stage." : "settle the lease.");
        return Finding.fault("stuck", describe(member, stuck), search + remedy, abandon);
    }

    static String describe(MemberInfo member, StuckHandler stuck) {
        String where = " on " + stuck.queue() + "@" + stuck.offset() + " for " + Text.duration(stuck.running());
        if (Supervision.isOnThread(stuck)) {
            return "A handler of " + member.id() + " has been stuck" + where + ", on thread " + stuck.thread() + ".";
        }
        return member.concurrency() > 0
                ? "A handler of " + member.id() + " has been stuck" + where + ": its stage has not completed."
                : "The receiver " + member.id() + " has held a lease" + where + ".";
    }

    static List<Finding> ofRetries(Patient group, Instant now) {
        List<Operator.Failing> waiting = group.mq().admin().failing(group.name(), FAILING_READ).stream()
                .filter(one -> one.state() != MessageState.DEAD)
                .toList();
        // A dead letter that was redriven has no attempts, and is no fault until it fails again.
        List<Operator.Failing> retrying =
                waiting.stream().filter(one -> one.attempts() > 0).toList();
        List<Finding> findings = retrying.stream()
                .sorted(Comparator.comparingInt(one -> -one.attempts()))
                .limit(SHOWN)
                .map(one -> failing(group, one, now))
                .collect(Collectors.toCollection(ArrayList::new));
        long more =
                Math.max(group.lag().retrying(), waiting.size()) - (waiting.size() - retrying.size()) - findings.size();
        if (more > 0) {
            String problem = Text.count(more, findings.isEmpty() ? "message" : "more message")
                    + (more == 1 ? " waits" : " wait") + " for a retry.";
            String advice = "Look for one cause, such as a service that is down.";
            findings.add(
                    group.info().retriesEnabled() && !group.ofClients()
                            ? Finding.fault(
                                    "failing",
                                    problem,
                                    advice + " With retries off, failures become dead letters at once.",
                                    group.command("updateSubGroup", "-q 0"))
                            : Finding.fault("failing", problem, advice));
        }
        return findings;
    }

    private static Finding failing(Patient group, Operator.Failing one, Instant now) {
        StoredMessage message = one.message();
        String effect = switch (group.info().ordering()) {
            case QUEUE -> " It holds up the rest of " + message.queue() + ".";
            case KEY -> message.key() == null ? "" : " Later messages with its key wait for it.";
            case NONE -> "";
        };
        Instant next = one.retryAt();
        String when = next == null || !next.isAfter(now)
                ? ""
                : " The next try is in " + Text.duration(Duration.between(now, next)) + ".";
        return Finding.fault(
                "failing",
                subject(message) + " has failed " + Text.count(one.attempts(), "time") + ": "
                        + Text.sentence(one.cause()) + effect + when,
                "Look at the message and mend the handler. Or make it a dead letter, which keeps it"
                        + (group.info().ordering() == Ordering.QUEUE
                                ? " and lets the other keys flow."
                                : " and ends its retries."),
                "queryMsgById -i " + message.id(),
                UnblockCommands.line("deadLetter", group.name(), message.queue(), message.offset()));
    }

    static List<Finding> ofDeadLetters(Patient group) {
        List<Finding> findings = new ArrayList<>();
        GroupLag lag = group.lag();
        if (!group.info().retriesEnabled()) {
            findings.add(Finding.fault(
                    "retriesOff",
                    "Its retries are off, so each failure becomes a dead letter at once.",
                    "Switch them on once the cause is gone.",
                    group.command("updateSubGroup", "-q 1")));
        }
        if (lag.dead() > 0) {
            findings.add(Finding.fault(
                    "deadLetters",
                    "It has " + Text.count(lag.dead(), "dead letter")
                            + (lag.parked() > 0
                                    ? ", and " + Text.count(lag.parked(), "message") + " parked behind failed keys."
                                    : ".")
                            + causes(
                                    group.mq()
                                            .admin()
                                            .deadLettersAfter(group.name(), 0)
                                            .letters(),
                                    lag.dead()),
                    "Look at them. Redrive them once the handler is mended, or discard them.",
                    group.command("deadLetters", ""),
                    group.command("redrive", "--all --dry-run"),
                    group.command("discard", "--all --dry-run")));
        }
        return findings;
    }

    /** Causes that differ only in their numbers and ids count as one. */
    private static String causes(List<Operator.Failing> letters, long total) {
        if (letters.isEmpty()) {
            // They were redriven or discarded after they were counted.
            return "";
        } else if (letters.size() == 1) {
            Operator.Failing only = letters.get(0);
            return " " + subject(only.message()) + " failed " + Text.count(only.attempts(), "time") + ": "
                    + Text.sentence(only.cause());
        }
        Collection<List<Operator.Failing>> byCause = letters.stream()
                .collect(Collectors.groupingBy(
                        letter -> Text.sentence(letter.cause()).replaceAll("[\\p{XDigit}-]{8,}|\\d+", "0"),
                        LinkedHashMap::new,
                        Collectors.toList()))
                .values();
        return (letters.size() < total ? " Of the oldest " + letters.size() + ":" : "")
                + byCause.stream()
                        .sorted(Comparator.comparingInt(same -> -same.size()))
                        .limit(SHOWN)
                        .map(same -> " " + same.size() + (same.size() == 1 ? " with: " : " like this: ")
                                + Text.sentence(same.get(0).cause()))
                        .collect(Collectors.joining())
                + (byCause.size() > SHOWN ? " And " + Text.count(byCause.size() - SHOWN, "other cause") + "." : "");
    }

    private static String subject(StoredMessage message) {
        String key = message.key();
        return (key == null ? "The message" : "The key " + Checks.quote(key)) + " at " + message.queue() + "@"
                + message.offset();
    }
}
