package io.pocketmq.bench.contender;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.SubmissionPublisher;
import java.util.function.LongConsumer;

/** The JDK's publish and subscribe, which passes references and stores nothing. */
final class FlowPublisher implements Contender {
    /** Far more than the default of 256, so that the sender seldom blocks. */
    private static final int BUFFER = 1 << 16;

    private final Workload workload;

    /** On two cores the default executor would start a thread for every task. */
    private final ExecutorService threads = Executors.newCachedThreadPool();

    private final SubmissionPublisher<byte[]> publisher = new SubmissionPublisher<>(threads, BUFFER);
    private final List<CompletableFuture<Void>> subscribers = new ArrayList<>();

    FlowPublisher(Workload workload) {
        this.workload = workload;
    }

    @Override
    public Sender sender() {
        return key -> {
            publisher.submit(workload.body(key));
            return publisher;
        };
    }

    @Override
    public void listen(LongConsumer digests) {
        subscribers.add(publisher.consume(body -> digests.accept(Digest.of(body))));
    }

    @Override
    public void close() {
        publisher.close();
        subscribers.forEach(CompletableFuture::join);
        threads.shutdown();
    }
}
