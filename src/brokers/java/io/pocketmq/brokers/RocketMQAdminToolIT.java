package io.pocketmq.brokers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Permission;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.endpoint.RocketClients;
import io.pocketmq.endpoint.RocketMQEndpoint;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.tools.command.MQAdminStartup;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** RocketMQ's own mqadmin against the endpoint, where "billing" has consumed the one message of "orders". */
final class RocketMQAdminToolIT {
    private PocketMQ mq;
    private RocketMQEndpoint endpoint;
    private RocketClients clients;
    private DefaultMQPushConsumer billing;
    private List<MessageExt> billed;
    private SendResult sent;

    @BeforeEach
    void start() throws Exception {
        mq = PocketMQ.inMemory();
        endpoint = RocketMQEndpoint.start(mq);
        clients = new RocketClients(endpoint.address(), null, client -> client.setHeartbeatBrokerInterval(200));
        mq.admin().createTopic("orders", 1);
        sent = clients.producer().send(new Message("orders", "paid", "order-17", "42 EUR".getBytes(UTF_8)));
        billing = clients.push("billing", "orders", "paid");
        billed = RocketClients.start(billing);
        awaitBilling();
    }

    @AfterEach
    void stop() throws InterruptedException {
        clients.close();
        mq.close();
    }

    private void awaitBilling() {
        assertThat(mq.admin().awaitCaughtUp("billing", Duration.ofMinutes(1))).isTrue();
    }

    /** Returns a command's output, with each run of space as one. The tool reports a failure only by printing a stack trace. */
    private String run(String line) {
        String[] arguments = (line + " -n " + endpoint.address()).split(" ", -1);
        PrintStream out = System.out;
        PrintStream err = System.err;
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        System.setOut(new PrintStream(output, true, UTF_8));
        System.setErr(System.out);
        Thread tool = new Thread(() -> MQAdminStartup.main0(arguments, null));
        try {
            tool.start();
            RocketClients.eventually().until(() -> hasEnded(tool));
        } finally {
            System.setOut(out);
            System.setErr(err);
        }
        String text = output.toString(UTF_8);
        assertThat(text).doesNotContain("\tat ", "usage:");
        return text.replaceAll("\\s+", " ");
    }

    /** As it ends, the tool waits for a thread that looks up only every three seconds. */
    private static boolean hasEnded(Thread tool) {
        if (Arrays.toString(tool.getStackTrace()).contains("NettyRemotingClient.shutdown")) {
            Thread.getAllStackTraces().keySet().stream()
                    .filter(thread -> thread.getName().equals("NettyEventExecutor"))
                    .forEach(Thread::interrupt);
        }
        return !tool.isAlive();
    }

    @Test
    void topicsAreCreatedShownAndDeleted() {
        assertThat(run("updateTopic -c DefaultCluster -t invoices -r 3 -w 2 -p 4"))
                .contains("success");
        assertThat(mq.admin().topics())
                .extracting(TopicInfo::name, TopicInfo::readableQueues, TopicInfo::queues, TopicInfo::permission)
                .contains(tuple("invoices", 3, 2, Permission.READ_ONLY));
        assertThat(run("topicList")).contains("invoices", "orders", "%RETRY%billing");
        assertThat(run("topicList -c")).contains("DefaultCluster orders billing");
        assertThat(run("topicRoute -t invoices")).contains("\"readQueueNums\":3", "\"perm\":4", endpoint.address());
        assertThat(run("topicClusterList -t invoices")).contains("DefaultCluster");
        assertThat(run("topicStatus -t orders")).contains("broker-a 0 0 1 2");
        assertThat(run("allocateMQ -t invoices -i 127.0.0.1,127.0.0.2")).contains("127.0.0.2", "\"queueId\":2");

        assertThat(run("deleteTopic -c DefaultCluster -t invoices")).contains("from NameServer success");
        assertThat(mq.admin().topics()).extracting(TopicInfo::name).doesNotContain("invoices");
    }

    @Test
    void messagesAreSentPrintedAndFound() {
        assertThat(run("sendMessage -t orders -p hello -c paid -k order-18")).contains("broker-a 0 SEND_OK");
        assertThat(RocketClients.bodies(RocketClients.awaitCount(billed, 2))).containsExactly("42 EUR", "hello");
        awaitBilling();

        assertThat(run("consumeMessage -t orders")).contains("BODY: 42 EUR", "BODY: hello");
        assertThat(run("printMsg -t orders -s paid")).contains("BODY: 42 EUR", "BODY: hello");
        assertThat(run("printMsgByQueue -t orders -a broker-a -i 0 -p true -d true"))
                .contains("BODY: hello");
        assertThat(run("queryMsgByKey -t orders -k order-17")).contains(sent.getMsgId() + " 0 0");
        assertThat(run("queryMsgById -t orders -i " + sent.getOffsetMsgId()))
                .contains("Keys: [order-17]", "consumerGroup=billing, trackType=CONSUMED,");
        assertThat(run("queryMsgByUniqueKey -t orders -i " + sent.getMsgId())).contains("Keys: [order-17]");
        assertThat(run("queryMsgByOffset -t orders -b broker-a -i 0 -o 1")).contains("Keys: [order-18]");
        assertThat(run("queryMsgById -t orders -g billing -d " + billing.buildMQClientId() + " -i "
                        + sent.getOffsetMsgId()))
                .contains("CR_SUCCESS");
        assertThat(billed).hasSize(3);
        assertThat(mq.admin().groupsOf("orders")).containsExactly("billing");
    }

    @Test
    void theBrokerAndItsClientsAreShown() {
        assertThat(run("clusterList")).contains("DefaultCluster broker-a 0 " + endpoint.address() + " V5_3_3");
        assertThat(run("clusterList -m")).contains("DefaultCluster broker-a 0 0 1 1");
        assertThat(run("brokerStatus -b " + endpoint.address()))
                .contains("pocketMQHealth : HEALTHY", "msgPutTotalTodayNow : 1");
        assertThat(run("consumerConnection -g billing"))
                .contains(billing.buildMQClientId(), "JAVA V5_3_3", "orders paid", "CONSUME_PASSIVELY");
        assertThat(run("consumerStatus -g billing -i " + billing.buildMQClientId()))
                .contains("#Consumer Offset#", "orders broker-a 0 1");
        assertThat(run("consumerProgress -g billing")).contains("orders broker-a 0 1 1 0", "Diff Total: 0");
        assertThat(run("consumerProgress")).contains("billing 1 V5_3_3 PUSH CLUSTERING");
        assertThat(run("statsAll")).contains("orders billing 0");
        RocketClients.eventually()
                .untilAsserted(() -> assertThat(run("producerConnection -g senders -t orders"))
                        .contains("127.0.0.1@", "V5_3_3"));
    }

    @Test
    void groupsAreResetSwitchedOffAndDeleted() {
        assertThat(run("resetOffsetByTime -g billing -t orders -s 1")).contains("broker-a 0 0");
        awaitBilling();
        assertThat(billed).hasSize(2);

        assertThat(run("updateSubGroup -c DefaultCluster -g billing -s false")).contains("success");
        mq.producer()
                .send(io.pocketmq.message.Message.builder("orders").tag("paid").build());
        assertThat(run("skipAccumulatedMessage -g billing -t orders")).contains("broker-a 0 2");
        assertThat(mq.admin().lag("billing").total()).isZero();
        assertThat(billed).hasSize(2);

        billing.shutdown();
        assertThat(run("deleteSubGroup -c DefaultCluster -g billing")).contains("success");
        assertThat(mq.admin().groups()).isEmpty();
        assertThat(mq.admin().topics()).extracting(TopicInfo::name).containsExactly("orders");
    }
}
