package io.pocketmq.internal.state;

import io.pocketmq.admin.Permission;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A topic. Its id is never used again, and its queues only grow in number. It may be read without the append lock. */
public final class Topic {
    /** Starts the name of the topic that has the dead letters of a group of RocketMQ's clients. */
    public static final String DEAD_LETTERS_OF = "%DLQ%";

    /** The permissions, each at the index of its code. */
    static final List<Permission> PERMISSIONS =
            List.of(Permission.READ_WRITE, Permission.READ_ONLY, Permission.WRITE_ONLY, Permission.NONE);

    public final int id;
    public final String name;

    volatile QueueState[] queues = {};
    volatile int writeQueues;
    volatile int readQueues;
    volatile Permission permission = Permission.READ_WRITE;
    volatile boolean resized;
    volatile boolean deleted;
    volatile @Nullable TopicRetention retention;

    /** For each resize that retention has not passed, oldest first: where each queue ended. */
    volatile List<long[]> barriers = List.of();

    /** Counts the messages without a key, to rotate them. Guarded by the append lock. */
    private int rotation;

    private final AtomicLong duplicates = new AtomicLong();

    Topic(int id, String name) {
        this.id = id;
        this.name = name;
    }

    /** Returns how many queues the topic has ever had. */
    public int queueCount() {
        return queues.length;
    }

    public QueueState queue(int queueId) {
        return queues[queueId];
    }

    public int writeQueues() {
        return writeQueues;
    }

    public int readQueues() {
        return readQueues;
    }

    public Permission permission() {
        return permission;
    }

    public boolean isReadable() {
        return permission == Permission.READ_WRITE || permission == Permission.READ_ONLY;
    }

    public boolean isWritable() {
        return permission == Permission.READ_WRITE || permission == Permission.WRITE_ONLY;
    }

    /** Returns the topic's own retention, if it has one. */
    public @Nullable TopicRetention retention() {
        return retention;
    }

    /** Returns the time to live that the topic gives its messages, or 0 for none. */
    public long timeToLiveMillis() {
        TopicRetention own = retention;
        return own == null ? 0 : own.timeToLiveMillis();
    }

    public boolean hasQuota() {
        TopicRetention own = retention;
        return own != null && own.quota() > 0;
    }

    /** Returns how many sends were duplicates, since the store was opened. */
    public long duplicates() {
        return duplicates.get();
    }

    public void countDuplicate() {
        duplicates.incrementAndGet();
    }

    public boolean isDeleted() {
        return deleted;
    }

    /** Returns whether the number of write queues has ever changed. */
    public boolean wasResized() {
        return resized;
    }

    /** Returns where each queue ended at each resize that retention has not passed, oldest first. */
    public List<long[]> barriers() {
        return barriers;
    }

    /** Returns the next queue in turn. The caller holds the append lock. */
    public int rotate() {
        int next = rotation < writeQueues ? rotation : 0;
        rotation = next + 1;
        return next;
    }

    /**
     * Returns the offset up to which an ordered group may read a queue: what follows a resize waits until the group has
     * committed everything before it. Read the queue's end first, so that a resize in between is seen.
     */
    public long orderedLimit(Group group, int queueId) {
        for (long[] ends : barriers) {
            for (int other = 0; other < Math.min(ends.length, readQueues); other++) {
                Progress progress = group.progress(id, other);
                if (progress != null && progress.committed() < ends[other]) {
                    return queueId < ends.length ? ends[queueId] : 0;
                }
            }
        }
        return Long.MAX_VALUE;
    }

    /** Returns the next offset of each queue. The caller holds the append lock. */
    public long[] ends() {
        QueueState[] all = queues;
        long[] ends = new long[all.length];
        for (int id = 0; id < ends.length; id++) {
            ends[id] = all[id].end;
        }
        return ends;
    }

    void addBarrier() {
        resized = true;
        List<long[]> more = new ArrayList<>(barriers);
        more.add(ends());
        barriers = more;
        dropPassedBarriers();
    }

    void dropPassedBarriers() {
        List<long[]> kept = new ArrayList<>();
        for (long[] ends : barriers) {
            if (Arrays.stream(queues, 0, ends.length).anyMatch(queue -> queue.min < ends[queue.id])) {
                kept.add(ends);
            }
        }
        barriers = kept;
    }
}
