package io.pocketmq.internal.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MessageCommandsTest extends StoreFixture {
    private static List<String> bodies(Result result) {
        return result.lines().stream()
                .filter(line -> line.contains("BODY: "))
                .map(line -> line.replaceFirst(".*BODY: ", ""))
                .toList();
    }

    @Test
    void aMessageIsFoundByIdAndByOffsetWithItsStateInEachGroup() {
        List<MessageId> ids = seed();
        assertThat(run("queryMsgById -t orders -i", ids.get(2) + "," + ids.get(3))
                        .lines())
                .containsSubsequence(
                        "OffsetID: " + ids.get(2),
                        "Tags: paid",
                        "Keys: k0",
                        "Queue ID: 0",
                        "Queue Offset: 1",
                        "Properties: {n=2}",
                        "Message Body: m2",
                        "billing CONSUMED CONSUMED -",
                        "Message Body: m3",
                        "billing NOT_CONSUME_YET WAITING -");
        assertThat(run("queryMsgByUniqueKey -t orders -a --json -i", ids.get(5)).json("messages.0.body"))
                .isEqualTo("m5");
        assertThat(run("queryMsgByOffset -t orders -b any -i 1 -o 2 --json").json("messages.0.id"))
                .isEqualTo(ids.get(5).toString());

        assertThat(run("queryMsgByOffset -t orders -i 1 -o 3").refused(1)).contains("no message at offset 3");
        assertThat(run("queryMsgById -i", "0".repeat(32)).refused(1)).contains("No message");
        assertThat(run("queryMsgById -t other -i", ids.get(0)).refused(1)).contains("is in orders");
    }

    @Test
    void aConditionKeepsTheDoubleQuotesAtBothItsEnds() {
        seed();
        assertThat(bodies(run("printMsg -t orders --sql", "\"content-type\" IS NULL AND 5 = \"n\"")))
                .containsExactly("m5");
        assertThat(run("printMsg -t orders --sql", "content-type = 'x'").refused(2))
                .contains("double quotes");
    }

    @Test
    void queryMsgByIdSendsACopy() {
        run("queryMsgById -s true -i", seed().get(0)).ok();
        assertThat(bodies(run("printMsg -t orders -s created"))).containsExactlyInAnyOrder("m0", "m0", "m1");
    }

    @Test
    void queryMsgByKeyKeepsWithinItsTimesAndSaysWhatTheyAre() {
        List<MessageId> ids = seed();
        Result result = run("queryMsgByKey -t orders -k k0 -b", "5m ago", "-e", "2026-03-02 10:04");

        assertThat(result.lines()).hasSize(3).element(2).asString().startsWith(ids.get(4) + " 0 2");
        assertThat(result.err()).contains("From 2026-03-02T10:01:00.000Z", "Up to 2026-03-02T10:04:00.000Z");
        assertThat(run("queryMsgByKey -t orders -k k0 -m 1").lines()).hasSize(2);
    }

    @Test
    void queryCqDumpsIndexEntries() {
        MessageId id = seed().get(2);
        Result dump = run("queryCq -t orders -q 0 -i 1 -c 1 -g billing --json");
        assertThat(dump.json("entries.0.logPosition")).isEqualTo(Long.toString(ApiAccess.position(id)));
        assertThat(dump.json("maxOffset")).isEqualTo("3");
    }

    @Test
    void messagesArePrintedByTimeTagConditionAndQueue() {
        seed();
        assertThat(bodies(run("printMsg -t orders"))).containsExactly("m0", "m2", "m4", "m1", "m3", "m5");
        assertThat(bodies(run("printMsg -t orders -s paid -e 2026-03-02T10:04Z")))
                .containsExactly("m2", "m4", "m3");
        assertThat(bodies(run("printMsg -t orders --sql", "n = '5'"))).containsExactly("m5");
        assertThat(bodies(run("printMsg -t orders -d false"))).isEmpty();
        assertThat(bodies(run("printMsgByQueue -t orders -a any -i 1 -p true -d true")))
                .containsExactly("m1", "m3", "m5");
        assertThat(run("printMsgByQueue -t orders -i 1 -f true").lines())
                .containsExactly("#Tag #Count", "paid 2", "created 1");
    }

    @Test
    void consumeMessagePeeksAndCommitsNothing() {
        seed();
        assertThat(bodies(run("consumeMessage -t orders -c 3"))).containsExactly("m0", "m1", "m2");
        assertThat(bodies(run("consumeMessage -t orders -b any -i 0 -o 1"))).containsExactly("m2", "m4");
        assertThat(bodies(run("consumeMessage -t orders -g billing"))).containsExactly("m1", "m3", "m4", "m5");
        assertThat(offsets("billing")).containsExactly(2L, 0L);
    }

    @Test
    void nothingInAMessageCanActOnTheTerminal() {
        String awkward = "\033[31mred\r\n" + (char) 0x9b + (char) 0x202e + "é";
        MessageId id = inspect(mq -> {
            mq.store()
                    .append(
                            QUEUE_0,
                            Message.builder("orders")
                                    .body(new byte[] {'a', (byte) 0xe9, 0})
                                    .build());
            return mq.store()
                    .append(
                            QUEUE_0,
                            Message.builder("orders")
                                    .key(awkward)
                                    .property(awkward, awkward)
                                    .body(awkward)
                                    .build())
                    .id();
        });

        for (String line : List.of(
                "printMsg -t orders", "queryMsgById -i " + id, "printMsg -t orders --json", "export -t orders")) {
            assertThat(run(line).lines()).as(line).allMatch(text -> text.chars().noneMatch(Text::isUnsafe));
        }
        assertThat(bodies(run("printMsg -t orders")))
                .containsExactly("a\\xe9\\u0000", "\\u001b[31mred\\r\\n\\u009b\\u202eé");
        assertThat(bodies(run("printMsg -t orders -c latin1"))).startsWith("aé\\u0000");
        assertThat(run("queryMsgById --json -i", id).json("messages.0.body")).isEqualTo(awkward);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void tailFollowsATopicAsItGrows(boolean socket) {
        seed();
        try (PocketMQ mq = socket ? host() : builder().open()) {
            Queue<String> later = new ArrayDeque<>(List.of("a", "b"));
            duringPause = () -> {
                mq.admin().resizeTopic("orders", 3);
                mq.store().append(new MessageQueue("orders", 2), order("k", later.remove()));
                mq.store().flush();
            };
            assertThat(bodies(run("tail -t orders -l 3 -c 5"))).containsExactly("m3", "m4", "m5", "a", "b");
        }
    }

    @Test
    void tailCarriesOnWhenTheApplicationStops() {
        seed();
        PocketMQ mq = host();
        duringPause = () -> {
            mq.producer().send(order("k", "last"));
            mq.close();
        };
        assertThat(bodies(run("tail -t orders -l 0 -c 1"))).containsExactly("last");
    }

    @Test
    void sendMessageSendsWhatWasTyped() {
        seed();
        assertThat(run("sendMessage -t orders -k key -c tag -b any -i 1 --property a=b=c -p", "@home ${x} 100%")
                        .lines()
                        .get(1))
                .startsWith("shop 1 SEND_OK");

        StoredMessage sent = inspect(mq -> mq.admin().findByOffset(QUEUE_1, 3).orElseThrow());
        assertThat(List.of(sent.key(), sent.tag(), sent.property("a"), sent.bodyAsString()))
                .containsExactly("key", "tag", "b=c", "@home ${x} 100%");
    }

    @Test
    void aValueMayStartWithADashButAMissingOneNeverTakesAFlag() {
        seed();
        assertThat(run("sendMessage -t orders -p --dry-run").refused(2)).contains("-p needs a value");
        run("sendMessage -t orders -c dash -i 0 -p -today -m").ok();
        run("sendMessage -t orders -c dash -i 0 -p=--json").ok();

        assertThat(bodies(run("printMsg -t orders -s dash"))).containsExactly("-today", "--json");
    }

    @Test
    void theProbesWriteRealMessages() {
        seed();
        assertThat(run("sendMsgStatus -b any -c 3 -s 7").lines()).hasSize(4);
        assertThat(run("clusterRT -a 2 -s 7 --times 2 -p true -m room").lines())
                .hasSize(4)
                .last()
                .asString()
                .endsWith(" 2 0");
        assertThat(run("checkMsgSendRT -t orders -a 4 --json").json("sends.3.queue"))
                .isEqualTo("1");

        try (PocketMQ mq = builder().open()) {
            assertThat(messages(mq, "pocketmq-probe")).hasSize(7).allMatch(message -> message.bodyLength() == 7);
            assertThat(messages(mq, "orders")).hasSize(10);
        }
    }

    @Test
    void aMessageThatIsNoDeadLetterIsNotDeliveredAgainAndTheResetIsGiven() {
        Result result = run("queryMsgById -g billing -d any -i", seed().get(2));

        assertThat(result.exit()).isEqualTo(1);
        assertThat(result.out()).contains("not a dead letter", "resetOffsetByTime -g billing -t orders -q 0 -o 1");
        assertThat(offsets("billing")).containsExactly(2L, 0L);
    }

    @Test
    void columnsLineUpAroundWideCharactersAndInvisibleOnesAreShown() {
        seed();
        String hidden = "a" + (char) 0x200b + (char) 0x200f;
        for (String tag : List.of("注文😀", "e" + (char) 0x301, hidden)) {
            run("sendMessage -t orders -p x -k odd -c", tag).ok();
        }

        assertThat(run("queryMsgByKey -t orders -k odd").ok().out())
                .contains(
                        "#Tag" + " ".repeat(11) + "#Store",
                        "注文😀" + " ".repeat(9) + "2026",
                        "e" + (char) 0x301 + " ".repeat(14) + "2026",
                        "a\\u200b\\u200f  2026");
        assertThat(run("queryMsgByKey -t orders -k odd --json").json("messages.2.tag"))
                .isEqualTo(hidden);
    }

    @Test
    void aSendThatCreatesItsTopicSaysSo() {
        seed();
        assertThat(run("sendMessage -t ordres -p x").prose()).contains("There was no topic ordres");
        assertThat(run("sendMessage -t orders -p x").prose()).doesNotContain("There was no topic");
    }
}
