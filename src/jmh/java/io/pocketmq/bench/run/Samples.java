package io.pocketmq.bench.run;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A figure's value in each round of each run. A run that failed has none. */
record Samples(List<List<Double>> runs) {
    private static final String BETWEEN_RUNS = " / ";

    static Samples parse(String text) {
        return new Samples(Stream.of(text.split(BETWEEN_RUNS, -1))
                .map(run -> Stream.of(run.split(" ", -1))
                        .filter(sample -> !sample.isEmpty())
                        .map(Double::valueOf)
                        .toList())
                .toList());
    }

    String toText() {
        return runs.stream()
                .map(run -> run.stream()
                        .map(sample -> Float.toString(sample.floatValue()))
                        .collect(Collectors.joining(" ")))
                .collect(Collectors.joining(BETWEEN_RUNS));
    }

    boolean failed() {
        return runs.isEmpty() || runs.stream().anyMatch(List::isEmpty);
    }

    /** Divides round by round. */
    Samples over(Samples divisor) {
        return new Samples(IntStream.range(0, Math.min(runs.size(), divisor.runs.size()))
                .mapToObj(run -> divide(runs.get(run), divisor.runs.get(run)))
                .toList());
    }

    private static List<Double> divide(List<Double> above, List<Double> below) {
        return IntStream.range(0, Math.min(above.size(), below.size()))
                .mapToObj(round -> above.get(round).equals(below.get(round)) ? 1 : above.get(round) / below.get(round))
                .toList();
    }

    double median() {
        return quantile(0.5);
    }

    /** Takes a quantile within each run, and returns the median of those. */
    double quantile(double fraction) {
        return quantile(ofEachRun(fraction), 0.5);
    }

    List<Double> ofEachRun(double fraction) {
        return runs.stream().map(run -> quantile(run, fraction)).toList();
    }

    private static double quantile(List<Double> values, double fraction) {
        List<Double> sorted = values.stream().sorted().toList();
        double place = fraction * (sorted.size() - 1);
        double below = sorted.get((int) place);
        return below + place % 1 * (sorted.get((int) Math.ceil(place)) - below);
    }
}
