package io.pocketmq.internal.consume;

import io.pocketmq.consumer.BatchHandler;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.internal.payload.Limits;
import io.pocketmq.internal.spec.AbstractConsumerBuilder;
import io.pocketmq.internal.spec.MemberSpec;

/** Describes a member of an embedded store's group, and starts it as a push or a pull consumer. */
final class MemberBuilder extends AbstractConsumerBuilder {
    private final Consumers registry;

    /** Whether the member is a plain subscriber, which keeps nothing. */
    private final boolean plain;

    MemberBuilder(Consumers registry, String group, boolean plain) {
        super(group);
        this.registry = registry;
        this.plain = plain;
    }

    @Override
    public PushConsumer start(MessageHandler handler) {
        return push(new PushMember.Handler(Limits.present("handler", handler), null, 1, plain));
    }

    @Override
    public PushConsumer startBatch(int maxMessages, BatchHandler handler) {
        Limits.between("batch size", maxMessages, 1, Integer.MAX_VALUE);
        return push(new PushMember.Handler(null, Limits.present("handler", handler), maxMessages, false));
    }

    private PushConsumer push(PushMember.Handler handler) {
        MemberSpec spec = spec();
        return registry.join(
                spec,
                plain,
                false,
                (id, group) -> new PushMember(id, spec, group, handler, registry.hooks, registry.outbox));
    }

    @Override
    public PullConsumer pull() {
        MemberSpec spec = spec();
        if (spec.ordering() != Ordering.QUEUE) {
            throw new IllegalStateException(
                    "A pull consumer reads each queue in order, so its ordering must be QUEUE, not " + spec.ordering());
        }
        return registry.join(spec, false, true, (id, group) -> new PullMember(id, spec, group));
    }
}
