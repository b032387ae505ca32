package io.pocketmq.bench.run;

import io.pocketmq.bench.BenchFolder;
import io.pocketmq.bench.run.Trial.Figure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One run of a row. Each trial has a warm JVM, and they take one shot each in every round, in an order that is reversed from one
 * round to the next. So the shots of a round meet the machine in about the same state.
 */
final class Turns {
    private final Map<Trial, Side> sides = new LinkedHashMap<>();
    private final Map<Figure, List<Double>> samples = new HashMap<>();
    private final Set<Trial> failed = new HashSet<>();

    private Turns() {}

    /** Runs some trials to their end. Their JVMs are named after the run. */
    static Turns run(List<Trial> trials, Launcher launcher, String name, Path scratch) throws IOException {
        Turns turns = new Turns();
        Path directory = Files.createTempDirectory(scratch, name);
        try {
            for (Trial trial : trials) {
                String jvm = name + "-" + (turns.sides.size() + 1) + "-" + trial.label();
                turns.sides.put(trial, launcher.start(trial, jvm, Files.createDirectory(directory.resolve(jvm))));
            }
            turns.takeTurns(new ArrayList<>(trials));
        } finally {
            turns.finish();
            BenchFolder.delete(directory);
        }
        return turns;
    }

    /** Returns a figure's sample for each round, or none if its trial failed. */
    List<Double> samples(Figure figure) {
        return failed.contains(figure.trial()) ? List.of() : samples.getOrDefault(figure, List.of());
    }

    private void takeTurns(List<Trial> order) {
        int warmUps = order.stream().mapToInt(Trial::warmUps).max().orElse(0);
        int rounds = order.stream().mapToInt(Trial::shots).max().orElse(0);
        for (int round = -warmUps; round < rounds; round++) {
            for (Trial trial : order) {
                if (round >= -trial.warmUps() && round < trial.shots() && !failed.contains(trial)) {
                    shoot(trial);
                }
            }
            Collections.reverse(order);
        }
    }

    private void shoot(Trial trial) {
        try {
            sides.get(trial)
                    .shoot()
                    .forEach((name, value) -> samples.computeIfAbsent(trial.figure(name), unused -> new ArrayList<>())
                            .add(value));
        } catch (IOException e) {
            failed.add(trial);
            System.err.println("  FAILED: " + trial + ": " + e.getMessage());
        }
    }

    private void finish() throws IOException {
        for (Map.Entry<Trial, Side> side : sides.entrySet()) {
            if (!side.getValue().finish() && failed.add(side.getKey())) {
                System.err.println("  FAILED after its last shot: " + side.getKey());
            }
        }
    }
}
