package io.pocketmq.admin;

import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import java.time.Instant;

/**
 * A message that waits for its due time. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface ScheduledMessage {
    /** Returns the id, by which it can be cancelled. */
    MessageId id();

    /** Returns the message. */
    Message message();

    /** Returns when it enters its queue. */
    Instant dueAt();
}
