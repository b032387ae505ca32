package io.pocketmq.internal.produce;

import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.DirectWriter;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.producer.QueueSelector;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How a message chooses its queue, as a code that a held message can keep until it is released. */
public final class Route {
    /** The queue was chosen by the caller. */
    static final int PINNED = 0;

    public static final int MURMUR2 = 1;

    private static final int SINGLE_QUEUE = 4;

    /** The built-in selectors, each at its code less 1. */
    private static final List<OrderedQueueSelector> SELECTORS = List.of(
            OrderedQueueSelector.murmur2(),
            OrderedQueueSelector.javaHash(),
            OrderedQueueSelector.numeric(),
            OrderedQueueSelector.singleQueue());

    private static final Router BY_KEY = new Router(MURMUR2, 0, 0);

    private Route() {}

    static int of(QueueSelector selector) {
        return selector instanceof OrderedQueueSelector builtIn ? SELECTORS.indexOf(builtIn) + 1 : PINNED;
    }

    /** Returns whether a choice that was made among a number of a topic's queues still holds, under the append lock. */
    static boolean holds(Topic topic, int route, int count) {
        return !topic.isDeleted() && (route != PINNED || topic.writeQueues() == count);
    }

    /** Returns what {@link #holds} and {@link #choose} do, as one step. */
    static DirectWriter.Router router(int route, int pinned, int count) {
        return route == MURMUR2 ? BY_KEY : new Router(route, pinned, count);
    }

    private record Router(int route, int pinned, int count) implements DirectWriter.Router {
        @Override
        public @Nullable QueueState choose(Topic topic, Payload payload) {
            return holds(topic, route, count) ? Route.choose(topic, route, pinned, payload) : null;
        }
    }

    /** Chooses a queue, under the append lock. */
    public static QueueState choose(Topic topic, int route, int pinned, Payload payload) {
        if (route == PINNED) {
            return topic.queue(pinned);
        } else if (!payload.hasKey()) {
            return topic.queue(route == SINGLE_QUEUE ? 0 : topic.rotate());
        } else if (route == MURMUR2) {
            int hash = payload.keyHash() & Integer.MAX_VALUE;
            int count = topic.writeQueues();
            // The usual counts are powers of two, which need no division.
            return topic.queue((count & (count - 1)) == 0 ? hash & (count - 1) : hash % count);
        }
        return topic.queue(
                SELECTORS.get(route - 1).queueFor(Objects.requireNonNull(payload.key()), topic.writeQueues()));
    }
}
