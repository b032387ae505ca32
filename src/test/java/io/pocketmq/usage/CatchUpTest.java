package io.pocketmq.usage;

import static java.time.Duration.ZERO;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.filter.TagFilter;
import java.io.IOException;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CatchUpTest extends OnVirtualTime {
    @ParameterizedTest
    @EnumSource
    void aGroupHasNotCaughtUpUntilItsRetriesSucceed(Ordering ordering) {
        member().ordering(ordering).retry(RetryPolicy.fixed(ofMinutes(1), 5)).start(delivery -> {
            if (delivery.attempt() < 3 && delivery.message().offset() == 0) {
                throw new IOException("not yet");
            }
            note(delivery);
        });
        send("a1", "a2", "b1");
        Instant start = test.now();

        assertThat(admin().awaitCaughtUp(GROUP, ofSeconds(90))).isFalse();
        assertThat(test.now()).isEqualTo(start.plusSeconds(90));
        assertThat(admin().awaitCaughtUp(GROUP, ofDays(1))).isTrue();
        assertThat(test.now()).isEqualTo(start.plusSeconds(120));
        assertThat(seen).containsExactlyInAnyOrder("a1", "a2", "b1");
    }

    @Test
    void aDeadLetterDoesNotCountButAMessageParkedBehindItDoes() {
        member().retry(RetryPolicy.none()).start(failingOn("a1"));
        send("a1");
        assertThat(admin().awaitCaughtUp(GROUP, ZERO)).isTrue();

        send("a2");
        assertThat(admin().awaitCaughtUp(GROUP, ofHours(1))).isFalse();
        assertThat(lag().total()).isZero();

        admin().discardAll(GROUP);
        assertThat(admin().awaitCaughtUp(GROUP, ZERO)).isTrue();
        assertThat(seen).containsExactly("a1", "a2");
    }

    @Test
    void messagesThatArriveDuringTheWaitAreNotWaitedFor() {
        member().start(delivery -> {
            if (delivery.message().offset() > 0) {
                throw new IOException("never");
            }
            delivery.send(message("a2").build());
        });
        send("a1");

        assertThat(admin().awaitCaughtUp(GROUP, ofMinutes(1))).isTrue();
        assertThat(lag().total()).isOne();
    }

    @Test
    void filteredAndScheduledMessagesAreNotWaitedFor() {
        mq().consumer(GROUP).subscribe(TOPIC, TagFilter.of("paid")).start(this::note);
        send("a1");
        producer().send(message("a2").tag("paid").delay(ofHours(1)).build());

        assertThat(admin().awaitCaughtUp(GROUP, ofDays(1))).isTrue();
        assertThat(seen).isEmpty();
    }

    @Test
    void aPullConsumerCatchesUpByCommitting() {
        PullConsumer consumer = member().pull();
        send("a1");
        assertThat(consumer.poll(1, ZERO)).hasSize(1);
        assertThat(admin().awaitCaughtUp(GROUP, ZERO)).isFalse();

        consumer.commit();

        assertThat(admin().awaitCaughtUp(GROUP, ZERO)).isTrue();
    }

    @Test
    void aTopicThatTheGroupHasLeftIsNotWaitedFor() {
        PushConsumer member = member().start(this::note);
        send("a1");
        test.runUntilIdle();
        member.close();
        send("a2");
        assertThat(admin().awaitCaughtUp(GROUP, ofMinutes(1))).isFalse();

        mq().consumer(GROUP).subscribe("refunds").start(this::note);

        assertThat(admin().awaitCaughtUp(GROUP, ZERO)).isTrue();
    }

    @Test
    void anUnknownGroupOrANegativeTimeoutIsRefused() {
        member().start(this::note);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> admin().awaitCaughtUp("biling", ZERO))
                .withMessageContaining("biling");
        assertThatIllegalArgumentException().isThrownBy(() -> admin().awaitCaughtUp(GROUP, ofSeconds(-1)));
    }
}
