package io.pocketmq.bench.run;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Measurements, and notes on how they were taken. In a file, a note starts with {@code #} and the rest is tab-separated. */
final class Results {
    static final String SMOKE_NOTE = "A smoke run: it shows that the benchmarks work, and its figures mean nothing.";
    private static final String NOTE = "# ";

    private final Set<String> notes = new LinkedHashSet<>();
    private final List<Measurement> measurements = new ArrayList<>();

    List<String> notes() {
        return List.copyOf(notes);
    }

    List<Measurement> measurements() {
        return List.copyOf(measurements);
    }

    void note(String note) {
        notes.add(note);
    }

    /** Adds measurements in place of any earlier ones of the same row and size, so that a ratio never spans two runs. */
    void put(List<Measurement> newer) {
        measurements.removeIf(old -> newer.stream().anyMatch(m -> m.row().equals(old.row()) && m.size() == old.size()));
        measurements.addAll(newer);
        List<String> rows = Row.names();
        measurements.sort(Comparator.comparingInt((Measurement m) -> rows.indexOf(m.row()))
                .thenComparingInt(Measurement::size));
    }

    void load(Path file) throws IOException {
        List<Measurement> loaded = new ArrayList<>();
        List<String> lines = Files.readAllLines(file);
        for (int i = 0; i < lines.size(); i++) {
            String line = lines.get(i).replace("\uFEFF", "");
            try {
                if (line.startsWith(NOTE)) {
                    note(line.substring(NOTE.length()));
                } else if (!line.isBlank()) {
                    loaded.add(Measurement.parse(line));
                }
            } catch (IllegalArgumentException e) {
                throw new IOException("Line " + (i + 1) + " of " + file + " is not a result: " + e.getMessage(), e);
            }
        }
        put(loaded);
    }

    void save(Path file) throws IOException {
        List<String> lines = new ArrayList<>();
        notes.forEach(note -> lines.add(NOTE + note));
        measurements.forEach(measurement -> lines.add(measurement.toLine()));
        Files.write(file, lines);
    }
}
