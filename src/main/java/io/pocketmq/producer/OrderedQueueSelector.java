package io.pocketmq.producer;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.payload.Murmur2;
import io.pocketmq.message.Message;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Sends messages with one key to one queue, which keeps them in order. A delayed or transactional message is placed when
 * it is released, so it follows its key through a resize. Thread-safe.
 */
public final class OrderedQueueSelector implements QueueSelector {
    private enum Rule {
        MURMUR2,
        JAVA_HASH,
        NUMERIC,
        SINGLE_QUEUE
    }

    private static final OrderedQueueSelector MURMUR2 = new OrderedQueueSelector(Rule.MURMUR2);
    private static final OrderedQueueSelector JAVA_HASH = new OrderedQueueSelector(Rule.JAVA_HASH);
    private static final OrderedQueueSelector NUMERIC = new OrderedQueueSelector(Rule.NUMERIC);
    private static final OrderedQueueSelector SINGLE_QUEUE = new OrderedQueueSelector(Rule.SINGLE_QUEUE);

    private final Rule rule;

    private OrderedQueueSelector(Rule rule) {
        this.rule = rule;
    }

    /** Places keys as Kafka does. This is the default. */
    public static OrderedQueueSelector murmur2() {
        return MURMUR2;
    }

    /** Places keys as RocketMQ's {@code SelectMessageQueueByHash} does. */
    public static OrderedQueueSelector javaHash() {
        return JAVA_HASH;
    }

    /** Places a key that is a whole number, of any size or sign, at that number modulo the queue count. */
    public static OrderedQueueSelector numeric() {
        return NUMERIC;
    }

    /** Places everything in queue 0, for one order over the whole topic. */
    public static OrderedQueueSelector singleQueue() {
        return SINGLE_QUEUE;
    }

    /**
     * Returns the queue of a key.
     *
     * @throws IllegalArgumentException if the count is not positive, or {@link #numeric()} is given another kind of key
     */
    public int queueFor(String key, int queueCount) {
        Checks.present("key", key);
        Checks.between("queue count", queueCount, 1, Integer.MAX_VALUE);
        return switch (rule) {
            case MURMUR2 -> {
                byte[] bytes = key.getBytes(StandardCharsets.UTF_8);
                yield (Murmur2.hash(bytes, 0, bytes.length) & Integer.MAX_VALUE) % queueCount;
            }
            case JAVA_HASH -> Math.abs(key.hashCode() % queueCount);
            case NUMERIC -> modulo(key, queueCount);
            case SINGLE_QUEUE -> 0;
        };
    }

    /** Returns the queue of the message's key. Without a key, any queue will do: a producer rotates over them. */
    @Override
    public int select(Message message, int queueCount) {
        String key = message.key();
        if (key != null || rule == Rule.SINGLE_QUEUE) {
            return queueFor(key == null ? "" : key, queueCount);
        }
        Checks.between("queue count", queueCount, 1, Integer.MAX_VALUE);
        return ThreadLocalRandom.current().nextInt(queueCount);
    }

    private static int modulo(String key, int queueCount) {
        try {
            return new BigInteger(key.strip())
                    .mod(BigInteger.valueOf(queueCount))
                    .intValue();
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(
                    "The numeric selector needs a whole number as the key, not " + Checks.quote(key), e);
        }
    }

    @Override
    public String toString() {
        return "OrderedQueueSelector[" + rule + "]";
    }
}
