package io.pocketmq.internal.endpoint;

import io.pocketmq.admin.Health;
import io.pocketmq.admin.StoreStatus;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.engine.EngineParts;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Serves what RocketMQ's admin tools ask about topics and the broker. Thread-safe. */
final class TopicRequests {
    private final Store store;
    private final Operator admin;
    private final Routes routes;
    private final Searches searches;
    private final Pulls pulls;
    private final long startedMillis;

    TopicRequests(EngineParts engine, Routes routes, Searches searches, Pulls pulls) {
        this.store = engine.store();
        this.admin = engine.admin();
        this.routes = routes;
        this.searches = searches;
        this.pulls = pulls;
        this.startedMillis = store.runner().millis();
    }

    Frame put(Request request) {
        Frame frame = request.frame();
        request.caller().checkAdmin();
        admin.putTopic(
                frame.text("topic"),
                frame.integer("readQueueNums"),
                frame.integer("writeQueueNums"),
                Routes.permission(frame.integer("perm")));
        return Frame.success();
    }

    /** The tools delete a topic from the broker and then from the name server, so one that is gone is no error. */
    Frame delete(Request request) {
        request.caller().checkAdmin();
        String topic = request.frame().text("topic");
        if (store.state().topic(topic) != null) {
            admin.deleteTopic(topic);
        }
        return Frame.success();
    }

    /** The tools also remove a topic's entry for ordered routes, which the endpoint never has. */
    Frame deleteOrderEntry(Request request) {
        request.caller().checkAdmin();
        if (!request.frame().text("namespace").equals("ORDER_TOPIC_CONFIG")) {
            throw new Refusal(
                    AnswerCode.UNSUPPORTED,
                    "The endpoint has no key-value map. PocketMQ's own mqadmin has deleteKvConfig");
        }
        return Frame.success();
    }

    Frame names() {
        return Frame.json(Map.of(
                "topicList",
                store.state().topics().stream().map(topic -> topic.name).toList()));
    }

    Frame settings(Request request) {
        String name = request.frame().text("topic");
        return Frame.json(Routes.settings(name, routes.require(name)));
    }

    Frame allSettings() {
        Map<String, Object> table = new TreeMap<>();
        store.state().topics().forEach(topic -> table.put(topic.name, Routes.settings(topic.name, topic)));
        return Frame.json(Map.of("topicConfigTable", table));
    }

    Frame offsets(Request request) {
        Topic topic = routes.require(request.frame().text("topic"));
        Map<Object, Object> table = new LinkedHashMap<>();
        for (int id = 0; id < topic.queueCount(); id++) {
            QueueState queue = topic.queue(id);
            long end = queue.visibleEnd();
            table.put(
                    Routes.toJson(queue.name),
                    Map.of(
                            "minOffset",
                            queue.min(),
                            "maxOffset",
                            end,
                            "lastUpdateTimestamp",
                            searches.timeOf(queue, end - 1, 0)));
        }
        return Frame.json(Map.of("offsetTable", table));
    }

    Frame groups(Request request) {
        Topic topic = routes.find(request.frame().text("topic"));
        return Frame.json(Map.of("groupList", topic == null ? List.of() : admin.groupsOf(topic.name)));
    }

    /** The counts of "today" are those since the store was opened. No rate is measured, and there are no queues of requests. */
    Frame brokerStatus() {
        StoreStatus status = admin.status();
        Map<String, String> table = new TreeMap<>();
        table.put("brokerVersion", Integer.toString(Frame.VERSION));
        table.put("brokerVersionDesc", "V5_3_3");
        table.put("brokerActive", Boolean.toString(status.health() != Health.FAILED));
        table.put("bootTimestamp", Long.toString(startedMillis));
        table.put(
                "pocketMQHealth",
                status.health() + status.reason().map(reason -> ": " + reason).orElse(""));
        table.put("pocketMQDiskBytes", Long.toString(status.diskBytes()));
        table.put("msgPutTotalTodayNow", Long.toString(status.appended()));
        table.put("msgGetTotalTodayNow", Long.toString(pulls.delivered()));
        for (String zero : List.of(
                "msgPutTotalTodayMorning",
                "msgPutTotalYesterdayMorning",
                "msgGetTotalTodayMorning",
                "msgGetTotalYesterdayMorning",
                "sendThreadPoolQueueSize",
                "sendThreadPoolQueueHeadWaitTimeMills",
                "pullThreadPoolQueueSize",
                "pullThreadPoolQueueHeadWaitTimeMills",
                "pageCacheLockTimeMills")) {
            table.put(zero, "0");
        }
        return Frame.json(Map.of("table", table));
    }
}
