package io.pocketmq.producer;

import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.StorageException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.SendResult;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/**
 * Sends messages. Thread-safe, and an interrupt only ends a wait for room. Every call that writes can fail with:
 *
 * <ul>
 *   <li>{@link IllegalArgumentException}, for a message over a limit;
 *   <li>{@link IllegalStateException}, after close;
 *   <li>{@link UnknownTopicException}, {@link NotPermittedException}, {@link StoreFullException} or {@link
 *       StorageException}, and then nothing was written;
 *   <li>{@link OutcomeUnknownException}, and then the messages may or may not have been stored.
 * </ul>
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface Producer {
    /** Sends to the queue that the key chooses. Messages without a key rotate over the queues. */
    SendResult send(Message message);

    /**
     * Sends to the queue that a selector chooses. What the selector throws reaches the caller, and nothing is sent.
     *
     * @throws IllegalArgumentException if the topic has no such queue to write to
     */
    SendResult send(Message message, QueueSelector selector);

    /**
     * Sends all of the messages or none, in order. They may have different topics, and take at most 64 MiB together.
     * The results are in the same order.
     */
    List<SendResult> sendAll(List<Message> messages);

    /**
     * Does what {@link #sendAll(List)} does, with each message in the queue that a selector chooses for it.
     *
     * @throws IllegalArgumentException if a topic has no such queue to write to
     */
    default List<SendResult> sendAll(List<Message> messages, QueueSelector selector) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement sendAll with a selector");
    }

    /**
     * Sends without waiting for the disk, or for room in a store that has {@code waitForRoom}. One thread's messages keep their order. A bad argument is thrown at once; any
     * other failure completes the future. What is chained to the future may run on the caller's thread or on a worker,
     * which may have other futures to complete: it must not wait for another send's future.
     */
    CompletableFuture<SendResult> sendAsync(Message message);

    /**
     * Cancels a scheduled message. Returns true only if this call did so, and it will then never be delivered. A
     * prepared message can be cancelled only after its transaction commits.
     */
    boolean cancel(MessageId id);

    /**
     * Cancels the scheduled messages of a topic that have a key, and returns how many this call cancelled. They will never be
     * delivered. A message that has come due, or whose transaction is undecided, is not scheduled.
     */
    default int cancelByKey(String topic, String key) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement cancelByKey");
    }

    /**
     * Durably stores messages that stay invisible until the transaction is committed. Close the result: until then, its
     * checker is not asked. A de-duplication id counts at the commit, which leaves out a message that is a duplicate then.
     *
     * @param group names the checker to ask if the transaction is left undecided
     * @param transactionId your own name for the transaction, of 1 to 1,024 UTF-8 bytes
     * @throws IllegalStateException if the group has an undecided transaction with that id
     * @throws IllegalArgumentException if there is no message
     */
    Transaction prepare(String group, String transactionId, List<Message> messages);

    /**
     * Does what {@link #prepare(String, String, List)} does, with each message in the queue that a selector chooses for it. An
     * {@link OrderedQueueSelector} chooses when the message enters its queue, and any other selector now.
     */
    default Transaction prepare(String group, String transactionId, List<Message> messages, QueueSelector selector) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement prepare with a selector");
    }

    /**
     * Prepares messages, runs your own transaction, and applies and returns its decision.
     *
     * @throws PocketMQException with the cause, if the callback throws; the transaction is then checked back
     */
    default TransactionState sendInTransaction(
            String group, String transactionId, List<Message> messages, LocalTransaction local) {
        Checks.present("local transaction", local);
        try (Transaction transaction = prepare(group, transactionId, messages)) {
            TransactionState state;
            try {
                state = Objects.requireNonNullElse(local.run(transaction.ids()), TransactionState.UNKNOWN);
            } catch (Exception e) {
                if (e instanceof InterruptedException) {
                    Thread.currentThread().interrupt();
                }
                throw new PocketMQException(
                        "The local transaction " + Checks.quote(transactionId) + " failed, and will be checked back",
                        e);
            }
            if (state == TransactionState.COMMIT) {
                transaction.commit();
            } else if (state == TransactionState.ROLLBACK) {
                transaction.rollback();
            }
            return state;
        }
    }

    /**
     * Sets who decides the group's transactions that were closed undecided or found at open. It is asked at once, and
     * then at intervals that double from a second to a minute, until it answers. It replaces any earlier checker.
     */
    void checkTransactions(String group, TransactionChecker checker);
}
