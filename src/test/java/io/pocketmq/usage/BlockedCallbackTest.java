package io.pocketmq.usage;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.consumer.AssignmentListener;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Assignment listeners and dead-letter callbacks that do not return, or that close things. */
class BlockedCallbackTest extends OnThreads {
    private final List<String> heard = new CopyOnWriteArrayList<>();

    /** What a blocked callback waits for, whatever interrupts it. */
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();

    @BeforeEach
    void createTopic() {
        admin().createTopic(TOPIC, 1);
    }

    @AfterEach
    void release() {
        released.complete(true);
    }

    private void hearAndBlock(String event) {
        heard.add(event);
        released.join();
    }

    private static AssignmentListener listener(Consumer<String> assigned, Consumer<String> revoked) {
        return new AssignmentListener() {
            @Override
            public void assigned(Set<MessageQueue> queues) {
                assigned.accept("assigned");
            }

            @Override
            public void revoked(Set<MessageQueue> queues) {
                revoked.accept("revoked");
            }
        };
    }

    private static CompletableFuture<Void> inBackground(Runnable work) {
        return CompletableFuture.runAsync(work, task -> new Thread(task).start());
    }

    @Test
    void aRevocationThatBlocksHoldsUpNeitherAMembersCloseNorTheStores() throws Exception {
        PushConsumer alone =
                member().onAssignment(listener(event -> {}, this::hearAndBlock)).start(this::note);
        mq().consumer("audit")
                .subscribe(TOPIC)
                .onAssignment(listener(event -> {}, this::hearAndBlock))
                .pull();
        send("a1");
        awaitDrained();

        CompletableFuture<Void> memberClosed = inBackground(alone::close);
        await().until(() -> heard.size() == 1);
        inBackground(mq()::close).get(60, TimeUnit.SECONDS);
        memberClosed.get(60, TimeUnit.SECONDS);

        assertThat(heard).containsExactly("revoked", "revoked");
        restart();
        assertThat(admin().recovery().cleanStop()).isTrue();
        assertThat(lag().total()).isZero();
    }

    @Test
    void aListenerThatBlocksHoldsUpNoJoinHandlerOrReportAndStillHearsEverythingInOrder() {
        PushConsumer first = member().concurrency(1)
                .onAssignment(listener(this::hearAndBlock, heard::add))
                .start(this::note);
        send("a1");
        awaitDrained();
        member().start(this::note).close();
        await().until(() -> heard.size() == 1);

        release();
        first.close();

        assertThat(seen).containsExactly("a1");
        assertThat(heard).containsExactly("assigned", "revoked");
    }

    @Test
    void aListenerThatBlocksDoesNotKeepTheGroupOfAClosedBroadcastMember() throws Exception {
        PushConsumer member = member().broadcast()
                .onAssignment(listener(event -> {}, this::hearAndBlock))
                .start(this::note);
        member.pause();
        send("a1");
        producer().send(Message.builder(TOPIC).body(new byte[2 << 20]).build());
        producer().send(Message.builder(TOPIC).body(new byte[2 << 20]).build());
        assertThat(pinnedBy()).contains("the live subscriber");

        CompletableFuture<Void> closed = inBackground(member::close);

        await().until(() -> heard.size() == 1 && !pinnedBy().contains("the live subscriber"));
        release();
        closed.get(60, TimeUnit.SECONDS);
    }

    private String pinnedBy() {
        return ((Operator) admin()).pinnedBy();
    }

    @Test
    void closingTheStoreHandsNoQueueFromOneMemberToAnother() {
        AssignmentListener listener = listener(heard::add, heard::add);
        member().name("a").onAssignment(listener).start(this::note);
        member().name("b").onAssignment(listener).start(this::note);

        mq().close();

        assertThat(heard).containsExactly("assigned", "revoked");
    }

    @Test
    void aCallbackCanCloseItsMemberAndTheStore() {
        CompletableFuture<PushConsumer> self = new CompletableFuture<>();
        self.complete(member().onAssignment(listener(event -> {}, heard::add))
                .onDeadLetter(letter -> {
                    self.join().close();
                    mq().close();
                    heard.add("closed");
                })
                .start(delivery -> delivery.deadLetter("no such account")));
        send("a1");

        await().until(() -> heard.size() == 2);
        assertThat(heard).containsExactly("closed", "revoked");
        restart();
        assertThat(bodies(dead().stream().map(letter -> letter.message()).toList()))
                .containsExactly("a1");
    }

    @ParameterizedTest
    @EnumSource
    void aGroupStopsWhileTooManyDeadLettersWaitForTheCallbackAndNoneIsDropped(Ordering ordering) {
        append(Q0, 0, 2000);

        rejectEverything(member().ordering(ordering));

        assertThat(lag().dead()).isBetween(1024L, 1024L + 256);
        release();
        await().until(() -> heard.size() == 2000);
        assertThat(heard).containsExactlyInAnyOrderElementsOf(numbers(0, 2000));
        assertThat(admin().group(GROUP).pausedBecause()).isEmpty();
    }

    @Test
    void fewerDeadLettersWaitForTheCallbackWhenTheyAreLarge() {
        for (int i = 0; i < 24; i++) {
            producer().send(Message.builder(TOPIC).body(new byte[1 << 20]).build());
        }

        rejectEverything(member());

        assertThat(lag().dead()).isEqualTo(16);
        release();
        await().until(() -> heard.size() == 24);
    }

    /** Starts a member whose callback blocks, and returns once the group says that it has stopped for that. */
    private void rejectEverything(ConsumerBuilder builder) {
        builder.concurrency(4)
                .onDeadLetter(
                        letter -> hearAndBlock(Long.toString(letter.message().offset())))
                .start(delivery -> delivery.deadLetter("no such account"));
        await().untilAsserted(() -> assertThat(admin().group(GROUP).pausedBecause())
                .hasValueSatisfying(reason -> assertThat(reason).contains("onDeadLetter")));
    }
}
