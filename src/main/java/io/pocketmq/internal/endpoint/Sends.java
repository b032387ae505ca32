package io.pocketmq.internal.endpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.engine.EngineParts;
import io.pocketmq.internal.group.RetryTopics;
import io.pocketmq.internal.remoting.AnswerCode;
import io.pocketmq.internal.remoting.ClientMessage;
import io.pocketmq.internal.remoting.Frame;
import io.pocketmq.internal.remoting.MessageRecords;
import io.pocketmq.internal.remoting.PropertyText;
import io.pocketmq.internal.remoting.Refusal;
import io.pocketmq.internal.remoting.SendRequest;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.HeldLookup;
import io.pocketmq.internal.store.Store;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.SendResult;
import io.pocketmq.producer.Producer;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;

/** Serves sends of single messages and of batches, with their delays, and recalls. Thread-safe. */
final class Sends {
    private static final String LEVEL = "DELAY";
    private static final String HANDLE_VERSION = "v1";

    private final Store store;
    private final Producer producer;
    private final EndpointSettings settings;
    private final Routes routes;
    private final SendBacks sendBacks;
    private final HalfMessages halves;

    Sends(EngineParts engine, EndpointSettings settings, Routes routes, SendBacks sendBacks, HalfMessages halves) {
        this.store = engine.store();
        this.producer = engine.producer();
        this.settings = settings;
        this.routes = routes;
        this.sendBacks = sendBacks;
        this.halves = halves;
    }

    Frame send(Request request) {
        SendRequest send = new SendRequest(request.frame());
        String name = send.topic();
        request.caller().checkSend(name);
        List<ClientMessage> messages = send.messages(store.limits().largestBody());
        ClientMessage first = messages.get(0);
        if (name.startsWith(RetryTopics.RETRY) && !send.isBatch()) {
            SendResult result = sendBacks.resend(
                    Checks.name("group", name.substring(RetryTopics.RETRY.length())),
                    first,
                    send,
                    timed(first, name).build());
            return answer(List.of(result.id()), 0, offsetOf(result));
        }
        messages.forEach(message -> Checks.bytes(
                "key, tag and properties", message.propertyBytes().length, ClientMessage.NEW_PROPERTY_BYTES));
        int queue = queueFor(send);
        Optional.ofNullable(first.properties().get(Replies.REPLY_TO)).ifPresent(request.session()::expectReplies);
        if (!send.isBatch() && Boolean.parseBoolean(first.properties().get("TRAN_MSG"))) {
            return answer(List.of(halves.prepare(request, send, first, queue)), queue, 0);
        }
        List<Message> built =
                messages.stream().map(message -> timed(message, name).build()).toList();
        List<SendResult> results = built.size() == 1
                ? List.of(producer.send(built.get(0), (message, count) -> queue))
                : producer.sendAll(built, (message, count) -> queue);
        SendResult result = results.get(0);
        Frame answer = answer(results.stream().map(SendResult::id).toList(), queue, offsetOf(result));
        return result.isScheduled() && !send.isBatch() && level(first) <= 0
                ? answer.with("recallHandle", handle(built.get(0), first, result.id()))
                : answer;
    }

    private int queueFor(SendRequest send) {
        Topic topic = routes.ensure(send.topic());
        int count = topic.writeQueues();
        if (send.queue() >= topic.queueCount()) {
            // Unlike a bad message, this makes the client try another queue.
            throw new Refusal(
                    AnswerCode.ERROR,
                    "Topic " + send.topic() + " has " + count + " queues to write to, so no queue " + send.queue());
        }
        // A producer learns that a topic has shrunk only with its next route, up to 30 seconds later.
        return send.queue() >= 0
                ? send.queue() % count
                : ThreadLocalRandom.current().nextInt(count);
    }

    private static long offsetOf(SendResult result) {
        return result.isScheduled() ? 0 : result.offset();
    }

    private Frame answer(List<MessageId> ids, int queue, long offset) {
        StringJoiner offsetIds = new StringJoiner(",");
        ids.forEach(id -> offsetIds.add(MessageRecords.offsetId(routes.port(), ApiAccess.position(id))));
        return Frame.success("msgId", offsetIds, "queueId", queue, "queueOffset", offset);
    }

    private static long level(ClientMessage message) {
        return message.number(LEVEL).orElse(0);
    }

    /** Starts the stored message, with the first of RocketMQ's four kinds of delay that it has. */
    private Message.Builder timed(ClientMessage message, String topic) {
        Message.Builder builder = message.toBuilder(topic);
        OptionalLong seconds = message.number("TIMER_DELAY_SEC");
        OptionalLong millis = message.number("TIMER_DELAY_MS");
        OptionalLong at = message.number("TIMER_DELIVER_MS");
        if (level(message) > 0) {
            builder.delay(settings.delayOf(level(message)));
        } else if (seconds.isPresent()) {
            builder.delay(Duration.ofSeconds(Math.max(0, seconds.getAsLong())));
        } else if (millis.isPresent()) {
            builder.delay(Duration.ofMillis(Math.max(0, millis.getAsLong())));
        } else if (at.isPresent()) {
            builder.deliverAt(Instant.ofEpochMilli(at.getAsLong()));
        }
        return builder;
    }

    /** The client reads the first five words, and passes the sixth along. */
    private String handle(Message scheduled, ClientMessage sent, MessageId id) {
        Instant at = scheduled.deliverAt();
        Instant due = at != null
                ? at
                : store.runner().now().plus(Objects.requireNonNullElse(scheduled.delay(), Duration.ZERO));
        String uniqueId = sent.properties()
                .getOrDefault(PropertyText.UNIQUE_ID, id.toString())
                .replace(' ', '_');
        String words = String.join(
                " ",
                HANDLE_VERSION,
                scheduled.topic(),
                Routes.BROKER,
                "" + due.toEpochMilli(),
                uniqueId,
                id.toString());
        return Base64.getUrlEncoder().encodeToString(words.getBytes(UTF_8));
    }

    /** As on a real broker, recalling twice is no error, but recalling after the due time is. */
    Frame recall(Request request) {
        String topic = request.frame().text("topic");
        request.caller().checkSend(topic);
        String[] words;
        long dueMillis;
        MessageId id;
        try {
            words = new String(Base64.getUrlDecoder().decode(request.frame().text("recallHandle")), UTF_8)
                    .split(" ", -1);
            Checks.between("number of words", words.length, 6, 6);
            dueMillis = Long.parseLong(words[3]);
            id = MessageId.parse(words[5]);
        } catch (IllegalArgumentException e) {
            throw new Refusal(AnswerCode.ILLEGAL_OPERATION, "The recall handle is not one that this endpoint gave");
        }
        HeldLookup.Held held = new HeldLookup(store).read(ApiAccess.position(id));
        if (!words[1].equals(topic)
                || ApiAccess.store(id) != store.id()
                || (held != null && !held.message().topic().equals(topic))) {
            throw new Refusal(
                    AnswerCode.ILLEGAL_OPERATION,
                    "The recall handle is not for topic " + Checks.quote(topic) + " of this store");
        } else if (!producer.cancel(id) && dueMillis <= store.runner().millis()) {
            throw new Refusal(
                    AnswerCode.ILLEGAL_OPERATION, "The message is past its due time, so it cannot be recalled");
        }
        return Frame.success("msgId", words[4]);
    }
}
