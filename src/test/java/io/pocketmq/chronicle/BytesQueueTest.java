package io.pocketmq.chronicle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.sun.management.ThreadMXBean;
import io.pocketmq.PocketMQ;
import io.pocketmq.junit.PocketMQExtension;
import io.pocketmq.message.MessageQueue;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.openhft.chronicle.bytes.Bytes;
import net.openhft.chronicle.bytes.BytesIn;
import net.openhft.chronicle.bytes.BytesMarshallable;
import net.openhft.chronicle.bytes.BytesOut;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(PocketMQExtension.class)
class BytesQueueTest {
    private static final MessageQueue QUEUE = new MessageQueue("ticks", 0);

    static final class Tick implements BytesMarshallable {
        long sequence;
        double price;

        @Override
        public void writeMarshallable(BytesOut<?> out) {
            out.writeLong(sequence).writeDouble(price);
        }

        @Override
        public void readMarshallable(BytesIn<?> in) {
            sequence = in.readLong();
            price = in.readDouble();
        }
    }

    @Test
    void aValueIsReadBackIntoAReusedObjectAndByTheCodec(PocketMQ mq) {
        Tick tick = new Tick();
        tick.price = 1.5;
        Tick reused = new Tick();

        BytesQueue ticks = BytesQueue.of(mq.store(), new MessageQueue("ticks", 0));
        long offset = ticks.append(tick);
        long next = ticks.read(offset, 100, (body, message) -> reused.readMarshallable(body));

        assertThat(next).isEqualTo(1);
        assertThat(reused.price).isEqualTo(1.5);
        byte[] body = mq.admin().findByOffset(QUEUE, 0).orElseThrow().body();
        assertThat(MarshallableCodec.of(Tick::new).decode(body).price).isEqualTo(1.5);
    }

    @Test
    void bodiesOfAnySizeComeBackExactlyFromHeapOrNativeBytes(PocketMQ mq) {
        BytesQueue queue = BytesQueue.of(mq.store(), QUEUE);
        List<byte[]> sent = new ArrayList<>();
        for (Bytes<?> bytes : List.<Bytes<?>>of(Bytes.allocateElasticOnHeap(), Bytes.allocateElasticDirect())) {
            for (int length : new int[] {3, 0, 256, 257, 100_000, 1}) {
                byte[] body = new byte[length];
                new Random(length).nextBytes(body);
                bytes.clear().writeInt(7).write(body).readSkip(4);

                assertThat(queue.appendBytes(bytes)).isEqualTo(sent.size());
                assertThat(bytes.readRemaining()).isEqualTo(length);
                sent.add(body);
            }
            bytes.releaseLast();
        }
        List<byte[]> read = new ArrayList<>();

        queue.read(0, 100, (body, message) -> {
            byte[] copy = new byte[(int) body.readRemaining()];
            body.read(copy);
            read.add(copy);
        });

        assertThat(read).containsExactlyElementsOf(sent);
    }

    @Test
    void aValueThatThrowsLeavesNothingBehind(PocketMQ mq) {
        BytesQueue queue = BytesQueue.of(mq.store(), QUEUE);

        assertThatIllegalStateException()
                .isThrownBy(() -> queue.append(out -> {
                    out.writeLong(1);
                    throw new IllegalStateException("halfway");
                }));

        assertThat(queue.append(out -> out.writeInt(2))).isZero();
        assertThat(mq.admin().findByOffset(QUEUE, 0).orElseThrow().body()).hasSize(4);
    }

    @Test
    void aVisitorMayAppendButNotRead(PocketMQ mq) {
        BytesQueue queue = BytesQueue.of(mq.store(), QUEUE);
        queue.append(out -> out.writeInt(1));

        assertThatIllegalStateException()
                .isThrownBy(() -> queue.read(0, 1, (body, message) -> queue.read(0, 1, (b, m) -> {})))
                .withMessageContaining("use another");
        queue.read(0, 1, (body, message) -> queue.append(out -> out.writeInt(body.readInt() + 1)));

        List<Integer> values = new ArrayList<>();
        queue.read(0, 10, (body, message) -> values.add(body.readInt()));
        assertThat(values).containsExactly(1, 2);
    }

    @Test
    void appendingAndReadingMakeNoGarbagePerMessage(@TempDir Path directory) {
        int messages = 100_000;
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        try (PocketMQ mq = PocketMQ.open(directory)) {
            BytesQueue queue = BytesQueue.of(mq.store(), QUEUE);
            Tick out = new Tick();
            Tick in = new Tick();
            BytesVisitor visitor = (body, message) -> in.readMarshallable(body);
            long allocated = 0;
            for (int round = 0; round < 2; round++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                for (int i = 0; i < messages; i++) {
                    out.sequence++;
                    queue.read(queue.append(out), 1, visitor);
                }
                allocated = threads.getCurrentThreadAllocatedBytes() - before;
            }

            assertThat(in.sequence).isEqualTo(2L * messages);
            // The smallest object is 16 bytes. What is allowed here covers a new index file now and then.
            assertThat(allocated).isLessThan(messages);
        }
    }
}
