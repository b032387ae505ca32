package io.pocketmq.bench.run;

import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A {@link Comparison} with its samples: one line of the table and of a results file. A failed trial has no samples. */
record Measurement(
        String row,
        int size,
        String work,
        Unit unit,
        List<Double> ours,
        String otherName,
        List<Double> other,
        double target) {
    private static final int FIELDS = 8;

    static Measurement parse(String line) {
        String[] fields = line.split("\t", -1);
        if (fields.length != FIELDS) {
            throw new IllegalArgumentException("it has " + fields.length + " fields, not " + FIELDS);
        }
        return new Measurement(
                fields[0],
                Integer.parseInt(fields[1]),
                fields[2],
                Unit.valueOf(fields[3]),
                parseSamples(fields[4]),
                fields[5],
                parseSamples(fields[6]),
                Double.parseDouble(fields[7]));
    }

    private static List<Double> parseSamples(String text) {
        return text.isBlank()
                ? List.of()
                : Stream.of(text.split(" ", -1)).map(Double::valueOf).toList();
    }

    String toLine() {
        return Stream.of(row, size, work, unit, join(ours), otherName, join(other), target)
                .map(Object::toString)
                .collect(Collectors.joining("\t"));
    }

    private static String join(List<Double> samples) {
        return samples.stream()
                .map(sample -> Float.toString(sample.floatValue()))
                .collect(Collectors.joining(" "));
    }

    boolean hasOther() {
        return !otherName.isEmpty();
    }

    boolean failed() {
        return ours.isEmpty() || (hasOther() && other.isEmpty());
    }

    /** Returns how many times our cost the other's is, by their medians. */
    double ratio() {
        return median(other) / median(ours);
    }

    double lowestRatio() {
        return Collections.min(other) / Collections.max(ours);
    }

    double highestRatio() {
        return Collections.max(other) / Collections.min(ours);
    }

    boolean meetsTarget() {
        return hasOther() ? ratio() >= target : median(ours) <= target;
    }

    static double median(List<Double> samples) {
        List<Double> sorted = samples.stream().sorted().toList();
        return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
    }
}
