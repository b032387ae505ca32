package io.pocketmq.usage;

import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.admin.GroupInfo;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.message.Message;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Pipelines that start full, with a small budget, quotas and a small held cap, and whose handlers fail now and then. With
 * no dead letter, each must drain by itself and keep its keys in order. {@code -Dpipelines=1000} tries more of them.
 */
class RandomPipelinesTest extends OnVirtualTime {
    private static final Retention A_DAY = Retention.ofAge(ofDays(1));

    private final List<Stage> stages = new ArrayList<>();
    private SplittableRandom random;
    private byte[] body;

    /** One topic and its group. A key's messages are numbered from 0, and each makes {@code copies} in the next stage. */
    private final class Stage {
        final int index = stages.size();
        final String name = "stage" + index;
        final Ordering ordering = pick(Ordering.QUEUE, Ordering.KEY, Ordering.KEY, Ordering.NONE);
        final int copies = pick(1, 1, 2);
        final int failingPercent = pick(0, 2, 10, 100);
        final boolean delays = random.nextInt(3) == 0;
        final boolean getsKeysInOrder = ordering != Ordering.NONE
                && stages.stream().allMatch(before -> before.getsKeysInOrder && !before.delays);
        final Map<String, Integer> expected = new HashMap<>();
        final Map<String, BitSet> handled = new HashMap<>();

        void create() {
            admin().createTopic(name, pick(1, 2, 8));
            mq().consumer(name).subscribe(name).pull().close();
            if (random.nextBoolean()) {
                admin().setRetention(name, A_DAY.withMaxBytes(8 << 20));
            }
        }

        /** Sends a backlog, half of it under one hot key, or as much as fits. */
        void fill(int bytes) {
            for (int i = 0; i < bytes / body.length; i++) {
                String key = name + "-" + (random.nextBoolean() ? 0 : random.nextInt(50));
                try {
                    producer().send(numbered(key, expected.getOrDefault(key, 0)).build());
                } catch (StoreFullException e) {
                    return;
                }
                expected.merge(key, 1, Integer::sum);
            }
        }

        Message.Builder numbered(String key, int number) {
            return Message.builder(name)
                    .key(key)
                    .property("n", Integer.toString(number))
                    .body(body);
        }

        void start() {
            pick(HandlerKind.values())
                    .start(
                            mq().consumer(name)
                                    .subscribe(name)
                                    .ordering(ordering)
                                    .retry(RetryPolicy.fixed(ofMillis(pick(10, 3000)), Integer.MAX_VALUE)),
                            this::handle);
        }

        void handle(Delivery delivery) throws IOException {
            String key = delivery.message().key();
            int number = Integer.parseInt(delivery.message().property("n"));
            BitSet ofKey = handled.computeIfAbsent(key, unused -> new BitSet());
            if (getsKeysInOrder) {
                assertThat(number).as("%s in %s", key, name).isLessThanOrEqualTo(ofKey.nextClearBit(0));
            }
            if (delivery.attempt() == 1 && Math.floorMod(Objects.hash(key, number * 37, index), 100) < failingPercent) {
                throw new IOException("once");
            }
            for (int copy = 0; index + 1 < stages.size() && copy < copies; copy++) {
                Message.Builder next = stages.get(index + 1).numbered(key, number * copies + copy);
                delivery.send((delays ? next.delay(ofSeconds(2)) : next).build());
            }
            ofKey.set(number);
        }
    }

    static LongStream seeds() {
        return LongStream.range(0, Long.getLong("pipelines", 20));
    }

    @SafeVarargs
    private <T> T pick(T... choices) {
        return choices[random.nextInt(choices.length)];
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void aPipelineWithNoDeadLetterDrains(long seed) {
        random = new SplittableRandom(seed);
        body = new byte[pick(20_000, 40_000)];
        Retention retention = A_DAY.withMaxBytes(pick(8L, 16L, 32L) << 20);
        int cap = pick(24, 64, 5_000_000);
        startOver(1, builder -> builder.retention(retention).maxHeldMessages(cap));
        for (int left = pick(2, 3, 4); left > 0; left--) {
            stages.add(new Stage());
        }
        stages.forEach(Stage::create);
        stages.forEach(stage -> stage.fill(stage.index == 0 ? 3 << 20 : pick(0, 9 << 20)));

        for (Stage stage : stages) {
            stage.start();
            test.advance(ofSeconds(pick(0, 10)));
        }
        for (int minutes = 0; minutes < 600 && !isDrained(); minutes++) {
            test.advance(ofSeconds(60));
        }

        assertThat(isDrained())
                .as(() -> admin().groups().stream()
                        .map(GroupInfo::pausedBecause)
                        .toList()
                        .toString())
                .isTrue();
        Map<String, Integer> counts = new HashMap<>();
        for (Stage stage : stages) {
            counts.putAll(stage.expected);
            assertThat(stage.handled).hasSameSizeAs(counts);
            counts.forEach((key, count) ->
                    assertThat(stage.handled.get(key).cardinality()).isEqualTo(count));
            counts.replaceAll((key, count) -> count * stage.copies);
        }
    }

    private boolean isDrained() {
        return admin().status().held() == 0
                && stages.stream().allMatch(stage -> admin().lag(stage.name).total() == 0);
    }
}
