package io.pocketmq.producer;

import io.pocketmq.message.MessageId;
import java.util.List;

/** Your own transaction, run on the caller's thread between preparing messages and deciding them. */
@FunctionalInterface
public interface LocalTransaction {
    /**
     * Does the work, given the ids of the prepared messages, and returns how it ended. If it throws or returns
     * {@link TransactionState#UNKNOWN}, the decision is left to the checker.
     */
    TransactionState run(List<MessageId> ids) throws Exception;
}
