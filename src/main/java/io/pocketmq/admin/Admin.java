package io.pocketmq.admin;

import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.store.Retention;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Manages topics, groups and held messages, and reports on the store. Thread-safe. A change that is stored has been forced to the disk
 * when its call returns, and running consumers follow it.
 *
 * <p>A topic that does not exist is an {@link UnknownTopicException}. A group or queue that does not exist, a null, or
 * a number out of range is an {@link IllegalArgumentException}. Calls that need the store throw
 * {@link IllegalStateException} once it is closed. A change can fail for lack of space or a disk's fault as a
 * {@linkplain io.pocketmq.producer.Producer send} can, and a call that reads messages throws
 * {@link io.pocketmq.error.CorruptStoreException} at a damaged one.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface Admin {
    /**
     * Creates a topic with 1 to 4,096 queues. Repeating it does nothing, even once the topic has been resized, so an
     * application can call it at every start.
     *
     * @throws IllegalStateException if the topic was created with another number of queues, as a first send may have
     *     done, and has never been resized
     */
    void createTopic(String topic, int queues);

    /**
     * States what a topic should be like, for an application that reads that from its configuration at every start. The topic is
     * created if need be. Otherwise its number of queues and its retention each follow the declaration, unless they were last
     * changed in another way, as by an operator. Clearing the retention, or setting either to the declared value, ends that.
     *
     * @param retention null for none of its own
     * @return the topic as it is now, which shows where an operator's change still stands
     * @throws IllegalArgumentException if the quota is over the store's byte budget
     */
    default TopicInfo declareTopic(String topic, int queues, @Nullable Retention retention) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement declareTopic");
    }

    /**
     * Changes the number of queues that are written to, from 1 to 4,096. Ordered groups finish everything from before
     * the change first, so keys stay in order. Queues that are no longer written to can still be read.
     */
    void resizeTopic(String topic, int queues);

    /** Deletes a topic with its messages, offsets and held messages. Its subscribers carry on if it is created again. */
    void deleteTopic(String topic);

    /** Sets whether a topic can be read and written. Consumers of a topic that cannot be read wait. */
    void setPermission(String topic, Permission permission);

    /** Returns the topics, sorted by name. */
    List<TopicInfo> topics();

    /** Returns the groups, sorted by name. A named broadcast member is a group of its own, {@code group@member}. */
    List<GroupInfo> groups();

    /** Returns one group, with its members and their queues. */
    GroupInfo group(String group);

    /** Returns the names of the groups that consume a topic, sorted. */
    List<String> groupsOf(String topic);

    /**
     * Copies a group's offsets to another, which is created if need be and otherwise moves as in a reset. Held messages
     * and the subscription are not copied.
     *
     * @throws IllegalArgumentException if the two are the same group
     */
    void cloneGroup(String source, String target);

    /**
     * Deletes a group with its offsets and held messages. A topic that is left with no group keeps its messages until the retention age.
     *
     * @throws IllegalStateException if it has a live member
     */
    void deleteGroup(String group);

    /**
     * Switches a group's retries off, or on again. While they are off, a failure becomes a dead letter at once, and
     * messages that wait for a retry get their last attempt now, so that the rest can flow.
     */
    void setRetriesEnabled(String group, boolean enabled);

    /**
     * Changes how many handler calls each of a group's live push consumers may run at once, from 1 to 65,536. It is not
     * stored: a member that starts later has its own setting.
     *
     * @throws IllegalStateException if the group has no live push consumer
     */
    default void setConcurrency(String group, int workers) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement setConcurrency");
    }

    /**
     * Ends the handler call or the lease that has a message now, as a timeout would: the thread is interrupted, the
     * attempt has failed, and nothing that the call then does is acknowledged or sent. {@link StuckHandler} gives the
     * queue and the offset. Returns false if no call has that message.
     */
    default boolean abandon(String group, MessageQueue queue, long offset) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement abandon");
    }

    /**
     * Makes a dead letter of a message that holds a group up, live or stopped: the first unfinished one of its queue, one
     * that waits for a retry, or one that a call has now, which is abandoned. Later messages with its key are parked
     * behind it, unless the group has no ordering or its live member continues after dead letters. Returns false if the
     * group has finished the message, or it is already dead.
     *
     * @throws IllegalStateException if the message is only waiting its turn behind another
     * @throws IllegalArgumentException if the group does not subscribe to the topic, or the offset is not yet written
     */
    default boolean deadLetter(String group, MessageQueue queue, long offset, String cause) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement deadLetter");
    }

    /**
     * Returns how far a group is behind. If the group has a filter, it scans what is unfinished to count the backlog.
     */
    GroupLag lag(String group);

    /**
     * Waits until a group has caught up, and returns whether it has. That is when it has got past every message that
     * was in its queues when the call began, and has none that is retrying or parked. Dead letters do not count, though
     * the messages parked behind them do; nor do scheduled or prepared messages. It reads no message, so its cost does
     * not grow with the backlog.
     *
     * <p>A timeout of zero only looks. An interrupt ends the wait, and the thread stays interrupted. A handler must not
     * wait for its own group, which cannot catch up before the handler returns.
     *
     * @throws IllegalArgumentException if the timeout is negative
     * @throws io.pocketmq.error.StorageException instead of waiting, if the store has failed
     */
    boolean awaitCaughtUp(String group, Duration timeout);

    /**
     * Calls a listener with the lag of every group, once a period, until the returned handle or the store is closed. It
     * runs on a worker thread, one call at a time, and what it throws is logged.
     *
     * @throws IllegalArgumentException if the period is under a millisecond
     */
    LagWatch watchLag(Duration period, Consumer<GroupLag> listener);

    /**
     * Moves a group, live or stopped, in every queue of a topic, and returns its new offsets. What a running handler then
     * acknowledges or sends is ignored. Held messages at or after the target are dropped, since they come again; moving
     * ahead also drops the retrying and parked ones that it passes. What it passes becomes {@link MessageState#SKIPPED}.
     *
     * <p>A group can be placed in a topic before it subscribes to it. From then on the topic's messages are kept for the group.
     */
    Map<MessageQueue, Long> resetOffsets(String group, String topic, StartPosition position);

    /**
     * Does what {@link #resetOffsets} does, but only in queues where that moves the group back. In a resized topic, an ordered
     * group may also repeat what it has done past its committed offset in the other queues, so that each key keeps its order.
     */
    Map<MessageQueue, Long> rewindOffsets(String group, String topic, StartPosition position);

    /**
     * Does what {@link #resetOffsets} does, in one queue and to an exact offset.
     *
     * @throws IllegalArgumentException if the offset is outside the queue's bounds
     */
    void resetOffset(String group, MessageQueue queue, long offset);

    /**
     * Moves the backlog that a stopped or switched-off group has in one topic to another, usually one with more queues, and returns how many
     * messages it moved. Keys keep their order and messages their ids. Retrying and parked messages go first, and their attempts start again. Each message is moved once, even if the relay is
     * cut short and run again.
     *
     * @throws IllegalStateException if the group has a running handler, a pull consumer, or another live member while it is switched on, or if it has dead letters of the topic
     * @throws IllegalArgumentException if the topics are the same, or the group does not consume the first
     * @throws io.pocketmq.error.NotPermittedException if the first cannot be read, or the second written
     */
    long relay(String group, String fromTopic, String toTopic);

    /** Returns up to {@code max} of a group's dead letters, oldest first. */
    List<DeadLetter> deadLetters(String group, int max);

    /**
     * Delivers a dead letter to a handler of its group again, from attempt 1. Until a handler takes it, it counts as
     * retrying; a pull consumer does not get it. Returns false if the group has no such dead letter.
     */
    boolean redrive(String group, MessageId id);

    /** Redrives all of a group's dead letters, and returns how many there were. */
    long redriveAll(String group);

    /** Drops a dead letter, which releases the messages parked behind it. Returns false if there is no such dead letter. */
    boolean discard(String group, MessageId id);

    /** Discards all of a group's dead letters, and returns how many there were. */
    long discardAll(String group);

    /** Returns up to {@code max} of the scheduled messages, soonest first. */
    List<ScheduledMessage> scheduled(int max);

    /** Returns up to {@code max} of a topic's scheduled messages that have a key, soonest first. */
    default List<ScheduledMessage> scheduled(String topic, String key, int max) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement scheduled by key");
    }

    /** Returns the undecided transactions, oldest first. */
    List<PendingTransaction> transactions();

    /**
     * Commits or rolls back a transaction. Repeating a recent decision does nothing.
     *
     * @throws IllegalArgumentException if the decision is {@code UNKNOWN}, or there is no such transaction
     * @throws IllegalStateException if it was decided the other way
     */
    void resolveTransaction(String group, String transactionId, TransactionState decision);

    /**
     * Finds a message that has entered a queue, and is still in it or held by a group. A scheduled or prepared one is
     * not found: see {@link #scheduled} and {@link #transactions}.
     */
    Optional<StoredMessage> findById(MessageId id);

    /** Finds up to {@code max} messages with a key that were stored from one instant to another inclusive, oldest first. */
    List<StoredMessage> findByKey(String topic, String key, Instant from, Instant to, int max);

    /** Finds the message at an offset, unless that has expired or is not yet written. */
    Optional<StoredMessage> findByOffset(MessageQueue queue, long offset);

    /** Returns what has become of a message in each group that consumes its topic, sorted by group. */
    Map<String, MessageState> states(StoredMessage message);

    /** Returns the store's health and counters. It is cheap. */
    StoreStatus status();

    /** Returns the store's id, of 16 hexadecimal digits. It never changes, and a backup has the same one. */
    default String storeId() {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement storeId");
    }

    /**
     * Returns the stored settings that override the application's own, as text for people to read, sorted by name. The store's have
     * the names that {@code mqadmin updateBrokerConfig} takes. A group's are {@code <group>.retry} and {@code <group>.consume}.
     */
    default Map<String, String> overrides() {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement overrides");
    }

    /** Returns the retention in force: the one that was last set here or by {@code mqadmin}, or else the builder's. */
    default Retention retention() {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement retention");
    }

    /**
     * Changes the store's retention at once. The change is stored, and overrides the builder's retention at every later
     * open, until {@link #clearRetention()}. A budget below what the store holds refuses sends until consumers have drained
     * it, or under {@code DROP_OLDEST} drops the oldest messages. A store in memory keeps its budget if none is given.
     *
     * @throws IllegalArgumentException if it has a time to live, which only a topic's retention can
     */
    default void setRetention(Retention retention) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement setRetention");
    }

    /** Goes back to the builder's retention. */
    default void clearRetention() {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement clearRetention");
    }

    /**
     * Gives a topic a retention of its own, in place of the store's age: shorter or longer, with a quota and a time to live if
     * it has them. It is stored, and lasts until it is cleared or the topic is deleted. The store's byte budget still applies.
     *
     * @throws IllegalArgumentException if the quota is over the store's byte budget
     */
    default void setRetention(String topic, Retention retention) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement setRetention");
    }

    /** Makes a topic follow the store's retention again. */
    default void clearRetention(String topic) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement clearRetention");
    }

    /**
     * Returns the size of the messages in a topic's queues, with their headers. That is what its quota limits. The first call
     * after an open reads the topic's index, and later ones only what has changed.
     */
    default long topicBytes(String topic) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement topicBytes");
    }

    /** Returns what had to be done to open the store. */
    RecoveryReport recovery();

    /** Checks the log, indexes, checkpoints and offsets against each other. It reads the whole store, and changes nothing. */
    VerifyReport verify();

    /**
     * Copies the store as it is at one moment, while it runs, to a directory that opens as a store.
     *
     * @throws IllegalArgumentException if the directory exists and is not empty, or lies inside the store
     * @throws io.pocketmq.error.StorageException if the copy cannot be written; what was written is then removed
     */
    void backup(Path directory);
}
