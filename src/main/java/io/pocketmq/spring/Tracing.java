package io.pocketmq.spring;

import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.ReceiverContext;
import io.micrometer.observation.transport.SenderContext;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.StringUtils;
import org.springframework.util.function.SingletonSupplier;

/**
 * Observes sends and listener calls. The application's tracer, if it has one, then carries its context in each message's properties.
 * Thread-safe.
 */
final class Tracing {
    private static final String SYSTEM = "pocketmq";
    private static final String DESTINATION = "messaging.destination.name";

    private final SingletonSupplier<ObservationRegistry> registry;

    Tracing(BeanFactory beans) {
        registry = SingletonSupplier.of(
                () -> beans.getBeanProvider(ObservationRegistry.class).getIfUnique(() -> ObservationRegistry.NOOP));
    }

    /** Passes messages on, each with the context of the send. */
    void send(List<Message> messages, Consumer<List<Message>> sender) {
        Map<String, String> headers = new LinkedHashMap<>();
        String topic = messages.get(0).topic();
        Observation.createNotStarted("pocketmq.send", () -> sending(headers), registry.obtain())
                .contextualName(topic + " send")
                .lowCardinalityKeyValue(DESTINATION, topic)
                .observe(() -> sender.accept(
                        headers.isEmpty()
                                ? messages
                                : messages.stream()
                                        .map(one -> with(one, headers))
                                        .toList()));
    }

    private static SenderContext<Map<String, String>> sending(Map<String, String> headers) {
        SenderContext<Map<String, String>> context = new SenderContext<>((carrier, name, value) -> {
            if (StringUtils.hasLength(value)) {
                headers.put(name, value);
            }
        });
        context.setCarrier(headers);
        context.setRemoteServiceName(SYSTEM);
        return context;
    }

    private static Message with(Message message, Map<String, String> headers) {
        Message.Builder copy = message.toBuilder();
        headers.forEach(copy::property);
        return copy.build();
    }

    /** Starts to observe a call, as part of the trace in which a message was sent. */
    Observation startCall(String group, StoredMessage message) {
        return Observation.createNotStarted("pocketmq.listener", () -> receiving(message), registry.obtain())
                .contextualName(message.topic() + " process")
                .lowCardinalityKeyValue(DESTINATION, message.topic())
                .lowCardinalityKeyValue("messaging.consumer.group.name", group)
                .start();
    }

    private static ReceiverContext<StoredMessage> receiving(StoredMessage message) {
        ReceiverContext<StoredMessage> context = new ReceiverContext<>(StoredMessage::property);
        context.setCarrier(message);
        context.setRemoteServiceName(SYSTEM);
        return context;
    }
}
