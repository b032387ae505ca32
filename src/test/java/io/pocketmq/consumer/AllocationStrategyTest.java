package io.pocketmq.consumer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.pocketmq.message.MessageQueue;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AllocationStrategyTest {
    private static final List<String> ABC = List.of("a", "b", "c");

    @Test
    void rangeGivesBlocksOfEachTopicAsRocketMQAndKafkaDo() {
        assertThat(owners(AllocationStrategy.range(), queues(8, "X"))).isEqualTo("aaabbbcc");
        assertThat(owners(AllocationStrategy.range(), queues(2, "X"))).isEqualTo("ab");
        assertThat(owners(AllocationStrategy.range(), queues(4, "X", "Y"))).isEqualTo("aabcaabc");
    }

    @Test
    void roundRobinIsOneRotationOverAllTopicsAsInKafka() {
        assertThat(owners(AllocationStrategy.roundRobin(), queues(4, "X", "Y"))).isEqualTo("abcabcab");
    }

    @Test
    void stickyStaysBalancedAndMovesNoMoreQueuesThanItMust() {
        Random random = new Random(1);
        for (int round = 0; round < 500; round++) {
            List<MessageQueue> queues = queues(random.nextInt(12), "X", "Y");
            List<String> members = List.of("a", "b", "c", "d", "e").subList(0, 1 + random.nextInt(5));
            Map<MessageQueue, String> before = new HashMap<>();
            queues.forEach(queue -> before.put(queue, String.valueOf("aaabbcdez".charAt(random.nextInt(9)))));

            Map<MessageQueue, String> after = AllocationStrategy.sticky().allocate(members, queues, before);

            int share = queues.size() / members.size();
            List<Integer> had = loads(members, before);
            int keepable = IntStream.range(0, members.size())
                    .map(m -> Math.min(had.get(m), share + (m < queues.size() % members.size() ? 1 : 0)))
                    .sum();
            assertThat(after.keySet()).containsExactlyInAnyOrderElementsOf(queues);
            assertThat(members).containsAll(after.values());
            assertThat(loads(members, after)).allMatch(load -> load == share || load == share + 1);
            assertThat(queues.stream().filter(queue -> after.get(queue).equals(before.get(queue))))
                    .hasSize(keepable);
        }
    }

    @Test
    void consistentHashMovesOnlyTheQueuesOfAMemberThatLeaves() {
        List<MessageQueue> queues = queues(64, "X");
        Map<MessageQueue, String> before = AllocationStrategy.consistentHash().allocate(ABC, queues, Map.of());
        Map<MessageQueue, String> after =
                AllocationStrategy.consistentHash().allocate(List.of("a", "c"), queues, Map.of());

        assertThat(before.values()).hasSize(64).containsAll(ABC);
        assertThat(after.values()).hasSize(64).doesNotContain("b");
        assertThat(queues)
                .allMatch(q -> before.get(q).equals("b") || before.get(q).equals(after.get(q)));
    }

    @Test
    void everyStrategyTakesNoQueuesButNeedsAMember() {
        for (AllocationStrategy strategy : Allocations.values()) {
            assertThat(strategy.allocate(ABC, List.of(), Map.of())).isEmpty();
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> strategy.allocate(List.of(), queues(1, "X"), Map.of()))
                    .withMessageContaining("members");
        }
    }

    /** Returns how many queues each member has, the most first. */
    private static List<Integer> loads(List<String> members, Map<MessageQueue, String> owners) {
        return members.stream()
                .map(member -> Collections.frequency(owners.values(), member))
                .sorted(Comparator.reverseOrder())
                .toList();
    }

    private static String owners(AllocationStrategy strategy, List<MessageQueue> queues) {
        return queues.stream()
                .map(strategy.allocate(ABC, queues, Map.of())::get)
                .collect(Collectors.joining());
    }

    private static List<MessageQueue> queues(int each, String... topics) {
        return Stream.of(topics)
                .flatMap(topic -> IntStream.range(0, each).mapToObj(id -> new MessageQueue(topic, id)))
                .toList();
    }
}
