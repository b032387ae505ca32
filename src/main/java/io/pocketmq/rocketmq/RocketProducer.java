package io.pocketmq.rocketmq;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.SendResult;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.QueueSelector;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionChecker;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;

/** The producer of a broker on RocketMQ. Thread-safe. */
final class RocketProducer implements Producer, AutoCloseable {
    private final RocketConnection connection;
    private final InstantSource clock = InstantSource.system();
    private final Recalls recalls = new Recalls(clock);
    private final SendQueue sendQueue = new SendQueue();
    private final RocketTransactions transactions;

    /** The first half of every id that this producer makes. */
    private final long idPrefix = new SecureRandom().nextLong();

    private final AtomicLong idCount = new AtomicLong();
    private final AtomicInteger rotation = new AtomicInteger();
    private volatile boolean closed;

    RocketProducer(RocketConnection connection) {
        this.connection = connection;
        this.transactions = new RocketTransactions(connection);
    }

    @Override
    public SendResult send(Message message) {
        return send(message, OrderedQueueSelector.murmur2());
    }

    @Override
    public SendResult send(Message message, QueueSelector selector) {
        MessageExt wire = encode(message);
        Checks.present("selector", selector);
        sendQueue.drain();
        return transmit(message, wire, selector);
    }

    @Override
    public CompletableFuture<SendResult> sendAsync(Message message) {
        MessageExt wire = encode(message);
        return sendQueue.submit(() -> transmit(message, wire, OrderedQueueSelector.murmur2()));
    }

    private SendResult transmit(Message message, MessageExt wire, QueueSelector selector) {
        MessageQueue queue = choose(message, selector);
        long dueMillis = schedule(message, wire);
        var sent = connection.send(wire, queue);
        MessageId id = RocketMessages.id(wire);
        if (sent.getRecallHandle() != null) {
            recalls.put(new Recalls.Handle(id, message.topic(), sent.getRecallHandle(), dueMillis));
        } else if (dueMillis <= clock.millis()) {
            return placed(id, queue, sent.getQueueOffset());
        }
        return ApiAccess.result(idPrefix, ApiAccess.position(id), null, 0);
    }

    /** Sets the broker's timer, and returns the due time by our clock; zero if there is none. */
    private long schedule(Message message, MessageExt wire) {
        Duration delay = message.delay();
        Instant deliverAt = message.deliverAt();
        if (delay != null) {
            long millis = Checks.delayMillis("delay", delay);
            wire.setDelayTimeMs(millis);
            return clock.millis() + millis;
        }
        if (deliverAt != null) {
            long millis = Checks.epochMillis(deliverAt)
                    + (deliverAt.truncatedTo(ChronoUnit.MILLIS).equals(deliverAt) ? 0 : 1);
            wire.setDeliverTimeMs(millis);
            return millis;
        }
        return 0;
    }

    @Override
    public List<SendResult> sendAll(List<Message> messages) {
        return sendAll(messages, OrderedQueueSelector.murmur2());
    }

    @Override
    public List<SendResult> sendAll(List<Message> messages, QueueSelector selector) {
        ensureOpen();
        Checks.present("selector", selector);
        List<MessageExt> wires =
                Checks.present("messages", messages).stream().map(this::encode).toList();
        if (wires.size() <= 1) {
            return messages.stream().map(message -> send(message, selector)).toList();
        }
        Checks.bytes(
                "batch for RocketMQ",
                wires.stream().mapToLong(RocketMessages::batchedBytes).sum(),
                RocketMessages.BODY_BYTES);
        MessageQueue queue = onlyQueue(messages, selector);
        sendQueue.drain();
        long first = connection.send(wires, queue).getQueueOffset();
        return IntStream.range(0, wires.size())
                .mapToObj(i -> placed(RocketMessages.id(wires.get(i)), queue, first + i))
                .toList();
    }

    /** Returns the one queue that takes a whole batch. Those that would only take turns go along with the others. */
    private MessageQueue onlyQueue(List<Message> messages, QueueSelector selector) {
        String refusal = "RocketMQ stores a batch all or none only within one queue, and without delays, but this one ";
        if (messages.stream().anyMatch(RocketProducer::isDelayed)) {
            throw new IllegalArgumentException(refusal + "has a delayed message");
        }
        if (messages.stream().map(Message::topic).distinct().count() > 1) {
            throw new IllegalArgumentException(refusal + "has several topics");
        }
        List<MessageQueue> queues = messages.stream()
                .filter(message -> !rotates(message, selector))
                .map(message -> choose(message, selector))
                .distinct()
                .toList();
        if (queues.size() > 1) {
            throw new IllegalArgumentException(refusal + "has keys for " + queues.size() + " queues");
        }
        return queues.isEmpty() ? choose(messages.get(0), selector) : queues.get(0);
    }

    @Override
    public boolean cancel(MessageId id) {
        ensureOpen();
        if (ApiAccess.store(Checks.present("message id", id)) != idPrefix) {
            throw new IllegalArgumentException("Message " + id + " was not sent through this Broker, and RocketMQ"
                    + " cancels only with a handle that it gives to the sender");
        }
        Recalls.Handle handle = recalls.take(id);
        if (handle == null) {
            return false;
        }
        try {
            return connection.recall(handle.topic(), handle.text());
        } catch (RuntimeException e) {
            recalls.put(handle);
            throw e;
        }
    }

    @Override
    public int cancelByKey(String topic, String key) {
        throw cannotCancelByKey();
    }

    static IllegalStateException cannotCancelByKey() {
        return new IllegalStateException(
                "RocketMQ cannot find a scheduled message by its key: keep the id of its send, and cancel by that");
    }

    @Override
    public Transaction prepare(String group, String transactionId, List<Message> messages) {
        return prepare(group, transactionId, messages, OrderedQueueSelector.murmur2());
    }

    @Override
    public Transaction prepare(String group, String transactionId, List<Message> messages, QueueSelector selector) {
        Checks.present("selector", selector);
        if (Checks.present("messages", messages).size() != 1) {
            throw new IllegalArgumentException("A transaction on RocketMQ holds exactly one message, since it decides"
                    + " each on its own, but this has " + messages.size());
        }
        Message message = messages.get(0);
        MessageExt wire = encode(message);
        if (isDelayed(message)) {
            throw new IllegalArgumentException("RocketMQ does not support a delay inside a transaction");
        }
        RocketNames.group(group);
        Checks.present("transaction id", transactionId);
        Checks.bytes("transaction id", Checks.utf8("transaction id", transactionId).length, Checks.KEY_BYTES);
        RocketMessages.text("transaction id", transactionId);
        sendQueue.drain();
        return transactions.prepare(group, transactionId, wire, choose(message, selector));
    }

    @Override
    public void checkTransactions(String group, TransactionChecker checker) {
        ensureOpen();
        transactions.setChecker(RocketNames.group(group), Checks.present("checker", checker));
    }

    private MessageExt encode(Message message) {
        ensureOpen();
        Checks.present("message", message);
        MessageExt wire =
                RocketMessages.encode(message.topic(), ApiAccess.id(idPrefix, idCount.incrementAndGet()), message);
        if (isDelayed(message) && !connection.fitsTimer(wire)) {
            throw new IllegalArgumentException("The delayed message to " + message.topic() + " has a body of "
                    + message.bodyLength() + " bytes, but RocketMQ's timer holds at most "
                    + RocketMessages.TIMER_BODY_BYTES
                    + " after compression: send a smaller body, or send it without a delay");
        }
        return wire;
    }

    private MessageQueue choose(Message message, QueueSelector selector) {
        RocketConnection.Route route = connection.route(message.topic());
        if (rotates(message, selector)) {
            return route.live()
                    .get(Math.floorMod(rotation.getAndIncrement(), route.live().size()));
        }
        int count = route.all().size();
        return route.all().get((int) Checks.between("selector's queue", selector.select(message, count), 0, count - 1));
    }

    private static boolean rotates(Message message, QueueSelector selector) {
        return message.key() == null
                && selector instanceof OrderedQueueSelector
                && !selector.equals(OrderedQueueSelector.singleQueue());
    }

    private SendResult placed(MessageId id, MessageQueue queue, long offset) {
        var ours = new io.pocketmq.message.MessageQueue(
                queue.getTopic(), RocketConnection.number(connection.instance(), queue));
        return ApiAccess.result(idPrefix, ApiAccess.position(id), ours, offset);
    }

    private static boolean isDelayed(Message message) {
        return message.delay() != null || message.deliverAt() != null;
    }

    private void ensureOpen() {
        if (closed) {
            throw RocketBroker.closedError();
        }
    }

    @Override
    public void close() {
        closed = true;
        try (transactions) {
            sendQueue.close();
        }
    }
}
