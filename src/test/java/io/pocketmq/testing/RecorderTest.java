package io.pocketmq.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import io.pocketmq.junit.PocketMQExtension;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(PocketMQExtension.class)
class RecorderTest {
    @Test
    void anUnpaidOrderIsCancelledAfterHalfAnHour(TestMQ test) {
        PocketMQ mq = test.mq();
        mq.consumer("shop").subscribe("timeouts").start(delivery -> {
            delivery.send(
                    Message.builder("cancelled").content(delivery.message()).build());
        });
        Recorder cancelled = Recorder.of(test, "cancelled");

        mq.producer()
                .send(Message.builder("timeouts")
                        .body("order-17")
                        .delay(Duration.ofMinutes(30))
                        .build());

        cancelled.awaitExactly(0, Duration.ofMinutes(29));
        test.advance(Duration.ofMinutes(1));
        cancelled.assertBodies("order-17");
    }

    @Test
    void waitingMovesVirtualTimeNoFurtherThanItMust(TestMQ test) {
        Instant start = test.now();
        for (int minutes : new int[] {90, 10, 30}) {
            test.mq()
                    .producer()
                    .send(message("after " + minutes)
                            .delay(Duration.ofMinutes(minutes))
                            .build());
        }
        Recorder recorder = Recorder.of(test, "t");

        StoredMessage found = recorder.awaitMatch(m -> m.bodyAsString().endsWith("30"), Duration.ofDays(1));

        assertThat(found.storedAt())
                .isEqualTo(start.plus(Duration.ofMinutes(30)))
                .isEqualTo(test.now());
        assertThat(recorder.messages()).hasSize(2);
        assertThatThrownBy(() -> recorder.await(4, Duration.ofHours(2))).isInstanceOf(AssertionError.class);
        assertThat(test.now()).isEqualTo(start.plus(Duration.ofMinutes(150)));
    }

    @Test
    void messagesOfManyQueuesAreListedInTheOrderOfSending(TestMQ test) {
        String[] bodies = IntStream.range(0, 3000).mapToObj(Integer::toString).toArray(String[]::new);
        for (String body : bodies) {
            test.mq().producer().send(message(body).key(body).build());
        }

        Recorder.of(test, "t").assertBodies(bodies);
        assertThatThrownBy(() -> Recorder.of(test, "t").assertBodies("0"))
                .hasMessageContaining("3000 messages arrived")
                .hasMessageEndingWith("and 2950 more");
    }

    @Test
    void aFailureListsWhatDidArrive(TestMQ test) {
        test.mq().admin().createTopic("t", 1);
        Recorder recorder = Recorder.of(test, "t");
        assertThatThrownBy(() -> recorder.await(1))
                .isInstanceOf(AssertionError.class)
                .hasMessage("Expected at least 1 message within PT10S in topic t, but nothing arrived");

        test.mq()
                .producer()
                .send(message("two\nlines")
                        .key("k")
                        .tag("paid")
                        .property("p", "v")
                        .build());

        String listed = "t/0@0 2026-01-01T00:00:10Z key=\"k\" tag=paid \"p\"=\"v\" body=\"two\\u000alines\"";
        assertThatThrownBy(() -> recorder.assertBodies("other")).hasMessageContainingAll("[\"other\"]", listed);
        assertThatThrownBy(() -> recorder.awaitExactly(0, Duration.ofHours(1))).hasMessageContaining(listed);
        assertThatThrownBy(() -> recorder.awaitExactly(2, Duration.ofHours(1))).hasMessageContaining(listed);
        assertThatThrownBy(() -> recorder.awaitMatch(m -> false, Duration.ZERO)).hasMessageContaining(listed);
    }

    @Test
    void afterAPowerCutItHoldsWhatSurvived(TestMQ test) {
        Recorder recorder = Recorder.of(test, "t");
        test.mq().producer().send(message("forced").build());
        test.mq().store().flush();
        recorder.assertBodies("forced");
        test.mq().producer().send(message("unforced").build());

        test.powerCut();
        test.mq().producer().send(message("later").build());

        recorder.assertBodies("forced", "later");
    }

    @Test
    void inRealTimeEachRecorderSeesEverythingAndLeavesNoGroupBehind(PocketMQ mq) {
        mq.producer().send(message("before").key("k").build());
        Recorder first = Recorder.of(mq, "t");
        Recorder second = Recorder.of(mq, "t");

        mq.producer()
                .send(message("after").key("k").delay(Duration.ofMillis(20)).build());

        assertThat(first.await(2, Duration.ofMinutes(1))).hasSize(2);
        second.assertBodies("before", "after");
        assertThatThrownBy(() -> first.await(3, Duration.ofMillis(10))).hasMessageContaining("2 messages arrived");
        first.close();
        second.close();
        assertThat(mq.admin().groups()).isEmpty();
        assertThatIllegalStateException().isThrownBy(first::messages);
    }

    @Test
    void anInterruptedWaitProvesNothing(PocketMQ mq) {
        Recorder recorder = Recorder.of(mq, "t");
        Thread.currentThread().interrupt();
        try {
            assertThatThrownBy(() -> recorder.awaitExactly(0, Duration.ofHours(1)))
                    .hasMessageContaining("interrupt");
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    private static Message.Builder message(String body) {
        return Message.builder("t").body(body);
    }
}
