package io.pocketmq.internal.cli.options;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.disk.StoreDirectory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** One run of a command that changes a store. */
public final class ChangeOptions extends CommonOptions {
    /** The label of an option whose value must not be shown or kept. */
    public static final String SECRET = "<secret>";

    @Option(names = "--dry-run", description = "Show what would happen, and change nothing.")
    public boolean dryRun;

    @Spec(Spec.Target.MIXEE)
    private @Nullable CommandSpec command;

    public ChangeOptions(Terminal terminal) {
        super(terminal);
    }

    /** Makes a change, and prints its report once the change is on the disk. Returns the exit code. */
    public int apply(BiConsumer<OpenStore, Report> command) {
        return finish(run(store(), command, true));
    }

    /**
     * Does what {@link #apply} does, for a command that writes messages again, and so may push others out. Such
     * a write may pass a limit first, so retention is applied at once, and not after the report.
     */
    public int applyWriting(BiConsumer<OpenStore, Report> command) {
        return apply(Losses.watching(command, true));
    }

    /** Does what {@link #apply} does, for a command that only sends. The history has it only if it pushed messages out. */
    public int send(BiConsumer<OpenStore, Report> command) {
        return finish(run(store(), Losses.watching(command, false), false));
    }

    /** Does what {@link #apply} does, in the running application. A dry run reaches it too, so the command must look at that. */
    public int applyLive(BiConsumer<OpenStore, Report> command) {
        try (OpenStore host = OpenStore.toHost(store())
                .orElseThrow(() -> new IllegalStateException(
                        "This command acts on running members. " + preview(OpenStore::whyNotLive)))) {
            Report report = report(host, command);
            if (!dryRun) {
                remember(host, report);
            }
            return finish(report);
        }
    }

    /** Does what {@link #apply} does, in a new store if the directory holds none. */
    public int applyCreating(BiConsumer<OpenStore, Report> command) {
        Path directory = directory();
        boolean existed = StoreDirectory.holdsStore(directory);
        if (!existed && Files.isRegularFile(directory)) {
            throw new PocketMQException(directory.toAbsolutePath() + " is a file, not a directory");
        }
        Report report = dryRun ? preview(connection -> report(connection, command)) : run(directory, command, true);
        if (!existed) {
            terminal.note((dryRun ? "Would create" : "Created") + " a new store in " + directory.toAbsolutePath());
        }
        return finish(report);
    }

    /** Runs a function on a snapshot, or on an empty store if the directory holds none. Nothing is changed. */
    public <T> T preview(Function<OpenStore, T> function) {
        if (StoreDirectory.holdsStore(directory())) {
            try (Source snapshot = new Source(directory(), terminal, false)) {
                return snapshot.read(function);
            }
        }
        try (OpenStore empty = OpenStore.toEmptyStore(directory(), now())) {
            return function.apply(empty);
        }
    }

    /** Returns a group as the running application has it. A dry run works on a snapshot, which has no members. */
    public Optional<GroupInfo> liveGroup(OpenStore mq, String group) {
        if (!dryRun) {
            return mq.findGroup(group);
        }
        try (Source live = source()) {
            return live.read(store -> store.findGroup(group));
        }
    }

    /** Has a dry run say that the real change would be refused while a group has members. */
    public void warnOfMembers(OpenStore mq, Report report, String group, String unless) {
        List<String> members = dryRun
                ? liveGroup(mq, group).stream()
                        .flatMap(info -> info.members().stream())
                        .map(MemberInfo::id)
                        .toList()
                : List.of();
        if (!members.isEmpty()) {
            report.say("The group " + group + " has the live members " + members + ", so this would be refused until "
                    + unless + ".");
        }
    }

    private Report run(Path directory, BiConsumer<OpenStore, Report> command, boolean inHistory) {
        if (dryRun) {
            return preview(connection -> report(connection, command));
        }
        try (OpenStore connection = OpenStore.forChanges(directory, terminal.clock())) {
            Report report = report(connection, command);
            try {
                connection.store().flush();
            } catch (PocketMQException | IllegalStateException e) {
                report.throwIfStopped();
                throw e;
            }
            if (inHistory || !report.dropped().isEmpty()) {
                remember(connection, report);
            }
            return report;
        }
    }

    private void remember(OpenStore mq, Report report) {
        String user = System.getProperty("user.name", "?");
        String behind = terminal.environment().get("SUDO_USER");
        try {
            mq.admin()
                    .addToHistory(
                            behind == null ? user : behind + " as " + user,
                            commandLine() + (report.wasStopped() ? " (stopped by an error)" : ""),
                            report.dropped());
        } catch (PocketMQException e) {
            terminal.note((report.wasStopped() ? "This attempt" : "The change was made, but")
                    + " is not in the store's history: " + e.getMessage());
        }
    }

    /** Returns the command as it was typed, without the options that say nothing of the change, and without secrets. */
    private String commandLine() {
        CommandSpec spec = Objects.requireNonNull(command);
        StringJoiner line =
                new StringJoiner(" ").add(spec.name().substring(spec.name().indexOf(' ') + 1));
        for (OptionSpec option : spec.commandLine().getParseResult().matchedOptionsSet()) {
            if (option.hidden() || Set.of("--dir", "--json").contains(option.longestName())) {
                continue;
            }
            line.add(option.shortestName());
            if (option.paramLabel().equals(SECRET)) {
                line.add("***");
            } else if (option.arity().max() > 0) {
                option.originalStringValues().forEach(value -> line.add(Text.shellWord(value)));
            }
        }
        return line.toString();
    }

    /** Prints a report, marked as a dry run if it is one, and then throws any error that stopped the change. */
    public int finish(Report report) {
        if (!report.dropped().isEmpty()) {
            report.line("Dropped: " + report.dropped() + ".");
        }
        if (dryRun) {
            report.line("Dry run: that is what would happen. Nothing was changed.");
            report.data("dryRun", true);
        }
        int exit = print(report);
        report.throwIfStopped();
        return exit;
    }
}
