package io.pocketmq.internal.forward;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.internal.payload.Limits;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A member of an ordered group whose handler sends upstream. The group commits when the handler returns, which is after
 * the upstream's acknowledgement, so a crash on either side can repeat messages but cannot lose or reorder them.
 */
public final class Forwarder implements PushConsumer {
    private static final Logger LOG = LoggerFactory.getLogger(Forwarder.class);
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
            PushConsumer member = Limits.present("source", source)
                    .ordering(Ordering.QUEUE)
                    .retry(UNTIL_IT_IS_BACK)
                    .startBatch(BATCH_MESSAGES, batch -> forward(batch, upstream));
            return new Forwarder(member, upstream);
        } catch (RuntimeException e) {
            upstream.close();
            throw e;
        }
    }

    private static void forward(List<Delivery> batch, Upstream upstream) throws InterruptedException {
        Set<StoredMessage> acknowledged = new HashSet<>();
        if (batch.size() > 1) {
            try {
                upstream.send(batch.stream().map(Delivery::message).toList(), acknowledged::add);
                return;
            } catch (RuntimeException e) {
                LOG.debug("A batch of {} was not forwarded whole; trying them one by one", batch.size(), e);
            }
        }
        // One bad message fails its neighbours too, with errors that look like an outage. Only a message that is sent
        // alone can be blamed.
        for (int i = 0; i < batch.size(); i++) {
            Delivery delivery = batch.get(i);
            try {
                if (!acknowledged.contains(delivery.message())) {
                    upstream.send(List.of(delivery.message()), acknowledged::add);
                }
            } catch (RejectedException e) {
                delivery.deadLetter(String.valueOf(e.getMessage()));
                // Hand the rest back, so that the group can park those that share the dead letter's key.
                batch.subList(i + 1, batch.size()).forEach(later -> later.retryAfter(Duration.ZERO));
                return;
            }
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
