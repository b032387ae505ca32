package io.pocketmq.spring;

import io.pocketmq.admin.Admin;
import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.Health;
import io.pocketmq.admin.MessageState;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.StoreStatus;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/**
 * A store's health as Actuator shows it, for both generations of Boot.
 *
 * @param status the code of an Actuator status
 */
record StoreHealth(String status, Map<String, Object> details) {
    /** A group that cannot go on is stuck once a message has waited this long. Shorter waits are part of normal work. */
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    static StoreHealth of(ConfigurableListableBeanFactory beans) {
        return OpenStores.ifOpen(beans)
                .map(mq -> of(mq.admin()))
                .orElseGet(() -> new StoreHealth(
                        "UNKNOWN", Map.of("reason", "The store's bean is lazy, and has not been used")));
    }

    private static StoreHealth of(Admin admin) {
        StoreStatus store = admin.status();
        Map<String, Object> details = new LinkedHashMap<>();
        details.put("state", store.health().name());
        store.reason().ifPresent(reason -> details.put("reason", reason));
        details.put("diskBytes", store.diskBytes());
        if (store.health() == Health.FAILED || store.health() == Health.DAMAGED) {
            return new StoreHealth("DOWN", details);
        }
        Map<String, String> stuck = new TreeMap<>();
        Map<String, Long> dead = new TreeMap<>();
        for (GroupInfo group : admin.groups()) {
            if (!group.members().isEmpty()) {
                GroupLag lag = admin.lag(group.name());
                stuckCall(group).or(() -> stuckQueue(admin, group, lag)).ifPresent(why -> stuck.put(group.name(), why));
                if (lag.dead() > 0) {
                    dead.put(group.name(), lag.dead());
                }
            }
        }
        if (!dead.isEmpty()) {
            details.put("deadLetters", dead);
        }
        if (!stuck.isEmpty()) {
            details.put("stuck", stuck);
            return new StoreHealth("DOWN", details);
        }
        return new StoreHealth(store.health() == Health.HEALTHY ? "UP" : "OUT_OF_SERVICE", details);
    }

    private static Optional<String> stuckCall(GroupInfo group) {
        return group.members().stream()
                .flatMap(member -> member.stuck().stream())
                .findFirst()
                .map(call -> "A call has had offset " + call.offset() + " of " + call.queue() + " for "
                        + call.running().toSeconds() + " s, on thread " + call.thread());
    }

    private static Optional<String> stuckQueue(Admin admin, GroupInfo group, GroupLag lag) {
        return lag.queues().stream()
                .filter(queue -> queue.oldestAge().compareTo(PATIENCE) >= 0)
                .flatMap(queue -> group.pausedBecause().or(() -> failingHead(admin, group.name(), queue)).stream())
                .findFirst();
    }

    private static Optional<String> failingHead(Admin admin, String group, QueueLag queue) {
        return admin.findByOffset(queue.queue(), queue.committed())
                .filter(head -> admin.states(head).get(group) == MessageState.RETRYING)
                .map(head -> "Message " + head.id() + " is failing, and holds up " + queue.queue()
                        + ", where it has waited " + queue.oldestAge().toSeconds() + " s");
    }
}
