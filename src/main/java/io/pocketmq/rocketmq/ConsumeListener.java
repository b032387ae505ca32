package io.pocketmq.rocketmq;

import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.delivery.Outcome;
import io.pocketmq.internal.delivery.RetryRules;
import io.pocketmq.internal.delivery.Verdict;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.spec.MemberSpec;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyContext;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyContext;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.impl.factory.MQClientInstance;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;

/**
 * The listener that RocketMQ's client calls with what it has fetched. It applies {@link RetryRules} in place of
 * RocketMQ's fixed ladder. An ordered member retries in place; an unordered one sends a copy to the group's retry topic
 * with a timer, and retries in place only while the broker will not take that copy.
 *
 * <p>The client acknowledges a fetched batch as a whole, so it is told of success only when every message is
 * <em>finished</em>: done, filtered out, or stored again as a retry or a dead letter. That can take several handler
 * calls. Thread-safe.
 */
final class ConsumeListener {
    private static final LazyLogger LOG = new LazyLogger(ConsumeListener.class);
    private static final Duration WHILE_PAUSED = Duration.ofMillis(100);
    private static final Duration AFTER_REJECTION = Duration.ofMillis(100);
    private static final Duration BETWEEN_OFFERS = Duration.ofSeconds(1);
    private static final Duration AFTER_TROUBLE = Duration.ofSeconds(1);

    private final MemberSpec spec;
    private final String group;
    private final HandlerInvoker invoker;
    private final RetryRules rules;
    private final Gate gate;
    private final MQClientInstance client;
    private final Offsets offsets;
    private final RetryTopic retryTopic;
    private final Set<Thread> reporting = ConcurrentHashMap.newKeySet();

    /** About the messages of a batch that will come again. The client keeps the same objects until it drops the queue. */
    private final Map<MessageExt, Standing> standings = Collections.synchronizedMap(new WeakHashMap<>());

    private enum Stage {
        COMES_AGAIN,
        /** An unordered retry that the broker has not taken. It is offered again until it is due. */
        RETRY_KEPT,
        FINISHED
    }

    /** A message's failed attempts, when it may next be tried, and the size of the largest batch that it may be in. */
    private record Standing(int failed, long dueNanos, int maxBatch, Stage stage) {
        static final Standing FINISHED = new Standing(0, 0, Integer.MAX_VALUE, Stage.FINISHED);

        boolean finished() {
            return stage == Stage.FINISHED;
        }
    }

    ConsumeListener(
            MemberSpec spec,
            String group,
            HandlerInvoker invoker,
            Gate gate,
            MQClientInstance client,
            Offsets offsets,
            RetryTopic retryTopic) {
        this.spec = spec;
        this.group = group;
        this.invoker = invoker;
        this.rules = new RetryRules(spec.retryOrDefault(), true, spec.ordering() == Ordering.QUEUE);
        this.gate = gate;
        this.client = client;
        this.offsets = offsets;
        this.retryTopic = retryTopic;
    }

    /** Returns whether the current thread is in the handler, or in a callback that the member waits for. */
    boolean isCallingHandler() {
        return invoker.isCallingHandler() || reporting.contains(Thread.currentThread());
    }

    /** Makes at most one call, so that the client checks its lock on the queue before each. */
    ConsumeOrderlyStatus inOrder(List<MessageExt> fetched, ConsumeOrderlyContext context) {
        Duration wait = timeUntilDue(fetched);
        try {
            if (wait.isZero() && gate.tryEnter()) {
                try {
                    if (callOnce(fetched, context.getMessageQueue())) {
                        return ConsumeOrderlyStatus.SUCCESS;
                    }
                } finally {
                    advance(fetched, context.getMessageQueue());
                    gate.exit();
                }
                wait = timeUntilDue(fetched);
            } else if (wait.isZero()) {
                wait = WHILE_PAUSED;
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (RuntimeException e) {
            LOG.warn("Group {} could not store a dead letter; the message will be tried again", group, e);
            wait = AFTER_TROUBLE;
        }
        // The client cuts a wait to 30 seconds, and the next call then asks for the rest.
        context.setSuspendCurrentQueueTimeMillis(wait.toMillis() + 1);
        return ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT;
    }

    /**
     * Moves the offset past the finished messages at the start of a batch. The client does so only for a whole batch, and
     * after it lets a handover begin, which would repeat them.
     */
    private void advance(List<MessageExt> fetched, MessageQueue queue) {
        fetched.stream()
                .takeWhile(this::isFinished)
                .mapToLong(MessageExt::getQueueOffset)
                .max()
                .ifPresent(last -> offsets.advance(queue, last + 1));
    }

    /** Keeps the batch until it is finished: the client would put all of it on RocketMQ's own ladder. */
    ConsumeConcurrentlyStatus inAnyOrder(List<MessageExt> fetched, ConsumeConcurrentlyContext context) {
        try {
            while (gate.enter()) {
                try {
                    offerKeptRetries(fetched, context.getMessageQueue());
                    if (timeUntilDue(fetched).isZero() && callOnce(fetched, context.getMessageQueue())) {
                        return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
                    }
                } finally {
                    gate.exit();
                }
                gate.awaitRelease(Collections.min(List.of(timeUntilDue(fetched), BETWEEN_OFFERS)));
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (RuntimeException e) {
            LOG.warn("Group {} could not store a retry or a dead letter; the message will be tried again", group, e);
        }
        return ConsumeConcurrentlyStatus.RECONSUME_LATER;
    }

    /** A kept retry holds one of the client's threads, so the broker gets it as soon as it will take it. */
    private void offerKeptRetries(List<MessageExt> fetched, MessageQueue queue) {
        for (MessageExt wire : fetched) {
            Standing standing = standings.get(wire);
            if (standing != null && standing.stage() == Stage.RETRY_KEPT) {
                Duration left = Duration.ofNanos(standing.dueNanos() - System.nanoTime());
                RocketMessages.History history = RocketMessages.history(wire, RocketConnection.number(client, queue))
                        .after(standing.failed());
                if (left.toMillis() > 0 && retryTopic.tryStoreRetry(wire, queue.getBrokerName(), history, left)) {
                    finish(wire);
                }
            }
        }
    }

    private boolean isFinished(MessageExt wire) {
        Standing standing = standings.get(wire);
        return standing != null && standing.finished();
    }

    private Duration timeUntilDue(List<MessageExt> fetched) {
        long nanos = 0;
        for (MessageExt wire : fetched) {
            Standing standing = standings.get(wire);
            if (standing != null && !standing.finished()) {
                nanos = Math.max(nanos, standing.dueNanos() - System.nanoTime());
            }
        }
        return Duration.ofNanos(nanos);
    }

    /** Calls the handler with the first unfinished messages, and returns whether every message is then finished. */
    private boolean callOnce(List<MessageExt> fetched, MessageQueue queue) throws InterruptedException {
        List<RocketDelivery> batch = nextBatch(fetched, queue);
        if (!batch.isEmpty()) {
            Optional<HandlerInvoker.Report> report = invoker.call(batch);
            if (gate.isReleased()) {
                // Closing has interrupted the handler, so its return does not mean that it is done.
                return false;
            } else if (report.isEmpty()) {
                RocketDelivery first = batch.get(0);
                comeAgain(first, first.attempt() - 1, AFTER_REJECTION, Integer.MAX_VALUE);
                return false;
            }
            List<Outcome> decided = rules.decide(
                    report.get().outcomes(),
                    i -> batch.get(i).attempt(),
                    report.get().failedAsAWhole());
            for (int i = 0; i < batch.size(); i++) {
                settle(batch.get(i), decided.get(i), queue);
            }
        }
        return fetched.stream().allMatch(this::isFinished);
    }

    private List<RocketDelivery> nextBatch(List<MessageExt> fetched, MessageQueue queue) {
        int number = RocketConnection.number(client, queue);
        List<RocketDelivery> batch = new ArrayList<>();
        int maxBatch = Integer.MAX_VALUE;
        for (MessageExt wire : fetched) {
            Standing standing = standings.get(wire);
            RocketMessages.History history = RocketMessages.history(wire, number);
            if (standing != null) {
                if (standing.finished()) {
                    continue;
                }
                maxBatch = Math.min(maxBatch, standing.maxBatch());
                history = history.after(standing.failed());
            }
            if (batch.size() >= maxBatch) {
                break;
            }
            read(wire, history, queue).ifPresentOrElse(batch::add, () -> finish(wire));
        }
        return batch;
    }

    /** Returns nothing for a message that the filter passes over, or that cannot be read and is now a dead letter. */
    private Optional<RocketDelivery> read(MessageExt wire, RocketMessages.History history, MessageQueue queue) {
        RocketDelivery delivery;
        try {
            delivery = new RocketDelivery(spec, wire, history);
        } catch (IllegalArgumentException e) {
            LOG.warn("Group {} cannot read message {}, and makes it a dead letter", group, wire.getMsgId(), e);
            retryTopic.storeDeadLetter(wire, queue.getBrokerName(), 1, Verdict.describe(e));
            return Optional.empty();
        }
        MessageFilter filter = spec.topics().get(wire.getTopic());
        return filter == null || filter.matches(delivery.message()) ? Optional.of(delivery) : Optional.empty();
    }

    private void settle(RocketDelivery delivery, Outcome outcome, MessageQueue queue) {
        MessageExt wire = delivery.wire();
        if (outcome instanceof Outcome.Done) {
            finish(wire);
        } else if (outcome instanceof Outcome.Released released) {
            comeAgain(delivery, delivery.attempt() - 1, Duration.ZERO, released.maxBatch());
        } else if (outcome instanceof Outcome.Dead dead) {
            retryTopic.storeDeadLetter(wire, queue.getBrokerName(), delivery.attempt(), dead.cause());
            finish(wire);
            report(new RocketDelivery.Dead(delivery.message(), delivery.attempt(), dead.cause()));
        } else if (outcome instanceof Outcome.Retry retry) {
            Duration delay = Duration.ofMillis(retry.delayMillis());
            if (rules.inOrder() || !retryTopic.canHold(wire, delay)) {
                comeAgain(delivery, delivery.attempt(), delay, Integer.MAX_VALUE);
            } else if (retryTopic.tryStoreRetry(wire, queue.getBrokerName(), delivery.history(), delay)) {
                finish(wire);
            } else {
                keep(delivery, delivery.attempt(), delay, Integer.MAX_VALUE, Stage.RETRY_KEPT);
            }
        } else {
            throw new IllegalStateException("RocketMQ has no way to record " + outcome);
        }
    }

    private void finish(MessageExt wire) {
        standings.put(wire, Standing.FINISHED);
    }

    private void comeAgain(RocketDelivery delivery, int failed, Duration delay, int maxBatch) {
        keep(delivery, failed, delay, maxBatch, Stage.COMES_AGAIN);
    }

    /** Leaves a message unfinished. Once its batch has been split, it is never in a larger one. */
    private void keep(RocketDelivery delivery, int failed, Duration delay, int maxBatch, Stage stage) {
        Standing before = standings.get(delivery.wire());
        int most = before == null ? maxBatch : Math.min(maxBatch, before.maxBatch());
        standings.put(delivery.wire(), new Standing(failed, System.nanoTime() + delay.toNanos(), most, stage));
    }

    private void report(DeadLetter letter) {
        Consumer<DeadLetter> callback = spec.onDeadLetter();
        if (callback == null) {
            return;
        }
        reporting.add(Thread.currentThread());
        try {
            spec.loader().run(() -> callback.accept(letter));
        } catch (RuntimeException | Error e) {
            LOG.warn("The dead letter callback of group {} failed", group, e);
        } finally {
            reporting.remove(Thread.currentThread());
        }
    }
}
