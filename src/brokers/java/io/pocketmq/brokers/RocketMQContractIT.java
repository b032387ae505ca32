package io.pocketmq.brokers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.Broker;
import io.pocketmq.BrokerContract;
import io.pocketmq.consumer.AllocationStrategy;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.StorageException;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.rocketmq.RocketMQCluster;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.MQVersion;
import org.apache.rocketmq.common.constant.PermName;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.remoting.protocol.RemotingCommand;
import org.apache.rocketmq.remoting.protocol.RequestCode;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.Banner;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionSystemException;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionTemplate;

/** The contract of a broker on real RocketMQ, and what is particular to RocketMQ. */
@Execution(ExecutionMode.CONCURRENT)
final class RocketMQContractIT extends BrokerContract {
    @TempDir
    static Path directory;

    private static RocketMQServer server;

    @BeforeAll
    static void startServer() throws Exception {
        server = new RocketMQServer(directory, 2);
    }

    @AfterAll
    static void stopServer() {
        server.close();
    }

    @Override
    protected Broker open() {
        return server.cluster().connect();
    }

    private static void assertRefused(String reason, ThrowingCallable call) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(reason);
    }

    @Test
    void onePropertyMovesASpringApplicationToTheCluster(@TempDir Path unused) throws Exception {
        server.createTopic("spring-orders");
        server.createTopic("spring-invoices");
        try (ConfigurableApplicationContext context = new SpringApplicationBuilder(SpringShop.class)
                .registerShutdownHook(false)
                .bannerMode(Banner.Mode.OFF)
                .properties(
                        "spring.application.name=shop", "pocketmq.directory=" + unused, "pocketmq.rocketmq.timeout=2m")
                .run("--pocketmq.rocketmq.name-servers=" + server.address())) {
            SpringShop shop = context.getBean(SpringShop.class);
            TransactionTemplate transaction =
                    new TransactionTemplate(new DataSourceTransactionManager(context.getBean(DataSource.class)));

            shop.template.send("spring-orders", "key", "not JSON");
            transaction.executeWithoutResult(status -> {
                shop.template.send("spring-orders", "key", new SpringShop.Order("rolled back"));
                status.setRollbackOnly();
            });
            transaction.executeWithoutResult(status -> {
                shop.template.send("spring-orders", "key", new SpringShop.Order("tea"));
                shop.template.send("spring-orders", "key", new SpringShop.Order("coffee"));
            });

            TransactionTemplate unanswered =
                    new TransactionTemplate(new DataSourceTransactionManager(context.getBean(DataSource.class)) {
                        private static final long serialVersionUID = 1;

                        @Override
                        protected void doCommit(DefaultTransactionStatus status) {
                            super.doCommit(status);
                            throw new TransactionSystemException("The answer was lost");
                        }
                    });
            assertThatThrownBy(() -> unanswered.executeWithoutResult(
                            status -> shop.template.send("spring-orders", "key", new SpringShop.Order("checked back"))))
                    .hasMessage("The answer was lost");

            Awaitility.await()
                    .atMost(Duration.ofMinutes(3))
                    .untilAsserted(() -> assertThat(Set.copyOf(shop.shipped))
                            .containsExactlyInAnyOrder("tea", "coffee", "checked back"));
            assertThat(unused).isEmptyDirectory();
        }
    }

    @Test
    void twoProcessesShareATopicAndOneTakesOverWhenTheOtherLeaves(@TempDir Path logs) throws Exception {
        AtomicInteger count = new AtomicInteger();
        Runnable sendRound = () -> IntStream.range(0, 16)
                .forEach(key -> producer.send(Message.builder(topic)
                        .key("key-" + key)
                        .body("" + count.getAndIncrement())
                        .build()));
        server.createTopic(topic);
        try (Child one = new Child(logs.resolve("one"), ConsumerMain.class, server.address(), group, topic);
                Child two = new Child(logs.resolve("two"), ConsumerMain.class, server.address(), group, topic)) {
            one.await(() -> ConsumerMain.queues(one) * ConsumerMain.queues(two) == 2);
            IntStream.range(0, 10).forEach(i -> sendRound.run());
            one.await(() ->
                    ConsumerMain.handled(one).size() + ConsumerMain.handled(two).size() >= count.get());
            assertThat(ConsumerMain.handled(one)).isNotEmpty();
            assertThat(ConsumerMain.handled(two)).isNotEmpty();

            one.input().close();
            IntStream.range(0, 10).forEach(i -> sendRound.run());
            one.awaitSuccess();
            two.await(() ->
                    ConsumerMain.handled(one).size() + ConsumerMain.handled(two).size() >= count.get());

            List<Integer> all = new ArrayList<>(ConsumerMain.handled(one));
            all.addAll(ConsumerMain.handled(two));
            assertThat(all)
                    .containsExactlyInAnyOrderElementsOf(
                            IntStream.range(0, count.get()).boxed().toList());
            assertThat(all.stream().collect(Collectors.groupingBy(n -> n % 16)).values())
                    .allSatisfy(ofOneKey -> assertThat(ofOneKey).isSorted());
        }
    }

    @Test
    void aTransactionLeftByAnotherClientIsCheckedBackByOneThatHasSentNothing() {
        MessageId id;
        try (Broker crashed = open()) {
            id = crashed.producer()
                    .prepare(group, "tx", List.of(inLine("in doubt").build()))
                    .ids()
                    .get(0);
        }
        List<MessageId> asked = new CopyOnWriteArrayList<>();

        producer.checkTransactions(group, pending -> {
            asked.addAll(pending.ids());
            return TransactionState.COMMIT;
        });

        eventually().until(() -> asked.contains(id));
        member().start(this::collect);
        eventually()
                .untilAsserted(
                        () -> assertThat(received).extracting(StoredMessage::id).containsOnly(id));
    }

    @Test
    void deadLettersCanBeReadFromTheGroupsDeadLetterTopic() {
        MessageId id = producer.send(inLine("bad").build()).id();
        CompletableFuture<DeadLetter> dead = new CompletableFuture<>();
        member().continueAfterDeadLetter().onDeadLetter(dead::complete).start(d -> d.deadLetter("line one\nline two"));
        eventually().until(dead::isDone);

        broker.consumer(group + "-operator").subscribe("%DLQ%" + group).start(this::collect);

        awaitBodies("bad");
        assertThat(received.get(0).id()).isEqualTo(id);
        assertThat(received.get(0).properties())
                .isEqualTo(Map.of("deadLetterCause", "line one line two", "deadLetterTopic", topic));
    }

    @Test
    void messagesOfRocketMQsOwnProducerAreReadAndOneThatCannotBeIsADeadLetter() throws Exception {
        DefaultMQProducer theirs = server.configure(new DefaultMQProducer(group));
        theirs.setSendMsgTimeout(60_000);
        theirs.start();
        String id;
        try {
            byte[] body = "native".getBytes(StandardCharsets.UTF_8);
            var queue = theirs.send(new org.apache.rocketmq.common.message.Message(topic, "t", "k".repeat(2000), body))
                    .getMessageQueue();
            id = theirs.send(new org.apache.rocketmq.common.message.Message(topic, "t", "k1 k2", body), queue)
                    .getMsgId();
        } finally {
            theirs.shutdown();
        }

        member().start(this::collect);

        awaitBodies("native");
        assertThat(received.get(0).key()).isEqualTo("k1 k2");
        assertThat(received.get(0).id()).hasToString(id);
        eventually().ignoreExceptions().until(() -> server.count("%DLQ%" + group) == 1);
    }

    @Test
    void anUnorderedRetryWaitsItsDelayAndOutlivesItsMember() {
        producer.send(inLine("flaky").build());
        List<Instant> times = new CopyOnWriteArrayList<>();
        List<Integer> attempts = new CopyOnWriteArrayList<>();
        MessageHandler handler = delivery -> {
            times.add(Instant.now());
            attempts.add(delivery.attempt());
            if (delivery.attempt() == 1) {
                delivery.retryAfter(Duration.ofSeconds(4));
            }
        };
        try (PushConsumer first = member().ordering(Ordering.NONE).start(handler)) {
            eventually().until(() -> !attempts.isEmpty());
        }

        member().ordering(Ordering.NONE).start(handler);

        eventually().until(() -> attempts.contains(2));
        assertThat(times.get(attempts.indexOf(2))).isAfter(times.get(0).plusMillis(3990));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1500})
    void anUnorderedRetryComesAgainWhileADeadOrderedMemberStillHasItsLocks(int delayMillis, @TempDir Path logs)
            throws Exception {
        server.createTopic(topic);
        try (Child ordered = new Child(logs, ConsumerMain.class, server.address(), group, topic)) {
            ordered.await(() -> ConsumerMain.queues(ordered) == 3);
        }
        producer.send(inLine("flaky").build());
        List<Instant> times = new CopyOnWriteArrayList<>();
        List<Integer> attempts = new CopyOnWriteArrayList<>();
        MessageHandler handler = delivery -> {
            times.add(Instant.now());
            attempts.add(delivery.attempt());
            if (delivery.attempt() < 3) {
                delivery.retryAfter(Duration.ofMillis(delayMillis));
            }
        };

        // It is refused until the broker has seen the other's connection close.
        eventually()
                .ignoreException(IllegalStateException.class)
                .until(() -> member().ordering(Ordering.NONE).start(handler) != null);

        eventually().until(() -> attempts.contains(3));
        assertThat(attempts).containsExactly(1, 2, 3);
        assertThat(times.get(2)).isAfterOrEqualTo(times.get(0).plusMillis(2L * delayMillis));
        // Only the copy by which the member found the locks.
        eventually().ignoreExceptions().until(() -> server.count("%DLQ%" + group) == 1);
    }

    @Test
    void closingInterruptsAStuckHandlerOnTheUsersExecutorAndItsMessageComesAgain() {
        producer.send(inLine("stuck").build());
        ExecutorService executor = Executors.newSingleThreadExecutor(task -> new Thread(task, "the user's"));
        CompletableFuture<String> thread = new CompletableFuture<>();
        try (PushConsumer stuck = member().executor(executor).start(delivery -> {
            thread.complete(Thread.currentThread().getName());
            new CountDownLatch(1).await();
        })) {
            eventually().until(thread::isDone);
        } finally {
            executor.shutdown();
        }

        eventually().until(executor::isTerminated);
        assertThat(thread).isCompletedWithValue("the user's");
        member().start(this::collect);
        awaitBodies("stuck");
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "NONE"})
    void aHandlerThatReturnsWhenClosingInterruptsItAcknowledgesNothing(Ordering ordering) {
        producer.send(inLine("stuck").build());
        CountDownLatch started = new CountDownLatch(1);
        try (PushConsumer stuck = member().ordering(ordering).start(delivery -> {
            started.countDown();
            try {
                new CountDownLatch(1).await();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        })) {
            eventually().until(() -> started.getCount() == 0);
        }

        CompletableFuture<Integer> attempt = new CompletableFuture<>();
        member().ordering(ordering).start(delivery -> attempt.complete(delivery.attempt()));
        eventually().until(attempt::isDone);
        assertThat(attempt).isCompletedWithValue(1);
    }

    @Test
    void theFinishedStartOfAnOrderedBatchDoesNotComeAgainToTheNextMember() {
        List.of("done", "waits").forEach(body -> producer.send(inLine(body).build()));
        CountDownLatch asked = new CountDownLatch(1);
        try (PushConsumer first = member().startBatch(2, batch -> {
            Delivery last = batch.get(batch.size() - 1);
            if (last.message().bodyAsString().equals("waits")) {
                last.retryAfter(Duration.ofHours(1));
                asked.countDown();
            }
        })) {
            eventually().until(() -> asked.getCount() == 0);
        }

        member().start(this::collect);
        awaitBodies("waits");
    }

    @Test
    void sendsThatRocketMQCannotHonourAreRefusedAndStoreNothing() throws Exception {
        server.createTopic(topic);
        Message plain = inLine("plain").build();
        Message delayed = inLine("delayed").delay(Duration.ofMinutes(1)).build();
        List<Message> manyKeys = IntStream.range(0, 16)
                .mapToObj(i -> Message.builder(topic).key("key-" + i).build())
                .toList();
        Message large = inLine("").body(new byte[3 << 20]).build();

        assertRefused("delayed message", () -> producer.sendAll(List.of(plain, delayed)));
        assertRefused(
                "several topics",
                () -> producer.sendAll(List.of(plain, Message.builder("other").build())));
        assertRefused("keys for 3 queues", () -> producer.sendAll(manyKeys));
        assertRefused("over the limit of 4194304", () -> producer.sendAll(List.of(large, large)));
        assertRefused(
                "keys for 2 queues",
                () -> producer.sendAll(
                        manyKeys, (message, count) -> message.key().length() % 2));
        assertRefused(
                "de-duplication id",
                () -> producer.send(inLine("").deduplicationId("id").build()));
        assertRefused(
                "time to live",
                () -> producer.send(inLine("").timeToLive(Duration.ofMinutes(1)).build()));
        assertThatIllegalStateException()
                .isThrownBy(() -> producer.cancelByKey(topic, "k"))
                .withMessageContaining("by its key");
        assertRefused("exactly one message", () -> producer.prepare(group, "tx", List.of(plain, plain)));
        assertRefused("delay inside a transaction", () -> producer.prepare(group, "tx", List.of(delayed)));
        assertRefused(
                "max delay",
                () -> producer.send(inLine("").delay(Duration.ofDays(4)).build()));
        assertRefused(
                "has a dot",
                () -> producer.sendAsync(Message.builder("a.b").build()).join());
        assertRefused("not sent through this Broker", () -> producer.cancel(MessageId.parse("0".repeat(32))));

        assertThat(producer.send(plain).offset()).isZero();
        eventually().until(() -> server.count(topic) == 1);
    }

    @Test
    void theLargestMessageThatIsAcceptedCanAlsoBecomeADeadLetter() {
        byte[] body = new byte[4 << 20];
        Arrays.fill(body, (byte) 7);
        producer.send(inLine("")
                .body(body)
                .property("p", "x".repeat(28_600))
                .delay(Duration.ofMillis(1))
                .build());
        CompletableFuture<DeadLetter> dead = new CompletableFuture<>();
        member().ordering(Ordering.NONE)
                .retry(RetryPolicy.fixed(Duration.ofMillis(1), 1))
                .onDeadLetter(dead::complete)
                .start(delivery -> {
                    if (delivery.attempt() == 1) {
                        delivery.retryAfter(Duration.ofMillis(1));
                    } else {
                        delivery.deadLetter("😀".repeat(5000));
                    }
                });
        eventually().until(dead::isDone);
        assertThat(Arrays.equals(dead.join().message().body(), body)).isTrue();
    }

    @ParameterizedTest
    @CsvSource({"4096, false", "4064, true"})
    void anIncompressibleBodyOfTheLargestSizeIsSentRetriedAndMadeADeadLetter(int kibibytes, boolean delayed) {
        byte[] body = randomBytes(kibibytes << 10);
        Message.Builder message = inLine("").body(body).property("p", "x".repeat(28_600));
        producer.send((delayed ? message.delay(Duration.ofMillis(200)) : message).build());
        member().ordering(Ordering.NONE).start(delivery -> {
            if (delivery.attempt() < 3) {
                delivery.retryAfter(Duration.ofMillis(delivery.attempt() == 1 ? 200 : 0));
            } else {
                delivery.deadLetter("😀".repeat(5000));
            }
        });

        broker.consumer(group + "-operator").subscribe("%DLQ%" + group).start(this::collect);

        eventually().until(() -> !received.isEmpty());
        assertThat(Arrays.equals(received.get(0).body(), body)).isTrue();
    }

    @Test
    void anIncompressibleBodyOfTheLargestSizeIsCommittedButNotGivenToTheTimer() {
        byte[] body = randomBytes(4 << 20);
        assertRefused(
                "timer holds at most 4161536",
                () -> producer.send(
                        inLine("").body(body).delay(Duration.ofSeconds(1)).build()));

        producer.prepare(group, "tx", List.of(inLine("").body(body).build())).commit();

        member().start(this::collect);
        eventually().until(() -> !received.isEmpty());
        assertThat(Arrays.equals(received.get(0).body(), body)).isTrue();
    }

    private static byte[] randomBytes(int count) {
        byte[] bytes = new byte[count];
        new Random(count).nextBytes(bytes);
        return bytes;
    }

    @Test
    @SuppressWarnings("EnumOrdinal") // The ordinal is RocketMQ's version number on the wire.
    void aBrokerThatSaysItIsOfVersionFourIsRefusedAndStoresNothing(@TempDir Path files) throws Exception {
        try (RocketMQServer old = new RocketMQServer(files, 1, MQVersion.Version.V4_9_8.ordinal());
                Broker refused = old.cluster().connect()) {
            old.createTopic(topic);
            List<ThrowingCallable> calls = List.of(
                    () -> refused.producer()
                            .send(inLine("a").delay(Duration.ofMinutes(1)).build()),
                    () -> refused.producer().send(inLine("a").build()),
                    () -> refused.producer()
                            .prepare(group, "tx", List.of(inLine("a").build())),
                    () -> refused.consumer(group).subscribe(topic).start(this::collect));

            assertThat(calls)
                    .allSatisfy(call -> assertThatIllegalStateException()
                            .isThrownBy(call)
                            .withMessageContainingAll("broker-0", "4.9.8", "5.0.0 or later"));
            assertThat(old.count(topic)).isZero();
        }
    }

    @Test
    void consumersThatRocketMQCannotHonourAreRefused() {
        assertRefused("Ordering.KEY", () -> member().ordering(Ordering.KEY));
        assertRefused("range()", () -> member().allocation(AllocationStrategy.sticky()));
        assertRefused("at most 999", () -> member().concurrency(1000));
        assertRefused("allows 120", () -> broker.consumer("g".repeat(121)));
        assertRefused(
                "continueAfterDeadLetter",
                () -> member().retry(RetryPolicy.ladder()).start(this::collect));
        assertRefused(
                "a name", () -> member().broadcast().ordering(Ordering.NONE).start(this::collect));
        assertRefused(
                "3 days",
                () -> member().ordering(Ordering.NONE)
                        .retry(RetryPolicy.fixed(Duration.ofDays(4), 1))
                        .start(this::collect));
        assertThatIllegalStateException().isThrownBy(member()::pull).withMessageContaining("uncommitted");
        assertThatIllegalStateException().isThrownBy(member()::receiver).withMessageContaining("POP");
        assertThatIllegalStateException()
                .isThrownBy(() -> member().startAsync(CompletableFuture::completedFuture))
                .withMessageContaining("holds a thread");

        producer.send(inLine("a").build());
        member().start(delivery -> {
            assertThatIllegalStateException()
                    .isThrownBy(() -> delivery.send(inLine("b").build()))
                    .withMessageContaining("atomic");
            assertThatIllegalStateException()
                    .isThrownBy(() -> delivery.deadLetter("no"))
                    .withMessageContaining("cannot park");
            collect(delivery);
        });
        awaitBodies("a");
    }

    @Test
    void aTopicOnTwoBrokersIsOneRowOfQueuesAndKeysDoNotLeaveABrokerThatStopsTakingWrites() throws Exception {
        server.createTopic(topic);
        server.createTopic(topic, 1, PermName.PERM_READ | PermName.PERM_WRITE);
        Map<Integer, Message> ofQueue = new TreeMap<>();
        for (int key = 0; ofQueue.size() < 6; key++) {
            int queue = OrderedQueueSelector.murmur2().queueFor("key-" + key, 6);
            ofQueue.put(
                    queue,
                    Message.builder(topic).key("key-" + key).body("" + queue).build());
        }
        ofQueue.forEach((queue, message) ->
                assertThat(producer.send(message).queue().id()).isEqualTo(queue));
        member().start(this::collect);
        eventually().until(() -> received.size() == 6);
        assertThat(received)
                .allMatch(message ->
                        message.bodyAsString().equals("" + message.queue().id()));

        server.createTopic(topic, 0, PermName.PERM_READ);

        eventually()
                .untilAsserted(() -> assertThatThrownBy(() -> producer.send(ofQueue.get(0)))
                        .isInstanceOf(NotPermittedException.class));
        assertThat(producer.send(ofQueue.get(4)).queue().id()).isEqualTo(4);
        Message keyless = Message.builder(topic).build();
        eventually()
                .ignoreException(NotPermittedException.class)
                .untilAsserted(() -> assertThat(IntStream.range(0, 3)
                                .map(i -> producer.send(keyless).queue().id()))
                        .containsExactlyInAnyOrder(3, 4, 5));
    }

    @Test
    void aReadOnlyTopicIsNotPermitted() throws Exception {
        server.createTopic(topic, 0, PermName.PERM_READ);
        assertThatThrownBy(() -> producer.send(inLine("a").build()))
                .isInstanceOf(NotPermittedException.class)
                .hasMessageContaining(topic);
    }

    @Test
    void aNameServerThatDoesNotAnswerIsNamedAndNothingIsInDoubt() throws Exception {
        try (ServerSocket silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
                Broker nowhere = RocketMQCluster.at("127.0.0.1:" + silent.getLocalPort())
                        .withTimeout(Duration.ofSeconds(2))
                        .connect()) {
            assertThatThrownBy(() -> nowhere.producer().send(inLine("a").build()))
                    .isInstanceOf(StorageException.class)
                    .hasMessageContaining("127.0.0.1:" + silent.getLocalPort());
        }
    }

    @Test
    void theRpcHookSeesWhatProducersAndConsumersAsk() {
        Set<Integer> requests = ConcurrentHashMap.newKeySet();
        RPCHook hook = new RPCHook() {
            @Override
            public void doBeforeRequest(String address, RemotingCommand request) {
                requests.add(request.getCode());
            }

            @Override
            public void doAfterResponse(String address, RemotingCommand request, RemotingCommand response) {}
        };
        try (Broker signed = server.cluster().withRpcHook(hook).connect()) {
            signed.producer().prepare(group, "tx", List.of(inLine("a").build())).commit();
            signed.consumer(group).subscribe(topic).start(this::collect);
            eventually().until(() -> !received.isEmpty());
        }
        assertThat(requests)
                .contains(RequestCode.SEND_MESSAGE_V2, RequestCode.END_TRANSACTION, RequestCode.PULL_MESSAGE);
    }
}
