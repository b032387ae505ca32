package io.pocketmq.testing;

import io.pocketmq.Broker;
import io.pocketmq.TestMQ;
import io.pocketmq.consumer.PullConsumer;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Collects a topic's messages, from the earliest, for a test to assert on. A failure is an {@link AssertionError} that
 * lists what did arrive. It takes nothing from the groups under test, and closes with its broker. Not thread-safe.
 *
 * <p>Lists keep the order of each queue, and between queues go by store time and then by id. With virtual time, that is
 * the order in which the messages were sent or fell due.
 */
public final class Recorder implements AutoCloseable {
    private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(10);
    private static final int POLL_MESSAGES = 1024;
    private static final int LISTED_MESSAGES = 50;

    private final @Nullable TestMQ test;
    private final String topic;
    private final Set<StoredMessage> arrived = new LinkedHashSet<>();
    private Broker broker;
    private PullConsumer consumer;
    private boolean closed;

    private Recorder(@Nullable TestMQ test, Broker broker, String topic) {
        this.test = test;
        this.topic = topic;
        this.broker = broker;
        this.consumer = join(broker, topic);
    }

    /** Records a topic in real time. The broker must have pull consumers, which the one on RocketMQ does not. */
    public static Recorder of(Broker broker, String topic) {
        return new Recorder(null, Checks.present("broker", broker), topic);
    }

    /**
     * Records a topic in virtual time: every call runs the handlers that are ready, and waiting moves the clock. After a
     * restart or a power cut it holds what survived.
     */
    public static Recorder of(TestMQ test, String topic) {
        return new Recorder(test, Checks.present("test", test).mq(), topic);
    }

    /** Returns what has arrived so far, without waiting. */
    public List<StoredMessage> messages() {
        catchUp();
        return inOrder();
    }

    /** Waits up to ten seconds for at least {@code count} messages in all, and returns all that have arrived. */
    public List<StoredMessage> await(int count) {
        return await(count, DEFAULT_TIMEOUT);
    }

    /** Waits for at least {@code count} messages in all, and returns all that have arrived. */
    public List<StoredMessage> await(int count, Duration timeout) {
        Checks.between("count", count, 0, Integer.MAX_VALUE);
        if (!waitUntil(() -> arrived.size() >= count, timeout)) {
            throw failure("at least " + messages(count) + " within " + timeout);
        }
        return inOrder();
    }

    /** Waits for a message that meets a condition, and returns the first. It may have arrived already. */
    public StoredMessage awaitMatch(Predicate<? super StoredMessage> condition, Duration timeout) {
        Checks.present("condition", condition);
        waitUntil(() -> arrived.stream().anyMatch(condition), timeout);
        return inOrder().stream()
                .filter(condition)
                .findFirst()
                .orElseThrow(() -> failure("a matching message within " + timeout));
    }

    /**
     * Lets a whole period pass, asserts that exactly {@code count} messages have arrived in all, and returns them. It
     * fails as soon as there are too many. Use it to show that something is not sent, or not sent twice.
     */
    public List<StoredMessage> awaitExactly(int count, Duration period) {
        Checks.between("count", count, 0, Integer.MAX_VALUE);
        waitUntil(() -> arrived.size() > count, period);
        if (arrived.size() != count) {
            throw failure("exactly " + messages(count) + " after " + period);
        }
        return inOrder();
    }

    /** Waits up to ten seconds for as many messages as there are bodies, and asserts that they are these, in order. */
    public void assertBodies(String... bodies) {
        List<String> expected = List.of(Checks.present("bodies", bodies));
        waitUntil(() -> arrived.size() >= expected.size(), DEFAULT_TIMEOUT);
        if (!inOrder().stream().map(StoredMessage::bodyAsString).toList().equals(expected)) {
            throw failure("the bodies " + expected.stream().map(Checks::quote).toList());
        }
    }

    /** Stops recording; other calls then throw {@link IllegalStateException}. It can be repeated. */
    @Override
    public void close() {
        closed = true;
        consumer.close();
    }

    /** A broadcast member with no name sees every message, and leaves nothing behind in the store. */
    private static PullConsumer join(Broker broker, String topic) {
        String group =
                "recorder-" + Integer.toHexString(Checks.name("topic", topic).hashCode());
        return broker.consumer(group).subscribe(topic).broadcast().pull();
    }

    private boolean waitUntil(BooleanSupplier done, Duration timeout) {
        long timeoutNanos = Checks.timeoutNanos("timeout", timeout);
        long startNanos = nowNanos();
        catchUp();
        while (!done.getAsBoolean()) {
            long leftNanos = timeoutNanos - (nowNanos() - startNanos);
            if (leftNanos <= 0 || !poll(Duration.ofNanos(leftNanos))) {
                if (Thread.currentThread().isInterrupted()) {
                    throw failure("to wait " + timeout + " with no interrupt");
                }
                catchUp();
                return done.getAsBoolean();
            }
            catchUp();
        }
        return true;
    }

    private void catchUp() {
        if (closed) {
            throw new IllegalStateException("The recorder of topic " + topic + " is closed");
        }
        if (test != null) {
            if (!test.mq().equals(broker)) {
                broker = test.mq();
                consumer = join(broker, topic);
                arrived.clear();
            }
            test.runUntilIdle();
        }
        boolean more = true;
        while (more) {
            more = poll(Duration.ZERO);
        }
    }

    private boolean poll(Duration timeout) {
        List<StoredMessage> polled = consumer.poll(POLL_MESSAGES, timeout);
        if (polled.isEmpty()) {
            return false;
        }
        arrived.addAll(polled);
        consumer.commit();
        return true;
    }

    /** Only differences are used, so it does no harm if the product wraps. */
    private long nowNanos() {
        if (test == null) {
            return System.nanoTime();
        }
        Instant now = test.now();
        return now.getEpochSecond() * 1_000_000_000L + now.getNano();
    }

    private List<StoredMessage> inOrder() {
        Map<MessageQueue, Deque<StoredMessage>> queues = new HashMap<>();
        arrived.forEach(m ->
                queues.computeIfAbsent(m.queue(), queue -> new ArrayDeque<>()).add(m));
        PriorityQueue<Deque<StoredMessage>> heads = new PriorityQueue<>(Comparator.comparing(
                Deque::getFirst, Comparator.comparing(StoredMessage::storedAt).thenComparing(m -> m.id().toString())));
        heads.addAll(queues.values());
        List<StoredMessage> merged = new ArrayList<>();
        while (!heads.isEmpty()) {
            Deque<StoredMessage> queue = heads.remove();
            merged.add(queue.removeFirst());
            if (!queue.isEmpty()) {
                heads.add(queue);
            }
        }
        return List.copyOf(merged);
    }

    private AssertionError failure(String expected) {
        StringBuilder text = new StringBuilder("Expected " + expected + " in topic " + topic + ", but ");
        text.append(arrived.isEmpty() ? "nothing arrived" : messages(arrived.size()) + " arrived:");
        inOrder().stream()
                .limit(LISTED_MESSAGES)
                .forEach(m -> text.append("\n  ").append(describe(m)));
        if (arrived.size() > LISTED_MESSAGES) {
            text.append("\n  and ").append(arrived.size() - LISTED_MESSAGES).append(" more");
        }
        return new AssertionError(text.toString());
    }

    private static String describe(StoredMessage message) {
        StringBuilder text = new StringBuilder(message.queue() + "@" + message.offset() + " " + message.storedAt());
        String key = message.key();
        if (key != null) {
            text.append(" key=").append(Checks.quote(key));
        }
        if (message.tag() != null) {
            text.append(" tag=").append(message.tag());
        }
        message.properties()
                .forEach((name, value) ->
                        text.append(' ').append(Checks.quote(name)).append('=').append(Checks.quote(value)));
        return text.append(" body=")
                .append(Checks.quote(message.bodyAsString()))
                .toString();
    }

    private static String messages(int count) {
        return count + (count == 1 ? " message" : " messages");
    }
}
