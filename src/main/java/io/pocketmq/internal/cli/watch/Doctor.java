package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.Health;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.cli.text.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Says in plain words what is wrong with a store and its groups, what to do about it, and what it did not check. */
public final class Doctor {
    /** The files of a stopped store up to this size are read for damage without being asked. */
    private static final long VERIFIED_BYTES = 1 << 30;

    private static final long LARGE_BYTES = 1 << 30;

    private final OpenStore mq;
    private final CommonOptions call;
    private final int width;
    private int faults;

    private Doctor(OpenStore mq, CommonOptions call) {
        this.mq = mq;
        this.call = call;
        this.width = Math.min(
                100, call.terminal.screen().get().map(Terminal.Size::columns).orElse(100));
    }

    @Command(description = "Say why a group is behind, and what to do.")
    static int doctor(
            @Mixin Options.OnlyGroup only,
            @Option(names = "--check", description = "Exit with 1 if there is a fault, for monitoring.") boolean check,
            @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            Doctor doctor = new Doctor(mq, call);
            doctor.examine(only.name, report);
            if (check && doctor.faults > 0) {
                report.fail();
            }
        });
    }

    private void examine(@Nullable String only, Report report) {
        mq.admin().watchHandlerSends();
        Sample.Rates rates = Sample.measure(mq, only, call.terminal);
        List<Operator.HandlerSend> sends = mq.admin().handlerSends();
        List<String> unchecked = new ArrayList<>();
        examineStore(report, unchecked);
        report.list("groups");
        rates.groups().stream()
                .sorted(Comparator.comparingLong(group -> -group.lag().total()))
                .forEach(group -> examineGroup(Patient.of(mq, group), rates, sends, report.section("groups")));
        if (!mq.isLive()) {
            unchecked.add("members, stuck handlers and rates, which only a running application shows");
        }
        if (only != null) {
            unchecked.add("the other groups");
        }
        report.data("faults", faults);
        report.data("notChecked", unchecked);
        report.line("");
        write(
                report,
                "",
                (faults == 0 ? "No fault found." : Text.count(faults, "fault") + " found.")
                        + (unchecked.isEmpty() ? "" : " Not checked: " + String.join("; ", unchecked) + "."));
    }

    private void examineStore(Report report, List<String> unchecked) {
        StoreStatus status = mq.admin().status();
        List<Finding> findings = new ArrayList<>(StoreChecks.ofHealth(status));
        Health health = status.health();
        if (mq.isLive() || !mq.admin().recovery().cleanStop() || status.diskBytes() > VERIFIED_BYTES) {
            unchecked.add("the files, for damage (run verify)");
        } else if (health != Health.DAMAGED) {
            List<String> problems = mq.admin().verify().problems();
            if (!problems.isEmpty()) {
                health = Health.DAMAGED;
                findings.add(StoreChecks.damaged("The store is damaged: " + Text.sentence(problems.get(0))));
            }
        }
        List<TopicInfo> topics = mq.admin().topics();
        List<Object> atQuota = report.list("topicsAtQuota");
        for (TopicInfo topic : topics) {
            List<Finding> ofTopic = StoreChecks.ofTopic(mq, topic);
            findings.addAll(ofTopic);
            ofTopic.stream()
                    .filter(finding -> finding.kind().equals("atQuota"))
                    .forEach(finding -> atQuota.add(topic.name()));
        }
        findings.addAll(StoreChecks.ofUnreadTopics(mq, topics));
        List<Operator.ClockStep> steps = mq.admin().clockSteps();
        findings.addAll(StoreChecks.ofClock(steps));
        if (!steps.isEmpty()) {
            report.data("clockSteppedFrom", steps.get(steps.size() - 1).from());
            report.data("clockSteppedTo", steps.get(steps.size() - 1).to());
        }
        String pinnedBy = mq.admin().pinnedBy();
        report.data("health", health);
        report.data("healthReason", status.reason().orElse(null));
        report.data("live", mq.isLive());
        report.data("diskBytes", status.diskBytes());
        report.data("pinnedBy", pinnedBy);
        write(
                report,
                "",
                (findings.stream().anyMatch(Finding::isFault) ? "The store needs attention." : "The store is healthy.")
                        + " It takes " + Text.bytes(status.diskBytes()) + " in "
                        + Text.count(status.segments(), "segment") + "."
                        + (isLarge(status) ? " " + Text.sentence(pinnedBy) : ""));
        if (!mq.isLive()) {
            write(report, "", mq.whyNotLive());
        }
        write(report, findings);
    }

    /** Advice on how to free space would mislead while the store has plenty. */
    private boolean isLarge(StoreStatus status) {
        return status.health() == Health.FULL
                || status.diskBytes()
                        > Math.min(
                                LARGE_BYTES, mq.admin().retention().maxBytes().orElse(Long.MAX_VALUE) / 2);
    }

    private void examineGroup(Patient group, Sample.Rates rates, List<Operator.HandlerSend> sends, Report report) {
        List<Finding> findings = new ArrayList<>(SetupChecks.ofSwitches(group));
        boolean stopped = !findings.isEmpty();
        findings.addAll(HandlerChecks.ofStuckCalls(group));
        findings.addAll(HandlerChecks.ofRetries(group, call.now()));
        if (mq.isLive() && !stopped) {
            PaceChecks pace =
                    new PaceChecks(group, Objects.requireNonNullElse(rates.out(group.sample()), 0.0), call.now());
            Optional<Finding> loop = PaceChecks.ofLoop(group, sends);
            if (!findings.isEmpty()) {
                // Under KEY, a call that is stuck or fails holds up only its own key.
                pace.hotKey()
                        .filter(hot -> group.info().ordering() == Ordering.KEY)
                        .ifPresent(findings::add);
            } else if (loop.filter(Finding::isFault).isEmpty()) {
                pace.pace().ifPresent(findings::add);
            }
            loop.ifPresent(findings::add);
        }
        findings.addAll(HandlerChecks.ofDeadLetters(group));
        findings.addAll(SetupChecks.ofSubscription(group));

        GroupLag lag = group.lag();
        report.data("group", group.name());
        report.data("lag", lag.total());
        report.data("backlog", lag.backlog());
        write(
                report,
                "",
                group.name()
                        + (lag.backlog() > 0
                                ? " is " + Text.count(lag.backlog(), "message") + " behind; the oldest has waited "
                                        + Text.duration(Lags.oldest(lag.queues())) + "."
                                : findings.stream()
                                                .allMatch(finding ->
                                                        finding.advice().isEmpty())
                                        ? " is up to date."
                                        : " has no backlog in its queues."));
        Optional.ofNullable(group.backlog()).ifPresent(sample -> writeSample(report, sample));
        write(report, findings);
    }

    private void writeSample(Report report, Operator.Profile sample) {
        Function<List<Operator.Count>, Map<String, Integer>> byName = counts -> counts.stream()
                .collect(Collectors.toMap(
                        Operator.Count::name, Operator.Count::count, Integer::sum, LinkedHashMap::new));
        report.data("sampled", sample.passed());
        report.data("topKeys", byName.apply(sample.keys()));
        report.data("topTags", byName.apply(sample.tags()));
        List<Operator.Count> keys = sample.keys().stream()
                .filter(key -> key.count() > 1 && key.count() * 100 >= sample.passed())
                .toList();
        if (sample.passed() > 1) {
            write(
                    report,
                    "  ",
                    "In a sample of " + Text.count(sample.passed(), "message") + ": "
                            + (keys.isEmpty()
                                    ? "no key stands out"
                                    : "top keys " + SetupChecks.shares(keys, sample.passed()))
                            + (sample.tags().isEmpty()
                                    ? ""
                                    : "; top tags " + SetupChecks.shares(sample.tags(), sample.passed()))
                            + ".");
        }
    }

    private void write(Report report, List<Finding> findings) {
        List<Object> list = report.list("findings");
        for (Finding finding : findings) {
            List<String> commands =
                    finding.commands().stream().map(call::suggest).toList();
            faults += finding.isFault() ? 1 : 0;
            list.add(new TreeMap<>(Map.of(
                    "kind",
                    finding.kind(),
                    "fault",
                    finding.isFault(),
                    "problem",
                    finding.problem(),
                    "advice",
                    finding.advice(),
                    "commands",
                    commands)));
            write(report, finding.isFault() ? "  * " : "  - ", finding.problem());
            if (!finding.advice().isEmpty()) {
                write(report, "    Fix: ", finding.advice());
            }
            commands.forEach(command -> report.line("      " + command));
        }
    }

    private void write(Report report, String prefix, String text) {
        Text.wrap(prefix, Text.escape(text), width).forEach(report::line);
    }
}
