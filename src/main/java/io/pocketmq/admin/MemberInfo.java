package io.pocketmq.admin;

import io.pocketmq.message.MessageQueue;
import java.util.List;

/**
 * A live member of a group. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface MemberInfo {
    /** Returns the member's id. */
    String id();

    /** Returns the queues that it owns, sorted. */
    List<MessageQueue> queues();

    /** Returns how many handler calls it may run at once; 0 for a pull consumer, and for a RocketMQ client, which does not say. */
    int concurrency();

    /** Returns whether it is paused. */
    boolean paused();

    /** Returns the handler calls, stages and leases that have lasted for longer than the member allows. */
    List<StuckHandler> stuck();
}
