package io.pocketmq.consumer;

import io.pocketmq.message.MessageQueue;
import java.util.Set;

/**
 * Learns which queues a member owns. A group's calls come one at a time and in order, so keep them short. They run on
 * another thread, so the first may come after the member has started. An embedded store's close waits for them as it does
 * for handlers. What a call throws is logged.
 */
public interface AssignmentListener {
    /** Learns that the member has taken these queues. */
    default void assigned(Set<MessageQueue> queues) {}

    /**
     * Learns that the member has finished with these queues, and has committed what it handled. The next owner does not
     * wait for this call.
     */
    default void revoked(Set<MessageQueue> queues) {}
}
