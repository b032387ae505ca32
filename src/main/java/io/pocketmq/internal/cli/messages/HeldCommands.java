package io.pocketmq.internal.cli.messages;

import io.pocketmq.admin.Admin;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.ScheduledMessage;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.TransactionState;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Shows and releases the messages that wait outside the queues. */
public final class HeldCommands {
    private HeldCommands() {}

    /** The length of a listing. */
    static final class Limit {
        @Option(
                names = {"-m", "--maxNum"},
                paramLabel = "<n>",
                converter = Options.Positive.class,
                description = "At most this many (100).")
        private int max = 100;
    }

    /** Some of a group's dead letters, or all. */
    static final class Letters {
        @Option(
                names = {"-i", "--msgId"},
                split = ",",
                paramLabel = "<id>",
                description = "These dead letters.")
        private @Nullable List<MessageId> ids;

        @Option(names = "--all", description = "All of the group's dead letters.")
        private boolean all;

        private int release(
                ChangeOptions call,
                String group,
                boolean drops,
                ToLongFunction<Admin> every,
                BiFunction<Admin, MessageId, Boolean> one) {
            List<MessageId> named = ids;
            if (all == (named != null)) {
                throw new UsageException("Name the dead letters with -i <id>, or give --all, but not both");
            }
            return call.applyWriting((mq, report) -> {
                long done = named == null ? every.applyAsLong(mq.admin()) : 0;
                for (MessageId id : named == null ? Set.<MessageId>of() : new LinkedHashSet<>(named)) {
                    if (one.apply(mq.admin(), id)) {
                        done++;
                    } else {
                        report.say(id + " is not a dead letter of " + group + ".");
                        report.fail();
                    }
                }
                report.data("count", done);
                report.dropped("dead", drops ? done : 0, "dead letter", "");
                report.say(
                        (drops ? "Discarded " : "Redrove ") + Text.count(done, "dead letter") + " of " + group + ".");
            });
        }
    }

    @Command(description = "List a group's dead letters, with their errors.")
    static int deadLetters(@Mixin Options.Group group, @Mixin Limit limit, @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            Report.Table table = report.table(
                    "deadLetters", "Message ID=id", "Topic", "QID=queue", "Offset", "Key", "Attempts", "Cause");
            for (DeadLetter letter : mq.admin().deadLetters(group.name, limit.max)) {
                StoredMessage message = letter.message();
                table.row(
                        message.id(),
                        message.topic(),
                        message.queue().id(),
                        message.offset(),
                        message.key(),
                        letter.attempts(),
                        letter.cause());
            }
            GroupLag lag = mq.admin().lag(group.name);
            report.line("");
            report.field("Total", lag.dead() + mq.admin().leftBehind(group.name).dead());
            report.field("Parked", lag.parked());
        });
    }

    @Command(description = "Deliver dead letters to their group again.")
    static int redrive(@Mixin Options.Group group, @Mixin Letters letters, @Mixin ChangeOptions call) {
        return letters.release(
                call,
                group.name,
                false,
                admin -> admin.redriveAll(group.name),
                (admin, id) -> admin.redrive(group.name, id));
    }

    @Command(description = "Drop dead letters, freeing what is parked behind.")
    static int discard(@Mixin Options.Group group, @Mixin Letters letters, @Mixin ChangeOptions call) {
        return letters.release(
                call,
                group.name,
                true,
                admin -> admin.discardAll(group.name),
                (admin, id) -> admin.discard(group.name, id));
    }

    @Command(description = "List the delayed messages, or cancel some.")
    static int scheduled(
            @Mixin Limit limit,
            @Option(names = "--cancel", paramLabel = "<id>", description = "Cancel this message.") @Nullable
                    MessageId cancel,
            @Option(
                            names = {"-t", "--topic"},
                            paramLabel = "<topic>",
                            converter = Options.TopicName.class,
                            description = "With -k: the topic.")
                    @Nullable
                    String topic,
            @Option(
                            names = {"-k", "--key"},
                            paramLabel = "<key>",
                            description = "With -t: only those with this key.")
                    @Nullable
                    String key,
            @Option(names = "--cancelAll", description = "With -t and -k: cancel all of those.") boolean cancelAll,
            @Mixin ChangeOptions call) {
        if ((topic == null) != (key == null) || (cancelAll && key == null) || (cancel != null && key != null)) {
            throw new UsageException(
                    "Give -t and -k together, with or without --cancelAll. --cancel takes an id alone");
        } else if (cancelAll && topic != null && key != null) {
            return cancelAll(call, topic, key);
        } else if (cancel != null) {
            return call.apply((mq, report) -> {
                if (!mq.producer().cancel(cancel)) {
                    throw new IllegalArgumentException(
                            cancel + " is not scheduled: it may have been delivered or cancelled");
                }
                report.say("Cancelled " + cancel + ".");
                report.dropped("scheduled", 1, "scheduled message", "");
            });
        }
        return call.read((mq, report) -> {
            Report.Table table = report.table("scheduled", "Message ID=id", "Topic", "Key", "Tag", "Due At");
            for (ScheduledMessage held : topic == null || key == null
                    ? mq.admin().scheduled(limit.max)
                    : mq.admin().scheduled(topic, key, limit.max)) {
                table.row(
                        held.id(),
                        held.message().topic(),
                        held.message().key(),
                        held.message().tag(),
                        held.dueAt());
            }
            report.line("");
            report.field(
                    key == null ? "Total" : "Total In Store",
                    mq.admin().status().scheduled());
        });
    }

    @Command(description = "Cancel a topic's delayed messages that have a key.")
    static int cancelByKey(
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-k", "--key"},
                            required = true,
                            paramLabel = "<key>",
                            description = "The key.")
                    String key,
            @Mixin ChangeOptions call) {
        return cancelAll(call, topic.name, key);
    }

    private static int cancelAll(ChangeOptions call, String topic, String key) {
        return call.apply((mq, report) -> {
            int count = mq.producer().cancelByKey(mq.topic(topic).name(), key);
            report.data("count", count);
            report.say("Cancelled " + Text.count(count, "message") + ".");
            report.dropped("scheduled", count, "scheduled message", "");
        });
    }

    @Command(description = "List the undecided transactions, or decide one.")
    static int transactions(
            @Option(
                            names = {"-g", "--group", "--producerGroup"},
                            paramLabel = "<group>",
                            description = "Only this producer group.")
                    @Nullable
                    String group,
            @Option(names = "--commit", paramLabel = "<transaction>", description = "With -g: publish its messages.")
                    @Nullable
                    String commit,
            @Option(names = "--rollback", paramLabel = "<transaction>", description = "With -g: drop its messages.")
                    @Nullable
                    String rollback,
            @Mixin ChangeOptions call) {
        String decided = commit != null ? commit : rollback;
        if (decided == null) {
            return call.read((mq, report) -> {
                Report.Table table =
                        report.table("transactions", "Group", "Transaction ID", "Messages", "Topics", "Prepared At");
                for (PendingTransaction pending : mq.admin().transactions()) {
                    if (group == null || group.equals(pending.group())) {
                        table.row(
                                pending.group(),
                                pending.transactionId(),
                                pending.ids().size(),
                                pending.messages().stream()
                                        .map(Message::topic)
                                        .distinct()
                                        .toList(),
                                pending.preparedAt());
                    }
                }
            });
        } else if (group == null || (commit != null && rollback != null)) {
            throw new UsageException("To decide a transaction, give -g and one of --commit and --rollback");
        }
        return call.applyWriting((mq, report) -> {
            long messages = mq.admin().transactions().stream()
                    .filter(pending -> pending.group().equals(group)
                            && pending.transactionId().equals(decided))
                    .mapToLong(pending -> pending.ids().size())
                    .sum();
            report.data("messages", messages);
            report.dropped("prepared", commit == null ? messages : 0, "prepared message", "");
            mq.admin()
                    .resolveTransaction(
                            group, decided, commit != null ? TransactionState.COMMIT : TransactionState.ROLLBACK);
            report.say((commit != null ? "Committed " : "Rolled back ") + Checks.quote(decided) + " of " + group + ".");
        });
    }
}
