package io.pocketmq.cli;

import io.pocketmq.admin.TopicInfo;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.payload.Limits;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Imports a file in two passes. The first checks every line against the store, so that a bad one imports nothing. */
final class Importer {
    private static final int DEFAULT_QUEUES = 4;

    private final Terminal terminal;
    private final Path file;
    private final String fileName;
    private final @Nullable String topic;
    private final long firstLine;

    /** What the first pass found for one topic. */
    private static final class Target {
        long messages;
        int highestQueue = -1;
        int statedQueues;

        /** Whether some message would lose its queue. Then all do, or one key's messages could end up in two. */
        boolean rerouted;

        int widthIfNew() {
            return statedQueues > 0 ? statedQueues : Math.max(DEFAULT_QUEUES, highestQueue + 1);
        }
    }

    private final SortedMap<String, Target> targets = new TreeMap<>();
    private long imported;

    Importer(Terminal terminal, Path file, String fileName, @Nullable String topic, long firstLine) {
        this.terminal = terminal;
        this.file = file;
        this.fileName = fileName;
        this.topic = topic;
        this.firstLine = firstLine;
    }

    /** Checks the whole file, changing nothing. */
    Importer check(Connection mq) {
        targets.clear();
        long maxBody =
                Long.parseLong(Objects.requireNonNull(mq.admin().settings().get("maxBodyBytes")));
        Map<String, TopicInfo> existing =
                mq.admin().topics().stream().collect(Collectors.toMap(TopicInfo::name, info -> info));
        pass("Checking", number -> "Nothing was imported.", line -> {
            Limits.bytes("body", line.message().bodyLength(), maxBody);
            TopicInfo info = existing.get(line.message().topic());
            if (info != null && !Perms.canWrite(info.permission())) {
                throw new NotPermittedException(
                        "The topic " + info.name() + " cannot be written to: see updateTopicPerm");
            }
            Target target = targets.computeIfAbsent(line.message().topic(), name -> new Target());
            target.messages++;
            target.highestQueue = Math.max(target.highestQueue, Objects.requireNonNullElse(line.queue(), -1));
            if (target.statedQueues == 0) {
                target.statedQueues = Objects.requireNonNullElse(line.queues(), 0);
            }
            int width = info != null ? info.queues() : target.widthIfNew();
            target.rerouted |= line.queue() != null && !line.keepsQueueAmong(width);
        });
        return this;
    }

    /** Creates the missing topics and, unless this is a dry run, sends the messages. */
    void send(Connection mq, Report report, boolean byKey, boolean dryRun) {
        Report.Table table = report.table("topics", "Topic", "Messages", "Queues", "Created", "Placed By");
        targets.forEach((name, target) -> {
            boolean missing = mq.findTopic(name).isEmpty();
            if (missing) {
                mq.admin().createTopic(name, target.widthIfNew());
            }
            target.rerouted |= byKey || target.highestQueue < 0;
            table.row(name, target.messages, mq.topic(name).queues(), missing, target.rerouted ? "key" : "queue");
        });
        if (!dryRun) {
            pass(
                    "Importing",
                    number -> Text.count(imported, "message") + " before that line went in. To go on, add --fromLine "
                            + number + ".",
                    line -> {
                        Message message = line.message();
                        Integer queue = line.queue();
                        Target target = targets.get(message.topic());
                        if (queue == null || target == null || target.rerouted) {
                            mq.producer().send(message);
                        } else {
                            mq.store().append(new MessageQueue(message.topic(), queue), message);
                        }
                        imported++;
                    });
        }
        long total = dryRun
                ? targets.values().stream().mapToLong(target -> target.messages).sum()
                : imported;
        report.data("imported", total);
        report.line("Imported " + Text.count(total, "message") + ".");
    }

    private void pass(String label, Function<Long, String> outcome, Consumer<ImportLine> action) {
        try (Lines lines = new Lines(file);
                Progress progress = new Progress(terminal, label, Files.size(file))) {
            try {
                for (String line = lines.next(); line != null; line = lines.next()) {
                    if (lines.number() >= firstLine) {
                        action.accept(ImportLine.parse(line, topic));
                    }
                    progress.show(lines.bytesRead());
                }
            } catch (IllegalArgumentException | IllegalStateException | PocketMQException e) {
                String problem = String.valueOf(e.getMessage()).replaceFirst("\\.?$", ".");
                throw new PocketMQException(
                        fileName + ", line " + lines.number() + ": " + problem + " " + outcome.apply(lines.number()),
                        e);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
