package io.pocketmq.internal.state;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A group's subscription and settings, and the owner of their encoding.
 *
 * @param ephemeral whether the group ends with its one member, or with the process
 * @param retry the operator's policy, which overrides the members' own
 */
public record GroupConfig(
        SortedMap<String, MessageFilter> topics,
        Ordering ordering,
        boolean ephemeral,
        boolean retriesEnabled,
        boolean consumeEnabled,
        boolean broadcastAllowed,
        @Nullable RetryPolicy retry) {
    public static final GroupConfig DEFAULTS =
            new GroupConfig(Collections.emptySortedMap(), Ordering.QUEUE, false, true, true, true, null);

    private static final List<Ordering> ORDERINGS = List.of(Ordering.QUEUE, Ordering.KEY, Ordering.NONE);

    public GroupConfig withSubscription(
            SortedMap<String, MessageFilter> newTopics, Ordering newOrdering, boolean isEphemeral) {
        return new GroupConfig(
                newTopics, newOrdering, isEphemeral, retriesEnabled, consumeEnabled, broadcastAllowed, retry);
    }

    public GroupConfig withRetriesEnabled(boolean enabled) {
        return new GroupConfig(topics, ordering, ephemeral, enabled, consumeEnabled, broadcastAllowed, retry);
    }

    public GroupConfig withSettings(boolean consume, boolean broadcast, @Nullable RetryPolicy policy) {
        return new GroupConfig(topics, ordering, ephemeral, retriesEnabled, consume, broadcast, policy);
    }

    /** Returns a topic's filter, which passes everything if the topic is not subscribed. */
    public MessageFilter filter(String topic) {
        return topics.getOrDefault(topic, TagFilter.all());
    }

    /** Returns whether a SQL filter has a name in double quotes, which release 1.0 cannot parse. */
    boolean quotesNames() {
        for (MessageFilter filter : topics.values()) {
            if (filter instanceof SqlFilter
                    && filter.expression().replaceAll("'[^']*'", "").contains("\"")) {
                return true;
            }
        }
        return false;
    }

    void encode(Encoder out) {
        out.putInt(topics.size());
        topics.forEach((topic, filter) ->
                out.putText(topic).putBoolean(filter instanceof SqlFilter).putText(filter.expression()));
        out.putByte(ORDERINGS.indexOf(ordering))
                .putBoolean(ephemeral)
                .putBoolean(retriesEnabled)
                .putBoolean(consumeEnabled)
                .putBoolean(broadcastAllowed);
        long[] delays = retry == null ? new long[0] : ApiAccess.delays(retry);
        out.putInt(delays.length);
        for (long delay : delays) {
            out.putLong(delay);
        }
        out.putInt(retry == null ? 0 : retry.maxRetries());
    }

    static GroupConfig decode(Decoder in) {
        SortedMap<String, MessageFilter> topics = new TreeMap<>();
        for (int count = in.getCount(); count > 0; count--) {
            topics.put(in.getText(), in.getBoolean() ? SqlFilter.of(in.getText()) : TagFilter.of(in.getText()));
        }
        return new GroupConfig(
                Collections.unmodifiableSortedMap(topics),
                in.getChoice(ORDERINGS),
                in.getBoolean(),
                in.getBoolean(),
                in.getBoolean(),
                in.getBoolean(),
                decodePolicy(in));
    }

    private static @Nullable RetryPolicy decodePolicy(Decoder in) {
        long[] delays = new long[in.getCount()];
        Arrays.setAll(delays, i -> Checks.between("retry delay", in.getLong(), 0, Checks.DELAY_MILLIS));
        int retries = in.getInt();
        return delays.length == 0 ? null : ApiAccess.retry(delays, retries);
    }
}
