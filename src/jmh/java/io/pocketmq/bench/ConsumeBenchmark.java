package io.pocketmq.bench;

import io.pocketmq.PocketMQ;
import io.pocketmq.bench.contender.Await;
import io.pocketmq.bench.contender.Contender;
import io.pocketmq.bench.contender.Digest;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Pocket;
import io.pocketmq.bench.contender.Tally;
import io.pocketmq.bench.contender.Workload;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.atomic.LongAdder;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** End to end: from the first send until a push consumer has handled and committed the last message. */
public class ConsumeBenchmark extends Shot {
    private static final String GROUP = "billing";
    private static final int PRIMED = 64;

    @Param("QUEUE")
    public Ordering ordering;

    @Param("8")
    public int queues;

    @Param("4")
    public int workers;

    /** How long the handler blocks. */
    @Param("0")
    public int blockMillis;

    /** Whether the messages are stored and forced beforehand, so that the shot only starts the consumer and drains them. */
    @Param("false")
    public boolean backlog;

    private final LongAdder handled = new LongAdder();
    private final LongAdder digests = new LongAdder();
    /** Plain memory: an ordered consumer hands a key from one handler call to the next. */
    private final long[] lastOffsetOfKey = new long[Workload.KEYS];

    private volatile boolean outOfOrder;
    private Workload workload;
    private Path directory;
    private PocketMQ mq;
    private Contender.Sender sender;
    private PushConsumer consumer;

    @Setup(Level.Iteration)
    public void open() throws IOException {
        openStore();
        if (backlog) {
            workload.send(sender, PRIMED);
            workload.send(sender, count);
            mq.store().flush();
        } else {
            startConsumer();
            workload.send(sender, PRIMED);
            Await.until("the consumer to start", () -> handled.sum() >= PRIMED);
        }
    }

    private void openStore() throws IOException {
        handled.reset();
        digests.reset();
        Arrays.fill(lastOffsetOfKey, -1);
        workload = new Workload(size, queues);
        directory = BenchFolder.create(count * Workload.footprint(size));
        mq = PocketMQ.open(directory);
        sender = new Pocket(mq, workload, Kind.POCKETMQ).sender();
    }

    private void startConsumer() {
        consumer = mq.consumer(GROUP)
                .subscribe(Workload.TOPIC)
                .ordering(ordering)
                .concurrency(workers)
                .start(this::handle);
    }

    private void handle(Delivery delivery) throws InterruptedException {
        byte[] body = delivery.message().body();
        if (blockMillis > 0) {
            Thread.sleep(blockMillis);
        }
        if (ordering != Ordering.NONE) {
            int key = ByteBuffer.wrap(body).getInt();
            long offset = delivery.message().offset();
            if (offset <= lastOffsetOfKey[key]) {
                outOfOrder = true;
            }
            lastOffsetOfKey[key] = offset;
        }
        digests.add(Digest.of(body));
        handled.increment();
    }

    @Benchmark
    public void consume() {
        if (backlog) {
            startConsumer();
        } else {
            workload.send(sender, count);
        }
        Await.until("every message to be handled", () -> handled.sum() >= (long) PRIMED + count);
        consumer.close();
    }

    @TearDown(Level.Iteration)
    public void check() throws IOException {
        long lag = mq.admin().lag(GROUP).total();
        mq.close();
        BenchFolder.delete(directory);
        new Tally()
                .add(handled.sum(), digests.sum())
                .mustEqual(workload.sent(PRIMED).add(workload.sent(count), 1));
        if (outOfOrder) {
            throw new IllegalStateException("A key's messages were handled out of order");
        }
        if (lag != 0) {
            throw new IllegalStateException(lag + " offsets were not committed");
        }
    }
}
