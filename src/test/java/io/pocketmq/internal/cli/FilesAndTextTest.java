package io.pocketmq.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks and copies that meet faults, text that hides, and small screens. */
final class FilesAndTextTest extends StoreFixture {
    @Test
    void verifyReportsEveryFaultOfASegmentAndWhatItCouldNotCheck() throws IOException {
        seed();
        damage("m1");
        damage("m4");

        Result result = run("verify");

        assertThat(result.exit()).isEqualTo(1);
        assertThat(result.out().lines().filter(line -> line.contains("fails its checksum")))
                .hasSize(2)
                .doesNotHaveDuplicates();
        assertThat(result.out()).contains("DAMAGED: 2 faults", "were not compared");
    }

    @Test
    void aFailedBackupLeavesNothingInTheWayOfTheNext() throws IOException {
        seed();
        damage("m3");
        Path empty = Files.createDirectory(temp.resolve("empty"));

        assertThat(run("backup -o", temp.resolve("new")).refused(1)).contains("checksum");
        assertThat(run("backup -o", empty).refused(1)).contains("checksum");

        assertThat(temp.resolve("new")).doesNotExist();
        assertThat(empty).isEmptyDirectory();
    }

    @ParameterizedTest
    @ValueSource(strings = {"backup", "salvage"})
    @DisabledOnOs(OS.WINDOWS)
    void aCopyStaysOutsideTheStoreAndAsPrivateAsIt(String command) throws IOException {
        seed();
        Files.setPosixFilePermissions(dir, PosixFilePermissions.fromString("rwx------"));
        Path inside = Files.createSymbolicLink(temp.resolve("link"), dir).resolve("a/b");

        assertThat(run(command + " -o", inside).refused(2)).contains("inside the store");
        assertThat(run(command + " -o ~/copy").refused(2)).contains("did not expand the ~");
        run(command + " -o", temp.resolve("copy")).ok();

        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(temp.resolve("copy"))))
                .isEqualTo("rwx------");
        try (PocketMQ mq = builder().open()) {
            assertThatThrownBy(() -> mq.admin().backup(inside)).hasMessageContaining("inside the store");
        }
        assertThat(dir.resolve("a")).doesNotExist();
    }

    @Test
    void aTildeMakesNoStoreAndNoExport() {
        seed();
        assertThat(bare("updateTopic", "-t", "t", "-D", "~/data").refused(2)).contains("~");
        assertThat(run("export -t orders -f ~/orders.jsonl").refused(2)).contains("~");
    }

    @Test
    void aDryRunOfASalvageReportsWhatTheSalvageDoes() throws IOException {
        seed();
        inspect(mq -> mq.producer().prepare("shop", "t1", List.of(order("a", "prepared"))));
        run("sendMessage -t orders -p kept --delay 1h").ok();
        run("sendMessage -t orders -p lost-timer --delay 1h").ok();
        damage("m3");
        damage("lost-timer");
        Path copy = temp.resolve("copy");

        List<String> foreseen = run("salvage --dry-run -o", copy).lines();

        assertThat(copy).doesNotExist();
        assertThat(foreseen.subList(0, foreseen.size() - 1))
                .isEqualTo(run("salvage -o", copy).lines())
                .anyMatch(line -> line.startsWith("Salvaged 5 messages and 2 held"));
    }

    @Test
    void anEndlessImportLineIsRefusedWithItsNumberAndTheLimitButTheLargestBodyGoesIn() {
        seed();
        run("updateBrokerConfig -k maxBodyBytes -v 300000").ok();
        String largest = "{\"body\":\"" + "\\u0000".repeat(300_000) + "\"}\n";
        input = (largest + "{\"body\":\"" + "x".repeat(2_000_000)).getBytes(UTF_8);

        assertThat(run("import -t orders -f -").refused(1))
                .contains("line 2: It is longer than 1,448,576 characters", "maxBodyBytes");

        input = largest.getBytes(UTF_8);
        assertThat(run("import -t orders -f -").lines()).contains("Imported 1 message.");
    }

    @Test
    void invisibleCharactersAreEscapedAndATypedEscapeLooksDifferent() {
        String text =
                "a" + Character.toString(0xE0041) + Character.toString(0x3164) + Character.toString(0x1D173) + "\n\\n";
        String shown = "a\\udb40\\udc41\\u3164\\ud834\\udd73\\n\\\\n";
        MessageId id = inspect(mq -> mq.producer()
                .send(Message.builder("orders")
                        .key(text)
                        .property("p", text)
                        .body(text)
                        .build())
                .id());

        assertThat(run("printMsg -t orders").prose()).contains("key=" + shown + " {p=" + shown + "} BODY: " + shown);
        assertThat(run("queryMsgById -i", id).lines()).contains("Keys: " + shown, "Message Body: " + shown);
        assertThat(run("export -t orders").out()).contains("\"body\":\"" + shown + "\"");
        assertThat(run("export -t orders").json("body")).isEqualTo(text);
    }

    @Test
    void theSegmentSizeShownIsTheOneInForce() {
        seed();
        assertThat(run("updateBrokerConfig -k maxBytes -v 10Gi").lines()).contains("value: 10737418240");
        run("updateBrokerConfig -k maxBytes -v 16Mi").ok();

        assertThat(run("getBrokerConfig").lines())
                .contains("segmentBytes = 524288", "maxBytes = 16777216 (an operator's override)");
        assertThat(run("getBrokerConfig --json").json("overridden")).isEqualTo("[maxBytes]");
    }

    @ParameterizedTest
    @ValueSource(ints = {40, 60, 71, 72, 80})
    void topKeepsDeadAndStuckOnANarrowScreenAndEndsAtQ(int columns) {
        seed();
        run("cloneGroupOffset -s billing -t orders -d a-group-with-quite-a-long-name-indeed")
                .ok();
        screen = Optional.of(new Terminal.Size(24, columns));
        input = "xq".getBytes(UTF_8);

        assertThat(run("top --times 5").prose()).containsOnlyOnce("HELD DEAD STUCK");
    }

    @ParameterizedTest
    @ValueSource(strings = {"backup", "salvage"})
    void aPathThroughAMissingFolderDoesNotHideThatTheTargetIsInUse(String command) throws IOException {
        seed();
        damage("m3");
        Path letter =
                Files.writeString(Files.createDirectory(temp.resolve("docs")).resolve("letter"), "mine");

        assertThat(run(command + " -o", temp.resolve("missing/../docs")).refused(1))
                .contains("is not empty");

        assertThat(letter).hasContent("mine");
        assertThat(temp.resolve("missing")).doesNotExist();
    }
}
