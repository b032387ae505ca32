package io.pocketmq.rocketmq;

import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.forward.Terms;
import io.pocketmq.internal.remoting.ClientMessage;
import io.pocketmq.internal.remoting.Envelope;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageContent;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.StoredMessage;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.regex.Pattern;
import org.apache.rocketmq.common.MixAll;
import org.apache.rocketmq.common.compression.CompressorFactory;
import org.apache.rocketmq.common.message.MessageAccessor;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageDecoder;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.sysflag.MessageSysFlag;

/**
 * Turns our messages into RocketMQ's and back. The key is {@code KEYS}, the tag is {@code TAGS} and the id is the unique
 * key, so RocketMQ's own clients read what we write, and we read theirs.
 */
final class RocketMessages {
    static final int BODY_BYTES = 4 << 20;

    /** A broker's timer has room for 4 MiB and 100 bytes in all, so this leaves room for the properties and header. */
    static final int TIMER_BODY_BYTES = BODY_BYTES - (32 << 10);

    /** RocketMQ's limit is 32,767. The rest is room for what a timer, a transaction and a dead letter add. */
    private static final int PROPERTY_BYTES = 28 << 10;

    private static final int CAUSE_CHARACTERS = 400;

    /** Starts RocketMQ's hidden properties, and ours. */
    private static final String HIDDEN = "__";

    /** Marks a body of one zero byte as empty, since RocketMQ refuses an empty one. */
    private static final String EMPTY = "__POCKETMQ_EMPTY";

    /** On a retry: the attempts so far, and the first copy's queue, offset and time, separated by spaces. */
    private static final String HISTORY = "__POCKETMQ_HISTORY";

    private static final String DEAD_LETTER_CAUSE = "deadLetterCause";
    private static final String DEAD_LETTER_TOPIC = "deadLetterTopic";
    private static final Pattern HISTORY_FORMAT = Pattern.compile("\\d{1,10}( \\d{1,18}){3}");
    private static final Pattern OUR_ID = Pattern.compile("\\p{XDigit}{32}");

    /** Names that the broker sets or acts on, though its client does not list them as reserved. */
    private static final Set<String> UNLISTED = Set.of(
            MessageConst.PROPERTY_TRANSACTION_CHECK_TIMES,
            MessageConst.PROPERTY_CHECK_IMMUNITY_TIME_IN_SECONDS,
            MessageConst.PROPERTY_INNER_NUM,
            MessageConst.PROPERTY_INNER_BASE,
            MessageConst.PROPERTY_INNER_MULTI_DISPATCH);

    private RocketMessages() {}

    /** Encodes a message, or throws {@link IllegalArgumentException} if RocketMQ would refuse it or change it. */
    static MessageExt encode(String topic, MessageId id, MessageContent content) {
        Checks.bytes("body for RocketMQ", content.bodyLength(), BODY_BYTES);
        MessageExt wire = new MessageExt();
        wire.setTopic(RocketNames.topic(topic));
        wire.setWaitStoreMsgOK(true);
        wire.setBody(content.bodyLength() == 0 ? new byte[1] : content.body());
        put(wire, MessageConst.PROPERTY_UNIQ_CLIENT_MESSAGE_ID_KEYIDX, id.toString());
        if (content.bodyLength() == 0) {
            put(wire, EMPTY, "true");
        }
        String key = content.key();
        if (key != null) {
            wire.setKeys(text("key", key));
        }
        if (content.tag() != null) {
            wire.setTags(content.tag());
        }
        Map<String, String> properties = new LinkedHashMap<>(content.properties());
        Envelope envelope = content instanceof StoredMessage ? Envelope.of(content) : null;
        if (envelope != null) {
            // It came from a RocketMQ client, through the endpoint. Its delay or transaction is over.
            ClientMessage sent = ClientMessage.of(content, id, 0);
            properties.keySet().removeIf(RocketMessages::isReserved);
            for (String name : List.of(MessageConst.PROPERTY_TAGS, MessageConst.PROPERTY_KEYS)) {
                Optional.ofNullable(sent.properties().get(name)).ifPresent(value -> put(wire, name, value));
            }
            wire.setFlag(envelope.flag());
            wire.setBody(envelope.compression() == 0 ? wire.getBody() : decompress(envelope, content.body()));
        }
        properties.forEach((name, value) -> {
            if (isReserved(name)) {
                throw new IllegalArgumentException(
                        "RocketMQ keeps the property name " + Checks.quote(name) + " for itself");
            }
            put(wire, text("property name", name), text("value of property " + Checks.quote(name), value));
        });
        if (content instanceof StoredMessage forwarded) {
            Terms.of(forwarded).forEach((name, value) -> put(wire, name, text("value of property " + name, value)));
        } else if (content.deduplicationId() != null) {
            throw new IllegalArgumentException("The message has a de-duplication id, but RocketMQ stores every send:"
                    + " put the id in a property, and let the receiver drop duplicates");
        } else if (content.timeToLive() != null) {
            throw new IllegalArgumentException("The message has a time to live, but RocketMQ delivers a message at any"
                    + " age: let the receiver look at storedAt()");
        }
        Checks.bytes("key, tag and properties for RocketMQ", propertyBytes(wire), PROPERTY_BYTES);
        return wire;
    }

    private static byte[] decompress(Envelope envelope, byte[] body) {
        try {
            byte[] plain = CompressorFactory.getCompressor(MessageSysFlag.getCompressionType(envelope.compression()))
                    .decompress(body);
            Checks.bytes("body for RocketMQ", plain.length, BODY_BYTES);
            return plain;
        } catch (IOException | RuntimeException e) {
            throw new IllegalArgumentException("The compressed body cannot be sent on: " + e.getMessage(), e);
        }
    }

    /** Checks text that will travel as a property, where RocketMQ drops an empty one and splits at its separators. */
    static String text(String what, String text) {
        if (text.isEmpty()) {
            throw new IllegalArgumentException("The " + what + " is empty, and RocketMQ would drop it");
        }
        if (text.indexOf(MessageDecoder.NAME_VALUE_SEPARATOR) >= 0
                || text.indexOf(MessageDecoder.PROPERTY_SEPARATOR) >= 0) {
            throw new IllegalArgumentException("The " + what + " is " + Checks.quote(text)
                    + ", but RocketMQ uses the characters U+0001 and U+0002 as separators");
        }
        return text;
    }

    static void put(MessageExt wire, String name, String value) {
        MessageAccessor.putProperty(wire, name, value);
    }

    /** Returns what a message takes in a batch. */
    static int batchedBytes(MessageExt wire) {
        return 5 * Integer.BYTES + Short.BYTES + wire.getBody().length + propertyBytes(wire);
    }

    private static int propertyBytes(MessageExt wire) {
        return MessageDecoder.messageProperties2String(wire.getProperties()).getBytes(StandardCharsets.UTF_8).length;
    }

    private static boolean isReserved(String name) {
        return name.startsWith(HIDDEN) || MessageConst.STRING_HASH_SET.contains(name) || UNLISTED.contains(name);
    }

    /** Returns the id. One of another length, as RocketMQ's IPv6 and gRPC clients make, is hashed to ours. */
    static MessageId id(MessageExt wire) {
        String unique = Objects.requireNonNullElse(MessageClientIDSetter.getUniqID(wire), wire.getMsgId());
        if (OUR_ID.matcher(unique).matches()) {
            return MessageId.parse(unique);
        }
        UUID hash = UUID.nameUUIDFromBytes(unique.getBytes(StandardCharsets.UTF_8));
        return ApiAccess.id(hash.getMostSignificantBits(), hash.getLeastSignificantBits());
    }

    /** Decodes the content, or throws {@link IllegalArgumentException} if another client wrote what ours cannot hold. */
    static Message content(MessageExt wire) {
        Message.Builder builder =
                Message.builder(wire.getTopic()).key(wire.getKeys()).tag(wire.getTags());
        new TreeMap<>(wire.getProperties()).forEach((name, value) -> {
            if (!isReserved(name)) {
                builder.property(name, value);
            }
        });
        if (wire.getProperty(EMPTY) == null && wire.getBody() != null) {
            builder.body(wire.getBody());
        }
        return builder.build();
    }

    /** Where and when a message first entered its topic, and how often this group has failed it. */
    record History(int attempts, int queue, long offset, long storedAtMillis) {
        History after(int attempt) {
            return new History(attempt, queue, offset, storedAtMillis);
        }
    }

    static History history(MessageExt wire, int queueNumber) {
        String text = wire.getProperty(HISTORY);
        if (text == null || !HISTORY_FORMAT.matcher(text).matches()) {
            return new History(0, queueNumber, wire.getQueueOffset(), wire.getStoreTimestamp());
        }
        long[] parts =
                Arrays.stream(text.split(" ", -1)).mapToLong(Long::parseLong).toArray();
        return new History((int) parts[0], (int) parts[1], parts[2], parts[3]);
    }

    static StoredMessage decode(MessageExt wire, History history) {
        MessageId id = id(wire);
        return ApiAccess.stored(
                ApiAccess.store(id),
                ApiAccess.position(id),
                new io.pocketmq.message.MessageQueue(wire.getTopic(), history.queue()),
                history.offset(),
                history.storedAtMillis(),
                0,
                ApiAccess.payload(content(wire)));
    }

    /** Makes the copy that the broker gives back to the group after a delay. */
    static MessageExt retry(MessageExt failed, String group, History history, Duration delay) {
        MessageExt copy = copyForGroup(failed, group, history.attempts(), Integer.MAX_VALUE);
        put(
                copy,
                HISTORY,
                history.attempts() + " " + history.queue() + " " + history.offset() + " " + history.storedAtMillis());
        if (!delay.isZero()) {
            copy.setDelayTimeMs(Checks.delayMillis("retry delay", delay));
        }
        return copy;
    }

    /** Makes a copy that is over its retry limit, which the broker files in the group's dead letter topic. */
    static MessageExt deadLetter(MessageExt failed, String group, int attempts, String cause) {
        MessageExt copy = copyForGroup(failed, group, attempts, 0);
        StringBuilder brief = new StringBuilder();
        cause.codePoints()
                .limit(CAUSE_CHARACTERS)
                .forEach(c -> brief.appendCodePoint(Character.isISOControl(c) ? ' ' : c));
        put(copy, DEAD_LETTER_CAUSE, brief.toString());
        put(copy, DEAD_LETTER_TOPIC, failed.getTopic());
        return copy;
    }

    private static MessageExt copyForGroup(MessageExt failed, String group, int attempts, int maxAttempts) {
        MessageExt copy = new MessageExt();
        copy.setTopic(MixAll.getRetryTopic(group));
        copy.setWaitStoreMsgOK(true);
        copy.setFlag(failed.getFlag());
        copy.setBody(failed.getBody());
        Set<String> kept = Set.of(
                EMPTY,
                MessageConst.PROPERTY_KEYS,
                MessageConst.PROPERTY_TAGS,
                MessageConst.PROPERTY_UNIQ_CLIENT_MESSAGE_ID_KEYIDX);
        failed.getProperties().forEach((name, value) -> {
            if (kept.contains(name) || !isReserved(name)) {
                put(copy, name, value);
            }
        });
        put(copy, MessageConst.PROPERTY_RETRY_TOPIC, failed.getTopic());
        MessageAccessor.setReconsumeTime(copy, Integer.toString(attempts));
        MessageAccessor.setMaxReconsumeTimes(copy, Integer.toString(maxAttempts));
        return copy;
    }
}
