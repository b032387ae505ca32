package io.pocketmq.rocketmq;

import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.spec.MemberSpec;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.exception.OffsetNotFoundException;
import org.apache.rocketmq.client.impl.MQClientAPIImpl;
import org.apache.rocketmq.client.impl.factory.MQClientInstance;
import org.apache.rocketmq.common.MixAll;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.exception.RemotingException;
import org.apache.rocketmq.remoting.protocol.ResponseCode;
import org.apache.rocketmq.remoting.protocol.body.ConsumerConnection;
import org.apache.rocketmq.remoting.protocol.body.UnlockBatchRequestBody;
import org.apache.rocketmq.remoting.protocol.header.QueryConsumerOffsetRequestHeader;
import org.apache.rocketmq.remoting.protocol.header.UpdateConsumerOffsetRequestHeader;
import org.apache.rocketmq.remoting.protocol.route.TopicRouteData;

/**
 * What must be settled with the brokers before a member joins its group.
 *
 * <p>RocketMQ lets members disagree on the subscription, and then skips messages. So each member's client id ends in a
 * digest of its subscription, which a newcomer compares with its own.
 */
final class RocketGroup {
    private static final LazyLogger LOG = new LazyLogger(RocketGroup.class);

    private final RocketConnection connection;
    private final MQClientAPIImpl api;
    private final int timeoutMillis;
    private final MemberSpec spec;
    private final String name;
    private final String memberId;
    private final String digest;

    RocketGroup(RocketConnection connection, MemberSpec spec) {
        this.connection = connection;
        this.api = connection.instance().getMQClientAPIImpl();
        this.timeoutMillis = connection.settings().timeoutMillis();
        this.spec = spec;
        // A named broadcast member is a group of one, so that the broker keeps its offsets and its retries.
        this.name = RocketNames.group(
                spec.broadcast() && spec.name() != null ? spec.group() + "|" + spec.name() : spec.group());
        this.memberId = Objects.requireNonNullElseGet(spec.name(), RocketGroup::random);
        this.digest =
                spec.ordering() + "-" + UUID.nameUUIDFromBytes(subscription().getBytes(StandardCharsets.UTF_8));
    }

    private static String random() {
        return UUID.randomUUID().toString();
    }

    /** Returns the group's name on RocketMQ. */
    String name() {
        return name;
    }

    String memberId() {
        return memberId;
    }

    /** Returns whether the broker keeps nothing for this member. */
    boolean isTransient() {
        return spec.broadcast() && spec.name() == null;
    }

    /** Returns a name for the member's client that no other has, even a predecessor that is still shutting down. */
    String newInstanceName() {
        return memberId + "#" + (spec.name() == null ? "" : random()) + "#" + digest;
    }

    private String subscription() {
        return spec.topics().entrySet().stream()
                        .map(topic -> topic.getKey() + " [" + topic.getValue().expression() + "]")
                        .collect(Collectors.joining(", "))
                + ", ordering " + spec.ordering() + (spec.broadcast() ? ", broadcast" : "");
    }

    /** Throws {@link IllegalStateException} if one of the member's topics is on a broker that is too old. */
    void checkBrokers() {
        for (String topic : spec.topics().keySet()) {
            for (var broker :
                    Remote.ask("find topic " + topic, () -> routeOrEmpty(topic)).getBrokerDatas()) {
                try {
                    connection.checkVersion(broker.getBrokerName(), broker.selectBrokerAddr());
                } catch (StorageException e) {
                    LOG.debug("Broker {} will be asked for its version at the first retry", broker.getBrokerName(), e);
                }
            }
        }
    }

    /** Throws {@link IllegalStateException} if a live member has this one's name, or another subscription. */
    void checkLiveMembers() {
        Map<String, String> masters = connection.masters();
        if (masters.isEmpty()) {
            throw new StorageException(
                    "The name server " + connection.settings().nameServers() + " lists no broker");
        }
        masters.forEach((broker, address) -> {
            try {
                Remote.ask("list the members of group " + name, () -> liveMembers(address))
                        .ifPresent(this::check);
            } catch (StorageException e) {
                LOG.warn("Broker {} could not be asked about the members of group {}", broker, name, e);
            }
        });
    }

    private Optional<ConsumerConnection> liveMembers(String address)
            throws RemotingException, MQBrokerException, InterruptedException {
        try {
            return Optional.of(api.getConsumerConnectionList(address, name, timeoutMillis));
        } catch (MQBrokerException e) {
            if (e.getResponseCode() == ResponseCode.CONSUMER_NOT_ONLINE) {
                return Optional.empty();
            }
            throw e;
        }
    }

    private void check(ConsumerConnection live) {
        for (var member : live.getConnectionSet()) {
            String clientId = member.getClientId();
            if (clientId.contains("@" + memberId + "#")) {
                throw new IllegalStateException(
                        "Group " + spec.group() + " already has a live member named " + memberId);
            }
            if (!clientId.endsWith("#" + digest)) {
                String theirs = live.getSubscriptionTable().values().stream()
                        .filter(topic -> !topic.getTopic().startsWith(MixAll.RETRY_GROUP_TOPIC_PREFIX))
                        .map(topic -> topic.getTopic() + " [" + topic.getSubString() + "]")
                        .sorted()
                        .collect(Collectors.joining(", "));
                throw new IllegalStateException("Group " + spec.group() + " cannot take a member with the subscription "
                        + subscription() + ", because its live member " + Checks.quote(clientId)
                        + " has another. Leaving out any SQL filter, that is " + theirs + ", "
                        + live.getMessageModel());
            }
        }
    }

    /**
     * Fixes where the member starts in each queue that has no offset, and commits that unless the member is transient.
     * RocketMQ's own setting would be read only when a queue is assigned, and is ignored for a young queue. A queue that
     * is left out starts at its beginning.
     */
    Map<MessageQueue, Long> fixStart() {
        Map<MessageQueue, Long> starts = new HashMap<>();
        if (spec.start().equals(StartPosition.earliest())) {
            return starts;
        }
        for (String topic : spec.topics().keySet()) {
            TopicRouteData route = Remote.ask("find topic " + topic, () -> routeOrEmpty(topic));
            for (MessageQueue queue : MQClientInstance.topicRouteData2TopicSubscribeInfo(topic, route)) {
                String address = route.getBrokerDatas().stream()
                        .filter(broker -> broker.getBrokerName().equals(queue.getBrokerName()))
                        .findFirst()
                        .orElseThrow()
                        .selectBrokerAddr();
                starts.put(queue, Remote.ask("start group " + name + " in " + topic, () -> fixStart(address, queue)));
            }
        }
        return starts;
    }

    private TopicRouteData routeOrEmpty(String topic)
            throws RemotingException, MQClientException, InterruptedException {
        try {
            return api.getTopicRouteInfoFromNameServer(topic, timeoutMillis);
        } catch (MQClientException e) {
            if (e.getResponseCode() == ResponseCode.TOPIC_NOT_EXIST) {
                return new TopicRouteData();
            }
            throw e;
        }
    }

    private long fixStart(String address, MessageQueue queue)
            throws RemotingException, MQBrokerException, InterruptedException {
        OptionalLong committed = isTransient() ? OptionalLong.empty() : committed(address, queue);
        if (committed.isPresent()) {
            return committed.getAsLong();
        }
        long offset = spec.start().equals(StartPosition.latest())
                ? api.getMaxOffset(address, queue, timeoutMillis)
                : api.searchOffset(address, queue, Checks.epochMillis(ApiAccess.time(spec.start())), timeoutMillis);
        if (!isTransient()) {
            // Asking for a group creates it, if the broker creates groups, and only a group can commit.
            api.getSubscriptionGroupConfig(address, name, timeoutMillis);
            UpdateConsumerOffsetRequestHeader update = new UpdateConsumerOffsetRequestHeader();
            update.setConsumerGroup(name);
            update.setTopic(queue.getTopic());
            update.setBrokerName(queue.getBrokerName());
            update.setQueueId(queue.getQueueId());
            update.setCommitOffset(offset);
            api.updateConsumerOffset(address, update, timeoutMillis);
        }
        return offset;
    }

    /**
     * Frees whichever of these queues a client that has shut down still holds. The client itself passes over those that
     * it has dropped or was just taking, and each would then be closed to the group for a minute.
     */
    void unlock(MQClientInstance client, Collection<Set<MessageQueue>> queuesOfTopics) {
        queuesOfTopics.stream()
                .flatMap(Set::stream)
                .collect(Collectors.groupingBy(MessageQueue::getBrokerName, Collectors.toSet()))
                .forEach((broker, queues) -> {
                    UnlockBatchRequestBody request = new UnlockBatchRequestBody();
                    request.setConsumerGroup(name);
                    request.setClientId(client.getClientId());
                    request.setMqSet(queues);
                    try {
                        Remote.ask("free the queues of group " + name, () -> {
                            api.unlockBatchMQ(RocketConnection.master(client, broker), request, timeoutMillis, false);
                            return request;
                        });
                    } catch (PocketMQException e) {
                        LOG.warn("The queues of group {} on {} stay locked for up to a minute", name, broker, e);
                    }
                });
    }

    private OptionalLong committed(String address, MessageQueue queue)
            throws RemotingException, MQBrokerException, InterruptedException {
        QueryConsumerOffsetRequestHeader query = new QueryConsumerOffsetRequestHeader();
        query.setConsumerGroup(name);
        query.setTopic(queue.getTopic());
        query.setBrokerName(queue.getBrokerName());
        query.setQueueId(queue.getQueueId());
        query.setSetZeroIfNotFound(false);
        try {
            return OptionalLong.of(api.queryConsumerOffset(address, query, timeoutMillis));
        } catch (OffsetNotFoundException e) {
            return OptionalLong.empty();
        }
    }
}
