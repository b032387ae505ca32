package io.pocketmq.internal.endpoint;

import io.pocketmq.admin.Permission;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.remoting.ClientMessage;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.LoopbackServer;
import io.pocketmq.internal.remoting.MessageRecords;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageContent;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Plays the name server, and says which topics clients may use. Thread-safe.
 *
 * <p>A topic that could be created has a route before it exists. Otherwise a consumer that starts first would wait 30 seconds for its next
 * look-up. The look-up itself creates nothing: the first send or subscription does.
 */
final class Routes {
    static final String CLUSTER = "DefaultCluster";
    static final String BROKER = "broker-a";
    static final String TRACE_TOPIC = "RMQ_SYS_TRACE_TOPIC";
    static final String REPLY_TOPIC = CLUSTER + "_REPLY_TOPIC";

    /** Names that clients look up only to find the broker. */
    private static final Set<String> PLACEHOLDERS = Set.of("TBW102", CLUSTER, BROKER, REPLY_TOPIC);

    private static final int NEW_QUEUES = 4;
    private static final int READ = 4;
    private static final int WRITE = 2;

    private final Store store;
    private final boolean strict;
    private final int port;

    Routes(Store store, boolean strict, int port) {
        this.store = store;
        this.strict = strict;
        this.port = port;
    }

    int port() {
        return port;
    }

    String address() {
        return LoopbackServer.HOST + ":" + port;
    }

    private static boolean isSystem(String topic) {
        return RetryTopics.isRetryOrDead(topic) || topic.equals(TRACE_TOPIC);
    }

    private boolean mayCreate(String topic) {
        return isSystem(topic) || (!strict && store.config().autoCreateTopics() && !PLACEHOLDERS.contains(topic));
    }

    private static int newQueues(String topic) {
        return isSystem(topic) ? 1 : NEW_QUEUES;
    }

    /** Returns a topic, or null if it does not exist but could. */
    @Nullable
    Topic find(String name) {
        Topic topic = store.state().topic(name);
        if (topic == null && !mayCreate(Checks.name("topic", name))) {
            throw new UnknownTopicException("Topic " + name + " does not exist, and "
                    + (strict ? "a strict endpoint creates none" : "is not created automatically"));
        }
        return topic;
    }

    Topic require(String name) {
        Topic topic = find(name);
        if (topic == null) {
            throw new UnknownTopicException("Topic " + name + " does not exist");
        }
        return topic;
    }

    /** Returns the queue that a request names, or null if its topic does not exist but could. */
    @Nullable
    QueueState findQueue(Frame request) {
        Topic topic = find(request.text("topic"));
        return topic == null
                ? null
                : topic.queue((int) Checks.between(
                        "queue id in topic " + topic.name, request.integer("queueId"), 0, topic.queueCount() - 1));
    }

    boolean exists(MessageQueue queue) {
        Topic topic = store.state().topic(queue.topic());
        return topic != null && queue.id() < topic.queueCount();
    }

    void createIfAllowed(String name) {
        State state = store.state();
        if (state.topic(name) == null && mayCreate(Checks.name("topic", name))) {
            // A group cannot drain a full store without its retry topic.
            store.update(isSystem(name) ? WriteKind.FINISH : WriteKind.DEFINE, batch -> {
                if (state.topic(name) == null) {
                    Records.topic(
                            batch, state.nextTopicId(), name, newQueues(name), newQueues(name), Permission.READ_WRITE);
                }
            });
        }
    }

    Topic ensure(String name) {
        createIfAllowed(name);
        return require(name);
    }

    Frame route(Frame request) {
        String name = request.text("topic");
        Topic topic = PLACEHOLDERS.contains(name) ? store.state().topic(name) : find(name);
        Map<String, Object> queues = new HashMap<>(settings(name, topic));
        queues.put("brokerName", BROKER);
        return Frame.json(
                Map.of("brokerDatas", List.of(broker()), "queueDatas", List.of(queues), "filterServerTable", Map.of()));
    }

    Frame cluster() {
        return Frame.json(Map.of(
                "brokerAddrTable", Map.of(BROKER, broker()), "clusterAddrTable", Map.of(CLUSTER, List.of(BROKER))));
    }

    private Map<String, Object> broker() {
        return Map.of("cluster", CLUSTER, "brokerName", BROKER, "brokerAddrs", Map.of(0, address()));
    }

    /** Describes a topic as it is, or as it would be created. */
    static Map<String, Object> settings(String name, @Nullable Topic topic) {
        return Map.of(
                "topicName",
                name,
                "readQueueNums",
                topic == null ? newQueues(name) : topic.readQueues(),
                "writeQueueNums",
                topic == null ? newQueues(name) : topic.writeQueues(),
                "perm",
                (topic == null || topic.isReadable() ? READ : 0) | (topic == null || topic.isWritable() ? WRITE : 0));
    }

    static Permission permission(int bits) {
        if ((bits & READ) != 0) {
            return (bits & WRITE) != 0 ? Permission.READ_WRITE : Permission.READ_ONLY;
        }
        return (bits & WRITE) != 0 ? Permission.WRITE_ONLY : Permission.NONE;
    }

    static Map<String, Object> toJson(MessageQueue queue) {
        return Map.of("topic", queue.topic(), "brokerName", BROKER, "queueId", queue.id());
    }

    /** Shows a message to clients. They need the cluster's name to reply to it, and a region to trace it. */
    static ClientMessage show(MessageContent message, MessageId id, long storedAtMillis) {
        ClientMessage shown = ClientMessage.of(message, id, storedAtMillis);
        shown.properties().putAll(Map.of("CLUSTER", CLUSTER, "MSG_REGION", "DefaultRegion", "TRACE_ON", "true"));
        return shown;
    }

    /** Adds a stored message to an answer, or returns false if that has no room for it. */
    static boolean add(MessageRecords records, StoredMessage message) {
        long storedAt = ApiAccess.storedAtMillis(message);
        return records.add(
                show(message, message.id(), storedAt),
                message.queue(),
                message.offset(),
                ApiAccess.position(message),
                storedAt);
    }
}
