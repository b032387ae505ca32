package io.pocketmq.spring;

import io.micrometer.observation.Observation;
import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.message.Message;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.util.ReflectionUtils;

/** One {@link PocketListener} method, as a handler of its group. Thread-safe. */
final class ListenerMethod {
    private static final Logger LOG = LoggerFactory.getLogger(ListenerMethod.class);

    private final String name;
    private final Object bean;
    private final Method method;
    private final ListenerSignature signature;
    private final ListenerSettings settings;
    private final Broker broker;
    private final MessagingSupport support;
    private final ConsumerBuilder member;

    ListenerMethod(
            String name,
            Object bean,
            Method method,
            ListenerSignature signature,
            ListenerSettings settings,
            Broker broker,
            MessagingSupport support) {
        this.name = name;
        this.bean = bean;
        this.method = method;
        this.signature = signature;
        this.broker = broker;
        this.support = support;
        this.settings = isEmbedded() ? settings : settings.forCluster();
        this.member = this.settings.describe(broker);
        if (!this.settings.equals(settings)) {
            LOG.warn(
                    "On RocketMQ, {} keeps order by queue, and a dead letter does not hold back later messages with its key",
                    name);
        }
    }

    static IllegalStateException invalid(String name, RuntimeException cause) {
        return new IllegalStateException("@PocketListener " + name + " cannot start: " + cause.getMessage(), cause);
    }

    String name() {
        return name;
    }

    ListenerSettings settings() {
        return settings;
    }

    private boolean isEmbedded() {
        return broker instanceof PocketMQ;
    }

    PushConsumer start() {
        try {
            if (signature.isBatch()) {
                if (broker instanceof PocketMQ) {
                    UnorderedBatchSends.dropLeftovers(broker.producer());
                }
                return member.startBatch(settings.batchSize(), this::handleBatch);
            }
            return signature.isAsync() && isEmbedded()
                    ? member.startAsync(this::handle)
                    : member.start(this::handleAndWait);
        } catch (RuntimeException e) {
            throw invalid(name, e);
        }
    }

    private CompletionStage<?> handle(Delivery delivery) throws Exception {
        Object[] arguments = read(delivery);
        return arguments == null
                ? CompletableFuture.completedFuture(null)
                : call(delivery, Outlet.of(delivery), arguments);
    }

    private void handleAndWait(Delivery delivery) throws Exception {
        Object[] arguments = read(delivery);
        if (arguments != null) {
            callAndWait(delivery, Outlet.of(delivery), arguments);
        }
    }

    private void handleBatch(List<Delivery> deliveries) throws Exception {
        List<Object> elements = new ArrayList<>();
        List<Delivery> readable = new ArrayList<>();
        for (Delivery delivery : deliveries) {
            Object[] arguments = read(delivery);
            if (arguments != null) {
                elements.add(arguments[0]);
                readable.add(delivery);
            } else if (settings.subscription().ordering() == Ordering.QUEUE) {
                // What follows a dead letter in a queue is delivered again, or parked.
                break;
            }
        }
        if (readable.isEmpty()) {
            return;
        }
        Delivery first = readable.get(0);
        Object[] arguments = {elements};
        if (signature.takesDelivery()) {
            callAndWait(first, new Ambiguous(name), arguments);
        } else if (isEmbedded() && settings.subscription().ordering() != Ordering.QUEUE) {
            DeferredOutlet deferred = new DeferredOutlet();
            call(first, deferred, arguments);
            UnorderedBatchSends.publish(deferred, first, broker.producer());
        } else {
            // A run of one queue is acknowledged in one write, so any of its messages can carry the sends.
            callAndWait(first, Outlet.of(first), arguments);
        }
    }

    /** Returns null for a body that cannot be read, which is then a dead letter. */
    private Object @Nullable [] read(Delivery delivery) {
        try {
            return signature.argumentsFor(delivery);
        } catch (ListenerSignature.UnreadableException e) {
            delivery.deadLetter(e.getMessage() + " (in " + name + ")");
            return null;
        }
    }

    /** RocketMQ cannot send with an acknowledgement, so there the sends come just before it, and may be repeated. */
    private void callAndWait(Delivery delivery, Outlet withAcknowledgement, Object[] arguments) throws Exception {
        DeferredOutlet deferred = new DeferredOutlet();
        CompletionStage<?> result = call(delivery, isEmbedded() ? withAcknowledgement : deferred, arguments);
        if (signature.isAsync()) {
            result.toCompletableFuture().get();
        }
        deferred.passTo(Outlet.of(broker.producer()));
    }

    private CompletionStage<?> call(Delivery delivery, Outlet outlet, Object[] arguments) throws Exception {
        Observation observation = support.tracing().startCall(settings.group(), delivery.message());
        CompletionStage<?> result;
        try (Observation.Scope ignored = observation.openScope()) {
            result = support.scope()
                    .call(
                            new CallSite(broker, outlet, isEmbedded() ? delivery::prepare : broker.producer()::prepare),
                            () -> invoke(arguments));
        } catch (Exception | Error e) {
            observation.error(e).stop();
            throw e;
        }
        return result.whenComplete(
                (value, failure) -> (failure == null ? observation : observation.error(failure)).stop());
    }

    private CompletionStage<?> invoke(Object[] arguments) throws Exception {
        try {
            Object result = method.invoke(bean, arguments);
            return signature.isAsync()
                    ? (CompletionStage<?>)
                            Objects.requireNonNull(result, () -> name + " returned null, and not a stage")
                    : CompletableFuture.completedFuture(null);
        } catch (InvocationTargetException e) {
            ReflectionUtils.rethrowException(e.getTargetException());
            throw e;
        }
    }

    /** A send would be lost if it went with a delivery that the method then retried, while the one that caused it was acknowledged. */
    private record Ambiguous(String name) implements Outlet {
        @Override
        public void send(List<Message> messages) {
            throw refusal("send(template.message(topic, payload).build())");
        }

        @Override
        public void cancelByKey(String topic, String key) {
            throw refusal("cancelByKey(topic, key)");
        }

        private IllegalStateException refusal(String call) {
            return new IllegalStateException(
                    name + " settles each Delivery of its batch by itself, so the template cannot tell which"
                            + " acknowledgement to go with: call delivery." + call);
        }
    }
}
