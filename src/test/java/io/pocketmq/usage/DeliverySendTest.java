package io.pocketmq.usage;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.admin.Permission;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.message.Message;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DeliverySendTest extends OnVirtualTime {
    private static Message copyTo(String topic, Delivery delivery) {
        return Message.builder(topic).content(delivery.message()).build();
    }

    @ParameterizedTest
    @EnumSource
    void onlyTheAttemptThatSucceedsPublishes(Ordering ordering) {
        member().ordering(ordering).start(delivery -> {
            delivery.send(Message.builder("out")
                    .key("k")
                    .body("first of " + delivery.attempt())
                    .build());
            delivery.send(Message.builder("out")
                    .key("k")
                    .body("second of " + delivery.attempt())
                    .build());
            assertThat(stored("out")).isEmpty();
            if (delivery.attempt() == 1) {
                throw new IOException("no");
            } else if (delivery.attempt() == 2) {
                delivery.retryAfter(ofSeconds(1));
            }
        });
        send("a1");
        test.advance(ofMinutes(1));

        assertThat(bodies(stored("out"))).containsExactly("first of 3", "second of 3");
    }

    @ParameterizedTest
    @EnumSource
    void powerCutsNeverSeparateASendFromItsAcknowledgement(Ordering ordering) {
        append(Q0, 0, 200);
        mq().store().flush();
        for (int cut = 0; cut < 10; cut++) {
            AtomicInteger calls = new AtomicInteger();
            AtomicReference<PushConsumer> self = new AtomicReference<>();
            self.set(member().ordering(ordering).start(delivery -> {
                delivery.send(copyTo("out", delivery));
                if (calls.incrementAndGet() == 10) {
                    mq().store().flush();
                } else if (calls.get() == 20) {
                    self.get().pause();
                }
            }));
            test.runUntilIdle();
            test.powerCut();
        }
        member().ordering(ordering).start(delivery -> delivery.send(copyTo("out", delivery)));
        test.runUntilIdle();

        assertThat(bodies(stored("out"))).containsExactlyInAnyOrderElementsOf(numbers(0, 200));
    }

    @Test
    void aHandlerCanSendADelayedMessage() {
        mq().consumer("audit").subscribe("out").start(this::note);
        member().start(delivery -> delivery.send(
                Message.builder("out").body("later").delay(ofMinutes(5)).build()));
        send("a1");

        assertThat(run(ofMinutes(5).minusMillis(1))).isEmpty();
        assertThat(run(ofMillis(1))).containsExactly("later");
    }

    @Test
    void aHandlersSendIsRefusedAtTheCallAsAProducersWouldBe() {
        startOver(1, builder -> builder.autoCreateTopics(false).maxBodyBytes(10));
        admin().createTopic("closed", 1);
        admin().setPermission("closed", Permission.READ_ONLY);
        member().start(delivery -> {
            assertThatThrownBy(() -> delivery.send(copyTo("missing", delivery)))
                    .isInstanceOf(UnknownTopicException.class);
            assertThatThrownBy(() -> delivery.send(copyTo("closed", delivery)))
                    .isInstanceOf(NotPermittedException.class);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> delivery.send(message("eleven bytes").build()));
            note(delivery);
        });
        send("a1");

        assertThat(run()).containsExactly("a1");
        assertThat(committed(Q0)).isOne();
    }

    @ParameterizedTest
    @EnumSource
    void aSendWhoseTopicIsDeletedBeforeTheHandlerReturnsFailsTheAttempt(Ordering ordering) {
        startOver(1, builder -> builder.autoCreateTopics(false));
        admin().createTopic("out", 1);
        member().ordering(ordering).retry(RetryPolicy.none()).start(delivery -> {
            delivery.send(copyTo("out", delivery));
            admin().deleteTopic("out");
        });
        send("a1");
        test.advance(ofSeconds(5));

        assertThat(dead())
                .singleElement()
                .satisfies(letter -> assertThat(letter.cause()).contains("out"));
    }

    @Test
    void aDeliveryCannotBeUsedAfterItsHandlerReturns() {
        List<Delivery> kept = new ArrayList<>();
        member().start(kept::add);
        send("a1", "a2");
        test.runUntilIdle();
        Delivery late = kept.get(0);

        assertThat(late.message().bodyAsString()).isEqualTo("a1");
        assertThatIllegalStateException()
                .isThrownBy(() -> late.send(message("late").build()));
        assertThatIllegalStateException().isThrownBy(() -> late.retryAfter(ofSeconds(1)));
        assertThatIllegalStateException().isThrownBy(() -> late.deadLetter("late"));
    }

    @ParameterizedTest
    @EnumSource
    void twoHandlersThatRepublishEachOtherStopAtTheHopLimit(Ordering ordering) {
        member().ordering(ordering).start(delivery -> delivery.send(copyTo("echo", delivery)));
        mq().consumer("echoer")
                .subscribe("echo")
                .ordering(ordering)
                .start(delivery -> delivery.send(copyTo(TOPIC, delivery)));
        send("ping");
        test.advance(ofMinutes(1));

        assertThat(stored(TOPIC).size() + stored("echo").size()).isEqualTo(1 + 64);
        assertThat(dead()).singleElement().satisfies(letter -> {
            assertThat(letter.cause()).contains("hop", "64");
            assertThat(letter.attempts()).isOne();
        });
    }

    @Test
    void theHopLimitIsAdjustableAndHopsAreCountedThroughDelaysRetriesAndRestarts() {
        send("ping");
        for (int i = 0; i < 12; i++) {
            member().ordering(Ordering.KEY).maxHops(3).start(delivery -> {
                if (delivery.attempt() == 1) {
                    throw new IOException("not yet");
                }
                delivery.send(message("ping").delay(ofSeconds(10)).build());
            });
            test.advance(ofSeconds(10));
            test.restart();
        }

        assertThat(stored(TOPIC)).hasSize(1 + 3);
        assertThat(dead())
                .singleElement()
                .satisfies(letter -> assertThat(letter.cause()).contains("hop", "3"));
    }

    @Test
    void aHandlersDelayedSendsAreRefusedAtTheHeldCap() {
        startOver(1, builder -> builder.maxHeldMessages(2));
        Message later = Message.builder("out").delay(ofHours(1)).build();
        member().start(delivery -> {
            delivery.send(later);
            delivery.send(later);
            assertThatThrownBy(() -> delivery.send(later)).isInstanceOf(StoreFullException.class);
        });
        send("a1");
        test.runUntilIdle();

        assertThat(admin().status().held()).isEqualTo(2);
    }
}
