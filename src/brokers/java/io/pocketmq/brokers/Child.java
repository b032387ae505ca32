package io.pocketmq.brokers;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.awaitility.core.ConditionTimeoutException;

/** A child JVM. What it prints goes to a file, or its standard output to the test. */
final class Child implements AutoCloseable {
    private final Process process;
    private final Path log;
    private final List<String> lines = Collections.synchronizedList(new ArrayList<>());
    private final Thread reader;

    /** Starts a child on the tests' class path. */
    Child(Path directory, Class<?> main, String... args) throws IOException {
        this(System.getProperty("java.class.path"), directory, main, args);
    }

    /** Starts a server, which keeps its own libraries when the tests run on older clients. */
    static Child server(Path directory, Class<?> main, String... args) throws IOException {
        String classPath = System.getProperty("server.class.path", System.getProperty("java.class.path"));
        return new Child(classPath, directory, main, args);
    }

    private Child(String classPath, Path directory, Class<?> main, String[] args) throws IOException {
        Files.createDirectories(directory);
        log = directory.resolve(main.getSimpleName() + ".log");
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx512m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-Djava.net.preferIPv4Stack=true",
                "-Duser.home=" + directory,
                "-Djava.io.tmpdir=" + directory,
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
                // The tests mute this logger, but here they wait for its word that a handler has failed.
                "-Dorg.slf4j.simpleLogger.log.io.pocketmq.internal.member.CallContext=warn",
                "-cp",
                classPath,
                main.getName()));
        command.addAll(List.of(args));
        process = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.appendTo(log.toFile()))
                .start();
        reader = new Thread(this::readOutput, "output of " + main.getSimpleName());
        reader.setDaemon(true);
        reader.start();
    }

    /** For a child's main method: ends the child when its parent ends, however that happens. */
    static void dieWithParent() {
        Thread watcher = new Thread(() -> {
            try {
                System.in.transferTo(OutputStream.nullOutputStream());
            } catch (IOException e) {
                System.err.println(e);
            }
            Runtime.getRuntime().halt(0);
        });
        watcher.setDaemon(true);
        watcher.start();
    }

    /** Finds a run of free loopback ports, below those that the system hands out, so that they stay free over a restart. */
    static int freePorts(int count) {
        while (true) {
            int first = ThreadLocalRandom.current().nextInt(20_000, 30_000);
            if (IntStream.range(first, first + count).allMatch(Child::isFree)) {
                return first;
            }
        }
    }

    private static boolean isFree(int port) {
        try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return socket.isBound();
        } catch (IOException e) {
            return false;
        }
    }

    static ConditionFactory eventually() {
        return Awaitility.await()
                .dontCatchUncaughtExceptions()
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(100))
                .atMost(Duration.ofMinutes(5));
    }

    private void readOutput() {
        try (BufferedReader output = process.inputReader(StandardCharsets.UTF_8)) {
            output.lines().forEach(lines::add);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the lines of standard output so far. */
    List<String> lines() {
        return List.copyOf(lines);
    }

    boolean isAlive() {
        return process.isAlive();
    }

    Writer input() {
        return process.outputWriter(StandardCharsets.UTF_8);
    }

    /** Waits for a condition, and fails with the child's log if the child ends first or time runs out. */
    void await(Callable<Boolean> condition) {
        try {
            eventually()
                    .failFast(() -> assertThat(process.isAlive())
                            .withFailMessage(this::logText)
                            .isTrue())
                    .until(condition);
        } catch (ConditionTimeoutException e) {
            throw new AssertionError(logText(), e);
        }
    }

    void awaitLine(String line) {
        await(() -> lines.contains(line));
    }

    void awaitLog(String text) {
        await(() -> new String(Files.readAllBytes(log), StandardCharsets.UTF_8).contains(text));
    }

    void awaitSuccess() throws InterruptedException {
        assertThat(process.waitFor(5, TimeUnit.MINUTES) && process.exitValue() == 0)
                .withFailMessage(this::logText)
                .isTrue();
        reader.join();
    }

    private String logText() {
        try {
            String text = new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
            return process + " logged:\n" + text.substring(Math.max(0, text.length() - 8_000));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Ends the child as {@code kill -9} does, and reads all that it had printed. */
    void kill() {
        // Through the handle, since Process.destroyForcibly also closes the output with lines unread.
        process.toHandle().destroyForcibly();
        process.onExit().join();
        eventually().until(() -> !reader.isAlive());
    }

    @Override
    public void close() {
        kill();
    }
}
