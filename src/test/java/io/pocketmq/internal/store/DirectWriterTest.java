package io.pocketmq.internal.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.admin.Permission;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.disk.Disk;
import io.pocketmq.internal.disk.DiskFile;
import io.pocketmq.internal.disk.MemoryDisk;
import io.pocketmq.internal.index.IndexEntries;
import io.pocketmq.internal.log.FileHeader;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.run.VirtualRunner;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.message.Message;
import io.pocketmq.message.SendResult;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DirectWriterTest {
    private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");
    private static final int QUEUES = 3;
    private static final DirectWriter.Router BY_LENGTH = (topic, payload) -> topic.queue(payload.length() % QUEUES);

    /** A store whose background work never runs, so that a recovery has to replay all of its log. */
    private static final class Rig {
        final Disk disk = new MemoryDisk();
        final VirtualRunner runner = new VirtualRunner(START);
        Store store = open();

        Rig() {
            store.update(
                    WriteKind.DEFINE,
                    batch -> Records.topic(batch, 1, "orders", QUEUES, QUEUES, Permission.READ_WRITE));
        }

        Store open() {
            return StoreLifecycle.open(disk, StoreConfig.DEFAULTS.withSegmentBytes(1 << 20), runner, false);
        }

        Topic topic() {
            return store.state().topic("orders");
        }

        SendResult[] writeDirectly(Payload... payloads) {
            if (payloads.length > 1) {
                int bytes = Stream.of(payloads).mapToInt(Payload::length).sum();
                return store.direct().writeAll(topic(), payloads, bytes, BY_LENGTH);
            }
            SendResult result = store.direct().write(topic(), payloads[0], BY_LENGTH);
            return result == null ? null : new SendResult[] {result};
        }

        void stage(Payload... payloads) {
            store.update(WriteKind.SEND, batch -> {
                for (Payload payload : payloads) {
                    store.stage(BY_LENGTH.choose(topic(), payload), 0, 0, payload);
                }
            });
        }

        /** Leaves out each file's header, which names its store. */
        List<String> log() {
            List<String> segments = new ArrayList<>();
            for (Segment segment : store.log().segments()) {
                try (DiskFile file = disk.open(segment.name())) {
                    byte[] bytes = new byte[(int) file.length() - FileHeader.BYTES];
                    file.read(FileHeader.BYTES, bytes, 0, bytes.length);
                    segments.add(HexFormat.of().formatHex(bytes));
                }
            }
            return segments;
        }

        List<String> state() {
            List<String> facts = new ArrayList<>(List.of("time " + store.locked(store.state()::lastTime)));
            IndexEntries entry = new IndexEntries(1);
            for (int id = 0; id < QUEUES; id++) {
                QueueState queue = topic().queue(id);
                facts.add(queue.name + " ends at " + store.locked(queue::end) + ", visibly at " + queue.visibleEnd());
                for (long offset = 0; offset < queue.visibleEnd(); offset++) {
                    queue.index.read(offset, 1, entry);
                    facts.add(
                            entry.isValid(0) + " " + entry.position(0) + " " + entry.size(0) + " " + entry.tagHash(0));
                }
            }
            return facts;
        }
    }

    private static Payload payload(SplittableRandom random) {
        byte[] body = new byte[random.nextInt(random.nextBoolean() ? 20 : 3000)];
        random.nextBytes(body);
        Message.Builder message = Message.builder("orders")
                .key(Arrays.asList(null, "", "order-7", "Größe").get(random.nextInt(4)))
                .tag(Arrays.asList(null, "paid", "已付").get(random.nextInt(3)))
                .body(body);
        return ApiAccess.payload((random.nextBoolean() ? message.property("region", "eu") : message).build());
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void itsBytesAndStateAreThoseOfAStagedBatchAndOfRecovery(long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        Rig direct = new Rig();
        Rig staged = new Rig();
        int taken = 0;
        Instant time = START;
        for (int send = 0; send < 1000; send++) {
            time = time.plusMillis(random.nextInt(-3, 5));
            direct.runner.setWallClock(time);
            staged.runner.setWallClock(time);
            Payload[] payloads = new Payload[random.nextBoolean() ? 1 : random.nextInt(2, 9)];
            Arrays.setAll(payloads, i -> payload(random));

            staged.stage(payloads);
            SendResult[] results = direct.writeDirectly(payloads);
            if (results == null) {
                direct.stage(payloads);
                continue;
            }
            taken++;
            for (int i = 0; i < results.length; i++) {
                QueueState queue = direct.topic().queue(results[i].queue().id());
                long offset = results[i].offset();
                var stored = direct.store
                        .reader()
                        .read(queue, offset, offset + 1, TagFilter.all(), 1, 1)
                        .messages()
                        .get(0);
                assertThat(stored.id()).isEqualTo(results[i].id());
                assertThat(ApiAccess.payload(stored)).isEqualTo(payloads[i]);
            }
        }

        assertThat(taken).isGreaterThan(900);
        assertThat(direct.log()).hasSizeGreaterThan(1).isEqualTo(staged.log());
        List<String> live = direct.state();
        assertThat(live).isEqualTo(staged.state());

        StoreLifecycle.abandon(direct.store);
        direct.disk.list("index").forEach(name -> direct.disk.delete("index/" + name));
        direct.store = direct.open();
        assertThat(direct.store.recovery().replayedBytes()).isGreaterThan(1 << 20);
        assertThat(direct.state()).isEqualTo(live);
    }

    @Test
    void aBatchThatIsDeclinedHalfWayLeavesNothing() {
        Rig rig = new Rig();
        Payload payload = ApiAccess.payload(Message.builder("orders").build());
        rig.stage(payload);
        List<String> log = rig.log();
        List<String> state = rig.state();
        int[] asked = {0};

        SendResult[] results = rig.store
                .direct()
                .writeAll(
                        rig.topic(),
                        new Payload[] {payload, payload, payload},
                        3 * payload.length(),
                        (topic, one) -> ++asked[0] < 3 ? BY_LENGTH.choose(topic, one) : null);

        assertThat(results).isNull();
        assertThat(asked[0]).isEqualTo(3);
        assertThat(rig.log()).isEqualTo(log);
        assertThat(rig.state()).isEqualTo(state);
        assertThat(rig.writeDirectly(payload, payload))
                .extracting(SendResult::offset)
                .containsExactly(1L, 2L);
    }
}
