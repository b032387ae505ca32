package io.pocketmq.internal.endpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.admin.Operator;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.engine.EngineParts;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.ClientMessage;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.MessageRecords;
import io.pocketmq.internal.remoting.PropertyText;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Cursor;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.MessageContent;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;

/** Serves the requests that find messages and offsets. Thread-safe. */
final class Searches {
    /** How many of a topic's newest messages a search reads, for what the store's index of whole keys cannot find. */
    static final int MAX_SCANNED = 1_000_000;

    private static final int MAX_FOUND = 1024;
    private static final Pattern STORE_ID = Pattern.compile("\\p{XDigit}{32}");

    private final Store store;
    private final Operator admin;
    private final Routes routes;

    Searches(EngineParts engine, Routes routes) {
        this.store = engine.store();
        this.admin = engine.admin();
        this.routes = routes;
    }

    private Frame offset(Request request, ToLongFunction<QueueState> offset) {
        request.caller().checkSendOrRead(request.frame().text("topic"));
        QueueState queue = routes.findQueue(request.frame());
        return Frame.success("offset", queue == null ? 0 : offset.applyAsLong(queue));
    }

    Frame minOffset(Request request) {
        return offset(request, QueueState::min);
    }

    Frame maxOffset(Request request) {
        return offset(request, QueueState::visibleEnd);
    }

    /** Finds the first message at or after a time, or if the client asks for the upper bound, the last at or before it. */
    Frame offsetAtTime(Request request) {
        long time = Math.min(request.frame().number("timestamp"), Long.MAX_VALUE - 1);
        boolean upper = request.frame().text("boundaryType", "").equalsIgnoreCase("upper");
        return offset(
                request,
                queue -> upper
                        ? Math.max(queue.min(), store.reader().offsetAt(queue, time + 1) - 1)
                        : store.reader().offsetAt(queue, time));
    }

    Frame earliestTime(Request request) {
        request.caller().checkSendOrRead(request.frame().text("topic"));
        QueueState queue = routes.findQueue(request.frame());
        return Frame.success("timestamp", queue == null ? -1 : timeOf(queue, queue.min(), -1));
    }

    /** Returns when the message at an offset was stored. */
    long timeOf(QueueState queue, long offset, long absent) {
        return offset < 0
                ? absent
                : admin.findByOffset(queue.name, offset)
                        .map(ApiAccess::storedAtMillis)
                        .orElse(absent);
    }

    /** Returns the message at the log position that a request names, as the body of an answer. */
    byte[] recordAt(Request request, long position) {
        StoredMessage message = admin.findByPosition(position)
                .orElseThrow(() ->
                        new Refusal(AnswerCode.NOT_FOUND, "No message is at position " + position + " of the log"));
        request.caller().checkRead(message.topic());
        return records(List.of(message));
    }

    Frame byPosition(Request request) {
        return Frame.success().withBody(recordAt(request, request.frame().number("offset")));
    }

    /** Finds the newest messages that have a key among theirs, or a unique id. */
    Frame byKey(Request request) {
        Frame frame = request.frame();
        request.caller().checkRead(frame.text("topic"));
        Topic topic = routes.require(frame.text("topic"));
        String key = frame.text("key");
        int max = Math.max(1, Math.min(frame.integer("maxNum", MAX_FOUND), MAX_FOUND));
        long from = frame.number("beginTimestamp", 0);
        long to = Math.min(frame.number("endTimestamp", Long.MAX_VALUE), Long.MAX_VALUE - 1);
        Found found = new Found(max);
        if (STORE_ID.matcher(key).matches()) {
            // The unique id of a message that PocketMQ's own producer sent. A 4.x client makes up a time for it.
            admin.findById(MessageId.parse(key))
                    .filter(message -> message.topic().equals(topic.name))
                    .ifPresent(found::add);
        }
        boolean unique = frame.isTrue("_UNIQUE_KEY_QUERY");
        boolean complete = scan(
                topic,
                from,
                to,
                message -> key.equals(message.property(PropertyText.UNIQUE_ID)) || (!unique && hasKey(message, key)),
                found);
        if (!complete && !unique && !found.isFull() && key.getBytes(UTF_8).length <= Checks.KEY_BYTES) {
            admin.findByKey(topic.name, key, Instant.ofEpochMilli(from), Instant.ofEpochMilli(to), Math.min(max, 64))
                    .forEach(found::add);
        }
        if (found.newestFirst().isEmpty()) {
            throw new Refusal(
                    AnswerCode.NOT_FOUND, "No message of topic " + topic.name + " has the key " + Checks.quote(key));
        }
        return Frame.success(
                        "indexLastUpdateTimestamp", store.runner().millis(), "indexLastUpdatePhyoffset", store.logEnd())
                .withBody(records(found.newestFirst()));
    }

    private static boolean hasKey(MessageContent message, String key) {
        String keys = ClientMessage.keys(message);
        return keys != null && keys.contains(key) && (" " + keys + " ").contains(" " + key + " ");
    }

    /** Returns whether it has read every message between the two times. */
    private boolean scan(Topic topic, long fromMillis, long toMillis, Predicate<MessageContent> wanted, Found found) {
        boolean complete = true;
        int count = topic.queueCount();
        for (int id = 0; id < count; id++) {
            QueueState queue = topic.queue(id);
            long first = store.reader().offsetAt(queue, fromMillis);
            long end = store.reader().offsetAt(queue, toMillis + 1);
            complete &= end - first <= MAX_SCANNED / count;
            try (Cursor cursor =
                    store.reader().open(queue, Math.max(first, end - MAX_SCANNED / count), end, TagFilter.all())) {
                while (cursor.next(Integer.MAX_VALUE)) {
                    if (wanted.test(cursor)) {
                        found.add(cursor.copy());
                    }
                }
            }
        }
        return complete;
    }

    private byte[] records(Collection<StoredMessage> messages) {
        MessageRecords records = new MessageRecords(routes.port());
        for (StoredMessage message : messages) {
            if (!Routes.add(records, message) && records.isEmpty()) {
                throw new Refusal(
                        AnswerCode.ERROR,
                        "The message has " + message.bodyLength() + " bytes, and a RocketMQ client takes under 16 MiB");
            }
        }
        return records.bytes();
    }

    /** The newest of the messages that a search has found, as many as fit in its answer. */
    private static final class Found {
        private final TreeMap<Long, StoredMessage> byPosition = new TreeMap<>();
        private final int max;
        private long bytes;

        Found(int max) {
            this.max = max;
        }

        void add(StoredMessage message) {
            bytes += byPosition.put(ApiAccess.position(message), message) == null ? message.bodyLength() : 0;
            while (byPosition.size() > max || (byPosition.size() > 1 && bytes > MessageRecords.MAX_BYTES)) {
                bytes -= byPosition.pollFirstEntry().getValue().bodyLength();
            }
        }

        boolean isFull() {
            return byPosition.size() == max;
        }

        Collection<StoredMessage> newestFirst() {
            return byPosition.descendingMap().values();
        }
    }
}
