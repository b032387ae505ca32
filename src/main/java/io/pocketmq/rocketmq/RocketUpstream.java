package io.pocketmq.rocketmq;

import io.pocketmq.internal.forward.RejectedException;
import io.pocketmq.internal.forward.Upstream;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.OrderedQueueSelector;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;

/** Sends batches to RocketMQ, one request at a time, so that nothing overtakes a message that failed. Thread-safe. */
final class RocketUpstream implements Upstream {
    private static final int REQUEST_BYTES = 256 << 10;

    private final RocketConnection connection;
    private final UnaryOperator<String> topicNames;

    private record Outgoing(StoredMessage message, MessageExt wire) {}

    RocketUpstream(RocketConnection connection, UnaryOperator<String> topicNames) {
        this.connection = connection;
        this.topicNames = topicNames;
    }

    @Override
    public void send(List<StoredMessage> messages, Consumer<StoredMessage> acknowledged) {
        String topic = topicNames.apply(messages.get(0).topic());
        try {
            List<Outgoing> encoded = messages.stream()
                    .map(message -> new Outgoing(message, RocketMessages.encode(topic, message.id(), message)))
                    .toList();
            List<MessageQueue> queues = connection.route(topic).all();
            encoded.stream()
                    .collect(Collectors.groupingBy(next -> queues.get(place(next.message(), queues.size()))))
                    .forEach((queue, outgoing) -> sendInOrder(outgoing, queue, acknowledged));
        } catch (IllegalArgumentException e) {
            throw new RejectedException("RocketMQ will not accept the message: " + e.getMessage(), e);
        }
    }

    private static int place(StoredMessage message, int queueCount) {
        String key = message.key();
        return key == null
                ? message.queue().id() % queueCount
                : OrderedQueueSelector.murmur2().queueFor(key, queueCount);
    }

    private void sendInOrder(List<Outgoing> outgoing, MessageQueue queue, Consumer<StoredMessage> acknowledged) {
        int from = 0;
        while (from < outgoing.size()) {
            int to = from + 1;
            int bytes = RocketMessages.batchedBytes(outgoing.get(from).wire());
            for (; to < outgoing.size(); to++) {
                bytes += RocketMessages.batchedBytes(outgoing.get(to).wire());
                if (bytes > REQUEST_BYTES) {
                    break;
                }
            }
            List<Outgoing> request = outgoing.subList(from, to);
            connection.send(request.stream().map(Outgoing::wire).toList(), queue);
            request.forEach(sent -> acknowledged.accept(sent.message()));
            from = to;
        }
    }

    @Override
    public void close() {
        connection.close();
    }
}
