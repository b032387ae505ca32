package io.pocketmq.spring;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.message.Message;
import io.pocketmq.producer.Producer;
import java.util.List;

/** Where the template's sends and cancellations go: to a transaction, to a delivery, or straight to the producer. */
interface Outlet {
    /** Takes at least one message. */
    void send(List<Message> messages);

    void cancelByKey(String topic, String key);

    static Outlet of(Producer producer) {
        return new Outlet() {
            @Override
            public void send(List<Message> messages) {
                if (messages.size() == 1) {
                    producer.send(messages.get(0));
                } else {
                    producer.sendAll(messages);
                }
            }

            @Override
            public void cancelByKey(String topic, String key) {
                producer.cancelByKey(topic, key);
            }
        };
    }

    static Outlet of(Delivery delivery) {
        return new Outlet() {
            @Override
            public void send(List<Message> messages) {
                messages.forEach(delivery::send);
            }

            @Override
            public void cancelByKey(String topic, String key) {
                delivery.cancelByKey(topic, key);
            }
        };
    }
}
