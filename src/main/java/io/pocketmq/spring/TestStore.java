package io.pocketmq.spring;

import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.QueueLag;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.producer.TransactionState;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.DisposableBean;

/** The store of a test's context. It is emptied in place, so whatever holds its producer, its admin or a consumer goes on working. */
final class TestStore implements DisposableBean {
    private final TestMQ test;
    private final PocketMQ mq;

    /** The topics that the application had made by the time of the first test. */
    private @Nullable List<TopicInfo> initialTopics;

    /** Takes null if the application opens its own store, whose settings are then not known. */
    TestStore(@Nullable StoreOptions options) {
        test = options == null ? TestMQ.create() : TestMQ.create(options::configure);
        mq = test.mq();
        if (options != null) {
            options.declareTopics(mq.admin());
        }
    }

    TestMQ test() {
        return test;
    }

    /** Returns false once a test has restarted the store, which leaves the context's beans with the closed one. */
    boolean isCurrent() {
        return test.mq().equals(mq);
    }

    void empty() {
        Admin admin = mq.admin();
        if (initialTopics == null) {
            initialTopics = admin.topics();
        }
        test.deliverTwice(false);
        admin.clearRetention();
        admin.transactions()
                .forEach(open ->
                        admin.resolveTransaction(open.group(), open.transactionId(), TransactionState.ROLLBACK));
        admin.groups().forEach(group -> abandonCalls(group.name()));
        admin.topics().forEach(topic -> admin.deleteTopic(topic.name()));
        for (GroupInfo group : admin.groups()) {
            if (group.members().isEmpty()) {
                admin.deleteGroup(group.name());
            } else {
                admin.setRetriesEnabled(group.name(), true);
            }
        }
        for (TopicInfo topic : initialTopics) {
            admin.declareTopic(topic.name(), topic.queues(), topic.retention().orElse(null));
        }
        test.runUntilIdle();
    }

    /** A stage that a test never completed would otherwise keep one of its listener's places for good. */
    private void abandonCalls(String group) {
        for (QueueLag queue : mq.admin().lag(group).queues()) {
            long from = queue.retrying() > 0 ? 0 : queue.committed();
            for (long offset = from; offset < queue.maxOffset(); offset++) {
                mq.admin().abandon(group, queue.queue(), offset);
            }
        }
    }

    @Override
    public void destroy() {
        test.close();
    }
}
