package io.pocketmq.internal.remote;

import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;

/** The process that serves a store. */
public interface Host {
    long pid();

    /** Returns the version of PocketMQ that it runs. */
    String version();

    /** Returns when the process started, if the system says. */
    Optional<Instant> startedAt();

    /** Returns the stack of each of its threads, by thread name, innermost frame first. */
    SortedMap<String, List<String>> stacks();
}
