package io.pocketmq.internal.produce;

import io.pocketmq.admin.Permission;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.MessageQueue;
import org.jspecify.annotations.Nullable;

/** Finds topics for a call, creates them on first use, and says why when it cannot. Thread-safe. */
public final class Topics {
    /** The number of queues of a topic that a send creates. */
    static final int DEFAULT_QUEUES = 4;

    private final Store store;

    public Topics(Store store) {
        this.store = store;
    }

    public Topic require(String name) {
        store.checkOpen();
        Topic topic = store.state().topic(Checks.present("topic name", name));
        if (topic == null) {
            throw new UnknownTopicException("Topic " + Checks.name("topic", name) + " does not exist");
        }
        return topic;
    }

    public QueueState require(MessageQueue queue) {
        Topic topic = require(Checks.present("queue", queue).topic());
        checkQueue(topic.name, queue.id(), topic.queueCount());
        return topic.queue(queue.id());
    }

    static void checkQueue(String topic, int queue, int count) {
        if (queue < 0 || queue >= count) {
            throw new IllegalArgumentException("Queue " + queue + " cannot be used: topic " + topic + " has "
                    + (count == 1 ? "only queue 0" : "the queues 0 to " + (count - 1)) + " in use");
        }
    }

    /** Checks that a send to a topic is allowed, and returns the topic, or null if the send must create it. */
    @Nullable
    Topic checkSend(String name) {
        Topic topic = store.state().topic(name);
        StoreConfig config = store.config();
        if (config.readOnly()) {
            throw new NotPermittedException("The store is switched to read-only");
        } else if (topic == null && !config.autoCreateTopics()) {
            throw new UnknownTopicException(
                    "Topic " + name + " does not exist, and topics are not created automatically");
        } else if (topic != null && !topic.isWritable()) {
            throw new NotPermittedException(
                    "Topic " + name + " cannot be written: its permission is " + topic.permission());
        }
        return topic;
    }

    /** Returns how many queues a send to a topic can choose from. */
    int queuesForSend(String name) {
        Topic topic = checkSend(name);
        return topic == null ? DEFAULT_QUEUES : topic.writeQueues();
    }

    /** Returns a topic, creating it if it does not exist and that is allowed. */
    Topic ensure(String name, WriteKind kind) {
        for (Topic topic = store.state().topic(name); ; topic = store.state().topic(name)) {
            if (topic != null) {
                return topic;
            }
            store.update(kind, batch -> {
                if (checkSend(name) == null) {
                    Records.topic(
                            batch,
                            store.state().nextTopicId(),
                            name,
                            DEFAULT_QUEUES,
                            DEFAULT_QUEUES,
                            Permission.READ_WRITE);
                }
            });
        }
    }

    public static void checkReadable(Topic topic) {
        if (!topic.isReadable()) {
            throw new NotPermittedException(
                    "Topic " + topic.name + " cannot be read: its permission is " + topic.permission());
        }
    }
}
