package io.pocketmq.internal.group;

import io.pocketmq.consumer.AllocationStrategy;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.message.MessageQueue;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Decides who should own each queue: members that chose theirs have them, and a strategy shares the rest. */
final class Allocation {
    private static final LazyLogger LOG = new LazyLogger(Allocation.class);

    private Allocation() {}

    /**
     * The member that represents a seat, and the queues that it chose with {@code assign}, or null if it takes a share.
     */
    record Claimant(Member member, @Nullable Set<MessageQueue> chosen) {}

    static Map<MessageQueue, Member> share(
            List<Claimant> claimants, List<MessageQueue> queues, Map<MessageQueue, String> current) {
        Map<MessageQueue, Member> owners = new HashMap<>();
        SortedMap<String, Member> sharing = new TreeMap<>();
        for (Claimant claimant : claimants) {
            Set<MessageQueue> chosen = claimant.chosen();
            if (chosen == null) {
                sharing.put(claimant.member().id(), claimant.member());
            } else {
                chosen.forEach(queue -> owners.put(queue, claimant.member()));
            }
        }
        if (!sharing.isEmpty()) {
            List<MessageQueue> rest = new ArrayList<>(queues);
            rest.removeAll(owners.keySet());
            Map<MessageQueue, String> shares = ask(
                    claimants.get(0).member().spec(),
                    List.copyOf(sharing.keySet()),
                    List.copyOf(rest),
                    Collections.unmodifiableMap(current));
            for (MessageQueue queue : rest) {
                owners.put(queue, sharing.get(shares.get(queue)));
            }
        }
        return owners;
    }

    private static Map<MessageQueue, String> ask(
            MemberSpec senior, List<String> ids, List<MessageQueue> queues, Map<MessageQueue, String> current) {
        AllocationStrategy strategy = senior.allocation();
        if (strategy != null) {
            try {
                Map<MessageQueue, String> shares =
                        new HashMap<>(senior.loader().get(() -> strategy.allocate(ids, queues, current)));
                Set<String> known = new HashSet<>(ids);
                if (queues.stream().allMatch(queue -> known.contains(shares.get(queue)))) {
                    return shares;
                }
                LOG.warn(
                        "The allocation strategy of group {} left a queue without a member, so the sticky one is used",
                        senior.group());
            } catch (Throwable e) {
                LOG.warn("The allocation strategy of group {} failed, so the sticky one is used", senior.group(), e);
            }
        }
        return AllocationStrategy.sticky().allocate(ids, queues, current);
    }
}
