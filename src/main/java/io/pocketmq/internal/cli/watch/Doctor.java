package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.store.Retention;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Says in plain words why groups are behind, and what to do about it. */
public final class Doctor {
    private Doctor() {}

    @Command(description = "Say why a group is behind, and what to do.")
    static int doctor(@Mixin Options.OnlyGroup only, @Mixin CommonOptions call) {
        int width = Math.min(
                100, call.terminal.screen().get().map(Terminal.Size::columns).orElse(100));
        return call.read((mq, report) -> {
            Sample.Rates rates = Sample.measure(mq, only.name, call.terminal);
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
                    + status.reason()
                            .map(reason -> ": " + Text.sentence(reason))
                            .orElse("."));
            sentences.add("It takes " + Text.bytes(status.diskBytes()) + " in "
                    + Text.count(status.segments(), "segment") + ". " + Text.sentence(pinnedBy));
            List<Object> atQuota = report.list("topicsAtQuota");
            for (TopicInfo topic : mq.admin().topics()) {
                describeQuota(mq, topic).ifPresent(sentence -> {
                    atQuota.add(topic.name());
                    sentences.add(sentence);
                });
            }
            List<Operator.ClockStep> steps = mq.admin().clockSteps();
            if (!steps.isEmpty()) {
                Operator.ClockStep last = steps.get(steps.size() - 1);
                report.data("clockSteppedFrom", last.from());
                report.data("clockSteppedTo", last.to());
                sentences.add(describe(last));
            }
            if (!mq.isLive()) {
                sentences.add(mq.whyNotLive());
            }
            sentences.forEach(
                    sentence -> Text.wrap("", Text.escape(sentence), width).forEach(report::line));
            rates.groups().stream()
                    .sorted(Comparator.comparingLong(group -> -group.lag().total()))
                    .forEach(group ->
                            write(group, Diagnosis.of(mq, call, group, rates), report.section("groups"), width));
        });
    }

    /** Describes a topic that is at its quota, or within the eighth of it that a trim and a large message can leave. */
    private static Optional<String> describeQuota(OpenStore mq, TopicInfo topic) {
        Retention own = topic.retention()
                .filter(retention -> retention.maxBytes().isPresent())
                .orElse(null);
        long bytes = own == null ? 0 : mq.admin().topicBytes(topic.name());
        if (own == null || bytes < own.maxBytes().getAsLong() / 8 * 7) {
            return Optional.empty();
        }
        return Optional.of("Topic " + topic.name() + " takes " + Text.bytes(bytes) + " of its quota of "
                + Text.bytes(own.maxBytes().getAsLong()) + ". Its finished messages make room first, and after that "
                + (own.whenFull() == Retention.WhenFull.REJECT
                        ? "sends to it are refused."
                        : "its oldest are dropped unread."));
    }

    private static void write(Sample.Group group, List<Diagnosis.Finding> findings, Report report, int width) {
        GroupLag lag = group.lag();
        report.data("group", group.name());
        report.data("lag", lag.total());
        report.data("backlog", lag.backlog());
        String state = lag.backlog() > 0
                ? " is " + Text.count(lag.backlog(), "message") + " behind; the oldest has waited "
                        + Text.duration(Lags.oldest(lag.queues())) + "."
                : findings.isEmpty() ? " is up to date." : " has no backlog in its queues.";
        Text.wrap("", group.name() + state, width).forEach(report::line);
        List<Object> list = report.list("findings");
        for (Diagnosis.Finding finding : findings) {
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

    private static String describe(Operator.ClockStep step) {
        String times = " from " + step.from() + " to " + step.to();
        return step.to().isBefore(step.from())
                ? "Its clock once stepped back" + times + ". Messages from before then count as no later than that."
                : "Its clock had fallen behind, and returned" + times
                        + ". Messages from in between count as stored at the return.";
    }
}
