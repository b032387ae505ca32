package io.pocketmq.consumer;

import io.pocketmq.message.MessageQueue;
import java.util.List;
import java.util.Map;

/** Shares a group's queues among its members. It must be quick, and must not call the store. */
@FunctionalInterface
public interface AllocationStrategy {
    /**
     * Returns the owner of every queue. If it throws, or leaves a queue without a member, that is logged and {@link
     * #sticky()} is used.
     *
     * @param members the ids of the members, sorted; there is at least one
     * @param queues the queues, sorted
     * @param current the present owners, some of whom may have left
     */
    Map<MessageQueue, String> allocate(
            List<String> members, List<MessageQueue> queues, Map<MessageQueue, String> current);

    /** Balances the members to within one queue, and moves as few queues as it can. This is the default. */
    static AllocationStrategy sticky() {
        return Allocations.STICKY;
    }

    /** Gives each member a block of each topic, as RocketMQ does by default. */
    static AllocationStrategy range() {
        return Allocations.RANGE;
    }

    /** Deals the queues of all topics to the members in turn. */
    static AllocationStrategy roundRobin() {
        return Allocations.ROUND_ROBIN;
    }

    /** Places members and queues on a hash ring, so that the result depends only on their names. It may be uneven. */
    static AllocationStrategy consistentHash() {
        return Allocations.CONSISTENT_HASH;
    }
}
