package io.pocketmq.store;

import io.pocketmq.message.MessageView;

/** Looks at messages as they are read, on the reader's thread. What it throws ends the read and reaches the caller. */
@FunctionalInterface
public interface MessageVisitor {
    /** Looks at one message. The view is valid only until this call returns. */
    void visit(MessageView message);
}
