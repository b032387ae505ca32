package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.MessageState;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.message.MessageQueue;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Checks that no healthy key waits for another. A key is healthy if none of its messages is running, waits for a retry or
 * is dead. With no ordering, or no key, each message stands alone. Under {@code QUEUE}, a message may also wait for a call
 * or a retry in its queue.
 */
final class WaitingKeys {
    private record Key(String topic, String key) {}

    private final World world;
    private final GroupModel expected;
    private final Calls calls;

    WaitingKeys(World world, GroupModel expected, Calls calls) {
        this.world = world;
        this.expected = expected;
        this.calls = calls;
    }

    /**
     * Fails if a healthy key has a message that a member should have been given, and the group gives no reason.
     *
     * @param wantsMore says which members have found nothing to do, although they have room
     */
    void check(List<SimulatedMember> members, Predicate<SimulatedMember> wantsMore) {
        List<String> idle =
                members.stream().filter(wantsMore).map(member -> member.id).toList();
        if (idle.isEmpty() || world.hasStopped()) {
            return;
        }
        world.scan();
        Set<MessageQueue> inUse = new HashSet<>();
        List<List<Sent>> lines = healthyLines(inUse);
        if (lines.isEmpty()) {
            return;
        }
        // Asking writes the group's acknowledgements and may wake it, so it comes last, and only when there is a doubt.
        world.observe(() -> {
            GroupInfo info = world.engine().admin().group(expected.name);
            if (info.pausedBecause().isPresent()) {
                return;
            }
            // A queue in use may be on its way from its owner to another member.
            Set<MessageQueue> served = new HashSet<>();
            for (MemberInfo member : info.members()) {
                if (idle.contains(member.id())) {
                    served.addAll(member.queues());
                }
            }
            served.removeAll(inUse);
            for (List<Sent> line : lines) {
                require(
                        idle.size() < members.size()
                                && !line.stream().map(Sent::queueName).allMatch(served::contains),
                        expected.name,
                        "keeps",
                        line.get(0),
                        "waiting, although its key is healthy and there is room in",
                        idle);
            }
        });
    }

    /** Returns the owed messages of each healthy key, and notes the queues in which a call is running. */
    private List<List<Sent>> healthyLines(Set<MessageQueue> inUse) {
        Set<Object> busy = new HashSet<>();
        for (SimulatedCall call : calls.running()) {
            for (Sent input : call.inputs) {
                inUse.add(input.queueName());
                busy.add(lineOf(input));
            }
        }
        boolean byQueue = expected.ordering == Ordering.QUEUE;
        Set<MessageQueue> blocked = new HashSet<>(byQueue ? inUse : Set.of());
        Map<Object, List<Sent>> lines = new LinkedHashMap<>();
        expected.forEachInStore((message, state) -> {
            if (state == MessageState.RETRYING || state == MessageState.DEAD) {
                busy.add(lineOf(message));
                if (byQueue && state == MessageState.RETRYING) {
                    blocked.add(message.queueName());
                }
            } else if (state != MessageState.CONSUMED && expected.isOwed(message)) {
                lines.computeIfAbsent(lineOf(message), key -> new ArrayList<>()).add(message);
            }
        });
        lines.keySet().removeAll(busy);
        return lines.values().stream()
                .filter(line -> line.stream().map(Sent::queueName).noneMatch(blocked::contains))
                .toList();
    }

    private Object lineOf(Sent message) {
        String key = message.message.key();
        return key == null || expected.ordering == Ordering.NONE ? message : new Key(message.topic.name, key);
    }
}
