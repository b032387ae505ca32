package io.pocketmq.producer;

import io.pocketmq.message.Message;

/** Chooses a message's queue. It is asked again if the topic is resized during the send, and may be called by any thread. */
@FunctionalInterface
public interface QueueSelector {
    /** Returns a queue id from 0 to {@code queueCount - 1}. */
    int select(Message message, int queueCount);
}
