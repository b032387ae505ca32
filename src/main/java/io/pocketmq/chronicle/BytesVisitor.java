package io.pocketmq.chronicle;

import io.pocketmq.message.MessageView;
import net.openhft.chronicle.bytes.BytesIn;

/** Looks at bodies as they are read, on the reader's thread. What it throws ends the read and reaches the caller. */
@FunctionalInterface
public interface BytesVisitor {
    /** Looks at one message, whose body is the readable bytes. Both arguments are valid only until this call returns. */
    void visit(BytesIn<?> body, MessageView message);
}
