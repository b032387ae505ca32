package io.pocketmq.consumer;

import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/**
 * A member of a group that asks for messages and commits them itself. Thread-safe. A queue passes to another member
 * only when nothing polled from it is uncommitted. After close it owns no queue, and its other calls throw
 * {@link IllegalStateException}.
 *
 * <p>It reads only the queues. Messages that the group holds outside them, to be retried or redriven, wait for a
 * handler.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface PullConsumer extends AutoCloseable {
    /**
     * Returns up to {@code maxMessages}, in order within each queue, waiting up to the timeout for the first. An
     * interrupt ends the wait with no messages, and the thread stays interrupted.
     *
     * @throws IllegalArgumentException if {@code maxMessages} is not positive, or the timeout is negative
     * @throws io.pocketmq.error.CorruptStoreException if there is nothing to return but a damaged message
     * @throws io.pocketmq.error.StorageException if there is nothing to return, and the store has failed
     */
    List<StoredMessage> poll(int maxMessages, Duration timeout);

    /**
     * Marks everything that was polled as finished. If it fails for lack of space, nothing has changed, and it can be
     * repeated.
     */
    void commit();

    /** Goes back to the last commit or {@link #seek}, so that what was polled since comes again. */
    void rewind();

    /**
     * Takes exactly these queues of the subscribed topics, and leaves the rest to the other members. What was polled
     * from a queue that it gives up, and not committed, comes again.
     *
     * @throws IllegalStateException if another member has assigned itself one of them
     * @throws IllegalArgumentException if one of them is not a queue of a subscribed topic
     */
    void assign(Collection<MessageQueue> queues);

    /**
     * Moves the group's offset in a queue, as a reset does.
     *
     * <p><b>Seeking commits.</b> The new offset is stored for the whole group at once, with no call to {@link #commit()}.
     * Every message before it then counts as finished, even one that was never polled, and retention may delete it.
     * Neither {@link #rewind()} nor {@link #close()} undoes a seek. To read at an offset without moving the group, use
     * {@link io.pocketmq.store.MessageStore}.
     *
     * @throws IllegalStateException if the member does not own the queue
     * @throws IllegalArgumentException if the offset is outside the queue's bounds
     */
    void seek(MessageQueue queue, long offset);

    /** Polls nothing from a queue until it is resumed. */
    void pause(MessageQueue queue);

    /** Undoes {@link #pause}. */
    void resume(MessageQueue queue);

    /** Returns the queues that the member owns now. */
    Set<MessageQueue> assignment();

    /** Leaves the group, without committing. It can be repeated. */
    @Override
    void close();
}
