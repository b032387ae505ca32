package io.pocketmq.internal.remote;

import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/** Describes this process. */
public final class LocalHost implements Host {
    @Override
    public long pid() {
        return ProcessHandle.current().pid();
    }

    @Override
    public String version() {
        return Objects.requireNonNullElse(LocalHost.class.getPackage().getImplementationVersion(), "unreleased");
    }

    @Override
    public Optional<Instant> startedAt() {
        return ProcessHandle.current().info().startInstant();
    }

    @Override
    public SortedMap<String, List<String>> stacks() {
        SortedMap<String, List<String>> stacks = new TreeMap<>();
        Thread.getAllStackTraces().forEach((thread, frames) -> {
            String name = thread.getName();
            for (int n = 2; stacks.containsKey(name); n++) {
                name = thread.getName() + " (" + n + ")";
            }
            stacks.put(name, Arrays.stream(frames).map(String::valueOf).toList());
        });
        return stacks;
    }
}
