package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.Receiver;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.StorageException;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.MappedDisk;
import io.pocketmq.internal.disk.Mapping;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.remote.AdminServer;
import io.pocketmq.internal.remote.Controls;
import io.pocketmq.internal.run.ThreadRunner;
import io.pocketmq.internal.run.Threads;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.platform.NeedsUnixSockets;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class DoctorAndTopTest extends StoreFixture {
    @Test
    void doctorNamesAGroupWithNoMembersAndWhatPinsTheDisk() {
        try (PocketMQ mq = builder().segmentBytes(4096).open()) {
            mq.admin().createTopic("orders", 1);
            mq.offsets().commit("forgotten", QUEUE_0, 0);
            for (int i = 0; i < 12; i++) {
                mq.producer().send(order("k", "x".repeat(2000)));
            }
        }
        now = now.plus(Duration.ofDays(4));

        assertThat(run("doctor").prose())
                .contains(
                        "The store is stopped",
                        "forgotten is 12 messages behind; the oldest has waited",
                        "It has no members",
                        "deleteSubGroup -g forgotten");
        assertThat(run("doctor --json").json("pinnedBy")).contains("forgotten");
    }

    @Test
    void doctorSaysWhatHoldsTheSpaceOnlyOnceThatMatters() {
        try (PocketMQ mq = builder().open()) {
            mq.admin().createTopic("orders", 1);
            mq.offsets().commit("slow", QUEUE_0, 0);
            for (int i = 0; i < 100; i++) {
                mq.producer().send(order("k", "x".repeat(100_000)));
            }
        }
        assertThat(run("doctor").prose()).contains("It takes").doesNotContain("Topic orders holds");

        run("updateBrokerConfig -k maxBytes -v 18MiB").ok();

        assertThat(run("doctor").prose()).contains("The store is healthy", "Topic orders holds 100 messages");
    }

    @Test
    void doctorDoesNotClaimThatThereAreNoMembersWhenItCannotSeeThem() {
        seed();
        try (PocketMQ mq = builder().open()) {
            mq.consumer("billing").subscribe("orders").pull();
            assertThat(run("doctor").prose()).contains("adminSocket()").doesNotContain("It has no members");
        }
    }

    @Test
    void doctorNamesAStuckHandlerAndWhereItIs() {
        CountDownLatch release = new CountDownLatch(1);
        try (PocketMQ mq = host()) {
            mq.store().append(QUEUE_1, order("k", "x"));
            mq.consumer("billing")
                    .name("one")
                    .subscribe("orders")
                    .stuckAfter(Duration.ofMillis(1))
                    .start(delivery -> release.await());
            try {
                await().atMost(PATIENCE)
                        .untilAsserted(() -> assertThat(run("doctor -g billing").prose())
                                .contains(
                                        "A handler of one has been stuck on orders/1@0",
                                        "It is in io.pocketmq.internal.cli.DoctorAndTopTest.",
                                        "abandon -g billing -t orders -q 1 -o 0",
                                        "consumerStatus -g billing -s"));
            } finally {
                release.countDown();
            }
            await().atMost(PATIENCE)
                    .untilAsserted(() -> assertThat(run("doctor").prose()).contains("billing is up to date."));
        }
    }

    @ParameterizedTest
    @CsvSource({"QUEUE, holds up the rest of orders/0", "KEY, Later messages with its key wait"})
    void doctorNamesAFailingKeyAndItsAdviceGetsTheRestFlowing(Ordering ordering, String effect) {
        try (PocketMQ mq = host()) {
            mq.store().append(QUEUE_0, order("order-17", "x"));
            mq.consumer("billing")
                    .subscribe("orders")
                    .ordering(ordering)
                    .retry(RetryPolicy.fixed(Duration.ofHours(1), 9))
                    .start(delivery -> {
                        throw new IllegalStateException("card declined");
                    });
            await().atMost(PATIENCE)
                    .untilAsserted(() -> assertThat(run("doctor").prose())
                            .contains(
                                    "The key \"order-17\" at orders/0@0 has failed 1 time",
                                    "card declined",
                                    effect,
                                    "deadLetter -g billing -t orders -q 0 -o 0"));

            run("deadLetter -g billing -t orders -q 0 -o 0").ok();
            assertThat(mq.admin().deadLetters("billing", 9))
                    .singleElement()
                    .matches(letter -> letter.cause().contains("card declined"));
        }
    }

    @Test
    @NeedsUnixSockets
    void doctorPointsToNoStackForAStageOrALease() {
        try (PocketMQ mq = builder().adminSocket().closeTimeout(Duration.ZERO).open()) {
            mq.store().append(QUEUE_1, order("k", "x"));
            mq.consumer("billing")
                    .subscribe("orders")
                    .stuckAfter(Duration.ofMillis(1))
                    .startAsync(delivery -> new CompletableFuture<>());
            Receiver packer = mq.consumer("packers")
                    .name("one")
                    .subscribe("orders")
                    .stuckAfter(Duration.ofMillis(1))
                    .receiver();
            assertThat(packer.receive(1, PATIENCE, Duration.ofHours(1))).hasSize(1);

            await().atMost(PATIENCE)
                    .untilAsserted(() -> assertThat(run("doctor").prose())
                            .contains(
                                    "its stage has not completed",
                                    "The receiver one has held a lease on orders/1@0",
                                    "abandon -g packers -t orders -q 1 -o 0")
                            .doesNotContain("stack", "consumerStatus", "on thread"));
        }
    }

    @ParameterizedTest
    @EnumSource
    void doctorAdvisesOrderingByKeyOnlyToAGroupThatOrdersByQueue(Ordering ordering) {
        seed();
        try (PocketMQ mq = host()) {
            List<Receiver> receivers = Stream.of("a", "b", "c")
                    .map(name -> mq.consumer("packers")
                            .name(name)
                            .subscribe("orders")
                            .ordering(ordering)
                            .receiver())
                    .toList();
            duringPause = () -> {
                assertThat(receivers
                                .get(0)
                                .receive(1, PATIENCE, PATIENCE)
                                .get(0)
                                .ack())
                        .isTrue();
                for (int i = 0; i < 200; i++) {
                    mq.store().append(new MessageQueue("orders", i % 2), order("k" + i, "x"));
                }
            };

            String advice = run("doctor -g packers").prose();

            assertThat(advice).contains("it is too slow");
            assertThat(advice.contains("Ordering.KEY")).isEqualTo(ordering == Ordering.QUEUE);
        }
    }

    @Test
    @NeedsUnixSockets
    void doctorSaysThatAGroupOfAFailedStoreNeedsItOpenedAgain() {
        AtomicBoolean failing = new AtomicBoolean();
        Disk disk = failingForces(Disk.class, MappedDisk.openForWriting(dir), failing);
        Engine engine = Engine.open(disk, StoreConfig.DEFAULTS.withSegmentBytes(1 << 20), ThreadRunner.onSystemClock());
        try {
            engine.producer().send(order("k", "x"));
            engine.consumer("billing").subscribe("orders").pull();
            failing.set(true);
            assertThatThrownBy(() -> {
                        engine.producer().send(order("k", "x"));
                        engine.store().flush();
                    })
                    .isInstanceOf(OutcomeUnknownException.class);
            failing.set(false);
            AdminServer server = AdminServer.start(
                    dir,
                    new Controls(engine.admin(), engine.store(), engine.offsets(), engine.producer()),
                    Threads.own());
            try (server) {
                assertThat(run("doctor").prose())
                        .contains("close the store and open it again")
                        .doesNotContain("by itself");
            }
        } finally {
            engine.abandon();
        }
    }

    /** Wraps a disk, and the files and mappings that come from it. */
    private static <T> T failingForces(Class<T> type, T target, AtomicBoolean failing) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (proxy, method, args) -> {
            if (method.getName().equals("force") && failing.get()) {
                throw new StorageException("the disk is on fire");
            }
            try {
                Object result = method.invoke(target, args);
                if (result instanceof Mapping mapping) {
                    return failingForces(Mapping.class, mapping, failing);
                }
                return result instanceof DiskFile file ? failingForces(DiskFile.class, file, failing) : result;
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        }));
    }

    @Test
    void doctorNamesIdleMembers() {
        seed();
        try (PocketMQ mq = host()) {
            Stream.of("a", "b", "c")
                    .forEach(name -> mq.consumer("billing")
                            .name(name)
                            .subscribe("orders")
                            .start(delivery -> {}));
            await().atMost(PATIENCE)
                    .untilAsserted(() -> assertThat(run("doctor").prose())
                            .containsPattern("3 members for 2 queues, so [abc] is idle"));
        }
    }

    @Test
    void doctorComparesTheRatesWhenNothingBlocks() {
        seed();
        try (PocketMQ mq = host()) {
            PullConsumer member = mq.consumer("billing").subscribe("orders").pull();
            assertThat(run("doctor --json").json("groups.0.findings.0.kind")).isEqualTo("stalled");

            duringPause = () -> {
                assertThat(member.poll(1, PATIENCE)).hasSize(1);
                member.commit();
            };
            assertThat(run("doctor").prose()).contains("it handles 1.0 messages, and 0.0 arrive", "Wait about 3s");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void topShowsRatesFromOneViewToTheNext(boolean socket) {
        seed();
        try (PocketMQ mq = socket ? host() : builder().open()) {
            duringPause = () -> {
                mq.producer().sendAll(Collections.nCopies(40, order("k", "x")));
                mq.store().flush();
            };
            List<String> views = run("top -i 2 --times 2 --json").lines();
            Result second = new Result(0, views.get(1), "");
            assertThat(second.json("topics.0.inTps")).isEqualTo("20.0");
            assertThat(second.json("groups.0.lag")).isEqualTo("44");
        }
    }

    @Test
    void topFitsASmallScreenAndPutsTheFurthestBehindFirst() {
        seed();
        try (PocketMQ mq = builder().open()) {
            IntStream.range(0, 30).forEach(i -> mq.offsets().commit("a-group-with-a-very-long-name-" + i, QUEUE_0, 2));
            IntStream.range(0, 30).forEach(i -> mq.admin().createTopic("topic-" + i, 1));
            mq.offsets().commit("worst", QUEUE_0, 0);
            mq.offsets().commit("worst", QUEUE_1, 0);
        }
        assertThat(run("top").ok().out()).doesNotContain("\033").contains("topic-29");

        screen = Optional.of(new Terminal.Size(24, 80));
        List<String> lines = run("top --times 1")
                .ok()
                .out()
                .replaceAll("\033\\[[HKJ]", "")
                .lines()
                .toList();

        assertThat(lines)
                .hasSizeLessThan(24)
                .allMatch(line -> line.length() < 80)
                .last()
                .asString()
                .matches("and \\d+ more");
        assertThat(lines.stream()
                        .dropWhile(line -> !line.startsWith("GROUP"))
                        .limit(2)
                        .toList())
                .satisfiesExactly(
                        heading -> assertThat(heading).endsWith("STUCK"),
                        row -> assertThat(row)
                                .startsWith("worst")
                                .contains("█████")
                                .doesNotContain("·"));
    }

    @Test
    void aSuggestedCommandNamesTheStoreAsDoctorsOwnDid() {
        dir = temp.resolve("my shop");
        seed();
        String command = "groups.0.findings.0.commands.1";
        assertThat(run("doctor --json").json(command))
                .isEqualTo("mqadmin deleteSubGroup -g billing --dry-run -D '" + dir + "'");

        environment = Map.of("POCKETMQ_DIR", dir.toString());
        assertThat(bare("doctor", "--json").json(command)).isEqualTo("mqadmin deleteSubGroup -g billing --dry-run");
    }
}
