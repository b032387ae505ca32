package io.pocketmq.internal.member;

import io.pocketmq.consumer.AsyncHandler;
import io.pocketmq.consumer.BatchHandler;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.Receiver;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.delivery.Holder;
import io.pocketmq.internal.spec.AbstractConsumerBuilder;
import io.pocketmq.internal.spec.MemberSpec;
import java.util.function.Function;

/** Describes a member of an embedded store's group, and starts it. */
final class MemberBuilder extends AbstractConsumerBuilder {
    private final MemberContext context;

    /**
     * The style to use for {@link #start}: {@code SUBSCRIBER} for a plain subscriber, and otherwise {@code HANDLER}.
     */
    private final Holder.Style style;

    MemberBuilder(MemberContext context, String group, Holder.Style style) {
        super(group);
        this.context = context;
        this.style = style;
    }

    @Override
    public PushConsumer start(MessageHandler handler) {
        Checks.present("handler", handler);
        return push(style, 1, calls -> new BlockingCalls(calls, handler, null));
    }

    @Override
    public PushConsumer startBatch(int maxMessages, BatchHandler handler) {
        Checks.between("batch size", maxMessages, 1, Integer.MAX_VALUE);
        Checks.present("handler", handler);
        return push(Holder.Style.HANDLER, maxMessages, calls -> new BlockingCalls(calls, null, handler));
    }

    @Override
    public PushConsumer startAsync(AsyncHandler handler) {
        Checks.present("handler", handler);
        return push(Holder.Style.ASYNC_HANDLER, 1, calls -> new AsyncCalls(calls, handler));
    }

    private PushConsumer push(Holder.Style pushStyle, int batchSize, Function<CallContext, HandlerCalls> calls) {
        MemberSpec spec = spec();
        return context.registry()
                .join(
                        spec,
                        pushStyle,
                        (id, group) -> new PushMember(context, group, id, spec, pushStyle, batchSize, calls));
    }

    @Override
    public Receiver receiver() {
        MemberSpec spec = spec();
        return context.registry()
                .join(spec, Holder.Style.RECEIVER, (id, group) -> new ReceiverMember(context, group, id, spec));
    }

    @Override
    public PullConsumer pull() {
        MemberSpec spec = spec();
        if (spec.ordering() != Ordering.QUEUE) {
            throw new IllegalStateException(
                    "A pull consumer reads each queue in order, so its ordering must be QUEUE, not " + spec.ordering());
        } else if (spec.timeoutNanos() > 0) {
            throw new IllegalStateException("A pull consumer has no call or lease for a timeout to end, since it keeps"
                    + " what it has polled until it commits: leave the timeout out, or use receiver()");
        }
        return context.registry()
                .join(spec, Holder.Style.PULL, (id, group) -> new PullMember(context, group, id, spec));
    }
}
