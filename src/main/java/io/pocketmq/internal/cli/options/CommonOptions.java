package io.pocketmq.internal.cli.options;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.Times;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.internal.disk.StoreDirectory;
import io.pocketmq.internal.log.ForcedMark;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** One run of a command: the options that all commands have, and the way from them to a store and to the output. */
public class CommonOptions {
    public final Terminal terminal;

    @Option(
            names = {"-D", "--dir"},
            paramLabel = "<dir>",
            description = "The store's directory. The default is $POCKETMQ_DIR.")
    private @Nullable String directory;

    @Option(names = "--json", description = "Print JSON: one object, or one a line for a stream.")
    public boolean json;

    public CommonOptions(Terminal terminal) {
        this.terminal = terminal;
    }

    /** Returns the directory that was named, whatever is there. */
    public Path directory() {
        String name = directory != null ? directory : terminal.environment().get("POCKETMQ_DIR");
        if (name == null || name.isBlank()) {
            throw new UsageException("Name the store's directory with -D <dir>, or set POCKETMQ_DIR");
        }
        return Options.path(name);
    }

    /** Returns the directory, which must hold a store. */
    public Path store() {
        Path store = directory();
        if (StoreDirectory.holdsStore(store)) {
            return store;
        }
        String problem = "it has no \"" + ForcedMark.FILE + "\" file";
        if (Files.notExists(store)) {
            problem = "there is no such directory";
        } else if (Files.isRegularFile(store)) {
            problem = "it is a file";
        } else if (!Files.isExecutable(store)) {
            problem = "this user may not look inside it";
        }
        throw new PocketMQException(store.toAbsolutePath() + " is not a PocketMQ store: " + problem);
    }

    /** Returns a command line for the same store, which can be pasted into a shell. */
    public String suggest(String command) {
        return "mqadmin " + command + (directory == null ? "" : " -D " + Text.shellWord(directory));
    }

    public Source source() {
        return new Source(store(), terminal, true);
    }

    /** Prints what a reading command reports, and returns the exit code. */
    public int read(BiConsumer<OpenStore, Report> command) {
        try (Source source = source()) {
            return read(source, command);
        }
    }

    public int read(Source source, BiConsumer<OpenStore, Report> command) {
        return print(source.read(connection -> report(connection, command)));
    }

    /** Prints a report again and again, each time of the store as it is then. */
    public int watch(long times, Duration interval, BiConsumer<OpenStore, Report> command) {
        try (Source source = source()) {
            terminal.repeat(times, interval, () -> {
                source.refresh();
                read(source, command);
            });
        }
        return 0;
    }

    public Report report(OpenStore connection, BiConsumer<OpenStore, Report> command) {
        Report report = new Report(terminal.zone());
        command.accept(connection, report);
        return report;
    }

    public int print(Report report) {
        return report.print(terminal.out(), json);
    }

    public Instant now() {
        return terminal.clock().instant();
    }

    public Instant parseTime(String typed) {
        return UsageException.checking(() -> Times.parse(typed, now(), terminal.zone()));
    }

    /** Reads the times that bound a search, both inclusive, and tells the user what they were taken to mean. */
    public Period period(@Nullable String begin, @Nullable String end) {
        Period period = new Period(bound("From", begin, Instant.MIN), bound("Up to", end, Instant.MAX));
        if (period.from().isAfter(period.to())) {
            throw new UsageException("The begin time is after the end time");
        }
        return period;
    }

    private Instant bound(String label, @Nullable String typed, Instant absent) {
        if (typed == null) {
            return absent;
        }
        Instant time = parseTime(typed);
        terminal.note(label + " " + Times.describe(time, terminal.zone()));
        return time;
    }
}
