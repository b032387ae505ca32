package io.pocketmq.bench.contender;

import io.pocketmq.PocketMQ;
import io.pocketmq.store.Durability;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The contenders, each in the configurations that are measured. */
public enum Kind {
    POCKETMQ,
    POCKETMQ_SYNC,
    POCKETMQ_SPINNING,
    POCKETMQ_BATCH,
    POCKETMQ_BUILD,
    POCKETMQ_BUFFER,
    POCKETMQ_IN_PLACE,
    POCKETMQ_MEMORY,
    CHRONICLE,
    CHRONICLE_SPINNING,
    AERON,
    ROCKETMQ,
    ROCKETMQ_SYNC,
    MAPPED_COPY,
    BLOCKING_QUEUE,
    SUBMISSION_PUBLISHER,
    DISRUPTOR;

    /** Opens a store in an empty directory, with room for at least {@code capacity} messages. */
    public Contender open(Path directory, Workload workload, int capacity) throws Exception {
        return switch (this) {
            case CHRONICLE, CHRONICLE_SPINNING -> new Chronicle(directory, workload, this == CHRONICLE_SPINNING);
            case ROCKETMQ, ROCKETMQ_SYNC -> new Rocket(directory, workload, this == ROCKETMQ_SYNC);
            case MAPPED_COPY -> new MappedCopy(directory, workload, capacity);
            case BLOCKING_QUEUE -> new HeapQueue(workload, capacity);
            case AERON -> new AeronRecording(directory, workload);
            case SUBMISSION_PUBLISHER -> new FlowPublisher(workload);
            case DISRUPTOR -> new DisruptorRing(workload);
            case POCKETMQ_MEMORY -> new Pocket(PocketMQ.inMemory(), workload, this);
            default ->
                new Pocket(
                        PocketMQ.builder()
                                .directory(directory)
                                .durability(this == POCKETMQ_SYNC ? Durability.SYNC : Durability.ASYNC)
                                .open(),
                        workload,
                        this);
        };
    }

    /** Returns this contender's part of a class path. Aeron's jar has its own Agrona, which must not meet ours. */
    public String classPath(String all) {
        return Stream.of(all.split(File.pathSeparator, -1))
                .filter(entry -> this != AERON || !new File(entry).getName().startsWith("agrona-"))
                .collect(Collectors.joining(File.pathSeparator));
    }

    /** Returns the JVM flags that this contender needs. No other is given them. */
    public List<String> jvmFlags() {
        if (this == ROCKETMQ || this == ROCKETMQ_SYNC) {
            // Its shutdown leaves an idle thread, for which JMH would wait half a minute.
            return List.of("-Djmh.shutdownTimeout=0", "-Djmh.shutdownTimeout.step=0");
        }
        if (this == AERON) {
            return List.of(
                    "-Dagrona.disable.bounds.checks=true",
                    "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
                    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
                    "--add-opens=java.base/java.util.zip=ALL-UNNAMED");
        }
        return this != CHRONICLE && this != CHRONICLE_SPINNING
                ? List.of()
                : List.of(
                        "-Dchronicle.analytics.disable=true",
                        "-Dchronicle.announcer.disable=true",
                        "--add-opens=java.base/java.lang=ALL-UNNAMED",
                        "--add-opens=java.base/java.lang.reflect=ALL-UNNAMED",
                        "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
                        "--add-exports=java.base/jdk.internal.ref=ALL-UNNAMED");
    }
}
