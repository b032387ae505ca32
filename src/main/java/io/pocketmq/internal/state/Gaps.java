package io.pocketmq.internal.state;

import io.pocketmq.admin.Permission;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.payload.Limits;
import java.util.function.Consumer;

/** Applies the records of a log that has lost some, by making up what a record needs and the lost ones would have given. */
public final class Gaps {
    private Gaps() {}

    /** Applies a record, and returns false if it cannot be made to fit. */
    public static boolean applyAcross(State state, LogRecord record, Consumer<String> problems) {
        try {
            if (record.is(RecordKind.MESSAGE) || record.is(RecordKind.HELD)) {
                QueueState queue = queue(state, record, problems);
                if (record.is(RecordKind.MESSAGE)) {
                    queue.end = Limits.between("offset", record.offset(), queue.end, Long.MAX_VALUE / 64);
                } else if (record.hold().state().isGroups()
                        && Records.group(state, record.hold().group()).progress(queue) == null) {
                    Records.group(state, record.hold().group()).follow(queue);
                }
            }
            Records.applyWithoutIndex(state, record);
            return true;
        } catch (RuntimeException e) {
            return false;
        }
    }

    private static QueueState queue(State state, LogRecord record, Consumer<String> problems) {
        Topic topic = state.topic(record.topicId());
        int queues = record.queue() + 1;
        if (topic == null) {
            topic = state.putTopic(
                    record.topicId(), "salvaged-" + record.topicId(), queues, queues, Permission.READ_WRITE);
            problems.accept("The name of a topic was lost, so its messages are in " + topic.name + ".");
        } else if (topic.queueCount() < queues) {
            state.putTopic(topic.id, topic.name, queues, queues, topic.permission);
        }
        return topic.queue(record.queue());
    }
}
