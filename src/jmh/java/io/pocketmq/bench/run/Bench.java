package io.pocketmq.bench.run;

import io.pocketmq.bench.BenchFolder;
import io.pocketmq.bench.contender.Kind;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The command line of {@code bin/bench}, which passes the project's directory and commit as system properties. */
@Command(
        name = "bin/bench",
        sortOptions = false,
        description = "Has PocketMQ and its peers take turns, and prints a Markdown table of their ratios.",
        footer = "To run JMH by itself, give --jmh first: see bin/bench --jmh -h.")
public final class Bench implements Callable<Integer> {
    private static final int QUICK_ROUNDS = 5;

    enum Peer {
        CHRONICLE,
        AERON,
        ROCKETMQ,
        NONE
    }

    static final class RowNames implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return Row.names().iterator();
        }
    }

    @Parameters(
            paramLabel = "ROW",
            completionCandidates = RowNames.class,
            description = "All by default: ${COMPLETION-CANDIDATES}.")
    List<String> names = new ArrayList<>();

    @Option(names = "--quick", description = "The main rows only, at 128 B, with 5 rounds.")
    boolean quick;

    @Option(names = "--against", paramLabel = "COMMIT", description = "Put this commit in the place of the peers.")
    String against;

    @Option(names = "--smoke", description = "Do a tiny amount of work, only to see that the benchmarks run.")
    boolean smoke;

    @Option(names = "--dir", paramLabel = "DIR", description = "Where stores are made. Default: target/jmh/data.")
    Path directory;

    @Option(
            names = "--other-dir",
            paramLabel = "DIR",
            description = "A directory on a second volume, for the row volume.")
    Path otherDirectory;

    @Option(names = "--size", paramLabel = "BYTES", split = ",", description = "Body sizes, from 16 to 65536.")
    List<Integer> sizes = new ArrayList<>();

    @Option(names = "--threads", paramLabel = "N", description = "Sending threads, in place of each send row's own.")
    Integer threads;

    @Option(
            names = "--with",
            paramLabel = "PEER",
            split = ",",
            description = "Only these peers: chronicle, aeron, rocketmq or none.")
    List<Peer> peers = new ArrayList<>();

    @Option(
            names = "--rounds",
            paramLabel = "N",
            description = "Shots of each contender in a run. Default: 15, or fewer if they are long.")
    Integer rounds;

    @Option(
            names = "--shorter",
            paramLabel = "N",
            description = "Make the shots of a million messages N times shorter. Add --rounds to take more of them.")
    int shorter = 1;

    @Option(names = "--runs", paramLabel = "N", description = "Runs of each row, each in new JVMs. Default: 1.")
    int runs = 1;

    @Option(names = "--minutes", paramLabel = "N", description = "Start no more rows after this long.")
    Double minutes;

    @Option(
            names = "--prof",
            paramLabel = "NAME[:OPTIONS]",
            description = "Add a JMH profiler, such as jfr, gc or stack.")
    List<String> profilers = new ArrayList<>();

    @Option(
            names = "--jvm",
            paramLabel = "FLAG",
            description = "Add a flag to the benchmarks' JVMs. {jvm} in it becomes a name for that JVM's files.")
    List<String> jvmFlags = new ArrayList<>();

    @Option(
            names = "--report",
            paramLabel = "FILE",
            description = "Report saved results, and run nothing. If repeated, later rows replace earlier ones.")
    List<Path> saved = new ArrayList<>();

    @Option(names = "--publish", description = "Write the table, chart and samples into docs/.")
    boolean publish;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help.")
    boolean help;

    @Spec
    CommandSpec spec;

    private final Path project = Path.of(System.getProperty("bench.project", "."));
    private final Path output = project.resolve("target/jmh/results");
    private final String baseline = System.getProperty("bench.baseline", "");
    private final Results results = new Results();

    public static void main(String[] args) {
        System.exit(new CommandLine(new Bench())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExecutionExceptionHandler(Bench::reportFailure)
                .execute(args));
    }

    private static int reportFailure(Exception e, CommandLine command, CommandLine.ParseResult parsed)
            throws Exception {
        if (!(e instanceof IOException)) {
            throw e;
        }
        System.err.println("bench: " + (e instanceof FileSystemException ? e : e.getMessage()));
        return 1;
    }

    @Override
    public Integer call() throws IOException {
        checkArguments();
        Files.createDirectories(output);
        if (saved.isEmpty()) {
            measure();
        }
        for (Path file : saved) {
            results.load(file);
        }
        System.out.print(Table.notes(results) + "\n" + Table.of(results.measurements()));
        if (results.measurements().stream().anyMatch(Chart::shows)) {
            System.err.println("Chart: " + Files.writeString(output.resolve("chart.svg"), Chart.of(results)));
        }
        if (publish) {
            Publisher.publish(results, project.resolve("docs"));
        }
        return results.measurements().stream().anyMatch(Measurement::failed) ? 1 : 0;
    }

    private void checkArguments() {
        for (String name : names) {
            require(Row.names().contains(name), "There is no row called '" + name + "'");
        }
        for (int size : sizes) {
            require(size >= 16 && size <= 65_536, "--size is " + size + ", but must be from 16 to 65536");
        }
        require(
                threads == null || (threads >= 1 && threads <= 256),
                "--threads is " + threads + ", but must be from 1 to 256");
        require(rounds == null || rounds >= 1, "--rounds is " + rounds + ", but must be at least 1");
        require(otherDirectory != null || !names.contains("volume"), "The row volume needs --other-dir");
        require(
                otherDirectory == null || Files.isDirectory(otherDirectory),
                "--other-dir " + otherDirectory + " is not a directory");
        require(shorter >= 1 && shorter <= 100, "--shorter is " + shorter + ", but must be from 1 to 100");
        require(runs >= 1, "--runs is " + runs + ", but must be at least 1");
        require(against == null || !baseline.isEmpty(), "--against needs a commit");
        require(against == null || !publish, "A comparison of two commits cannot be published");
        require(
                saved.isEmpty() || names.isEmpty(),
                "--report runs nothing, so it takes no rows; repeat it for each file");
        require(minutes == null || minutes > 0, "--minutes is " + minutes + ", but must be above 0");
        require(!(smoke && publish), "A smoke run cannot be published");
    }

    private void require(boolean condition, String message) {
        if (!condition) {
            throw new ParameterException(spec.commandLine(), message);
        }
    }

    private void measure() throws IOException {
        Path parent = Files.createDirectories(directory == null ? project.resolve("target/jmh/data") : directory);
        Path scratch = Files.createTempDirectory(parent, "pocketmq-bench").toAbsolutePath();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> cleanUp(scratch)));
        String name =
                DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss", Locale.ROOT).format(LocalDateTime.now(ZoneOffset.UTC));
        Path file = output.resolve(name + ".tsv");
        Path logs = Files.createDirectories(output.resolve(name));
        System.err.println("Results: " + file + "\nJMH's output: " + logs);
        describeRun(parent);
        long start = System.nanoTime();
        Launcher launcher = new Launcher(logs, jvmFlags, profilers, smoke);
        for (Row row : selectedRows()) {
            for (int size : sizesOf(row)) {
                if (minutes != null && System.nanoTime() - start > minutes * 60e9) {
                    System.err.println("Out of time: skipped " + row.name() + ", " + Unit.BYTES.format(size));
                } else {
                    measureRow(launcher, scratch, row, size);
                    results.save(file);
                }
            }
        }
    }

    private void describeRun(Path parent) throws IOException {
        if (smoke) {
            results.note(Results.SMOKE_NOTE);
        }
        results.note(Machine.describe(parent));
        String command = String.join(" ", spec.commandLine().getParseResult().originalArgs());
        results.note("`" + ("bin/bench " + command).strip() + "` on " + LocalDate.now(ZoneOffset.UTC) + ", at commit "
                + System.getProperty("bench.commit", "unknown") + ".");
    }

    private List<Row> selectedRows() {
        return Row.ALL.stream()
                .filter(row -> names.isEmpty() ? row.quick() || !quick : names.contains(row.name()))
                .toList();
    }

    private List<Integer> sizesOf(Row row) {
        if (!sizes.isEmpty()) {
            return sizes;
        }
        return quick || smoke ? row.sizes().subList(0, 1) : row.sizes();
    }

    private void measureRow(Launcher launcher, Path scratch, Row row, int size) throws IOException {
        List<Comparison> comparisons = comparisonsOf(row, size);
        List<Trial> trials =
                comparisons.stream().flatMap(Comparison::trials).distinct().toList();
        List<Turns> done = new ArrayList<>();
        for (int run = 1; run <= runs; run++) {
            System.err.println(row.name() + ", " + Unit.BYTES.format(size) + ", run " + run + " of " + runs);
            done.add(Turns.run(trials, launcher, row.name() + "-" + size + "-run" + run, scratch));
        }
        Function<Trial.Figure, Samples> samples = figure ->
                new Samples(done.stream().map(run -> run.samples(figure)).toList());
        List<Measurement> measured = comparisons.stream()
                .map(c -> new Measurement(
                        row.name(),
                        size,
                        c.work(),
                        c.unit(),
                        samples.apply(c.ours()),
                        c.otherName(),
                        c.other().map(samples).orElse(new Samples(List.of())),
                        c.leads()))
                .toList();
        results.put(measured);
        System.err.print(Table.lines(measured));
    }

    private List<Comparison> comparisonsOf(Row row, int size) {
        List<Comparison> planned =
                row.comparisons().apply(new Plan(size, threads == null ? 0 : threads, shorter, smoke, otherDirectory));
        return planned.stream()
                .filter(c -> isWanted(c)
                        || planned.stream().noneMatch(same -> same.work().equals(c.work()) && isWanted(same)))
                .map(c -> against != null ? c.besideCommit(baseline) : isWanted(c) ? c : c.alone())
                .map(c -> c.withTrials(this::withRounds))
                .distinct()
                .toList();
    }

    private Trial withRounds(Trial trial) {
        int usual = quick ? Math.min(QUICK_ROUNDS, trial.shots()) : trial.shots();
        return smoke
                ? trial.repeated(0, 1)
                : trial.repeated(shorter * trial.warmUps(), rounds == null ? usual : rounds);
    }

    private boolean isWanted(Comparison comparison) {
        Kind kind = comparison.other().map(other -> other.trial().kind()).orElse(Kind.POCKETMQ);
        return peers.isEmpty()
                || kind.name().startsWith(Kind.POCKETMQ.name())
                || peers.stream().anyMatch(peer -> kind.name().startsWith(peer.name()));
    }

    /** Runs at exit, so that an interrupted run leaves no JVM and no store behind. */
    private static void cleanUp(Path scratch) {
        for (ProcessHandle child : ProcessHandle.current().descendants().toList()) {
            child.destroyForcibly();
            child.onExit().join();
        }
        try {
            BenchFolder.delete(scratch);
        } catch (IOException | UncheckedIOException e) {
            System.err.println("bench: could not delete " + scratch + ": " + e);
        }
    }
}
