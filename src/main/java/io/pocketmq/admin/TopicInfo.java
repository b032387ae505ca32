package io.pocketmq.admin;

/**
 * A topic's settings. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface TopicInfo {
    /** Returns the name. */
    String name();

    /** Returns how many queues are written to. */
    int queues();

    /** Returns how many queues can be read, which is more than {@link #queues()} after shrinking. */
    int readableQueues();

    /** Returns what may be done with the topic. */
    Permission permission();
}
