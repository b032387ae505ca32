package io.pocketmq.internal.produce;

import io.pocketmq.filter.MessageFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.store.Cursor;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.store.Appender;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.MessageVisitor;
import io.pocketmq.store.ReadResult;
import java.time.Instant;

/** The queues of an embedded store. */
public final class LocalMessageStore implements MessageStore {
    private static final long MAX_READ_BYTES = 16 << 20;

    private final Store store;
    private final Topics topics;
    private final Sender sender;
    private final Backpressure room;
    private final GuardedProducer guard;

    public LocalMessageStore(Store store, Topics topics, Sender sender, Backpressure room, GuardedProducer guard) {
        this.store = store;
        this.topics = topics;
        this.sender = sender;
        this.room = room;
        this.guard = guard;
    }

    @Override
    public SendResult append(MessageQueue queue, Message message) {
        if (!Checks.present("queue", queue)
                .topic()
                .equals(Checks.present("message", message).topic())) {
            throw new IllegalArgumentException(
                    "A message of topic " + message.topic() + " cannot be appended to " + queue);
        }
        try {
            return sender.confirm(room.send(() -> sender.write(message, (ignored, count) -> queue.id())));
        } catch (VirtualMachineError e) {
            throw guard.unknown(e);
        }
    }

    @Override
    public Appender appender(MessageQueue queue) {
        Checks.present("queue", queue);
        store.checkOpen();
        return body -> {
            try {
                return room.isOn() ? room.send(() -> sender.append(queue, body)) : sender.append(queue, body);
            } catch (VirtualMachineError e) {
                throw guard.unknown(e);
            }
        };
    }

    private QueueState readable(MessageQueue queue, long offset, int maxMessages, MessageFilter filter) {
        Checks.between("offset", offset, 0, Long.MAX_VALUE);
        Checks.between("number of messages to read", maxMessages, 1, Integer.MAX_VALUE);
        Checks.present("filter", filter);
        QueueState state = topics.require(queue);
        Topics.checkReadable(state.topic);
        return state;
    }

    @Override
    public ReadResult read(MessageQueue queue, long offset, int maxMessages, MessageFilter filter) {
        QueueState state = readable(queue, offset, maxMessages, filter);
        return store.reader().read(state, offset, state.visibleEnd(), filter, maxMessages, MAX_READ_BYTES);
    }

    @Override
    public long read(MessageQueue queue, long offset, int maxMessages, MessageFilter filter, MessageVisitor visitor) {
        Checks.present("visitor", visitor);
        QueueState state = readable(queue, offset, maxMessages, filter);
        try (Cursor cursor = store.reader().open(state, offset, state.visibleEnd(), filter)) {
            for (int left = maxMessages; left > 0 && cursor.next(left); left--) {
                visitor.visit(cursor);
            }
            return cursor.nextOffset();
        }
    }

    @Override
    public long minOffset(MessageQueue queue) {
        return topics.require(queue).min();
    }

    @Override
    public long maxOffset(MessageQueue queue) {
        return topics.require(queue).visibleEnd();
    }

    @Override
    public long offsetAt(MessageQueue queue, Instant time) {
        return store.reader().offsetAt(topics.require(queue), Checks.epochMillis(Checks.present("time", time)));
    }

    @Override
    public void flush() {
        store.checkOpen();
        store.flush();
    }
}
