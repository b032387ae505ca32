package io.pocketmq.cli;

import io.pocketmq.error.PocketMQException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.BiConsumer;
import java.util.function.Function;
import picocli.CommandLine.Option;

/** One run of a command that changes a store. */
final class Change extends Call {
    @Option(names = "--dry-run", description = "Show what would happen, and change nothing.")
    boolean dryRun;

    Change(Terminal terminal) {
        super(terminal);
    }

    /** Makes a change, and prints its report once the change is on the disk. Returns the exit code. */
    int apply(BiConsumer<Connection, Report> command) {
        return finish(run(store(), command));
    }

    /** Does what {@link #apply} does, in a new store if the directory holds none. */
    int applyCreating(BiConsumer<Connection, Report> command) {
        Path directory = directory();
        boolean existed = Connection.isStore(directory);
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
    <T> T preview(Function<Connection, T> function) {
        if (Connection.isStore(directory())) {
            try (Source snapshot = new Source(directory(), terminal, false)) {
                return snapshot.read(function);
            }
        }
        try (Connection empty = Connection.toEmptyStore(directory(), now())) {
            return function.apply(empty);
        }
    }

    private Report run(Path directory, BiConsumer<Connection, Report> command) {
        if (dryRun) {
            return preview(connection -> report(connection, command));
        }
        try (Connection connection = Connection.forChanges(directory, terminal.clock())) {
            Report report = report(connection, command);
            connection.store().flush();
            return report;
        }
    }

    /** Prints a report, marked as a dry run if it is one. */
    int finish(Report report) {
        if (dryRun) {
            report.line("Dry run: that is what would happen. Nothing was changed.");
            report.data("dryRun", true);
        }
        return print(report);
    }
}
