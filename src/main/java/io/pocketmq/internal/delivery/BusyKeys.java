package io.pocketmq.internal.delivery;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The keys that a group's leases are working on in one topic, and the ids of any queues in which a lease from before a
 * reset is still running. An instance belongs to a topic name, not to a topic, so a key stays busy even if the topic is
 * deleted and created again. Not thread-safe.
 */
final class BusyKeys {
    private static final int AWAITED = 1;
    private static final int ONCE = 2;

    /**
     * For each key or queue id: twice the number of leases that have it, plus {@link #AWAITED} if a message waits for
     * it.
     */
    private final Map<Object, Integer> busy = new HashMap<>();

    boolean isEmpty() {
        return busy.isEmpty();
    }

    void add(Object name) {
        Integer before = busy.put(name, ONCE);
        if (before != null) {
            busy.put(name, before + ONCE);
        }
    }

    /**
     * Notes that one lease has let go of a key or queue id, and returns whether a message was waiting for that name.
     */
    boolean remove(Object name) {
        Integer before = busy.remove(name);
        if (before != null && before >= 2 * ONCE) {
            busy.put(name, before - ONCE);
        }
        return before != null && (before & AWAITED) != 0;
    }

    /** Returns whether a key or queue id is busy. If so, the wait is noted, for {@link #remove} to report. */
    boolean mustWaitFor(@Nullable Object name) {
        Integer count = name == null ? null : busy.get(name);
        if (count != null) {
            busy.put(name, count | AWAITED);
        }
        return count != null;
    }

    boolean isAwaited(@Nullable Object name) {
        return (busy.getOrDefault(name, 0) & AWAITED) != 0;
    }

    void clear() {
        busy.clear();
    }
}
