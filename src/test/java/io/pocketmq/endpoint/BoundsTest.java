package io.pocketmq.endpoint;

import static io.pocketmq.endpoint.RawClient.bodies;
import static io.pocketmq.endpoint.RawClient.pull;
import static io.pocketmq.endpoint.RawClient.waitingPull;
import static io.pocketmq.endpoint.RocketClients.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.internal.disk.MemoryDisk;
import io.pocketmq.internal.endpoint.Endpoint;
import io.pocketmq.internal.endpoint.EndpointSettings;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.LoopbackServer;
import io.pocketmq.internal.remoting.PropertyText;
import io.pocketmq.internal.remoting.RequestCode;
import io.pocketmq.internal.run.ThreadRunner;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.StoredMessage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.DeflaterOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Bad input and greedy clients cost only their own connection. */
final class BoundsTest extends EndpointFixture {
    private static byte[] framed(int kind, byte[] header) {
        return ByteBuffer.allocate(8 + header.length)
                .putInt(4 + header.length)
                .putInt(kind << 24 | header.length)
                .put(header)
                .array();
    }

    private static byte[] json(String header) {
        return framed(0, header.replace('\'', '"').getBytes(UTF_8));
    }

    static Stream<Arguments> malformed() {
        return Stream.of(
                Arguments.of(
                        "must have 4 to 16777212",
                        ByteBuffer.allocate(4).putInt(16 << 20).array()),
                Arguments.of("must have 4 to", ByteBuffer.allocate(4).putInt(-1).array()),
                Arguments.of("must have 4 to", "GET / HTTP/1.1\r\n\r\n".getBytes(UTF_8)),
                Arguments.of("gRPC", "PRI * HTTP/2.0\r\n".getBytes(UTF_8)),
                Arguments.of("TLS", new byte[] {0x16, 3, 1, 2, 0}),
                Arguments.of("unknown kind 7", framed(7, new byte[0])),
                Arguments.of(
                        "a header has 9 bytes",
                        ByteBuffer.allocate(8).putInt(8).putInt(9).array()),
                Arguments.of(
                        "the limit is 262144",
                        ByteBuffer.allocate(8).putInt(1 << 20).putInt(300_000).array()),
                Arguments.of(
                        "ends too soon",
                        framed(
                                1,
                                ByteBuffer.allocate(17)
                                        .putInt(13, Integer.MAX_VALUE)
                                        .array())),
                Arguments.of("nested more than 32", json("{'a':" + "[".repeat(100_000))),
                Arguments.of("closing quote", json("{'code")),
                Arguments.of("\"code\" is missing", json("{}")),
                Arguments.of("wrong type", json("{'code':106,'extFields':{'a':[]}}")),
                Arguments.of("32-bit", json("{'code':1e99}")));
    }

    @ParameterizedTest
    @MethodSource("malformed")
    void aMalformedFrameClosesOnlyItsOwnConnection(String reason, byte[] bytes) throws Throwable {
        RawClient good = raw();
        good.write(waitingPull("billing", "orders", 0));
        RawClient bad = raw();

        String log = logOf(() -> {
            bad.socket.getOutputStream().write(bytes);
            assertThat(bad.answer()).isNull();
        });
        send("a");

        assertThat(log).contains(reason).doesNotContain("\tat ");
        assertThat(bodies(good.answer())).containsExactly("a");
    }

    @Test
    void aBinaryHeaderFromRocketMQsEncoderIsRead() throws IOException {
        var request =
                org.apache.rocketmq.remoting.protocol.RemotingCommand.createRequestCommand(RequestCode.SEND, null);
        request.setSerializeTypeCurrentRPC(org.apache.rocketmq.remoting.protocol.SerializeType.ROCKETMQ);
        request.addExtField("b", "orders");
        request.addExtField("i", "KEYS\u0001clé");
        request.setBody(new byte[] {1});
        RawClient client = raw();

        client.socket.getOutputStream().write(request.encode().array());

        assertThat(client.answer().code()).isZero();
        assertThat(stored("orders")).extracting(StoredMessage::key).containsExactly("clé");
    }

    @Test
    void anUnsupportedOrIncompleteRequestIsAnsweredAndTheConnectionGoesOn() throws IOException {
        RawClient client = raw();

        assertThat(client.refused(AnswerCode.UNSUPPORTED, Frame.of(200_050)))
                .contains("does not support request code 200050");
        assertThat(client.refused(AnswerCode.ERROR, Frame.of(RequestCode.PULL)))
                .contains("lacks the field consumerGroup");
        assertThat(client.refused(AnswerCode.ERROR, RawClient.json(RequestCode.HEARTBEAT, "{'a':".repeat(1000))))
                .contains("nested");
        assertThat(client.refused(AnswerCode.ERROR, RawClient.json(RequestCode.HEARTBEAT, " ".repeat(3 << 20))))
                .contains("over the limit");
        assertThat(client.refused(
                        AnswerCode.BAD_MESSAGE,
                        Frame.of(RequestCode.SEND_BATCH, "b", "orders").withBody(new byte[30])))
                .contains("inside message 2");
        assertThat(client.refused(AnswerCode.BAD_MESSAGE, RawClient.send("../x", 0, "a")))
                .contains("may only use");
        assertThat(client.refused(AnswerCode.ERROR, RawClient.send("orders", 1, "a")))
                .contains("no queue 1");
        assertThat(stored("orders")).isEmpty();
    }

    @Test
    void aBodyIsInflatedOnlyUpToTheStoresLimit() throws IOException {
        ByteArrayOutputStream compressed = new ByteArrayOutputStream();
        try (OutputStream out = new DeflaterOutputStream(compressed)) {
            out.write(new byte[(4 << 20) + 1]);
        }
        Frame send = RawClient.send("orders", 0, "not zlib").with("f", 0x301);
        RawClient client = raw();

        assertThat(client.refused(AnswerCode.BAD_MESSAGE, send.withBody(compressed.toByteArray())))
                .contains("inflates to more than", "4194304");
        assertThat(client.refused(AnswerCode.BAD_MESSAGE, send)).contains("cannot be inflated");
    }

    @Test
    void connectionsPastTheLimitAreTurnedAwayUntilOneEnds() throws IOException {
        List<RawClient> clients = new ArrayList<>();
        while (clients.size() < LoopbackServer.MAX_LINKS) {
            clients.add(raw());
        }
        clients.get(clients.size() - 1).settle();

        assertThat(raw().answer()).isNull();

        clients.get(0).close();
        eventually()
                .ignoreException(SocketException.class)
                .until(() -> raw().call(Frame.of(RequestCode.CLUSTER)) != null);
    }

    @Test
    void oneClientCannotTakeAllTheWaitingPulls() throws IOException {
        RawClient greedy = raw();
        Frame heavy = waitingPull("billing", "orders", 0).with("padding", "x".repeat(127 << 10));
        for (int i = 0; i < 128; i++) {
            greedy.write(heavy);
        }

        assertThat(greedy.refused(AnswerCode.BUSY, waitingPull("billing", "orders", 0)))
                .contains("Too many pulls are waiting");

        RawClient other = raw();
        other.write(waitingPull("billing", "orders", 0));
        other.settle();
        send("a");
        assertThat(bodies(other.answer())).containsExactly("a");
    }

    @Test
    void aClientThatStopsReadingHoldsUpNobodyElse() throws IOException {
        RawClient deaf = raw();
        deaf.ok(RawClient.heartbeat("deaf", "billing", "orders", "*"));
        for (int i = 0; i < 200; i++) {
            deaf.write(waitingPull("billing", "orders", 0));
        }
        deaf.settle();
        RawClient other = raw();

        for (int i = 0; i < 20; i++) {
            other.ok(RawClient.send("orders", 0, "x".repeat(1 << 20)));
            other.ok(RawClient.heartbeat("other", "billing", "orders", "tag" + i));
            assertThat(bodies(other.ok(pull("audit", "orders", i)))).hasSize(1);
        }

        endpoint.close();
        assertThat(EndpointLifecycleTest.endpointThreads()).isEmpty();
    }

    @Test
    void aClientThatGoesOnNotReadingLosesItsConnectionAndItsQueues() throws Exception {
        Engine engine =
                closing(Engine.open(new MemoryDisk(), StoreConfig.DEFAULTS.forMemory(), ThreadRunner.onSystemClock()));
        Endpoint impatient = Endpoint.start(
                engine,
                new EndpointSettings(0, false, List.of(PATIENCE), null, PATIENCE, Map.of(), Duration.ofMillis(200)));
        RawClient deaf = closing(new RawClient(impatient.port()));
        deaf.ok(RawClient.heartbeat("deaf", "billing", "orders", "*"));
        deaf.ok(RawClient.send("orders", 0, "x".repeat(1 << 20)));

        for (int i = 0; i < 50; i++) {
            deaf.write(pull("billing", "orders", 0));
        }

        eventually().until(() -> engine.admin().group("billing").members().isEmpty());
    }

    @Test
    void requestsWithRandomFieldsAreEachAnswered() throws IOException {
        Random random = new Random(19);
        String[] numbers = {
            "0",
            "1",
            "-1",
            "8",
            "6",
            "4096",
            "2147483647",
            "-2147483648",
            "9223372036854775807",
            "-9223372036854775808",
            "x"
        };
        String[] names = {
            "orders",
            "billing",
            "%RETRY%billing",
            "%DLQ%billing",
            "%RETRY%",
            "TBW102",
            "",
            "a b",
            "\u0001",
            "n".repeat(127)
        };
        int[] codes = {
            10, 11, 12, 14, 15, 17, 21, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 41, 42, 46, 102, 105, 106, 200, 201,
            202, 203, 204, 206, 207, 208, 215, 222, 300, 307, 309, 310, 310, 310, 320, 324, 325, 351, 352, 361, 370
        };
        RawClient client = raw();
        Set<Integer> answers = new HashSet<>();
        for (int i = 0; i < 10_000; i++) {
            Supplier<String> name = () -> names[random.nextInt(random.nextBoolean() ? 3 : names.length)];
            Supplier<String> number = () -> numbers[random.nextInt(random.nextInt(3) > 0 ? 2 : numbers.length)];
            Frame request = Frame.of(codes[random.nextInt(codes.length)]);
            for (String field :
                    "a b topic group groupName consumerGroup producerGroup clientId key namespace msgId recallHandle"
                            .split(" ", -1)) {
                request = request.with(field, name.get());
            }
            for (String field :
                    ("e f g h j l queueId queueOffset maxMsgNums maxMsgBytes sysFlag commitOffset timestamp offset delayLevel maxNum"
                                    + " maxReconsumeTimes beginTimestamp endTimestamp commitLogOffset commitOrRollback perm")
                            .split(" ", -1)) {
                request = request.with(field, number.get());
            }
            String property = List.of(
                            "DELAY",
                            "TIMER_DELAY_SEC",
                            "TIMER_DELAY_MS",
                            "TIMER_DELIVER_MS",
                            "KEYS",
                            "CHECK_IMMUNITY_TIME_IN_SECONDS")
                    .get(random.nextInt(6));
            request = request.with("readQueueNums", random.nextInt(4), "writeQueueNums", random.nextInt(4))
                    .with(
                            "i",
                            PropertyText.format(
                                    Map.of(property, number.get(), "TRAN_MSG", "" + (random.nextInt(9) == 0))))
                    .withBody(
                            random.nextBoolean()
                                    ? RawClient.heartbeat("id", name.get(), name.get(), name.get())
                                            .body()
                                    : RawClient.lock(0, name.get(), name.get(), name.get())
                                            .body());

            Frame answer = client.call(request);

            assertThat(answer)
                    .as("the answer to %d %s", request.code(), request.fields())
                    .isNotNull();
            answers.add(answer.code());
        }
        assertThat(answers).contains(0, 1, 13, 16, 17, 19, 22);
        assertThat(mq.admin().verify().problems()).isEmpty();
    }
}
