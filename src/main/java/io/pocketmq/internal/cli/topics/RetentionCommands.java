package io.pocketmq.internal.cli.topics;

import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.Losses;
import io.pocketmq.internal.cli.options.OpenStore;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Sizes;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.Times;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Shows and changes a topic's own retention. */
public final class RetentionCommands {
    private static final String NONE = "none";

    private RetentionCommands() {}

    /** The parts of a retention that were given. */
    static final class Parts {
        @Option(
                names = "--age",
                paramLabel = "<duration>",
                description = "How long finished messages stay, as in 1h or 90d.")
        private @Nullable Duration age;

        @Option(names = "--maxBytes", paramLabel = "<size>", description = "The quota, as in 16MiB, or none.")
        private @Nullable String maxBytes;

        @Option(names = "--whenFull", paramLabel = "<policy>", description = "At the quota: REJECT or DROP_OLDEST.")
        private Retention.@Nullable WhenFull whenFull;

        @Option(
                names = "--timeToLive",
                paramLabel = "<duration>",
                description = "When even unread messages go, or none.")
        private @Nullable String timeToLive;

        private boolean isEmpty() {
            return age == null && maxBytes == null && whenFull == null && timeToLive == null;
        }

        private Retention over(Retention old) {
            Retention next = Retention.ofAge(Objects.requireNonNullElse(age, old.age()))
                    .withWhenFull(Objects.requireNonNullElse(whenFull, old.whenFull()));
            Optional<Long> quota =
                    part(maxBytes, old.maxBytes().stream().boxed().findAny(), Sizes::parse);
            Retention sized = quota.map(next::withMaxBytes).orElse(next);
            return part(timeToLive, old.timeToLive(), Times::duration)
                    .map(sized::withTimeToLive)
                    .orElse(sized);
        }

        private static <T> Optional<T> part(@Nullable String typed, Optional<T> old, Function<String, T> parse) {
            return typed == null
                    ? old
                    : Optional.of(typed.strip())
                            .filter(text -> !text.equalsIgnoreCase(NONE))
                            .map(parse);
        }
    }

    @Command(
            description = {
                "Show or change a topic's own retention.",
                "An omitted flag keeps its value. The age starts as the store's."
            })
    static int topicRetention(
            @Mixin Options.Topic topic,
            @Mixin Parts parts,
            @Option(names = "--clear", description = "Follow the store's retention again.") boolean clear,
            @Mixin ChangeOptions call) {
        if (parts.isEmpty() && !clear) {
            return call.read((mq, report) -> show(mq, topic.name, report));
        } else if (clear && !parts.isEmpty()) {
            throw new UsageException("--clear takes no age, quota or time to live");
        }
        UsageException.checking(() -> parts.over(Retention.ofAge(Duration.ZERO)));
        return call.apply((mq, report) -> {
            if (clear) {
                Losses.report(mq, report, () -> mq.admin().clearRetention(topic.name));
            } else {
                Retention old = mq.topic(topic.name)
                        .retention()
                        .orElse(Retention.ofAge(mq.admin().retention().age()));
                Losses.report(mq, report, () -> mq.admin().setRetention(topic.name, parts.over(old)));
            }
            show(mq, topic.name, report);
            if (mq.topic(topic.name).retention().filter(Losses::dropsOldest).isPresent()) {
                Losses.warnOfDropping(mq, report, topic.name::equals);
            }
        });
    }

    private static void show(OpenStore mq, String topic, Report report) {
        Optional<Retention> own = mq.topic(topic).retention();
        long bytes = mq.admin().topicBytes(topic);
        Optional<Long> quota =
                own.flatMap(retention -> retention.maxBytes().stream().boxed().findAny());
        Optional<Duration> timeToLive = own.flatMap(Retention::timeToLive);
        report.field("Topic", topic);
        report.field("Own Retention", own.isPresent());
        report.field("Age", own.orElse(mq.admin().retention()).age().toString());
        report.field("Bytes", bytes);
        report.field("Max Bytes", quota.orElse(null));
        report.field("When Full", own.map(Retention::whenFull).orElse(null));
        report.field("Time To Live", timeToLive.map(Duration::toString).orElse(null));
        if (quota.isPresent() && bytes > quota.get()) {
            report.say("It is " + Text.bytes(bytes - quota.get()) + " over its quota. "
                    + (own.get().whenFull() == Retention.WhenFull.DROP_OLDEST
                            ? "Its oldest messages go, read or not."
                            : "Finished messages go, and sends are refused if that is not enough."));
        }
        if (timeToLive.isPresent()) {
            report.say("Messages older than " + Text.duration(timeToLive.get()) + " go, read or not.");
        }
    }
}
