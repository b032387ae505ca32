package io.pocketmq.internal.cli.options;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Terminal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.BiConsumer;
import java.util.function.Function;
import picocli.CommandLine.Option;

/** One run of a command that changes a store. */
public final class ChangeOptions extends CommonOptions {
    @Option(names = "--dry-run", description = "Show what would happen, and change nothing.")
    public boolean dryRun;

    public ChangeOptions(Terminal terminal) {
        super(terminal);
    }

    /** Makes a change, and prints its report once the change is on the disk. Returns the exit code. */
    public int apply(BiConsumer<OpenStore, Report> command) {
        return finish(run(store(), command));
    }

    /** Does what {@link #apply} does, in a new store if the directory holds none. */
    public int applyCreating(BiConsumer<OpenStore, Report> command) {
        Path directory = directory();
        boolean existed = OpenStore.isStore(directory);
        if (!existed && Files.isRegularFile(directory)) {
            throw new PocketMQException(directory.toAbsolutePath() + " is a file, not a directory");
        }
        Report report = dryRun ? preview(connection -> report(connection, command)) : run(directory, command);
        if (!existed) {
            terminal.note((dryRun ? "Would create" : "Created") + " a new store in " + directory.toAbsolutePath());
        }
        return finish(report);
    }

    /** Runs a function on a snapshot, or on an empty store if the directory holds none. Nothing is changed. */
    public <T> T preview(Function<OpenStore, T> function) {
        if (OpenStore.isStore(directory())) {
            try (Source snapshot = new Source(directory(), terminal, false)) {
                return snapshot.read(function);
            }
        }
        try (OpenStore empty = OpenStore.toEmptyStore(directory(), now())) {
            return function.apply(empty);
        }
    }

    private Report run(Path directory, BiConsumer<OpenStore, Report> command) {
        if (dryRun) {
            return preview(connection -> report(connection, command));
        }
        try (OpenStore connection = OpenStore.forChanges(directory, terminal.clock())) {
            Report report = report(connection, command);
            connection.store().flush();
            return report;
        }
    }

    /** Prints a report, marked as a dry run if it is one. */
    public int finish(Report report) {
        if (dryRun) {
            report.line("Dry run: that is what would happen. Nothing was changed.");
            report.data("dryRun", true);
        }
        return print(report);
    }
}
