package io.pocketmq.usage;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.admin.GroupLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.MessageHandler;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageContent;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.Producer;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.ReadResult;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** Shorthand for tests that use one topic and one group through the public API. */
abstract class Fixture {
    static final String TOPIC = "orders";
    static final String GROUP = "billing";
    static final MessageQueue Q0 = queue(0);
    static final MessageQueue Q1 = queue(1);

    /** The bodies that {@link #note} has been given, in order. */
    final List<String> seen = Collections.synchronizedList(new ArrayList<>());

    abstract PocketMQ mq();

    Admin admin() {
        return mq().admin();
    }

    Producer producer() {
        return mq().producer();
    }

    ConsumerBuilder member() {
        return mq().consumer(GROUP).subscribe(TOPIC);
    }

    GroupLag lag() {
        return admin().lag(GROUP);
    }

    List<DeadLetter> dead() {
        return admin().deadLetters(GROUP, Integer.MAX_VALUE);
    }

    long committed(MessageQueue queue) {
        return mq().offsets().committed(GROUP, queue).orElseThrow();
    }

    void note(Delivery delivery) {
        seen.add(delivery.message().bodyAsString());
    }

    /** Returns a handler that notes every call, and throws for the given bodies. */
    MessageHandler failingOn(String... bodies) {
        return delivery -> {
            note(delivery);
            if (List.of(bodies).contains(delivery.message().bodyAsString())) {
                throw new IOException("cannot handle " + delivery.message().bodyAsString());
            }
        };
    }

    /** Returns what has been noted since the last call. */
    List<String> takeSeen() {
        synchronized (seen) {
            List<String> taken = List.copyOf(seen);
            seen.clear();
            return taken;
        }
    }

    /** Sends each body under a key that is its first letter, so "a1" and "a2" share a key. */
    List<SendResult> send(String... bodies) {
        return Stream.of(bodies)
                .map(body -> producer().send(message(body).build()))
                .toList();
    }

    /** Appends keyless messages to a queue, with the numbers from {@code from} up to {@code to} as their bodies. */
    void append(MessageQueue queue, int from, int to) {
        for (String body : numbers(from, to)) {
            mq().store().append(queue, Message.builder(queue.topic()).body(body).build());
        }
    }

    /** Reads a whole topic, queue by queue. One that does not exist is empty. */
    List<StoredMessage> stored(String topic) {
        return stored(admin(), mq().store(), topic);
    }

    static List<StoredMessage> stored(Admin admin, MessageStore store, String topic) {
        int queues = admin.topics().stream()
                .filter(info -> info.name().equals(topic))
                .mapToInt(TopicInfo::readableQueues)
                .sum();
        List<StoredMessage> all = new ArrayList<>();
        for (int id = 0; id < queues; id++) {
            MessageQueue queue = new MessageQueue(topic, id);
            long offset = 0;
            while (offset < store.maxOffset(queue)) {
                ReadResult read = store.read(queue, offset, 4096, TagFilter.all());
                all.addAll(read.messages());
                offset = read.nextOffset();
            }
        }
        return all;
    }

    static Message.Builder message(String body) {
        return Message.builder(TOPIC).key(body.substring(0, 1)).body(body);
    }

    static MessageQueue queue(int id) {
        return new MessageQueue(TOPIC, id);
    }

    static List<String> numbers(int from, int to) {
        return IntStream.range(from, to).mapToObj(Integer::toString).toList();
    }

    static List<String> bodies(List<? extends MessageContent> messages) {
        return messages.stream().map(MessageContent::bodyAsString).toList();
    }

    /** Waits on other threads, with a limit that only a hang reaches. */
    static ConditionFactory await() {
        return Awaitility.await()
                .pollDelay(Duration.ZERO)
                .pollInterval(ofMillis(2))
                .atMost(ofSeconds(60));
    }
}
