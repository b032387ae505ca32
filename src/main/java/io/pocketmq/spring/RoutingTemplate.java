package io.pocketmq.spring;

import io.pocketmq.Broker;
import io.pocketmq.message.Message;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** The template: it chooses the {@link Outlet} that fits the work around each call. */
final class RoutingTemplate implements PocketTemplate {
    private final CallSite direct;
    private final MessagingSupport support;
    private final TransactionLifecycle transactions;

    RoutingTemplate(Broker broker, MessagingSupport support, TransactionLifecycle transactions) {
        this.direct = new CallSite(broker, Outlet.of(broker.producer()), broker.producer()::prepare);
        this.support = support;
        this.transactions = transactions;
    }

    @Override
    public void send(String topic, Object payload) {
        send(topic, null, payload);
    }

    @Override
    public void send(String topic, @Nullable String key, Object payload) {
        send(message(topic, payload).key(key).build());
    }

    @Override
    public void schedule(String topic, @Nullable String key, Object payload, Duration delay) {
        send(message(topic, payload).key(key).delay(delay).build());
    }

    @Override
    public Message.Builder message(String topic, Object payload) {
        return Message.builder(topic).body(support.payloads().write(payload));
    }

    @Override
    public void send(Message message) {
        sendAll(Collections.singletonList(message));
    }

    @Override
    public void sendAll(List<Message> messages) {
        Assert.notNull(messages, "The list of messages is null");
        Assert.noNullElements(messages, "A message is null");
        if (!messages.isEmpty()) {
            support.tracing().send(List.copyOf(messages), outlet()::send);
        }
    }

    @Override
    public void cancelByKey(String topic, String key) {
        Assert.notNull(key, "The key is null");
        outlet().cancelByKey(topic, key);
    }

    /**
     * A transaction comes before a listener. If the database committed and the acknowledgement was lost, the listener's next attempt
     * may skip the work, and a send that had waited for the acknowledgement would be lost with it.
     */
    private Outlet outlet() {
        return transactions.outlet(support.scope().site(direct.broker()).orElse(direct));
    }
}
