package io.pocketmq.internal.member;

import io.pocketmq.internal.produce.MessageStager;
import io.pocketmq.internal.produce.Topics;
import io.pocketmq.internal.produce.TransactionManager;
import io.pocketmq.internal.store.Store;

/** What every member of one store is made from. */
record MemberContext(
        Store store,
        Topics topics,
        MessageStager stager,
        TransactionManager transactions,
        ConsumerSettings settings,
        Registry registry) {}
