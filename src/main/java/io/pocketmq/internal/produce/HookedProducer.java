package io.pocketmq.internal.produce;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.SendResult;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.QueueSelector;
import io.pocketmq.producer.SendHook;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionChecker;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs a {@link SendHook} around another producer's sends. */
public final class HookedProducer implements Producer {
    private static final LazyLogger LOG = new LazyLogger(HookedProducer.class);

    private final Producer producer;
    private final SendHook hook;

    public HookedProducer(Producer producer, SendHook hook) {
        this.producer = producer;
        this.hook = hook;
    }

    /** Sends what the hook makes of the messages, and tells it how that went. */
    public static <T> T around(SendHook hook, List<Message> messages, Function<List<Message>, T> send) {
        List<Message> replaced = new ArrayList<>();
        Throwable failure = null;
        try {
            for (Message message : Checks.present("list of messages", messages)) {
                replaced.add(before(hook, message));
            }
            return send.apply(replaced);
        } catch (Throwable e) {
            failure = e;
            throw e;
        } finally {
            for (Message message : replaced) {
                after(hook, message, failure);
            }
        }
    }

    private static Message before(SendHook hook, Message message) {
        return Checks.present(
                "message that the send hook returned", hook.beforeSend(Checks.present("message", message)));
    }

    private static void after(SendHook hook, Message message, @Nullable Throwable failure) {
        try {
            hook.afterSend(message, failure);
        } catch (Throwable e) {
            LOG.warn("A send hook failed after a send", e);
        }
    }

    @Override
    public SendResult send(Message message) {
        return around(hook, Collections.singletonList(message), all -> producer.send(all.get(0)));
    }

    @Override
    public SendResult send(Message message, QueueSelector selector) {
        return around(hook, Collections.singletonList(message), all -> producer.send(all.get(0), selector));
    }

    @Override
    public List<SendResult> sendAll(List<Message> messages) {
        return around(hook, messages, producer::sendAll);
    }

    @Override
    public List<SendResult> sendAll(List<Message> messages, QueueSelector selector) {
        return around(hook, messages, all -> producer.sendAll(all, selector));
    }

    @Override
    public CompletableFuture<SendResult> sendAsync(Message message) {
        Message replaced = before(hook, message);
        try {
            // Return a copy. If the caller cancelled or timed out the whenComplete stage itself, its action would be
            // skipped, and the hook would never be told.
            return producer.sendAsync(replaced)
                    .whenComplete((result, failure) -> after(hook, replaced, failure))
                    .copy();
        } catch (Throwable e) {
            after(hook, replaced, e);
            throw e;
        }
    }

    @Override
    public boolean cancel(MessageId id) {
        return producer.cancel(id);
    }

    @Override
    public int cancelByKey(String topic, String key) {
        return producer.cancelByKey(topic, key);
    }

    @Override
    public Transaction prepare(String group, String transactionId, List<Message> messages) {
        return around(hook, messages, all -> producer.prepare(group, transactionId, all));
    }

    @Override
    public Transaction prepare(String group, String transactionId, List<Message> messages, QueueSelector selector) {
        return around(hook, messages, all -> producer.prepare(group, transactionId, all, selector));
    }

    @Override
    public void checkTransactions(String group, TransactionChecker checker) {
        producer.checkTransactions(group, checker);
    }
}
