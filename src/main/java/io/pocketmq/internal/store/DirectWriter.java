package io.pocketmq.internal.store;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.access.Values;
import io.pocketmq.internal.disk.MissingFileException;
import io.pocketmq.internal.log.CommitLog;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.run.Heap;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Timeline;
import io.pocketmq.message.SendResult;
import org.jspecify.annotations.Nullable;

/**
 * Writes a producer's plain messages straight into the log's mapping, with no staging copy and without reading them back to
 * apply them. The bytes and the state are those that {@link Store#commit()} would leave.
 *
 * <p>It takes only the usual case, and never refuses a send. Whatever needs a file, a decision or an error is declined before
 * anything is written, and is left to the store's batches. Thread-safe.
 */
public final class DirectWriter {
    /** A send, as the writer sees it: some messages that have no terms. */
    public interface Send {
        int count();

        /** Returns the length of all the payloads. */
        int payloadBytes();

        Payload payload(int i);

        /** Chooses a message's queue, under the append lock. Returns null if its topic has changed. */
        @Nullable
        QueueState choose(int i);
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

    /** Writes a send of one message, and returns null if it is declined. */
    public @Nullable SendResult writeOne(Send send) {
        Payload payload = send.payload(0);
        int bytes = LogRecord.ADDRESS_END + payload.length();
        long now = runner.millis();
        QueueState queue;
        SendResult result;
        boolean grown = false;
        lock.lock();
        try {
            queue = takes(bytes, now) ? send.choose(0) : null;
            if (queue == null || !secure(queue, queue.end())) {
                return null;
            }
            result = Values.result(storeId, log.end(), queue.name, queue.end());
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

    /** Writes a send of any number of messages, all or none, and returns null if it is declined. */
    public SendResult @Nullable [] writeAll(Send send) {
        int bytes = send.count() * LogRecord.ADDRESS_END + send.payloadBytes();
        QueueState[] queues = new QueueState[send.count()];
        SendResult[] results = new SendResult[queues.length];
        long now = runner.millis();
        boolean grown = false;
        lock.lock();
        try {
            if (!takes(bytes, now) || !place(send, queues, results)) {
                return null;
            }
            try {
                long time = Math.max(now, state.lastTime());
                for (int i = 0; i < queues.length; i++) {
                    put(queues[i], send.payload(i), time, i == queues.length - 1);
                }
                for (QueueState queue : queues) {
                    queue.publish(queue.end());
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
        for (QueueState queue : queues) {
            signal(queue);
        }
        return results;
    }

    /** Returns whether nothing is unusual about the store, and the log has mapped room for some bytes. */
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

    /** Gives each message its queue, its index entry and its result. */
    private boolean place(Send send, QueueState[] queues, SendResult[] results) {
        int placed = 0;
        try {
            for (long position = log.end(); placed < queues.length; placed++) {
                QueueState queue = send.choose(placed);
                if (queue == null || !secure(queue, queue.end() + queue.staged)) {
                    return false;
                }
                results[placed] = Values.result(storeId, position, queue.name, queue.end() + queue.staged);
                position += LogRecord.ADDRESS_END + send.payload(placed).length();
                queues[placed] = queue;
                queue.staged++;
            }
            return true;
        } finally {
            for (int i = 0; i < placed; i++) {
                queues[i].staged = 0;
            }
        }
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
        long position = log.put(queue.topic.id, queue.id, queue.end(), payload, time, last);
        Records.applyMessage(state, queue, position, LogRecord.ADDRESS_END + payload.length(), payload.tagHash(), time);
    }

    /** Returns whether the background work should hear of the log's growth. */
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
}
