package io.pocketmq.internal.cli.groups;

import io.pocketmq.consumer.StartPosition;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Times;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.message.MessageQueue;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Moves groups to other offsets. */
public final class OffsetCommands {
    private OffsetCommands() {}

    /** Ways past the refusal of a move that is most often a mistake. */
    static final class Overrides {
        @Option(names = "--attach", description = "Allow a topic that the group does not subscribe to yet.")
        private boolean attach;

        @Option(names = "--despiteStuck", description = "Skip messages even while a handler is stuck.")
        private boolean despiteStuck;
    }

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
            @Mixin Overrides overrides,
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
            Moves moves = new Moves(mq, call, report, group.name, topic.name, overrides.attach);
            moves.checkNotStuck(overrides.despiteStuck
                    || !forwardsToo
                    || mq.lag(group.name, topic.name).stream()
                            .filter(lag -> queue == null || lag.queue().id() == queue)
                            .noneMatch(lag -> lag.committed()
                                    < (offset != null ? offset : mq.store().offsetAt(lag.queue(), time))));
            if (queue == null) {
                moves.report(mq.admin().move(group.name, topic.name, StartPosition.at(time), !forwardsToo));
                return;
            }
            MessageQueue one = new MessageQueue(topic.name, queue);
            long target = offset != null ? offset : mq.store().offsetAt(one, time);
            long current =
                    mq.offsets().committed(group.name, one).orElse(mq.store().minOffset(one));
            moves.report(List.of(
                    forwardsToo || target < current
                            ? mq.admin().move(group.name, one, target)
                            : new Operator.Move(one, current, current, 0, 0, 0, 0, 0)));
        });
    }

    @Command(description = "Move a group past its backlog in a topic.")
    @Ignores(Ignores.CLUSTER)
    static int skipAccumulatedMessage(
            @Mixin Options.Group group,
            @Mixin Options.Topic topic,
            @Mixin Force force,
            @Mixin Overrides overrides,
            @Mixin ChangeOptions call) {
        return call.apply((mq, report) -> new Moves(mq, call, report, group.name, topic.name, overrides.attach)
                .checkNotStuck(overrides.despiteStuck || !force.forwardsToo())
                .report(mq.admin().move(group.name, topic.name, StartPosition.latest(), !force.forwardsToo())));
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
            @Mixin Overrides overrides,
            @Mixin ChangeOptions call) {
        return call.apply((mq, report) -> {
            mq.admin().group(source);
            boolean isNew = mq.findGroup(target).isEmpty();
            Moves moves = new Moves(mq, call, report, target, topic.name, overrides.attach);
            if (mq.queues(topic.name).stream()
                    .allMatch(queue -> mq.offsets().committed(source, queue).isEmpty())) {
                throw new IllegalArgumentException("The group " + source + " has no offsets in " + topic.name);
            }
            List<Operator.Move> made = mq.admin().cloneOffsets(source, target, topic.name);
            report.say(
                    "clone group offset success: " + target + " is now where " + source + " is in " + topic.name + ".");
            if (isNew) {
                report.say("The group " + target + " was created. The topic's messages are now kept for it.");
            } else {
                moves.report(made);
            }
        });
    }
}
