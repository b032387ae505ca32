package io.pocketmq.internal.cli.options;

import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.text.Times;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.message.MessageQueue;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** Options that several commands share, and the checks of single values. */
public final class Options {
    private Options() {}

    /** The required topic. */
    public static final class Topic {
        @Option(
                names = {"-t", "--topic"},
                required = true,
                paramLabel = "<topic>",
                converter = TopicName.class,
                description = "The topic.")
        public String name = "";
    }

    /** The required group, under each name that RocketMQ's commands have for it. */
    public static final class Group {
        @Option(
                names = {"-g", "--group", "--groupName", "--consumerGroup"},
                required = true,
                paramLabel = "<group>",
                converter = GroupName.class,
                description = "The consumer group.")
        public String name = "";
    }

    /** A group to keep to, where the default is all of them. */
    public static final class OnlyGroup {
        @Option(
                names = {"-g", "--group", "--groupName", "--consumerGroup"},
                paramLabel = "<group>",
                converter = GroupName.class,
                description = "Only this group.")
        @Nullable
        public String name;
    }

    /** The required topic, and one of its queues. */
    public static final class Queue {
        @Mixin
        private Topic topic = new Topic();

        @Option(
                names = {"-i", "--queueId"},
                required = true,
                paramLabel = "<id>",
                converter = NotNegative.class,
                description = "The queue.")
        private int id;

        public MessageQueue get() {
            return new MessageQueue(topic.name, id);
        }
    }

    /** The times that bound a search. */
    public static final class Between {
        @Option(
                names = {"-b", "--beginTimestamp"},
                paramLabel = "<time>",
                description = "The earliest store time.")
        private @Nullable String begin;

        @Option(
                names = {"-e", "--endTimestamp"},
                paramLabel = "<time>",
                description = "The latest store time.")
        private @Nullable String end;

        public Period period(CommonOptions call) {
            return call.period(begin, end);
        }
    }

    /** A choice of messages by tag or by condition. */
    public static final class Filter {
        @Option(
                names = {"-s", "--subExpression"},
                paramLabel = "<tags>",
                description = "Only these tags, as in 'a || b'.")
        private @Nullable String tags;

        @Option(
                names = "--sql",
                paramLabel = "<condition>",
                description = "Only messages that meet an SQL92 condition.")
        private @Nullable String sql;

        public MessageFilter filter() {
            String condition = sql;
            if (condition != null && tags != null) {
                throw new UsageException("Give -s or --sql, not both. A condition can test TAGS");
            }
            return UsageException.checking(() -> condition != null ? SqlFilter.of(condition) : TagFilter.of(tags));
        }
    }

    /** How often a repeating command runs. */
    public static final class Rounds {
        @Option(
                names = "--times",
                paramLabel = "<n>",
                converter = Positive.class,
                description = "Stop after this many rounds.")
        private @Nullable Integer times;

        public long count() {
            return times == null ? Long.MAX_VALUE : times;
        }
    }

    public static final class TopicName implements CommandLine.ITypeConverter<String> {
        @Override
        public String convert(String text) {
            return converting(() -> Checks.name("topic", text));
        }
    }

    /** A group's name, or a broadcast member's: {@code group@member}. */
    public static final class GroupName implements CommandLine.ITypeConverter<String> {
        @Override
        public String convert(String text) {
            // A broadcast member without a name is shown with its number.
            for (String part : text.replaceFirst("(@.*)#\\d+$", "$1").split("@", 2)) {
                converting(() -> Checks.name("group", part));
            }
            return text;
        }
    }

    public static final class Positive implements CommandLine.ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return whole(text, 1, Integer.MAX_VALUE);
        }
    }

    public static final class NotNegative implements CommandLine.ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return whole(text, 0, Integer.MAX_VALUE);
        }
    }

    public static final class Offset implements CommandLine.ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            return converting(() -> Checks.between("offset", number(text), 0, Long.MAX_VALUE));
        }
    }

    public static final class QueueCount implements CommandLine.ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return whole(text, 1, Checks.QUEUES);
        }
    }

    public static final class BodySize implements CommandLine.ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return whole(text, 0, Checks.BODY_BYTES);
        }
    }

    /** A pause between rounds: seconds, as RocketMQ has it, or a duration with a unit. */
    public static final class Interval implements CommandLine.ITypeConverter<Duration> {
        @Override
        public Duration convert(String text) {
            Duration interval = converting(() -> Times.duration(text.matches("[\\d.]+") ? text + "s" : text));
            if (interval.toMillis() < 1) {
                throw new TypeConversionException("The interval must be more than zero");
            }
            return interval;
        }
    }

    private static int whole(String text, int min, int max) {
        return converting(() -> (int) Checks.between("value", number(text), min, max));
    }

    private static long number(String text) {
        try {
            return Long.parseLong(text.strip());
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(Checks.quote(text) + " is not a whole number", e);
        }
    }

    /** Turns a refusal into one that picocli reports with the option's name. */
    public static <T> T converting(Supplier<T> value) {
        try {
            return value.get();
        } catch (IllegalArgumentException | UsageException e) {
            throw new TypeConversionException(e.getMessage());
        }
    }

    /** Reads a path. Only a shell expands a leading tilde, and taken as it is, one would make a folder of that name. */
    public static Path path(String typed) {
        if (typed.matches("~[\\w.-]*(/.*)?")) {
            throw new UsageException("The shell did not expand the ~ in " + Checks.quote(typed)
                    + ". Write the path in full, or start it with ./ if that is its name");
        }
        return UsageException.checking(() -> Path.of(typed));
    }
}
