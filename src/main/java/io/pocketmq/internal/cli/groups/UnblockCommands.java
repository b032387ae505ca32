package io.pocketmq.internal.cli.groups;

import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.Losses;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.internal.spec.AbstractConsumerBuilder;
import io.pocketmq.message.MessageQueue;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Gets a group moving again without skipping its backlog. */
public final class UnblockCommands {
    private static final int FAILING_SEARCHED = 200;

    private UnblockCommands() {}

    /** A message, by its place in a topic. */
    static final class Place {
        @Mixin
        private Options.Topic topic = new Options.Topic();

        @Option(
                names = {"-q", "--queue"},
                required = true,
                paramLabel = "<id>",
                converter = Options.NotNegative.class,
                description = "The message's queue.")
        private int queue;

        @Option(
                names = {"-o", "--offset"},
                required = true,
                paramLabel = "<n>",
                converter = Options.Offset.class,
                description = "The message's offset.")
        private long offset;

        private MessageQueue queue() {
            return new MessageQueue(topic.name, queue);
        }

        @Override
        public String toString() {
            return queue() + "@" + offset;
        }
    }

    @Command(
            description = {
                "End a stuck handler call, as a failed attempt.",
                "Its thread is interrupted, and the message is retried or becomes a dead letter. doctor names the queue and the offset."
            })
    static int abandon(@Mixin Options.Group group, @Mixin Place place, @Mixin ChangeOptions call) {
        return call.applyLive((mq, report) -> {
            if (!call.dryRun && !mq.admin().abandon(group.name, place.queue(), place.offset)) {
                throw new IllegalArgumentException(
                        "No call of " + group.name + " has the message at " + place + " now");
            }
            report.say(
                    "Abandoned the call of " + group.name + " on " + place
                            + ". That counts as a failed attempt: the message is retried, or becomes a dead letter if it has no retry left.");
            if (call.dryRun
                    && mq.admin().group(group.name).members().stream()
                            .flatMap(member -> member.stuck().stream())
                            .noneMatch(
                                    stuck -> stuck.queue().equals(place.queue()) && stuck.offset() == place.offset)) {
                report.say(
                        "No call is reported as stuck there, so a dry run cannot tell whether one has that message.");
            }
        });
    }

    @Command(
            description = {
                "Make a dead letter of a message that blocks a group.",
                "It can be the first unfinished one of its queue, one that waits for a retry, or one that a call has now."
            })
    static int deadLetter(
            @Mixin Options.Group group,
            @Mixin Place place,
            @Option(
                            names = "--cause",
                            paramLabel = "<text>",
                            description = "What deadLetters will show as its cause. The default is its last error.")
                    @Nullable
                    String given,
            @Mixin ChangeOptions call) {
        return call.applyWriting((mq, report) -> {
            String cause = given != null
                    ? given
                    : mq.admin().failing(group.name, FAILING_SEARCHED).stream()
                            .filter(one -> one.message().queue().equals(place.queue())
                                    && one.message().offset() == place.offset)
                            .map(Operator.Failing::cause)
                            .findAny()
                            .orElse("An operator gave up on it");
            if (!mq.admin().deadLetter(group.name, place.queue(), place.offset, cause)) {
                throw new IllegalArgumentException("The group " + group.name + " has finished the message at " + place
                        + ", or it is a dead letter already");
            }
            report.say("The message at " + place + " is now a dead letter of " + group.name + ". It is kept.");
            if (mq.admin().group(group.name).ordering() != Ordering.NONE) {
                report.say("Later messages with its key are parked until you redrive or discard it, unless the consumer"
                        + " is set to continue after dead letters.");
            }
        });
    }

    @Command(
            description = {
                "Change how many calls a live group runs at once.",
                "It applies to each running push consumer. It is not stored, so a consumer that starts later has its own setting."
            })
    static int setConcurrency(
            @Mixin Options.Group group,
            @Option(
                            names = {"-c", "--concurrency"},
                            required = true,
                            paramLabel = "<n>",
                            converter = Options.Positive.class,
                            description = "Handler calls for each member.")
                    int workers,
            @Mixin ChangeOptions call) {
        UsageException.checking(() -> AbstractConsumerBuilder.checkConcurrency(workers));
        return call.applyLive((mq, report) -> {
            List<MemberInfo> members = mq.admin().groups().stream()
                    .filter(info ->
                            info.name().equals(group.name) || info.name().startsWith(group.name + "@"))
                    .flatMap(info -> info.members().stream())
                    .filter(member -> member.concurrency() > 0)
                    .toList();
            if (!call.dryRun) {
                mq.admin().setConcurrency(group.name, workers);
            } else if (members.isEmpty()) {
                throw new IllegalStateException("Group " + group.name + " has no live push consumer");
            }
            Report.Table table = report.table("members", "Member", "Previous", "Concurrency");
            members.forEach(member -> table.row(member.id(), member.concurrency(), workers));
            report.say("This lasts until the members restart.");
        });
    }

    @Command(
            description = {
                "Stop keeping a topic's messages for a group.",
                "The group keeps its other topics. If it subscribes to this one again, it goes on from its offsets."
            })
    static int detachGroup(@Mixin Options.Group group, @Mixin Options.Topic topic, @Mixin ChangeOptions call) {
        return call.apply((mq, report) -> {
            List<QueueLag> queues = mq.lag(group.name, topic.name);
            if (mq.admin().group(group.name).subscription().containsKey(topic.name)) {
                call.warnOfMembers(mq, report, group.name, "they are closed");
            }
            mq.admin().detach(group.name, topic.name);
            report.say("The group " + group.name + " no longer consumes " + topic.name
                    + ". Retention no longer waits for it there.");
            Losses.explainUnconsumed(mq, report, List.of(topic.name));
            report.dropped(
                    "unread", queues.stream().mapToLong(QueueLag::backlog).sum(), "unread message", "");
        });
    }

    /** Returns one of these commands for a message, as it is typed. */
    public static String line(String command, String group, MessageQueue queue, long offset) {
        return command + " -g " + Text.shellWord(group) + " -t " + Text.shellWord(queue.topic()) + " -q " + queue.id()
                + " -o " + offset;
    }
}
