package io.pocketmq.bench.contender;

import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;

/** The familiar baseline: an {@link ArrayBlockingQueue} of references, which copies and stores nothing. */
final class HeapQueue implements Contender {
    private final Workload workload;
    private final ArrayBlockingQueue<byte[]> queue;
    private final Poller poller = new Poller();

    HeapQueue(Workload workload, int capacity) {
        this.workload = workload;
        queue = new ArrayBlockingQueue<>(capacity);
    }

    @Override
    public Sender sender() {
        return key -> queue.add(workload.body(key));
    }

    @Override
    public void read(LongConsumer digests) {
        queue.forEach(body -> digests.accept(Digest.of(body)));
    }

    @Override
    public void listen(LongConsumer digests) {
        poller.start(() -> {
            try {
                byte[] body = queue.poll(100, TimeUnit.MILLISECONDS);
                if (body != null) {
                    digests.accept(Digest.of(body));
                }
            } catch (InterruptedException e) {
                throw new IllegalStateException("The listener was interrupted", e);
            }
        });
    }

    @Override
    public void close() {
        poller.stop();
    }
}
