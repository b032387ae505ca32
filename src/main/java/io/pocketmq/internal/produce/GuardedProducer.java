package io.pocketmq.internal.produce;

import io.pocketmq.error.OutcomeUnknownException;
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

/**
 * Turns a {@link VirtualMachineError} during a send, such as a full heap, into an {@link OutcomeUnknownException}. The
 * message may already be stored by then, and any other exception would tell the caller that it is not.
 */
public final class GuardedProducer implements Producer {
    private static final String UNKNOWN =
            "The JVM ran out of heap or stack during a write, so it may or may not be stored."
                    + " The store goes on, unless its health says that it has failed.";

    private final Store store;
    private final Producer producer;

    /** For when there is no memory even for the exception. */
    private final OutcomeUnknownException spare = new OutcomeUnknownException(UNKNOWN);

    public GuardedProducer(Store store, Producer producer) {
        this.store = store;
        this.producer = producer;
    }

    OutcomeUnknownException unknown(VirtualMachineError cause) {
        try {
            store.failIfLeftLocked(cause);
            return new OutcomeUnknownException(UNKNOWN, cause);
        } catch (VirtualMachineError e) {
            return spare;
        }
    }

    @Override
    public SendResult send(Message message) {
        try {
            return producer.send(message);
        } catch (VirtualMachineError e) {
            throw unknown(e);
        }
    }

    @Override
    public SendResult send(Message message, QueueSelector selector) {
        try {
            return producer.send(message, selector);
        } catch (VirtualMachineError e) {
            throw unknown(e);
        }
    }

    @Override
    public List<SendResult> sendAll(List<Message> messages) {
        try {
            return producer.sendAll(messages);
        } catch (VirtualMachineError e) {
            throw unknown(e);
        }
    }

    @Override
    public List<SendResult> sendAll(List<Message> messages, QueueSelector selector) {
        try {
            return producer.sendAll(messages, selector);
        } catch (VirtualMachineError e) {
            throw unknown(e);
        }
    }

    @Override
    public CompletableFuture<SendResult> sendAsync(Message message) {
        try {
            return producer.sendAsync(message);
        } catch (VirtualMachineError e) {
            throw unknown(e);
        }
    }

    @Override
    public boolean cancel(MessageId id) {
        try {
            return producer.cancel(id);
        } catch (VirtualMachineError e) {
            throw unknown(e);
        }
    }

    @Override
    public int cancelByKey(String topic, String key) {
        try {
            return producer.cancelByKey(topic, key);
        } catch (VirtualMachineError e) {
            throw unknown(e);
        }
    }

    @Override
    public Transaction prepare(String group, String transactionId, List<Message> messages) {
        try {
            return producer.prepare(group, transactionId, messages);
        } catch (VirtualMachineError e) {
            throw unknown(e);
        }
    }

    @Override
    public Transaction prepare(String group, String transactionId, List<Message> messages, QueueSelector selector) {
        try {
            return producer.prepare(group, transactionId, messages, selector);
        } catch (VirtualMachineError e) {
            throw unknown(e);
        }
    }

    @Override
    public void checkTransactions(String group, TransactionChecker checker) {
        producer.checkTransactions(group, checker);
    }
}
