package io.pocketmq.endpoint;

import static io.pocketmq.endpoint.RocketClients.awaitCount;
import static io.pocketmq.endpoint.RocketClients.bodies;
import static io.pocketmq.endpoint.RocketClients.body;
import static io.pocketmq.endpoint.RocketClients.eventually;
import static io.pocketmq.endpoint.RocketClients.message;
import static io.pocketmq.endpoint.RocketClients.start;
import static io.pocketmq.endpoint.RocketClients.startOrderly;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.MessageSelector;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQBrokerException;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.RequestCallback;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.client.utils.MessageUtil;
import org.apache.rocketmq.common.compression.CompressionType;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What RocketMQ's clients can count on, written on their public API. It runs against the endpoint and against a real broker, with clients
 * 4.9 and 5.x. The server has the topics {@code contract-0} and up, with four queues each, and delay levels of a second.
 */
@Execution(ExecutionMode.CONCURRENT)
@SuppressWarnings("deprecation") // The producer's look-ups are deprecated in 4.9, and have no successor.
public abstract class ClientContract {
    public static final int TOPICS = 40;

    private static final AtomicInteger LAST_TOPIC = new AtomicInteger();
    private static final MessageQueueSelector BY_NUMBER =
            (queues, message, number) -> queues.get((Integer) number % queues.size());

    private final String topic = "contract-" + LAST_TOPIC.getAndIncrement();
    private final String group = "readers-of-" + topic;
    private RocketClients clients;
    private DefaultMQProducer producer;

    protected abstract RocketClients connect();

    @BeforeEach
    void startProducer() throws Exception {
        clients = connect();
        producer = clients.producer();
    }

    @AfterEach
    void shutDown() throws InterruptedException {
        clients.close();
    }

    private List<MessageExt> consumeAll() throws Exception {
        return start(clients.push(group, topic, "*"));
    }

    private SendResult sendTo(int queue, String body) throws Exception {
        return producer.send(message(topic, body), BY_NUMBER, queue);
    }

    private static List<String> numbers(int from, int to) {
        return IntStream.range(from, to).mapToObj(Integer::toString).toList();
    }

    @Test
    void aMessageArrivesWithAllThatItWasSentWith() throws Exception {
        Message sent = new Message(topic, "paid", "order-17 anna", 7, "42 €".getBytes(UTF_8), true);
        sent.putUserProperty("note", "\"quoted\" \\ 日本語 \uD83D\uDE00\nnext line");
        long before = System.currentTimeMillis();

        SendResult result = producer.send(sent);
        MessageExt got = awaitCount(consumeAll(), 1).get(0);

        assertThat(result.getSendStatus()).isEqualTo(SendStatus.SEND_OK);
        assertThat(List.of(
                        got.getTopic(),
                        got.getTags(),
                        got.getKeys(),
                        got.getFlag(),
                        body(got),
                        got.getReconsumeTimes()))
                .containsExactly(topic, "paid", "order-17 anna", 7, "42 €", 0);
        assertThat(got.getUserProperty("note")).isEqualTo(sent.getUserProperty("note"));
        assertThat(got.getMsgId()).isEqualTo(result.getMsgId());
        assertThat(got.getQueueId()).isEqualTo(result.getMessageQueue().getQueueId());
        assertThat(got.getQueueOffset()).isEqualTo(result.getQueueOffset()).isZero();
        assertThat(got.getBornTimestamp()).isBetween(before, got.getStoreTimestamp());
        assertThat(got.getProperties().keySet()).noneMatch(name -> name.startsWith("__"));
    }

    @Test
    void aTagWithABarAndVeryLongKeysArrive() throws Exception {
        producer.send(new Message(topic, "a|b", "k".repeat(3000), new byte[1]));
        producer.send(new Message(topic, "other", new byte[1]));
        producer.send(new Message(topic, "t".repeat(300), new byte[1]));

        List<MessageExt> got = awaitCount(start(clients.push(group, topic, "a|b || " + "t".repeat(300))), 2);

        assertThat(got)
                .extracting(MessageExt::getTags, MessageExt::getKeys)
                .containsExactlyInAnyOrder(tuple("a|b", "k".repeat(3000)), tuple("t".repeat(300), null));
    }

    @Test
    void asynchronousAndOneWaySendsArrive() throws Exception {
        List<MessageExt> got = consumeAll();
        List<Object> outcomes = new CopyOnWriteArrayList<>();
        for (String number : numbers(0, 50)) {
            producer.sendOneway(message(topic, "1" + number));
            producer.send(message(topic, "2" + number), new SendCallback() {
                @Override
                public void onSuccess(SendResult result) {
                    outcomes.add(result.getSendStatus());
                }

                @Override
                public void onException(Throwable failure) {
                    outcomes.add(failure);
                }
            });
        }

        assertThat(bodies(awaitCount(got, 100))).hasSize(100).doesNotHaveDuplicates();
        eventually().untilAsserted(() -> assertThat(outcomes).hasSize(50).containsOnly(SendStatus.SEND_OK));
    }

    @Test
    void aBatchEntersOneQueueInOrder() throws Exception {
        SendResult result = producer.send(numbers(0, 20).stream()
                .map(number -> new Message(topic, "tag" + number, "key" + number, number.getBytes(UTF_8)))
                .toList());

        List<MessageExt> got = new ArrayList<>(awaitCount(consumeAll(), 20));
        got.sort(Comparator.comparingLong(MessageExt::getQueueOffset));

        assertThat(result.getOffsetMsgId().split(",", -1)).hasSize(20);
        assertThat(bodies(got)).isEqualTo(numbers(0, 20));
        assertThat(got)
                .allSatisfy(one -> assertThat(List.of(one.getQueueId(), one.getTags(), one.getKeys()))
                        .containsExactly(result.getMessageQueue().getQueueId(), "tag" + body(one), "key" + body(one)));
    }

    @ParameterizedTest
    @EnumSource(CompressionType.class)
    void aCompressedBodyArrivesWholeAndSoDoesItsRetry(CompressionType type) throws Exception {
        Object owner = RocketClients.isVersion5() ? producer : producer.getDefaultMQProducerImpl();
        assumeTrue(RocketClients.isVersion5() || type == CompressionType.ZLIB, "4.9 sets the kind for the whole JVM");
        owner.getClass().getMethod("setCompressType", CompressionType.class).invoke(owner, type);
        String large = "a line that repeats\n".repeat(50_000);

        producer.send(message(topic, large));
        List<MessageExt> calls = start(clients.push(group, topic, "*"), call -> call.getReconsumeTimes() > 0);

        assertThat(bodies(awaitCount(calls, 2))).allMatch(large::equals);
    }

    @Test
    void aBodyOverTheBrokersLimitIsRefusedAndTheProducerGoesOn() throws Exception {
        byte[] noise = new byte[5 << 20];
        new Random(1).nextBytes(noise);
        producer.setMaxMessageSize(8 << 20);

        assertThatThrownBy(() -> producer.send(new Message(topic, noise)))
                .isInstanceOfSatisfying(
                        MQBrokerException.class,
                        e -> assertThat(e.getResponseCode()).isEqualTo(13));
        assertThat(sendTo(0, "small").getQueueOffset()).isZero();
    }

    @Test
    void aFirstSendCreatesItsTopicWithFourQueues() throws Exception {
        producer.send(message(topic + "-new", "first"));

        eventually()
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(producer.fetchPublishMessageQueues(topic + "-new"))
                        .hasSize(4));
        assertThat(bodies(awaitCount(start(clients.push(group, topic + "-new", "*")), 1)))
                .containsExactly("first");
    }

    @Test
    void anOrderlyListenerGetsEachQueueInOrderThoughItFails() throws Exception {
        for (int i = 0; i < 200; i++) {
            assertThat(sendTo(i, "" + i).getMessageQueue().getQueueId()).isEqualTo(i % 4);
        }
        List<MessageExt> done = new CopyOnWriteArrayList<>();

        startOrderly(
                clients.push(group, topic, "*"),
                call -> (call.getQueueOffset() % 10 != 3 || call.getReconsumeTimes() > 1) && done.add(call));

        Map<Integer, List<Integer>> byQueue = awaitCount(done, 200).stream()
                .collect(Collectors.groupingBy(
                        MessageExt::getQueueId,
                        Collectors.mapping(one -> Integer.valueOf(body(one)), Collectors.toList())));
        assertThat(byQueue)
                .hasSize(4)
                .allSatisfy(
                        (queue, got) -> assertThat(got).hasSize(50).isSorted().doesNotHaveDuplicates());
    }

    @Test
    void orderlyMembersShareTheQueuesAndNeverRunOneTogether() throws Exception {
        Set<Integer> running = ConcurrentHashMap.newKeySet();
        Set<Integer> overlaps = ConcurrentHashMap.newKeySet();
        Map<Integer, String> lastMember = new ConcurrentHashMap<>();
        Set<String> done = ConcurrentHashMap.newKeySet();
        List<DefaultMQPushConsumer> members = List.of(clients.push(group, topic, "*"), clients.push(group, topic, "*"));
        for (DefaultMQPushConsumer member : members) {
            startOrderly(member, call -> {
                if (!running.add(call.getQueueId())) {
                    overlaps.add(call.getQueueId());
                }
                lastMember.put(call.getQueueId(), member.getInstanceName());
                done.add(body(call));
                return running.remove(call.getQueueId());
            });
        }
        AtomicInteger sent = new AtomicInteger();
        Callable<Collection<String>> owners = () -> {
            int number = sent.getAndIncrement();
            sendTo(number, "" + number);
            return List.copyOf(lastMember.values());
        };

        eventually()
                .until(
                        owners,
                        names -> names.size() == 4
                                && Collections.frequency(names, members.get(1).getInstanceName()) == 2);
        members.get(0).shutdown();
        eventually().until(owners, names -> !names.contains(members.get(0).getInstanceName()));

        eventually().untilAsserted(() -> assertThat(done).containsExactlyInAnyOrderElementsOf(numbers(0, sent.get())));
        assertThat(overlaps).isEmpty();
    }

    @Test
    void aSecondConcurrentMemberTakesHalfOfTheQueues() throws Exception {
        List<MessageExt> first = consumeAll();
        List<MessageExt> second = consumeAll();

        eventually().untilAsserted(() -> {
            String round = UUID.randomUUID().toString();
            for (int queue = 0; queue < 4; queue++) {
                sendTo(queue, round);
            }
            Callable<List<Integer>> shares = () ->
                    List.of(Collections.frequency(bodies(first), round), Collections.frequency(bodies(second), round));
            assertThat(eventually().until(shares, counts -> counts.get(0) + counts.get(1) >= 4))
                    .containsExactly(2, 2);
        });
    }

    @Test
    void aGroupGoesOnWhereItStopped() throws Exception {
        sendTo(0, "before");
        DefaultMQPushConsumer first = clients.push(group, topic, "*");
        awaitCount(start(first), 1);
        first.shutdown();
        sendTo(0, "after");

        assertThat(awaitCount(consumeAll(), 1)).extracting(RocketClients::body).containsExactly("after");
    }

    @Test
    void aNewGroupThatStartsAtTheLastOffsetStillGetsARecentTopicWhole() throws Exception {
        sendTo(0, "early");
        DefaultMQPushConsumer consumer = clients.push(group, topic, "*");
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_LAST_OFFSET);

        assertThat(bodies(awaitCount(start(consumer), 1))).containsExactly("early");
    }

    @Test
    void eachBroadcastMemberGetsEverything() throws Exception {
        List<MessageExt> first = start(RocketClients.broadcast(clients.push(group, topic, "*")));
        List<MessageExt> second = start(RocketClients.broadcast(clients.push(group, topic, "*")));
        for (int i = 0; i < 8; i++) {
            sendTo(i, "" + i);
        }

        assertThat(bodies(awaitCount(first, 8))).containsExactlyInAnyOrderElementsOf(numbers(0, 8));
        assertThat(bodies(awaitCount(second, 8))).containsExactlyInAnyOrderElementsOf(numbers(0, 8));
    }

    @Test
    void tagAndSqlFiltersPassOnlyTheirMessages() throws Exception {
        for (int i = 0; i < 9; i++) {
            Message message =
                    new Message(topic, List.of("created", "paid", "shipped").get(i % 3), ("" + i).getBytes(UTF_8));
            message.putUserProperty("total", "" + 10 * i);
            producer.send(message, BY_NUMBER, 0);
        }
        List<MessageExt> byTag = new CopyOnWriteArrayList<>();
        List<MessageExt> bySql = new CopyOnWriteArrayList<>();
        DefaultMQPushConsumer sql = clients.push(group + "-sql");
        sql.subscribe(topic, MessageSelector.bySql("total BETWEEN 20 AND 80 AND TAGS IN ('paid', 'shipped')"));

        startOrderly(clients.push(group, topic, "created || shipped"), byTag::add);
        startOrderly(sql, bySql::add);

        assertThat(bodies(awaitCount(byTag, 6))).containsExactly("0", "2", "3", "5", "6", "8");
        assertThat(bodies(awaitCount(bySql, 5))).containsExactly("2", "4", "5", "7", "8");
    }

    @Test
    void aConsumerWithBadSqlDoesNotStart() throws Exception {
        DefaultMQPushConsumer consumer = clients.push(group);
        consumer.subscribe(topic, MessageSelector.bySql("total >"));

        assertThatThrownBy(() -> start(consumer))
                .isInstanceOfSatisfying(
                        MQClientException.class,
                        e -> assertThat(e.getResponseCode()).isEqualTo(23));
    }

    private List<MessageExt> awaitDeadLetters(int count) throws Exception {
        eventually()
                .ignoreExceptions()
                .until(() ->
                        !producer.fetchPublishMessageQueues("%DLQ%" + group).isEmpty());
        return awaitCount(start(clients.push(group + "-undertaker", "%DLQ%" + group, "*")), count);
    }

    @Test
    void aFailedMessageIsRetriedUpToItsLimitAndThenIsADeadLetter() throws Exception {
        SendResult sent = producer.send(new Message(topic, "paid", "order-17", "poison".getBytes(UTF_8)));
        DefaultMQPushConsumer consumer = clients.push(group, topic, "paid");
        consumer.setMaxReconsumeTimes(2);

        List<MessageExt> calls = start(consumer, call -> false);
        awaitCount(calls, 3);
        MessageExt dead = awaitDeadLetters(1).get(0);

        assertThat(calls).extracting(MessageExt::getReconsumeTimes).containsExactly(0, 1, 2);
        assertThat(calls)
                .extracting(MessageExt::getTopic, MessageExt::getMsgId, MessageExt::getKeys)
                .containsOnly(tuple(topic, sent.getMsgId(), "order-17"));
        assertThat(List.of(
                        body(dead),
                        dead.getMsgId(),
                        dead.getReconsumeTimes(),
                        dead.getProperty("RETRY_TOPIC"),
                        dead.getProperty("ORIGIN_MESSAGE_ID")))
                .containsExactly("poison", sent.getMsgId(), 3, topic, sent.getOffsetMsgId());
    }

    @Test
    void aListenerCanAskForADeadLetterAtOnce() throws Exception {
        sendTo(0, "hopeless");
        DefaultMQPushConsumer consumer = clients.push(group, topic, "*");
        AtomicInteger calls = new AtomicInteger();
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            calls.incrementAndGet();
            context.setDelayLevelWhenNextConsume(-1);
            return ConsumeConcurrentlyStatus.RECONSUME_LATER;
        });
        consumer.start();

        assertThat(bodies(awaitDeadLetters(1))).containsExactly("hopeless");
        assertThat(calls).hasValue(1);
    }

    @Test
    void anOrderlyListenerThatGivesUpMakesADeadLetterAndGoesOn() throws Exception {
        sendTo(0, "poison");
        sendTo(0, "next");
        DefaultMQPushConsumer consumer = clients.push(group, topic, "*");
        consumer.setMaxReconsumeTimes(2);
        List<MessageExt> calls = new CopyOnWriteArrayList<>();

        startOrderly(consumer, call -> calls.add(call) && body(call).equals("next"));

        assertThat(bodies(awaitCount(calls, 4))).containsExactly("poison", "poison", "poison", "next");
        assertThat(bodies(awaitDeadLetters(1))).containsExactly("poison");
    }

    @ParameterizedTest
    @ValueSource(strings = {"DELAY", "TIMER_DELAY_SEC", "TIMER_DELAY_MS", "TIMER_DELIVER_MS"})
    void aDelayedMessageEntersItsQueueWhenItIsDue(String property) throws Exception {
        List<MessageExt> got = consumeAll();
        long before = System.currentTimeMillis();
        Message delayed = message(topic, "late");
        delayed.getProperties()
                .put(
                        property,
                        Map.of("TIMER_DELAY_MS", "1000", "TIMER_DELIVER_MS", "" + (before + 1000))
                                .getOrDefault(property, "1"));

        producer.send(delayed, BY_NUMBER, 2);

        MessageExt arrived = awaitCount(got, 1).get(0);
        // A real broker's timer may fire one step of 100 ms early.
        assertThat(arrived.getStoreTimestamp()).isGreaterThanOrEqualTo(before + 900);
        assertThat(arrived.getQueueId()).isEqualTo(2);
    }

    @Test
    void aRecalledTimerNeverArrives() throws Exception {
        assumeTrue(RocketClients.isVersion5(), "Recall came with 5.3.2");
        List<MessageExt> got = consumeAll();
        Message recalled = message(topic, "recalled");
        Message kept = message(topic, "kept");
        long due = System.currentTimeMillis() + 5000;
        recalled.setDeliverTimeMs(due);
        kept.setDeliverTimeMs(due + 500);
        SendResult sent = producer.send(recalled, BY_NUMBER, 0);

        assertThat(producer.recallMessage(topic, sent.getRecallHandle())).isEqualTo(sent.getMsgId());
        producer.send(kept, BY_NUMBER, 0);

        assertThat(awaitCount(got, 1))
                .extracting(RocketClients::body, MessageExt::getQueueOffset)
                .containsExactly(tuple("kept", 0L));
        assertThatThrownBy(() -> producer.recallMessage(topic, sent.getRecallHandle()))
                .isInstanceOf(MQBrokerException.class);
    }

    @Test
    void onlyCommittedTransactionsArriveAndUndecidedOnesAreCheckedBack() throws Exception {
        List<MessageExt> checks = new CopyOnWriteArrayList<>();
        TransactionMQProducer sender = clients.producer("senders-of-" + topic, new TransactionListener() {
            @Override
            public LocalTransactionState executeLocalTransaction(Message message, Object decision) {
                return (LocalTransactionState) decision;
            }

            @Override
            public LocalTransactionState checkLocalTransaction(MessageExt half) {
                checks.add(half);
                if (!body(half).startsWith("commit")) {
                    return LocalTransactionState.ROLLBACK_MESSAGE;
                }
                return Collections.frequency(bodies(checks), body(half)) > 1
                                || !body(half).endsWith("later")
                        ? LocalTransactionState.COMMIT_MESSAGE
                        : LocalTransactionState.UNKNOW;
            }
        });
        List<MessageExt> got = consumeAll();

        sender.sendMessageInTransaction(message(topic, "roll back"), LocalTransactionState.ROLLBACK_MESSAGE);
        sender.sendMessageInTransaction(message(topic, "roll back later"), LocalTransactionState.UNKNOW);
        Message atOnce = message(topic, "commit");
        // A real broker delivers a message twice if a check crosses its commit.
        atOnce.putUserProperty("CHECK_IMMUNITY_TIME_IN_SECONDS", "600");
        SendResult now = sender.sendMessageInTransaction(atOnce, LocalTransactionState.COMMIT_MESSAGE);
        SendResult later =
                sender.sendMessageInTransaction(message(topic, "commit later"), LocalTransactionState.UNKNOW);

        assertThat(awaitCount(got, 2))
                .extracting(RocketClients::body, MessageExt::getTransactionId, MessageExt::getQueueId)
                .containsExactlyInAnyOrder(
                        tuple("commit", now.getMsgId(), now.getMessageQueue().getQueueId()),
                        tuple(
                                "commit later",
                                later.getMsgId(),
                                later.getMessageQueue().getQueueId()));
        assertThat(bodies(checks)).contains("roll back later", "commit later");
        assertThat(checks).extracting(MessageExt::getTopic).containsOnly(topic);
    }

    @Test
    void aRequestGetsItsReply() throws Exception {
        DefaultMQProducer replier = clients.producer();
        start(clients.push(group, topic, "*"), request -> {
            try {
                replier.send(MessageUtil.createReplyMessage(request, ("re: " + body(request)).getBytes(UTF_8)));
                return true;
            } catch (Exception e) {
                return false;
            }
        });
        CompletableFuture<Message> reply = new CompletableFuture<>();

        // The blocking request() of client 5.3.3 does not wait for its reply, whatever the broker.
        producer.request(
                message(topic, "ping"),
                new RequestCallback() {
                    @Override
                    public void onSuccess(Message message) {
                        if (message != null) {
                            reply.complete(message);
                        }
                    }

                    @Override
                    public void onException(Throwable failure) {
                        reply.completeExceptionally(failure);
                    }
                },
                60_000);

        assertThat(body(reply.get(90, TimeUnit.SECONDS))).isEqualTo("re: ping");
    }

    private static List<MessageExt> poll(DefaultLitePullConsumer consumer, int count) {
        List<MessageExt> got = new ArrayList<>();
        eventually().until(() -> got.addAll(consumer.poll(100)) && got.size() >= count);
        return got;
    }

    @Test
    void aLitePullConsumerSubscribesAndCommits() throws Exception {
        for (int i = 0; i < 6; i++) {
            producer.send(new Message(topic, i % 2 == 0 ? "even" : "odd", ("" + i).getBytes(UTF_8)), BY_NUMBER, 1);
        }
        DefaultLitePullConsumer first = clients.lite(group);
        first.setAutoCommit(false);
        first.subscribe(topic, "odd");
        first.start();

        assertThat(bodies(poll(first, 3))).containsExactly("1", "3", "5");
        first.commitSync();
        first.shutdown();
        producer.send(new Message(topic, "odd", "7".getBytes(UTF_8)), BY_NUMBER, 1);
        DefaultLitePullConsumer second = clients.lite(group);
        second.subscribe(topic, "odd");
        second.start();

        assertThat(bodies(poll(second, 1))).containsExactly("7");
    }

    @Test
    void aLitePullConsumerAssignsAndSeeks() throws Exception {
        MessageQueue queue = null;
        for (String number : numbers(0, 5)) {
            queue = sendTo(3, number).getMessageQueue();
        }
        DefaultLitePullConsumer consumer = clients.lite(group);
        consumer.start();
        assertThat(consumer.fetchMessageQueues(topic)).hasSize(4).contains(queue);

        consumer.assign(List.of(queue));
        assertThat(bodies(poll(consumer, 5))).isEqualTo(numbers(0, 5));
        consumer.seek(queue, 3);

        assertThat(bodies(poll(consumer, 2))).isEqualTo(numbers(3, 5));
    }

    @Test
    void offsetsAreFoundByTime() throws Exception {
        MessageQueue queue = sendTo(0, "old").getMessageQueue();
        long between = System.currentTimeMillis() + 1;
        eventually().until(() -> System.currentTimeMillis() > between);
        sendTo(0, "new");

        eventually().until(() -> producer.maxOffset(queue) == 2);
        assertThat(producer.minOffset(queue)).isZero();
        assertThat(producer.searchOffset(queue, 0)).isZero();
        assertThat(producer.searchOffset(queue, between)).isEqualTo(1);
        assertThat(producer.earliestMsgStoreTime(queue)).isBetween(between - 60_000, between);
    }

    @Test
    void messagesAreFoundByIdAndByAnyOfTheirKeys() throws Exception {
        SendResult first = producer.send(new Message(topic, "", "order-1 anna", "first".getBytes(UTF_8)));
        producer.send(new Message(topic, "", "anna", "second".getBytes(UTF_8)));
        producer.send(new Message(topic, "", "annabel", "third".getBytes(UTF_8)));

        eventually().ignoreException(MQClientException.class).untilAsserted(() -> {
            assertThat(bodies(producer.queryMessage(topic, "anna", 10, 0, Long.MAX_VALUE)
                            .getMessageList()))
                    .containsExactlyInAnyOrder("first", "second");
            assertThat(bodies(producer.queryMessage(topic, "order-1", 10, 0, Long.MAX_VALUE)
                            .getMessageList()))
                    .containsExactly("first");
        });
        // Given a unique id, viewMessage would take its first bytes for an address, and connect to it.
        assertThat(body(producer.viewMessage(topic, first.getOffsetMsgId()))).isEqualTo("first");
        assertThatThrownBy(() -> producer.queryMessage(topic, "nobody", 10, 0, Long.MAX_VALUE))
                .isInstanceOf(MQClientException.class);
    }
}
