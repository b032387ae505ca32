package io.pocketmq.spring;

import io.pocketmq.Broker;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.env.Environment;
import org.springframework.util.Assert;

/** A listener's annotation, with its placeholders filled in and the group's properties applied. */
record ListenerSettings(
        String group,
        Subscription subscription,
        int concurrency,
        @Nullable RetryPolicy retry,
        int batchSize,
        @Nullable Duration timeout,
        Duration stuckAfter,
        int maxHops,
        boolean continueAfterDeadLetter) {
    /** What the members of a group must agree on. */
    record Subscription(Set<String> topics, MessageFilter filter, Ordering ordering) {
        @Override
        public String toString() {
            return "the topics " + topics + " with the filter '" + filter.expression() + "' and " + ordering
                    + " ordering";
        }
    }

    static ListenerSettings of(PocketListener given, Environment environment) {
        Function<String, String> filled =
                text -> environment.resolveRequiredPlaceholders(text).strip();
        Function<String, @Nullable Duration> duration = text -> {
            String value = filled.apply(text);
            return value.isEmpty() ? null : DurationStyle.detectAndParse(value);
        };
        String group = filled.apply(given.group());
        Set<String> topics = Arrays.stream(given.topic())
                .flatMap(names -> Arrays.stream(filled.apply(names).split(",", -1)))
                .map(String::strip)
                .collect(Collectors.toCollection(TreeSet::new));
        String tags = filled.apply(given.tags());
        String sql = filled.apply(given.sql());
        Assert.notEmpty(topics, "it has no topic");
        Assert.isTrue(tags.isEmpty() || sql.isEmpty(), "it has both tags and sql: test the tag in the SQL, as TAGS");
        Assert.isTrue(given.batchSize() > 0, "its batchSize is not positive");
        PocketMQProperties.GroupOverrides overrides = Binder.get(environment)
                .bind("pocketmq.groups", Bindable.mapOf(String.class, PocketMQProperties.GroupOverrides.class))
                .orElseGet(Map::of)
                .getOrDefault(group, new PocketMQProperties.GroupOverrides(null, null));
        return new ListenerSettings(
                group,
                new Subscription(topics, sql.isEmpty() ? TagFilter.of(tags) : SqlFilter.of(sql), given.ordering()),
                Objects.requireNonNullElse(overrides.concurrency(), given.concurrency()),
                retryPolicy(
                        given.ordering(),
                        Objects.requireNonNullElse(overrides.retries(), given.retries()),
                        duration.apply(given.retryDelay()),
                        duration.apply(given.maxRetryDelay())),
                given.batchSize(),
                duration.apply(given.timeout()),
                Objects.requireNonNullElse(duration.apply(given.stuckAfter()), Duration.ofMinutes(1)),
                given.maxHops(),
                given.continueAfterDeadLetter());
    }

    /** Returns null if nothing is changed from the ordering's own policy. */
    private static @Nullable RetryPolicy retryPolicy(
            Ordering ordering, int retries, @Nullable Duration delay, @Nullable Duration longest) {
        RetryPolicy usual = ordering == Ordering.QUEUE
                ? RetryPolicy.fixed(Duration.ofSeconds(1), Integer.MAX_VALUE)
                : RetryPolicy.ladder();
        int limit = retries == -1 ? usual.maxRetries() : retries;
        if (delay == null) {
            Assert.isNull(longest, "it has a maxRetryDelay, but no retryDelay to start from");
            return retries == -1 ? null : usual.withMaxRetries(limit);
        }
        return longest == null ? RetryPolicy.fixed(delay, limit) : RetryPolicy.exponential(delay, longest, limit);
    }

    /** Returns the nearest settings that RocketMQ accepts. It has no order by key, and cannot park a key behind a dead letter. */
    ListenerSettings forCluster() {
        Ordering ordering = subscription.ordering() == Ordering.NONE ? Ordering.NONE : Ordering.QUEUE;
        return new ListenerSettings(
                group,
                new Subscription(subscription.topics(), subscription.filter(), ordering),
                concurrency,
                retry,
                batchSize,
                timeout,
                stuckAfter,
                maxHops,
                continueAfterDeadLetter || ordering == Ordering.QUEUE);
    }

    /** Describes a member. A bad value is an {@link IllegalArgumentException}. */
    ConsumerBuilder describe(Broker broker) {
        ConsumerBuilder builder = broker.consumer(group)
                .ordering(subscription.ordering())
                .concurrency(concurrency)
                .maxHops(maxHops)
                .stuckAfter(stuckAfter);
        subscription.topics().forEach(topic -> builder.subscribe(topic, subscription.filter()));
        if (retry != null) {
            builder.retry(retry);
        }
        if (timeout != null) {
            builder.timeout(timeout);
        }
        return continueAfterDeadLetter ? builder.continueAfterDeadLetter() : builder;
    }
}
