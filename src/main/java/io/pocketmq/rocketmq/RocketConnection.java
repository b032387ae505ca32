package io.pocketmq.rocketmq;

import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.run.LazyLogger;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.impl.factory.MQClientInstance;
import org.apache.rocketmq.client.impl.producer.DefaultMQProducerImpl;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.MQVersion;
import org.apache.rocketmq.common.MixAll;
import org.apache.rocketmq.common.constant.PermName;
import org.apache.rocketmq.common.message.MessageBatch;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RemotingClient;
import org.apache.rocketmq.remoting.exception.RemotingConnectException;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.remoting.protocol.RequestCode;
import org.apache.rocketmq.remoting.protocol.ResponseCode;
import org.apache.rocketmq.remoting.protocol.body.CheckClientRequestBody;
import org.apache.rocketmq.remoting.protocol.body.ClusterInfo;
import org.apache.rocketmq.remoting.protocol.route.QueueData;
import org.apache.rocketmq.remoting.protocol.route.TopicRouteData;

/**
 * One RocketMQ client that finds a topic's queues and sends to them. Every send names its queue and is made once: the
 * client's own retries would move to another queue, and break a key's order. Thread-safe.
 */
final class RocketConnection implements AutoCloseable {
    private static final LazyLogger LOG = new LazyLogger(RocketConnection.class);

    /** The first version with timers. An older broker stores a delayed message and delivers it at once. */
    @SuppressWarnings("EnumOrdinal") // The ordinal is RocketMQ's version number on the wire.
    private static final int OLDEST_BROKER = MQVersion.Version.V5_0_0.ordinal();

    private static final int READ_BACK_TRIES = 5;

    private final ClientSettings settings;
    private final String name = "pocketmq-" + UUID.randomUUID();
    private final DefaultMQProducer producer;
    private final DefaultMQProducer uncompressed;
    private final MQClientInstance instance;
    private final Set<String> acceptedAddresses = ConcurrentHashMap.newKeySet();
    private final Map<String, Route> routes = new ConcurrentHashMap<>();

    /**
     * A topic's writable queues, in order of broker and id.
     *
     * @param live those that the name server lists now
     * @param all those too whose broker has dropped out, so that keys wait for it instead of moving
     */
    record Route(List<MessageQueue> live, List<MessageQueue> all) {
        Route update(List<MessageQueue> listed) {
            if (listed.equals(live)) {
                return this;
            }
            Set<String> brokers =
                    listed.stream().map(MessageQueue::getBrokerName).collect(Collectors.toSet());
            Stream<MessageQueue> absent = all.stream().filter(queue -> !brokers.contains(queue.getBrokerName()));
            return new Route(
                    listed, Stream.concat(listed.stream(), absent).sorted().toList());
        }
    }

    RocketConnection(ClientSettings settings) {
        this.settings = settings;
        producer = new DefaultMQProducer("POCKETMQ_PRODUCER", settings.hook());
        start(producer);
        uncompressed = new DefaultMQProducer("POCKETMQ_UNCOMPRESSED_PRODUCER", settings.hook());
        uncompressed.setCompressMsgBodyOverHowmuch(Integer.MAX_VALUE);
        start(uncompressed);
        instance = settings.instanceOf(producer);
    }

    /** Starts a producer that shares this connection. */
    void start(DefaultMQProducer another) {
        settings.apply(another, name);
        another.setSendMsgTimeout(settings.timeoutMillis());
        Remote.ask("start a producer", () -> {
            another.start();
            return another;
        });
    }

    ClientSettings settings() {
        return settings;
    }

    MQClientInstance instance() {
        return instance;
    }

    /** Returns where a topic can be written. One that does not exist has the queues that a first send will create. */
    Route route(String topic) {
        List<MessageQueue> listed = Remote.ask("find topic " + topic, () -> {
            // Through a selector is the only way to the client's cached route, and to its fallback for a new topic.
            List<MessageQueue> found = new ArrayList<>();
            MessageExt probe = new MessageExt();
            probe.setTopic(topic);
            probe.setBody(new byte[1]);
            try {
                producerImpl(producer)
                        .invokeMessageQueueSelector(
                                probe,
                                (queues, message, unused) -> {
                                    found.addAll(queues);
                                    return queues.get(0);
                                },
                                null,
                                Long.MAX_VALUE);
            } catch (MQClientException e) {
                throw explainMissingRoute(topic, e);
            }
            return found;
        });
        return routes.compute(topic, (t, old) -> (old != null ? old : new Route(List.of(), List.of())).update(listed));
    }

    private DefaultMQProducerImpl producerImpl(DefaultMQProducer of) {
        return (DefaultMQProducerImpl) instance.selectProducer(of.getProducerGroup());
    }

    private PocketMQException explainMissingRoute(String topic, MQClientException cause) {
        if (instance.getAnExistTopicRouteData(topic) != null) {
            return new NotPermittedException("No RocketMQ broker takes writes to topic " + topic);
        }
        if (masters().isEmpty()) {
            return new StorageException("The name server " + settings.nameServers() + " lists no broker", cause);
        }
        return new UnknownTopicException(
                "Topic " + topic + " is on no live RocketMQ broker, and the cluster does not create topics");
    }

    SendResult send(org.apache.rocketmq.common.message.Message message, MessageQueue queue) {
        checkWritable(queue);
        checkVersion(queue.getBrokerName(), locate(queue.getBrokerName()));
        DefaultMQProducer sender = growsNearLimit(message.getBody()) ? uncompressed : producer;
        return stored(Remote.write("send to " + queue.getTopic(), () -> sender.send(message, queue)));
    }

    /** The client compresses every large body, also one that grows by it, and the broker measures the result. */
    private boolean growsNearLimit(byte[] body) {
        return isNearLimit(body) && compressedBytes(body) > body.length;
    }

    /**
     * Returns whether a broker's timer can hold a message. The broker takes one that it cannot hold, and then fails at
     * every try to read it.
     */
    boolean fitsTimer(MessageExt wire) {
        byte[] body = wire.getBody();
        return !isNearLimit(body) || Math.min(body.length, compressedBytes(body)) <= RocketMessages.TIMER_BODY_BYTES;
    }

    /** None of the client's codecs adds as much as a sixty-fourth. */
    private static boolean isNearLimit(byte[] body) {
        return body.length + body.length / 64 > RocketMessages.TIMER_BODY_BYTES;
    }

    private int compressedBytes(byte[] body) {
        try {
            return producer.getCompressor().compress(body, producer.getCompressLevel()).length;
        } catch (IOException e) {
            return Integer.MAX_VALUE;
        }
    }

    private String locate(String broker) {
        return Remote.ask("find broker " + broker, () -> {
            if (instance.findBrokerAddressInPublish(broker) == null) {
                // Each broker has a topic of its own name.
                instance.updateTopicRouteInfoFromNameServer(broker);
            }
            return master(instance, broker);
        });
    }

    /** Throws {@link IllegalStateException} for a broker that is too old. One that passes is not asked again. */
    void checkVersion(String broker, String address) {
        if (acceptedAddresses.contains(address)) {
            return;
        }
        // An empty check does nothing, and does not queue behind the broker's slow admin requests.
        RemotingCommand request = RemotingCommand.createRequestCommand(RequestCode.CHECK_CLIENT_CONFIG, null);
        request.setBody(new CheckClientRequestBody().encode());
        RemotingClient client = instance.getMQClientAPIImpl().getRemotingClient();
        // Every answer carries the version, also one that denies the request. Zero means that it was not set.
        String what = "ask broker " + broker + " for its version";
        RemotingCommand answer = Remote.ask(what, () -> client.invokeSync(address, request, settings.timeoutMillis()));
        int version = answer.getVersion();
        if (version > 0 && version < OLDEST_BROKER) {
            throw new IllegalStateException("Broker " + broker + " at " + address + " runs RocketMQ "
                    + ClientVersion.name(version) + ", which ignores the delays of messages and retries: upgrade it to "
                    + ClientVersion.name(OLDEST_BROKER) + " or later");
        }
        acceptedAddresses.add(address);
    }

    /** Reads a message as the broker stored it. */
    MessageExt readBack(SendResult sent) {
        MessageQueue queue = sent.getMessageQueue();
        String address = locate(queue.getBrokerName());
        return Remote.ask("read back a message of " + queue.getTopic(), () -> {
            for (int tries = 1; ; tries++) {
                try {
                    return instance.getMQClientAPIImpl()
                            .viewMessage(address, queue.getTopic(), logPosition(sent), settings.timeoutMillis());
                } catch (MQBrokerException e) {
                    // A broker with a write buffer finds a message only once that is written out, by default in 200 ms.
                    if (e.getResponseCode() != ResponseCode.SYSTEM_ERROR || tries == READ_BACK_TRIES) {
                        throw e;
                    }
                    TimeUnit.MILLISECONDS.sleep(100);
                }
            }
        });
    }

    /** The broker's id for a message is its address, then the position in its log. */
    static long logPosition(SendResult sent) {
        String storeId = sent.getOffsetMsgId();
        return HexFormat.fromHexDigitsToLong(storeId, storeId.length() - 16, storeId.length());
    }

    /** Sends messages as one write, and returns the first one's result. The others follow it in the queue. */
    SendResult send(List<MessageExt> messages, MessageQueue queue) {
        if (messages.size() == 1) {
            return send(messages.get(0), queue);
        }
        // The client's own batching gives the batch an id, which the broker then writes over that of every message.
        MessageBatch batch = MessageBatch.generateFromList(messages);
        batch.setBody(batch.encode());
        return send(batch, queue);
    }

    /** A broker leaves it to clients to respect a topic's permission. */
    private void checkWritable(MessageQueue queue) {
        TopicRouteData route = instance.getAnExistTopicRouteData(queue.getTopic());
        for (QueueData broker : route == null ? List.<QueueData>of() : route.getQueueDatas()) {
            if (broker.getBrokerName().equals(queue.getBrokerName()) && !PermName.isWriteable(broker.getPerm())) {
                throw new NotPermittedException("Broker " + queue.getBrokerName() + " takes no writes to topic "
                        + queue.getTopic() + ", and moving the message to another would break its key's order");
            }
        }
    }

    /** The client returns normally when the broker has the message but could not flush or replicate it as configured. */
    static SendResult stored(SendResult result) {
        if (result.getSendStatus() != SendStatus.SEND_OK) {
            throw new OutcomeUnknownException(
                    "RocketMQ took the message but could not secure it: " + result.getSendStatus());
        }
        return result;
    }

    /** Asks the broker to drop a scheduled message. Returns false if it is too late. */
    boolean recall(String topic, String handle) {
        return Remote.write("cancel a message in " + topic, () -> {
            try {
                producer.recallMessage(topic, handle);
                return true;
            } catch (MQBrokerException e) {
                if (e.getResponseCode() == ResponseCode.ILLEGAL_OPERATION) {
                    return false;
                }
                throw e;
            }
        });
    }

    /** Returns the address of each live master, by its broker's name. */
    Map<String, String> masters() {
        ClusterInfo cluster = Remote.ask(
                "reach the name server " + settings.nameServers(),
                () -> instance.getMQClientAPIImpl().getBrokerClusterInfo(settings.timeoutMillis()));
        Map<String, String> masters = new TreeMap<>();
        cluster.getBrokerAddrTable().forEach((broker, data) -> {
            String address = data.getBrokerAddrs().get(MixAll.MASTER_ID);
            if (address != null) {
                masters.put(broker, address);
            }
        });
        return masters;
    }

    /**
     * Makes a client's groups known to every broker now. Left alone, a client greets only the brokers of topics that it
     * has used, so a checker that starts after a crash would never be asked.
     */
    void announce(MQClientInstance client) {
        Set<String> brokers = masters().keySet();
        // Each broker has a topic of its own name.
        brokers.forEach(
                broker -> Remote.ask("find broker " + broker, () -> client.updateTopicRouteInfoFromNameServer(broker)));
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(settings.timeoutMillis());
        // The client skips a heartbeat while another is under way.
        while (!brokers.isEmpty() && !Remote.ask("greet the brokers", client::sendHeartbeatToAllBrokerWithLock)) {
            if (System.nanoTime() - deadline > 0) {
                LOG.warn("No heartbeat could be sent to {} yet; the client will go on trying", brokers);
                return;
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
        }
    }

    /** Returns where a client last saw a broker's master. */
    static String master(MQClientInstance client, String broker) throws RemotingConnectException {
        String address = client.findBrokerAddressInPublish(broker);
        if (address == null) {
            throw new RemotingConnectException(broker);
        }
        return address;
    }

    /** Numbers a queue within its topic, counting on from the queues of the brokers whose names sort before its own. */
    static int number(MQClientInstance client, MessageQueue queue) {
        TopicRouteData route = client.getAnExistTopicRouteData(queue.getTopic());
        return queue.getQueueId()
                + (route == null
                        ? 0
                        : route.getQueueDatas().stream()
                                .filter(broker -> broker.getBrokerName().compareTo(queue.getBrokerName()) < 0)
                                .mapToInt(QueueData::getReadQueueNums)
                                .sum());
    }

    @Override
    public void close() {
        Remote.ask("close", () -> {
            uncompressed.shutdown();
            producer.shutdown();
            return producer;
        });
    }
}
