package io.pocketmq.internal.produce;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.run.ContextLoader;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.SendResult;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.QueueSelector;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionChecker;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The producer of an embedded store. */
public final class LocalProducer implements Producer {
    private final Store store;
    private final Sender sender;
    private final Backpressure room;
    private final Timers timers;
    private final SendWatch watch;
    private final TransactionManager transactions;

    public LocalProducer(
            Store store,
            Sender sender,
            Backpressure room,
            Timers timers,
            TransactionManager transactions,
            SendWatch watch) {
        this.store = store;
        this.sender = sender;
        this.room = room;
        this.timers = timers;
        this.watch = watch;
        this.transactions = transactions;
    }

    @Override
    public SendResult send(Message message) {
        watch.sending(message);
        return sender.confirm(room.isOn() ? room.send(() -> sender.write(message)) : sender.write(message));
    }

    @Override
    public SendResult send(Message message, QueueSelector selector) {
        watch.sending(message);
        return sender.confirm(
                room.isOn() ? room.send(() -> sender.write(message, selector)) : sender.write(message, selector));
    }

    @Override
    public List<SendResult> sendAll(List<Message> messages) {
        watch.sending(messages);
        return sender.confirm(room.send(() -> sender.writeAll(messages, null)));
    }

    @Override
    public List<SendResult> sendAll(List<Message> messages, QueueSelector selector) {
        watch.sending(messages);
        Checks.present("selector", selector);
        return sender.confirm(room.send(() -> sender.writeAll(messages, selector)));
    }

    @Override
    public CompletableFuture<SendResult> sendAsync(Message message) {
        CompletableFuture<SendResult> future = new CompletableFuture<>();
        try {
            // In virtual time no other thread would complete a future that the caller waits for.
            if (store.runner().isVirtual()) {
                future.complete(send(message));
            } else {
                watch.sending(message);
                SendResult result = room.isOn() ? writeOrQueue(message, future) : sender.write(message);
                if (result != null) {
                    completeOnceForced(future, result);
                }
            }
        } catch (PocketMQException | IllegalStateException e) {
            future.completeExceptionally(e);
        }
        return future;
    }

    private @Nullable SendResult writeOrQueue(Message message, CompletableFuture<SendResult> future) {
        sender.check(message);
        ContextLoader loader = ContextLoader.ofCaller();
        return room.sendOrQueue(
                () -> sender.write(message),
                MessageStager.weight(message),
                (result, failure) -> loader.run(() -> {
                    if (result != null) {
                        completeOnceForced(future, result);
                    } else {
                        future.completeExceptionally(failure);
                    }
                }));
    }

    private void completeOnceForced(CompletableFuture<SendResult> future, SendResult result) {
        if (!store.isSync()) {
            future.complete(result);
            return;
        }
        ContextLoader loader = ContextLoader.ofCaller();
        store.whenForced(
                sender.endOf(result),
                failure -> loader.run(() -> {
                    if (failure == null) {
                        future.complete(result);
                    } else {
                        future.completeExceptionally(failure);
                    }
                }));
    }

    @Override
    public boolean cancel(MessageId id) {
        return timers.cancel(Checks.present("message id", id));
    }

    @Override
    public int cancelByKey(String topic, String key) {
        TimerKey wanted = TimerKey.of(topic, key);
        room.awaitOwnLine();
        return timers.cancel(wanted);
    }

    @Override
    public Transaction prepare(String group, String transactionId, List<Message> messages) {
        return room.send(() -> transactions.prepare(group, transactionId, messages, null));
    }

    @Override
    public Transaction prepare(String group, String transactionId, List<Message> messages, QueueSelector selector) {
        Checks.present("selector", selector);
        return room.send(() -> transactions.prepare(group, transactionId, messages, selector));
    }

    @Override
    public void checkTransactions(String group, TransactionChecker checker) {
        transactions.checkBack.register(Checks.name("group", group), Checks.present("checker", checker));
    }
}
