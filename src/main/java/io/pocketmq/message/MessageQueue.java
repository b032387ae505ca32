package io.pocketmq.message;

import io.pocketmq.internal.arguments.Checks;
import org.jspecify.annotations.Nullable;

/** Names one queue of a topic. Queues sort by topic and then by id. Immutable. */
public final class MessageQueue implements Comparable<MessageQueue> {
    private final String topic;
    private final int id;

    /**
     * Names a queue, which need not exist.
     *
     * @throws IllegalArgumentException if the topic is not a valid name or the id is negative
     */
    public MessageQueue(String topic, int id) {
        this.topic = Checks.name("topic", topic);
        this.id = (int) Checks.between("queue id", id, 0, Integer.MAX_VALUE);
    }

    /** Returns the topic. */
    public String topic() {
        return topic;
    }

    /** Returns the queue's number in its topic, from 0. */
    public int id() {
        return id;
    }

    @Override
    public int compareTo(MessageQueue other) {
        int byTopic = topic.compareTo(other.topic);
        return byTopic != 0 ? byTopic : Integer.compare(id, other.id);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof MessageQueue queue && id == queue.id && topic.equals(queue.topic);
    }

    @Override
    public int hashCode() {
        return 31 * topic.hashCode() + id;
    }

    @Override
    public String toString() {
        return topic + "/" + id;
    }
}
