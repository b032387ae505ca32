package io.pocketmq.internal.cli.groups;

import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.Times;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.message.MessageQueue;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Moves groups, and their backlogs. */
public final class OffsetCommands {
    private OffsetCommands() {}

    /** Whether a group may skip messages. */
    static final class Force {
        @Option(
                names = {"-f", "--force"},
                arity = "0..1",
                paramLabel = "<bool>",
                description = "false only moves the group back. The default is true.")
        private @Nullable Boolean given;

        boolean forwardsToo() {
            return given == null || given;
        }
    }

    @Command(
            description = {
                "Move a group to a time or an offset.",
                "Running members follow at once. What a running handler then acknowledges is ignored."
            })
    @Ignores({"-b --broker", "-c --cplus --cluster"})
    static int resetOffsetByTime(
            @Mixin Options.Group group,
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-s", "--timestamp"},
                            paramLabel = "<time>",
                            description = "Move to the first message stored at or after this.")
                    @Nullable
                    String typed,
            @Mixin Force force,
            @Option(
                            names = {"-q", "--queue"},
                            paramLabel = "<id>",
                            converter = Options.NotNegative.class,
                            description = "Only this queue.")
                    @Nullable
                    Integer queue,
            @Option(
                            names = {"-o", "--offset"},
                            paramLabel = "<n>",
                            converter = Options.Offset.class,
                            description = "With -q: move to this offset, whatever the time.")
                    @Nullable
                    Long offset,
            @Mixin ChangeOptions call) {
        if (offset != null && queue == null) {
            throw new UsageException("-o needs -q, the queue that the offset is in");
        } else if (typed == null && offset == null) {
            throw new UsageException("Say where to: -s <time>, or -q <queue> -o <offset>");
        }
        Instant time = typed == null ? Instant.MIN : call.parseTime(typed);
        boolean forwardsToo = force.forwardsToo();
        return call.apply((mq, report) -> {
            report.field("Target", offset != null ? "offset " + offset : Times.describe(time, call.terminal.zone()));
            if (queue == null) {
                moveAll(mq, report, group.name, topic.name, StartPosition.at(time), forwardsToo);
                return;
            }
            MessageQueue one = new MessageQueue(topic.name, queue);
            long target = offset != null ? offset : mq.store().offsetAt(one, time);
            move(mq, report, group.name, () -> {
                long current = mq.offsets()
                        .committed(group.name, one)
                        .orElse(mq.store().minOffset(one));
                if (!forwardsToo && target >= current) {
                    return Map.of(one, current);
                }
                mq.admin().resetOffset(group.name, one, target);
                return Map.of(one, target);
            });
        });
    }

    @Command(description = "Move a group past its backlog in a topic.")
    @Ignores(Ignores.CLUSTER)
    static int skipAccumulatedMessage(
            @Mixin Options.Group group, @Mixin Options.Topic topic, @Mixin Force force, @Mixin ChangeOptions call) {
        return call.apply((mq, report) ->
                moveAll(mq, report, group.name, topic.name, StartPosition.latest(), force.forwardsToo()));
    }

    private static void moveAll(
            OpenStore mq, Report report, String group, String topic, StartPosition position, boolean forwardsToo) {
        move(
                mq,
                report,
                group,
                () -> forwardsToo
                        ? mq.admin().resetOffsets(group, topic, position)
                        : mq.admin().rewindOffsets(group, topic, position));
    }

    private static void move(OpenStore mq, Report report, String group, Supplier<Map<MessageQueue, Long>> reset) {
        GroupLag before = mq.admin().lag(group);
        Map<MessageQueue, Long> old =
                before.queues().stream().collect(Collectors.toMap(QueueLag::queue, QueueLag::committed));
        Report.Table table = report.table("queues", "brokerName", "queueId=queue", "offset", "previousOffset");
        long again = 0;
        long skipped = 0;
        for (Map.Entry<MessageQueue, Long> moved : new TreeMap<>(reset.get()).entrySet()) {
            Long from = old.get(moved.getKey());
            table.row(mq.name(), moved.getKey().id(), moved.getValue(), from);
            long step = from == null ? 0 : moved.getValue() - from;
            again += Math.max(0, -step);
            skipped += Math.max(0, step);
        }
        report.field("To Replay", again);
        report.field("Skipped", skipped);
        report.field(
                "Dead Letters Dropped",
                Math.max(0, before.dead() - mq.admin().lag(group).dead()));
    }

    @Command(description = "Copy a group's offsets in a topic to another.")
    @Ignores("-o --offline")
    static int cloneGroupOffset(
            @Option(
                            names = {"-s", "--srcGroup"},
                            required = true,
                            paramLabel = "<group>",
                            description = "The group to copy from.")
                    String source,
            @Option(
                            names = {"-d", "--destGroup"},
                            required = true,
                            paramLabel = "<group>",
                            description = "The group to copy to. It is created if need be.")
                    String target,
            @Mixin Options.Topic topic,
            @Mixin ChangeOptions call) {
        return call.apply((mq, report) -> {
            mq.admin().cloneOffsets(source, target, topic.name);
            report.say(
                    "clone group offset success: " + target + " is now where " + source + " is in " + topic.name + ".");
        });
    }

    @Command(
            description = {
                "Move a stopped group's backlog to a wider topic.",
                "Keys keep their order and messages their ids. If it is cut short, run it again."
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
        return call.apply((mq, report) -> {
            long moved = mq.admin().relay(group.name, topic.name, target);
            report.data("relayed", moved);
            report.say("Relayed " + Text.count(moved, "message") + " of " + group.name + " from " + topic.name + " to "
                    + target + ".");
        });
    }
}
