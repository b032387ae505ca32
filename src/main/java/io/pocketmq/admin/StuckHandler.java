package io.pocketmq.admin;

import io.pocketmq.message.MessageQueue;
import java.time.Duration;

/**
 * A handler call that has not returned in time. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface StuckHandler {
    /** Returns the queue of its message. */
    MessageQueue queue();

    /** Returns the offset of its message. */
    long offset();

    /** Returns about how long it has run. */
    Duration running();

    /** Returns the name of its thread. */
    String thread();
}
