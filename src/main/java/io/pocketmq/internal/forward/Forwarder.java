package io.pocketmq.internal.forward;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * A member of an ordered group whose handler sends upstream. The group commits when the handler returns, which is after
 * the upstream's acknowledgement, so a crash on either side can repeat messages but cannot lose or reorder them.
 */
public final class Forwarder implements PushConsumer {
    private static final LazyLogger LOG = new LazyLogger(Forwarder.class);
    private static final int BATCH_MESSAGES = 256;
    private static final RetryPolicy UNTIL_IT_IS_BACK = RetryPolicy.fixed(Duration.ofSeconds(1), Integer.MAX_VALUE);

    private final PushConsumer member;
    private final Upstream upstream;

    private Forwarder(PushConsumer member, Upstream upstream) {
        this.member = member;
        this.upstream = upstream;
    }

    /** Starts to forward. The result owns the upstream, which is also closed if the member cannot start. */
    public static PushConsumer start(ConsumerBuilder source, Upstream upstream) {
        try {
            PushConsumer member = Checks.present("source", source)
                    .ordering(Ordering.QUEUE)
                    .retry(UNTIL_IT_IS_BACK)
                    .startBatch(BATCH_MESSAGES, batch -> forward(batch, upstream));
            return new Forwarder(member, upstream);
        } catch (RuntimeException e) {
            upstream.close();
            throw e;
        }
    }

    /**
     * Sends the batch together, and then alone whatever that left. One bad message fails its neighbours too, with errors
     * that look like an outage, so only a message that is sent alone can be blamed.
     */
    private static void forward(List<Delivery> batch, Upstream upstream) throws InterruptedException {
        Set<StoredMessage> acknowledged = new HashSet<>();
        // A retry starts with the message that failed. Otherwise, while a part of the cluster is down, the other parts
        // would get the rest of the batch again every second.
        int togetherFrom = batch.get(0).attempt() > 1 ? 1 : 0;
        for (int i = 0; i < batch.size(); i++) {
            List<Delivery> rest = batch.subList(i, batch.size());
            Delivery next = rest.get(0);
            if (i == togetherFrom && rest.size() > 1) {
                tryTogether(rest, upstream, acknowledged);
            }
            try {
                if (!acknowledged.contains(next.message())) {
                    upstream.send(List.of(next.message()), acknowledged::add);
                }
            } catch (RejectedException e) {
                next.deadLetter(String.valueOf(e.getMessage()));
                // The rest come again, and the group then parks those that share the dead letter's key.
                return;
            } catch (RuntimeException e) {
                if (i == 0) {
                    throw e;
                }
                // Throwing would also fail those that are through. The rest come again behind this one.
                next.retryAfter(Duration.ZERO);
                return;
            }
        }
    }

    private static void tryTogether(List<Delivery> batch, Upstream upstream, Set<StoredMessage> acknowledged)
            throws InterruptedException {
        try {
            upstream.send(batch.stream().map(Delivery::message).toList(), acknowledged::add);
        } catch (RuntimeException e) {
            LOG.debug("A batch of {} was not forwarded whole; trying them one by one", batch.size(), e);
        }
    }

    @Override
    public String id() {
        return member.id();
    }

    @Override
    public Set<MessageQueue> assignment() {
        return member.assignment();
    }

    @Override
    public void pause() {
        member.pause();
    }

    @Override
    public void resume() {
        member.resume();
    }

    @Override
    public void setConcurrency(int workers) {
        member.setConcurrency(workers);
    }

    @Override
    public void close() {
        try (upstream) {
            member.close();
        }
    }
}
