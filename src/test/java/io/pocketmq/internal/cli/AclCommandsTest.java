package io.pocketmq.internal.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.endpoint.RocketClients;
import io.pocketmq.endpoint.RocketMQEndpoint;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class AclCommandsTest extends StoreFixture {
    private static final String SECRET = "hunter2-hunter2";

    @Test
    void anAccountIsCreatedChangedShownAndDeleted() {
        seed();

        assertThat(run(
                                "updateAclConfig -c DefaultCluster -a shop -t orders=PUB|SUB,invoices=sub -g billing=SUB -s",
                                SECRET)
                        .prose())
                .contains("success", "first account", "topicPerms: invoices=SUB,orders=PUB|SUB")
                .doesNotContain(SECRET);
        run("updateAclConfig -a shop -u SUB -m true").ok();

        assertThat(run("getAccessConfigSubCommand").lines())
                .containsSubsequence(
                        "accessKey: shop",
                        "secretKey: (hidden)",
                        "admin: true",
                        "defaultTopicPerm: DENY",
                        "defaultGroupPerm: SUB",
                        "groupPerms: billing=SUB");
        assertThat(run("getAccessConfigSubCommand --json").json("accounts.0.topicPerms"))
                .isEqualTo("invoices=SUB,orders=PUB|SUB");
        assertThat(run("clusterAclConfigVersion --json").json("versions.0.aclConfigVersionNum"))
                .isEqualTo("2");
        assertThat(run("deleteAccessConfig -a shop").prose()).contains("last account");
        assertThat(run("deleteAccessConfig -a shop").refused(1)).contains("no account \"shop\"");
    }

    @Test
    void aRunningEndpointFollowsTheCommandsAndAnAccountOutlivesARestart() throws Exception {
        var hook = new org.apache.rocketmq.acl.common.AclClientRPCHook(
                new org.apache.rocketmq.acl.common.SessionCredentials("shop", SECRET));
        input = ("\uFEFF" + SECRET + "\r\n").getBytes(UTF_8);
        try (PocketMQ mq = host()) {
            run("updateAclConfig -a shop -s - -i SUB -u SUB").ok();
        }
        try (PocketMQ mq = host();
                RocketMQEndpoint endpoint = RocketMQEndpoint.start(mq);
                RocketClients clients = new RocketClients(endpoint.address(), hook, client -> {})) {
            DefaultMQProducer producer = clients.producer();
            assertThatThrownBy(() -> producer.send(RocketClients.message("orders", "a")))
                    .hasStackTraceContaining("no PUB permission");

            run("updateAclConfig -a shop -i PUB|SUB").ok();
            producer.send(RocketClients.message("orders", "b"));
            RocketClients.awaitCount(RocketClients.start(clients.push("billing", "orders", "*")), 1);

            assertThat(run("consumerConnection -g billing").prose())
                    .contains("127.0.0.1:", "RocketMQ 5.3.3", "ConsumeType: PUSH");
            assertThat(run("consumerStatus -g billing").prose()).contains("RocketMQ's clients");
            assertThat(run("consumerProgress --json").ok().out()).contains("billing", "PUSH");
        }
    }

    @Test
    void aDryRunChangesNothingAndOpenAddressesAreWarnedOf() {
        seed();

        assertThat(run("updateAclConfig --dry-run -a shop -w 127.0.0.* -s", SECRET)
                        .prose())
                .contains("Dry run", "every local user who knows");
        assertThat(run("updateGlobalWhiteAddr -g 10.0.0.1").prose()).doesNotContain("every local user");
        assertThat(run("updateGlobalWhiteAddr -g 10.0.0.1,127.0.0.2").prose())
                .contains("every local user who can reach");

        assertThat(run("getAccessConfigSubCommand").prose()).contains("10.0.0.1,127.0.0.2", "has no account");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "updateAclConfig -a shop SECRET; 2; belongs to no option",
                "updateAclConfig -a shop --secretkey=SECRET; 2; belongs to no option",
                "updateAclConfig -a shop -s SECRET -s SECRET; 2; option",
                "updateAclConfig -a --secretKey=SECRET; 2; needs a value",
                "updateAclConfig -a shop -m SECRET; 2; --admin takes true|false",
                "updateAclConfig -a shop -s SECRET -i ALL; 2; DENY, PUB, SUB",
                "updateAclConfig -a shop -s SECRET -t orders; 2; name=PERMISSION",
                "updateAclConfig -a shop -s SECRET -t a=PUB,a=SUB; 2; two permissions",
                "updateAclConfig -a shop -s SECRET -w localhost; 2; not an IPv4 pattern",
                "updateAclConfig -s SECRET; 2; --accessKey",
                "updateAclConfig -a shop; 1; needs a secret key",
                "deleteAccessConfig -a shop -s SECRET; 2; belongs to no option",
                "getKvConfig -s @acl; 1; may only use"
            })
    void aMistakeIsExplainedWithoutTheSecret(String line, int exit, String reason) {
        seed();

        assertThat(run(line.replace("SECRET", SECRET)).refused(exit))
                .contains(reason)
                .doesNotContain(SECRET);
    }
}
