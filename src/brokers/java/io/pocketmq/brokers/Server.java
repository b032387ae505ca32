package io.pocketmq.brokers;

import java.util.Map;
import java.util.function.Consumer;

/** A real broker in a child JVM, on loopback, looked at through its own client and none of our code. */
interface Server extends AutoCloseable {
    /** A message as the broker's own client reads it. */
    record Arrival(String id, String key, String tag, Map<String, String> properties, String body) {}

    String address();

    /** Starts the broker on the same ports and files as before, and waits until it serves. */
    void start() throws Exception;

    void kill();

    boolean isRunning();

    /** Creates a topic with three queues, which is not as many as a local topic has. */
    void createTopic(String topic) throws Exception;

    long count(String topic) throws Exception;

    /** Reads what is in a topic now, each queue in its order. */
    void read(String topic, Consumer<Arrival> reader) throws Exception;

    @Override
    void close();
}
