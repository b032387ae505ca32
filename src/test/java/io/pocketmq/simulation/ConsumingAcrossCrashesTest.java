package io.pocketmq.simulation;

import static io.pocketmq.simulation.Fixtures.QUEUE;
import static io.pocketmq.simulation.Fixtures.append;
import static io.pocketmq.simulation.Fixtures.config;
import static io.pocketmq.simulation.Fixtures.numberOf;
import static io.pocketmq.simulation.Fixtures.numbered;
import static io.pocketmq.simulation.Fixtures.numbers;
import static io.pocketmq.simulation.Fixtures.range;
import static io.pocketmq.simulation.Fixtures.stored;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.simulation.Drive.Fault;
import io.pocketmq.store.Durability;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class ConsumingAcrossCrashesTest {
    enum Stop {
        CLOSE,
        KILL,
        POWER_CUT
    }

    @Test
    void aGroupWhoseCommitWasLostWithItsMessagesGetsEverythingSentAfterwards() {
        SimulatedHost host =
                new SimulatedHost(new Drive(1), config(Durability.ASYNC).withSegmentBytes(1 << 20));
        Engine engine = host.open();
        append(engine, 0, 90);
        engine.offsets().commit("billing", QUEUE, 90);
        engine.store().flush();
        append(engine, 90, 100);
        engine.offsets().commit("billing", QUEUE, 100);
        host.powerCut(PowerCutDamage.DROP_ALL);

        assertThat(numbers(host.open())).isEqualTo(range(0, 90));
        append(host.engine, 1000, 1020);
        host.close();

        List<Integer> received = new ArrayList<>();
        host.open()
                .consumer("billing")
                .subscribe(QUEUE.topic())
                .start(delivery -> received.add(numberOf(delivery.message())));
        host.runner.runUntilIdle();
        assertThat(received).isEqualTo(range(1000, 1020));
    }

    @ParameterizedTest
    @EnumSource
    void delayedMessagesThatFallDueAcrossStopsEnterTheirQueueOnceAndNeverEarly(Durability durability) {
        int count = 10_000;
        SimulatedHost host =
                new SimulatedHost(new Drive(2, 4096), config(durability).withSegmentBytes(256 << 10));
        host.open().admin().createTopic(QUEUE.topic(), 1);
        host.engine
                .producer()
                .sendAll(range(0, count).stream()
                        .map(number -> numbered(number)
                                .body(Integer.toString(number))
                                .deliverAt(SimulatedHost.START.plusMillis(dueMillis(number)))
                                .build())
                        .toList());
        host.engine.store().flush();

        for (int round = 0; round < 9; round++) {
            Stop stop = Stop.values()[round % 3];
            if (stop != Stop.CLOSE) {
                host.drive.arm(Fault.CRASH, 20 + 7L * round, step -> true);
            }
            host.call(() -> host.runner.advance(Duration.ofMillis(1500)));
            assertThat(host.disk.isDead()).isEqualTo(stop != Stop.CLOSE);
            stop(host, stop);
            long inQueue = host.open().store().maxOffset(QUEUE);
            assertThat(inQueue + host.engine.admin().status().scheduled()).isEqualTo(count);
        }
        assertThat(host.engine.store().maxOffset(QUEUE)).isBetween(1L, count - 1L);
        host.runner.advance(Duration.ofSeconds(20));

        assertThat(numbers(host.engine).stream().sorted().toList()).isEqualTo(range(0, count));
        assertThat(stored(host.engine))
                .noneMatch(message ->
                        message.storedAt().isBefore(SimulatedHost.START.plusMillis(dueMillis(numberOf(message)))));
        host.verify();
    }

    /** A hundred messages fall due together every 200 ms. */
    private static long dueMillis(int number) {
        return 200L * (1 + number % 100);
    }

    static Stream<Arguments> orderingsAndStops() {
        return Stream.of(Ordering.values())
                .flatMap(ordering -> Stream.of(Stop.values()).map(stop -> Arguments.of(ordering, stop)));
    }

    @ParameterizedTest
    @MethodSource("orderingsAndStops")
    void tenStopsDuringAFailingHandlerLeaveOneLiveCopy(Ordering ordering, Stop stop) {
        int failing = 3;
        SimulatedHost host = new SimulatedHost(new Drive(3), config(Durability.ASYNC));
        append(host.open(), 0, failing + 1);
        host.engine.store().flush();
        List<Integer> finished = new ArrayList<>();

        for (int round = 0; round < 10; round++) {
            int fatalCall = 1 + round % 3;
            List<Integer> failures = new ArrayList<>();
            member(host, ordering).start(delivery -> {
                if (numberOf(delivery.message()) != failing) {
                    finished.add(numberOf(delivery.message()));
                    return;
                }
                failures.add(delivery.attempt());
                if (failures.size() == fatalCall) {
                    Runnable end = stop == Stop.CLOSE ? host.engine::close : host.drive::kill;
                    end.run();
                }
                throw new IOException("The handler failed, as planned");
            });
            host.call(() -> host.runner.advance(Duration.ofSeconds(5)));
            assertThat(failures).hasSizeGreaterThanOrEqualTo(fatalCall);
            stop(host, stop);
            assertThat(host.open().admin().status().held()).isLessThanOrEqualTo(1);
        }
        member(host, ordering).start(delivery -> finished.add(numberOf(delivery.message())));
        host.runner.advance(Duration.ofSeconds(5));

        assertThat(finished).containsAll(range(0, failing));
        assertThat(Collections.frequency(finished, failing)).isOne();
        if (stop == Stop.CLOSE) {
            assertThat(finished).doesNotHaveDuplicates();
        }
        assertThat(host.engine.admin().status().held()).isZero();
        assertThat(host.engine.admin().lag("billing").total()).isZero();
    }

    private static ConsumerBuilder member(SimulatedHost host, Ordering ordering) {
        return host.engine
                .consumer("billing")
                .subscribe(QUEUE.topic())
                .ordering(ordering)
                .retry(RetryPolicy.fixed(Duration.ofMillis(400), 1000));
    }

    private static void stop(SimulatedHost host, Stop stop) {
        switch (stop) {
            case CLOSE -> host.engine.close();
            case KILL -> host.kill();
            case POWER_CUT -> host.powerCut(PowerCutDamage.MIXED);
        }
    }
}
