package io.pocketmq.internal.cli.messages;

import io.pocketmq.admin.TopicInfo;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Sends one message, or times many. The probes write real messages. */
public final class SendCommands {
    private static final String PROBE_TOPIC = "pocketmq-probe";
    private static final String SIZE = "The bytes in each body (128).";
    private static final String OK = "SEND_OK";

    private SendCommands() {}

    /** How many messages are timed, and how large they are. */
    static final class Probes {
        @Option(
                names = {"-a", "--amount"},
                paramLabel = "<n>",
                converter = Options.Positive.class,
                description = "How many to send (100).")
        private int count = 100;

        @Option(
                names = {"-s", "--size"},
                paramLabel = "<n>",
                converter = Options.BodySize.class,
                description = SIZE)
        private int size = 128;
    }

    @Command(description = "Send a message.")
    @Ignores({"-b --broker", "-m --msgTraceEnable"})
    static int sendMessage(
            @Mixin Options.Topic topic,
            @Option(
                            names = {"-p", "--body"},
                            required = true,
                            paramLabel = "<text>",
                            description = "The body.")
                    String body,
            @Option(
                            names = {"-k", "--key"},
                            paramLabel = "<key>",
                            description = "The key.")
                    @Nullable
                    String key,
            @Option(
                            names = {"-c", "--tags"},
                            paramLabel = "<tag>",
                            description = "The tag.")
                    @Nullable
                    String tag,
            @Option(
                            names = {"-i", "--qid"},
                            paramLabel = "<id>",
                            converter = Options.NotNegative.class,
                            description = "The queue. By default the key chooses.")
                    @Nullable
                    Integer queue,
            @Option(names = "--property", paramLabel = "<name=value>", description = "A property. Repeat it for more.")
                    @Nullable
                    Map<String, String> properties,
            @Option(names = "--delay", paramLabel = "<duration>", description = "Hold it back, as in 90s or 1h30m.")
                    @Nullable
                    Duration delay,
            @Option(names = "--timeToLive", paramLabel = "<duration>", description = "Deliver it only for this long.")
                    @Nullable
                    Duration timeToLive,
            @Option(names = "--deduplicationId", paramLabel = "<id>", description = "Store it only once for this id.")
                    @Nullable
                    String id,
            @Mixin ChangeOptions call) {
        Message message = UsageException.checking(() -> {
            Message.Builder builder = Message.builder(topic.name)
                    .key(key)
                    .tag(tag)
                    .timeToLive(timeToLive)
                    .deduplicationId(id)
                    .body(body);
            if (properties != null) {
                properties.forEach(builder::property);
            }
            return builder.delay(Objects.requireNonNullElse(delay, Duration.ZERO))
                    .build();
        });
        return call.send((mq, report) -> {
            boolean missing = mq.findTopic(topic.name).isEmpty();
            SendResult result = queue == null
                    ? mq.producer().send(message)
                    : mq.store().append(new MessageQueue(topic.name, queue), message);
            show(mq, report, List.of(result));
            if (result.isDuplicate()) {
                report.data("duplicate", true);
                report.say("It is a duplicate, so nothing was stored. That is the result of the first send.");
            } else if (missing) {
                report.say("There was no topic " + topic.name + ", so the send created it.");
            }
        });
    }

    static void show(OpenStore mq, Report report, List<SendResult> results) {
        Report.Table table = report.table("sent", "Broker Name", "QID=queue", "Send Result", "MsgId=id", "Offset");
        for (SendResult result : results) {
            boolean later = result.isScheduled();
            table.row(mq.name(), later ? null : result.queue().id(), OK, result.id(), later ? null : result.offset());
        }
    }

    @Command(description = {"Time some sends to the probe topic.", "It writes real messages, to " + PROBE_TOPIC + "."})
    @Ignores(Ignores.BROKER_NAME)
    static int sendMsgStatus(
            @Option(
                            names = {"-s", "--messageSize"},
                            paramLabel = "<n>",
                            defaultValue = "128",
                            converter = Options.BodySize.class,
                            description = SIZE)
                    int size,
            @Option(
                            names = {"-c", "--count"},
                            paramLabel = "<n>",
                            defaultValue = "50",
                            converter = Options.Positive.class,
                            description = "How many to send (50).")
                    int count,
            @Mixin ChangeOptions call) {
        return call.send((mq, report) -> {
            List<Timed> sends = probe(mq, probeTopic(mq), size, count);
            Report.Table table = report.table("sends", "RT(ms)=rtMillis", "Send Result", "MsgId=id");
            sends.forEach(send -> table.row(send.millis(), OK, send.result().id()));
        });
    }

    @Command(
            description = {
                "Time sends to each queue of a topic.",
                "It writes real messages, tagged " + PROBE_TOPIC + ", which the topic's groups will get."
            })
    static int checkMsgSendRT(@Mixin Options.Topic topic, @Mixin Probes probes, @Mixin ChangeOptions call) {
        return call.send((mq, report) -> {
            List<Timed> sends = probe(mq, mq.topic(topic.name), probes.size, probes.count);
            Report.Table table = report.table("sends", "Broker Name", "QID=queue", "Send Result", "RT=rtMillis");
            sends.forEach(send -> table.row(mq.name(), send.result().queue().id(), OK, send.millis()));
            report.field("Avg RT=avgRtMillis", mean(sends));
        });
    }

    @Command(
            description = {
                "Time sends to the probe topic, again and again.",
                "It writes real messages, to " + PROBE_TOPIC + "."
            })
    @Ignores({Ignores.CLUSTER, "-p --printLog", "-m --machineRoom"})
    static int clusterRT(
            @Mixin Probes probes,
            @Option(
                            names = {"-i", "--interval"},
                            paramLabel = "<seconds>",
                            defaultValue = "10",
                            converter = Options.Interval.class,
                            description = "The pause between rounds (10).")
                    Duration interval,
            @Mixin Options.Rounds rounds,
            @Mixin ChangeOptions call) {
        call.terminal.repeat(
                rounds.count(),
                interval,
                () -> call.send((mq, report) -> {
                    TopicInfo topic = probeTopic(mq);
                    Message message = message(topic, probes.size);
                    List<Timed> sends = new ArrayList<>();
                    String refusal = null;
                    for (int i = 0; i < probes.count; i++) {
                        try {
                            sends.add(time(mq, new MessageQueue(topic.name(), i % topic.queues()), message));
                        } catch (StoreFullException | NotPermittedException e) {
                            refusal = e.getMessage();
                        }
                    }
                    report.table("rounds", "Cluster Name", "Broker Name", "RT=rtMillis", "successCount", "failCount")
                            .row(
                                    mq.name(),
                                    mq.name(),
                                    sends.isEmpty() ? null : mean(sends),
                                    sends.size(),
                                    probes.count - sends.size());
                    if (refusal != null) {
                        report.say(refusal);
                    }
                }));
        return 0;
    }

    private record Timed(SendResult result, double millis) {}

    private static TopicInfo probeTopic(OpenStore mq) {
        if (mq.findTopic(PROBE_TOPIC).isEmpty()) {
            mq.admin().createTopic(PROBE_TOPIC, 1);
        }
        return mq.topic(PROBE_TOPIC);
    }

    private static List<Timed> probe(OpenStore mq, TopicInfo topic, int size, int count) {
        Message message = message(topic, size);
        return IntStream.range(0, count)
                .mapToObj(i -> time(mq, new MessageQueue(topic.name(), i % topic.queues()), message))
                .toList();
    }

    private static Message message(TopicInfo topic, int size) {
        return Message.builder(topic.name())
                .tag(PROBE_TOPIC)
                .body("a".repeat(size))
                .build();
    }

    private static Timed time(OpenStore mq, MessageQueue queue, Message message) {
        long start = System.nanoTime();
        SendResult result = mq.store().append(queue, message);
        return new Timed(result, (System.nanoTime() - start) / 1e6);
    }

    /** Leaves out the first of several sends, which pays for loading classes. */
    private static double mean(List<Timed> sends) {
        return sends.stream()
                .skip(sends.size() > 1 ? 1 : 0)
                .mapToDouble(Timed::millis)
                .average()
                .orElse(0);
    }
}
