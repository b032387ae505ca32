package io.pocketmq.internal.cli.files;

import io.pocketmq.admin.TopicInfo;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Losses;
import io.pocketmq.internal.cli.options.Messages;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.options.Period;
import io.pocketmq.internal.cli.options.Scan;
import io.pocketmq.internal.cli.options.Source;
import io.pocketmq.internal.cli.text.Json;
import io.pocketmq.internal.cli.text.ProgressBar;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.message.StoredMessage;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Exports a topic or dead letters as JSON Lines, and imports such a file. */
public final class TransferCommands {
    private static final String STANDARD = "-";

    private TransferCommands() {}

    @Command(
            description = {
                "Write a topic's messages as JSON Lines.",
                "They come in order of store time. A body that is not UTF-8 is in Base64."
            })
    static int export(
            @Mixin Options.Topic topic,
            @Mixin Output output,
            @Mixin Options.Filter choice,
            @Mixin Options.Between between,
            @Mixin CommonOptions call)
            throws IOException {
        MessageFilter filter = choice.filter();
        Period period = between.period(call);
        try (Source source = call.source()) {
            return export(
                    call,
                    output.file,
                    (out, withProgress) -> write(call, source, topic.name, period, filter, out, withProgress));
        }
    }

    @Command(
            description = {
                "Write a group's dead letters as JSON Lines.",
                "Each line has the cause and the number of attempts, and import reads it. The dead letters stay."
            })
    static int exportDeadLetters(@Mixin Options.Group group, @Mixin Output output, @Mixin CommonOptions call)
            throws IOException {
        try (Source source = call.source()) {
            return export(call, output.file, (out, withProgress) -> {
                long count = 0;
                for (Long place = 0L; place != null && !out.checkError(); ) {
                    long after = place;
                    Operator.DeadLetterPage page = source.read(mq -> mq.admin().deadLettersAfter(group.name, after));
                    for (Operator.Failing letter : page.letters()) {
                        Map<String, Object> json = Messages.json(letter.message(), true);
                        // Without its queue, a line is placed by its key, whatever the size of the topic that it goes
                        // to.
                        json.remove("queue");
                        json.put("attempts", letter.attempts());
                        json.put("cause", letter.cause());
                        out.write(Json.write(json) + "\n");
                        count++;
                    }
                    place = page.next();
                }
                return count;
            });
        }
    }

    /** Where an export goes. */
    static final class Output {
        @Option(
                names = {"-f", "-o", "--file"},
                paramLabel = "<file>",
                description = "A new file. The default is standard output.")
        private String file = STANDARD;
    }

    /** Writes an export's lines, and returns how many. */
    private interface Content {
        long writeTo(PrintWriter out, boolean withProgress);
    }

    private static int export(CommonOptions call, String file, Content content) throws IOException {
        if (file.equals(STANDARD)) {
            content.writeTo(call.terminal.out(), call.terminal.screen().get().isEmpty());
            checkWritten(call.terminal.out());
            return 0;
        }
        Path target = Options.path(file).toAbsolutePath();
        if (Files.exists(target, LinkOption.NOFOLLOW_LINKS)) {
            throw new IllegalArgumentException(target + " exists already. Name a new file");
        } else if (!Files.isDirectory(Objects.requireNonNull(target.getParent()))) {
            throw new NoSuchFileException(target.getParent().toString());
        }
        // The name appears only on a whole file.
        Path partial = Files.createTempFile(target.getParent(), "export", ".partial");
        long count;
        try {
            try (FileOutputStream stream = new FileOutputStream(partial.toFile());
                    PrintWriter out = new PrintWriter(stream, false, StandardCharsets.UTF_8)) {
                count = content.writeTo(out, true);
                checkWritten(out);
                stream.getFD().sync();
            }
            Files.move(partial, target);
        } finally {
            Files.deleteIfExists(partial);
        }
        Report report = new Report(call.terminal.zone());
        report.data("exported", count);
        report.say("Exported " + Text.count(count, "message") + " to " + target + ".");
        return call.print(report);
    }

    private static void checkWritten(PrintWriter out) throws IOException {
        if (out.checkError()) {
            throw new IOException("Could not write the export: the disk is full, or its reader has gone");
        }
    }

    private static long write(
            CommonOptions call,
            Source source,
            String topic,
            Period period,
            MessageFilter filter,
            PrintWriter out,
            boolean withProgress) {
        TopicInfo info = source.read(mq -> mq.topic(topic));
        List<Scan.Range> ranges = source.read(mq -> Scan.ranges(mq, mq.queues(info.name()), period));
        Scan scan = new Scan(source, ranges, filter);
        long count = 0;
        try (ProgressBar progress = new ProgressBar(
                call.terminal,
                "Exporting",
                ranges.stream().mapToLong(Scan.Range::size).sum())) {
            for (StoredMessage message = scan.next(); message != null; message = scan.next()) {
                Map<String, Object> json = Messages.json(message, true);
                json.put("queues", info.queues());
                out.write(Json.write(json));
                out.write('\n');
                count++;
                if (count % 1024 == 0 && out.checkError()) {
                    break;
                } else if (withProgress) {
                    progress.show(count);
                }
            }
        }
        scan.reportExpired(call.terminal);
        return count;
    }

    @Command(
            name = "import",
            description = {
                "Send the messages of a JSON Lines file.",
                "Every line is checked first, so a bad one imports nothing. This creates the topic, and the store, if need be."
            })
    static int importLines(
            @Option(
                            names = {"-f", "--file"},
                            required = true,
                            paramLabel = "<file>",
                            description = "The file, or - for standard input.")
                    String file,
            @Option(
                            names = {"-t", "--topic"},
                            paramLabel = "<topic>",
                            converter = Options.TopicName.class,
                            description = "Send to this topic, and not to each line's own.")
                    @Nullable
                    String topic,
            @Option(names = "--byKey", description = "Let each key choose its queue anew.") boolean byKey,
            @Option(names = "--dropIds", description = "Drop de-duplication ids, so that every line goes in.")
                    boolean dropIds,
            @Option(
                            names = "--fromLine",
                            paramLabel = "<n>",
                            defaultValue = "1",
                            converter = Options.Positive.class,
                            description = "Start at this line.")
                    int firstLine,
            @Mixin ChangeOptions call)
            throws IOException {
        Path path = Options.path(file);
        if (Files.isDirectory(path)) {
            throw new IllegalArgumentException(file + " is a directory, not a file of JSON Lines");
        }
        // A pipe can be read only once, and there are two passes.
        Path spool = file.equals(STANDARD) || !Files.isRegularFile(path)
                ? Files.createTempFile("pocketmq-import", ".jsonl")
                : null;
        try {
            if (spool != null) {
                try (InputStream in = file.equals(STANDARD) ? call.terminal.in() : Files.newInputStream(path);
                        OutputStream out = Files.newOutputStream(spool)) {
                    in.transferTo(out);
                }
            }
            String name = file.equals(STANDARD) ? "Standard input" : file;
            Importer checked = call.preview(
                    new Importer(call.terminal, spool == null ? path : spool, name, topic, firstLine)::check);
            return call.applyCreating((mq, report) ->
                    Losses.watch(mq, report, () -> checked.send(mq, report, byKey, dropIds, call.dryRun)));
        } finally {
            if (spool != null) {
                Files.deleteIfExists(spool);
            }
        }
    }
}
