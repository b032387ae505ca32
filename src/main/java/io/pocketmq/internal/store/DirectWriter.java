package io.pocketmq.internal.store;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.log.CommitLog;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.recent.RecentMessages;
import io.pocketmq.internal.run.Heap;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Timeline;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.message.SendResult;
import org.jspecify.annotations.Nullable;

/**
 * Writes a producer's plain messages straight into the log's mapping, with no staging copy and without reading them
 * back to apply them. The bytes and the state are those that {@link Store#commit()} would leave.
 *
 * <p>It handles only the usual case, and never refuses a send. In any other case (a new segment, a quota, a step of the
 * clock, a full or closed store) it <em>declines</em> before it has written anything, and the caller uses an ordinary
 * batch instead. Thread-safe.
 */
public final class DirectWriter {
    /** Chooses a message's queue, under the append lock. */
    public interface Router {
        /** Returns null if the topic has changed since the send was checked. */
        @Nullable
        QueueState choose(Topic topic, Payload payload);
    }

    private final Store store;
    private final State state;
    private final CommitLog log;
    private final Runner runner;
    private final AppendLock lock;
    private final News news;
    private final Heap heap;
    private final long storeId;

    DirectWriter(Store store, AppendLock lock, News news, Heap heap) {
        this.store = store;
        this.state = store.state();
        this.log = store.log();
        this.runner = store.runner();
        this.lock = lock;
        this.news = news;
        this.heap = heap;
        this.storeId = store.id();
    }

    /** Writes a message that has no de-duplication id and no time to live. Returns null if it is declined. */
    public @Nullable SendResult write(Topic topic, Payload payload, Router router) {
        int bytes = LogRecord.ADDRESS_END + payload.length();
        long now = runner.millis();
        QueueState queue;
        SendResult result;
        boolean grown = false;
        lock.lock();
        try {
            queue = takes(bytes, now) ? router.choose(topic, payload) : null;
            if (queue == null || !secure(queue, queue.end())) {
                return null;
            }
            result = ApiAccess.result(storeId, log.end(), queue.name, queue.end());
            try {
                put(queue, payload, Math.max(now, state.lastTime()), true);
                queue.publish(queue.end());
                grown = wrote(bytes);
            } catch (RuntimeException | Error e) {
                throw store.failed(e);
            }
        } finally {
            if (grown) {
                news.unlockAndTell();
            } else {
                lock.unlock();
            }
        }
        signal(queue);
        return result;
    }

    /**
     * Does the same for several messages, all or none.
     *
     * @param payloadBytes the sum of their lengths
     */
    public SendResult @Nullable [] writeAll(Topic topic, Payload[] payloads, int payloadBytes, Router router) {
        int bytes = payloads.length * LogRecord.ADDRESS_END + payloadBytes;
        Placement placement = new Placement(payloads.length);
        long now = runner.millis();
        boolean grown = false;
        lock.lock();
        try {
            if (!takes(bytes, now) || !placement.place(topic, payloads, router)) {
                return null;
            }
            try {
                long time = Math.max(now, state.lastTime());
                for (int i = 0; i < payloads.length; i++) {
                    put(topic.queue(placement.queueIds[i]), payloads[i], time, i == payloads.length - 1);
                }
                for (int i = 0; i < placement.touchedCount; i++) {
                    placement.touched[i].publish(placement.touched[i].end());
                }
                grown = wrote(bytes);
            } catch (RuntimeException | Error e) {
                throw store.failed(e);
            }
        } finally {
            if (grown) {
                news.unlockAndTell();
            } else {
                lock.unlock();
            }
        }
        for (int i = 0; i < placement.touchedCount; i++) {
            signal(placement.touched[i]);
        }
        return placement.results;
    }

    /**
     * Returns whether the quick path applies: nothing is unusual about the store, and the log's mapping has room for
     * {@code bytes}.
     */
    private boolean takes(int bytes, long now) {
        heap.checkRoom();
        return !lock.isNested()
                && !store.isClosed()
                && store.failure() == null
                && Math.abs(now - state.lastTime()) <= Timeline.LARGE_STEP_MILLIS / 2
                && !state.hasQuotas()
                && store.precedence().isEmpty()
                && log.canPut(bytes);
    }

    private static boolean secure(QueueState queue, long offset) {
        try {
            queue.index.secure(offset, offset - queue.min(), WriteKind.SEND);
            return true;
        } catch (StoreFullException | MissingFileException e) {
            return false;
        }
    }

    private void put(QueueState queue, Payload payload, long time, boolean last) {
        long offset = queue.end();
        long position = log.put(queue.topic.id, queue.id, offset, payload, time, last);
        Records.applyMessage(state, queue, position, LogRecord.ADDRESS_END + payload.length(), payload.tagHash(), time);
        RecentMessages ring = queue.recent();
        try {
            if (ring != null && ring.wants(offset)) {
                ring.add(ApiAccess.stored(storeId, position, queue.name, offset, time, 0, payload));
            }
        } catch (OutOfMemoryError e) {
            // The heap copy is only a cache. Consumers will read the message from the log.
        }
    }

    /** Accounts for a write, and returns whether the log has grown enough to wake the background work. */
    private boolean wrote(int bytes) {
        store.flusher().written();
        store.maintenance().sent();
        news.wrote(bytes);
        return news.hasGrown();
    }

    private void signal(QueueState queue) {
        try {
            queue.signal();
        } catch (OutOfMemoryError e) {
            news.remindSoon();
        }
    }

    /** Where the messages of a batch will go. Everything that needs memory or may fail is done here, before the first is written. */
    private final class Placement {
        final int[] queueIds;
        final SendResult[] results;
        final QueueState[] touched;
        int touchedCount;

        Placement(int count) {
            queueIds = new int[count];
            results = new SendResult[count];
            touched = new QueueState[count];
        }

        boolean place(Topic topic, Payload[] payloads, Router router) {
            long position = log.end();
            try {
                for (int i = 0; i < payloads.length; i++) {
                    QueueState queue = router.choose(topic, payloads[i]);
                    if (queue == null || !secure(queue, queue.end() + queue.staged)) {
                        return false;
                    }
                    queueIds[i] = queue.id;
                    results[i] = ApiAccess.result(storeId, position, queue.name, queue.end() + queue.staged);
                    position += LogRecord.ADDRESS_END + payloads[i].length();
                    if (queue.staged++ == 0) {
                        touched[touchedCount++] = queue;
                    }
                }
                return true;
            } finally {
                for (int i = 0; i < touchedCount; i++) {
                    touched[i].staged = 0;
                }
            }
        }
    }
}
