package io.pocketmq.internal.cli.groups;

import io.pocketmq.admin.StuckHandler;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.text.Report;
import java.util.List;
import java.util.Set;
import java.util.function.ToLongFunction;

/** Checks a move of a group in one topic before it is made, and reports it afterwards. */
final class Moves {
    private final OpenStore mq;
    private final ChangeOptions call;
    private final Report report;
    private final String group;
    private final String topic;
    private final boolean attaches;
    private final List<StuckHandler> stuck;

    /** Refuses a topic that the group does not subscribe to, unless that is allowed. */
    Moves(OpenStore mq, ChangeOptions call, Report report, String group, String topic, boolean mayAttach) {
        this.mq = mq;
        this.call = call;
        this.report = report;
        this.group = group;
        this.topic = topic;
        Set<String> subscribed =
                mq.findGroup(group).map(info -> info.subscription().keySet()).orElse(Set.of());
        this.attaches = !mq.admin().groupsOf(topic).contains(group);
        if (attaches && !mayAttach && !subscribed.isEmpty()) {
            throw new IllegalArgumentException("The group " + group + " subscribes to " + String.join(", ", subscribed)
                    + ", and not to " + topic
                    + ". Moving it there would keep that topic's messages for it, although nothing"
                    + " reads them. If it is about to subscribe, add --attach");
        }
        this.stuck = stuckCalls();
    }

    private List<StuckHandler> stuckCalls() {
        return call.liveGroup(mq, group).stream()
                .flatMap(info -> info.members().stream())
                .flatMap(member -> member.stuck().stream())
                .filter(one -> one.queue().topic().equals(topic))
                .toList();
    }

    /** Refuses to skip while a call is stuck, since that would not free the call. A dry run only warns. */
    Moves checkNotStuck(boolean skipsAnyway) {
        if (!stuck.isEmpty() && !skipsAnyway && !call.dryRun) {
            throw new IllegalStateException(
                    stuckWarning() + " (nothing was skipped: to skip all the same, add --despiteStuck)");
        } else if (!stuck.isEmpty() && !skipsAnyway) {
            report.say("While a handler is stuck, this would be refused without --despiteStuck.");
        }
        return this;
    }

    private String stuckWarning() {
        StuckHandler first = stuck.get(0);
        return "A handler of " + group + " is stuck on " + first.queue() + "@" + first.offset()
                + ". Skipping drops messages, and does not end that call. To end it and drop nothing, run: "
                + call.suggest(UnblockCommands.line("abandon", group, first.queue(), first.offset()));
    }

    void report(List<Operator.Move> moves) {
        ToLongFunction<ToLongFunction<Operator.Move>> sum =
                count -> moves.stream().mapToLong(count).sum();
        long unread = sum.applyAsLong(Operator.Move::unread);
        long retrying = sum.applyAsLong(Operator.Move::retrying);
        long parked = sum.applyAsLong(Operator.Move::parked);
        long dead = sum.applyAsLong(Operator.Move::dead);
        if (!stuck.isEmpty() && unread + retrying + parked > 0) {
            report.say(stuckWarning());
        }
        Report.Table table = report.table("queues", "brokerName", "queueId=queue", "offset", "previousOffset");
        moves.forEach(move -> table.row(mq.name(), move.queue().id(), move.offset(), move.previous()));
        report.field("To Replay", sum.applyAsLong(Operator.Move::again));
        report.field("Skipped", unread + retrying + parked);
        report.field("Dead Letters Dropped", dead);
        if (attaches) {
            report.say("From now on the messages of " + topic + " are kept for " + group + ". detachGroup ends that.");
        }
        report.dropped("unread", unread, "unread message", "");
        report.dropped("retrying", retrying, "retrying message", "");
        report.dropped("parked", parked, "parked message", "");
        report.dropped("dead", dead, "dead letter", " (to be delivered again)");
    }
}
