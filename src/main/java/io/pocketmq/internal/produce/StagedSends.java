package io.pocketmq.internal.produce;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.payload.Fingerprint;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.SentIds;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The sends and cancellations of one batch. Each message is placed in a queue, scheduled, or left out as a duplicate, and
 * sees what the batch has done before it. Used under the append lock.
 */
public final class StagedSends {
    /**
     * Where a message went, or where the first with its id did.
     *
     * @param origin the position in its id, or 0 if that will be the position of the record {@code at} this place in the batch
     * @param queue null if it is scheduled
     */
    private record Placed(long origin, int at, @Nullable MessageQueue queue, long offset) {}

    private record Id(Topic topic, Fingerprint id) {}

    private final Store store;
    private final Topics topics;
    private final MessageStager stager;
    private final Batch batch;
    private final Instant now;

    private final List<Placed> placed = new ArrayList<>();
    private final BitSet areDuplicates = new BitSet();
    private final List<Topic> duplicates = new ArrayList<>();
    private final Map<Id, Placed> newIds = new HashMap<>();
    private int scheduled;

    /** The cancellations that are still to come. */
    private final Map<TimerKey, Integer> expected = new HashMap<>();

    /** For each key that has been cancelled, the latest position at which that was asked for. */
    private final Map<TimerKey, Long> cancelled = new HashMap<>();

    private final Set<Long> retired = new HashSet<>();

    StagedSends(Store store, Topics topics, MessageStager stager, Batch batch, Instant now) {
        this.store = store;
        this.topics = topics;
        this.stager = stager;
        this.batch = batch;
        this.now = now;
    }

    /** Announces a {@link #cancel}, so that the messages which it would cancel are not added before it. */
    public void expectCancel(TimerKey key) {
        expected.merge(key, 1, Integer::sum);
    }

    /** Cancels a key's timers, except those of transactions that were prepared after the handler asked. */
    public void cancel(TimerKey key, long askedAt) {
        expected.merge(key, -1, Integer::sum);
        if (askedAt <= cancelled.getOrDefault(key, -1L)) {
            return;
        }
        cancelled.put(key, askedAt);
        for (long id : stager.search().candidates(key)) {
            if (stager.search().matches(id, key) && !wasPreparedSince(id, askedAt) && retired.add(id)) {
                Records.retire(batch, id);
            }
        }
    }

    /** A hold's id is the position of its first record, and a commit writes a second. */
    private boolean wasPreparedSince(long id, long position) {
        HeldTable held = store.state().held;
        return id >= position && held.position(held.find(id)) != id;
    }

    public void addForHandler(Message message, int hops) {
        String key = expected.isEmpty() ? null : message.key();
        if (key == null
                || expected.getOrDefault(new TimerKey(message.topic(), key), 0) == 0
                || stager.dueOrNow(MessageStager.timing(message), now) == 0) {
            add(message, Route.MURMUR2, 0, hops);
        }
    }

    void add(Message message, int route, int pinned, int hops) {
        Topic topic = topics.require(message.topic());
        Payload payload = ApiAccess.payload(message);
        if (isDuplicate(topic, payload)) {
            return;
        }
        int at = batch.length();
        long timing = MessageStager.timing(message);
        long due = stager.dueOrNow(timing, now);
        if (due != 0) {
            batch.held(topic.id, pinned, hops, 0, 0, MessageStager.scheduled(0, route, timing, due), payload);
            scheduled++;
            note(topic, payload, new Placed(0, at, null, 0));
        } else {
            QueueState queue = Route.choose(topic, route, pinned, payload);
            note(topic, payload, new Placed(0, at, queue.name, store.stage(queue, hops, 0, payload)));
        }
    }

    /** Adds a prepared message whose transaction is committed. The cap on ids was checked when it was prepared. */
    void commit(LogRecord prepared) {
        Topic topic = Objects.requireNonNull(store.state().topic(prepared.topicId()));
        Payload payload = prepared.payload();
        Hold hold = prepared.hold();
        long due = stager.dueOrNow(hold.due(), now);
        if (isDuplicate(topic, payload)) {
            Records.retire(batch, hold.id());
        } else if (due != 0) {
            batch.held(prepared, MessageStager.scheduled(hold.id(), hold.route(), hold.due(), due));
            note(topic, payload, new Placed(prepared.origin(), 0, null, 0));
        } else {
            QueueState queue = stager.release(batch, prepared, hold);
            note(topic, payload, new Placed(prepared.origin(), 0, queue.name, queue.end() + queue.staged - 1));
        }
    }

    /** Returns whether a message's id has been sent before, and if so takes the first send's result as its own. */
    private boolean isDuplicate(Topic topic, Payload payload) {
        Fingerprint id = payload.fingerprint();
        if (id == null) {
            return false;
        }
        SentIds.Entry stored = stager.ids().find(topic, id);
        Placed first = stored == null
                ? newIds.get(new Id(topic, id))
                : new Placed(stored.origin(), 0, stored.queueIn(topic), stored.offset());
        if (first != null) {
            areDuplicates.set(placed.size());
            placed.add(first);
            duplicates.add(topic);
        }
        return first != null;
    }

    private void note(Topic topic, Payload payload, Placed place) {
        placed.add(place);
        Fingerprint id = payload.fingerprint();
        if (id != null) {
            MessageQueue queue = place.queue();
            newIds.put(new Id(topic, id), place);
            stager.ids()
                    .remember(
                            batch,
                            topic,
                            id,
                            place.origin(),
                            place.at(),
                            queue == null ? -1 : queue.id(),
                            place.offset());
        }
    }

    /** Refuses the batch if its ids would pass their cap. */
    public void checkIds() {
        if (!newIds.isEmpty()) {
            stager.ids().checkRoom(batch, newIds.size());
        }
    }

    /** Call it once the batch is written. */
    public void countDuplicates() {
        duplicates.forEach(Topic::countDuplicate);
    }

    /** Writes a producer's batch, unless all of it is duplicates, and returns a result for each message. */
    List<SendResult> write() {
        stager.checkHeldRoom(batch, scheduled);
        checkIds();
        long position = batch.length() == 0 ? 0 : store.commit();
        countDuplicates();
        List<SendResult> results = new ArrayList<>(placed.size());
        for (Placed one : placed) {
            long origin = one.origin() != 0 ? one.origin() : position + one.at();
            results.add(
                    ApiAccess.result(store.id(), origin, one.queue(), one.offset(), areDuplicates.get(results.size())));
        }
        return Collections.unmodifiableList(results);
    }
}
