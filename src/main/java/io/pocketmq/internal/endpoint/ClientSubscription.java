package io.pocketmq.internal.endpoint;

import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.JsonObject;
import io.pocketmq.internal.remoting.Refusal;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;

/**
 * What one client consumes in one group.
 *
 * @param start where it starts in a queue that the group has no offset in, by RocketMQ's name
 */
record ClientSubscription(boolean push, boolean broadcast, String start, SortedMap<String, MessageFilter> topics) {
    static final String TAG = "TAG";
    static final String SQL = "SQL92";

    private static final String PUSH = "CONSUME_PASSIVELY";
    private static final String BROADCAST = "BROADCASTING";
    private static final List<String> STARTS =
            List.of("CONSUME_FROM_LAST_OFFSET", "CONSUME_FROM_FIRST_OFFSET", "CONSUME_FROM_TIMESTAMP");

    /** Reads one consumer's part of a heartbeat. */
    static ClientSubscription parse(JsonObject consumer) {
        SortedMap<String, MessageFilter> topics = new TreeMap<>();
        for (JsonObject one : consumer.objects("subscriptionDataSet")) {
            topics.put(Checks.name("topic", one.text("topic")), filter(one));
        }
        String start = consumer.text("consumeFromWhere", "");
        return new ClientSubscription(
                consumer.text("consumeType", PUSH).equals(PUSH),
                consumer.text("messageModel", "").equals(BROADCAST),
                STARTS.contains(start) ? start : STARTS.get(0),
                Collections.unmodifiableSortedMap(topics));
    }

    static MessageFilter filter(JsonObject subscription) {
        if (subscription.bool("classFilterMode", false)) {
            throw new Refusal(AnswerCode.BAD_FILTER, "Filter classes are not supported: use a tag or SQL filter");
        }
        return filter(subscription.text("expressionType", TAG), subscription.text("subString", "*"));
    }

    static MessageFilter filter(String type, String expression) {
        if (!type.equals(TAG) && !type.equals(SQL)) {
            throw new Refusal(
                    AnswerCode.BAD_FILTER,
                    "The kind of filter is " + Checks.quote(type) + ", but must be TAG or SQL92");
        }
        try {
            return type.equals(SQL) ? SqlFilter.of(expression) : TagFilter.of(expression);
        } catch (IllegalArgumentException e) {
            if (type.equals(SQL)) {
                throw new Refusal(AnswerCode.BAD_FILTER, String.valueOf(e.getMessage()));
            }
            // It names a tag that only RocketMQ allows. The client tests each message's tag again, so all can be
            // passed.
            return TagFilter.all();
        }
    }

    /** Returns whether two members of a group would take messages from each other. One that only assigns queues cannot. */
    boolean conflictsWith(ClientSubscription other) {
        return !topics.isEmpty() && !other.topics.isEmpty() && !toString().equals(other.toString());
    }

    boolean isSameAs(ClientSubscription other) {
        return push == other.push && broadcast == other.broadcast && topics.equals(other.topics);
    }

    /** Describes it to RocketMQ's admin tools. */
    Map<String, Object> toJson() {
        Map<String, Object> table = new TreeMap<>();
        topics.forEach((topic, filter) -> table.put(
                topic,
                Map.of(
                        "topic",
                        topic,
                        "subString",
                        filter.expression(),
                        "expressionType",
                        filter instanceof SqlFilter ? SQL : TAG,
                        "tagsSet",
                        filter instanceof TagFilter tagFilter ? tagFilter.tags() : Set.of())));
        return Map.of(
                "subscriptionTable",
                table,
                "consumeType",
                push ? PUSH : "CONSUME_ACTIVELY",
                "messageModel",
                broadcast ? BROADCAST : "CLUSTERING",
                "consumeFromWhere",
                start);
    }

    /** Shows all but the retry topic, which the client adds by itself. */
    @Override
    public String toString() {
        StringJoiner text = new StringJoiner(", ", "[", broadcast ? "; broadcast]" : "]");
        topics.forEach((topic, filter) -> {
            if (!topic.startsWith(RetryTopics.RETRY)) {
                text.add(topic + " (" + filter + ")");
            }
        });
        return text.toString();
    }
}
