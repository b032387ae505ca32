package io.pocketmq.bench;

import io.pocketmq.TestMQ;
import io.pocketmq.bench.contender.Digest;
import io.pocketmq.bench.contender.Tally;
import io.pocketmq.bench.contender.Workload;
import org.openjdk.jmh.annotations.Benchmark;

/** What a unit test pays for a broker of its own, beside what it would pay for one thread. */
public class TestKitBenchmark extends Shot {
    @Benchmark
    public void createSendDeliverClose() {
        Workload workload = new Workload(size, 1, 1);
        Tally arrived = new Tally();
        for (int i = 0; i < count; i++) {
            try (TestMQ test = TestMQ.create()) {
                test.mq()
                        .consumer("billing")
                        .subscribe(Workload.TOPIC)
                        .start(delivery ->
                                arrived.accept(Digest.of(delivery.message().body())));
                test.mq().producer().send(workload.message(0).build());
                test.runUntilIdle();
            }
        }
        arrived.mustEqual(workload.sent(count));
    }

    @Benchmark
    public void startAndJoinThread() throws InterruptedException {
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> {});
            thread.start();
            thread.join();
        }
    }
}
