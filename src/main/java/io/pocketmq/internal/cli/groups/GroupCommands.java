package io.pocketmq.internal.cli.groups;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.options.Attributes;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.Losses;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Json;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.UsageException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Creates, changes and deletes groups. */
public final class GroupCommands {
    private static final int MAX_STEPS = 64;

    private GroupCommands() {}

    @Command(
            description = {
                "Create a group or change its settings.",
                "An omitted flag keeps its value. Running members follow the change."
            })
    @Ignores({
        Ignores.BROKER,
        Ignores.CLUSTER_NAME,
        "-i --brokerId",
        "-w --whichBrokerWhenConsumeSlowly",
        "-m --consumeFromMinEnable",
        "-a --notifyConsumerIdsChanged"
    })
    static int updateSubGroup(
            @Mixin Options.Group group,
            @Option(
                            names = {"-s", "--consumeEnable"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "false stops the group's members from taking messages.")
                    @Nullable
                    Boolean consume,
            @Option(
                            names = {"-d", "--consumeBroadcastEnable"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "false refuses broadcast members.")
                    @Nullable
                    Boolean broadcast,
            @Option(
                            names = {"-o", "--consumeMessageOrderly"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description =
                                    "Changes nothing: ordering is set in the members' code. Fails if they disagree.")
                    @Nullable
                    Boolean orderly,
            @Option(
                            names = {"-q", "--retryQueueNums"},
                            paramLabel = "<n>",
                            converter = Options.NotNegative.class,
                            description = "0 makes each failure a dead letter at once; more switches retries on.")
                    @Nullable
                    Integer retryQueues,
            @Option(
                            names = {"-r", "--retryMaxTimes"},
                            paramLabel = "<n>",
                            converter = Options.NotNegative.class,
                            description = "The retry limit. It overrides the members' own policy.")
                    @Nullable
                    Integer maxRetries,
            @Option(
                            names = {"-p", "--groupRetryPolicy"},
                            paramLabel = "<json>",
                            description =
                                    "RocketMQ's CUSTOMIZED or EXPONENTIAL policy, or \"members\" to leave retries to them again.")
                    @Nullable
                    String policyText,
            @Option(names = "--attributes", paramLabel = "<list>", description = Attributes.HELP) @Nullable
                    String attributeText,
            @Mixin ChangeOptions call) {
        Attributes attributes = Attributes.parse(attributeText);
        boolean release = policyText != null && policyText.strip().equalsIgnoreCase("members");
        RetryPolicy policy =
                policyText == null || release ? null : UsageException.checking(() -> parsePolicy(policyText));
        return call.apply((mq, report) -> {
            Operator admin = mq.admin();
            Optional<GroupInfo> known = mq.findGroup(group.name);
            Optional<Ordering> ordering =
                    known.filter(info -> !info.subscription().isEmpty()).map(GroupInfo::ordering);
            if (orderly != null && ordering.isPresent() && orderly == (ordering.get() == Ordering.NONE)) {
                throw new IllegalStateException("The group's members use Ordering." + ordering.get()
                        + ". Ordering is set in their code, with ConsumerBuilder.ordering, and not from here");
            }
            Operator.GroupSettings old = admin.groupSettings(group.name);
            RetryPolicy retry = release ? null : old.retry();
            if (policy != null) {
                retry = retry == null ? policy : policy.withMaxRetries(retry.maxRetries());
            }
            if (maxRetries != null) {
                retry = (retry != null ? retry : defaultPolicy(ordering.orElse(Ordering.NONE)))
                        .withMaxRetries(maxRetries);
            }
            admin.putGroup(
                    group.name,
                    new Operator.GroupSettings(
                            Objects.requireNonNullElse(consume, old.consumeEnabled()),
                            Objects.requireNonNullElse(broadcast, old.broadcastAllowed()),
                            retry));
            if (retryQueues != null) {
                admin.setRetriesEnabled(group.name, retryQueues > 0);
            }
            Operator.GroupSettings now = admin.groupSettings(group.name);
            RetryPolicy inForce = now.retry();
            report.data("created", known.isEmpty());
            if (known.isPresent()) {
                report.say("update subscription group " + group.name + " success.");
            } else {
                report.say("There was no group " + group.name + ", so it was created."
                        + Text.near(
                                        group.name,
                                        admin.groups().stream()
                                                .map(GroupInfo::name)
                                                .toList())
                                .stream()
                                .findFirst()
                                .map(name -> " Did you mean " + name + "?")
                                .orElse(""));
            }
            report.field("groupName", group.name);
            report.field("consumeEnable", now.consumeEnabled());
            report.field("consumeBroadcastEnable", now.broadcastAllowed());
            report.field("ordering", ordering.orElse(null));
            report.field("retryQueueNums", admin.group(group.name).retriesEnabled() ? 1 : 0);
            report.field("retryMaxTimes", inForce == null ? null : inForce.maxRetries());
            report.field(
                    "retryDelays=retryDelaysMillis",
                    inForce == null
                            ? null
                            : Arrays.stream(ApiAccess.delays(inForce))
                                    .mapToObj(Duration::ofMillis)
                                    .toList());
            attributes.apply(admin, "group", group.name, report);
            if (inForce != null && (policy != null || maxRetries != null)) {
                report.say(
                        "Both the limit and the delays above now override the members' own retry policy, until -p members.");
            }
            if (retryQueues != null && retryQueues == 0) {
                report.say("Each failure is now a dead letter at once. "
                        + (admin.clients(group.name).isEmpty()
                                ? "Messages that wait for a retry get their last attempt."
                                : "That does not reach an orderly RocketMQ listener, which retries by itself."));
            }
            if (orderly != null && ordering.isEmpty()) {
                report.say("-o has no effect: the members set their ordering, with ConsumerBuilder.ordering.");
            }
        });
    }

    private static RetryPolicy defaultPolicy(Ordering ordering) {
        return ordering == Ordering.QUEUE ? RetryPolicy.fixed(Duration.ofSeconds(1), 0) : RetryPolicy.ladder();
    }

    /** Reads RocketMQ's JSON, with its defaults. The first delay listed is the wait before the first retry. */
    private static RetryPolicy parsePolicy(String text) {
        Map<String, @Nullable Object> json = Json.readObject(text);
        String type = json.get("type") == null
                ? "CUSTOMIZED"
                : Json.text("type", json.get("type")).toUpperCase(Locale.ROOT);
        if (!Set.of("type", "customizedRetryPolicy", "exponentialRetryPolicy").containsAll(json.keySet())) {
            throw new IllegalArgumentException(
                    "A retry policy has only type, customizedRetryPolicy and exponentialRetryPolicy");
        }
        List<Long> delays = new ArrayList<>();
        if (type.equals("EXPONENTIAL")) {
            Map<?, ?> settings = json.get("exponentialRetryPolicy") instanceof Map<?, ?> map ? map : Map.of();
            long longest = setting(settings, "max", 7_200_000);
            long factor = Checks.between("multiplier", setting(settings, "multiplier", 2), 1, 1000);
            delays.add(Checks.between(
                    "initial delay", setting(settings, "initial", 5000), 1, Math.min(longest, Checks.DELAY_MILLIS)));
            for (long delay = delays.get(0); factor > 1 && delay < Math.min(longest, Checks.DELAY_MILLIS); ) {
                delay = Math.min(longest, delay * factor);
                delays.add(delay);
            }
        } else if (!type.equals("CUSTOMIZED")) {
            throw new IllegalArgumentException(
                    "The retry policy's type is " + Checks.quote(type) + ", not CUSTOMIZED or EXPONENTIAL");
        } else if (json.get("customizedRetryPolicy") instanceof Map<?, ?> settings) {
            if (!(settings.get("next") instanceof List<?> next) || next.isEmpty() || next.size() > MAX_STEPS) {
                throw new IllegalArgumentException("\"next\" must list 1 to " + MAX_STEPS + " delays in milliseconds");
            }
            next.forEach(delay -> delays.add(Json.whole("next", delay)));
        } else {
            return RetryPolicy.ladder();
        }
        return ApiAccess.retry(
                delays.stream()
                        .mapToLong(delay -> Checks.delayMillis("retry delay", Duration.ofMillis(delay)))
                        .toArray(),
                RetryPolicy.ladder().maxRetries());
    }

    private static long setting(Map<?, ?> settings, String name, long absent) {
        return settings.containsKey(name) ? Json.whole(name, settings.get(name)) : absent;
    }

    @Command(description = "Delete a group, its offsets and dead letters.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME})
    static int deleteSubGroup(
            @Mixin Options.Group group,
            @Option(
                            names = {"-r", "--removeOffset"},
                            arity = "0..1",
                            paramLabel = "<bool>",
                            description = "Offsets always go with their group, so false is refused.")
                    @Nullable
                    Boolean removeOffsets,
            @Mixin ChangeOptions call) {
        if (removeOffsets != null && !removeOffsets) {
            throw new UsageException("A group's offsets cannot outlive it. To keep them and stop the group, use"
                    + " updateSubGroup -s false; to keep a copy, use cloneGroupOffset");
        }
        return call.apply((mq, report) -> {
            GroupLag lag = mq.admin().lag(group.name);
            Operator.Left left = mq.admin().leftBehind(group.name);
            call.warnOfMembers(mq, report, group.name, "they are closed");
            mq.admin().deleteGroup(group.name);
            Attributes.clear(mq.admin(), "group", group.name);
            report.say("delete subscription group " + group.name + " success, with its offsets and "
                    + Text.count(
                            lag.retrying() + lag.parked() + lag.dead() + left.waiting() + left.dead(), "held message")
                    + ".");
            Losses.explainUnconsumed(
                    mq,
                    report,
                    lag.queues().stream()
                            .map(queue -> queue.queue().topic())
                            .distinct()
                            .toList());
            report.dropped("unread", lag.backlog(), "unread message", "");
            report.dropped("retrying", lag.retrying(), "retrying message", "");
            report.dropped("parked", lag.parked(), "parked message", "");
            report.dropped("dead", lag.dead() + left.dead(), "dead letter", "");
            report.dropped("leftBehind", left.waiting(), "held message", " of topics that it had given up");
        });
    }
}
