package io.pocketmq.internal.admin;

import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.produce.SendWatch;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** Finds out which groups' handlers make plain sends, and to which topics, from a bounded number of sends. Thread-safe. */
final class HandlerSends {
    private static final int SENDS = 1000;

    private final SendWatch watch;
    private final Consumers consumers;
    private final Set<Operator.HandlerSend> seen = ConcurrentHashMap.newKeySet();
    private final AtomicInteger left = new AtomicInteger();

    HandlerSends(SendWatch watch, Consumers consumers) {
        this.watch = watch;
        this.consumers = consumers;
    }

    void start() {
        seen.clear();
        left.set(SENDS);
        watch.tell(this::hear);
    }

    private void hear(String topic) {
        if (left.decrementAndGet() <= 0) {
            watch.tell(null);
        }
        consumers.groupOfCaller().ifPresent(group -> seen.add(new Operator.HandlerSend(group, topic)));
    }

    List<Operator.HandlerSend> stop() {
        watch.tell(null);
        return List.copyOf(seen);
    }
}
