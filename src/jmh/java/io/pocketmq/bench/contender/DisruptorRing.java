package io.pocketmq.bench.contender;

import com.lmax.disruptor.RingBuffer;
import com.lmax.disruptor.YieldingWaitStrategy;
import com.lmax.disruptor.dsl.Disruptor;
import com.lmax.disruptor.dsl.ProducerType;
import com.lmax.disruptor.util.DaemonThreadFactory;
import java.util.function.LongConsumer;

/** The LMAX Disruptor, which passes references and stores nothing. Like the others, it allows any thread to send. */
final class DisruptorRing implements Contender {
    private static final int SLOTS = 1 << 16;

    private static final class Slot {
        byte[] body;
    }

    private final Workload workload;
    private final Disruptor<Slot> disruptor = new Disruptor<>(
            Slot::new, SLOTS, DaemonThreadFactory.INSTANCE, ProducerType.MULTI, new YieldingWaitStrategy());

    DisruptorRing(Workload workload) {
        this.workload = workload;
    }

    /** Starts the ring, after which no subscriber can be added. */
    @Override
    public Sender sender() {
        RingBuffer<Slot> ring = disruptor.hasStarted() ? disruptor.getRingBuffer() : disruptor.start();
        return key -> {
            long sequence = ring.next();
            ring.get(sequence).body = workload.body(key);
            ring.publish(sequence);
            return ring;
        };
    }

    @Override
    public void listen(LongConsumer digests) {
        disruptor.handleEventsWith((slot, sequence, endsBatch) -> digests.accept(Digest.of(slot.body)));
    }

    @Override
    public void close() {
        disruptor.shutdown();
    }
}
