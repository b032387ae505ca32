package io.pocketmq.internal.cli.text;

import java.io.BufferedWriter;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.time.ZoneId;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Everything that a command takes from its process. All text is UTF-8.
 *
 * @param screen the size of the terminal that shows standard output, asked anew each time; empty if there is none
 * @param showsProgress whether standard error is a terminal
 * @param pause waits between the rounds of a command that repeats
 * @param singleKeys makes the terminal pass on each key as it is pressed, and returns the way to undo that
 */
public record Terminal(
        InputStream in,
        PrintWriter out,
        PrintWriter err,
        Map<String, String> environment,
        InstantSource clock,
        ZoneId zone,
        Supplier<Optional<Size>> screen,
        boolean showsProgress,
        Consumer<Duration> pause,
        Supplier<Runnable> singleKeys) {

    public record Size(int rows, int columns) {}

    public static Terminal ofProcess() {
        boolean onScreen = isTerminal(1);
        return new Terminal(
                System.in,
                writer(FileDescriptor.out),
                writer(FileDescriptor.err),
                System.getenv(),
                InstantSource.system(),
                ZoneId.systemDefault(),
                () -> onScreen ? Optional.of(size()) : Optional.empty(),
                isTerminal(2),
                Terminal::sleep,
                Terminal::passSingleKeys);
    }

    /** Tells the user something that is no part of the result. */
    public void note(String text) {
        out.flush();
        err.println(Text.escape(text));
        err.flush();
    }

    /** Flushes the output, and returns whether it still has a reader. */
    public boolean isRead() {
        return !out.checkError();
    }

    /** Runs rounds with a pause between them, until there have been enough or the output has no reader. */
    public void repeat(long times, Duration interval, Runnable round) {
        for (long done = 0; done < times && isRead(); done++) {
            if (done > 0) {
                pause.accept(interval);
            }
            round.run();
        }
    }

    private static PrintWriter writer(FileDescriptor descriptor) {
        return new PrintWriter(new BufferedWriter(
                new OutputStreamWriter(new FileOutputStream(descriptor), StandardCharsets.UTF_8), 1 << 16));
    }

    /** Java cannot tell this of one stream, so Linux is asked, and elsewhere bin/mqadmin says. */
    private static boolean isTerminal(int descriptor) {
        try {
            String device = Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
                    .toString();
            return device.startsWith("/dev/pts/") || device.startsWith("/dev/tty");
        } catch (IOException e) {
            return Objects.requireNonNullElse(System.getenv("POCKETMQ_TTY"), "").contains(Integer.toString(descriptor));
        }
    }

    private static Size size() {
        Matcher size = Pattern.compile("([1-9]\\d{0,3}) ([1-9]\\d{0,3})").matcher(stty("size"));
        return size.matches()
                ? new Size(Integer.parseInt(size.group(1)), Integer.parseInt(size.group(2)))
                : new Size(24, 80);
    }

    private static Runnable passSingleKeys() {
        String before = stty("-g");
        if (before.isEmpty()) {
            return () -> {};
        }
        // The hook is for Ctrl-C.
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stty(before)));
        stty("-icanon", "-echo", "min", "1");
        return () -> stty(before);
    }

    /** Runs stty on the process's terminal, and returns what it prints, which is nothing if there is no terminal or no stty. */
    private static String stty(String... arguments) {
        try {
            Process stty = new ProcessBuilder(Stream.concat(Stream.of("stty"), Stream.of(arguments))
                            .toList())
                    .redirectInput(Path.of("/dev/tty").toFile())
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                    .start();
            try (InputStream answer = stty.getInputStream()) {
                return new String(answer.readAllBytes(), StandardCharsets.UTF_8).strip();
            }
        } catch (IOException e) {
            return "";
        }
    }

    private static void sleep(Duration duration) {
        try {
            Thread.sleep(duration.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("Interrupted", e);
        }
    }
}
