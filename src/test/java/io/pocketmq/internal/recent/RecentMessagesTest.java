package io.pocketmq.internal.recent;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.TestMQ;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.run.FanOut;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class RecentMessagesTest {
    private static final MessageQueue QUEUE = new MessageQueue("orders", 0);
    private static final long LIMIT = 1 << 20;

    private final RecentPool pool = new RecentPool(LIMIT);

    private RecentMessages ring(int groups) {
        FanOut listeners = new FanOut(new VirtualRunner(Instant.EPOCH));
        IntStream.range(0, groups).forEach(i -> listeners.add(() -> {}));
        return new RecentMessages(pool, listeners);
    }

    private static StoredMessage message(long offset, int bodyBytes) {
        Message content = Message.builder("orders").body(new byte[bodyBytes]).build();
        return ApiAccess.stored(1, offset + 100, QUEUE, offset, 0, 0, ApiAccess.payload(content));
    }

    private static void send(RecentMessages ring, long offset, int bodyBytes) {
        if (ring.wants(offset)) {
            ring.add(message(offset, bodyBytes));
        }
    }

    @Test
    void theRingsOfAStoreKeepNoMoreThanTheLimitWhateverIsSent() {
        SplittableRandom random = new SplittableRandom(1);
        List<RecentMessages> rings =
                IntStream.range(0, 20).mapToObj(i -> ring(2)).toList();
        long[] ends = new long[rings.size()];
        long mostKept = 0;
        for (int step = 1; step <= 40_000; step++) {
            int queue = random.nextInt(rings.size());
            send(rings.get(queue), ends[queue]++, random.nextInt(random.nextInt(500) == 0 ? 2 << 20 : 1500));
            if (step % 500 == 0) {
                long kept = 0;
                for (int i = 0; i < rings.size(); i++) {
                    for (long offset = 0; offset < ends[i]; offset++) {
                        for (StoredMessage found : rings.get(i).get(offset, offset + 1, 1)) {
                            assertThat(found.offset()).isEqualTo(offset);
                            kept += found.bodyLength();
                        }
                    }
                }
                assertThat(kept).isLessThanOrEqualTo(pool.used());
                assertThat(pool.used()).isLessThanOrEqualTo(LIMIT);
                mostKept = Math.max(mostKept, kept);
            }
        }
        assertThat(mostKept).isGreaterThan(LIMIT / 4);
    }

    /** A decoded property takes about 140 bytes, and a handler that asks for one leaves them all in the payload. */
    @Test
    void aMessageIsChargedForPropertiesThatAHandlerMayDecode() {
        Message.Builder content = Message.builder("orders");
        IntStream.range(0, 26).forEach(i -> content.property(Character.toString('a' + i), ""));
        RecentMessages ring = ring(1);

        assertThat(ring.wants(0)).isTrue();
        long empty = pool.used();
        ring.add(ApiAccess.stored(1, 100, QUEUE, 0, 0, 0, ApiAccess.payload(content.build())));

        assertThat(pool.used() - empty).isGreaterThan(26 * 140);
    }

    @Test
    void aBlockGoesWhenTheLastGroupHasReadPastIt() {
        RecentMessages ring = ring(2);
        LongStream.range(0, Block.SIZE).forEach(offset -> send(ring, offset, 10));

        ring.read(0, Block.SIZE, List.of());
        assertThat(ring.get(0, Block.SIZE, Long.MAX_VALUE)).hasSize(Block.SIZE);
        ring.read(0, Block.SIZE, List.of());

        assertThat(ring.get(0, Block.SIZE, Long.MAX_VALUE)).isEmpty();
        assertThat(pool.used()).isZero();
    }

    @Test
    void nothingIsKeptForGroupsThatAreFarBehindUntilOneOfThemReadsIt() {
        RecentMessages ring = ring(2);
        long first = 100L * Block.SIZE;
        send(ring, first, 10);
        assertThat(pool.used()).isZero();

        List<StoredMessage> block = LongStream.range(first, first + Block.SIZE)
                .mapToObj(offset -> message(offset, 10))
                .toList();
        ring.read(first, first + Block.SIZE, block);

        assertThat(ring.get(first + 5, first + 8, Long.MAX_VALUE)).isEqualTo(block.subList(5, 8));
    }

    @ParameterizedTest
    @EnumSource(Ordering.class)
    void groupsGetWhatTheLogHoldsWhetherOrNotItWasKept(Ordering ordering) {
        SplittableRandom random = new SplittableRandom(2);
        try (TestMQ test = TestMQ.create()) {
            test.mq().admin().createTopic("orders", 1);
            List<StoredMessage> single = new ArrayList<>();
            List<StoredMessage> batched = new ArrayList<>();
            test.mq()
                    .consumer("single")
                    .subscribe("orders")
                    .ordering(ordering)
                    .concurrency(1)
                    .start(delivery -> single.add(delivery.message()));
            test.mq()
                    .consumer("batched")
                    .subscribe("orders")
                    .startBatch(7, batch -> batch.forEach(one -> batched.add(one.message())));
            List<Message> sent = new ArrayList<>();
            for (int i = 0; i < 3000; i++) {
                // A message with an id takes another path into the log, and leaves a gap in the ring.
                Message.Builder message = Message.builder("orders").key("k").body("body " + i);
                sent.add(message.deduplicationId(random.nextInt(200) == 0 ? "id " + i : null)
                        .build());
                test.mq().producer().send(sent.get(i));
                if (random.nextInt(i < 1500 ? 5 : 400) == 0) {
                    test.advance(Duration.ofMillis(1));
                }
            }
            test.runUntilIdle();

            List<StoredMessage> logged =
                    test.mq().store().read(QUEUE, 0, 3000, TagFilter.all()).messages();
            for (List<StoredMessage> got : List.of(single, batched)) {
                assertThat(got.stream().map(RecentMessagesTest::describe))
                        .containsExactlyElementsOf(logged.stream()
                                .map(RecentMessagesTest::describe)
                                .toList());
                assertThat(IntStream.range(0, 3000)
                                .filter(i -> ApiAccess.payload(got.get(i)).array()
                                        == ApiAccess.payload(sent.get(i)).array())
                                .count())
                        .isBetween(500L, 2999L);
            }
        }
    }

    private static List<Object> describe(StoredMessage message) {
        return List.of(
                message.id(),
                message.queue(),
                message.offset(),
                message.storedAt(),
                ApiAccess.position(message),
                ApiAccess.hops(message),
                ApiAccess.payload(message));
    }
}
