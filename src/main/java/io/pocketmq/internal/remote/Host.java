package io.pocketmq.internal.remote;

import java.time.Duration;
import java.util.List;
import java.util.SortedMap;

/** The process that serves a store. */
public interface Host {
    long pid();

    /** Returns the version of PocketMQ that it runs. */
    String version();

    Duration uptime();

    /** Returns the stack of each of its threads, by thread name, innermost frame first. */
    SortedMap<String, List<String>> stacks();
}
