package io.pocketmq.rocketmq;

import io.pocketmq.consumer.AllocationStrategy;
import io.pocketmq.consumer.AsyncHandler;
import io.pocketmq.consumer.BatchHandler;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.Receiver;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.spec.AbstractConsumerBuilder;
import io.pocketmq.internal.spec.MemberSpec;

/** Collects a member's settings, and refuses those that RocketMQ cannot honour. */
final class RocketConsumerBuilder extends AbstractConsumerBuilder {
    private final RocketBroker broker;

    RocketConsumerBuilder(String group, RocketBroker broker) {
        super(RocketNames.group(group));
        this.broker = broker;
    }

    @Override
    public ConsumerBuilder subscribe(String topic, MessageFilter filter) {
        return super.subscribe(RocketNames.topic(topic), filter);
    }

    @Override
    public ConsumerBuilder ordering(Ordering ordering) {
        if (ordering == Ordering.KEY) {
            throw new IllegalArgumentException("RocketMQ cannot park one key while the others flow, so it has no"
                    + " Ordering.KEY: use Ordering.QUEUE, which also keeps each key in order");
        }
        return super.ordering(ordering);
    }

    @Override
    public ConsumerBuilder concurrency(int workers) {
        return super.concurrency(RocketPushConsumer.checkConcurrency(workers));
    }

    @Override
    public ConsumerBuilder allocation(AllocationStrategy strategy) {
        if (!Checks.present("allocation strategy", strategy).equals(AllocationStrategy.range())) {
            throw new IllegalArgumentException("On RocketMQ each member works out its own share, a topic at a time and"
                    + " without knowing the present owners, so the only allocation is AllocationStrategy.range()");
        }
        return super.allocation(strategy);
    }

    @Override
    public PushConsumer start(MessageHandler handler) {
        Checks.present("handler", handler);
        return startBatch(1, deliveries -> handler.handle(deliveries.get(0)));
    }

    @Override
    public PushConsumer startBatch(int maxMessages, BatchHandler handler) {
        Checks.between("batch size", maxMessages, 1, Integer.MAX_VALUE);
        Checks.present("handler", handler);
        MemberSpec spec = spec();
        RetryPolicy retry = spec.retryOrDefault();
        if (spec.ordering() == Ordering.QUEUE) {
            if (retry.maxRetries() != Integer.MAX_VALUE && !spec.continueAfterDeadLetter()) {
                throw new IllegalArgumentException(RocketDelivery.CANNOT_PARK + ", or retry without limit");
            }
        } else if (spec.broadcast() && spec.name() == null) {
            throw new IllegalArgumentException("RocketMQ drops the failed messages of an unordered broadcast member:"
                    + " give the member a name, or use Ordering.QUEUE");
        } else if (retry.maxRetries() > 0) {
            RocketDelivery.checkTimerDelay(retry.delayAfter(retry.maxRetries()));
        }
        return broker.start(spec, maxMessages, handler);
    }

    @Override
    public PushConsumer startAsync(AsyncHandler handler) {
        throw new IllegalStateException("RocketMQ's push consumer holds a thread until each call has its result, so a"
                + " call cannot outlast its thread: use start, and wait for the stage in the handler");
    }

    @Override
    public Receiver receiver() {
        throw new IllegalStateException("RocketMQ leases single messages only in POP consumption, which PocketMQ does"
                + " not use: use start or startBatch, or RocketMQ's own SimpleConsumer");
    }

    @Override
    public PullConsumer pull() {
        throw new IllegalStateException("RocketMQ's pull consumer gives a queue away while polled messages are"
                + " uncommitted, which breaks their order: use start or startBatch");
    }
}
