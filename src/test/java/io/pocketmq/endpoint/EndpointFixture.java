package io.pocketmq.endpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.PocketMQ;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** A store with the topic "orders" of one queue, its endpoint, and clients that are closed after each test. */
abstract class EndpointFixture {
    static final Duration PATIENCE = Duration.ofSeconds(90);
    static final MessageQueue ORDERS = new MessageQueue("orders", 0);

    private final Deque<AutoCloseable> resources = new ArrayDeque<>();
    PocketMQ mq;
    RocketMQEndpoint endpoint;

    @BeforeEach
    void startWithDefaults() {
        start(PocketMQ.builder(), RocketMQEndpoint.builder().retryDelay(Duration.ofMillis(20)));
    }

    /** Replaces the store and the endpoint. */
    void start(PocketMQ.Builder store, RocketMQEndpoint.Builder settings) {
        mq = closing(store.open());
        mq.admin().createTopic("orders", 1);
        endpoint = closing(settings.start(mq));
    }

    @AfterEach
    void closeAll() throws Exception {
        while (!resources.isEmpty()) {
            resources.pop().close();
        }
    }

    <T extends AutoCloseable> T closing(T resource) {
        resources.push(resource);
        return resource;
    }

    RawClient raw() throws IOException {
        return closing(new RawClient(endpoint.port()));
    }

    RocketClients clients() {
        return closing(new RocketClients(endpoint.address()));
    }

    Operator operator() {
        return (Operator) mq.admin();
    }

    void send(String... bodies) {
        for (String body : bodies) {
            mq.producer().send(Message.builder("orders").body(body).build());
        }
    }

    List<StoredMessage> stored(String topic) {
        return mq.store()
                .read(new MessageQueue(topic, 0), 0, 1000, TagFilter.all())
                .messages();
    }

    /** Returns what is logged while something runs. */
    static String logOf(org.junit.jupiter.api.function.Executable work) throws Throwable {
        PrintStream before = System.err;
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        System.setErr(new PrintStream(log, true, UTF_8));
        try {
            work.execute();
        } finally {
            System.setErr(before);
        }
        return log.toString(UTF_8);
    }
}
