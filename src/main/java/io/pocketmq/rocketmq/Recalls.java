package io.pocketmq.rocketmq;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.message.MessageId;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Keeps the handle that RocketMQ wants for cancelling each scheduled message, until the message is due. Thread-safe. */
final class Recalls {
    /** The broker files a cancellation in the background, so one that comes later than this before the due time can lose. */
    private static final long MARGIN_MILLIS = 1_000;

    record Handle(MessageId id, String topic, String text, long dueMillis) {}

    private final InstantSource clock;
    private final Map<MessageId, Handle> byId = new HashMap<>();
    private final NavigableSet<Handle> byDueTime = new TreeSet<>(
            Comparator.comparingLong(Handle::dueMillis).thenComparingLong(handle -> ApiAccess.position(handle.id())));

    Recalls(InstantSource clock) {
        this.clock = clock;
    }

    synchronized void put(Handle handle) {
        byId.put(handle.id(), handle);
        byDueTime.add(handle);
        expire();
    }

    /** Removes and returns a handle, so that only one caller can cancel. Returns null if there is none, or it is too late. */
    synchronized @Nullable Handle take(MessageId id) {
        expire();
        Handle handle = byId.remove(id);
        if (handle != null) {
            byDueTime.remove(handle);
        }
        return handle;
    }

    private void expire() {
        long horizon = clock.millis() + MARGIN_MILLIS;
        while (!byDueTime.isEmpty() && byDueTime.first().dueMillis() < horizon) {
            byId.remove(byDueTime.pollFirst().id());
        }
    }
}
