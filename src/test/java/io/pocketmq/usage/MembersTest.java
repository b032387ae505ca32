package io.pocketmq.usage;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.admin.MemberInfo;
import io.pocketmq.consumer.AllocationStrategy;
import io.pocketmq.consumer.AssignmentListener;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.message.MessageQueue;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class MembersTest extends OnVirtualTime {
    @Test
    void theDefaultStrategyBalancesAndMovesOnlyWhatItMust() {
        startOver(8);
        PushConsumer a = member().name("a").start(this::note);
        PushConsumer b = member().name("b").start(this::note);
        test.runUntilIdle();
        Set<MessageQueue> ofA = a.assignment();
        Set<MessageQueue> ofB = b.assignment();
        assertThat(ofA).hasSize(4).doesNotContainAnyElementsOf(ofB);

        PushConsumer c = member().name("c").start(this::note);
        test.runUntilIdle();
        assertThat(a.assignment()).hasSize(3).isSubsetOf(ofA);
        assertThat(b.assignment()).hasSize(3).isSubsetOf(ofB);
        Set<MessageQueue> ofC = c.assignment();
        assertThat(ofC).hasSize(2);

        b.close();
        test.runUntilIdle();
        assertThat(a.assignment()).hasSize(4);
        assertThat(c.assignment()).hasSize(4).containsAll(ofC);
    }

    @Test
    void rangeGivesEachMemberABlock() {
        assertThat(ownersUnder(AllocationStrategy.range(), "a", "b", "c")).isEqualTo("aaabbbcc");
    }

    @Test
    void roundRobinDealsTheQueuesInTurn() {
        assertThat(ownersUnder(AllocationStrategy.roundRobin(), "c", "a", "b")).isEqualTo("abcabcab");
    }

    @Test
    void consistentHashDependsOnlyOnTheNamesAndMovesOnlyALeaversQueues() {
        String three = ownersUnder(AllocationStrategy.consistentHash(), "a", "b", "c");

        assertThat(ownersUnder(AllocationStrategy.consistentHash(), "c", "b", "a"))
                .isEqualTo(three);
        assertThat(ownersUnder(AllocationStrategy.consistentHash(), "a", "c")).matches(three.replace("b", "[ac]"));
    }

    @Test
    void aUsersOwnStrategyIsFollowed() {
        assertThat(ownersUnder(MembersTest::allToTheLast, "a", "b")).isEqualTo("bbbbbbbb");
    }

    @Test
    void aStrategyThatThrowsOrLeavesAQueueWithoutAMemberIsReplacedByTheDefault() {
        AllocationStrategy throwing = (members, queues, current) -> {
            throw new IllegalStateException("broken");
        };
        AllocationStrategy strangers = (members, queues, current) -> allToTheLast(List.of("nobody"), queues, current);
        String balanced = ownersUnder(AllocationStrategy.sticky(), "a", "b");

        assertThat(ownersUnder(throwing, "a", "b")).isEqualTo(balanced);
        assertThat(ownersUnder(strangers, "a", "b")).isEqualTo(balanced);
        assertThat(ownersUnder((members, queues, current) -> Map.of(), "a", "b"))
                .isEqualTo(balanced);
    }

    @Test
    void theStrategyOfTheLongestServingMemberApplies() {
        startOver(4);
        PushConsumer first =
                member().name("z").allocation(MembersTest::allToTheLast).start(this::note);
        member().name("a").allocation(AllocationStrategy.roundRobin()).start(this::note);
        member().name("b").start(this::note);
        assertThat(owners()).isEqualTo("zzzz");

        first.close();
        assertThat(owners()).isEqualTo("abab");
    }

    private static Map<MessageQueue, String> allToTheLast(
            List<String> members, List<MessageQueue> queues, Map<MessageQueue, String> current) {
        Map<MessageQueue, String> owners = new HashMap<>(current);
        queues.forEach(queue -> owners.put(queue, members.get(members.size() - 1)));
        return owners;
    }

    private String ownersUnder(AllocationStrategy strategy, String... names) {
        startOver(8);
        for (String name : names) {
            member().name(name).allocation(strategy).start(this::note);
        }
        return owners();
    }

    /** Spells out the owner of each queue. */
    private String owners() {
        test.runUntilIdle();
        return lag().queues().stream().map(queue -> queue.owner().orElse("-")).collect(Collectors.joining());
    }

    @ParameterizedTest
    @EnumSource
    void eachMessageGoesToTheOwnerOfItsQueueAndASurplusMemberTakesOver(Ordering ordering) {
        startOver(2);
        Map<String, PushConsumer> members = new HashMap<>();
        for (String name : List.of("a", "b", "c")) {
            members.put(name, member().name(name).ordering(ordering).start(delivery -> seen.add(name)));
        }
        assertThat(owners()).isEqualTo("ab");
        append(Q1, 0, 2);
        assertThat(run()).containsExactly("b", "b");

        members.get("b").close();
        append(Q1, 2, 3);
        assertThat(run()).containsExactly("c");
    }

    @Test
    void theListenerHearsOfEachChangeAndRevokedQueuesAreAlreadyCommitted() {
        startOver(2);
        List<String> events = new ArrayList<>();
        AssignmentListener listener = new AssignmentListener() {
            @Override
            public void assigned(Set<MessageQueue> queues) {
                events.add("+" + new TreeSet<>(queues));
            }

            @Override
            public void revoked(Set<MessageQueue> queues) {
                events.add("-" + new TreeSet<>(queues) + " at " + committed(Q1));
            }
        };
        append(Q1, 0, 3);
        PushConsumer a = member().name("a").onAssignment(listener).start(this::note);
        test.runUntilIdle();
        PushConsumer b = member().name("b").start(this::note);
        test.runUntilIdle();
        b.close();
        test.runUntilIdle();
        a.close();
        test.runUntilIdle();

        assertThat(events)
                .containsExactly(
                        "+[orders/0, orders/1]", "-[orders/1] at 3", "+[orders/1]", "-[orders/0, orders/1] at 3");
    }

    @Test
    void aListenerThatThrowsDoesNotStopItsMember() {
        AssignmentListener broken = new AssignmentListener() {
            @Override
            public void assigned(Set<MessageQueue> queues) {
                throw new IllegalStateException("broken");
            }
        };
        member().onAssignment(broken).start(this::note);
        send("a1");

        assertThat(run()).containsExactly("a1");
    }

    @Test
    void aNameIsRefusedOnlyWhileALiveMemberHasIt() {
        PushConsumer first = member().name("worker-1").start(this::note);
        assertThatIllegalStateException()
                .isThrownBy(() -> member().name("worker-1").start(this::note))
                .withMessageContaining("worker-1");

        first.close();
        assertThat(member().name("worker-1").start(this::note).id()).isEqualTo("worker-1");
    }

    @ParameterizedTest
    @EnumSource
    void aPausedMemberKeepsItsQueuesAndStartsNothingUntilItIsResumed(Ordering ordering) {
        AtomicReference<PushConsumer> self = new AtomicReference<>();
        self.set(member().ordering(ordering).concurrency(1).start(delivery -> {
            note(delivery);
            if (delivery.message().offset() == 0) {
                self.get().pause();
            }
        }));
        send("a1", "a2", "b1");

        assertThat(run(ofMinutes(1))).containsExactly("a1");
        assertThat(admin().group(GROUP).members())
                .extracting(MemberInfo::paused, MemberInfo::queues, MemberInfo::concurrency)
                .containsExactly(tuple(true, List.of(Q0), 1));
        self.get().resume();
        assertThat(run()).containsExactlyInAnyOrder("a2", "b1");
        assertThat(admin().group(GROUP).consumed()).isEqualTo(3);
    }

    @ParameterizedTest
    @EnumSource
    void aMemberThatClosesItselfCommitsThatMessageAndTakesNoOther(Ordering ordering) {
        AtomicReference<PushConsumer> self = new AtomicReference<>();
        self.set(member().ordering(ordering).concurrency(1).start(delivery -> {
            note(delivery);
            self.get().close();
        }));
        send("a1", "a2");
        assertThat(run()).containsExactly("a1");

        member().ordering(ordering).start(this::note);
        assertThat(run()).containsExactly("a2");
    }

    @Test
    void aClosedMemberRefusesChangesAndCanBeClosedAgain() {
        PushConsumer member = member().start(this::note);
        assertThatIllegalArgumentException().isThrownBy(() -> member.setConcurrency(0));
        member.close();
        member.close();

        assertThatIllegalStateException().isThrownBy(member::pause);
        assertThatIllegalStateException().isThrownBy(member::resume);
        assertThatIllegalStateException().isThrownBy(() -> member.setConcurrency(2));
        assertThat(member.assignment()).isEmpty();
    }

    @Test
    void anOffsetCommitIsRefusedWhileALiveMemberOwnsTheQueue() {
        send("a1", "a2");
        PushConsumer member = member().start(this::note);
        test.runUntilIdle();
        assertThatIllegalStateException().isThrownBy(() -> mq().offsets().commit(GROUP, Q0, 1));

        member.close();
        mq().offsets().commit(GROUP, Q0, 1);
        member().start(this::note);
        assertThat(run()).containsExactly("a1", "a2", "a2");
    }
}
