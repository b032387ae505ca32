package io.pocketmq.endpoint;

import static io.pocketmq.endpoint.RawClient.bodies;
import static io.pocketmq.endpoint.RawClient.messages;
import static io.pocketmq.endpoint.RawClient.pull;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.ScheduledMessage;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.RequestCode;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.TransactionState;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

/** Messages that fit one side and not quite the other, and the edges of transactions and recalls. */
final class ClientMessageTest extends EndpointFixture {
    private static long position(Frame sent) {
        return HexFormat.fromHexDigitsToLong(sent.text("msgId"), 16, 32);
    }

    private static Frame end(long position, int decision) {
        return Frame.of(
                RequestCode.END_TRANSACTION,
                "producerGroup",
                "senders",
                "commitLogOffset",
                position,
                "commitOrRollback",
                decision);
    }

    @Test
    void aSeparatorInANativePropertyCannotStartAnotherProperty() throws IOException {
        mq.producer()
                .send(Message.builder("orders")
                        .property("note", "x\u0002admin\u0001yes")
                        .property("empty", "")
                        .build());

        assertThat(messages(raw().ok(pull("billing", "orders", 0))).get(0).properties())
                .containsEntry("note", "x\uFFFDadmin\u0001yes")
                .containsOnlyKeys("note", "UNIQ_KEY", "CLUSTER", "MSG_REGION", "TRACE_ON");
    }

    @Test
    void propertiesThatAClientCannotTakeAreLeftOutAndTheQueueGoesOn() throws Throwable {
        mq.producer()
                .send(Message.builder("orders")
                        .key("k".repeat(1000))
                        .property("large", "x".repeat(32_700))
                        .property("small", "y")
                        .body("a")
                        .build());
        send("b");
        RawClient client = raw();

        String log = logOf(() ->
                assertThat(bodies(client.ok(pull("billing", "orders", 0)))).containsExactly("a", "b"));

        RawClient.Pulled first =
                messages(client.ok(pull("billing", "orders", 0))).get(0);
        assertThat(first.properties())
                .containsOnlyKeys("small", "KEYS", "UNIQ_KEY", "CLUSTER", "MSG_REGION", "TRACE_ON");
        assertThat(log).contains("without their largest properties", "\"large\"");
        client.ok(Frame.of(RequestCode.SEND_BACK, "group", "billing", "offset", first.position()));
    }

    @Test
    void aMessageThatNoFrameCanHoldStopsItsQueueWithAReason() throws IOException {
        start(PocketMQ.builder().maxBodyBytes(20 << 20), RocketMQEndpoint.builder());
        send("small");
        mq.producer().send(Message.builder("orders").body(new byte[16 << 20]).build());
        RawClient client = raw();
        client.ok(RawClient.heartbeat("one", "billing", "orders", "*"));

        assertThat(client.ok(pull("billing", "orders", 0)).number("nextBeginOffset"))
                .isEqualTo(1);
        String reason = client.refused(AnswerCode.ERROR, pull("billing", "orders", 1));

        assertThat(reason).contains("orders/0@1", "16 MiB");
        assertThat(mq.admin().group("billing").pausedBecause()).hasValue(reason);
    }

    @Test
    void aCopyOfACompressedMessageWithAnotherBodyIsNotMarkedCompressed() throws IOException {
        RawClient client = raw();
        client.ok(RawClient.send("orders", 0, "as if it were zstd").with("f", 0x201));

        mq.producer()
                .send(Message.builder("orders")
                        .content(stored("orders").get(0))
                        .body("plain")
                        .build());

        assertThat(bodies(client.ok(pull("billing", "orders", 1)))).containsExactly("plain");
    }

    @Test
    void noClientIsGivenAMessagePastItsTimeToLive() throws IOException {
        AtomicReference<Instant> now = new AtomicReference<>(Instant.now());
        start(PocketMQ.builder().clock(now::get), RocketMQEndpoint.builder());
        mq.producer()
                .send(Message.builder("orders")
                        .timeToLive(Duration.ofSeconds(5))
                        .body("brief")
                        .build());
        send("lasting");
        RawClient client = raw();
        long brief = messages(client.ok(pull("billing", "orders", 0))).get(0).position();

        client.ok(Frame.of(RequestCode.SEND_BACK, "group", "billing", "offset", brief));
        now.set(now.get().plusSeconds(6));

        assertThat(bodies(client.ok(pull("billing", "orders", 0)))).containsExactly("lasting");
        assertThat(mq.admin().scheduled(10)).isEmpty();
    }

    @Test
    void delayLevelsAreRocketMQsUnlessTheyAreSet() throws IOException {
        Instant now = Instant.parse("2026-03-02T10:00:00Z");
        start(PocketMQ.builder().clock(() -> now), RocketMQEndpoint.builder());
        RawClient shortened = closing(new RawClient(closing(RocketMQEndpoint.builder()
                        .delayLevels(Duration.ofMillis(1), Duration.ofMillis(2))
                        .start(mq))
                .port()));

        raw().ok(RawClient.send("orders", 0, "a", "DELAY", "16"));
        shortened.ok(RawClient.send("orders", 0, "b", "DELAY", "16"));

        assertThat(mq.admin().scheduled(10))
                .extracting(ScheduledMessage::dueAt)
                .containsExactly(now.plusMillis(2), now.plusSeconds(1800));
        assertThat(raw().refused(AnswerCode.BAD_MESSAGE, RawClient.send("orders", 0, "c", "DELAY", "soon")))
                .contains("DELAY", "\"soon\"");
    }

    @Test
    void aRecallHandleWorksOnlyForItsOwnTopic() throws IOException {
        RawClient client = raw();
        String handle = client.ok(RawClient.send("orders", 0, "a", "TIMER_DELAY_SEC", "3600"))
                .text("recallHandle");
        String changed = Base64.getUrlEncoder()
                .encodeToString(new String(Base64.getUrlDecoder().decode(handle), UTF_8)
                        .replace("orders", "mine")
                        .getBytes(UTF_8));

        client.refused(
                AnswerCode.ILLEGAL_OPERATION, Frame.of(RequestCode.RECALL, "topic", "mine", "recallHandle", changed));
        client.refused(
                AnswerCode.ILLEGAL_OPERATION, Frame.of(RequestCode.RECALL, "topic", "orders", "recallHandle", "?"));
        assertThat(mq.admin().scheduled(10)).hasSize(1);

        client.ok(Frame.of(RequestCode.RECALL, "topic", "orders", "recallHandle", handle));
        assertThat(mq.admin().scheduled(10)).isEmpty();
    }

    @Test
    void twoHalfMessagesWithOneIdAreDecidedApart() throws IOException {
        RawClient client = raw();
        long first = position(client.ok(RawClient.send("orders", 0, "first", "TRAN_MSG", "true", "UNIQ_KEY", "AB")));
        long second = position(client.ok(RawClient.send("orders", 0, "second", "TRAN_MSG", "true", "UNIQ_KEY", "AB")));

        client.ok(end(second, 8));
        client.ok(end(first, 12));

        client.refused(AnswerCode.NOT_FOUND, end(first, 8));
        assertThat(stored("orders")).extracting(StoredMessage::bodyAsString).containsExactly("second");
    }

    @Test
    void anOperatorsDecisionStandsAgainstTheClients() throws IOException {
        start(PocketMQ.builder(), RocketMQEndpoint.builder().checkBackAfter(Duration.ofMillis(1)));
        RawClient client = raw();
        long half = position(client.ok(RawClient.send("orders", 0, "half", "TRAN_MSG", "true", "UNIQ_KEY", "AB")));
        assertThat(bodies(client.awaitTold(RequestCode.CHECK_TRANSACTION))).containsExactly("half");

        mq.admin().resolveTransaction("senders", "AB", TransactionState.ROLLBACK);
        client.call(end(half, 8));

        assertThat(stored("orders")).isEmpty();
    }

    @Test
    void aNativeMessageIsFoundByItsIdAndADelayedOneByTheOffsetIdOfItsSend() throws IOException {
        RawClient client = raw();
        MessageId id = mq.producer()
                .send(Message.builder("orders").body("native").build())
                .id();
        long delayed = position(client.ok(RawClient.send("orders", 0, "delayed", "TIMER_DELAY_MS", "1")));
        RocketClients.eventually().until(() -> stored("orders").size() == 2);

        assertThat(bodies(client.ok(
                        Frame.of(RequestCode.FIND_BY_KEY, "topic", "orders", "key", id, "_UNIQUE_KEY_QUERY", true))))
                .containsExactly("native");
        assertThat(bodies(client.ok(Frame.of(RequestCode.FIND_BY_POSITION, "offset", delayed))))
                .containsExactly("delayed");
        for (long nowhere : new long[] {-1, 0, delayed + 1, Long.MAX_VALUE}) {
            client.refused(AnswerCode.NOT_FOUND, Frame.of(RequestCode.FIND_BY_POSITION, "offset", nowhere));
        }
    }

    @Test
    void aDeliveredMessageHasWhatAConsumerNeedsToTraceIt() throws IOException {
        send("a");

        assertThat(messages(raw().ok(pull("billing", "orders", 0))).get(0).properties())
                .containsEntry("TRACE_ON", "true")
                .containsEntry("MSG_REGION", "DefaultRegion");
    }
}
