package io.pocketmq.internal.cli.watch;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.member.OutsideMembers;
import io.pocketmq.internal.remote.Host;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Shows who is connected. Only a running application knows that, so these need its socket to say much. */
public final class MemberCommands {
    private MemberCommands() {}

    @Command(description = "List a group's members and subscription.")
    @Ignores(Ignores.BROKER)
    static int consumerConnection(@Mixin Options.Group group, @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            GroupInfo info = mq.admin().group(group.name);
            Report.Table members = report.table("members", "ClientId", "ClientAddr", "Language", "Version");
            List<OutsideMembers.Client> clients = mq.admin().clients(group.name);
            clients.forEach(client ->
                    members.row(client.id(), client.address(), client.language(), "RocketMQ " + client.version()));
            if (clients.isEmpty()) {
                mq.host()
                        .ifPresentOrElse(
                                host -> info.members()
                                        .forEach(member ->
                                                members.row(member.id(), "pid:" + host.pid(), "JAVA", host.version())),
                                () -> report.say(mq.whyNotLive()));
            }
            report.line("");
            Report.Table subscription = report.table("subscription", "Topic", "SubExpression");
            new TreeMap<>(info.subscription()).forEach((topic, filter) -> subscription.row(topic, filter.expression()));
            report.line("");
            report.field("ConsumeType", type(info, clients));
            report.field("MessageModel", model(info, clients));
            report.field("Ordering", info.subscription().isEmpty() ? null : info.ordering());
        });
    }

    @Command(description = "Show what each member of a group is doing.")
    @Ignores(Ignores.BROKER)
    static int consumerStatus(
            @Mixin Options.Group group,
            @Option(
                            names = {"-i", "--clientId"},
                            paramLabel = "<member>",
                            description = "Only this member.")
                    @Nullable
                    String only,
            @Option(
                            names = {"-s", "--jstack"},
                            description = "Add the stacks of the application's threads.")
                    boolean stacks,
            @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            GroupInfo info = mq.admin().group(group.name);
            Host host = mq.host().orElseThrow(() -> new IllegalStateException(mq.whyNotLive()));
            List<MemberInfo> members = info.members().stream()
                    .filter(member -> only == null || member.id().equals(only))
                    .toList();
            if (only != null && members.isEmpty()) {
                throw new IllegalArgumentException("The group " + group.name + " has no member " + Checks.quote(only));
            }
            Map<String, String> clients = new HashMap<>();
            mq.admin().clients(group.name).forEach(client -> clients.put(client.id(), "RocketMQ " + client.version()));
            Report.Table table =
                    report.table("members", "Index", "ClientId", "Version", "Workers", "Paused", "Stuck", "Queues");
            for (int i = 0; i < members.size(); i++) {
                MemberInfo member = members.get(i);
                table.row(
                        i + 1,
                        member.id(),
                        clients.getOrDefault(member.id(), host.version()),
                        clients.isEmpty() ? member.concurrency() : null,
                        member.paused(),
                        member.stuck().size(),
                        member.queues());
            }
            report.line("");
            List<QueueLag> unowned = mq.admin().lag(group.name).queues().stream()
                    .filter(lag -> lag.owner().isEmpty()
                            && info.subscription().containsKey(lag.queue().topic()))
                    .toList();
            if (members.isEmpty()) {
                report.say("The group has no members.");
            } else {
                report.say(
                        clients.isEmpty()
                                ? "Same subscription in every member: a member with another cannot join."
                                : "The members are RocketMQ's clients. The application's log says if their subscriptions differ.");
                report.say(
                        unowned.isEmpty()
                                ? "Rebalance OK: each queue has one owner."
                                : "No member owns "
                                        + Text.of(
                                                unowned.stream()
                                                        .map(QueueLag::queue)
                                                        .toList(),
                                                call.terminal.zone()) + ".");
            }
            info.pausedBecause().ifPresent(reason -> report.say("The group takes no new messages: " + reason));
            members.forEach(
                    member -> member.stuck().forEach(stuck -> report.say(HandlerChecks.describe(member, stuck))));
            if (stacks) {
                SortedMap<String, List<String>> threads = host.stacks();
                report.data("stacks", threads);
                threads.forEach((thread, frames) -> {
                    report.line("");
                    report.line("\"" + thread + "\"");
                    frames.forEach(frame -> report.line("    at " + frame));
                });
            }
        });
    }

    @Command(description = "Show the process whose producer is open.")
    @Ignores("-g --producerGroup")
    static int producerConnection(@Mixin Options.Topic topic, @Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            report.data("topic", mq.topic(topic.name).name());
            Report.Table table = report.table("producers", "Index", "ClientId", "ClientAddr", "Language", "Version");
            mq.host()
                    .ifPresentOrElse(
                            host -> table.row(1, mq.admin().storeId(), "pid:" + host.pid(), "JAVA", host.version()),
                            () -> report.say(mq.whyNotLive()));
        });
    }

    static @Nullable String type(GroupInfo group, List<OutsideMembers.Client> clients) {
        if (group.members().isEmpty()) {
            return null;
        } else if (clients.stream().anyMatch(OutsideMembers.Client::push)) {
            return "PUSH";
        }
        return group.members().stream().allMatch(member -> member.concurrency() == 0) ? "PULL" : "PUSH";
    }

    /** Each of PocketMQ's own broadcast members is a group of its own, named {@code group@member}. */
    static String model(GroupInfo group, List<OutsideMembers.Client> clients) {
        return group.name().contains("@") || clients.stream().anyMatch(OutsideMembers.Client::broadcast)
                ? "BROADCASTING"
                : "CLUSTERING";
    }
}
