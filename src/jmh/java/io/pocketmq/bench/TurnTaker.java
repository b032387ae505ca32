package io.pocketmq.bench;

import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.profile.InternalProfiler;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.ScalarResult;
import org.openjdk.jmh.runner.IterationType;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.CommandLineOptions;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * A JVM that runs one JMH benchmark, a shot for each byte on its standard input, and answers each with a line of figures. JMH
 * calls a profiler before a shot's set-up and after its tear-down, which is where the turn changes hands.
 */
public final class TurnTaker implements InternalProfiler {
    /** Comes before a shot's figures, which are {@code name=value} with spaces between. Profilers share standard output. */
    public static final String REPLY = "shot-result ";

    /** The name of the figure that JMH itself measures, in nanoseconds an operation. */
    public static final String TIME = "time";

    /** Takes the file for JMH's own output, and then JMH's options. */
    public static void main(String[] args) throws IOException {
        int status = 0;
        try (PrintStream log = new PrintStream(args[0], StandardCharsets.UTF_8)) {
            CommandLineOptions given = new CommandLineOptions(Arrays.copyOfRange(args, 1, args.length));
            OptionsBuilder options = new OptionsBuilder();
            options.parent(given).forks(0).shouldFailOnError(true).addProfiler(TurnTaker.class);
            given.getProfilers().forEach(profiler -> options.addProfiler(profiler.getKlass(), profiler.getOpts()));
            new Runner(options.build(), OutputFormatFactory.createFormatInstance(log, VerboseMode.NORMAL)).runSingle();
        } catch (Exception | Error e) {
            e.printStackTrace();
            status = 1;
        }
        // The threads of a store that is still open must not keep this JVM alive.
        System.exit(status);
    }

    @Override
    public String getDescription() {
        return "Takes a shot only when it is this JVM's turn";
    }

    @Override
    public void beforeIteration(BenchmarkParams benchmark, IterationParams iteration) {
        try {
            if (System.in.read() < 0) {
                System.exit(1);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public List<ScalarResult> afterIteration(
            BenchmarkParams benchmark, IterationParams iteration, IterationResult result) {
        // A shot that has thrown has no result, and the JVM then ends with its exception.
        if (!result.getRawPrimaryResults().isEmpty()) {
            awaitCompiler();
            Figures.put(TIME, result.getPrimaryResult().getScore());
            Map<String, Double> figures = iteration.getType() == IterationType.WARMUP ? Map.of() : Figures.take();
            System.out.println(figures.entrySet().stream()
                    .map(figure -> figure.getKey() + "=" + figure.getValue())
                    .collect(Collectors.joining(" ", REPLY, "")));
        }
        return List.of();
    }

    /** Lets the JIT compiler finish what a shot has asked of it. On two cores it would otherwise need dozens of shots to catch up. */
    private static void awaitCompiler() {
        try {
            ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
            MBeanServer server = ManagementFactory.getPlatformMBeanServer();
            // The answer names each method that is being compiled or waits for that, as Class::method.
            while (server.invoke(commands, "compilerQueue", null, null)
                    .toString()
                    .contains("::")) {
                LockSupport.parkNanos(20_000_000);
            }
        } catch (JMException e) {
            throw new IllegalStateException("This JVM does not show its compiler's queue", e);
        }
    }
}
