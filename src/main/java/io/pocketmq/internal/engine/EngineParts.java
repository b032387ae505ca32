package io.pocketmq.internal.engine;

import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.member.Consumers;
import io.pocketmq.internal.produce.Sender;
import io.pocketmq.internal.produce.TransactionManager;
import io.pocketmq.internal.store.Store;
import io.pocketmq.producer.Producer;

/** What the RocketMQ endpoint needs of an open store. */
public record EngineParts(
        Store store,
        Producer producer,
        Sender sender,
        TransactionManager transactions,
        Consumers consumers,
        Operator admin) {}
