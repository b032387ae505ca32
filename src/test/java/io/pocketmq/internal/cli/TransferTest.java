package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.store.Retention;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TransferTest extends StoreFixture {
    private static final String BOM = Character.toString(0xFEFF);
    private static final String FILE = """
            {"topic":"orders","queue":1,"queues":2,"key":"é","tag":"paid","properties":{"a":"1"},"body":"one\\r\\n😀"}
            {"topic":"orders","queue":1,"queues":2,"bodyBase64":"/wD+"}
            """;

    private List<String> contents() {
        return inspect(mq -> messages(mq, "orders")).stream()
                .map(m -> m.queue() + " " + m.key() + " " + m.tag() + " " + m.properties() + " "
                        + HexFormat.of().formatHex(m.body()))
                .toList();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anExportImportsToEqualMessagesInTheSameQueues(boolean live) {
        Random random = new Random(6);
        try (PocketMQ mq = builder().open()) {
            mq.admin().createTopic("orders", 7);
            for (int i = 0; i < 700; i++) {
                byte[] bytes = new byte[random.nextInt(i == 1 ? 200_000 : 40)];
                random.nextBytes(bytes);
                String text = new String(bytes, 0, Math.min(40, bytes.length), StandardCharsets.UTF_8);
                Message.Builder message =
                        Message.builder("orders").key(i % 5 == 0 ? null : text).tag(i % 2 == 0 ? null : "t");
                mq.store()
                        .append(
                                new MessageQueue("orders", i % 3),
                                (i % 4 == 0 ? message.body(text).property("p" + text, text) : message.body(bytes))
                                        .build());
            }
        }
        List<String> original = contents();
        Path file = temp.resolve("orders.jsonl");
        try (PocketMQ mq = live ? host() : null) {
            assertThat(run("export -t orders -f", file).prose()).contains("Exported 700 messages");
            assertThat(run("export -t orders -f", file).refused(1)).contains("exists already");
        }

        dir = temp.resolve("other");
        try (PocketMQ mq = live ? host() : null) {
            assertThat(run("import -f", file).lines()).contains("orders 700 7 true queue", "Imported 700 messages.");
        }
        assertThat(contents()).isEqualTo(original);
    }

    @Test
    void theWayAFileWasSavedMakesNoDifference() throws IOException {
        String reordered = """
                { "body": "one\\r\\n\\ud83d\\ude00", "properties": {"a": 1}, "tag": "paid", "key": "\\u00e9", "queues": "2", "queue": 1, "topic": "orders" }
                {"bodyBase64":"_wD-","key":null,"queues":2,"topic":"orders","queue":1}
                """;
        List<byte[]> files = new ArrayList<>();
        for (String text : List.of(
                FILE,
                FILE.replace("\n", "\r\n"),
                FILE.replace("\n", "\r"),
                BOM + FILE,
                "\n \n" + FILE.replace("\n", " \n\t\n"),
                FILE.strip(),
                FILE.replaceFirst("\n", "\r\n" + BOM),
                FILE.replace("{\"topic", "\t { \"topic").replace("\":", "\" : "),
                FILE.replace("\"queue\":1", "\"queue\":1.0").replace("\"queues\":2", "\"queues\":\" 2 \""),
                FILE.replace("\"a\":\"1\"", "\"a\":\"1\",\"absent\":null"),
                FILE.replace("\"bodyBase64", "\"tag\":\"\",\"properties\":null,\"bodyBase64"),
                FILE.replaceFirst("\\{", "{\"storedAt\":\"25/12/2026 09:13\",\"id\":7,\"offset\":\"n/a\","),
                reordered)) {
            files.add(text.getBytes(StandardCharsets.UTF_8));
        }
        files.add((BOM + FILE).getBytes(StandardCharsets.UTF_16LE));
        files.add((BOM + FILE).getBytes(StandardCharsets.UTF_16BE));

        for (int i = 0; i < files.size(); i++) {
            dir = temp.resolve("store" + i);
            run("import -f", Files.write(temp.resolve("file" + i), files.get(i)))
                    .ok();
            assertThat(contents())
                    .as("file %d", i)
                    .containsExactly("orders/1 é paid {a=1} 6f6e650d0af09f9880", "orders/1 null null {} ff00fe");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {"topic":"orders","body":"cut | Not valid JSON
            {"topic":"orders","body":NaN} | token 'NaN'. Nothing
            [1] | Expected a JSON object, but this is an array
            // a comment | but found "// a comment"
            topic,key,body | no headings
            { | spread over several lines
            {"topic":"orders","body":"a" | cut short
            {"topic":"orders","body":"a",} | Not valid JSON at column 30
            {"topic":"Orders","body":"a"} | "Orders" differs from "orders"
            {"topic":"orders.","body":"a"} | "orders." differs from "orders"
            {"topic":" orders ","body":"a"} | contains " "
            {"topic":"orders","key":1017.0,"body":"a"} | "key" is the number 1017.0
            {"topic":"orders","tag":1E3,"body":"a"} | "tag" is the number 1E3
            {"topic":"orders","body":"a","queue":"n/a"} | whole number
            {"topic":"orders","body":"a"} {"body":"b"} | More follows
            {"topic":"orders","boddy":"a"} | "boddy"
            {"topic":"orders","body":"a","body":"b"} | Duplicate
            {"topic":"orders"} | one of "body" and "bodyBase64"
            {"topic":"orders","body":{"a":1}} | must be a string
            {"topic":"orders","bodyBase64":"?"} | not Base64
            {"topic":"orders","body":"\\ud83d"} | not valid Unicode
            {"topic":"orders","body":"a","tag":"*"} | every tag
            {"topic":"orders","body":"a","queue":-1} | whole number
            {"topic":"no spaces","body":"a"} | may only use
            {"body":"a"} | names no "topic"
            {"topic":"orders","body":"café"} | not UTF-8
            """)
    void aBadLineIsNamedAndNothingIsImported(String line, String reason) {
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        file.writeBytes((FILE + "\n").replace("\n", "\r\n").getBytes(StandardCharsets.UTF_8));
        file.writeBytes((line + "\n" + FILE).getBytes(StandardCharsets.ISO_8859_1));
        input = file.toByteArray();

        assertThat(run("import -f -").refused(1)).contains("line 4: ", reason, "Nothing was imported");
        assertThat(dir).doesNotExist();
    }

    private Result importLines(String lines, Object... flags) {
        input = lines.getBytes(StandardCharsets.UTF_8);
        return run("import -f -", flags);
    }

    @Test
    void propertiesInAnotherOrderMakeAnEqualMessageAndKeepTheirOrderAndSpelling() {
        importLines("""
                {"topic":"orders","key":1017,"properties":{"day":"31/01/2026","amount":12.50},"body":""}
                {"topic":"orders","key":"1017","properties":{"amount":"12.50","day":"31/01/2026"},"body":""}
                """).ok();

        List<Message> imported = inspect(mq -> messages(mq, "orders")).stream()
                .map(stored -> Message.builder("orders").content(stored).build())
                .toList();
        assertThat(imported.get(0)).isEqualTo(imported.get(1));
        assertThat(imported)
                .extracting(message -> message.properties().toString())
                .containsExactly("{day=31/01/2026, amount=12.50}", "{amount=12.50, day=31/01/2026}");
    }

    @Test
    void aSlipOfAnExistingTopicsNameIsRefusedUntilThatTopicIsCreatedOnPurpose() {
        seed();
        String line = "{\"topic\":\"ORDERS\",\"body\":\"a\"}";
        assertThat(importLines(line).refused(1)).contains("line 1: ", "\"ORDERS\" differs from \"orders\"");
        assertThat(run("topicList").lines()).containsExactly("orders");

        run("updateTopic -t ORDERS -w 1").ok();
        assertThat(importLines(line).lines()).contains("ORDERS 1 1 false key");
    }

    @ParameterizedTest
    @ValueSource(strings = {"\"queue\":null", "\"queue\":5", "\"queue\":0,\"queues\":2"})
    void oneLineThatCannotKeepItsQueueDoesNotSplitItsKey(String place) {
        int chosen = OrderedQueueSelector.murmur2().queueFor("k", 2);
        String odd = "{\"key\":\"k\",\"body\":\"1\"," + place + "}\n";
        String stated = place.contains("queues") ? "3" : "2";
        String usual = "{\"key\":\"k\",\"body\":\"2\",\"queue\":" + (1 - chosen) + ",\"queues\":" + stated + "}\n";

        assertThat(importLines(odd + usual, "-t", "orders").lines()).contains("orders 2 2 true key");
        assertThat(inspect(mq -> messages(mq, "orders")).stream()
                        .map(m -> m.queue().id() + ":" + m.bodyAsString()))
                .containsExactly(chosen + ":1", chosen + ":2");
    }

    @Test
    void goingOnFromALinePlacesMessagesAsTheWholeFileWould() {
        seed();
        String lines = """
                A heading
                {"topic":"done","body":"0"}
                {"topic":"orders","key":"k","queue":7,"queues":8,"body":"1"}
                {"topic":"orders","key":"k","queue":1,"queues":2,"body":"2"}
                """;
        assertThat(importLines(lines, "--fromLine", 4).lines())
                .containsExactly(
                        "#Topic #Messages #Queues #Created #Placed By", "orders 1 2 false key", "Imported 1 message.");
    }

    @Test
    void anEmptyFileImportsNothingAndSaysSo() {
        seed();
        assertThat(importLines(BOM + "\r\n").lines()).contains("Imported 0 messages.");
        assertThat(contents()).hasSize(6);
    }

    @Test
    void aLineThatTheStoreWouldRefuseImportsNothing() {
        seed();
        run("updateBrokerConfig -k maxBodyBytes -v 1024").ok();
        input = (FILE + "{\"topic\":\"orders\",\"body\":\"" + "x".repeat(1025) + "\"}")
                .getBytes(StandardCharsets.UTF_8);

        assertThat(run("import -f -").refused(1)).contains("line 3: The body is 1025 bytes");
        assertThat(contents()).hasSize(6);
    }

    @Test
    void inATopicOfAnotherWidthKeysChooseTheirQueuesAndKeepTheirOrder() {
        seed();
        input = run("export -t orders").ok().out().getBytes(StandardCharsets.UTF_8);
        run("updateTopic -t wide -w 16").ok();
        assertThat(run("import -f - -t wide --dry-run").prose()).contains("wide 6 16 false key", "Nothing was changed");
        run("import -f - -t wide --fromLine 2").ok();

        List<StoredMessage> imported = inspect(mq -> messages(mq, "wide"));
        assertThat(imported)
                .hasSize(5)
                .allMatch(m -> m.queue().id() == OrderedQueueSelector.murmur2().queueFor(m.key(), 16));
        assertThat(imported)
                .filteredOn(m -> "k1".equals(m.key()))
                .extracting(StoredMessage::bodyAsString)
                .containsExactly("m1", "m3", "m5");
    }

    @Test
    void anExportIncludesQueuesThatAreNoLongerReadOrWritten() {
        seed();
        run("updateTopic -t orders -r 1 -w 1").ok();
        assertThat(run("export -t orders").lines()).hasSize(6);
    }

    @Test
    void anImportThatFillsTheStoreSaysWhereToGoOnAndThenHasEachMessageOnce() {
        builder()
                .retention(Retention.ofAge(Duration.ofDays(1)).withMaxBytes(8 << 20))
                .open()
                .close();
        input = IntStream.range(0, 100)
                .mapToObj(i -> "{\"key\":\"" + i + "\",\"body\":\"" + "x".repeat(100_000) + "\"}\n")
                .collect(Collectors.joining())
                .getBytes(StandardCharsets.UTF_8);

        String line = run("import -t orders -f -").refused(1).replaceFirst("(?s).*--fromLine (\\d+).*", "$1");
        assertThat(Integer.parseInt(line)).isBetween(2, 99);
        run("updateBrokerConfig -k maxBytes -v 1GiB").ok();
        run("import -t orders -f - --fromLine", line).ok();

        List<StoredMessage> imported = inspect(mq -> messages(mq, "orders"));
        assertThat(imported).extracting(StoredMessage::key).hasSize(100).doesNotHaveDuplicates();
    }

    @Test
    void progressShowsOnlyOnATerminal() {
        seed();
        assertThat(run("export -t orders -f", temp.resolve("a")).ok().err()).isEmpty();

        screen = Optional.of(new Terminal.Size(24, 80));
        assertThat(run("export -t orders -f", temp.resolve("b")).ok().err()).contains("Exporting █");
        assertThat(run("import -f", temp.resolve("b")).ok().err()).contains("Checking █", "Importing █");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anIdAndATimeToLiveSurviveAndASecondImportSaysWhatItLeftOut(boolean live) {
        Message message = Message.builder("orders")
                .deduplicationId("zahlung \"4711\" €")
                .timeToLive(Duration.ofMillis(90_001))
                .body("b")
                .build();
        inspect(mq -> mq.producer().send(message));
        Path file = temp.resolve("orders.jsonl");
        assertThat(run("export -t orders -f", file).prose()).contains("Exported 1 message");

        dir = temp.resolve("other");
        try (PocketMQ mq = live ? host() : null) {
            assertThat(run("import -f", file).lines()).contains("Imported 1 message.");
            assertThat(run("import -f", file).prose()).contains("Imported 0 messages.", "Left out 1 duplicate");
            assertThat(run("import --dropIds -f", file).lines()).contains("Imported 1 message.");
        }

        assertThat(inspect(mq -> messages(mq, "orders")).stream()
                        .map(stored -> stored.deduplicationId() + " " + stored.timeToLive()))
                .containsExactly(message.deduplicationId() + " PT1M30.001S", "null PT1M30.001S");
    }
}
