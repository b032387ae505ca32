package io.pocketmq.internal.cli.messages;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.Messages;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.options.Period;
import io.pocketmq.internal.cli.options.Scan;
import io.pocketmq.internal.cli.options.Source;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Prints the messages of a topic, one a line, without moving any group. */
public final class PrintCommands {
    private static final String CHARSET = "The bodies' character set (UTF-8).";
    private static final Duration POLL = Duration.ofMillis(200);

    /** Messages between two looks at whether the output still has a reader; each look is a flush. */
    private static final int CHECK_EVERY = 256;

    private PrintCommands() {}

    /** How bodies are shown. */
    static final class BodyCharset {
        @Option(
                names = {"-c", "--charsetName"},
                paramLabel = "<name>",
                description = CHARSET)
        private Charset charset = StandardCharsets.UTF_8;
    }

    @Command(description = "Print a topic's messages, queue by queue.")
    @Ignores("-l --lmqParentTopic")
    static int printMsg(
            @Mixin Options.Topic topic,
            @Mixin Options.Filter choice,
            @Mixin Options.Between between,
            @Mixin BodyCharset body,
            @Option(
                            names = {"-d", "--printBody"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "false leaves the bodies out.")
                    @Nullable
                    Boolean bodies,
            @Mixin CommonOptions call) {
        MessageFilter filter = choice.filter();
        Period period = between.period(call);
        try (Source source = call.source()) {
            for (Scan.Range range : source.read(mq -> Scan.ranges(mq, mq.queues(topic.name), period))) {
                if (!call.json) {
                    call.terminal
                            .out()
                            .println(
                                    "minOffset=" + range.first() + ", maxOffset=" + range.end() + ", " + range.queue());
                }
                print(
                        call,
                        new Scan(source, List.of(range), filter),
                        bodies == null || bodies ? body.charset : null,
                        Long.MAX_VALUE);
            }
        }
        return 0;
    }

    @Command(description = "Print or count the messages of one queue.")
    @Ignores("-a --brokerName")
    static int printMsgByQueue(
            @Mixin Options.Queue queue,
            @Mixin Options.Filter choice,
            @Mixin Options.Between between,
            @Mixin BodyCharset body,
            @Option(
                            names = {"-p", "--printMsg"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "Print the messages. The default is true, unless -f is given.")
                    @Nullable
                    Boolean messages,
            @Option(
                            names = {"-d", "--printBody"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "Print their bodies too.")
                    boolean bodies,
            @Option(
                            names = {"-f", "--calculate"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "Count the messages by tag.")
                    boolean count,
            @Mixin CommonOptions call) {
        MessageFilter filter = choice.filter();
        Period period = between.period(call);
        Map<String, Long> tags = new TreeMap<>();
        try (Source source = call.source()) {
            Scan scan = new Scan(source, source.read(mq -> Scan.ranges(mq, List.of(queue.get()), period)), filter);
            forEach(call, scan, Long.MAX_VALUE, message -> {
                if (messages == null ? !count : messages) {
                    Messages.print(call, message, bodies ? body.charset : null);
                }
                if (count) {
                    tags.merge(Objects.requireNonNullElse(message.tag(), ""), 1L, Long::sum);
                }
            });
        }
        if (!count) {
            return 0;
        }
        Report report = new Report(call.terminal.zone());
        Report.Table table = report.table("tags", "Tag", "Count");
        tags.entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .forEach(tag -> table.row(tag.getKey().isEmpty() ? null : tag.getKey(), tag.getValue()));
        return call.print(report);
    }

    @Command(description = "Peek at messages. Nothing is committed.")
    @Ignores(Ignores.BROKER_NAME)
    static int consumeMessage(
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-i", "--queueId"},
                            paramLabel = "<id>",
                            converter = Options.NotNegative.class,
                            description = "Only this queue.")
                    @Nullable
                    Integer queueId,
            @Option(
                            names = {"-o", "--offset"},
                            paramLabel = "<n>",
                            converter = Options.Offset.class,
                            description = "With -i: start at this offset.")
                    @Nullable
                    Long offset,
            @Option(
                            names = {"-g", "--group", "--consumerGroup"},
                            paramLabel = "<group>",
                            description = "Show what this group gets next, if it exists.")
                    @Nullable
                    String group,
            @Option(
                            names = {"-s", "--beginTimestamp"},
                            paramLabel = "<time>",
                            description = "The earliest store time.")
                    @Nullable
                    String begin,
            @Option(
                            names = {"-e", "--endTimestamp"},
                            paramLabel = "<time>",
                            description = "The latest store time.")
                    @Nullable
                    String end,
            @Option(
                            names = {"-c", "--MessageNumber"},
                            paramLabel = "<n>",
                            defaultValue = "128",
                            converter = Options.Positive.class,
                            description = "At most this many (128).")
                    int max,
            @Mixin CommonOptions call) {
        if (offset != null && queueId == null) {
            throw new UsageException("-o needs -i, the queue that the offset is in");
        }
        Period period = call.period(begin, end);
        try (Source source = call.source()) {
            Optional<GroupInfo> reader = source.read(mq -> mq.admin().groups().stream()
                    .filter(info -> info.name().equals(group))
                    .findAny());
            if (group != null && reader.isEmpty()) {
                call.terminal.note(
                        "There is no group " + Checks.quote(group) + ", so this starts where a new one would.");
            }
            List<Scan.Range> ranges = source.read(mq -> {
                List<MessageQueue> queues =
                        queueId == null ? mq.queues(topic.name) : List.of(new MessageQueue(topic.name, queueId));
                return Scan.ranges(mq, queues, period).stream()
                        .map(range -> {
                            long committed = reader.isEmpty() || begin != null
                                    ? 0
                                    : mq.offsets()
                                            .committed(reader.get().name(), range.queue())
                                            .orElse(0);
                            return new Scan.Range(
                                    range.queue(),
                                    Math.max(range.first(), offset != null ? offset : committed),
                                    range.end());
                        })
                        .toList();
            });
            MessageFilter filter =
                    reader.map(info -> info.subscription().get(topic.name)).orElse(TagFilter.all());
            print(call, new Scan(source, ranges, filter), StandardCharsets.UTF_8, max);
        }
        return 0;
    }

    @Command(
            description = {
                "Follow a topic as messages arrive.",
                "It starts with the last 10 messages, and runs until it is interrupted."
            })
    static int tail(
            @Mixin Options.Topic topic,
            @Mixin Options.Filter choice,
            @Option(
                            names = {"-l", "--last"},
                            paramLabel = "<n>",
                            defaultValue = "10",
                            converter = Options.NotNegative.class,
                            description = "Start this many messages back, before filtering (10).")
                    int last,
            @Option(
                            names = {"-b", "--beginTimestamp"},
                            paramLabel = "<time>",
                            description = "Start at a time instead.")
                    @Nullable
                    String begin,
            @Option(
                            names = {"-c", "--count"},
                            paramLabel = "<n>",
                            converter = Options.Positive.class,
                            description = "Stop after printing this many.")
                    @Nullable
                    Integer count,
            @Option(names = "--charsetName", paramLabel = "<name>", defaultValue = "UTF-8", description = CHARSET)
                    Charset charset,
            @Mixin CommonOptions call) {
        MessageFilter filter = choice.filter();
        Period period = call.period(begin, null);
        try (Source source = call.source()) {
            Map<MessageQueue, Long> next = new HashMap<>();
            List<Scan.Range> kept = source.read(mq -> Scan.ranges(mq, mq.queues(topic.name), period));
            kept.forEach(range -> next.put(range.queue(), begin == null ? range.end() : range.first()));
            if (begin == null) {
                stepBack(source, kept, last, next);
            }
            long left = count == null ? Long.MAX_VALUE : count;
            while (true) {
                List<Scan.Range> ranges = source.read(mq -> mq.queues(topic.name).stream()
                        .map(queue -> {
                            long end = mq.store().maxOffset(queue);
                            long from = next.getOrDefault(queue, 0L);
                            // An end before the place means that the topic was deleted and made again.
                            return new Scan.Range(queue, from > end ? 0 : from, end);
                        })
                        .toList());
                left -= print(call, new Scan(source, ranges, filter), charset, left);
                ranges.forEach(range -> next.put(range.queue(), range.end()));
                if (left == 0 || !call.terminal.isRead()) {
                    return 0;
                }
                call.terminal.pause().accept(POLL);
                source.refresh();
            }
        }
    }

    /** Moves the places back over the topic's last messages. */
    private static void stepBack(Source source, List<Scan.Range> kept, int last, Map<MessageQueue, Long> next) {
        List<Scan.Range> ends = kept.stream()
                .map(range -> new Scan.Range(range.queue(), Math.max(range.first(), range.end() - last), range.end()))
                .toList();
        long surplus = ends.stream().mapToLong(Scan.Range::size).sum() - last;
        ends.forEach(range -> next.put(range.queue(), range.first()));
        Scan scan = new Scan(source, ends, TagFilter.all());
        for (StoredMessage message = scan.next(); surplus > 0 && message != null; message = scan.next()) {
            next.put(message.queue(), message.offset() + 1);
            surplus--;
        }
    }

    private static long print(CommonOptions call, Scan scan, @Nullable Charset charset, long max) {
        return forEach(call, scan, max, message -> Messages.print(call, message, charset));
    }

    private static long forEach(CommonOptions call, Scan scan, long max, Consumer<StoredMessage> action) {
        long done = 0;
        while (done < max && (done % CHECK_EVERY != 0 || call.terminal.isRead())) {
            StoredMessage message = scan.next();
            if (message == null) {
                break;
            }
            action.accept(message);
            done++;
        }
        scan.reportExpired(call.terminal);
        return done;
    }
}
