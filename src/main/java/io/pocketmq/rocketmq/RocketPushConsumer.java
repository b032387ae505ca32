package io.pocketmq.rocketmq;

import io.pocketmq.consumer.AssignmentListener;
import io.pocketmq.consumer.BatchHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.message.MessageQueue;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.impl.consumer.RebalanceImpl;
import org.apache.rocketmq.client.impl.factory.MQClientInstance;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.remoting.protocol.heartbeat.MessageModel;
import org.jspecify.annotations.Nullable;

/** A member of a group, as one of RocketMQ's push consumers with a client of its own. Thread-safe. */
final class RocketPushConsumer implements PushConsumer {
    private static final LazyLogger LOG = new LazyLogger(RocketPushConsumer.class);

    // The client's own bounds.
    private static final int THREADS = 1000;
    private static final int BATCH_MESSAGES = 1024;
    private static final int QUEUE_MESSAGES = 65_535;
    private static final int QUEUE_MEBIBYTES = 1024;

    private final RocketConnection connection;
    private final MemberSpec spec;
    private final RocketGroup group;
    private final Gate gate;
    private final DefaultMQPushConsumer consumer;
    private final MQClientInstance client;
    private final Offsets offsets;
    private final HandlerInvoker invoker;
    private final ConsumeListener consumeListener;
    private final Consumer<RocketPushConsumer> onLeft;
    private final Object leaving = new Object();
    private final Object reporting = new Object();
    private volatile @Nullable RebalanceImpl queues;
    private volatile @Nullable Future<?> ticks;
    private volatile Set<MessageQueue> assignment = Set.of();
    private int seenRoutes;
    private boolean left;

    RocketPushConsumer(
            RocketConnection connection,
            MemberSpec spec,
            int maxMessages,
            BatchHandler handler,
            Consumer<RocketPushConsumer> onLeft) {
        this.connection = connection;
        this.spec = spec;
        this.onLeft = onLeft;
        group = new RocketGroup(connection, spec);
        group.checkLiveMembers();
        group.checkBrokers();
        var starts = group.fixStart();
        gate = new Gate(spec.concurrency());
        consumer = new DefaultMQPushConsumer(
                group.name(), connection.settings().hook(), new AllocateMessageQueueAveragely());
        connection.settings().apply(consumer, group.newInstanceName());
        configure(consumer, spec, Math.min(maxMessages, BATCH_MESSAGES));
        consumer.setMessageModel(group.isTransient() ? MessageModel.BROADCASTING : MessageModel.CLUSTERING);
        client = connection.settings().instanceOf(consumer);
        offsets = new Offsets(client, group.name(), group.isTransient() ? starts : null);
        invoker = new HandlerInvoker(spec, handler);
        consumeListener = new ConsumeListener(
                spec, group.name(), invoker, gate, client, offsets, new RetryTopic(connection, group.name()));
    }

    static int checkConcurrency(int workers) {
        return (int) Checks.between("concurrency on RocketMQ", workers, 1, THREADS - 1);
    }

    private static void configure(DefaultMQPushConsumer consumer, MemberSpec spec, int batch) {
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setConsumeThreadMin(spec.concurrency());
        consumer.setConsumeThreadMax(THREADS);
        consumer.setConsumeMessageBatchMaxSize(batch);
        consumer.setPullBatchSize(Math.min(spec.prefetchMessages(), Math.max(batch, consumer.getPullBatchSize())));
        // The client divides these among the queues that it owns.
        consumer.setPullThresholdForTopic(Math.min(spec.prefetchMessages(), QUEUE_MESSAGES));
        consumer.setPullThresholdSizeForTopic((int) Math.max(1, Math.min(spec.prefetchBytes() >> 20, QUEUE_MEBIBYTES)));
        // Our listener alone gives up on a message, and a slow handler is never overtaken by a copy.
        consumer.setMaxReconsumeTimes(Integer.MAX_VALUE);
        consumer.setConsumeTimeout(TimeUnit.DAYS.toMinutes(3650));
        // With it, a changed filter applies to the very first fetch, whatever the broker remembers.
        consumer.setPostSubscriptionWhenPull(true);
    }

    void start(ScheduledExecutorService timer) {
        queues = PushInternals.install(consumer, offsets);
        consumer.setMessageQueueListener((topic, all, own) -> reportAssignment());
        if (spec.ordering() == Ordering.QUEUE) {
            consumer.registerMessageListener((MessageListenerOrderly) consumeListener::inOrder);
        } else {
            consumer.registerMessageListener((MessageListenerConcurrently) consumeListener::inAnyOrder);
        }
        Remote.ask("start a member of group " + group.name(), () -> {
            for (Map.Entry<String, MessageFilter> topic : spec.topics().entrySet()) {
                // RocketMQ's SQL differs from ours on ordinary input, such as 7.5 > 5, so ours runs in our listener.
                consumer.subscribe(
                        topic.getKey(), topic.getValue() instanceof TagFilter tags ? tags.expression() : "*");
            }
            consumer.start();
            return consumer;
        });
        connection.announce(client);
        ticks = timer.scheduleWithFixedDelay(this::tick, 0, 500, TimeUnit.MILLISECONDS);
    }

    private void tick() {
        gate.reportStuck(spec.group(), spec.stuckNanos());
        // The client would take up a new topic or queue only at its next rebalance, 20 seconds on.
        int routes = Objects.requireNonNull(queues).getTopicSubscribeInfoTable().hashCode();
        if (routes != seenRoutes) {
            seenRoutes = routes;
            client.rebalanceImmediately();
        }
    }

    private void reportAssignment() {
        synchronized (reporting) {
            RebalanceImpl held = queues;
            Set<MessageQueue> before = assignment;
            Set<MessageQueue> now = held == null || gate.isReleased()
                    ? Set.of()
                    : held.getProcessQueueTable().keySet().stream()
                            .filter(queue -> spec.topics().containsKey(queue.getTopic()))
                            .map(queue -> new MessageQueue(queue.getTopic(), RocketConnection.number(client, queue)))
                            .collect(Collectors.toUnmodifiableSet());
            assignment = now;
            AssignmentListener listener = spec.listener();
            if (listener != null) {
                tell(listener::revoked, before, now);
                tell(listener::assigned, now, before);
            }
        }
    }

    private void tell(Consumer<Set<MessageQueue>> listener, Set<MessageQueue> these, Set<MessageQueue> except) {
        Set<MessageQueue> changed = new TreeSet<>(these);
        changed.removeAll(except);
        try {
            if (!changed.isEmpty()) {
                spec.loader().run(() -> listener.accept(Collections.unmodifiableSet(changed)));
            }
        } catch (RuntimeException e) {
            LOG.warn("The assignment listener of group {} failed", spec.group(), e);
        }
    }

    @Override
    public String id() {
        return group.memberId();
    }

    @Override
    public Set<MessageQueue> assignment() {
        return assignment;
    }

    @Override
    public void pause() {
        gate.setPaused(true);
    }

    @Override
    public void resume() {
        gate.setPaused(false);
    }

    @Override
    public void setConcurrency(int workers) {
        gate.setLimit(checkConcurrency(workers));
        consumer.updateCorePoolSize(workers);
    }

    /** Returns whether the current thread is one that leaving would wait for. */
    boolean isCallingHandler() {
        return consumeListener.isCallingHandler() || Thread.holdsLock(reporting);
    }

    /** Starts no more handler calls. */
    void stop() {
        gate.stop();
    }

    @Override
    public void close() {
        stop();
        if (isCallingHandler()) {
            RocketBroker.daemon("close", this::leave).start();
        } else {
            leave();
        }
    }

    /** Waits for the running handlers, commits their work and leaves the group. */
    void leave() {
        stop();
        boolean interrupted = Thread.interrupted();
        synchronized (leaving) {
            if (!left) {
                left = true;
                try {
                    gate.awaitEmpty();
                } catch (InterruptedException e) {
                    interrupted = true;
                }
                shutDown();
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void shutDown() {
        Future<?> ticking = ticks;
        if (ticking != null) {
            ticking.cancel(false);
        }
        RebalanceImpl held = queues;
        if (held != null) {
            // The client ignores the results for a dropped queue. Otherwise it would send every message that the gate
            // turns away to the retry topic.
            held.getProcessQueueTable().values().forEach(queue -> queue.setDropped(true));
            offsets.persistNow(held.getProcessQueueTable().keySet());
        }
        gate.release();
        try {
            consumer.shutdown();
            if (held != null && spec.ordering() == Ordering.QUEUE && !group.isTransient()) {
                group.unlock(client, held.getTopicSubscribeInfoTable().values());
            }
        } finally {
            invoker.close();
            PushInternals.stopLeftoverThread(consumer);
            reportAssignment();
            onLeft.accept(this);
        }
    }
}
