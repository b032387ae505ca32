package io.pocketmq.endpoint;

import static io.pocketmq.endpoint.RocketClients.awaitCount;
import static io.pocketmq.endpoint.RocketClients.bodies;
import static io.pocketmq.endpoint.RocketClients.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.member.OutsideMembers;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;

/** PocketMQ's own code and RocketMQ's clients on one store. */
final class NativeAndRocketClientsTest extends EndpointFixture {
    @Test
    void aNativeConsumerReadsWhatAClientHasSentAndCompressed() throws Exception {
        String large = "x".repeat(100_000);
        var sent = new org.apache.rocketmq.common.message.Message("orders", "paid", "order-17", large.getBytes(UTF_8));
        sent.putUserProperty("region", "eu");
        String uniqueId = clients().producer().send(sent).getMsgId();
        List<StoredMessage> got = new CopyOnWriteArrayList<>();

        mq.consumer("billing")
                .subscribe("orders", SqlFilter.of("region = 'eu' AND TAGS = 'paid'"))
                .start(delivery -> got.add(delivery.message()));

        assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();
        assertThat(got)
                .extracting(StoredMessage::key, StoredMessage::bodyAsString, one -> one.property("UNIQ_KEY"))
                .containsExactly(tuple("order-17", large, uniqueId));
    }

    @Test
    void aConsumerThatStartsBeforeItsTopicGetsNativeSendsAndTimers() throws Exception {
        List<MessageExt> got = RocketClients.start(clients().push("billing", "invoices", "paid"));
        Message paid = Message.builder("invoices")
                .key("order-17")
                .tag("paid")
                .property("region", "eu")
                .body("now")
                .build();

        mq.producer()
                .send(Message.builder("invoices")
                        .tag("created")
                        .body("filtered out")
                        .build());
        MessageId id = mq.producer().send(paid).id();
        mq.producer()
                .send(paid.toBuilder()
                        .body("later")
                        .delay(Duration.ofMillis(300))
                        .build());

        assertThat(bodies(awaitCount(got, 2))).containsExactlyInAnyOrder("now", "later");
        assertThat(got)
                .extracting(MessageExt::getMsgId, MessageExt::getKeys, one -> one.getUserProperty("region"))
                .contains(tuple(id.toString(), "order-17", "eu"));
        assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();
    }

    @Test
    void theAdminSeesAGroupsMembersQueuesAndLag() throws Exception {
        CountDownLatch release = new CountDownLatch(1);
        send("a", "b", "c");
        DefaultMQPushConsumer consumer = clients().push("billing", "orders", "*");
        // Only pulls are left to report the offset.
        consumer.setPersistConsumerOffsetInterval(3_600_000);
        closing(release::countDown);
        CountDownLatch blocked = new CountDownLatch(1);
        RocketClients.startOrderly(consumer, call -> {
            if (call.getQueueOffset() == 1) {
                blocked.countDown();
            }
            return call.getQueueOffset() < 1 || release.getCount() == 0;
        });
        blocked.await();

        eventually().until(() -> mq.admin().lag("billing").backlog() == 2);
        assertThat(mq.admin().awaitCaughtUp("billing", Duration.ZERO)).isFalse();
        GroupInfo group = mq.admin().group("billing");
        assertThat(group.ordering()).isEqualTo(Ordering.QUEUE);
        assertThat(group.subscription()).containsEntry("orders", TagFilter.all());
        assertThat(group.members()).singleElement().satisfies(member -> {
            assertThat(member.id()).isEqualTo(consumer.buildMQClientId());
            assertThat(member.queues()).contains(ORDERS);
        });
        assertThat(operator().clients("billing"))
                .extracting(OutsideMembers.Client::version)
                .containsExactly(RocketClients.isVersion5() ? "5.3.3" : "4.9.8");

        release.countDown();
        assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();
        assertThat(mq.offsets().committed("billing", ORDERS)).hasValue(3);
        consumer.shutdown();
        assertThat(mq.admin().group("billing").members()).isEmpty();
    }

    @Test
    void catchingUpWaitsForRetriesAndADeadLetterCanBeRedriven() throws Exception {
        AtomicBoolean mended = new AtomicBoolean();
        DefaultMQPushConsumer consumer = clients().push("billing", "orders", "*");
        consumer.setMaxReconsumeTimes(3);
        List<MessageExt> calls = RocketClients.start(consumer, call -> mended.get());
        send("poison");

        assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();
        assertThat(calls).extracting(MessageExt::getReconsumeTimes).containsExactly(0, 1, 2, 3);
        assertThat(mq.admin().deadLetters("billing", 10))
                .extracting(DeadLetter::attempts, letter -> letter.message().bodyAsString(), DeadLetter::cause)
                .containsExactly(tuple(4, "poison", "A RocketMQ client gave up on it in topic orders"));
        assertThat(mq.admin().lag("billing"))
                .extracting(GroupLag::dead, GroupLag::total)
                .containsExactly(1L, 0L);

        mended.set(true);
        assertThat(mq.admin().redriveAll("billing")).isEqualTo(1);

        assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();
        assertThat(calls)
                .hasSize(5)
                .last()
                .extracting(MessageExt::getTopic, MessageExt::getReconsumeTimes, MessageExt::getMsgId)
                .containsExactly("orders", 0, calls.get(0).getMsgId());
        assertThat(mq.admin().lag("billing").dead()).isZero();
    }

    @Test
    void aRunningPushConsumerFollowsAReset() throws Exception {
        send("a", "b", "c");
        List<MessageExt> got = RocketClients.start(clients().push("billing", "orders", "*"));
        assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();

        mq.admin().resetOffset("billing", ORDERS, 1);

        assertThat(mq.admin().awaitCaughtUp("billing", PATIENCE)).isTrue();
        assertThat(bodies(got)).containsExactlyInAnyOrder("a", "b", "c", "b", "c");
    }

    @Test
    void aRunningLitePullConsumerFollowsAReset() throws Exception {
        send("a", "b");
        DefaultLitePullConsumer consumer = clients().lite("billing");
        consumer.subscribe("orders", "*");
        consumer.start();
        List<MessageExt> got = new ArrayList<>();
        eventually().until(() -> got.addAll(consumer.poll(100)) && got.size() >= 2);

        mq.admin().resetOffset("billing", ORDERS, 1);

        eventually().until(() -> got.addAll(consumer.poll(100)) && got.size() >= 3);
        assertThat(bodies(got)).containsExactly("a", "b", "b");
    }

    @Test
    void aBroadcastGroupShowsItsMembersAndKeepsNothing() throws Exception {
        List<MessageExt> got =
                RocketClients.start(RocketClients.broadcast(clients().push("screens", "orders", "*")));
        send("a");
        awaitCount(got, 1);

        assertThat(mq.admin().group("screens").members()).hasSize(1);
        assertThat(mq.admin().groupsOf("orders")).isEmpty();
        assertThatIllegalStateException()
                .isThrownBy(() -> mq.admin().awaitCaughtUp("screens", PATIENCE))
                .withMessageContaining("broadcast");
    }

    @Test
    void aStrictEndpointTellsAProducerThatItsTopicDoesNotExist() throws Exception {
        start(PocketMQ.builder(), RocketMQEndpoint.builder().strict());
        DefaultMQProducer producer = clients().producer();

        assertThatThrownBy(() -> producer.send(RocketClients.message("ordres", "typo")))
                .hasStackTraceContaining("Topic ordres does not exist");
        producer.send(RocketClients.message("orders", "right"));
        assertThat(mq.admin().topics()).extracting(TopicInfo::name).containsExactly("orders");
    }
}
