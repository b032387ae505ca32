package io.pocketmq.internal.state;

import io.pocketmq.admin.Permission;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.store.Retention;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The fields of the records that change the state: how each is written, and beside that, how it is applied. Applying one
 * never reads an earlier record, and cannot fail for a record that these methods wrote against the current state.
 */
public final class Records {
    /** The namespace of the values that say which messages a handler has after a crash. It is not a valid name. */
    public static final String SUSPECTS = "@suspect";

    /** The namespace of the value that ties the times of retries to the wall clock. */
    public static final String CLOCK = "@clock";

    private Records() {}

    /**
     * Applies a record. A message's index entry must be secured. It may leave a purge of held messages unfinished.
     *
     * @throws RuntimeException of any kind, if the record does not fit the state
     */
    public static void apply(State state, LogRecord record) {
        assert state.isLocked();
        QueueState entered = change(state, record);
        if (entered != null) {
            index(entered, record);
        }
    }

    /** Applies a record in full, to a state that has no index files. */
    public static void applyWithoutIndex(State state, LogRecord record) {
        change(state, record);
        state.held.continuePurge(Long.MAX_VALUE);
    }

    /** Returns the queue that the record entered, if it did. */
    private static @Nullable QueueState change(State state, LogRecord record) {
        state.lastTime = Math.max(state.lastTime, record.time());
        if (record.is(RecordKind.MESSAGE)) {
            QueueState queue = queue(state, record.topicId(), record.queue());
            if (record.offset() != queue.end) {
                throw new IllegalArgumentException(
                        "offset " + record.offset() + " of " + queue.name + " comes where " + queue.end + " should");
            }
            enter(state, queue, record.length());
            return queue;
        }
        applyOther(state, record);
        return null;
    }

    private static void enter(State state, QueueState queue, int recordBytes) {
        queue.end++;
        state.appended++;
        TopicRetention retention = state.hasQuotas() ? queue.topic.retention : null;
        if (retention != null) {
            retention.addUsed(recordBytes);
        }
    }

    /** Does what {@link #apply} does, for a message whose writer knows its queue and need not read its record. */
    public static void applyMessage(State state, QueueState queue, long position, int size, int tagHash, long time) {
        if (time > state.lastTime) {
            state.lastTime = time;
        }
        long offset = queue.end;
        enter(state, queue, size);
        queue.index.put(offset, position, size, tagHash);
    }

    /** Writes the index entry of a {@code MESSAGE} record. */
    public static void index(QueueState queue, LogRecord record) {
        queue.index.put(
                record.offset(),
                record.position(),
                record.length(),
                Payload.tagHash(record.bytes(), record.payloadStart()));
    }

    private static void applyOther(State state, LogRecord record) {
        Decoder in = record.fields();
        RecordKind kind = Objects.requireNonNull(record.kind());
        switch (kind) {
            case LINK, MESSAGE -> {}
            case HELD -> applyHeld(state, record);
            case RETIRE -> applyRetire(state, in);
            case ACK -> applyAck(state, in);
            case STALL -> progress(state, in).stall = Progress.Stall.decode(in);
            case PREPARE -> state.transactions.prepare(Transactions.Name.decode(in), record.time());
            case TRIM -> applyTrim(state, in, record.position());
            case DECIDE -> state.transactions.decide(Transactions.Name.decode(in), in.getBoolean());
            case VALUE -> applyValue(state, in);
            case CLOCK -> applyClock(state, in, record);
            case SENT -> state.sentIds.add(SentIds.Entry.decode(in, record.position()), record.time());
            case FORGET -> state.sentIds.forgetUpTo(in.getLong());
            case EXPIRE -> applyExpire(state, in);
            default -> {
                applyToShape(state, kind, in);
                state.touch();
            }
        }
    }

    private static void applyToShape(State state, RecordKind kind, Decoder in) {
        switch (kind) {
            case RESET -> applyReset(state, in);
            case TOPIC ->
                state.putTopic(in.getInt(), in.getText(), in.getInt(), in.getInt(), in.getChoice(Topic.PERMISSIONS));
            case DELETE_TOPIC -> state.deleteTopic(queue(state, in.getInt(), 0).topic);
            case GROUP -> state.putGroup(in.getInt(), in.getText(), GroupConfig.decode(in));
            case RETENTION ->
                state.setRetention(
                        queue(state, in.getInt(), 0).topic, in.getBoolean() ? TopicRetention.decode(in) : null);
            case OUTLIVE -> moveFirstOffsets(state, in, true);
            case DELETE_GROUP -> state.deleteGroup(group(state, in.getInt()));
            default -> throw new IllegalArgumentException("no record of kind " + kind + " belongs here");
        }
    }

    private static void applyHeld(State state, LogRecord record) {
        Hold hold = record.hold();
        QueueState queue = queue(state, record.topicId(), record.queue());
        if (hold.state().isGroups()) {
            state.held.continuePurge(Long.MAX_VALUE);
            Objects.requireNonNull(group(state, hold.group()).progress(queue), "the group has no offset in that queue");
        }
        if (hold.state() == HeldState.PREPARED && state.held.find(hold.id()) < 0) {
            state.transactions.addMessage(hold.id());
        }
        state.held.put(record, hold);
    }

    /** Ends a hold. */
    public static void retire(Batch batch, long holdId) {
        batch.begin(RecordKind.RETIRE).putLong(holdId);
    }

    private static void applyRetire(State state, Decoder in) {
        state.held.continuePurge(Long.MAX_VALUE);
        int slot = state.held.find(in.getLong());
        if (slot >= 0) {
            state.held.retire(slot);
        }
    }

    /** Marks offsets as finished, or as held, for the first time. */
    public static void ack(Batch batch, Progress progress, Ranges ranges) {
        ack(batch, progress.group.id, progress.queue, ranges);
    }

    /** Does the same for an offset that an earlier record of the batch sets. */
    public static void ack(Batch batch, int groupId, QueueState queue, Ranges ranges) {
        if (!ranges.isEmpty()) {
            ranges.encode(begin(batch, RecordKind.ACK, groupId, queue));
        }
    }

    private static void applyAck(State state, Decoder in) {
        Progress progress = progress(state, in);
        Ranges ranges = Ranges.decode(in);
        for (int range = 0; range < ranges.size(); range++) {
            progress.acknowledge(
                    ranges.start(range),
                    Checks.between("acknowledged offset", ranges.end(range), 0, progress.queue.end));
        }
    }

    /** Counts a failed attempt at the head of a queue. */
    public static void stall(Batch batch, Progress progress, Progress.Stall stall) {
        stall.encode(begin(batch, RecordKind.STALL, progress.group.id, progress.queue));
    }

    /**
     * Sets a group's offset, and drops what it holds from there on.
     *
     * @param dropsWaiting whether also to drop the retrying and parked messages before it
     */
    public static void reset(Batch batch, int groupId, QueueState queue, long offset, boolean dropsWaiting) {
        begin(batch, RecordKind.RESET, groupId, queue).putLong(offset).putBoolean(dropsWaiting);
    }

    /** Moves a group, which is created if need be, to an offset. Returns whether that takes a reset. */
    public static boolean commit(Batch batch, State state, String group, QueueState queue, long offset) {
        Group known = state.group(group);
        Progress progress = known == null ? null : known.progress(queue);
        if (progress == null || !progress.isFollowing() || offset < progress.committed()) {
            reset(batch, ensureGroup(batch, state, group), queue, offset, false);
            if (known != null) {
                SkippedOffsets.forgetFrom(batch, state, known, queue, offset);
            }
            return true;
        }
        ack(batch, progress, progress.unfinishedBefore(offset));
        return false;
    }

    private static void applyReset(State state, Decoder in) {
        Group group = group(state, in.getInt());
        QueueState queue = queue(state, in.getInt(), in.getInt());
        state.reset(group, queue, Checks.between("offset", in.getLong(), 0, queue.end), in.getBoolean());
    }

    /** Creates or changes a topic. A change in the number of write queues is a barrier for ordered groups. */
    public static void topic(Batch batch, int id, String name, int readQueues, int writeQueues, Permission permission) {
        batch.begin(RecordKind.TOPIC)
                .putInt(id)
                .putText(name)
                .putInt(readQueues)
                .putInt(writeQueues)
                .putByte(Topic.PERMISSIONS.indexOf(permission));
    }

    public static void deleteTopic(Batch batch, Topic topic) {
        batch.begin(RecordKind.DELETE_TOPIC).putInt(topic.id);
    }

    /** Creates or changes a group. It then has an offset in every queue of its topics, now and as they are made. */
    public static void group(Batch batch, int id, String name, GroupConfig config) {
        config.encode(batch.begin(RecordKind.GROUP).putInt(id).putText(name));
        if (config.quotesNames()) {
            batch.requireFormat2();
        }
    }

    /** Returns the id of a group, adding the record that creates it if it does not exist. At most once in a batch. */
    public static int ensureGroup(Batch batch, State state, String name) {
        Group group = state.group(name);
        if (group != null) {
            return group.id;
        }
        group(batch, state.nextGroupId(), name, GroupConfig.DEFAULTS);
        return state.nextGroupId();
    }

    public static void deleteGroup(Batch batch, Group group) {
        batch.begin(RecordKind.DELETE_GROUP).putInt(group.id);
    }

    /** Makes a transaction of the prepared messages before it in the batch. */
    public static void prepare(Batch batch, Transactions.Name name) {
        name.encode(batch.begin(RecordKind.PREPARE));
    }

    /** Records a decision. The same batch retires or releases the messages. */
    public static void decide(Batch batch, Transactions.Name name, boolean commit) {
        name.encode(batch.begin(RecordKind.DECIDE));
        batch.putBoolean(commit);
    }

    /** Gives up the log before a position, and each queue's offsets before its new first one. */
    public static void trim(Batch batch, long logStart, Map<QueueState, Long> mins) {
        putFirstOffsets(batch.begin(RecordKind.TRIM).putLong(logStart), mins);
    }

    /** Gives up each queue's offsets before its new first one, because they have outlived their topic's time to live. */
    public static void outlive(Batch batch, Map<QueueState, Long> mins) {
        putFirstOffsets(batch.begin(RecordKind.OUTLIVE), mins);
        batch.requireFormat2();
    }

    private static void putFirstOffsets(Encoder out, Map<QueueState, Long> mins) {
        out.putInt(mins.size());
        mins.forEach((queue, min) -> out.putInt(queue.topic.id).putInt(queue.id).putLong(min));
    }

    private static void moveFirstOffsets(State state, Decoder in, boolean outlived) {
        for (int count = in.getCount(); count > 0; count--) {
            state.trim(queue(state, in.getInt(), in.getInt()), in.getLong(), outlived);
        }
        state.topicsById.values().forEach(Topic::dropPassedBarriers);
    }

    private static void applyTrim(State state, Decoder in, long position) {
        long logStart = Checks.between("start of the log", in.getLong(), state.logStart, position);
        moveFirstOffsets(state, in, false);
        state.logStart = logStart;
        state.touch();
    }

    /** Sets a value in the key-value map, or deletes it if it is null. */
    public static void value(Batch batch, String namespace, String key, @Nullable String value) {
        batch.begin(RecordKind.VALUE).putText(namespace).putText(key).putBoolean(value != null);
        if (value != null) {
            batch.putText(value);
        }
    }

    private static void applyValue(State state, Decoder in) {
        String namespace = in.getText();
        state.putValue(namespace, in.getText(), in.getBoolean() ? in.getText() : null);
        if (!namespace.equals(SUSPECTS) && !namespace.equals(CLOCK) && !namespace.equals(SkippedOffsets.NAMESPACE)) {
            state.touch();
        }
    }

    /** Records a large step of the wall clock, from the time of the last record to the time of this one. */
    public static void clock(Batch batch, long from) {
        batch.begin(RecordKind.CLOCK).putLong(from);
        batch.requireFormat2();
    }

    private static void applyClock(State state, Decoder in, LogRecord record) {
        long from = Timeline.time(in.getLong());
        state.timeline = state.timeline.with(record.position(), from, Timeline.time(record.time()));
        state.sentIds.clockStepped(record.time() - from);
        state.lastTime = record.time();
        state.touch();
    }

    /** Remembers a de-duplication id. An origin below 0 counts back from this record to its message's. */
    public static void sent(Batch batch, SentIds.Entry entry) {
        entry.encode(batch.begin(RecordKind.SENT));
        batch.requireFormat2();
    }

    /** Forgets the de-duplication ids that were sent at or before a time. */
    public static void forget(Batch batch, long upToMillis) {
        batch.begin(RecordKind.FORGET).putLong(upToMillis);
        batch.requireFormat2();
    }

    /** Gives a topic a retention of its own, or takes that away if it is null. */
    public static void retention(Batch batch, int topicId, @Nullable Retention retention) {
        batch.begin(RecordKind.RETENTION).putInt(topicId).putBoolean(retention != null);
        if (retention != null) {
            TopicRetention.encode(batch, retention);
        }
        batch.requireFormat2();
    }

    /** Counts messages that a group passes over because of a time to live. The same batch acknowledges or retires them. */
    public static void expire(Batch batch, Progress progress, long count, Ranges offsets) {
        if (count > 0) {
            offsets.encode(begin(batch, RecordKind.EXPIRE, progress.group.id, progress.queue)
                    .putLong(count));
            batch.requireFormat2();
        }
    }

    static void applyExpire(State state, Decoder in) {
        progress(state, in)
                .passOver(
                        Checks.between("number of expired messages", in.getLong(), 0, Long.MAX_VALUE / 128),
                        Ranges.decode(in));
    }

    /** Ends the hold of a message whose time to live has run out, and counts it. A salvaged one may have no offset. */
    public static void expireHeld(Batch batch, Progress progress, long holdId, long offset) {
        Ranges offsets = new Ranges();
        offsets.add(Math.max(0, offset), offset + 1);
        expire(batch, progress, 1, offsets);
        retire(batch, holdId);
    }

    private static Encoder begin(Batch batch, RecordKind kind, int groupId, QueueState queue) {
        return batch.begin(kind).putInt(groupId).putInt(queue.topic.id).putInt(queue.id);
    }

    private static Progress progress(State state, Decoder in) {
        Progress progress = group(state, in.getInt()).progress(in.getInt(), in.getInt());
        return Objects.requireNonNull(progress, "the group has no offset in that queue");
    }

    static Group group(State state, int id) {
        return Objects.requireNonNull(state.group(id), "it names a group that does not exist");
    }

    static QueueState queue(State state, int topicId, int queue) {
        return Objects.requireNonNull(state.queue(topicId, queue), "it names a queue that does not exist");
    }
}
