package io.pocketmq.endpoint;

import static io.pocketmq.endpoint.RawClient.bodies;
import static io.pocketmq.endpoint.RawClient.heartbeat;
import static io.pocketmq.endpoint.RawClient.lock;
import static io.pocketmq.endpoint.RawClient.onQueue;
import static io.pocketmq.endpoint.RawClient.pull;
import static io.pocketmq.endpoint.RawClient.waitingPull;
import static io.pocketmq.endpoint.RocketClients.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.MemberInfo;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.consumer.Receiver;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.RequestCode;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.store.Retention;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Groups, locks, offsets and retries, frame by frame. */
final class ClientGroupTest extends EndpointFixture {
    private static Frame push(String group, long offset, long commit) {
        return pull(group, "orders", offset).with("sysFlag", 1, "commitOffset", commit);
    }

    private static Frame sendBack(long position, int maxRetries) {
        return Frame.of(RequestCode.SEND_BACK, "group", "billing", "offset", position, "maxReconsumeTimes", maxRetries);
    }

    private static boolean locks(RawClient client, String id) throws IOException {
        return !client.ok(lock(RequestCode.LOCK, id, "billing", "orders"))
                .json()
                .objects("lockOKMQSet")
                .isEmpty();
    }

    private RawClient member(String id, String tags) throws IOException {
        RawClient client = raw();
        client.ok(heartbeat(id, "billing", "orders", tags));
        return client;
    }

    @Test
    void aClientCannotJoinPullOrCommitBesideANativeMember() throws IOException {
        PullConsumer own = mq.consumer("billing").subscribe("orders").pull();
        send("a");
        RawClient client = raw();

        for (Frame request : List.of(
                pull("billing", "orders", 0),
                onQueue(RequestCode.STORE_OFFSET, "billing", "orders").with("commitOffset", 1),
                lock(RequestCode.LOCK, "one", "billing", "orders"),
                heartbeat("one", "billing", "orders", "*"))) {
            assertThat(client.refused(AnswerCode.NO_PERMISSION, request))
                    .contains("live PocketMQ members", "another group");
        }

        own.close();
        client.ok(heartbeat("one", "billing", "orders", "*"));
        assertThat(bodies(client.ok(pull("billing", "orders", 0)))).containsExactly("a");
    }

    @Test
    void nativeCodeCannotJoinOrChangeAGroupThatHasClients() throws IOException {
        send("a");
        mq.admin().createTopic("wider", 2);
        RawClient client = member("one", "*");

        for (ThrowingCallable call : List.<ThrowingCallable>of(
                () -> mq.consumer("billing").subscribe("orders").start(delivery -> {}),
                () -> mq.consumer("billing").subscribe("orders").broadcast().start(delivery -> {}),
                () -> mq.consumer("billing").subscribe("orders").receiver(),
                () -> mq.offsets().commit("billing", ORDERS, 1),
                () -> mq.admin().deleteGroup("billing"),
                () -> mq.admin().relay("billing", "orders", "wider"),
                () -> mq.admin().deadLetter("billing", ORDERS, 0, "why"),
                () -> mq.admin().setConcurrency("billing", 2))) {
            assertThatIllegalStateException().isThrownBy(call).withMessageContaining("live RocketMQ clients [one]");
        }

        client.close();
        eventually().until(() -> mq.admin().group("billing").members().isEmpty());
        assertThat(mq.consumer("billing").subscribe("orders").pull().poll(1, PATIENCE))
                .hasSize(1);
    }

    @Test
    void neitherKindTakesAGroupOverWhileTheOtherHasRetriesInIt() throws IOException {
        start(PocketMQ.builder(), RocketMQEndpoint.builder());
        send("a");
        RawClient client = member("one", "*");
        client.ok(sendBack(
                RawClient.messages(client.ok(pull("billing", "orders", 0)))
                        .get(0)
                        .position(),
                16));
        client.ok(Frame.of(RequestCode.LEAVE, "consumerGroup", "billing"));
        try (Receiver own =
                mq.consumer("own").subscribe("orders").ordering(Ordering.NONE).receiver()) {
            own.receive(1, PATIENCE, PATIENCE).get(0).retryAfter(Duration.ofHours(1));
        }

        assertThat(mq.admin().lag("billing").retrying()).isEqualTo(1);
        assertThatIllegalStateException()
                .isThrownBy(() -> mq.consumer("billing").subscribe("orders").pull())
                .withMessageContaining("%RETRY%billing");
        assertThat(client.refused(AnswerCode.ERROR, heartbeat("one", "own", "orders", "*")))
                .contains("holds 1 retrying");
    }

    @Test
    void differentSubscriptionsAreLoggedTogetherAndTheNewestWins() throws Throwable {
        mq.producer()
                .send(Message.builder("orders").tag("created").body("created").build());
        mq.producer().send(Message.builder("orders").tag("paid").body("paid").build());
        RawClient first = member("one", "created || x");

        assertThat(logOf(() -> member("same", "x||created"))).isEmpty();
        assertThat(logOf(() -> member("two", "paid")))
                .contains(
                        "In group billing, client one subscribes to [orders (created || x)], but client two to [orders (paid)]");
        assertThat(bodies(first.ok(push("billing", 0, 0)))).containsExactly("paid");
    }

    @Test
    void aStrictEndpointRefusesADifferentSubscriptionAndAnUnknownTopic() throws IOException {
        start(PocketMQ.builder(), RocketMQEndpoint.builder().strict());
        member("one", "created");
        RawClient second = raw();

        assertThat(second.refused(AnswerCode.NO_PERMISSION, heartbeat("two", "billing", "orders", "paid")))
                .contains("(created)", "(paid)");
        second.refused(AnswerCode.NO_PERMISSION, pull("billing", "orders", 0));
        second.refused(AnswerCode.NO_TOPIC, Frame.of(RequestCode.ROUTE, "topic", "ordres"));
        assertThat(mq.admin().group("billing").members())
                .extracting(MemberInfo::id)
                .containsExactly("one");
    }

    @Test
    void aLookUpCreatesNoTopicAndAStoreThatCreatesNoneIsObeyed() throws IOException {
        RawClient client = raw();
        client.ok(Frame.of(RequestCode.ROUTE, "topic", "ordres"));
        assertThat(mq.admin().topics()).hasSize(1);

        operator().putSetting("autoCreateTopics", "false");

        client.refused(AnswerCode.NO_TOPIC, Frame.of(RequestCode.ROUTE, "topic", "ordres"));
        client.refused(AnswerCode.NO_TOPIC, RawClient.send("ordres", 0, "a"));
        client.ok(heartbeat("one", "billing", "ordres", "*"));
        assertThat(mq.admin().topics()).extracting(TopicInfo::name).containsExactly("%RETRY%billing", "orders");
    }

    @Test
    void aGroupWhoseRetryTopicWouldHaveTooLongANameIsRefusedWithTheLimit() throws IOException {
        assertThat(raw().refused(AnswerCode.ERROR, heartbeat("one", "g".repeat(121), "orders", "*")))
                .contains("%RETRY%", "1 to 127");
    }

    @Test
    void membersAreToldWhenOneJoinsOrItsConnectionEnds() throws IOException {
        RawClient first = member("one", "*");
        first.awaitTold(RequestCode.MEMBERS_CHANGED);

        RawClient second = member("two", "*");
        first.awaitTold(RequestCode.MEMBERS_CHANGED);
        second.close();

        assertThat(first.awaitTold(RequestCode.MEMBERS_CHANGED).text("consumerGroup"))
                .isEqualTo("billing");
        assertThat(new String(
                        first.ok(Frame.of(RequestCode.MEMBERS, "consumerGroup", "billing"))
                                .body(),
                        UTF_8))
                .isEqualTo("{\"consumerIdList\":[\"one\"]}");
    }

    @Test
    void aClientWithASecondConnectionIsOneMember() throws IOException {
        member("one", "*");
        member("one", "*");

        assertThat(mq.admin().group("billing").members()).hasSize(1);
    }

    @Test
    void aLockHasOneOwnerAndOutlivesItsConnectionOnlyBriefly() throws IOException {
        RawClient first = member("one", "*");
        RawClient second = member("two", "*");
        assertThat(locks(first, "one")).isTrue();
        second.ok(lock(RequestCode.UNLOCK, "two", "billing", "orders"));
        assertThat(locks(second, "two")).isFalse();

        first.ok(lock(RequestCode.UNLOCK, "one", "billing", "orders"));
        assertThat(locks(second, "two")).isTrue();
        second.close();
        eventually().until(() -> mq.admin().group("billing").members().size() == 1);

        assertThat(locks(first, "one")).isFalse();
        eventually().until(() -> locks(first, "one"));
    }

    @Test
    void aWaitingPullIsWokenByASendATimerAndACommit() throws IOException {
        RawClient client = raw();
        List<Runnable> events = List.of(
                () -> send("sent"),
                () -> mq.producer()
                        .send(Message.builder("orders")
                                .delay(Duration.ofMillis(1))
                                .body("due")
                                .build()),
                () -> mq.producer()
                        .prepare(
                                "shop",
                                "tx",
                                List.of(Message.builder("orders")
                                        .body("committed")
                                        .build()))
                        .commit());
        List<String> got = new ArrayList<>();

        for (Runnable event : events) {
            client.write(waitingPull("billing", "orders", got.size()));
            client.settle();
            // The pull would wait for a minute.
            client.socket.setSoTimeout(30_000);
            event.run();
            got.addAll(bodies(client.answer()));
        }

        assertThat(got).containsExactly("sent", "due", "committed");
    }

    @Test
    void aResetIsNotUndoneByWhatTheClientHadReadBefore() throws IOException {
        send("a", "b", "c", "d");
        RawClient client = member("one", "*");
        client.ok(push("billing", 3, 3));

        mq.admin().resetOffset("billing", ORDERS, 1);
        client.ok(onQueue(RequestCode.STORE_OFFSET, "billing", "orders").with("commitOffset", 4));
        Frame moved = client.call(push("billing", 4, 4));

        assertThat(List.of((long) moved.code(), moved.number("nextBeginOffset")))
                .containsExactly(21L, 1L);
        assertThat(mq.offsets().committed("billing", ORDERS)).hasValue(1);
        assertThat(bodies(client.ok(push("billing", 1, 1)))).containsExactly("b", "c", "d");
        client.refused(AnswerCode.NOTHING_NEW, push("billing", 4, 3));
        client.refused(AnswerCode.NOTHING_NEW, push("billing", 4, 2));
        client.refused(AnswerCode.NOTHING_NEW, push("billing", 4, 4));
        assertThat(mq.offsets().committed("billing", ORDERS)).hasValue(4);
    }

    @Test
    void anOffsetFromAnEarlierTopicOfTheSameNameSkipsNothing() throws IOException {
        send("old");
        RawClient client = member("one", "*");
        client.refused(AnswerCode.NOTHING_NEW, push("billing", 1, 1));

        mq.admin().deleteTopic("orders");
        mq.admin().createTopic("orders", 1);
        send("new", "newer");

        assertThat(client.call(push("billing", 1, 1)).number("nextBeginOffset")).isZero();
        client.ok(onQueue(RequestCode.STORE_OFFSET, "billing", "orders").with("commitOffset", 99));
        assertThat(mq.admin().lag("billing").backlog()).isEqualTo(2);
    }

    @Test
    void aNewGroupChoosesItsOwnStartOnceRetentionHasTakenTheFirstMessages() throws IOException {
        AtomicReference<Instant> now = new AtomicReference<>(Instant.now());
        start(PocketMQ.builder().segmentBytes(4096).clock(now::get), RocketMQEndpoint.builder());
        send("x".repeat(3000), "x".repeat(3000), "x".repeat(3000));
        now.set(now.get().plus(Duration.ofDays(4)));
        send("x".repeat(3000), "recent");
        operator().cleanUp();
        assertThat(mq.store().minOffset(ORDERS)).isPositive();
        RawClient client = member("one", "*");
        Frame read = onQueue(RequestCode.READ_OFFSET, "billing", "orders");

        client.refused(AnswerCode.NOT_FOUND, read);
        client.refused(AnswerCode.NOTHING_NEW, pull("billing", "orders", 5));

        assertThat(client.ok(read).number("offset")).isEqualTo(5);
        assertThat(bodies(client.ok(pull("other", "orders", 0)))).endsWith("recent");
    }

    @Test
    void aGroupSaysWhyItGetsNothing() throws IOException {
        RawClient client = member("one", "*");
        client.write(waitingPull("billing", "orders", 0));
        client.settle();

        operator().putGroup("billing", new Operator.GroupSettings(false, true, null));
        assertThat(client.answer().code()).isEqualTo(AnswerCode.NO_PERMISSION);
        assertThat(mq.admin().group("billing").pausedBecause()).hasValue("An operator has switched off group billing");

        operator().putGroup("billing", new Operator.GroupSettings(true, true, null));
        client.refused(AnswerCode.NOTHING_NEW, pull("billing", "orders", 0));
        assertThat(mq.admin().group("billing").pausedBecause()).isEmpty();
    }

    @Test
    void deadLettersOutliveRetentionUntilTheyAreDiscarded() throws IOException {
        AtomicReference<Instant> now = new AtomicReference<>(Instant.now());
        start(PocketMQ.builder().segmentBytes(4096).clock(now::get), RocketMQEndpoint.builder());
        send("a", "b", "c");
        RawClient client = member("one", "*");
        mq.admin().setRetriesEnabled("billing", false);
        for (RawClient.Pulled failed : RawClient.messages(client.ok(pull("billing", "orders", 0)))) {
            client.ok(sendBack(failed.position(), 16));
        }
        client.refused(AnswerCode.NOTHING_NEW, push("billing", 3, 3));
        MessageId second = mq.admin().deadLetters("billing", 2).get(1).message().id();

        assertThat(mq.admin().discard("billing", second)).isTrue();
        assertThat(mq.admin().discard("billing", second)).isFalse();
        now.set(now.get().plus(Duration.ofDays(4)));
        send("x".repeat(3000), "x".repeat(3000));
        operator().cleanUp();
        mq.admin().cloneGroup("billing", "copy");

        assertThat(mq.store().minOffset(ORDERS)).isPositive();
        assertThat(mq.admin().deadLetters("billing", 10))
                .extracting(letter -> letter.message().bodyAsString())
                .containsExactly("a", "c");
        assertThat(mq.admin().lag("copy").queues()).extracting(QueueLag::queue).containsExactly(ORDERS);
        assertThat(mq.admin().discardAll("billing")).isEqualTo(2);
        assertThat(mq.admin().lag("billing").dead()).isZero();
    }

    @Test
    void aFullStoreRefusesSendsAndStillTakesRetriesAndOffsets() throws IOException {
        start(
                PocketMQ.builder().retention(Retention.ofAge(Duration.ofDays(1)).withMaxBytes(8 << 20)),
                RocketMQEndpoint.builder());
        RawClient client = member("one", "*");
        Frame send = RawClient.send("orders", 0, "x".repeat(20_000));
        Frame answer = client.call(send);
        while (answer.code() == 0) {
            answer = client.call(send);
        }
        assertThat(answer.code()).isEqualTo(AnswerCode.UNAVAILABLE);
        assertThat(answer.remark()).contains("billing");
        List<RawClient.Pulled> failed = RawClient.messages(client.ok(pull("billing", "orders", 0)));

        client.ok(sendBack(failed.get(0).position(), 16));
        client.ok(sendBack(failed.get(1).position(), 0));
        client.ok(onQueue(RequestCode.STORE_OFFSET, "billing", "orders")
                .with("commitOffset", mq.store().maxOffset(ORDERS)));

        eventually().until(() -> client.call(send).code() == 0);
        assertThat(mq.admin().lag("billing"))
                .extracting(GroupLag::retrying, GroupLag::dead)
                .containsExactly(1L, 1L);
    }

    private static Frame report(long offset) {
        return onQueue(RequestCode.STORE_OFFSET, "billing", "orders").with("commitOffset", offset);
    }

    @Test
    void aResetOutlivesTheConnectionOfAClientThatHadNotHeardOfIt() throws IOException {
        send("a", "b", "c");
        RawClient client = member("one", "*");
        client.call(push("billing", 3, 3));
        mq.admin().resetOffset("billing", ORDERS, 0);
        client.close();
        eventually().until(() -> mq.admin().group("billing").members().isEmpty());

        member("one", "*").refused(AnswerCode.OFFSET_MOVED, push("billing", 3, 3));

        assertThat(mq.offsets().committed("billing", ORDERS)).hasValue(0);
    }

    @Test
    void aSkipIsNotUndoneByAClientThatWasStuckOnTheFirstMessage() throws IOException {
        send("a", "b", "c");
        RawClient client = member("one", "*");
        client.ok(pull("billing", "orders", 0).with("sysFlag", 0));
        mq.admin().resetOffset("billing", ORDERS, 3);

        client.refused(AnswerCode.OFFSET_MOVED, pull("billing", "orders", 3).with("sysFlag", 0));
        client.ok(report(0));

        assertThat(mq.offsets().committed("billing", ORDERS)).hasValue(3);
    }

    @Test
    void aSkipIsNotUndoneByTheOldOffsetsThatALitePullConsumerRepeats() throws IOException {
        send("a", "b", "c", "d");
        RawClient client = raw();
        client.ok(report(0));
        client.ok(pull("billing", "orders", 0));
        client.ok(report(1));
        mq.admin().resetOffset("billing", ORDERS, 3);

        client.refused(AnswerCode.OFFSET_MOVED, pull("billing", "orders", 2));
        client.ok(pull("billing", "orders", 3));
        client.ok(report(2));
        assertThat(mq.offsets().committed("billing", ORDERS)).hasValue(3);

        client.ok(report(4));
        assertThat(mq.offsets().committed("billing", ORDERS)).hasValue(4);
    }

    @Test
    void aLockMovesToItsClientsNewConnectionEvenWhileTheOldOneIsOpen() throws IOException {
        RawClient old = member("one", "*");
        assertThat(locks(old, "one")).isTrue();
        member("one", "*");

        old.ok(Frame.of(RequestCode.LEAVE, "consumerGroup", "billing"));

        assertThat(locks(member("two", "*"), "two")).isFalse();
    }

    @Test
    void aMemberWithoutARetryTopicLeavesTheGroupItsRetries() throws IOException {
        start(PocketMQ.builder(), RocketMQEndpoint.builder());
        send("a");
        RawClient client = member("one", "*");
        client.ok(sendBack(
                RawClient.messages(client.ok(pull("billing", "orders", 0)))
                        .get(0)
                        .position(),
                16));

        client.ok(
                RawClient.json(
                        RequestCode.HEARTBEAT,
                        "{'clientID':'one','consumerDataSet':[{'groupName':'billing','subscriptionDataSet':[{'topic':'orders','subString':'*'}]}]}"));

        assertThat(mq.admin().lag("billing").retrying()).isEqualTo(1);
        assertThat(client.call(RawClient.send("%RETRY%", 0, "a")).remark()).contains("group");
    }

    @Test
    void aSendNeverWaitsForRoomOnItsConnection() throws IOException {
        start(
                PocketMQ.builder()
                        .retention(Retention.ofAge(Duration.ofDays(1)).withMaxBytes(8 << 20))
                        .waitForRoom(Duration.ofHours(1)),
                RocketMQEndpoint.builder());
        RawClient client = member("one", "*");
        Frame send = RawClient.send("orders", 0, "x".repeat(200_000));
        Frame answer = client.call(send);
        while (answer.code() == 0) {
            answer = client.call(send);
        }
        assertThat(answer.code()).isEqualTo(AnswerCode.UNAVAILABLE);
    }

    @Test
    void aProducerThatHasNotHeardOfAShrinkIsServedInTheQueuesThatAreLeft() throws IOException {
        mq.admin().createTopic("wide", 8);
        mq.admin().resizeTopic("wide", 2);

        assertThat(raw().ok(RawClient.send("wide", 7, "a")).number("queueId")).isEqualTo(1);
        assertThat(raw().refused(AnswerCode.ERROR, RawClient.send("wide", 8, "a")))
                .contains("no queue 8");
    }
}
