package io.pocketmq.internal.consume;

import io.pocketmq.consumer.Ordering;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Lets one message of a key be ready or running at a time, in the order in which they were read. Guarded by the group's lock. */
final class KeyLocks {
    private record Key(int topicId, String text) {}

    /** For each key that is taken, the attempts that wait for it. */
    private final Map<Key, ArrayDeque<Attempt>> waiting = new HashMap<>();

    private static @Nullable Key key(Attempt attempt) {
        String text = attempt.member.spec.ordering() == Ordering.KEY ? attempt.message.key() : null;
        return text == null ? null : new Key(attempt.lane.queue.topic.id, text);
    }

    /** Returns true if the attempt has its key now, and otherwise queues it. */
    boolean acquire(Attempt attempt) {
        Key key = key(attempt);
        ArrayDeque<Attempt> queue = key == null ? null : waiting.putIfAbsent(key, new ArrayDeque<>(0));
        return queue == null || !queue.add(attempt);
    }

    /** Gives up an attempt's key, and returns the attempt that has it next, if one waits. */
    @Nullable
    Attempt release(Attempt attempt) {
        Key key = key(attempt);
        ArrayDeque<Attempt> queue = key == null ? null : waiting.get(key);
        Attempt next = queue == null ? null : queue.poll();
        if (queue != null && next == null) {
            waiting.remove(key);
        }
        return next;
    }

    /** Removes a lane's attempts that wait for a key, and returns them. */
    List<Attempt> removeWaiting(Lane lane) {
        List<Attempt> removed = new ArrayList<>();
        waiting.values().forEach(queue -> queue.removeIf(attempt -> attempt.lane == lane && removed.add(attempt)));
        return removed;
    }
}
