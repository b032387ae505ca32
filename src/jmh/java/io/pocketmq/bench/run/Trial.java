package io.pocketmq.bench.run;

import io.pocketmq.bench.contender.Kind;
import java.util.Map;
import java.util.TreeMap;

/**
 * One JMH benchmark with its parameters, which gets a JVM to itself.
 *
 * @param benchmark a pattern that matches one benchmark method
 * @param count how many operations make a shot
 */
record Trial(String benchmark, int count, Map<String, Object> params, int warmUps, int shots, int heapMiB) {
    /** The name of the figure that JMH itself measures, in nanoseconds an operation. */
    static final String TIME = "time";

    /** One of the figures that a trial gives. */
    record Figure(Trial trial, String name) {}

    static Trial of(Class<?> type, int size, int count) {
        return of(type, "", size, count);
    }

    static Trial of(Class<?> type, String method, int size, int count) {
        return new Trial(type.getName() + "." + method, count, Map.of("size", size), 2, 3, 512);
    }

    Trial with(String param, Object value) {
        Map<String, Object> changed = new TreeMap<>(params);
        changed.put(param, value);
        return new Trial(benchmark, count, changed, warmUps, shots, heapMiB);
    }

    Trial on(Kind kind) {
        return with("kind", kind);
    }

    Trial repeated(int newWarmUps, int newShots) {
        return new Trial(benchmark, count, params, newWarmUps, newShots, heapMiB);
    }

    Trial inHeap(int mebibytes) {
        return new Trial(benchmark, count, params, warmUps, shots, mebibytes);
    }

    Kind kind() {
        return (Kind) params.getOrDefault("kind", Kind.POCKETMQ);
    }

    Figure figure(String name) {
        return new Figure(this, name);
    }

    Figure time() {
        return figure(TIME);
    }

    @Override
    public String toString() {
        return benchmark.replaceAll("^([a-z]+\\.)+|\\.$", "") + " " + params;
    }
}
