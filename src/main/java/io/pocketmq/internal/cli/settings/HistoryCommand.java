package io.pocketmq.internal.cli.settings;

import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Shows what operators have changed. */
public final class HistoryCommand {
    private HistoryCommand() {}

    @Command(
            description = {"List the latest changes made with mqadmin.", "The store keeps the last 100, oldest first."})
    static int history(@Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            Report.Table table = report.table("changes", "Time", "User", "Command", "Dropped");
            for (Operator.Change change : mq.admin().history()) {
                table.row(
                        change.at(),
                        change.user(),
                        new Text.Prose(change.command()),
                        change.dropped().isEmpty() ? null : change.dropped());
            }
        });
    }
}
