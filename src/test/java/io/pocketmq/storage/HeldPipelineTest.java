package io.pocketmq.storage;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.admin.Health;
import io.pocketmq.admin.Permission;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.message.Message;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The held messages of a pipeline's first stage fill the held cap, and wait for room that only its second can free. */
class HeldPipelineTest extends OnVirtualStore {
    private static final int INPUTS = 600;
    private static final int COPIES = 3;
    private static final byte[] BODY = new byte[10_000];
    private static final RetryPolicy RETRY = RetryPolicy.fixed(ofSeconds(3), 10);

    private final List<Long> finished = new ArrayList<>();
    private int jobs;

    private void openStore(int cap) {
        open(Medium.MEMORY, budget(32).withMaxHeldMessages(cap));
        admin().createTopic("in", 1);
        admin().createTopic("jobs", 1);
        subscribe("first", "in");
        subscribe("second", "jobs");
    }

    private void fill(boolean quota, IntFunction<String> key) {
        if (quota) {
            admin().setRetention("jobs", Retention.ofAge(ofDays(1)).withMaxBytes(8 * MIB));
        }
        for (int i = 0; i < INPUTS; i++) {
            mq.producer()
                    .send(Message.builder("in").key(key.apply(i)).body(BODY).build());
        }
        jobs = fillUp("jobs", BODY.length);
    }

    private void start(String group, MessageHandler handler, String... topics) {
        var member = mq.consumer(group).ordering(Ordering.KEY).retry(RETRY);
        List.of(topics).forEach(member::subscribe);
        member.start(handler);
    }

    private static MessageHandler first(Predicate<Delivery> failsOnce) {
        return delivery -> {
            failOnce(delivery, failsOnce);
            for (int i = 0; i < COPIES; i++) {
                delivery.send(
                        Message.builder("jobs").content(delivery.message()).build());
            }
        };
    }

    private void second(Delivery delivery) throws IOException {
        failOnce(delivery, job -> job.message().offset() % 100 == 0);
        finished.add(delivery.message().offset());
    }

    private static void failOnce(Delivery delivery, Predicate<Delivery> fails) throws IOException {
        if (delivery.attempt() == 1 && fails.test(delivery)) {
            throw new IOException("once");
        }
    }

    private static boolean isFirstInput(Delivery delivery) {
        return delivery.message().offset() == 0;
    }

    private void assertJammed() {
        time.advance(ofMinutes(1));
        assertThat(admin().status().health()).isEqualTo(Health.FULL);
        assertThat(admin().status().held()).isPositive();
        assertThat(admin().group("first").pausedBecause().orElseThrow()).contains("Topic jobs");
    }

    private void assertDrained() {
        time.advance(ofHours(1));
        assertThat(finished).hasSize(jobs + COPIES * INPUTS).doesNotHaveDuplicates();
        assertThat(admin().status().held()).isZero();
        assertThat(admin().groups()).allMatch(group -> group.pausedBecause().isEmpty());
    }

    @ParameterizedTest(name = "cap {0}, quota {1}")
    @CsvSource({"5000000,true", "5000000,false", "64,true", "3,true", "1,true"})
    void itDrainsWhenParkedMessagesFillTheCap(int cap, boolean quota) {
        openStore(cap);
        fill(quota, i -> "hot");
        start("first", first(HeldPipelineTest::isFirstInput), "in");
        assertJammed();

        start("second", this::second, "jobs");

        assertDrained();
    }

    @ParameterizedTest(name = "cap {0}, quota {1}")
    @CsvSource({"5000000,true", "5000000,false", "64,true", "3,true"})
    void itDrainsWhenRetriesFillTheCap(int cap, boolean quota) {
        openStore(cap);
        fill(quota, i -> "k" + i);
        start("first", first(delivery -> true), "in");
        assertJammed();

        start("second", this::second, "jobs");

        assertDrained();
    }

    @ParameterizedTest
    @ValueSource(ints = {5_000_000, 64, 3})
    void itDrainsWhenOneGroupRunsBothStages(int cap) {
        openStore(cap);
        mq.consumer("first").subscribe("in").subscribe("jobs").pull().close();
        admin().deleteGroup("second");
        fill(true, i -> "hot");
        admin().setPermission("jobs", Permission.WRITE_ONLY);
        MessageHandler firstStage = first(HeldPipelineTest::isFirstInput);

        start(
                "first",
                delivery -> (delivery.message().topic().equals("in") ? firstStage : (MessageHandler) this::second)
                        .handle(delivery),
                "in",
                "jobs");
        assertJammed();

        admin().setPermission("jobs", Permission.READ_WRITE);

        assertDrained();
    }

    @Test
    void aLaterStageThatSchedulesAndHasDeadLettersDrainsItToo() {
        openStore(160);
        fill(true, i -> "hot");
        start("first", first(HeldPipelineTest::isFirstInput), "in");
        assertJammed();
        consume("third", "later");

        start(
                "second",
                delivery -> {
                    if (delivery.message().offset() < 3) {
                        delivery.deadLetter("malformed");
                    } else if (delivery.message().offset() % 50 == 0) {
                        delivery.send(
                                Message.builder("later").delay(ofMillis(1)).build());
                    }
                    finished.add(delivery.message().offset());
                },
                "jobs");
        time.advance(ofHours(1));

        assertThat(admin().discardAll("second")).isEqualTo(3);
        assertDrained();
    }

    @Test
    void aStageWithManyQueuesOfLargeMessagesLeavesTheNextOneItsFirstHold() {
        openStore(5_000_000);
        admin().resizeTopic("in", 64);
        admin().setRetention("jobs", Retention.ofAge(ofDays(1)).withMaxBytes(8 * MIB));
        jobs = fillUp("jobs", BODY.length);
        for (int i = 0; i < 80; i++) {
            mq.producer().send(Message.builder("in").body(new byte[128 << 10]).build());
        }
        start("first", first(delivery -> true), "in");
        assertJammed();

        start("second", this::second, "jobs");
        time.advance(ofHours(1));

        assertThat(finished).hasSize(jobs + COPIES * 80);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 10})
    void retriesThatFillTheCapCanStillScheduleMessages(int batch) {
        open(Medium.MEMORY, budget(32).withMaxHeldMessages(320));
        AtomicLong timeouts = consume("sink", "timeouts");
        AtomicBoolean outage = new AtomicBoolean(true);
        Message timeout = Message.builder("timeouts").delay(ofSeconds(1)).build();
        for (String name : List.of("a", "b")) {
            mq.consumer(name)
                    .subscribe(name)
                    .ordering(Ordering.NONE)
                    .retry(RETRY.withMaxRetries(1000))
                    .startBatch(
                            batch,
                            deliveries -> deliveries.forEach(delivery -> {
                                if (outage.get()) {
                                    delivery.retryAfter(ofSeconds(30));
                                } else {
                                    delivery.send(timeout);
                                    delivery.send(timeout);
                                }
                            }));
            IntStream.range(0, 320).forEach(i -> send(name, "x"));
            time.advance(ofMinutes(1));
        }
        assertThat(admin().status().held()).isBetween(320L, 324L);

        outage.set(false);
        time.advance(ofHours(1));

        assertThat(timeouts).hasValue(4 * 320);
    }

    @Test
    void aHandlersTimersPastTheByteCapLeaveOtherGroupsTheirRetries() {
        openStore(5_000_000);
        start(
                "first",
                delivery -> delivery.send(
                        Message.builder("later").body(BODY).delay(ofDays(30)).build()),
                "in");
        IntStream.range(0, 1500).forEach(i -> send("in", "x"));
        time.advance(ofMinutes(1));
        assertThat(admin().status().scheduled()).isEqualTo(1500);

        start("second", delivery -> delivery.retryAfter(ofHours(1)), "jobs");
        IntStream.range(0, 20).forEach(i -> send("jobs", "x"));
        time.advance(ofMinutes(1));

        assertThat(admin().lag("second").retrying()).isEqualTo(20);
    }

    @Test
    void firstHoldsOfManyGroupsStopAtAQuarterOfTheBudgetAndGoOnAsOthersEnd() {
        open(Medium.MEMORY, budget(8));
        for (int i = 0; i < 10; i++) {
            mq.consumer("g" + i)
                    .subscribe("in")
                    .retry(RetryPolicy.none())
                    .start(delivery -> delivery.deadLetter("malformed"));
        }
        mq.producer().send(Message.builder("in").body(new byte[(int) MIB / 2]).build());
        time.advance(ofMinutes(1));
        assertThat(admin().status().held()).isEqualTo(4);

        long discarded = 0;
        for (int round = 0; round < 3; round++) {
            discarded += admin().groups().stream()
                    .mapToLong(group -> admin().discardAll(group.name()))
                    .sum();
            time.advance(ofMinutes(1));
        }

        assertThat(discarded).isEqualTo(10);
    }
}
