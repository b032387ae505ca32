package io.pocketmq.endpoint;

import static io.pocketmq.endpoint.RocketClients.awaitCount;
import static io.pocketmq.endpoint.RocketClients.bodies;
import static io.pocketmq.endpoint.RocketClients.eventually;
import static io.pocketmq.endpoint.RocketClients.message;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.internal.acl.Account;
import io.pocketmq.internal.acl.Right;
import io.pocketmq.internal.acl.StoredAccounts;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;

/** Access control, with the signatures that RocketMQ's own clients make. */
@SuppressWarnings("deprecation") // The producer's look-ups have no successor.
final class AccountsOfClientsTest extends EndpointFixture {
    private static final String SECRET = "s3crét-of-the-shop";

    private void allow(String accessKey, String topics, String groups) {
        operator()
                .putAccount(
                        new Account(
                                accessKey,
                                false,
                                Right.DENY,
                                Right.DENY,
                                StoredAccounts.parseRights(topics),
                                StoredAccounts.parseRights(groups),
                                ""),
                        SECRET);
    }

    private RocketClients as(String accessKey, String secret) {
        return closing(new RocketClients(
                endpoint.address(), new AclClientRPCHook(new SessionCredentials(accessKey, secret)), client -> {}));
    }

    @Test
    void theRightKeyIsServedInEverythingThatItMayDo() throws Exception {
        allow("shop", "orders=PUB|SUB", "billing=SUB,auditing=SUB");
        RocketClients clients = as("shop", SECRET);
        DefaultMQProducer producer = clients.producer();
        var keyed = new org.apache.rocketmq.common.message.Message(
                "orders", "", "clé", "a".repeat(5000).getBytes(UTF_8));

        String offsetId = producer.send(keyed).getOffsetMsgId();
        producer.send(List.of(message("orders", "b"), message("orders", "c")));
        List<MessageExt> calls =
                RocketClients.start(clients.push("billing", "orders", "*"), call -> call.getReconsumeTimes() > 0);
        List<MessageExt> orderly = new CopyOnWriteArrayList<>();
        RocketClients.startOrderly(clients.push("auditing", "orders", "*"), orderly::add);

        assertThat(awaitCount(calls, 6)).hasSize(6);
        assertThat(awaitCount(orderly, 3)).hasSize(3);
        assertThat(producer.queryMessage("orders", "clé", 1, 0, Long.MAX_VALUE).getMessageList())
                .hasSize(1);
        assertThat(producer.viewMessage("orders", offsetId).getKeys()).isEqualTo("clé");
    }

    @Test
    void aWrongKeyNoKeyAndNoPermissionAreRefusedAndNoSecretIsShown() throws Throwable {
        allow("shop", "orders=PUB", "");
        allow("reader", "orders=SUB", "");
        Map<RocketClients, String> reasons = Map.of(
                as("shop", "wrong-secret"), "signature is wrong",
                as(SECRET, "shop"), "No account has the request's access key",
                clients(), "has no access key",
                as("reader", SECRET), "The account reader has no PUB permission for topic \"orders\"");

        String log = logOf(() -> {
            for (Map.Entry<RocketClients, String> expected : reasons.entrySet()) {
                DefaultMQProducer producer = expected.getKey().producer();
                assertThatThrownBy(() -> producer.send(message("orders", "a")))
                        .hasStackTraceContaining(expected.getValue());
                assertThatThrownBy(() -> producer.send(List.of(message("orders", "a"), message("orders", "b"))))
                        .hasStackTraceContaining(expected.getValue());
                assertThatThrownBy(() -> producer.send(message("new-topic", "a")))
                        .hasStackTraceContaining("CODE: 16");
            }
        });

        assertThat(log).contains(reasons.values()).doesNotContain("s3cr", "wrong-secret");
        assertThat(mq.admin().topics()).extracting(TopicInfo::name).containsExactly("orders");
        assertThat(stored("orders")).isEmpty();
    }

    @Test
    void aConsumerWithoutPermissionForItsGroupOrTopicDoesNotJoin() throws Throwable {
        allow("shop", "orders=SUB", "billing=SUB");
        send("a");
        List<List<MessageExt>> refused = new ArrayList<>();

        String log = logOf(() -> {
            refused.add(RocketClients.start(as("shop", SECRET).push("other", "orders", "*")));
            refused.add(RocketClients.start(as("shop", SECRET).push("billing", "salaries", "*")));
            refused.add(RocketClients.start(clients().push("billing", "orders", "*")));
        });
        List<MessageExt> served = RocketClients.start(as("shop", SECRET).push("billing", "orders", "*"));

        assertThat(bodies(awaitCount(served, 1))).containsExactly("a");
        assertThat(log).contains("no SUB permission for group \"other\"", "no SUB permission for topic \"salaries\"");
        assertThat(refused).allSatisfy(calls -> assertThat(calls).isEmpty());
        assertThat(mq.admin().groups())
                .singleElement()
                .satisfies(group -> assertThat(group.members()).hasSize(1));
    }

    @Test
    void theFirstAccountShutsOutAConsumerThatWasAlreadyWaiting() throws Exception {
        List<MessageExt> stranger = RocketClients.start(clients().push("billing", "orders", "*"));
        send("open");
        assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();

        allow("shop", "orders=SUB", "billing=SUB");
        send("private");
        eventually().until(() -> mq.admin().group("billing").members().isEmpty());

        assertThat(bodies(awaitCount(RocketClients.start(as("shop", SECRET).push("billing", "orders", "*")), 1)))
                .containsExactly("private");
        assertThat(bodies(stranger)).containsExactly("open");
    }

    @Test
    void anAccountOfTheBuildersMayDoEverythingAndIsNotStored() throws Exception {
        start(PocketMQ.builder(), RocketMQEndpoint.builder().account("root", SECRET));
        DefaultMQProducer stranger = clients().producer();

        as("root", SECRET).producer().send(message("orders", "a"));

        assertThatThrownBy(() -> stranger.send(message("orders", "b"))).hasStackTraceContaining("has no access key");
        assertThat(stored("orders")).hasSize(1);
        assertThat(operator().accessList().accounts()).isEmpty();
    }
}
