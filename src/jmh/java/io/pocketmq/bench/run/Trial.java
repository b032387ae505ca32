package io.pocketmq.bench.run;

import io.pocketmq.bench.TurnTaker;
import io.pocketmq.bench.contender.Kind;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/**
 * One JMH benchmark with its parameters, which gets a JVM to itself.
 *
 * @param benchmark a pattern that matches one benchmark method
 * @param count how many operations make a shot
 * @param earlier whether it runs on the earlier commit, in place of the working tree
 */
record Trial(
        String benchmark, int count, Map<String, Object> params, int warmUps, int shots, int heapMiB, boolean earlier) {
    /** One of the figures that a trial gives. */
    record Figure(Trial trial, String name) {}

    static Trial of(Class<?> type, int size, int count) {
        return of(type, "", size, count);
    }

    static Trial of(Class<?> type, String method, int size, int count) {
        return new Trial(type.getName() + "." + method, count, Map.of("size", size), 4, 15, 1024, false);
    }

    Trial with(String param, Object value) {
        Map<String, Object> changed = new TreeMap<>(params);
        changed.put(param, value);
        return new Trial(benchmark, count, changed, warmUps, shots, heapMiB, earlier);
    }

    Trial on(Kind kind) {
        return with("kind", kind);
    }

    Trial repeated(int newWarmUps, int newShots) {
        return new Trial(benchmark, count, params, newWarmUps, newShots, heapMiB, earlier);
    }

    Trial inHeap(int mebibytes) {
        return new Trial(benchmark, count, params, warmUps, shots, mebibytes, earlier);
    }

    Trial onEarlierCommit() {
        return new Trial(benchmark, count, params, warmUps, shots, heapMiB, true);
    }

    Kind kind() {
        return (Kind) params.getOrDefault("kind", Kind.POCKETMQ);
    }

    Figure figure(String name) {
        return new Figure(this, name);
    }

    Figure time() {
        return figure(TurnTaker.TIME);
    }

    /** Returns a part of a file's name. */
    String label() {
        return kind().name().toLowerCase(Locale.ROOT) + (earlier ? "-earlier" : "");
    }

    @Override
    public String toString() {
        return benchmark.replaceAll("^([a-z]+\\.)+|\\.$", "") + " " + params
                + (earlier ? " on the earlier commit" : "");
    }
}
