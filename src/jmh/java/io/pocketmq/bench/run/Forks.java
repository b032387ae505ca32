package io.pocketmq.bench.run;

import io.pocketmq.bench.Figures;
import io.pocketmq.bench.Scratch;
import io.pocketmq.bench.run.Trial.Figure;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.openjdk.jmh.results.BenchmarkResult;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs trials through JMH and keeps their samples. A trial that several rows need is run for the first of them. */
final class Forks {
    private final Path directory;
    private final PrintStream log;
    private final List<String> jvmFlags;
    private final List<String> profilers;
    private final Map<Figure, List<Double>> samples = new HashMap<>();
    private final Set<Trial> tried = new HashSet<>();
    private final Set<Trial> failed = new HashSet<>();
    private boolean reversed;

    Forks(Path directory, PrintStream log, List<String> jvmFlags, List<String> profilers) {
        this.directory = directory;
        this.log = log;
        this.jvmFlags = jvmFlags;
        this.profilers = profilers;
    }

    /** Runs the trials that are new. Each round, and each row, goes in the opposite order to the one before. */
    void run(List<Trial> trials, int rounds, boolean smoke) throws IOException {
        List<Trial> fresh = trials.stream()
                .distinct()
                .filter(trial -> !tried.contains(trial))
                .toList();
        tried.addAll(fresh);
        for (int round = 0; round < rounds; round++) {
            List<Trial> order = new ArrayList<>(fresh);
            if (reversed) {
                Collections.reverse(order);
            }
            reversed = !reversed;
            for (Trial trial : order) {
                runOnce(trial, smoke);
            }
        }
    }

    /** Returns a figure's samples, or none if any run of its trial failed. */
    List<Double> samples(Figure figure) {
        return failed.contains(figure.trial()) ? List.of() : samples.getOrDefault(figure, List.of());
    }

    private void runOnce(Trial trial, boolean smoke) throws IOException {
        long start = System.nanoTime();
        Path own = Files.createTempDirectory(directory, "trial");
        String outcome = "";
        try {
            ChainedOptionsBuilder options = options(trial, own, smoke);
            Runner runner =
                    new Runner(options.build(), OutputFormatFactory.createFormatInstance(log, VerboseMode.NORMAL));
            for (BenchmarkResult fork : runner.runSingle().getBenchmarkResults()) {
                fork.getIterationResults().forEach(shot -> keep(trial, shot));
            }
        } catch (RunnerException e) {
            failed.add(trial);
            outcome = ", FAILED: " + reason(e);
        } finally {
            Scratch.delete(own);
        }
        System.err.println("  " + trial + " took " + Unit.NANOS.format((double) (System.nanoTime() - start)) + outcome);
    }

    private ChainedOptionsBuilder options(Trial trial, Path own, boolean smoke) {
        List<String> flags = new ArrayList<>(List.of(
                "-Xms" + trial.heapMiB() + "m",
                "-Xmx" + trial.heapMiB() + "m",
                "-D" + Scratch.PROPERTY + "=" + own,
                "-Duser.home=" + own,
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"));
        flags.add(smoke ? "-XX:TieredStopAtLevel=1" : "-XX:+AlwaysPreTouch");
        flags.addAll(trial.kind().jvmFlags());
        flags.addAll(jvmFlags);
        ChainedOptionsBuilder options = new OptionsBuilder()
                .include(trial.benchmark())
                .forks(1)
                .warmupIterations(smoke ? 0 : trial.warmUps())
                .measurementIterations(smoke ? 1 : trial.shots())
                .operationsPerInvocation(trial.count())
                .param("count", Integer.toString(trial.count()))
                .jvmArgs(flags.toArray(String[]::new))
                .addProfiler(Figures.class)
                .shouldFailOnError(true);
        trial.params().forEach((name, value) -> options.param(name, value.toString()));
        for (String profiler : profilers) {
            String[] nameAndOptions = profiler.split(":", 2);
            options.addProfiler(nameAndOptions[0], nameAndOptions.length == 2 ? nameAndOptions[1] : "");
        }
        return options;
    }

    private void keep(Trial trial, IterationResult shot) {
        add(trial.time(), shot.getPrimaryResult().getScore());
        shot.getSecondaryResults().forEach((name, result) -> add(trial.figure(name), result.getScore()));
    }

    private void add(Figure figure, double sample) {
        samples.computeIfAbsent(figure, unused -> new ArrayList<>()).add(sample);
    }

    /** Digs out what the benchmark threw, which JMH passes on as a suppressed exception. */
    private static String reason(Throwable thrown) {
        if (thrown.getCause() != null) {
            return reason(thrown.getCause());
        }
        return thrown.getSuppressed().length > 0 ? reason(thrown.getSuppressed()[0]) : thrown.toString();
    }
}
