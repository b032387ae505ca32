package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.internal.cli.text.Json;
import io.pocketmq.message.MessageId;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UsageTest extends StoreFixture {
    private static final String ROCKETMQ_COMMANDS = """
            updateTopic deleteTopic updateSubGroup deleteSubGroup updateBrokerConfig getBrokerConfig updateTopicPerm
            topicRoute topicStatus topicClusterList topicList brokerStatus clusterList queryMsgById queryMsgByKey
            queryMsgByUniqueKey queryMsgByOffset printMsg printMsgByQueue queryCq sendMessage consumeMessage
            sendMsgStatus checkMsgSendRT clusterRT brokerConsumeStats consumerProgress consumerStatus consumerConnection
            producerConnection statsAll startMonitoring allocateMQ resetOffsetByTime cloneGroupOffset updateKvConfig
            deleteKvConfig updateOrderConf wipeWritePerm cleanExpiredCQ cleanUnusedTopic getNamesrvConfig
            updateNamesrvConfig updateAclConfig deleteAccessConfig clusterAclConfigVersion getAccessConfigSubCommand
            updateGlobalWhiteAddr""";

    private static final List<String> READING = List.of(
            "getBrokerConfig",
            "getNamesrvConfig",
            "getKvConfig -s ns",
            "topicRoute -t orders",
            "topicStatus -t orders",
            "topicClusterList -t orders",
            "topicList",
            "brokerStatus",
            "clusterList",
            "clusterList -m",
            "queryMsgByKey -t orders -k k0",
            "queryMsgByOffset -t orders -i 0 -o 1",
            "printMsg -t orders",
            "printMsgByQueue -t orders -i 0",
            "queryCq -t orders -q 0 -i 0",
            "consumeMessage -t orders",
            "brokerConsumeStats",
            "consumerProgress",
            "consumerProgress -g billing",
            "consumerConnection -g billing",
            "producerConnection -t orders",
            "statsAll",
            "startMonitoring --times 1",
            "allocateMQ -t orders -i a",
            "updateOrderConf -t orders -m get",
            "deadLetters -g billing",
            "scheduled",
            "transactions",
            "verify",
            "tail -t orders -c 1",
            "top",
            "doctor",
            "export -t orders");

    private List<String> listed() {
        return bare().ok()
                .out()
                .lines()
                .filter(line -> line.startsWith("  "))
                .map(line -> line.strip().replaceFirst(" .*", ""))
                .toList();
    }

    @Test
    void withNoArgumentsItListsAllOfRocketMqsCommands() {
        List<String> expected = List.of(ROCKETMQ_COMMANDS.split("\\s+", -1));

        assertThat(expected).hasSize(48);
        assertThat(listed())
                .containsAll(expected)
                .contains("skipAccumulatedMessage", "addWritePerm", "doctor", "import");
    }

    @Test
    void everyCommandHasHelpInAnyLetterCaseAndARowInTheManual() throws IOException {
        String manual = Files.readString(Path.of("docs/mqadmin.md"));
        for (String name : listed()) {
            Result help = bare("help", name.toUpperCase(Locale.ROOT)).ok();
            assertThat(help.out()).startsWith("Usage: mqadmin " + name);
            assertThat(help.err()).isEmpty();
            assertThat(manual).contains("`" + name + "`");
        }
        assertThat(bare("topicstatus", "-h").ok().out())
                .isEqualTo(bare("help", "topicStatus").out());
    }

    @Test
    void aTypoGetsASuggestion() {
        assertThat(bare("consumerProgres").refused(2)).contains("Did you mean consumerProgress?");
        assertThat(bare("docter").refused(2)).contains("Did you mean doctor?");
        assertThat(bare("reset").refused(2)).contains("resetOffsetByTime");
        assertThat(bare("zzzzzz").refused(2)).contains("Run mqadmin alone");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "topicStatus | --topic",
                "topicStatus -t a/b | may only use",
                "topicList --frob | --frob",
                "updateTopic -t a -w 0 | at least 1",
                "updateTopic -t a -w many | not a whole number",
                "updateTopic -t a -p 5 | not a permission",
                "updateTopic -t a -a oops | +name=value",
                "queryMsgById -i 12 | not a message id",
                "printMsg -t a -c klingon | character set",
                "printMsg -t a --sql a=( | column 4",
                "printMsg -t a -b 2026-02-02 -e 2026-01-01 | after the end",
                "resetOffsetByTime -g g -t a | -s <time>",
                "resetOffsetByTime -g g -t a -o 1 | needs -q",
                "resetOffsetByTime -g g -t a -s 01/02/2026 | ambiguous",
                "redrive -g g | --all",
                "updateSubGroup -g g -p { | JSON",
                "updateSubGroup -g a/b | may only use",
                "clusterList --times 2 | needs -i",
                "queryMsgById -d m -i 00000000000000000000000000000000 | needs -g",
                "queryMsgById -s -g g -i 00000000000000000000000000000000 | neither -g nor -d",
                "top -i 0 | more than zero",
                "transactions --commit t | give -g"
            })
    void wrongUsageIsExplainedBeforeTheStoreIsTouched(String line, String explanation) {
        assertThat(run(line).refused(2)).contains(explanation);
        assertThat(dir).doesNotExist();
    }

    @Test
    void aMistypedDirectoryIsAnErrorAndNotANewStore() throws IOException {
        for (String line : List.of("topicList", "sendMessage -t orders -p x", "updateSubGroup -g g", "wipeWritePerm")) {
            assertThat(run(line).refused(1)).contains(dir + " is not a PocketMQ store: there is no such directory");
        }
        run("updateTopic -t orders --dry-run").ok();
        assertThat(dir).doesNotExist();

        Files.createDirectory(dir);
        assertThat(run("deleteTopic -t orders").refused(1)).contains("no \"mark\" file");
        assertThat(dir).isEmptyDirectory();
    }

    @Test
    void theDirectoryComesFromAFlagOnEitherSideOrFromTheEnvironment() {
        seed();
        assertThat(bare("topicList").refused(2)).contains("-D", "POCKETMQ_DIR");
        assertThat(bare("-D", dir.toString(), "topicList").lines()).containsExactly("orders");
        assertThat(bare("TOPICLIST", "--dir=" + dir).lines()).containsExactly("orders");

        environment = Map.of("POCKETMQ_DIR", dir.toString());
        assertThat(bare("topicList", "-n", "localhost:9876").lines()).containsExactly("orders");
    }

    @Test
    void readingCommandsPrintJsonAndChangeNoFile() throws IOException {
        MessageId id = seed().get(0);
        Map<Path, String> before = files();

        for (String line : Stream.concat(
                        READING.stream(), Stream.of("queryMsgById -i " + id, "queryMsgByUniqueKey -i " + id))
                .toList()) {
            assertThat(run(line + " --json").ok().out().lines())
                    .as(line)
                    .isNotEmpty()
                    .allSatisfy(json -> assertThat(Json.readObject(json)).isNotEmpty());
        }

        assertThat(files()).isEqualTo(before);
    }

    @Test
    void readingCommandsWorkBesideAnApplicationWithOrWithoutItsSocket() {
        seed();
        for (PocketMQ.Builder builder : List.of(builder(), builder().adminSocket())) {
            try (PocketMQ mq = builder.open()) {
                long end = mq.store().append(QUEUE_0, order("k0", "late")).offset() + 1;

                READING.forEach(
                        line -> assertThat(run(line).ok().err()).as(line).isEmpty());
                assertThat(run("topicStatus -t orders --json").json("queues.0.maxOffset"))
                        .isEqualTo(Long.toString(end));
            }
        }
    }

    @Test
    void dryRunsChangeNoFile() throws IOException {
        seed();
        Map<Path, String> before = files();

        for (String line : List.of(
                "resetOffsetByTime -g billing -t orders -s earliest",
                "skipAccumulatedMessage -g billing -t orders",
                "deleteTopic -t orders",
                "deleteSubGroup -g billing",
                "discard -g billing --all",
                "redrive -g billing --all",
                "cloneGroupOffset -s billing -d audit -t orders",
                "sendMessage -t orders -p x",
                "cleanExpiredCQ")) {
            assertThat(run(line + " --dry-run").ok().out()).as(line).contains("Nothing was changed");
        }

        assertThat(files()).isEqualTo(before);
    }

    @Test
    void withoutTheSocketAChangeSaysWhoHoldsTheStoreAndHowToTurnItOn() {
        try (PocketMQ mq = builder().open()) {
            assertThat(run("updateTopic -t orders").refused(1))
                    .contains("already open in", "PocketMQ.builder().adminSocket()");
            assertThat(mq.admin().topics()).isEmpty();
        }
    }

    @Test
    void anUnknownTopicOrGroupIsAFailureThatNamesIt() {
        seed();
        assertThat(run("topicStatus -t ordres").refused(1)).contains("ordres");
        assertThat(run("consumerProgress -g biling").refused(1)).contains("biling");
        try (PocketMQ mq = host()) {
            assertThat(run("resetOffsetByTime -g biling -t orders -s now").refused(1))
                    .contains("biling");
            assertThat(mq.admin().groups()).hasSize(1);
        }
    }

    @Test
    void aFlagThatHasNoEffectSaysSo() {
        assertThat(run("updateTopic -t orders -a +cleanup.policy=COMPACTION").prose())
                .contains("{cleanup.policy=COMPACTION}", "do not change how the topic behaves");
        assertThat(run("getKvConfig -s TOPIC_ATTRIBUTES").lines())
                .containsExactly("orders/cleanup.policy = COMPACTION");
        assertThat(run("updateTopic -t orders -a -cleanup.policy").prose()).endsWith("attributes: {}");
        assertThat(run("updateSubGroup -g audit -o true --attributes +owner=ops")
                        .prose())
                .contains("do not change how the group behaves", "-o has no effect");
    }
}
