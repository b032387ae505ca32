package io.pocketmq.rocketmq;

import io.pocketmq.Broker;
import io.pocketmq.consumer.BatchHandler;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.producer.Producer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;

/** A broker on RocketMQ: one connection for sending and asking, and a client of its own for each member. Thread-safe. */
final class RocketBroker implements Broker {
    private final RocketConnection connection;
    private final RocketProducer producer;
    private final Set<RocketPushConsumer> members = ConcurrentHashMap.newKeySet();
    private final ScheduledExecutorService timer =
            Executors.newSingleThreadScheduledExecutor(task -> daemon("timer", task));
    private final AtomicBoolean closed = new AtomicBoolean();

    RocketBroker(ClientSettings settings) {
        connection = new RocketConnection(settings);
        producer = new RocketProducer(connection);
    }

    static Thread daemon(String job, Runnable task) {
        Thread thread = new Thread(task, "pocketmq-rocketmq-" + job);
        thread.setDaemon(true);
        return thread;
    }

    static IllegalStateException closedError() {
        return new IllegalStateException("The connection to RocketMQ is closed");
    }

    @Override
    public Producer producer() {
        ensureOpen();
        return producer;
    }

    @Override
    public ConsumerBuilder consumer(String group) {
        ensureOpen();
        return new RocketConsumerBuilder(group, this);
    }

    /** Starts members one at a time, so that each sees the subscriptions of those before it. */
    synchronized PushConsumer start(MemberSpec spec, int maxMessages, BatchHandler handler) {
        ensureOpen();
        RocketPushConsumer member = new RocketPushConsumer(connection, spec, maxMessages, handler, members::remove);
        members.add(member);
        try {
            member.start(timer);
        } catch (RuntimeException e) {
            member.close();
            throw e;
        }
        return member;
    }

    private void ensureOpen() {
        if (closed.get()) {
            throw closedError();
        }
    }

    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        members.forEach(RocketPushConsumer::stop);
        if (members.stream().anyMatch(RocketPushConsumer::isCallingHandler)) {
            daemon("close", this::release).start();
        } else {
            release();
        }
    }

    private void release() {
        List<RocketPushConsumer> leaving;
        synchronized (this) {
            leaving = List.copyOf(members);
        }
        try (connection;
                producer) {
            leaving.forEach(RocketPushConsumer::leave);
        } finally {
            timer.shutdownNow();
        }
    }
}
