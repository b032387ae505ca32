package io.pocketmq.store;

import io.pocketmq.message.StoredMessage;
import java.util.List;

/**
 * The outcome of one read. Immutable.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface ReadResult {
    /** Returns the messages that passed the filter, in offset order. */
    List<StoredMessage> messages();

    /** Returns the offset to read next, which is past the messages that were filtered out. */
    long nextOffset();

    /** Returns how many offsets were passed over because retention had deleted their messages. */
    long expired();
}
