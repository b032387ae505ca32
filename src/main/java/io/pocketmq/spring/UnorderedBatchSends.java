package io.pocketmq.spring;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.message.Message;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionState;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/**
 * Publishes what an unordered batch has sent, just before its messages are acknowledged. They are acknowledged one by one, so sends that went
 * with any one of them could be lost for the others. It prepares and commits, and does not simply send, so that it may use the room that a
 * full store keeps for draining. Not thread-safe.
 */
final class UnorderedBatchSends implements Outlet {
    private static final String GROUP = "pocketmq-spring-batch";

    private final Delivery first;
    private final Producer producer;
    private final List<Message> waiting = new ArrayList<>();

    private UnorderedBatchSends(Delivery first, Producer producer) {
        this.first = first;
        this.producer = producer;
    }

    /** Drops what a crash left prepared. Its batch was not acknowledged, so that sends it again. */
    static void dropLeftovers(Producer producer) {
        producer.checkTransactions(GROUP, pending -> TransactionState.ROLLBACK);
    }

    static void publish(DeferredOutlet sends, Delivery first, Producer producer) {
        UnorderedBatchSends target = new UnorderedBatchSends(first, producer);
        sends.passTo(target);
        target.flush();
    }

    @Override
    public void send(List<Message> messages) {
        waiting.addAll(messages);
    }

    @Override
    public void cancelByKey(String topic, String key) {
        flush();
        producer.cancelByKey(topic, key);
    }

    private void flush() {
        if (!waiting.isEmpty()) {
            try (Transaction transaction =
                    first.prepare(GROUP, UUID.randomUUID().toString(), waiting)) {
                transaction.commit();
            }
            waiting.clear();
        }
    }
}
