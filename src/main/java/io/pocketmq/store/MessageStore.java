package io.pocketmq.store;

import io.pocketmq.error.CorruptStoreException;
import io.pocketmq.error.OutcomeUnknownException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.MessageFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import java.time.Instant;

/**
 * The queues themselves, with no routing and no groups. Thread-safe. Offsets count from 0 and are never used twice for
 * durable messages.
 *
 * <p>A topic that does not exist is an {@link UnknownTopicException}, unless an append creates it. A queue that the
 * topic does not have, a negative offset, or a read of fewer than one message is an {@link IllegalArgumentException}.
 * Reading a topic whose permission forbids it is a {@link io.pocketmq.error.NotPermittedException}, and use after close
 * an {@link IllegalStateException}. Appends fail as a {@linkplain io.pocketmq.producer.Producer producer's} sends do.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface MessageStore {
    /**
     * Appends a message to a queue of its topic. A delayed message enters that queue when it is due.
     *
     * @throws IllegalArgumentException if the queue is of another topic
     */
    SendResult append(MessageQueue queue, Message message);

    /** Returns a way to append bare bodies to a queue without allocating. */
    Appender appender(MessageQueue queue);

    /**
     * Reads up to {@code maxMessages} that pass a filter, from an offset on, without waiting. It stops early once it
     * holds 16 MiB, so go on from {@link ReadResult#nextOffset()}.
     *
     * @throws CorruptStoreException if the first message to return is damaged
     */
    ReadResult read(MessageQueue queue, long offset, int maxMessages, MessageFilter filter);

    /**
     * Shows up to {@code maxMessages} that pass a filter to a visitor, through one reused view, and returns the offset
     * to read next. With a tag filter it allocates nothing. Offsets below {@link #minOffset} are passed over.
     *
     * @throws CorruptStoreException if it comes to a damaged message
     */
    long read(MessageQueue queue, long offset, int maxMessages, MessageFilter filter, MessageVisitor visitor);

    /** Returns the first offset that retention has kept. */
    long minOffset(MessageQueue queue);

    /** Returns the offset that the next message will get. */
    long maxOffset(MessageQueue queue);

    /** Returns the offset of the first message stored in or after the instant's millisecond, or else the end. */
    long offsetAt(MessageQueue queue, Instant time);

    /**
     * Returns once everything written so far would survive a power cut.
     *
     * @throws OutcomeUnknownException if the disk failed to confirm it
     */
    void flush();
}
