package io.pocketmq.internal.produce;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.payload.Fingerprint;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.SentIds;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.DirectWriter;
import io.pocketmq.internal.store.NoRoom;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.SendResult;
import io.pocketmq.producer.QueueSelector;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes producers' messages. The single, undelayed send is the hot path, and is spelt out so that it allocates little. */
public final class Sender {
    private final Store store;
    private final Topics topics;
    private final MessageStager stager;
    private final long storeId;
    private final @Nullable DirectWriter direct;

    public Sender(Store store, Topics topics, MessageStager stager) {
        this.store = store;
        this.topics = topics;
        this.stager = stager;
        this.storeId = store.id();
        this.direct = store.direct();
    }

    /** Waits, in {@code SYNC}, until the batch that holds a position is forced. */
    void confirm(long position) {
        if (store.isSync()) {
            store.force(position + 1);
        }
    }

    SendResult confirm(SendResult result) {
        if (store.isSync()) {
            store.force(endOf(result));
        }
        return result;
    }

    List<SendResult> confirm(List<SendResult> results) {
        if (!results.isEmpty()) {
            confirm(results.get(0));
        }
        return results;
    }

    /** Returns how far the log must be forced before a result is true. A duplicate's id does not say where its first send, or a batch with it, ends. */
    long endOf(SendResult result) {
        return result.isDuplicate() ? store.logEnd() : ApiAccess.position(result.id()) + 1;
    }

    /** Writes a message to the queue that a selector chooses, asking it again if the topic changes meanwhile. */
    SendResult write(Message message, QueueSelector selector) {
        Checks.present("selector", selector);
        stager.check(message);
        while (!isTimed(message)) {
            MessageStager.Routed routed = stager.route(message, selector);
            SendResult result = write(null, message, routed.route(), routed.pinned(), routed.count());
            if (result != null) {
                return result;
            }
        }
        return writeChecked(List.of(message), selector).get(0);
    }

    SendResult write(Message message) {
        while (true) {
            Topic topic = stager.check(message);
            SendResult result = isTimed(message)
                    ? writeChecked(List.of(message), null).get(0)
                    : write(topic, message, Route.MURMUR2, 0, 0);
            if (result != null) {
                return result;
            }
        }
    }

    /** Refuses a message that cannot be sent as things stand. */
    void check(Message message) {
        stager.check(message);
    }

    private static boolean isTimed(Message message) {
        return message.delay() != null || message.deliverAt() != null;
    }

    /** Returns null if room had to be made, or if the topic has changed since the queue was chosen. */
    private @Nullable SendResult write(@Nullable Topic known, Message message, int route, int pinned, int count) {
        Topic topic = known != null ? known : topics.ensure(message.topic(), WriteKind.SEND);
        Payload payload = ApiAccess.payload(message);
        SendResult written = direct == null || payload.hasTerms()
                ? null
                : direct.write(topic, payload, Route.router(route, pinned, count));
        return written != null ? written : stage(topic, payload, route, pinned, count);
    }

    private @Nullable SendResult stage(Topic topic, Payload payload, int route, int pinned, int count) {
        NoRoom full;
        Batch batch = store.begin(WriteKind.SEND);
        try {
            if (!Route.holds(topic, route, count)) {
                return null;
            }
            Fingerprint id = payload.fingerprint();
            SentIds.Entry first = id == null ? null : stager.ids().find(topic, id);
            if (first != null) {
                topic.countDuplicate();
                return ApiAccess.result(storeId, first.origin(), first.queueIn(topic), first.offset(), true);
            }
            QueueState queue = Route.choose(topic, route, pinned, payload);
            long offset = store.stage(queue, 0, 0, payload);
            if (id != null) {
                stager.ids().remember(batch, topic, id, 0, 0, queue.id, offset);
                stager.ids().checkRoom(batch, 1);
            }
            return ApiAccess.result(storeId, store.commit(), queue.name, offset);
        } catch (NoRoom e) {
            full = e;
        } finally {
            store.end();
        }
        store.makeRoom(full);
        return null;
    }

    /** Writes messages in one batch. Without a selector, their keys choose their queues. */
    List<SendResult> writeAll(List<Message> given, @Nullable QueueSelector selector) {
        Object[] copy = Checks.present("list of messages", given).toArray();
        SendResult[] written = selector == null && direct != null && copy.length > 0 ? writePlain(direct, copy) : null;
        if (written != null) {
            return Collections.unmodifiableList(Arrays.asList(written));
        }
        List<Message> messages = stager.checkAll(Arrays.asList(Arrays.copyOf(copy, copy.length, Message[].class)));
        return messages.isEmpty() ? List.of() : writeChecked(messages, selector);
    }

    /** Writes messages that are all of one topic and have no delay or terms. Returns null if they are not, or are declined. */
    private SendResult @Nullable [] writePlain(DirectWriter writer, Object[] messages) {
        Topic topic = stager.check((Message) messages[0]);
        if (topic == null) {
            return null;
        }
        Payload[] payloads = new Payload[messages.length];
        long bytes = 0;
        for (int i = 0; i < messages.length; i++) {
            if (!(messages[i] instanceof Message message)
                    || isTimed(message)
                    || !message.topic().equals(topic.name)) {
                return null;
            }
            Payload payload = ApiAccess.payload(message);
            if (payload.hasTerms()) {
                return null;
            }
            stager.checkBody(payload.bodyLength());
            payloads[i] = payload;
            bytes += payload.length();
        }
        stager.checkBatch(payloads.length, bytes - (long) payloads.length * Payload.HEADER_BYTES);
        return writer.writeAll(topic, payloads, (int) bytes, Route.router(Route.MURMUR2, 0, 0));
    }

    private List<SendResult> writeChecked(List<Message> messages, @Nullable QueueSelector selector) {
        return writeChecked(WriteKind.SEND, messages, selector);
    }

    private List<SendResult> writeChecked(WriteKind kind, List<Message> messages, @Nullable QueueSelector selector) {
        Instant now = stager.now();
        return stager.write(kind, messages, selector, (batch, routed) -> {
            StagedSends sends = stager.begin(batch, now);
            routed.forEach(one -> sends.add(one.message(), one.route(), one.pinned(), 0));
            return sends.write();
        });
    }

    /** Writes the retry or the dead letter of a RocketMQ client to its topic's first queue, in the room that is kept for draining. */
    public SendResult setAside(Message copy) {
        stager.check(copy);
        return confirm(writeChecked(WriteKind.HOLD, List.of(copy), (message, count) -> 0)
                .get(0));
    }

    /** Appends a bare body, allocating nothing. */
    long append(MessageQueue target, ByteBuffer body) {
        int length = Checks.present("body", body).remaining();
        stager.checkBody(length);
        while (true) {
            store.checkOpen();
            Topic known = topics.checkSend(target.topic());
            int count = known == null ? Topics.DEFAULT_QUEUES : known.writeQueues();
            Topics.checkQueue(target.topic(), target.id(), count);
            Topic topic = known != null ? known : topics.ensure(target.topic(), WriteKind.SEND);
            NoRoom full = null;
            long position = 0;
            long offset = 0;
            Batch batch = store.begin(WriteKind.SEND);
            try {
                if (!Route.holds(topic, Route.PINNED, count)) {
                    continue;
                }
                offset = store.stage(topic.queue(target.id()));
                int at = batch.message(topic.id, target.id(), 0, offset, 0, Payload.HEADER_BYTES + length);
                Payload.encodeBare(body, batch.bytes(), at);
                position = store.commit();
            } catch (NoRoom e) {
                full = e;
            } finally {
                store.end();
            }
            if (full == null) {
                confirm(position);
                return offset;
            }
            store.makeRoom(full);
        }
    }
}
