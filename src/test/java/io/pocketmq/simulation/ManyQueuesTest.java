package io.pocketmq.simulation;

import static io.pocketmq.simulation.Fixtures.config;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.simulation.Drive.Fault;
import io.pocketmq.simulation.DriveOperation.Kind;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import io.pocketmq.store.Durability;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Writes to more queues than keep an index file mapped, so that the others' entries wait on the heap. */
class ManyQueuesTest {
    /** With segments of this size, 32 files stay mapped. */
    private static final int SEGMENT_BYTES = 32 << 10;

    private static final int QUEUES = 40;
    private static final String TOPIC = "wide";
    private static final MessageQueue LAST = new MessageQueue(TOPIC, QUEUES - 1);

    private static SimulatedHost open(long seed) {
        SimulatedHost host =
                new SimulatedHost(new Drive(seed), config(Durability.ASYNC).withSegmentBytes(SEGMENT_BYTES));
        host.open().admin().createTopic(TOPIC, QUEUES);
        appendToEach(host.engine);
        return host;
    }

    /** Appends a message whose body is its offset. */
    private static void append(Engine engine, MessageQueue queue) {
        String body = Long.toString(engine.store().maxOffset(queue));
        engine.store().append(queue, Message.builder(TOPIC).body(body).build());
    }

    private static void appendToEach(Engine engine) {
        for (int id = 0; id < QUEUES; id++) {
            append(engine, new MessageQueue(TOPIC, id));
        }
    }

    private static void assertEachHolds(Engine engine, long atLeast) {
        for (int id = 0; id < QUEUES; id++) {
            MessageQueue queue = new MessageQueue(TOPIC, id);
            long end = engine.store().maxOffset(queue);
            assertThat(end).isGreaterThanOrEqualTo(atLeast);
            assertThat(engine.store().read(queue, 0, 100_000, TagFilter.all()).messages())
                    .map(StoredMessage::bodyAsString)
                    .isEqualTo(LongStream.range(0, end).mapToObj(Long::toString).toList());
        }
    }

    @Test
    void sendsToEveryQueueInTurnMapNoIndexFileAgain() {
        SimulatedHost host = open(1);
        List<Kind> steps = new ArrayList<>();
        host.drive.watch(step -> {
            if (step.name().startsWith("index") && step.kind() != Kind.PUT) {
                steps.add(step.kind());
            }
        });

        for (int round = 0; round < 40; round++) {
            appendToEach(host.engine);
        }

        assertThat(steps).doesNotContain(Kind.MAP);
        assertThat(Collections.frequency(steps, Kind.WRITE)).isEqualTo(QUEUES - 32);
        host.verify();
        assertEachHolds(host.engine, 41);
    }

    @Test
    void oneBatchMayAddFarMoreToAQueueThanItsBufferHolds() {
        SimulatedHost host = open(1);
        List<Message> batch =
                Collections.nCopies(500, Message.builder("late").key("one").build());

        host.engine.producer().sendAll(batch);
        host.engine.producer().sendAll(batch);

        host.verify();
        assertThat(host.close()).isTrue();
        assertThat(host.open().admin().recovery().notes()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"IO_ERROR", "NO_SPACE"})
    void aSendThatCannotWriteTheWaitingEntriesIsRefusedAndLosesNone(Fault fault) {
        SimulatedHost host = open(1);
        for (int i = 1; i < 32; i++) {
            append(host.engine, LAST);
        }
        host.drive.arm(fault, 0, step -> step.is(Kind.WRITE, "index"));
        // A send that finds no space on the direct path tries once more as a staged batch.
        host.drive.alsoFail(fault == Fault.NO_SPACE ? 1 : 0);

        assertThat(host.call(() -> append(host.engine, LAST))).isEqualTo(Outcome.REFUSED);

        append(host.engine, LAST);
        assertThat(host.engine.store().maxOffset(LAST)).isEqualTo(33);
        host.verify();
        assertEachHolds(host.engine, 1);
    }

    @ParameterizedTest
    @EnumSource
    void crashesWhileEntriesWaitOrAreWrittenLoseNothingThatWasForced(PowerCutDamage damage) {
        int seed = List.of(PowerCutDamage.values()).indexOf(damage);
        SimulatedHost host = open(seed);
        SplittableRandom random = new SplittableRandom(seed);
        int forced = 0;
        for (int crash = 0; crash < 6; crash++) {
            Kind kind = crash % 2 == 0 ? Kind.WRITE : Kind.FORCE;
            host.drive.arm(Fault.CRASH, random.nextInt(2 * QUEUES), step -> step.is(kind, "index"));
            while (Outcome.ACKNOWLEDGED
                    == host.call(() -> {
                        appendToEach(host.engine);
                        host.engine.store().flush();
                        host.runner.runUntilIdle();
                    })) {
                forced++;
            }
            host.powerCut(damage);

            assertThat(host.open().admin().recovery().notes()).noneMatch(note -> note.contains("indexes were damaged"));
            assertEachHolds(host.engine, forced);
        }
    }
}
