package io.pocketmq.internal.admin;

import io.pocketmq.admin.Admin;
import io.pocketmq.admin.MessageState;
import io.pocketmq.admin.Permission;
import io.pocketmq.consumer.RetryPolicy;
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
    void cloneOffsets(String source, String target, String topic);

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
