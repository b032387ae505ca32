package io.pocketmq.producer;

import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import java.time.Instant;
import java.util.List;

/**
 * A transaction that is prepared and not yet decided. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface PendingTransaction {
    /** Returns the group that it was prepared for. */
    String group();

    /** Returns the id that it was prepared with. */
    String transactionId();

    /** Returns when it was prepared. */
    Instant preparedAt();

    /** Returns the ids of its messages. */
    List<MessageId> ids();

    /** Returns its messages, in the order of {@link #ids()}. */
    List<Message> messages();
}
