package io.pocketmq.bench;

import io.pocketmq.bench.contender.Contender;
import io.pocketmq.bench.contender.Kind;
import io.pocketmq.bench.contender.Workload;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** Starts a JVM that opens a new store, sends a message, receives it, closes the store and ends. */
public class NewJvmBenchmark extends Shot {
    @Param("POCKETMQ")
    public Kind kind;

    private Path directory;
    private String classPath;

    /** Runs the child once to see which jars it uses, so that no contender pays for searching the others' jars. */
    @Setup
    public void trimClassPath() throws Exception {
        directory = BenchFolder.create(0);
        classPath = System.getProperty("java.class.path");
        Path log = directory.resolve("classes.log");
        List<String> flags = new ArrayList<>(kind.jvmFlags());
        flags.add("-Xlog:class+load:file=\"" + log + "\"");
        BenchJvm.awaitSuccess(start(flags, false));
        String loaded = Files.readString(log);
        classPath = Stream.of(classPath.split(File.pathSeparator, -1))
                .filter(entry -> !entry.endsWith(".jar")
                        || entry.endsWith("-native.jar")
                        || loaded.contains("/" + Path.of(entry).getFileName()))
                .collect(Collectors.joining(File.pathSeparator));
    }

    @Benchmark
    public void openSendReceiveClose() throws Exception {
        long start = System.nanoTime();
        Process child = start(kind.jvmFlags(), true);
        if (child.inputReader().lines().noneMatch(Child.RECEIVED::equals)) {
            throw new IllegalStateException("The child JVM did not receive its message");
        }
        Figures.putElapsed("received", start, 1);
        BenchJvm.awaitSuccess(child);
    }

    private Process start(List<String> flags, boolean timed) throws IOException {
        Path store = Files.createTempDirectory(directory, "child");
        return BenchJvm.start(classPath, flags, Child.class, kind, store, size, timed);
    }

    @TearDown
    public void delete() throws IOException {
        BenchFolder.delete(directory);
    }

    /** The program that is timed. */
    public static final class Child {
        static final String RECEIVED = "received";

        private Child() {}

        public static void main(String[] args) throws Exception {
            Workload workload = new Workload(Integer.parseInt(args[2]), 1, 1);
            Contender contender = Kind.valueOf(args[0]).open(Path.of(args[1]), workload, 1);
            CompletableFuture<Long> digest = new CompletableFuture<>();
            workload.send(contender.sender(), 1);
            contender.listen(digest::complete);
            if (digest.completeOnTimeout(0L, 60, TimeUnit.SECONDS).join() == workload.digest(0)) {
                System.out.println(RECEIVED);
            }
            if (Boolean.parseBoolean(args[3])) {
                contender.close();
            } else {
                contender.discard();
            }
            // Threads that a store leaves behind are not held against it.
            System.exit(0);
        }
    }
}
