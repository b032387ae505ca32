package io.pocketmq.bench.run;

import io.pocketmq.bench.Figures;
import io.pocketmq.bench.contender.Kind;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.openjdk.jmh.Main;
import org.openjdk.jmh.runner.options.CommandLineOptionException;
import org.openjdk.jmh.runner.options.CommandLineOptions;

/** JMH's own command line, with the JVM flags that the chosen peers need, and with times for each operation of a shot. */
public final class Jmh {
    private Jmh() {}

    public static void main(String[] args) throws IOException {
        List<String> all = new ArrayList<>(List.of(args));
        try {
            CommandLineOptions given = new CommandLineOptions(args);
            Collection<String> counts = given.getParameter("count").orElse(List.of());
            if (counts.size() == 1 && !given.getOperationsPerInvocation().hasValue()) {
                all.addAll(List.of("-opi", counts.iterator().next()));
            }
            for (String name : given.getParameter("kind").orElse(List.of())) {
                Kind kind = Kind.valueOf(name);
                kind.jvmFlags().forEach(flag -> all.add("-jvmArgsPrepend=" + flag));
            }
        } catch (CommandLineOptionException | IllegalArgumentException e) {
            System.err.println("bench: " + e.getMessage());
            System.exit(2);
        }
        all.addAll(List.of("-prof", Figures.class.getName()));
        Main.main(all.toArray(String[]::new));
    }
}
