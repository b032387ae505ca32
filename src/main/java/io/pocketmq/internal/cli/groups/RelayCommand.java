package io.pocketmq.internal.cli.groups;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.Losses;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.disk.MissingFileException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Moves a group's backlog to another topic, and says what is left to do. */
public final class RelayCommand {
    private final OpenStore mq;
    private final Report report;
    private final String group;
    private final String source;
    private final String target;

    private RelayCommand(OpenStore mq, Report report, String group, String source, String target) {
        this.mq = mq;
        this.report = report;
        this.group = group;
        this.source = source;
        this.target = target;
    }

    @Command(
            description = {
                "Move a group's backlog to a wider topic.",
                "The group must be stopped, or switched off with updateSubGroup -s false. Keys keep their order and messages their ids. If it is cut short, run it again."
            })
    static int relay(
            @Mixin Options.Group group,
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-d", "--destTopic", "--to"},
                            required = true,
                            paramLabel = "<topic>",
                            converter = Options.TopicName.class,
                            description = "The topic to move it to.")
                    String target,
            @Mixin ChangeOptions call) {
        return call.apply((mq, report) -> Losses.watch(mq, report, () -> {
            if (mq.admin().groupSettings(group.name).consumeEnabled()) {
                call.warnOfMembers(mq, report, group.name, "they are closed, or the group is switched off");
            }
            new RelayCommand(mq, report, group.name, topic.name, target).run();
        }));
    }

    private void run() {
        long writtenBefore = written();
        long leftBefore = left();
        try {
            reportMoved(mq.admin().relay(group, source, target));
            reportNextSteps();
        } catch (MissingFileException e) {
            // The application has deleted a file under a dry run, which starts again on a new snapshot.
            throw e;
        } catch (PocketMQException | IllegalStateException e) {
            long written = written() - writtenBefore;
            long left = left();
            // Producers may have added to either count meanwhile.
            long moved = Math.min(written, leftBefore - left);
            if (moved <= 0) {
                throw e;
            }
            reportMoved(moved);
            reportStop(e, left);
        }
        warnOfOtherGroups();
    }

    private long written() {
        return mq.queues(target).stream().mapToLong(mq.store()::maxOffset).sum();
    }

    private long left() {
        return mq.lag(group, source).stream()
                .mapToLong(queue -> queue.backlog() + queue.retrying() + queue.parked())
                .sum();
    }

    private void reportMoved(long moved) {
        report.data("relayed", moved);
        report.say(
                "Relayed " + Text.count(moved, "message") + " of " + group + " from " + source + " to " + target + ".");
    }

    private void reportStop(RuntimeException cause, long left) {
        report.data("left", left);
        report.say("The relay stopped part of the way, with " + Text.count(left, "message") + " left: "
                + Text.sentence(String.valueOf(cause.getMessage())));
        report.say("Remove that cause, and run it again. Until it has finished, keep " + group
                + " stopped and leave its subscription as it is: without " + source
                + " it would miss the rest, and with both topics it would get keys out of order.");
        report.fail();
    }

    private void reportNextSteps() {
        report.say((mq.admin().groupsOf(target).contains(group)
                        ? "Send to "
                        : "Now subscribe " + group + " to " + target + " from the earliest message, and send to ")
                + target + " from now on: later messages to " + source + " are not moved.");
        Operator.Unqueued waiting = mq.admin().unqueued(source);
        if (waiting.scheduled() + waiting.prepared() > 0) {
            report.say("The relay left "
                    + Text.count(waiting.scheduled() + waiting.prepared(), "scheduled or prepared message")
                    + ", which will enter " + source + ". To get those, " + group
                    + " must subscribe to that topic too.");
        }
    }

    private void warnOfOtherGroups() {
        List<String> others = mq.admin().groupsOf(target).stream()
                .filter(other -> !other.equals(group))
                .filter(mq.admin().groupsOf(source)::contains)
                .toList();
        if (!others.isEmpty()) {
            report.say("These groups consume both topics, and so get the relayed messages twice: "
                    + String.join(", ", others) + ".");
        }
    }
}
