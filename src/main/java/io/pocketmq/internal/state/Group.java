package io.pocketmq.internal.state;

import java.util.Collection;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A consumer group as the log knows it. Its id is never used again. It may be read without the append lock. */
public final class Group {
    public final int id;
    public final String name;

    volatile GroupConfig config = GroupConfig.DEFAULTS;

    /** How many held messages block a key. While there are none, consumers need not look. */
    final AtomicInteger blocking = new AtomicInteger();

    final AtomicLong consumed = new AtomicLong();
    final AtomicInteger resets = new AtomicInteger();

    int held;

    private final CallCounts calls = new CallCounts();

    /** By topic id and queue. */
    private final ConcurrentSkipListMap<Long, Progress> progress = new ConcurrentSkipListMap<>();

    Group(int id, String name) {
        this.id = id;
        this.name = name;
    }

    private static long key(int topicId, int queue) {
        return (long) topicId << 32 | queue;
    }

    public GroupConfig config() {
        return config;
    }

    public boolean blocksKeys() {
        return blocking.get() > 0;
    }

    /** Returns a number that changes when one of the group's queues is reset or deleted, before any of its holds end. */
    public int resets() {
        return resets.get();
    }

    /** Returns how many retrying, parked and dead messages it has. This alone needs the append lock. */
    public int held() {
        return held;
    }

    /** Returns how many offsets were acknowledged since the store was opened. */
    public long consumed() {
        return consumed.get();
    }

    public CallCounts calls() {
        return calls;
    }

    public @Nullable Progress progress(int topicId, int queue) {
        return progress.get(key(topicId, queue));
    }

    public @Nullable Progress progress(QueueState queue) {
        return progress(queue.topic.id, queue.id);
    }

    /** Returns the progress in every queue for which the group has an offset, by topic id and queue. */
    public Collection<Progress> progress() {
        return progress.values();
    }

    /** Returns the progress in the queues of one topic. */
    public Collection<Progress> progress(Topic topic) {
        return progress.subMap(key(topic.id, 0), key(topic.id + 1, 0)).values();
    }

    /** Returns the progress in a queue, which starts at the queue's first offset if there is none yet. */
    Progress follow(QueueState queue) {
        Progress found = progress.computeIfAbsent(key(queue.topic.id, queue.id), key -> new Progress(this, queue));
        found.following = true;
        return found;
    }
}
