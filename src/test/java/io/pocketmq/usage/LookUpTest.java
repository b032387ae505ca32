package io.pocketmq.usage;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import io.pocketmq.admin.MessageState;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.Transaction;
import io.pocketmq.store.Retention;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LookUpTest extends OnVirtualTime {
    private List<String> findByKey(String key, Instant from, Instant to, int max) {
        return bodies(admin().findByKey(TOPIC, key, from, to, max));
    }

    @Test
    void aMessageIsFoundByItsIdHoweverItEnteredItsQueue() {
        startOver(4, builder -> builder.segmentBytes(4096));
        MessageId plain = send("plain").get(0).id();
        MessageId delayed =
                producer().send(message("delayed").delay(ofMinutes(1)).build()).id();
        Transaction transaction =
                producer().prepare("shop", "tx", List.of(message("committed").build()));
        assertThat(admin().findById(delayed)).isEmpty();
        append(Q0, 0, 200);
        transaction.commit();
        test.advance(ofMinutes(1));
        append(Q0, 200, 400);
        test.restart();

        assertThat(Stream.of(plain, delayed, transaction.ids().get(0)))
                .extracting(id -> admin().findById(MessageId.parse(id.toString()))
                        .orElseThrow()
                        .bodyAsString())
                .containsExactly("plain", "delayed", "committed");
    }

    @Test
    void anIdThatNamesNoMessageFindsNothing() {
        String id = send("a1", "a2").get(0).id().toString();
        long position = Long.parseLong(id.substring(16), 16);
        MessageId cancelled =
                producer().send(message("a3").delay(ofMinutes(1)).build()).id();
        producer().cancel(cancelled);

        assertThat(admin().findById(cancelled)).isEmpty();
        for (long wrong : new long[] {0, -1, position + 1, position + 8, position + (1 << 20), Long.MAX_VALUE}) {
            MessageId guessed =
                    MessageId.parse(id.substring(0, 16) + HexFormat.of().toHexDigits(wrong));
            assertThat(admin().findById(guessed)).as("position %d", wrong).isEmpty();
            assertThat(producer().cancel(guessed)).isFalse();
        }
    }

    @Test
    void nothingOfADeletedTopicIsFoundInItsSuccessor() {
        MessageId old = send("a1").get(0).id();
        admin().deleteTopic(TOPIC);
        send("a2");

        assertThat(admin().findById(old)).isEmpty();
        assertThat(findByKey("a", Instant.MIN, Instant.MAX, 10)).containsExactly("a2");
    }

    @Test
    void aKeyIsFoundOldestFirstWithinAnInclusiveTimeRangeAcrossSegments() {
        startOver(4, builder -> builder.segmentBytes(4096));
        Instant start = test.now();
        for (String number : numbers(0, 100)) {
            producer().send(Message.builder(TOPIC).key("Aa").body(number).build());
            producer().send(Message.builder(TOPIC).key("BB").body(new byte[200]).build());
            producer()
                    .send(Message.builder("refunds")
                            .key("Aa")
                            .body("other topic")
                            .build());
            test.advance(ofSeconds(1));
        }
        assertThat(admin().status().segments()).isGreaterThan(5);

        for (int restarts = 0; restarts < 2; restarts++) {
            assertThat(findByKey("Aa", Instant.MIN, Instant.MAX, 1000)).isEqualTo(numbers(0, 100));
            assertThat(findByKey("Aa", start.plusSeconds(20), start.plusSeconds(60), 1000))
                    .isEqualTo(numbers(20, 61));
            assertThat(findByKey("Aa", start.plusSeconds(20), Instant.MAX, 3)).isEqualTo(numbers(20, 23));
            assertThat(findByKey("absent", Instant.MIN, Instant.MAX, 10)).isEmpty();
            test.restart();
        }
    }

    @Test
    void aMessageThatWasDelayedAndRetriedIsFoundOnceByItsKey() {
        member().ordering(Ordering.KEY)
                .retry(RetryPolicy.fixed(ofSeconds(1), 2))
                .start(failingOn("a1"));
        producer().send(message("a1").delay(ofSeconds(1)).build());
        assertThat(findByKey("a", Instant.MIN, Instant.MAX, 10)).isEmpty();
        test.advance(ofMinutes(1));

        assertThat(findByKey("a", Instant.MIN, Instant.MAX, 10)).containsExactly("a1");
    }

    @Test
    void aMessageIsFoundByItsOffset() {
        append(Q0, 0, 3);

        assertThat(admin().findByOffset(Q0, 2).map(StoredMessage::bodyAsString)).hasValue("2");
        assertThat(admin().findByOffset(Q0, 3)).isEmpty();
    }

    @Test
    void aDeadLetterIsStillFoundByIdAfterRetentionHasEmptiedItsQueue() {
        startOver(1, builder -> builder.segmentBytes(4096).retention(Retention.ofAge(ofHours(1))));
        member().retry(RetryPolicy.none()).start(failingOn("a1"));
        MessageId id = send("a1").get(0).id();
        for (int hour = 0; hour < 4; hour++) {
            append(Q0, 0, 200);
            test.advance(ofHours(1));
        }
        assertThat(mq().store().minOffset(Q0)).isPositive();

        assertThat(admin().findByOffset(Q0, 1)).isEmpty();
        StoredMessage found = admin().findById(id).orElseThrow();
        assertThat(found.bodyAsString()).isEqualTo("a1");
        assertThat(admin().states(found)).containsExactly(entry(GROUP, MessageState.DEAD));
    }

    @Test
    void aMessageHasAStateInEachGroupThatConsumesItsTopic() {
        send("a1", "a2");
        group("consumed").start(this::note);
        mq().consumer("filtered").subscribe(TOPIC, TagFilter.of("paid")).start(this::note);
        group("waiting").start(this::note).close();
        group("retrying").ordering(Ordering.KEY).start(failingOn("a2"));
        group("retrying-in-place").start(failingOn("a2"));
        group("parked").retry(RetryPolicy.none()).start(failingOn("a1"));
        group("dead").retry(RetryPolicy.none()).start(failingOn("a2"));
        mq().consumer("elsewhere").subscribe("refunds").start(this::note);
        test.runUntilIdle();
        StoredMessage second = stored(TOPIC).get(1);
        Map<String, MessageState> live = admin().states(second);
        test.restart();

        assertThat(admin().states(second))
                .isEqualTo(live)
                .containsExactly(
                        entry("consumed", MessageState.CONSUMED),
                        entry("dead", MessageState.DEAD),
                        entry("filtered", MessageState.FILTERED),
                        entry("parked", MessageState.PARKED),
                        entry("retrying", MessageState.RETRYING),
                        entry("retrying-in-place", MessageState.RETRYING),
                        entry("waiting", MessageState.WAITING));
    }

    private ConsumerBuilder group(String name) {
        return mq().consumer(name).subscribe(TOPIC);
    }
}
