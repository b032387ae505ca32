package io.pocketmq.bench.run;

import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A {@link Comparison} with its samples: one line of the table and of a results file. */
record Measurement(
        String row, int size, String work, Unit unit, Samples ours, String otherName, Samples other, boolean leads) {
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
                Samples.parse(fields[4]),
                fields[5],
                Samples.parse(fields[6]),
                Boolean.parseBoolean(fields[7]));
    }

    String toLine() {
        return Stream.of(row, size, work, unit, ours.toText(), otherName, other.toText(), leads)
                .map(Object::toString)
                .collect(Collectors.joining("\t"));
    }

    boolean hasOther() {
        return !otherName.isEmpty();
    }

    boolean failed() {
        return ours.failed() || (hasOther() && other.failed());
    }

    /** Returns how many times our cost the other's was, in each round. */
    Samples ratios() {
        return other.over(ours);
    }
}
