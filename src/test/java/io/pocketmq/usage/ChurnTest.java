package io.pocketmq.usage;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.admin.GroupLag;
import io.pocketmq.consumer.AllocationStrategy;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.Durability;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Sends keyed sequences to a group on real threads and files while members join and leave, handlers fail, the topic is
 * resized and the store is restarted. The seed fixes the actions and the failures, though not the threads' timing. To try
 * more seeds, set the system property {@code churn.seeds}.
 */
@Timeout(180)
class ChurnTest {
    private static final String TOPIC = "in";
    private static final String GROUP = "workers";
    private static final int KEYS = 24;
    private static final int STEPS = 120;

    @TempDir
    Path directory;

    private final List<String> violations = new CopyOnWriteArrayList<>();
    private final List<PushConsumer> members = new ArrayList<>();
    private final int[] sent = new int[KEYS];
    private final AtomicIntegerArray succeeded = new AtomicIntegerArray(KEYS);
    private final Map<MessageId, Integer> calls = new ConcurrentHashMap<>();

    private Ordering ordering;
    private boolean kills;
    private Random random;
    private Engine engine;

    /** The keys and queues that are in a handler. Each opening has its own, since a killed store's handlers run on. */
    private Set<Object> busy;

    static Stream<Arguments> runs() {
        return IntStream.range(0, Integer.getInteger("churn.seeds", 4))
                .boxed()
                .flatMap(seed -> Stream.of(Ordering.values()).map(ordering -> Arguments.of(ordering, seed)));
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("runs")
    void keysStayInOrderNothingOverlapsOrIsLostAndEachSendIsPublishedOnce(Ordering ordering, int seed) {
        this.ordering = ordering;
        kills = seed % 2 == 1;
        random = new Random(new SplittableRandom(seed).nextLong());
        open();
        try {
            engine.admin().createTopic(TOPIC, 3);
            engine.admin().createTopic("out", 1);
            for (int step = 0; step < STEPS; step++) {
                sendSome();
                act();
            }
            join();
            members.forEach(PushConsumer::resume);
            Fixture.await().untilAsserted(this::assertDrained);

            assertThat(violations).isEmpty();
            assertPublishedOnce();
            assertThat(calls).hasSize(IntStream.of(sent).sum());
            calls.forEach(
                    (id, count) -> assertThat(count).as("successes of %s", id).isBetween(1, kills ? STEPS : 1));
            assertThat(engine.admin().verify().problems()).isEmpty();
        } finally {
            engine.close();
        }
    }

    private void open() {
        engine = OnThreads.openEngine(directory, random.nextInt(5) == 0 ? Durability.SYNC : Durability.ASYNC);
        busy = ConcurrentHashMap.newKeySet();
        members.clear();
        join();
    }

    private void sendSome() {
        for (int i = random.nextInt(40); i > 0; i--) {
            int key = random.nextInt(KEYS);
            if (random.nextInt(5) == 0) {
                engine.producer()
                        .send(Message.builder(TOPIC)
                                .key(Integer.toString(key))
                                .tag("noise")
                                .build());
            }
            // Three failures in a row use up the retries, and make a dead letter.
            int failures = random.nextInt(25) == 0 ? 1 + random.nextInt(4) : 0;
            engine.producer()
                    .send(Message.builder(TOPIC)
                            .key(Integer.toString(key))
                            .tag("wanted")
                            .property("failures", Integer.toString(failures))
                            .body(Integer.toString(sent[key]++))
                            .build());
        }
    }

    private void act() {
        int action = random.nextInt(20);
        if (members.isEmpty() || (action < 5 && members.size() < 5)) {
            join();
            return;
        }
        PushConsumer member = members.get(random.nextInt(members.size()));
        switch (action) {
            case 5, 6, 7, 8 -> {
                members.remove(member);
                member.close();
            }
            case 9, 10 -> engine.admin().resizeTopic(TOPIC, 1 + random.nextInt(8));
            case 11 -> {
                if (kills && random.nextInt(3) > 0) {
                    engine.abandon();
                } else {
                    engine.close();
                }
                open();
            }
            case 12 -> member.pause();
            case 13, 14 -> member.resume();
            case 15 -> member.setConcurrency(1 + random.nextInt(8));
            case 16 -> engine.admin().setRetriesEnabled(GROUP, random.nextBoolean());
            default -> engine.admin().redriveAll(GROUP);
        }
    }

    private void join() {
        List<AllocationStrategy> strategies = List.of(
                AllocationStrategy.sticky(),
                AllocationStrategy.range(),
                AllocationStrategy.roundRobin(),
                AllocationStrategy.consistentHash());
        Set<Object> inHandlers = busy;
        ConsumerBuilder member = engine.consumer(GROUP)
                .subscribe(TOPIC, TagFilter.of("wanted"))
                .ordering(ordering)
                .allocation(strategies.get(random.nextInt(strategies.size())))
                .concurrency(1 + random.nextInt(6))
                .prefetch(1 << random.nextInt(10), 1 << 20)
                .retry(RetryPolicy.fixed(ofMillis(random.nextInt(3)), 2));
        // In queue order, what follows a failure in a batch is handled twice by design, which the checks do not allow.
        if (ordering == Ordering.QUEUE || random.nextBoolean()) {
            members.add(member.start(delivery -> handleAlone(delivery, inHandlers)));
            return;
        }
        members.add(member.startBatch(8, deliveries -> {
            for (Delivery delivery : deliveries) {
                try {
                    handleAlone(delivery, inHandlers);
                } catch (IOException planned) {
                    delivery.retryAfter(Duration.ZERO);
                }
            }
        }));
    }

    private void handleAlone(Delivery delivery, Set<Object> inHandlers) throws IOException {
        StoredMessage message = delivery.message();
        List<Object> exclusive = switch (ordering) {
            case QUEUE -> List.of(message.key(), message.queue());
            case KEY -> List.of(message.key());
            case NONE -> List.of(message.id());
        };
        for (Object resource : exclusive) {
            if (!inHandlers.add(resource)) {
                violations.add("two handlers at once for " + resource + " at " + message);
            }
        }
        try {
            if (message.offset() % 4 == 0) {
                LockSupport.parkNanos(1); // Gives up the core, so that an overlap has its chance.
            }
            handle(delivery);
        } finally {
            exclusive.forEach(inHandlers::remove);
        }
    }

    private void handle(Delivery delivery) throws IOException {
        StoredMessage message = delivery.message();
        int key = Integer.parseInt(message.key());
        int number = Integer.parseInt(message.bodyAsString());
        int expected = succeeded.get(key);
        // After a kill, what was finished but not yet acknowledged comes again.
        if (ordering != Ordering.NONE && (kills ? number > expected : number != expected)) {
            violations.add("key " + key + " got " + number + " instead of " + expected + " at " + message);
        }
        if (publishes(number)) {
            delivery.send(Message.builder("out").content(message).build());
        }
        int failures = Integer.parseInt(message.property("failures"));
        if (calls.compute(message.id(), (id, count) -> (count == null ? -failures : count) + 1) <= 0) {
            throw new IOException("a planned failure");
        }
        succeeded.accumulateAndGet(key, number + 1, Math::max);
    }

    /** The others are acknowledged plainly, which is coalesced and so takes another path. */
    private static boolean publishes(int number) {
        return number % 4 == 0;
    }

    private void assertDrained() {
        engine.admin().redriveAll(GROUP);
        GroupLag lag = engine.admin().lag(GROUP);
        assertThat(lag.total() + engine.admin().status().held())
                .as("%s, with %s", lag, violations)
                .isZero();
    }

    private void assertPublishedOnce() {
        Map<String, List<Integer>> published = new HashMap<>();
        for (StoredMessage message : Fixture.stored(engine.admin(), engine.store(), "out")) {
            published
                    .computeIfAbsent(message.key(), key -> new ArrayList<>())
                    .add(Integer.valueOf(message.bodyAsString()));
        }
        if (ordering == Ordering.NONE) {
            published.values().forEach(Collections::sort);
        }
        for (int key = 0; key < KEYS; key++) {
            assertThat(published.get(Integer.toString(key)))
                    .as("what key %d published", key)
                    .isEqualTo(IntStream.range(0, sent[key])
                            .filter(ChurnTest::publishes)
                            .boxed()
                            .toList());
        }
    }
}
