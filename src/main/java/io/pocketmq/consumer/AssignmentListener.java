package io.pocketmq.consumer;

import io.pocketmq.message.MessageQueue;
import java.util.Set;

/**
 * Learns which queues a member owns. Its calls come one at a time and in order, on any thread that uses the group, so
 * keep them short. What it throws is logged.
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
