package io.pocketmq.internal.cli.files;

import io.pocketmq.admin.TopicInfo;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Perms;
import io.pocketmq.internal.cli.text.ProgressBar;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Imports a file in two passes. The first checks every line against the store, so that a bad one imports nothing. */
final class Importer {
    private static final int DEFAULT_QUEUES = 4;

    /** How much of a line may be other than its body, which Base64 makes a third longer. */
    private static final int ROOM_BESIDE_BODY = 1 << 20;

    /** About the most heap that a dry run needs for a message's record header, index entries and de-duplication id. */
    private static final int HEAP_BESIDE_PAYLOAD = 256;

    private final Terminal terminal;
    private final Path file;
    private final String fileName;
    private final @Nullable String topic;
    private final long firstLine;

    /** What the first pass found for one topic. */
    private static final class Target {
        final Set<Integer> statedWidths = new LinkedHashSet<>();
        long messages;
        int highestQueue = -1;
        boolean hasKeyWithoutQueue;

        void notePlace(ImportLine line) {
            Optional.ofNullable(line.queues()).ifPresent(statedWidths::add);
            highestQueue = Math.max(highestQueue, Objects.requireNonNullElse(line.queue(), -1));
            hasKeyWithoutQueue |= line.queue() == null && line.message().key() != null;
        }

        int widthIfNew() {
            return statedWidths.stream().findFirst().orElse(Math.max(DEFAULT_QUEUES, highestQueue + 1));
        }

        /** All messages keep their queues or none does, or one key's messages could end up in two. */
        boolean keepsQueuesAmong(int width) {
            return highestQueue >= 0
                    && highestQueue < width
                    && !hasKeyWithoutQueue
                    && statedWidths.stream().allMatch(stated -> stated == width);
        }
    }

    private final SortedMap<String, Target> targets = new TreeMap<>();
    private long maxBody;
    private long imported;
    private long duplicates;
    private long heapToTry;

    /** A line is copied several times on its way into the store. */
    private long largestPayload;

    Importer(Terminal terminal, Path file, String fileName, @Nullable String topic, long firstLine) {
        this.terminal = terminal;
        this.file = file;
        this.fileName = fileName;
        this.topic = topic;
        this.firstLine = firstLine;
    }

    /** Checks the whole file, changing nothing. */
    Importer check(OpenStore mq) {
        targets.clear();
        heapToTry = 0;
        maxBody = Long.parseLong(Objects.requireNonNull(mq.admin().settings().get("maxBodyBytes")));
        Map<String, TopicInfo> existing =
                mq.admin().topics().stream().collect(Collectors.toMap(TopicInfo::name, info -> info));
        Map<String, String> spellings = new HashMap<>();
        existing.keySet().forEach(name -> spellings.put(fold(name), name));
        pass("Checking", true, number -> "Nothing was imported.", this::notePlaceOfSkipped, line -> {
            Checks.bytes("body", line.message().bodyLength(), maxBody);
            String name = line.message().topic();
            TopicInfo info = existing.get(name);
            if (info != null && !Perms.canWrite(info.permission())) {
                throw new NotPermittedException("The topic " + name + " cannot be written to: see updateTopicPerm");
            }
            Target target = target(line);
            if (info == null && topic == null && target.messages == 0) {
                checkSpelling(name, spellings);
            }
            int payload = ApiAccess.payload(line.message()).length();
            heapToTry += payload + HEAP_BESIDE_PAYLOAD;
            largestPayload = Math.max(largestPayload, payload);
            target.messages++;
            target.notePlace(line);
        });
        targets.values().removeIf(target -> target.messages == 0);
        return this;
    }

    private Target target(ImportLine line) {
        return targets.computeIfAbsent(line.message().topic(), name -> new Target());
    }

    /** An import that goes on from a line must place its messages as the part before that line did. */
    private void notePlaceOfSkipped(String text) {
        try {
            ImportLine line = ImportLine.parse(text, topic);
            target(line).notePlace(line);
        } catch (IllegalArgumentException e) {
            // It is not a message, such as a heading, so it says nothing about queues.
        }
    }

    /** Refuses to create a topic that is a slip of another's name: nobody would consume its messages. */
    private static void checkSpelling(String name, Map<String, String> spellings) {
        String other = spellings.putIfAbsent(fold(name), name);
        if (other != null) {
            throw new IllegalArgumentException("The new topic " + Checks.quote(name) + " differs from "
                    + Checks.quote(other) + " only in letter case or in punctuation at an end. Correct one of them, or"
                    + " create both with updateTopic");
        }
    }

    private static String fold(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("^\\p{Punct}+|\\p{Punct}+$", "");
    }

    /**
     * Creates the missing topics and sends the messages. A dry run sends them to its snapshot, which keeps them on the heap,
     * so it only counts the lines of a file that would not fit there.
     */
    void send(OpenStore mq, Report report, boolean byKey, boolean dropIds, boolean dryRun) {
        long lines =
                targets.values().stream().mapToLong(target -> target.messages).sum();
        boolean sends = !dryRun
                || heapToTry + 2 * largestPayload <= Runtime.getRuntime().maxMemory() / 3;
        imported = 0;
        duplicates = 0;
        Report.Table table = report.table("topics", "Topic", "Messages", "Queues", "Created", "Placed By");
        Set<String> keepingQueues = new HashSet<>();
        targets.forEach((name, target) -> {
            boolean missing = mq.findTopic(name).isEmpty();
            if (missing) {
                mq.admin().createTopic(name, target.widthIfNew());
            }
            int width = mq.topic(name).queues();
            if (!byKey && target.keepsQueuesAmong(width)) {
                keepingQueues.add(name);
            }
            table.row(name, target.messages, width, missing, keepingQueues.contains(name) ? "queue" : "key");
        });
        if (sends) {
            try {
                sendLines(mq, keepingQueues, dropIds, dryRun);
            } finally {
                reportCounts(report, "Imported", imported);
            }
        } else {
            reportCounts(report, "Checked", lines);
            report.data("tried", false);
            report.say("The file is too large to try in memory, so this dry run only checked its lines. It does not say"
                    + " whether they fit, which are duplicates, or what DROP_OLDEST would push out. To find out, give"
                    + " mqadmin more memory, as in JAVA_OPTS=-Xmx" + (3 * (heapToTry >> 30) + 4) + "g.");
        }
    }

    private void sendLines(OpenStore mq, Set<String> keepingQueues, boolean dropIds, boolean dryRun) {
        pass(
                dryRun ? "Trying" : "Importing",
                dryRun,
                number -> Text.count(imported, "message")
                        + (dryRun
                                ? " before that line would go in. This is a dry run, so nothing was changed."
                                : " before that line went in. To go on, add --fromLine " + number + "."),
                skipped -> {},
                line -> {
                    Message message = dropIds
                            ? line.message().toBuilder().deduplicationId(null).build()
                            : line.message();
                    Integer queue = line.queue();
                    SendResult sent = queue == null || !keepingQueues.contains(message.topic())
                            ? mq.producer().send(message)
                            : mq.store().append(new MessageQueue(message.topic(), queue), message);
                    duplicates += sent.isDuplicate() ? 1 : 0;
                    imported += sent.isDuplicate() ? 0 : 1;
                });
    }

    private void reportCounts(Report report, String verb, long total) {
        report.data("imported", total);
        report.line(verb + " " + Text.count(total, "message") + ".");
        if (duplicates > 0) {
            report.data("duplicates", duplicates);
            report.say("Left out " + Text.count(duplicates, "duplicate")
                    + ": the topic had been sent the same deduplicationId within the"
                    + " window, by this file or before it. With --dropIds, every line goes in, without its id.");
        }
    }

    private void pass(
            String label,
            boolean onSnapshot,
            Function<Long, String> outcome,
            Consumer<String> skipped,
            Consumer<ImportLine> action) {
        try (Lines lines = new Lines(file, maxBody / 3 * 4 + ROOM_BESIDE_BODY);
                ProgressBar progress = new ProgressBar(terminal, label, Files.size(file))) {
            try {
                for (String line = lines.next(); line != null; line = lines.next()) {
                    if (lines.number() >= firstLine) {
                        action.accept(ImportLine.parse(line, topic));
                    } else {
                        skipped.accept(line);
                    }
                    progress.show(lines.bytesRead());
                }
            } catch (IllegalArgumentException | IllegalStateException | PocketMQException | OutOfMemoryError e) {
                if (onSnapshot && e instanceof MissingFileException missing) {
                    // The application has deleted a file under the snapshot, so the pass starts again on a new one.
                    throw missing;
                }
                String problem = e instanceof OutOfMemoryError
                        ? "It does not fit in memory. Give mqadmin more, as in JAVA_OPTS=-Xmx4g."
                        : String.valueOf(e.getMessage()).replaceFirst("\\.?$", ".");
                throw new PocketMQException(
                        fileName + ", line " + lines.number() + ": " + problem + " " + outcome.apply(lines.number()),
                        e);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
