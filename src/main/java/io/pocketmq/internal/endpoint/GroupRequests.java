package io.pocketmq.internal.endpoint;

import io.pocketmq.admin.QueueLag;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.engine.EngineParts;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.JsonObject;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.remoting.RequestCode;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.GroupConfig;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** Serves what RocketMQ's admin tools ask about groups and clients. Thread-safe. */
final class GroupRequests {
    private final Store store;
    private final Operator admin;
    private final Routes routes;
    private final ClientGroups groups;
    private final Searches searches;
    private final Collection<ClientSession> sessions;

    GroupRequests(
            EngineParts engine,
            Routes routes,
            ClientGroups groups,
            Searches searches,
            Collection<ClientSession> sessions) {
        this.store = engine.store();
        this.admin = engine.admin();
        this.routes = routes;
        this.groups = groups;
        this.searches = searches;
        this.sessions = sessions;
    }

    private Group require(String name) {
        Group group = store.state().group(name);
        if (group == null) {
            throw new Refusal(AnswerCode.NO_GROUP, "Group " + Checks.quote(name) + " does not exist");
        }
        return group;
    }

    /** Takes the switches for consuming, for broadcast and for retries. Each client sends its own limit on retries. */
    Frame put(Request request) {
        request.caller().checkAdmin();
        JsonObject body = request.frame().json();
        String name = Checks.name("group", body.text("groupName"));
        admin.putGroup(
                name,
                new Operator.GroupSettings(
                        body.bool("consumeEnable", true),
                        body.bool("consumeBroadcastEnable", true),
                        admin.groupSettings(name).retry()));
        admin.setRetriesEnabled(name, body.integer("retryQueueNums", 1) > 0);
        return Frame.success();
    }

    Frame delete(Request request) {
        request.caller().checkAdmin();
        String name = request.frame().text("groupName");
        if (store.state().group(name) != null) {
            admin.deleteGroup(name);
        }
        return Frame.success();
    }

    Frame settings(Request request) {
        return Frame.json(settings(require(request.frame().text("group"))));
    }

    Frame allSettings() {
        Map<String, Object> table = new TreeMap<>();
        store.state().groups().stream()
                .filter(group -> !Consumers.isPlainSubscriber(group))
                .forEach(group -> table.put(group.name, settings(group)));
        return Frame.json(Map.of("subscriptionGroupTable", table));
    }

    private static Map<String, Object> settings(Group group) {
        GroupConfig config = group.config();
        return Map.of(
                "groupName",
                group.name,
                "consumeEnable",
                config.consumeEnabled(),
                "consumeBroadcastEnable",
                config.broadcastAllowed(),
                "retryQueueNums",
                config.retriesEnabled() ? 1 : 0);
    }

    Frame offsets(Request request) {
        String name = request.frame().text("consumerGroup");
        String only = request.frame().text("topic", "");
        Map<Object, Object> table = new LinkedHashMap<>();
        for (QueueLag lag : store.state().group(name) == null
                ? List.<QueueLag>of()
                : admin.lag(name).queues()) {
            Topic topic = store.state().topic(lag.queue().topic());
            if (topic != null
                    && (only.isEmpty() ? !topic.name.equals(RetryTopics.DEAD + name) : topic.name.equals(only))) {
                table.put(
                        Routes.toJson(lag.queue()),
                        Map.of(
                                "brokerOffset", lag.maxOffset(),
                                "consumerOffset", lag.committed(),
                                "pullOffset", lag.committed(),
                                "lastTimestamp",
                                        searches.timeOf(topic.queue(lag.queue().id()), lag.committed() - 1, 0)));
            }
        }
        return Frame.json(Map.of("offsetTable", table));
    }

    /** A time of -1 means the end. Running clients follow at their next pull. */
    Frame reset(Request request) {
        request.caller().checkAdmin();
        Frame frame = request.frame();
        String group = require(frame.text("group")).name;
        Topic topic = routes.require(frame.text("topic"));
        long time = frame.number("timestamp");
        Map<MessageQueue, Long> moved;
        if (frame.integer("queueId", -1) >= 0) {
            QueueState queue = Objects.requireNonNull(routes.findQueue(frame));
            long offset = frame.number("offset", -1);
            offset = offset >= 0
                    ? offset
                    : time < 0 ? queue.visibleEnd() : store.reader().offsetAt(queue, time);
            admin.resetOffset(group, queue.name, offset);
            moved = Map.of(queue.name, offset);
        } else {
            StartPosition position = time < 0 ? StartPosition.latest() : StartPosition.at(Instant.ofEpochMilli(time));
            moved = frame.isTrue("isForce")
                    ? admin.resetOffsets(group, topic.name, position)
                    : admin.rewindOffsets(group, topic.name, position);
        }
        Map<Object, Object> table = new LinkedHashMap<>();
        moved.forEach((queue, offset) -> table.put(Routes.toJson(queue), offset));
        return Frame.json(Map.of("offsetTable", table));
    }

    private ClientGroup online(Request request) {
        String name = request.frame().text("consumerGroup");
        ClientGroup group = groups.find(name);
        if (group == null) {
            throw new Refusal(
                    AnswerCode.GROUP_OFFLINE, "No RocketMQ client of group " + Checks.quote(name) + " is online");
        }
        return group;
    }

    Frame consumers(Request request) {
        ClientGroup group = online(request);
        Map<String, Object> body = new HashMap<>(group.subscription().toJson());
        body.put(
                "connectionSet",
                group.members().stream()
                        .map(member -> member.session().connection())
                        .toList());
        return Frame.json(body);
    }

    Frame producers(Request request) {
        String group = request.frame().text("producerGroup");
        List<Map<String, Object>> connections = sessions.stream()
                .filter(session -> session.isProducerOf(group))
                .map(ClientSession::connection)
                .toList();
        if (connections.isEmpty()) {
            throw new Refusal(
                    AnswerCode.GROUP_OFFLINE, "No producer of group " + Checks.quote(group) + " has sent a heartbeat");
        }
        return Frame.json(Map.of("connectionSet", connections));
    }

    /** Asks a consumer how it is doing. */
    void consumerStatus(Request request) {
        request.caller().checkAdmin();
        relay(
                request,
                Frame.of(
                        RequestCode.CONSUMER_STATUS,
                        "jstackEnable",
                        request.frame().isTrue("jstackEnable")));
    }

    /** Has a consumer's listener called with one message, outside its queues. */
    void consumeDirectly(Request request) {
        request.caller().checkAdmin();
        String id = request.frame().text("msgId");
        Checks.between("length of the offset id", id.length(), 32, 32);
        relay(
                request,
                Frame.of(RequestCode.CONSUME_DIRECTLY, "msgId", id, "brokerName", Routes.BROKER)
                        .withBody(searches.recordAt(request, HexFormat.fromHexDigitsToLong(id, 16, 32))));
    }

    private void relay(Request request, Frame call) {
        String clientId = request.frame().text("clientId");
        ClientSession target = online(request).members().stream()
                .map(ClientGroup.Membership::session)
                .filter(session -> session.clientId().equals(clientId))
                .findAny()
                .orElseThrow(() -> new Refusal(
                        AnswerCode.GROUP_OFFLINE, "The client " + Checks.quote(clientId) + " is not online"));
        target.link()
                .relay(
                        call.with("consumerGroup", request.frame().text("consumerGroup"), "clientId", clientId),
                        request.session().link(),
                        request.frame(),
                        answer -> answer);
    }
}
