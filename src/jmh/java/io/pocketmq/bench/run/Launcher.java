package io.pocketmq.bench.run;

import io.pocketmq.bench.BenchFolder;
import io.pocketmq.bench.BenchJvm;
import io.pocketmq.bench.TurnTaker;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.openjdk.jmh.runner.CompilerHints;

/**
 * Starts the JVM of a trial. {@code bin/bench} builds the working tree and the earlier commit, and names their jars in properties.
 *
 * @param logs the folder for JMH's output
 * @param jvmFlags more flags, in which <code>{jvm}</code> stands for the JVM's name
 * @param smoke whether to start quickly instead of running quickly
 */
record Launcher(Path logs, List<String> jvmFlags, List<String> profilers, boolean smoke) {
    Side start(Trial trial, String name, Path directory) throws IOException {
        List<String> flags = new ArrayList<>(List.of(
                "-Xms" + trial.heapMiB() + "m",
                "-Xmx" + trial.heapMiB() + "m",
                smoke ? "-XX:TieredStopAtLevel=1" : "-XX:+AlwaysPreTouch",
                "-D" + BenchFolder.PROPERTY + "=" + directory,
                "-Duser.home=" + directory,
                // One row makes a million dead letters, each of which would be logged.
                "-Dorg.slf4j.simpleLogger.log.io.pocketmq.internal.delivery.Ledger=error",
                "-Djmh.ignoreLock=true"));
        CompilerHints.addCompilerHints(flags);
        flags.addAll(trial.kind().jvmFlags());
        jvmFlags.forEach(flag -> flags.add(flag.replace("{jvm}", name)));

        List<Object> arguments = new ArrayList<>(List.of(logs.resolve(name + ".log"), trial.benchmark()));
        arguments.addAll(List.of("-wi", trial.warmUps(), "-i", trial.shots()));
        arguments.addAll(List.of("-opi", trial.count(), "-p", "count=" + trial.count()));
        trial.params().forEach((param, value) -> arguments.addAll(List.of("-p", param + "=" + value)));
        profilers.forEach(profiler -> arguments.addAll(List.of("-prof", profiler)));

        String classPath = trial.kind().classPath(System.getProperty("java.class.path"));
        if (trial.earlier()) {
            classPath = classPath.replace(System.getProperty("bench.jar"), System.getProperty("bench.baseline.jar"));
        }
        return new Side(BenchJvm.start(classPath, flags, TurnTaker.class, arguments.toArray()));
    }
}
