package io.pocketmq.cli;

import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.payload.Limits;
import io.pocketmq.message.MessageQueue;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** Options that several commands share, and the checks of single values. */
final class Options {
    private Options() {}

    /** The required topic. */
    static final class Topic {
        @Option(
                names = {"-t", "--topic"},
                required = true,
                paramLabel = "<topic>",
                converter = TopicName.class,
                description = "The topic.")
        String name = "";
    }

    /** The required group, under each name that RocketMQ's commands have for it. */
    static final class Group {
        @Option(
                names = {"-g", "--group", "--groupName", "--consumerGroup"},
                required = true,
                paramLabel = "<group>",
                converter = GroupName.class,
                description = "The consumer group.")
        String name = "";
    }

    /** A group to keep to, where the default is all of them. */
    static final class OnlyGroup {
        @Option(
                names = {"-g", "--group", "--groupName", "--consumerGroup"},
                paramLabel = "<group>",
                converter = GroupName.class,
                description = "Only this group.")
        @Nullable
        String name;
    }

    /** The required topic, and one of its queues. */
    static final class Queue {
        @Mixin
        private Topic topic = new Topic();

        @Option(
                names = {"-i", "--queueId"},
                required = true,
                paramLabel = "<id>",
                converter = NotNegative.class,
                description = "The queue.")
        private int id;

        MessageQueue get() {
            return new MessageQueue(topic.name, id);
        }
    }

    /** The times that bound a search. */
    static final class Between {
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

        Period period(Call call) {
            return call.period(begin, end);
        }
    }

    /** A choice of messages by tag or by condition. */
    static final class Filter {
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

        MessageFilter filter() {
            String condition = sql;
            if (condition != null && tags != null) {
                throw new UsageException("Give -s or --sql, not both. A condition can test TAGS");
            }
            return UsageException.checking(() -> condition != null ? SqlFilter.of(condition) : TagFilter.of(tags));
        }
    }

    /** How often a repeating command runs. */
    static final class Rounds {
        @Option(
                names = "--times",
                paramLabel = "<n>",
                converter = Positive.class,
                description = "Stop after this many rounds.")
        private @Nullable Integer times;

        long count() {
            return times == null ? Long.MAX_VALUE : times;
        }
    }

    static final class TopicName implements CommandLine.ITypeConverter<String> {
        @Override
        public String convert(String text) {
            return converting(() -> Limits.name("topic", text));
        }
    }

    /** A group's name, or a broadcast member's: {@code group@member}. */
    static final class GroupName implements CommandLine.ITypeConverter<String> {
        @Override
        public String convert(String text) {
            for (String part : text.split("@", 2)) {
                converting(() -> Limits.name("group", part));
            }
            return text;
        }
    }

    static final class Positive implements CommandLine.ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return whole(text, 1, Integer.MAX_VALUE);
        }
    }

    static final class NotNegative implements CommandLine.ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return whole(text, 0, Integer.MAX_VALUE);
        }
    }

    static final class Offset implements CommandLine.ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            return converting(() -> Limits.between("offset", number(text), 0, Long.MAX_VALUE));
        }
    }

    static final class QueueCount implements CommandLine.ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return whole(text, 1, Limits.QUEUES);
        }
    }

    static final class BodySize implements CommandLine.ITypeConverter<Integer> {
        @Override
        public Integer convert(String text) {
            return whole(text, 0, Limits.BODY_BYTES);
        }
    }

    /** A pause between rounds: seconds, as RocketMQ has it, or a duration with a unit. */
    static final class Interval implements CommandLine.ITypeConverter<Duration> {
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
        return converting(() -> (int) Limits.between("value", number(text), min, max));
    }

    private static long number(String text) {
        try {
            return Long.parseLong(text.strip());
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(Limits.quote(text) + " is not a whole number", e);
        }
    }

    /** Turns a refusal into one that picocli reports with the option's name. */
    static <T> T converting(Supplier<T> value) {
        try {
            return value.get();
        } catch (IllegalArgumentException e) {
            throw new TypeConversionException(e.getMessage());
        }
    }
}
