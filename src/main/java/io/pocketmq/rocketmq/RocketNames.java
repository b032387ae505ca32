package io.pocketmq.rocketmq;

import io.pocketmq.internal.arguments.Checks;
import org.apache.rocketmq.common.MixAll;
import org.apache.rocketmq.common.topic.TopicValidator;

/** Refuses the names that PocketMQ allows and RocketMQ does not. */
final class RocketNames {
    /** A group's retry topic is its name after {@code %RETRY%}, and a topic has at most 127 characters. */
    private static final int GROUP_LENGTH = 120;

    private RocketNames() {}

    static String topic(String topic) {
        spelling("topic", topic);
        if (TopicValidator.isSystemTopic(topic) || topic.startsWith(MixAll.RETRY_GROUP_TOPIC_PREFIX)) {
            throw new IllegalArgumentException("RocketMQ keeps the topic name " + topic + " for itself");
        }
        return topic;
    }

    static String group(String group) {
        spelling("group", group);
        if (group.length() > GROUP_LENGTH) {
            throw new IllegalArgumentException("The group name " + group + " has " + group.length()
                    + " characters, but RocketMQ allows " + GROUP_LENGTH);
        }
        if (group.equals(MixAll.DEFAULT_CONSUMER_GROUP)
                || group.equals(MixAll.DEFAULT_PRODUCER_GROUP)
                || group.equals(MixAll.CLIENT_INNER_PRODUCER_GROUP)) {
            throw new IllegalArgumentException("RocketMQ keeps the group name " + group + " for itself");
        }
        return group;
    }

    private static void spelling(String what, String name) {
        if (Checks.name(what, name).contains(".")) {
            throw new IllegalArgumentException(
                    "The " + what + " name " + name + " has a dot, but RocketMQ allows only A-Z a-z 0-9 _ - % |");
        }
    }
}
