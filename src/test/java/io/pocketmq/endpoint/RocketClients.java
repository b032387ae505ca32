package io.pocketmq.endpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultLitePullConsumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.remoting.RPCHook;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** Makes RocketMQ's own clients for one loopback address, and shuts them down. It uses only what clients 4.9 and 5.x share. */
public final class RocketClients implements AutoCloseable {
    static {
        System.setProperty("rocketmq.client.rebalance.minInterval", "50");
        System.setProperty("rocketmq.client.logUseSlf4j", "true");
        System.setProperty(
                "rocketmq.client.localOffsetStoreDir",
                Path.of("target", "broadcast-offsets").toAbsolutePath().toString());
    }

    private final String address;
    private final RPCHook hook;
    private final Consumer<ClientConfig> settings;
    private final List<Runnable> shutdowns = new CopyOnWriteArrayList<>();

    public RocketClients(String address) {
        this(address, null, client -> {});
    }

    public RocketClients(String address, RPCHook hook, Consumer<ClientConfig> settings) {
        assertThat(address).startsWith("127.0.0.1:");
        this.address = address;
        this.hook = hook;
        this.settings = settings;
    }

    public static boolean isVersion5() {
        return Arrays.stream(DefaultMQProducer.class.getMethods())
                .anyMatch(method -> method.getName().equals("recallMessage"));
    }

    public static ConditionFactory eventually() {
        return Awaitility.await()
                .dontCatchUncaughtExceptions()
                .pollInSameThread()
                .pollInterval(Duration.ofMillis(10))
                .atMost(Duration.ofSeconds(90));
    }

    public static Message message(String topic, String body) {
        return new Message(topic, body.getBytes(UTF_8));
    }

    public static String body(Message message) {
        return new String(message.getBody(), UTF_8);
    }

    public static List<String> bodies(Collection<? extends Message> messages) {
        return messages.stream().map(RocketClients::body).toList();
    }

    private <T extends ClientConfig> T configure(T client, Runnable shutdown) {
        client.setNamesrvAddr(address);
        client.setClientIP("127.0.0.1");
        client.setInstanceName(UUID.randomUUID().toString());
        client.setMqClientApiTimeout(30_000);
        settings.accept(client);
        shutdowns.add(shutdown);
        return client;
    }

    public DefaultMQProducer producer() throws MQClientException {
        DefaultMQProducer producer = new DefaultMQProducer("senders", hook);
        producer.setSendMsgTimeout(30_000);
        configure(producer, producer::shutdown).start();
        return producer;
    }

    public TransactionMQProducer producer(String group, TransactionListener listener) throws MQClientException {
        TransactionMQProducer producer = new TransactionMQProducer(group, hook);
        producer.setSendMsgTimeout(30_000);
        producer.setTransactionListener(listener);
        configure(producer, producer::shutdown).start();
        return producer;
    }

    /** Returns a push consumer that has not been started. */
    public DefaultMQPushConsumer push(String group) {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(group, hook, new AllocateMessageQueueAveragely());
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.setAwaitTerminationMillisWhenShutdown(30_000);
        return configure(consumer, consumer::shutdown);
    }

    public DefaultMQPushConsumer push(String group, String topic, String tags) throws MQClientException {
        DefaultMQPushConsumer consumer = push(group);
        consumer.subscribe(topic, tags);
        return consumer;
    }

    /** Returns a lite pull consumer that has not been started. */
    public DefaultLitePullConsumer lite(String group) {
        DefaultLitePullConsumer consumer = new DefaultLitePullConsumer(group, hook);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        return configure(consumer, consumer::shutdown);
    }

    /** The enum has moved to another package between the versions. */
    public static DefaultMQPushConsumer broadcast(DefaultMQPushConsumer consumer) throws ReflectiveOperationException {
        Class<?> model =
                DefaultMQPushConsumer.class.getMethod("getMessageModel").getReturnType();
        DefaultMQPushConsumer.class
                .getMethod("setMessageModel", model)
                .invoke(consumer, model.getField("BROADCASTING").get(null));
        return consumer;
    }

    /** Starts a concurrent consumer, and returns what its listener is called with. */
    public static List<MessageExt> start(DefaultMQPushConsumer consumer) throws MQClientException {
        return start(consumer, message -> true);
    }

    public static List<MessageExt> start(DefaultMQPushConsumer consumer, Predicate<MessageExt> succeeds)
            throws MQClientException {
        List<MessageExt> calls = new CopyOnWriteArrayList<>();
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            calls.addAll(messages);
            return succeeds.test(messages.get(0))
                    ? ConsumeConcurrentlyStatus.CONSUME_SUCCESS
                    : ConsumeConcurrentlyStatus.RECONSUME_LATER;
        });
        consumer.start();
        return calls;
    }

    public static void startOrderly(DefaultMQPushConsumer consumer, Predicate<MessageExt> succeeds)
            throws MQClientException {
        consumer.setSuspendCurrentQueueTimeMillis(10);
        consumer.registerMessageListener((MessageListenerOrderly) (messages, context) -> succeeds.test(messages.get(0))
                ? ConsumeOrderlyStatus.SUCCESS
                : ConsumeOrderlyStatus.SUSPEND_CURRENT_QUEUE_A_MOMENT);
        consumer.start();
    }

    public static List<MessageExt> awaitCount(List<MessageExt> calls, int count) {
        eventually().untilAsserted(() -> assertThat(calls.size()).isGreaterThanOrEqualTo(count));
        return List.copyOf(calls);
    }

    /** A client leaves at once, and then spends up to three seconds on ending a thread, which no test needs to wait for. */
    @Override
    public void close() throws InterruptedException {
        List<Thread> threads = shutdowns.stream().map(Thread::new).toList();
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join(100);
        }
    }
}
