package io.pocketmq.internal.remote;

import io.pocketmq.internal.admin.Operator;
import io.pocketmq.producer.Producer;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.OffsetStore;

/** The parts of a store that an operator uses, whether it is open in this process or served by another. */
public record Controls(Operator admin, MessageStore store, OffsetStore offsets, Producer producer) {}
