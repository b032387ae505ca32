package io.pocketmq.internal.produce;

import io.pocketmq.admin.ScheduledMessage;
import io.pocketmq.internal.access.Values;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.run.Job;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.run.Step;
import io.pocketmq.internal.space.Tier;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;

/** Releases scheduled messages when they are due. Each enters its queue in the batch that retires it, so exactly once. */
public final class Timers {
    private static final int BATCH_MESSAGES = 256;
    private static final int BATCH_BYTES = 64 << 10;

    private record Scheduled(MessageId id, Message message, Instant dueAt) implements ScheduledMessage {}

    private final Store store;
    private final HeldTable held;
    private final Outbox outbox;
    private final Job job;

    public Timers(Store store, Outbox outbox) {
        this.store = store;
        this.held = store.state.held;
        this.outbox = outbox;
        this.job = store.runner.schedule(Runner.Track.TIMER, Step.once("release a scheduled message", this::release));
    }

    public void dueAt(long epochMillis) {
        job.wakeAt(epochMillis);
    }

    private void release() {
        if (store.failure() != null) {
            return;
        }
        try {
            releaseBatch();
        } catch (IllegalStateException e) {
            // A close that comes in between is no failure: the timers are in the log.
            if (!store.isClosed()) {
                throw e;
            }
        }
    }

    private void releaseBatch() {
        store.update(Tier.DRAIN, batch -> {
            for (int slot : held.timers(BATCH_MESSAGES, store.batchMillis())) {
                if (batch.length() > 0 && batch.length() + held.size(slot) > BATCH_BYTES) {
                    break;
                }
                LogRecord record = store.held.read(slot);
                outbox.release(batch, record, record.hold());
            }
        });
        dueAt(store.locked(held::nextTimer));
    }

    boolean cancel(MessageId id) {
        boolean cancelled = store.write(Tier.ACK, batch -> {
            int slot = Values.store(id) == store.files.storeId() ? held.find(Values.position(id)) : -1;
            if (slot < 0 || held.state(slot) != HeldState.SCHEDULED) {
                return false;
            }
            Records.retire(batch, held.id(slot));
            return true;
        });
        if (cancelled) {
            store.flush();
        } else {
            store.confirm();
        }
        return cancelled;
    }

    public List<ScheduledMessage> scheduled(int max) {
        return store.answer(() -> Arrays.stream(held.timers(max, Long.MAX_VALUE))
                .<ScheduledMessage>mapToObj(slot -> {
                    StoredMessage stored = store.held.copy(store.held.read(slot));
                    return new Scheduled(
                            stored.id(),
                            Message.builder(stored.topic()).content(stored).build(),
                            Instant.ofEpochMilli(held.due(slot)));
                })
                .toList());
    }
}
