package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.cli.text.Json;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.platform.UnixSockets;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A real store in a directory, and mqadmin run in this JVM against it. */
abstract class StoreFixture {
    static final Instant START = Instant.parse("2026-03-02T10:00:00Z");
    static final Duration PATIENCE = Duration.ofSeconds(60);
    static final MessageQueue QUEUE_0 = new MessageQueue("orders", 0);
    static final MessageQueue QUEUE_1 = new MessageQueue("orders", 1);

    @TempDir
    Path temp;

    Path dir;
    volatile Instant now = START;
    byte[] input = {};
    Optional<Terminal.Size> screen = Optional.empty();
    Map<String, String> environment = Map.of();

    /** What happens while a command pauses, besides the clock moving on. */
    Runnable duringPause = () -> {};

    @BeforeEach
    void nameTheDirectory() {
        dir = temp.resolve("shop");
    }

    record Result(int exit, String out, String err) {
        Result ok() {
            assertThat(exit).as("exit code after:%n%s%s", out, err).isZero();
            return this;
        }

        /** Returns the error, which is never a stack trace. */
        String refused(int code) {
            assertThat(exit).as("exit code after:%n%s%s", out, err).isEqualTo(code);
            assertThat(err).doesNotContain("\tat ").doesNotContain("Exception");
            return err;
        }

        /** Returns the lines of a success, with each run of spaces as one. */
        List<String> lines() {
            return ok().out
                    .lines()
                    .map(line -> line.strip().replaceAll(" +", " "))
                    .toList();
        }

        /** Returns the output of a success as one line, however it was wrapped. */
        String prose() {
            return String.join(" ", lines());
        }

        /** Returns what is at a path, such as {@code queues.0.diff}, in the JSON output. */
        String json(String path) {
            Object at = Json.readObject(ok().out);
            for (String step : path.split("\\.", -1)) {
                at = at instanceof List<?> list ? list.get(Integer.parseInt(step)) : ((Map<?, ?>) at).get(step);
            }
            return at instanceof Json.Literal literal ? literal.text() : String.valueOf(at);
        }
    }

    /** Runs a command on the store. The line is split at spaces, and the arguments after it are taken as they are. */
    Result run(String line, Object... more) {
        return bare(Stream.of(Stream.of(line.split(" ", -1)), Stream.of(more), Stream.of("-D", dir))
                .flatMap(part -> part.map(String::valueOf))
                .toArray(String[]::new));
    }

    Result bare(String... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        Terminal terminal = new Terminal(
                new ByteArrayInputStream(input),
                new PrintWriter(out),
                new PrintWriter(err),
                environment,
                () -> now,
                ZoneOffset.UTC,
                () -> screen,
                screen.isPresent(),
                pause -> {
                    now = now.plus(pause);
                    duringPause.run();
                },
                () -> () -> {});
        int exit = Commands.run(terminal, arguments);
        return new Result(exit, out.toString(), err.toString());
    }

    PocketMQ.Builder builder() {
        return PocketMQ.builder().directory(dir).segmentBytes(1 << 20).clock(() -> now);
    }

    PocketMQ host() {
        UnixSockets.assume();
        return builder().adminSocket().open();
    }

    /**
     * Leaves a stopped store. "orders" has two queues and six messages, a minute apart and in alternate queues; "billing"
     * has finished two in queue 0 and none in queue 1. Returns the ids.
     */
    List<MessageId> seed() {
        List<MessageId> ids = new ArrayList<>();
        try (PocketMQ mq = builder().open()) {
            mq.admin().createTopic("orders", 2);
            for (int i = 0; i < 6; i++) {
                Message message = Message.builder("orders")
                        .key("k" + i % 2)
                        .tag(i < 2 ? "created" : "paid")
                        .property("n", Integer.toString(i))
                        .body("m" + i)
                        .build();
                ids.add(mq.store()
                        .append(new MessageQueue("orders", i % 2), message)
                        .id());
                now = now.plusSeconds(60);
            }
            mq.offsets().commit("billing", QUEUE_0, 2);
            mq.offsets().commit("billing", QUEUE_1, 0);
        }
        return ids;
    }

    /** Opens the stopped store as an application would. */
    <T> T inspect(Function<PocketMQ, T> question) {
        try (PocketMQ mq = builder().open()) {
            return question.apply(mq);
        }
    }

    List<Long> offsets(String group) {
        return inspect(mq ->
                mq.admin().lag(group).queues().stream().map(QueueLag::committed).toList());
    }

    static List<StoredMessage> messages(PocketMQ mq, String topic) {
        return IntStream.range(0, ((Operator) mq.admin()).queueCount(topic))
                .mapToObj(id -> new MessageQueue(topic, id))
                .flatMap(queue -> mq.store().read(queue, 0, 100_000, TagFilter.all()).messages().stream())
                .toList();
    }

    static Message order(String key, String body) {
        return Message.builder("orders").key(key).body(body).build();
    }

    /** Returns the time and checksum of each file in the store. */
    Map<Path, String> files() throws IOException {
        Map<Path, String> files = new TreeMap<>();
        try (Stream<Path> paths = Files.walk(dir)) {
            for (Path path : paths.toList()) {
                CRC32C crc = new CRC32C();
                crc.update(Files.isRegularFile(path) ? Files.readAllBytes(path) : new byte[0]);
                files.put(path, Files.getLastModifiedTime(path) + " " + crc.getValue());
            }
        }
        return files;
    }

    /** Changes a byte of a message's body in the stopped store's log. */
    void damage(String body) throws IOException {
        try (Stream<Path> segments = Files.list(dir.resolve("log"))) {
            for (Path segment : segments.toList()) {
                byte[] bytes = Files.readAllBytes(segment);
                int at = new String(bytes, StandardCharsets.ISO_8859_1).indexOf(body);
                if (at >= 0) {
                    bytes[at] ^= 1;
                    Files.write(segment, bytes);
                    return;
                }
            }
        }
        throw new AssertionError("No segment has " + body);
    }
}
