package io.pocketmq.internal.state;

import io.pocketmq.internal.index.ConsumeQueue;
import io.pocketmq.internal.recent.RecentMessages;
import io.pocketmq.internal.recent.RecentPool;
import io.pocketmq.internal.run.FanOut;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.message.MessageQueue;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/** One queue's bounds and index. The volatile fields may be read without the append lock. */
public final class QueueState {
    private static final VarHandle VISIBLE_END;

    static {
        try {
            VISIBLE_END = MethodHandles.lookup().findVarHandle(QueueState.class, "visibleEnd", long.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("visibleEnd", e);
        }
    }

    public final Topic topic;
    public final int id;
    public final MessageQueue name;
    public final ConsumeQueue index;

    volatile long min;
    long end;

    private volatile long visibleEnd;
    private volatile @Nullable FanOut watchers;
    private volatile @Nullable RecentMessages recent;

    /** How many messages the batch being built adds. */
    public int staged;

    /** Whether the queue has messages that the next force will make visible. */
    public boolean awaitsForce;

    QueueState(Topic topic, int id, ConsumeQueue index) {
        this.topic = topic;
        this.id = id;
        this.name = new MessageQueue(topic.name, id);
        this.index = index;
    }

    /** Returns the first offset that retention has kept. */
    public long min() {
        return min;
    }

    /** Returns the next offset to be written. The caller holds the append lock. */
    public long end() {
        return end;
    }

    /** Returns the offset up to which readers may read. */
    public long visibleEnd() {
        return visibleEnd;
    }

    /** Lets readers read up to an offset. The caller passes a full fence, such as an unlock, before {@link #signal()}. */
    public void publish(long offset) {
        VISIBLE_END.setRelease(this, offset);
    }

    /** Tells the watchers that there is more to read. They take no lock. */
    public void signal() {
        FanOut current = watchers;
        if (current != null) {
            current.signal();
        }
    }

    /** Returns the ring of recent messages, if a group has read the queue. */
    public @Nullable RecentMessages recent() {
        return recent;
    }

    /** Makes that ring, unless it exists. */
    public synchronized RecentMessages keepRecent(RecentPool pool, Runner runner) {
        RecentMessages current = recent;
        if (current == null) {
            current = new RecentMessages(pool, watchers(runner));
            recent = current;
        }
        return current;
    }

    /** Returns who hears of new messages, to be added to or removed from. */
    public synchronized FanOut watchers(Runner runner) {
        FanOut current = watchers;
        if (current == null) {
            current = new FanOut(runner);
            watchers = current;
        }
        return current;
    }
}
