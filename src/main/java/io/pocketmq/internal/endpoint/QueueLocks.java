package io.pocketmq.internal.endpoint;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.internal.remoting.Alarms;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.JsonObject;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageQueue;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BiPredicate;

/**
 * The locks by which orderly consumers keep to one member for each queue. A client renews its locks every 20 seconds, and trusts them
 * for 30. They live in memory, as on a real broker. Thread-safe.
 */
final class QueueLocks {
    private static final long LIFE_NANOS = TimeUnit.SECONDS.toNanos(60);

    /** How long a lock outlives its connection. A client that is alive connects and pulls again within three seconds. */
    private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(5);

    private record Lock(String clientId, ClientSession session, long renewedNanos) {}

    private final Store store;
    private final Routes routes;
    private final ClientGroups groups;
    private final Alarms alarms;

    @GuardedBy("this")
    private final Map<String, Map<MessageQueue, Lock>> byGroup = new HashMap<>();

    QueueLocks(Store store, Routes routes, ClientGroups groups, Alarms alarms) {
        this.store = store;
        this.routes = routes;
        this.groups = groups;
        this.alarms = alarms;
    }

    Frame lock(Request request) {
        JsonObject body = request.frame().json();
        String group = body.text("consumerGroup");
        String clientId = ClientSession.checkId(body.text("clientId"));
        List<MessageQueue> wanted = queues(request, body);
        groups.checkMayConsume(request.session(), group);
        groups.markOrderly(group);
        Lock lock = new Lock(clientId, request.session(), store.runner().nanos());
        List<Map<String, Object>> granted = new ArrayList<>();
        for (MessageQueue queue : wanted) {
            if (routes.exists(queue) && take(group, queue, lock)) {
                granted.add(Routes.toJson(queue));
            }
        }
        return Frame.json(Map.of("lockOKMQSet", granted));
    }

    private synchronized boolean take(String group, MessageQueue queue, Lock wanted) {
        Map<MessageQueue, Lock> locks = byGroup.computeIfAbsent(group, name -> new HashMap<>());
        Lock held = locks.get(queue);
        if (held != null && !held.clientId().equals(wanted.clientId()) && isLive(held)) {
            return false;
        }
        locks.put(queue, wanted);
        return true;
    }

    private boolean isLive(Lock lock) {
        return store.runner().nanos() - lock.renewedNanos() < LIFE_NANOS;
    }

    Frame unlock(Request request) {
        JsonObject body = request.frame().json();
        String clientId = body.text("clientId");
        Set<MessageQueue> given = Set.copyOf(queues(request, body));
        release(
                body.text("consumerGroup"),
                (queue, lock) -> given.contains(queue) && lock.clientId().equals(clientId));
        return Frame.success();
    }

    private static List<MessageQueue> queues(Request request, JsonObject body) {
        request.caller().checkGroup(body.text("consumerGroup"));
        List<MessageQueue> queues = body.objects("mqSet").stream()
                .map(queue -> new MessageQueue(queue.text("topic"), queue.integer("queueId", 0)))
                .toList();
        queues.forEach(queue -> request.caller().checkConsume(body.text("consumerGroup"), queue.topic()));
        return queues;
    }

    synchronized boolean hasAny(String group) {
        return byGroup.getOrDefault(group, Map.of()).values().stream().anyMatch(this::isLive);
    }

    void releaseAll(ClientSession session, String group) {
        release(group, (queue, lock) -> lock.session() == session);
    }

    /** Frees some locks, and has the group's members try for them. */
    private synchronized void release(String name, BiPredicate<MessageQueue, Lock> which) {
        Map<MessageQueue, Lock> locks = byGroup.get(name);
        if (locks != null && locks.entrySet().removeIf(entry -> which.test(entry.getKey(), entry.getValue()))) {
            byGroup.remove(name, Map.of());
            ClientGroup group = groups.find(name);
            if (group != null) {
                group.rebalance(name);
            }
        }
    }

    /** Frees a connection's locks, unless its client shows in time that it is still at work. */
    synchronized void disconnected(ClientSession session) {
        byGroup.forEach((group, locks) -> {
            if (locks.values().stream().anyMatch(lock -> lock.session() == session)) {
                alarms.after(GRACE_NANOS, () -> releaseAll(session, group));
            }
        });
    }

    /** Hears of a heartbeat. */
    synchronized void reconnected(ClientSession session) {
        for (Map<MessageQueue, Lock> locks : byGroup.values()) {
            locks.replaceAll((queue, lock) -> lock.clientId().equals(session.clientId())
                    ? new Lock(lock.clientId(), session, lock.renewedNanos())
                    : lock);
        }
    }

    /** Hears of a pull. An orderly consumer pulls only what it has locked, and a 4.x client does so long before its next heartbeat. */
    synchronized void pulled(ClientSession session, String group, MessageQueue queue) {
        Map<MessageQueue, Lock> locks = byGroup.get(group);
        if (locks != null && session.clientId().isEmpty()) {
            locks.computeIfPresent(queue, (same, lock) -> moveIfLost(lock, session));
        }
    }

    private static Lock moveIfLost(Lock lock, ClientSession session) {
        return lock.session().link().isClosed() ? new Lock(lock.clientId(), session, lock.renewedNanos()) : lock;
    }
}
