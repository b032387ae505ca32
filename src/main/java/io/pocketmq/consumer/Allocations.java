package io.pocketmq.consumer;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.message.MessageQueue;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** The built-in allocation strategies. */
enum Allocations implements AllocationStrategy {
    STICKY,
    RANGE,
    ROUND_ROBIN,
    CONSISTENT_HASH;

    private static final int RING_POINTS = 64;

    @Override
    public Map<MessageQueue, String> allocate(
            List<String> members, List<MessageQueue> queues, Map<MessageQueue, String> current) {
        Checks.between("number of members", members.size(), 1, Integer.MAX_VALUE);
        Map<MessageQueue, String> owners = new TreeMap<>();
        switch (this) {
            case STICKY -> keepAndBalance(members, queues, current, owners);
            case RANGE -> blocks(members, queues, owners);
            case ROUND_ROBIN -> queues.forEach(queue -> owners.put(queue, members.get(owners.size() % members.size())));
            case CONSISTENT_HASH -> ring(members, queues, owners);
        }
        return owners;
    }

    private static void keepAndBalance(
            List<String> members,
            List<MessageQueue> queues,
            Map<MessageQueue, String> current,
            Map<MessageQueue, String> owners) {
        int share = queues.size() / members.size();
        int extras = queues.size() % members.size();
        Map<String, Integer> load = new HashMap<>();
        for (String member : members) {
            load.put(member, 0);
        }
        for (MessageQueue queue : queues) {
            String owner = current.get(queue);
            Integer owned = owner == null ? null : load.get(owner);
            if (owned != null && (owned < share || (owned == share && extras-- > 0))) {
                owners.put(queue, owner);
                load.put(owner, owned + 1);
            }
        }
        for (MessageQueue queue : queues) {
            if (!owners.containsKey(queue)) {
                String lightest = members.size() == 1
                        ? members.get(0)
                        : Collections.min(members, Comparator.comparing(member -> load.getOrDefault(member, 0)));
                owners.put(queue, lightest);
                load.put(lightest, load.getOrDefault(lightest, 0) + 1);
            }
        }
    }

    private static void blocks(List<String> members, List<MessageQueue> queues, Map<MessageQueue, String> owners) {
        Map<String, List<MessageQueue>> byTopic = new TreeMap<>();
        queues.forEach(queue -> byTopic.computeIfAbsent(queue.topic(), topic -> new ArrayList<>())
                .add(queue));
        for (List<MessageQueue> ofTopic : byTopic.values()) {
            Iterator<MessageQueue> next = ofTopic.iterator();
            for (int m = 0; m < members.size(); m++) {
                int block = ofTopic.size() / members.size() + (m < ofTopic.size() % members.size() ? 1 : 0);
                for (int i = 0; i < block; i++) {
                    owners.put(next.next(), members.get(m));
                }
            }
        }
    }

    private static void ring(List<String> members, List<MessageQueue> queues, Map<MessageQueue, String> owners) {
        TreeMap<Long, String> ring = new TreeMap<>();
        for (String member : members) {
            for (int point = 0; point < RING_POINTS; point++) {
                ring.put(hash(member + "-" + point), member);
            }
        }
        for (MessageQueue queue : queues) {
            owners.put(
                    queue,
                    Objects.requireNonNullElse(ring.ceilingEntry(hash(queue.toString())), ring.firstEntry())
                            .getValue());
        }
    }

    private static long hash(String text) {
        try {
            return ByteBuffer.wrap(MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8)))
                    .getLong();
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every JDK has SHA-256", e);
        }
    }
}
