package io.pocketmq.endpoint;

import static io.pocketmq.endpoint.RawClient.onQueue;
import static io.pocketmq.endpoint.RawClient.pull;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.internal.acl.Account;
import io.pocketmq.internal.acl.Right;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.RequestCode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Each request that reads or changes something needs its own permission. */
final class PermissionTest extends EndpointFixture {
    private static Frame signed(String accessKey, Frame request) {
        Frame keyed = request.with("AccessKey", accessKey);
        byte[] fields = String.join("", new TreeMap<>(keyed.fields()).values()).getBytes(UTF_8);
        byte[] content = ByteBuffer.allocate(fields.length + keyed.body().length)
                .put(fields)
                .put(keyed.body())
                .array();
        return keyed.with("Signature", org.apache.rocketmq.acl.common.AclUtils.calSignature(content, "secret"));
    }

    private void allow(String accessKey, boolean admin, Right topics, Right groups) {
        operator().putAccount(new Account(accessKey, admin, topics, groups, Map.of(), Map.of(), ""), "secret");
    }

    private List<String> refusedFor(RawClient client, Frame request) throws IOException {
        List<String> refused = new ArrayList<>();
        for (String account : List.of("nothing", "pub", "topic", "group", "sub", "admin")) {
            if (client.call(signed(account, request)).code() == AnswerCode.NO_PERMISSION) {
                refused.add(account);
            }
        }
        assertThat(client.call(request).code()).isEqualTo(AnswerCode.NO_PERMISSION);
        return refused;
    }

    @Test
    void eachRequestIsRefusedToExactlyThoseWithoutItsPermission() throws IOException {
        RawClient client = raw();
        send("a");
        long position = RawClient.messages(client.ok(pull("billing", "orders", 0)))
                .get(0)
                .position();
        long half = HexFormat.fromHexDigitsToLong(
                client.ok(RawClient.send("orders", 0, "half", "TRAN_MSG", "true"))
                        .text("msgId"),
                16,
                32);
        allow("nothing", false, Right.DENY, Right.DENY);
        allow("pub", false, Right.PUB, Right.DENY);
        allow("topic", false, Right.SUB, Right.DENY);
        allow("group", false, Right.DENY, Right.SUB);
        allow("sub", false, Right.SUB, Right.SUB);
        allow("admin", true, Right.DENY, Right.DENY);
        Map<List<Frame>, List<String>> expected = new LinkedHashMap<>();
        expected.put(
                List.of(
                        RawClient.send("orders", 0, "a"),
                        Frame.of(RequestCode.SEND_WITH_LONG_NAMES, "topic", "orders"),
                        Frame.of(RequestCode.SEND_BATCH, "b", "orders"),
                        Frame.of(RequestCode.RECALL, "topic", "orders"),
                        Frame.of(RequestCode.END_TRANSACTION, "commitLogOffset", half)),
                List.of("nothing", "topic", "group", "sub"));
        expected.put(
                List.of(
                        pull("billing", "orders", 0),
                        onQueue(RequestCode.LITE_PULL, "billing", "orders").with("queueOffset", 0),
                        onQueue(RequestCode.READ_OFFSET, "billing", "orders"),
                        onQueue(RequestCode.STORE_OFFSET, "billing", "orders"),
                        RawClient.lock(RequestCode.LOCK, "one", "billing", "orders"),
                        RawClient.lock(RequestCode.UNLOCK, "one", "billing", "orders"),
                        Frame.of(RequestCode.SEND_BACK, "group", "billing", "offset", position),
                        RawClient.heartbeat("one", "billing", "orders", "*")),
                List.of("nothing", "pub", "topic", "group"));
        expected.put(
                List.of(
                        Frame.of(RequestCode.FIND_BY_POSITION, "offset", position),
                        Frame.of(RequestCode.FIND_BY_KEY, "topic", "orders")),
                List.of("nothing", "pub", "group"));
        expected.put(
                List.of(
                        RawClient.send("%RETRY%billing", 0, "a"),
                        RawClient.json(RequestCode.LOCK, "{'consumerGroup':'billing','clientId':'one','mqSet':[]}"),
                        Frame.of(RequestCode.MEMBERS, "consumerGroup", "billing")),
                List.of("nothing", "pub", "topic"));
        expected.put(
                IntStream.of(29, 30, 31, 32)
                        .mapToObj(code -> onQueue(code, "", "orders").with("timestamp", 0))
                        .toList(),
                List.of("nothing", "group"));
        expected.put(
                IntStream.of(17, 102, 200, 207, 215, 216, 222, 307, 309)
                        .mapToObj(Frame::of)
                        .toList(),
                List.of("nothing", "pub", "topic", "group", "sub"));

        for (Map.Entry<List<Frame>, List<String>> entry : expected.entrySet()) {
            for (Frame request : entry.getKey()) {
                assertThat(refusedFor(raw(), request))
                        .as("request %d", request.code())
                        .isEqualTo(entry.getValue());
            }
        }
    }

    @Test
    void aChangedFieldOrBodyBreaksTheSignature() throws IOException {
        allow("pub", false, Right.PUB, Right.DENY);
        Frame send = signed("pub", RawClient.send("orders", 0, "a"));
        RawClient client = raw();

        client.ok(send);
        client.refused(AnswerCode.NO_PERMISSION, send.with("b", "other"));
        client.refused(AnswerCode.NO_PERMISSION, send.withBody("b".getBytes(UTF_8)));
    }

    @Test
    void aProducerIsNotAskedAboutATransactionInATopicThatItMayNotWrite() throws IOException {
        start(PocketMQ.builder(), RocketMQEndpoint.builder().checkBackAfter(Duration.ofMillis(5)));
        allow("pub", false, Right.PUB, Right.DENY);
        allow("nothing", false, Right.DENY, Right.DENY);
        RawClient other = raw();
        other.ok(signed(
                "nothing",
                RawClient.json(RequestCode.HEARTBEAT, "{'clientID':'x','producerDataSet':[{'groupName':'senders'}]}")));
        RawClient sender = raw();

        sender.ok(signed("pub", RawClient.send("orders", 0, "half", "TRAN_MSG", "true")));
        for (int i = 0; i < 3; i++) {
            sender.awaitTold(RequestCode.CHECK_TRANSACTION);
        }

        other.ok(signed("nothing", Frame.of(RequestCode.CLUSTER)));
        assertThat(other.told).isEmpty();
    }

    @Test
    void anOpenAddressNeedsNoAccountAndAnotherAddressStillDoes() throws IOException {
        allow("pub", false, Right.PUB, Right.DENY);
        RawClient client = raw();

        operator().setOpenAddresses("10.0.*.*, 127.0.0.{2,3}, 127.0.0.5-9");
        client.refused(AnswerCode.NO_PERMISSION, RawClient.send("orders", 0, "a"));

        for (String patterns : List.of("*", "127.0.0.1", "10.0.0.1,127.0.0.{3,1}", "127.0.0-1.*")) {
            operator().setOpenAddresses(patterns);
            client.ok(RawClient.send("orders", 0, "a"));
        }
    }
}
