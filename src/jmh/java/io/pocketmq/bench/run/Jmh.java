package io.pocketmq.bench.run;

import io.pocketmq.bench.Figures;
import io.pocketmq.bench.contender.Kind;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import org.openjdk.jmh.Main;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.CommandLineOptionException;
import org.openjdk.jmh.runner.options.CommandLineOptions;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/** JMH's own command line. Each chosen contender is a run with its own flags and jars, and a score is for one operation. */
public final class Jmh {
    private static final String CLASS_PATH = "java.class.path";

    private Jmh() {}

    public static void main(String[] args) throws IOException {
        List<String> all = new ArrayList<>(List.of(args));
        all.addAll(List.of("-prof", Figures.class.getName()));
        try {
            CommandLineOptions given = new CommandLineOptions(args);
            Collection<String> counts = given.getParameter("count").orElse(List.of());
            if (counts.size() == 1 && !given.getOperationsPerInvocation().hasValue()) {
                all.addAll(List.of("-opi", counts.iterator().next()));
            }
            List<Kind> kinds = given.getParameter("kind").orElse(List.of()).stream()
                    .map(Jmh::kind)
                    .toList();
            if (kinds.isEmpty()) {
                Main.main(all.toArray(String[]::new));
            }
            for (Kind kind : kinds) {
                run(kind, new CommandLineOptions(all.toArray(String[]::new)));
            }
        } catch (CommandLineOptionException | IllegalArgumentException | RunnerException e) {
            System.err.println("bench: " + e.getMessage());
            System.exit(e instanceof RunnerException ? 1 : 2);
        }
    }

    private static Kind kind(String name) {
        return Arrays.stream(Kind.values())
                .filter(kind -> kind.name().equals(name))
                .findFirst()
                .orElseThrow(() ->
                        new IllegalArgumentException("The kind " + name + " is none of " + List.of(Kind.values())));
    }

    private static void run(Kind kind, CommandLineOptions given) throws RunnerException {
        ChainedOptionsBuilder options = new OptionsBuilder()
                .parent(given)
                .param("kind", kind.name())
                .jvmArgsPrepend(kind.jvmFlags().toArray(String[]::new))
                .shouldFailOnError(true);
        // JMH gives its forks whatever this property says.
        String classPath = System.setProperty(CLASS_PATH, kind.classPath(System.getProperty(CLASS_PATH)));
        try {
            new Runner(options.build()).run();
        } finally {
            System.setProperty(CLASS_PATH, classPath);
        }
    }
}
