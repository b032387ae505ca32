package io.pocketmq.internal.state;

import io.pocketmq.admin.Permission;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.index.Indexes;
import io.pocketmq.internal.log.HeldState;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;
import org.agrona.collections.Int2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The last checkpoint plus the records after it. The live path and recovery both change it only through {@link
 * Records#apply}, under the append lock. Topics and groups can be looked up by name without the lock.
 */
public final class State {
    public final HeldTable held;
    public final Transactions transactions = new Transactions();
    public final SentIds sentIds = new SentIds();

    final Int2ObjectHashMap<Topic> topicsById = new Int2ObjectHashMap<>();
    final Int2ObjectHashMap<Group> groupsById = new Int2ObjectHashMap<>();
    final SortedMap<String, SortedMap<String, String>> values = new TreeMap<>();
    int lastTopicId;
    int lastGroupId;
    long lastTime;
    long appended;
    volatile long logStart;
    volatile Timeline timeline = Timeline.UNBROKEN;

    /** The topics that have a retention of their own, by id. */
    private final ConcurrentSkipListMap<Integer, Topic> withRetention = new ConcurrentSkipListMap<>();

    /** How many of those have a quota. */
    private int quotas;

    /** Counts the changes to the retention of topics. */
    private final AtomicInteger retentionChanges = new AtomicInteger();

    /** The topic of the last record, which is most often that of the next. The first is guarded by the append lock. */
    private @Nullable Topic lastById;

    private volatile @Nullable Topic lastByName;

    private volatile BooleanSupplier guard = () -> true;
    private final Indexes indexes;
    private final Map<String, Topic> topics = new ConcurrentHashMap<>();
    private final Map<String, Group> groups = new ConcurrentHashMap<>();
    private final AtomicInteger deletedTopics = new AtomicInteger();
    private final AtomicInteger version = new AtomicInteger();
    private final AtomicInteger versionForGroups = new AtomicInteger();

    public State(long storeId, Indexes indexes) {
        this.indexes = indexes;
        this.held = new HeldTable(storeId, groupsById, this::isLocked);
    }

    /** Says how to tell whether a thread holds the append lock, once the state is shared between threads. */
    public void guardWith(BooleanSupplier holdsLock) {
        guard = holdsLock;
    }

    /** Returns whether the calling thread may touch what the append lock guards. It is for assertions. */
    boolean isLocked() {
        return guard.getAsBoolean();
    }

    public @Nullable Topic topic(String name) {
        Topic last = lastByName;
        if (last != null && last.name.equals(name) && !last.deleted) {
            return last;
        }
        Topic found = topics.get(name);
        // Only a free place is taken: senders to different topics would otherwise fight over it.
        if (last == null || last.deleted) {
            lastByName = found;
        }
        return found;
    }

    public @Nullable Topic topic(int id) {
        assert isLocked();
        return topicsById.get(id);
    }

    public @Nullable Group group(String name) {
        return groups.get(name);
    }

    public @Nullable Group group(int id) {
        assert isLocked();
        return groupsById.get(id);
    }

    /** Returns the topics, sorted by name. */
    public List<Topic> topics() {
        return List.copyOf(new TreeMap<>(topics).values());
    }

    public List<Topic> topicsInNoOrder() {
        return new ArrayList<>(topics.values());
    }

    /** Returns the topics that have a retention of their own. */
    public Collection<Topic> topicsWithRetention() {
        return withRetention.values();
    }

    public int retentionChanges() {
        return retentionChanges.get();
    }

    /** Returns whether any topic has a quota. The caller holds the append lock. */
    public boolean hasQuotas() {
        return quotas > 0;
    }

    void setRetention(Topic topic, @Nullable TopicRetention retention) {
        quotas -= topic.hasQuota() ? 1 : 0;
        topic.retention = retention;
        quotas += topic.hasQuota() ? 1 : 0;
        if (retention == null) {
            withRetention.remove(topic.id);
        } else {
            withRetention.put(topic.id, topic);
        }
        retentionChanges.incrementAndGet();
    }

    /** Returns the groups, sorted by name. */
    public List<Group> groups() {
        return List.copyOf(new TreeMap<>(groups).values());
    }

    public List<QueueState> queues() {
        List<QueueState> queues = new ArrayList<>();
        for (Topic topic : topics()) {
            queues.addAll(Arrays.asList(topic.queues));
        }
        return queues;
    }

    public @Nullable QueueState queue(int topicId, int queue) {
        assert isLocked();
        Topic topic = lastById;
        if (topic == null || topic.id != topicId || topic.deleted) {
            topic = topicsById.get(topicId);
            lastById = topic;
            lastByName = topic;
        }
        return topic == null || queue < 0 || queue >= topic.queueCount() ? null : topic.queue(queue);
    }

    public SortedMap<String, String> values(String namespace) {
        assert isLocked();
        return new TreeMap<>(values.getOrDefault(namespace, Collections.emptySortedMap()));
    }

    public @Nullable String value(String namespace, String key) {
        assert isLocked();
        return values.getOrDefault(namespace, Collections.emptySortedMap()).get(key);
    }

    public Set<String> namespaces() {
        return new TreeSet<>(values.keySet());
    }

    /** Returns how many topics have been deleted since the state was loaded. */
    public int deletedTopics() {
        return deletedTopics.get();
    }

    public int nextTopicId() {
        return lastTopicId + 1;
    }

    public int nextGroupId() {
        return lastGroupId + 1;
    }

    /** Returns the time of the last record. A later record has an earlier one only after a step in the {@link #timeline()}. */
    public long lastTime() {
        return lastTime;
    }

    public Timeline timeline() {
        return timeline;
    }

    /** Returns a position before which nothing is needed. In format 1, the oldest segment starts there. */
    public long logStart() {
        return logStart;
    }

    /** Returns how many messages have entered queues since the store was opened. */
    public long appended() {
        return appended;
    }

    /** Returns a number that differs after any change that running consumers must look at. */
    public int version() {
        return version.get();
    }

    /**
     * Returns a way to read a number that changes with {@link #version()}, and again at {@link #finishChange()}. It stays
     * off the cache lines that every append writes.
     */
    public IntSupplier versionReader() {
        return versionForGroups::get;
    }

    /** Makes running consumers look again. */
    public void touch() {
        version.incrementAndGet();
        versionForGroups.incrementAndGet();
    }

    /**
     * Makes running consumers look once more, now that a change is complete. They look without the append lock, so one
     * may have noticed the {@link #touch()} before the rest of its batch was applied, and found nothing to do.
     */
    public void finishChange() {
        versionForGroups.incrementAndGet();
    }

    /** Ends recovery: makes every message visible, and starts the counters. */
    public void start() {
        for (QueueState queue : queues()) {
            queue.publish(queue.end);
        }
        for (Group group : groups.values()) {
            group.consumed.set(0);
        }
        appended = 0;
    }

    Topic putTopic(int id, String name, int readQueues, int writeQueues, Permission permission) {
        Checks.between("number of write queues", writeQueues, 1, Checks.QUEUES);
        Checks.between("number of read queues", readQueues, 1, Checks.QUEUES);
        Topic known = topicsById.get(id);
        checkIdentity(id, Checks.name("topic", name), known, topics.get(name));
        Topic topic = known != null ? known : new Topic(id, name);
        if (known != null && writeQueues != topic.writeQueues) {
            topic.addBarrier();
        }
        growQueues(topic, Math.max(readQueues, writeQueues));
        topic.readQueues = readQueues;
        topic.writeQueues = writeQueues;
        topic.permission = permission;
        for (Group group : groups.values()) {
            if (group.config.topics().containsKey(name)) {
                Arrays.stream(topic.queues).forEach(group::follow);
            }
        }
        topicsById.put(id, topic);
        topics.put(name, topic);
        lastTopicId = Math.max(lastTopicId, id);
        return topic;
    }

    private static <T> void checkIdentity(int id, String name, @Nullable T byId, @Nullable T byName) {
        Checks.between("id of a topic or group", id, 1, Integer.MAX_VALUE - 2);
        if (!Objects.equals(byId, byName)) {
            throw new IllegalArgumentException("the name " + Checks.quote(name) + " does not go with the id " + id);
        }
    }

    void growQueues(Topic topic, int count) {
        int before = topic.queues.length;
        QueueState[] queues = Arrays.copyOf(
                topic.queues, (int) Checks.between("number of queues", Math.max(before, count), 1, Checks.QUEUES));
        for (int queue = before; queue < queues.length; queue++) {
            queues[queue] = new QueueState(topic, queue, indexes.newQueue(topic.id, queue));
        }
        topic.queues = queues;
    }

    void deleteTopic(Topic topic) {
        topic.deleted = true;
        if (topic.retention != null) {
            setRetention(topic, null);
        }
        deletedTopics.incrementAndGet();
        held.purge(slot -> held.topicId(slot) == topic.id);
        for (Group group : groups.values()) {
            group.progress(topic).forEach(held::rememberUntilPurged);
            group.progress(topic).forEach(Progress::invalidate);
            group.progress(topic).clear();
        }
        Arrays.stream(topic.queues).forEach(queue -> queue.index.keepOnly(0, 0));
        topicsById.remove(topic.id);
        topics.remove(topic.name);
    }

    /** Finds or adds a group, and sets its configuration and nothing else. */
    Group addGroup(int id, String name, GroupConfig config) {
        Group known = groupsById.get(id);
        checkIdentity(id, name, known, groups.get(name));
        Group group = known != null ? known : new Group(id, name);
        group.config = config;
        groupsById.put(id, group);
        groups.put(name, group);
        lastGroupId = Math.max(lastGroupId, id);
        return group;
    }

    void putGroup(int id, String name, GroupConfig config) {
        Group known = groupsById.get(id);
        Set<String> before = known == null ? Set.of() : known.config.topics().keySet();
        Group group = addGroup(id, name, config);
        for (Progress progress : group.progress()) {
            if (before.contains(progress.queue.topic.name) && !config.topics().containsKey(progress.queue.topic.name)) {
                progress.following = false;
            }
        }
        for (String subscribed : config.topics().keySet()) {
            Topic topic = topics.get(subscribed);
            if (topic != null) {
                Arrays.stream(topic.queues).forEach(group::follow);
            }
        }
    }

    void deleteGroup(Group group) {
        for (Progress progress : group.progress()) {
            held.purge(progress, slot -> true);
            held.rememberUntilPurged(progress);
        }
        group.progress().forEach(Progress::invalidate);
        group.progress().clear();
        groupsById.remove(group.id);
        groups.remove(group.name);
    }

    void reset(Group group, QueueState queue, long offset, boolean dropsWaiting) {
        Progress progress = group.follow(queue);
        long from = Math.max(offset, queue.min);
        held.purge(progress, slot -> held.offset(slot) >= from || (dropsWaiting && held.state(slot) != HeldState.DEAD));
        progress.reset(offset);
    }

    void trim(QueueState queue, long min, boolean outlived) {
        queue.min = Checks.between("first offset", min, queue.min, queue.end);
        queue.index.keepOnly(min, queue.end);
        for (Group group : groups.values()) {
            Progress progress = group.progress(queue);
            if (progress != null) {
                progress.moveOn(min, outlived);
            }
        }
    }

    void putValue(String namespace, String key, @Nullable String value) {
        SortedMap<String, String> map = values.computeIfAbsent(namespace, name -> new TreeMap<>());
        if (value != null) {
            map.put(key, value);
        } else if (map.remove(key) != null || map.isEmpty()) {
            values.values().removeIf(Map::isEmpty);
        }
    }
}
