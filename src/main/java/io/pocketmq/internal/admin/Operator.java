package io.pocketmq.internal.admin;

import io.pocketmq.admin.Admin;
import io.pocketmq.admin.MessageState;
import io.pocketmq.admin.Permission;
import io.pocketmq.consumer.RetryPolicy;
import io.pocketmq.consumer.StartPosition;
import io.pocketmq.internal.acl.AccessList;
import io.pocketmq.internal.acl.Account;
import io.pocketmq.internal.member.OutsideMembers;
import io.pocketmq.internal.store.Maintenance;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;

/** What the command line needs beyond {@link Admin}. Changes are durable, and running consumers follow them. */
public interface Operator extends Admin {
    /** A group's settings. A retry policy that is set overrides the members' own; null leaves it to them. */
    record GroupSettings(
            boolean consumeEnabled,
            boolean broadcastAllowed,
            @Nullable RetryPolicy retry) {}

    /** An entry of a queue's index. */
    record IndexEntry(long offset, long position, int size, int tagHash) {}

    /** A message that a group holds, or that blocks its queue while it is retried in place. */
    record Failing(
            StoredMessage message,
            MessageState state,
            int attempts,
            String cause,
            @Nullable Instant retryAt) {}

    /** A large step of the wall clock: back, or forward again to where it had been. */
    record ClockStep(Instant from, Instant to) {}

    /**
     * What moving a group did in one queue. The counts are of offsets, whatever the group's filter.
     *
     * @param previous null if the group had no offset there
     * @param again how many finished or held messages it will get again
     * @param unread how many it was moved past before it had finished them
     * @param retrying how many retrying messages were dropped, and likewise {@code parked}
     * @param dead how many of those that it will get again were dead letters
     */
    record Move(
            MessageQueue queue,
            @Nullable Long previous,
            long offset,
            long again,
            long unread,
            long retrying,
            long parked,
            long dead) {}

    /** Some dead letters, and the place to go on from, which is null after the last. */
    record DeadLetterPage(List<Failing> letters, @Nullable Long next) {}

    /** A sample of messages: how many were read, how many a group's filter passed, and the commonest keys and tags. */
    record Profile(int read, int passed, List<Count> keys, List<Count> tags) {}

    record Count(String name, int count) {}

    /** A topic to which a handler of a group made a plain send. */
    record HandlerSend(String group, String topic) {}

    /** A change that an operator made. What it dropped is empty if it dropped nothing. */
    record Change(Instant at, String user, String command, String dropped) {}

    /** How many messages of a topic are waiting to enter its queues. */
    record Unqueued(long scheduled, long prepared) {}

    Unqueued unqueued(String topic);

    /** The retrying or parked messages, and the dead letters, that a group holds of topics it has given up. Its lag leaves them out. */
    record Left(long waiting, long dead) {}

    Left leftBehind(String group);

    /** Does what {@link #resetOffsets} or {@link #rewindOffsets} does. */
    List<Move> move(String group, String topic, StartPosition position, boolean rewindOnly);

    /** Does what {@link #resetOffset} does. */
    Move move(String group, MessageQueue queue, long offset);

    /** Makes a group stop consuming a topic, so that retention no longer waits for it there. It keeps its offsets. */
    void detach(String group, String topic);

    /** Returns a group's dead letters in pages, oldest first. The first page is after 0. */
    DeadLetterPage deadLettersAfter(String group, long place);

    /** Samples the oldest of a group's backlog in a topic. The keys and tags are of the messages that its filter passes. */
    Profile sampleBacklog(String group, String topic);

    /** Samples a topic's newest messages. The keys and tags are of all that were read. */
    Profile sampleNewest(String group, String topic);

    /** Starts to note the plain sends that handlers make. That ends by itself after a bounded number of sends. */
    void watchHandlerSends();

    /** Stops noting them, and returns what was seen. */
    List<HandlerSend> handlerSends();

    /** Adds a change to the store's history, which keeps the latest hundred. Long texts are cut. */
    void addToHistory(String user, String command, String dropped);

    /** Returns the history, oldest first. */
    List<Change> history();

    /** Returns the steps of the clock that the store has recorded, oldest first. */
    List<ClockStep> clockSteps();

    Maintenance.Packing packing();

    /** Returns the store's id, which is the first half of its messages' ids. */
    @Override
    String storeId();

    /** Creates a topic or sets its counts. Queues at or above the read count are not consumed until it is raised again. */
    void putTopic(String topic, int readQueues, int writeQueues, Permission permission);

    /** Returns how many queues a topic has ever had. Those above both of its counts may still hold messages. */
    int queueCount(String topic);

    /** Returns a group's settings, or the defaults if it does not exist. */
    GroupSettings groupSettings(String group);

    /** Changes a group's settings, creating it if need be. */
    void putGroup(String group, GroupSettings settings);

    /** Copies a group's offsets in one topic to another group, which is created if need be. */
    List<Move> cloneOffsets(String source, String target, String topic);

    /** Returns up to {@code max} of a group's retrying messages and dead letters, oldest first. */
    List<Failing> failing(String group, int max);

    /** Returns the store's settings that can change while it runs, and those that cannot, by name. */
    SortedMap<String, String> settings();

    /**
     * Changes a setting, which from then on overrides the builder's; an empty value removes the override. The names are
     * retentionAge (ISO-8601), maxBytes, whenFull, maxBodyBytes, maxHeldMessages, deduplicationWindow,
     * maxDeduplicationIds, autoCreateTopics and readOnly.
     */
    void putSetting(String name, String value);

    /** Returns one namespace of the store's small key-value map. */
    SortedMap<String, String> values(String namespace);

    /** Sets a value in the map, or deletes it if it is null. */
    void putValue(String namespace, String key, @Nullable String value);

    List<IndexEntry> indexEntries(MessageQueue queue, long offset, int max);

    /** Applies retention and deletes index files that nothing refers to, now. Returns the bytes that it freed. */
    long cleanUp();

    /** Under {@code DROP_OLDEST}, drops now what the next send would drop to keep within the budget. */
    void makeRoomToSend();

    /** Returns whether a topic has messages that all who consume it have finished, which can go to make room. */
    boolean hasFinishedMessages(String topic);

    /** Says which topics, groups and held messages keep the most of the store's space, and what would free it. */
    String pinnedBy();

    /** Finds the message that a RocketMQ client names by its place in the log. */
    Optional<StoredMessage> findByPosition(long position);

    /** Returns the RocketMQ clients that are members of a group. */
    List<OutsideMembers.Client> clients(String group);

    /** Returns the RocketMQ endpoint's accounts. No call returns a secret key. */
    AccessList accessList();

    /** Creates or replaces an account. One that exists keeps its secret key if none is given. */
    void putAccount(Account account, @Nullable String secretKey);

    void deleteAccount(String accessKey);

    /** Sets the addresses from which a client needs no account. */
    void setOpenAddresses(String patterns);
}
