package io.pocketmq.spring;

import io.pocketmq.Broker;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.message.Message;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.Transaction;
import java.util.List;

/**
 * How to send from where the template is called: in a listener, or outside any.
 *
 * @param outlet for when there is no transaction
 * @param preparer for when there is one
 */
record CallSite(Broker broker, Outlet outlet, Preparer preparer) {
    /** {@link Producer#prepare(String, String, List)} or {@link Delivery#prepare}. */
    interface Preparer {
        Transaction prepare(String group, String transactionId, List<Message> messages);
    }
}
