package io.pocketmq.bench.run;

import io.pocketmq.bench.TurnTaker;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Gives turns to a running {@link TurnTaker}, and kills it if it hangs. It is suspended between turns, so that its compiler and
 * the threads of a store that stays open take no CPU from the others.
 */
final class Side {
    private static final int LIMIT_MINUTES = 5;

    private final Process process;
    private final BufferedReader output;

    Side(Process process) {
        this.process = process;
        output = process.inputReader(StandardCharsets.UTF_8);
    }

    /** Returns the figures of one shot, by name. A warm-up has none. */
    Map<String, Double> shoot() throws IOException {
        CompletableFuture<Void> watchdog = watchdog();
        try {
            signal("CONT");
            process.getOutputStream().write('\n');
            process.getOutputStream().flush();
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                int reply = line.indexOf(TurnTaker.REPLY);
                if (reply >= 0) {
                    signal("STOP");
                    return parse(line.substring(reply + TurnTaker.REPLY.length()));
                }
                System.err.println(line);
            }
            throw new IOException("it threw, was interrupted, or took over " + LIMIT_MINUTES + " minutes for a shot");
        } finally {
            watchdog.cancel(false);
        }
    }

    private static Map<String, Double> parse(String reply) {
        Map<String, Double> figures = new HashMap<>();
        for (String figure : reply.split(" ", -1)) {
            int equals = figure.indexOf('=');
            if (equals > 0) {
                figures.put(figure.substring(0, equals), Double.valueOf(figure.substring(equals + 1)));
            }
        }
        return figures;
    }

    /** Lets the JVM exit by itself, so that a profiler in it writes its file. Returns whether it ended well. */
    boolean finish() throws IOException {
        CompletableFuture<Void> watchdog = watchdog();
        try (output) {
            signal("CONT");
            if (process.isAlive()) {
                process.getOutputStream().close();
            }
            output.lines().forEach(System.err::println);
            return process.onExit().join().exitValue() == 0;
        } finally {
            watchdog.cancel(false);
        }
    }

    private void signal(String signal) throws IOException {
        if (process.isAlive()) {
            Process kill = new ProcessBuilder("sh", "-c", "kill -" + signal + " " + process.pid()).start();
            if (kill.onExit().join().exitValue() != 0 && process.isAlive()) {
                throw new IOException("Could not send SIG" + signal + " to process " + process.pid());
            }
        }
    }

    private CompletableFuture<Void> watchdog() {
        return CompletableFuture.runAsync(
                process.toHandle()::destroyForcibly,
                CompletableFuture.delayedExecutor(LIMIT_MINUTES, TimeUnit.MINUTES));
    }
}
