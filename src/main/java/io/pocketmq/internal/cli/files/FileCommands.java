package io.pocketmq.internal.cli.files;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.SalvageReport;
import io.pocketmq.admin.VerifyReport;
import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.check.Outside;
import io.pocketmq.internal.check.Salvage;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.Losses;
import io.pocketmq.internal.cli.options.Source;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.internal.disk.CopyTarget;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Checks, copies, rescues and cleans a store's files. */
public final class FileCommands {
    private static final int VERIFY_ROUNDS = 10;

    private FileCommands() {}

    @Command(
            description = {
                "Check the log, indexes and offsets for damage.",
                "It reads every file and changes none. The exit code is 1 if it finds a fault."
            })
    static int verify(@Mixin CommonOptions call) {
        Report report = new Report(call.terminal.zone());
        try (Source snapshot = new Source(call.store(), call.terminal, false)) {
            verify(snapshot, report);
        } catch (CorruptStoreException e) {
            verdict(report, null, List.of(String.valueOf(e.getMessage())));
            report.say("The store does not open, so the rest of it was not checked.");
        }
        return call.print(report);
    }

    /**
     * A running application may change files under a snapshot. One that has gone makes {@link Source} start again. Any
     * other change looks like damage, so while the store is being written to, a fault counts only if a second snapshot
     * has it too.
     */
    private static void verify(Source snapshot, Report report) {
        List<String> earlier = List.of();
        for (int round = 0; round < VERIFY_ROUNDS; round++) {
            VerifyReport result = snapshot.read(mq -> mq.admin().verify());
            if (!snapshot.refresh()) {
                verdict(report, result.records(), result.problems());
                return;
            }
            List<String> suspected = result.problems();
            List<String> confirmed =
                    suspected.stream().filter(earlier::contains).toList();
            if (suspected.isEmpty() || !confirmed.isEmpty()) {
                verdict(report, result.records(), confirmed);
                return;
            }
            earlier = suspected;
        }
        throw new PocketMQException(
                "The store's files expire faster than they can be checked. Verify a backup instead");
    }

    private static void verdict(Report report, @Nullable Long records, List<String> problems) {
        report.data("ok", problems.isEmpty());
        report.data("records", records);
        report.data("problems", problems);
        problems.forEach(report::line);
        report.line((problems.isEmpty() ? "OK: no fault" : "DAMAGED: " + Text.count(problems.size(), "fault"))
                + (records == null ? "" : " in " + Text.count(records, "record")) + ".");
        if (!problems.isEmpty()) {
            report.say(
                    "Where the log cannot be read, offsets and checkpoints were not compared with it. salvage --dry-run"
                            + " lists the messages that are lost.");
            report.fail();
        }
    }

    /** Where a copy goes. */
    static final class Destination {
        @Option(
                names = {"-o", "--to"},
                required = true,
                paramLabel = "<dir>",
                description = "The new store's directory, which must be empty or absent.")
        private Path path = Path.of("");

        private Path check(Path source) {
            Path target = path.toAbsolutePath();
            if (CopyTarget.isInside(source, target)) {
                throw new UsageException(CopyTarget.INSIDE);
            } else if (Files.isRegularFile(target)) {
                throw new IllegalArgumentException(target + " exists, and is not an empty directory");
            }
            return target;
        }
    }

    @Command(description = "Copy the store as it is at one moment.")
    static int backup(@Mixin Destination destination, @Mixin CommonOptions call) {
        Path target = destination.check(call.store());
        return call.read((mq, report) -> {
            mq.admin().backup(target);
            report.data("directory", target);
            report.say("Backed up to " + target + ", which opens as a store.");
        });
    }

    @Command(
            description = {
                "Copy what can be read of a damaged store.",
                "The damaged store is only read. The exit code is 0 if a new store was made, whatever was lost."
            })
    static int salvage(@Mixin Destination destination, @Mixin ChangeOptions call) {
        Path source = Outside.hasLog(call.directory()) ? call.directory() : call.store();
        Path target = destination.check(source);
        SalvageReport result = call.dryRun ? Salvage.preview(source, target) : PocketMQ.salvage(source, target);
        Report report = new Report(call.terminal.zone());
        result.problems().forEach(report::line);
        report.data("messages", result.messages());
        report.data("held", result.held());
        report.data("problems", result.problems());
        report.say("Salvaged " + Text.count(result.messages(), "message") + " and "
                + Text.count(result.held(), "held message") + " into " + target + ".");
        return call.finish(report);
    }

    @Command(description = "Apply retention now, and drop expired indexes.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER})
    static int cleanExpiredCQ(@Mixin ChangeOptions call) {
        return call.apply((mq, report) -> {
            long freed = Losses.report(mq, report, () -> {});
            report.data("freedBytes", freed);
            report.say("success: freed " + Text.bytes(freed) + ".");
            report.say(mq.admin().pinnedBy());
        });
    }

    @Command(description = "The same, which drops deleted topics' indexes too.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER})
    static int cleanUnusedTopic(@Mixin ChangeOptions call) {
        return cleanExpiredCQ(call);
    }
}
