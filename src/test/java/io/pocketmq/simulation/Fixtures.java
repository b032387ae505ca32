package io.pocketmq.simulation;

import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.Durability;
import java.util.List;
import java.util.stream.IntStream;

/** Numbered messages in one queue of a store with the smallest segments, for the directed tests. */
final class Fixtures {
    static final MessageQueue QUEUE = new MessageQueue("orders", 0);

    private Fixtures() {}

    static StoreConfig config(Durability durability) {
        return StoreConfig.DEFAULTS.withDurability(durability).withSegmentBytes(4096);
    }

    static Message.Builder numbered(int number) {
        return Message.builder(QUEUE.topic()).key("k" + number).body(number + " ".repeat(300));
    }

    static int numberOf(StoredMessage message) {
        return Integer.parseInt(message.bodyAsString().strip());
    }

    static void append(Engine engine, int from, int to) {
        for (int number = from; number < to; number++) {
            engine.store().append(QUEUE, numbered(number).build());
        }
    }

    /** Returns the queue's messages, or none if its topic does not exist. */
    static List<StoredMessage> stored(Engine engine) {
        try {
            return engine.store().read(QUEUE, 0, 100_000, TagFilter.all()).messages();
        } catch (UnknownTopicException e) {
            return List.of();
        }
    }

    static List<Integer> numbers(Engine engine) {
        return stored(engine).stream().map(Fixtures::numberOf).toList();
    }

    static List<Integer> range(int from, int to) {
        return IntStream.range(from, to).boxed().toList();
    }
}
