package io.pocketmq.consumer;

import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.Transaction;
import java.time.Duration;
import java.util.List;

/**
 * One attempt at one message. Its methods that change something must be called before the handler returns, or before
 * an {@link AsyncHandler}'s stage completes, and throw {@link IllegalStateException} after that. It is thread-safe only
 * for an asynchronous handler.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface Delivery {
    /** Returns the message. */
    StoredMessage message();

    /** Returns the name of the consumer group, as it was given to the builder. A plain subscriber's is "subscriber". */
    default String group() {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement group");
    }

    /** Returns which attempt this is: 1 the first time. */
    int attempt();

    /**
     * Publishes a message in one atomic step with the acknowledgement, so exactly once; if the attempt fails, it is not
     * published. One handler call may send up to 64 MiB. If the send would pass the hop limit, the message being
     * handled becomes a dead letter instead. It refuses what a {@linkplain io.pocketmq.producer.Producer producer}
     * would. A message whose de-duplication id the topic already has is left out.
     *
     * <p><b>A handler that returns early, because its work is already done, must still make this call.</b> A crash
     * between your database's commit and the acknowledgement keeps your work, but drops what the handler sent. The
     * message is then delivered again. If that attempt returns without sending, the output is lost for good. Sending
     * again makes no duplicate, because only the attempt that is acknowledged publishes anything.
     */
    void send(Message message);

    /**
     * Does what {@link io.pocketmq.producer.Producer#prepare(String, String, List)} does, for a handler whose sends must follow its
     * database's commit and not the acknowledgement. Like a {@link #send}, it counts a hop and may use the room that a full store keeps
     * for draining. If there is no room even so, let the exception end the handler: the message then waits for room, at no cost in attempts. The handler is called again from its start, so prepare all of its messages in one transaction.
     *
     * @throws IllegalStateException if it would pass the hop limit; the message being handled then becomes a dead letter
     */
    default Transaction prepare(String group, String transactionId, List<Message> messages) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement prepare");
    }

    /**
     * Cancels the scheduled messages of a topic that have a key, in one atomic step with the acknowledgement; if the attempt
     * fails, they stay. It covers what this call has sent before, and not what it sends or prepares afterwards.
     */
    default void cancelByKey(String topic, String key) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement cancelByKey");
    }

    /**
     * Marks this attempt as failed, and sets the wait before the next. It counts against the retry limit. It does not
     * throw to end the handler, so return after it.
     *
     * @throws IllegalArgumentException unless the delay is from zero to 10 years
     */
    void retryAfter(Duration delay);

    /**
     * Marks this attempt as failed, so that the message becomes a dead letter with the given cause, whatever retries
     * are left. It does not throw to end the handler, so return after it.
     */
    void deadLetter(String cause);
}
