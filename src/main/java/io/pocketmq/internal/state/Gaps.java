package io.pocketmq.internal.state;

import io.pocketmq.admin.Permission;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Applies the records of a log that has lost some. What a record needs and the lost ones would have given is made up: a
 * topic, a queue, a group, an offset. Not thread-safe.
 */
public final class Gaps {
    private static final String MADE_UP = "salvaged-";
    private static final long MAX_OFFSET = Long.MAX_VALUE / 128;

    private final State state;
    private final Map<Integer, String> topicNames = new HashMap<>();
    private final Map<Integer, String> groupNames = new HashMap<>();

    /** The ids of the topics whose number of queues is a guess, and of the groups whose settings are. */
    private final Set<Integer> guessedTopics = new HashSet<>();

    private final Set<Integer> guessedGroups = new HashSet<>();
    private long expected;
    private long misfits;

    public Gaps(State state) {
        this.state = state;
    }

    /** Notes the name that a record gives, since the first record with that name may be lost. Call it before any apply. */
    public void learn(LogRecord record) {
        if (record.is(RecordKind.TOPIC) || record.is(RecordKind.GROUP)) {
            try {
                Decoder in = record.fields();
                (record.is(RecordKind.TOPIC) ? topicNames : groupNames).putIfAbsent(in.getInt(), in.getText());
            } catch (IllegalArgumentException e) {
                // It is counted when it is applied.
            }
        }
    }

    /** Applies a record, or counts it if it cannot be made to fit. */
    public void apply(LogRecord record) {
        if (record.position() != expected) {
            // The record that named their transaction may be lost, and they must not join the next one.
            state.transactions.forgetUnnamed();
        }
        try {
            if (makeFit(record)) {
                Records.applyWithoutIndex(state, record);
            }
        } catch (RuntimeException e) {
            misfits++;
        }
        expected = record.endsBatch() ? -1 : record.position() + record.length();
    }

    /** Gives a sentence for each thing in the final state that was made up. */
    public void report(Consumer<String> problems) {
        for (Topic topic : state.topics()) {
            if (guessedTopics.contains(topic.id)) {
                problems.accept((topic.name.equals(MADE_UP + topic.id)
                                ? "The name of a topic was lost, so its messages are in " + topic.name
                                : "A change to topic " + topic.name + " was lost")
                        + ". Its number of queues is a guess: " + topic.queueCount() + ".");
            }
        }
        for (Group group : state.groups()) {
            if (guessedGroups.contains(group.id)) {
                problems.accept(
                        "The name and subscription of a group were lost, so its offsets and held messages are in "
                                + group.name + ".");
            }
        }
        if (misfits > 0) {
            problems.accept(misfits + " records do not fit those before them, and were left out.");
        }
    }

    /** Returns whether there is still something to apply. */
    private boolean makeFit(LogRecord record) {
        Decoder in = record.fields();
        switch (Objects.requireNonNull(record.kind())) {
            case MESSAGE -> fitMessage(record);
            case HELD -> fitHeld(record, record.hold());
            case ACK -> {
                QueueState queue = progress(in.getInt(), in.getInt(), in.getInt()).queue;
                Ranges ranges = Ranges.decode(in);
                reach(queue, ranges.isEmpty() ? 0 : ranges.end(ranges.size() - 1));
            }
            case STALL, EXPIRE -> progress(in.getInt(), in.getInt(), in.getInt());
            case RESET -> reach(progress(in.getInt(), in.getInt(), in.getInt()).queue, in.getLong());
            case RETENTION -> queue(in.getInt(), 0);
            case TRIM, OUTLIVE -> {
                if (record.is(RecordKind.TRIM)) {
                    in.getLong();
                }
                for (int count = in.getCount(); count > 0; count--) {
                    reach(queue(in.getInt(), in.getInt()), in.getLong());
                }
            }
            case TOPIC -> {
                int id = in.getInt();
                freeTopicName(id, in.getText());
                guessedTopics.remove(id);
            }
            case GROUP -> {
                int id = in.getInt();
                freeGroupName(id, in.getText());
                guessedGroups.remove(id);
            }
            case DELETE_TOPIC -> {
                return state.topic(in.getInt()) != null;
            }
            case DELETE_GROUP -> {
                return state.group(in.getInt()) != null;
            }
            case LINK, RETIRE, PREPARE, DECIDE, VALUE, CLOCK, SENT, FORGET -> {}
        }
        return true;
    }

    private void fitMessage(LogRecord record) {
        reach(queue(record.topicId(), record.queue()), record.offset());
        // If the record that ends its wait is lost, it would be released a second time.
        int slot = state.held.find(record.origin());
        if (slot >= 0 && !state.held.state(slot).isGroups()) {
            state.held.retire(slot);
        }
    }

    private void fitHeld(LogRecord record, Hold hold) {
        QueueState queue = queue(record.topicId(), record.queue());
        if (hold.state().isGroups()) {
            Progress progress = progress(hold.group(), record.topicId(), record.queue());
            reach(queue, record.offset() + 1);
            progress.acknowledge(record.offset(), record.offset() + 1);
        }
    }

    private static void reach(QueueState queue, long end) {
        queue.end = Checks.between("offset", Math.max(queue.end, end), 0, MAX_OFFSET);
    }

    private QueueState queue(int topicId, int queue) {
        Topic topic = state.topic(topicId);
        int queues = queue + 1;
        if (topic == null) {
            String name = topicNames.getOrDefault(topicId, MADE_UP + topicId);
            freeTopicName(topicId, name);
            topic = state.putTopic(topicId, name, queues, queues, Permission.READ_WRITE);
            guessedTopics.add(topicId);
        } else if (topic.queueCount() < queues) {
            state.putTopic(topicId, topic.name, queues, queues, topic.permission);
            guessedTopics.add(topicId);
        }
        return topic.queue(queue);
    }

    private Progress progress(int groupId, int topicId, int queueId) {
        QueueState queue = queue(topicId, queueId);
        Group group = state.group(groupId);
        if (group == null) {
            String name = groupNames.getOrDefault(groupId, MADE_UP + groupId);
            freeGroupName(groupId, name);
            group = state.addGroup(groupId, name, GroupConfig.DEFAULTS);
            guessedGroups.add(groupId);
        }
        Progress progress = group.progress(queue);
        return progress != null ? progress : group.follow(queue);
    }

    /** A newer topic with an older one's name shows that the older was deleted. */
    private void freeTopicName(int id, String name) {
        Topic other = state.topic(name);
        if (other != null && other.id < id) {
            state.deleteTopic(other);
            state.held.continuePurge(Long.MAX_VALUE);
        }
    }

    private void freeGroupName(int id, String name) {
        Group other = state.group(name);
        if (other != null && other.id < id) {
            state.deleteGroup(other);
            state.held.continuePurge(Long.MAX_VALUE);
        }
    }
}
