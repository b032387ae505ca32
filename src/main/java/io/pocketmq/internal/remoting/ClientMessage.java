package io.pocketmq.internal.remoting;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageContent;
import io.pocketmq.message.MessageId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A message as RocketMQ's clients see it, and the way to and from a PocketMQ message. Its owner may change its properties. */
public final class ClientMessage {
    /** RocketMQ's limit on the properties as they are spelt. */
    static final int MAX_PROPERTY_BYTES = Short.MAX_VALUE;

    /** The limit for a new message. The rest is room for what a retry adds. */
    public static final int NEW_PROPERTY_BYTES = 32_000;

    private static final LazyLogger LOG = new LazyLogger(ClientMessage.class);
    private static final Complaints COMPLAINTS = new Complaints(LOG);
    private static final String ODD_TAG = Envelope.PROPERTY + "_tags";
    private static final String LONG_KEYS = Envelope.PROPERTY + "_keys";

    private static final int COMPRESSED = 1;
    private static final int COMPRESSION_KIND = 0x700;
    private static final int ZLIB = 0x300;

    private final Envelope envelope;
    private final Map<String, String> properties;
    private final byte[] body;

    private ClientMessage(Envelope envelope, Map<String, String> properties, byte[] body) {
        this.envelope = envelope;
        this.properties = properties;
        this.body = body;
    }

    /**
     * Takes what a client has sent. A zlib body is inflated, so that PocketMQ's own consumers can read it. The JDK has neither LZ4 nor
     * zstd, so those stay as they came.
     */
    public static ClientMessage arriving(SendRequest send, int flag, String propertyText, byte[] body) {
        int compression = compression(send.systemFlags());
        Envelope envelope = new Envelope(
                flag,
                send.bornMillis(),
                send.retries(),
                compression,
                compression == 0 ? 0 : Envelope.checksum(body),
                Math.max(0, send.queue()));
        Map<String, String> properties = PropertyText.parse(propertyText);
        properties.remove("WAIT");
        properties.keySet().removeIf(name -> name.startsWith(Envelope.PROPERTY));
        return new ClientMessage(envelope, properties, body);
    }

    /** Returns the system flags that a stored body keeps. */
    static int compression(int systemFlags) {
        return (systemFlags & COMPRESSED) == 0 || isZlib(systemFlags)
                ? 0
                : systemFlags & (COMPRESSED | COMPRESSION_KIND);
    }

    /** Clients before 4.9.4 name no kind, and mean zlib. */
    static boolean isZlib(int systemFlags) {
        int kind = systemFlags & COMPRESSION_KIND;
        return (systemFlags & COMPRESSED) != 0 && (kind == 0 || kind == ZLIB);
    }

    /** Shows a PocketMQ message to clients. */
    public static ClientMessage of(MessageContent message, MessageId id, long storedAtMillis) {
        Envelope sent = Envelope.of(message);
        Map<String, String> properties = new LinkedHashMap<>(message.properties());
        properties.keySet().removeIf(name -> name.startsWith(Envelope.PROPERTY));
        String tag = message.tag() != null ? message.tag() : message.property(ODD_TAG);
        String keys = keys(message);
        if (tag != null) {
            properties.put(PropertyText.TAGS, tag);
        }
        if (keys != null) {
            properties.put(PropertyText.KEYS, keys);
        }
        properties.putIfAbsent(PropertyText.UNIQUE_ID, id.toString());
        ClientMessage shown = new ClientMessage(
                sent != null ? sent : new Envelope(0, storedAtMillis, 0, 0, 0, 0), properties, message.body());
        shown.fit(sent == null ? NEW_PROPERTY_BYTES : MAX_PROPERTY_BYTES - 128, message.topic());
        return shown;
    }

    /** Returns a message's keys, with spaces between them. */
    public static @Nullable String keys(MessageContent message) {
        return message.key() != null ? message.key() : message.property(LONG_KEYS);
    }

    /** PocketMQ allows slightly more properties than a client can be given. The largest are left out, rather than stop the queue. */
    private void fit(int limit, String topic) {
        int excess = propertyBytes().length - limit;
        if (excess <= 0) {
            return;
        }
        List<Map.Entry<String, Integer>> sizes = new ArrayList<>();
        properties.forEach((name, value) -> sizes.add(Map.entry(name, (name + value).getBytes(UTF_8).length + 2)));
        sizes.sort(Map.Entry.<String, Integer>comparingByValue().reversed());
        for (int i = 0; excess > 0 && i < sizes.size(); i++) {
            String name = sizes.get(i).getKey();
            if (!Set.of(PropertyText.TAGS, PropertyText.KEYS).contains(name)
                    || sizes.get(i).getValue() > limit / 2) {
                properties.remove(name);
                excess -= sizes.get(i).getValue();
            }
        }
        COMPLAINTS.warn(
                "RocketMQ's clients get messages of topic " + topic + " without their largest properties, such as "
                        + Checks.quote(sizes.get(0).getKey()) + ", because all together take over " + limit + " bytes");
    }

    public Envelope envelope() {
        return envelope;
    }

    public Map<String, String> properties() {
        return properties;
    }

    /** Returns a property that must be a whole number, if it is set. */
    public OptionalLong number(String name) {
        String value = properties.get(name);
        try {
            return value == null ? OptionalLong.empty() : OptionalLong.of(Long.parseLong(value));
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(
                    "The property " + name + " is " + Checks.quote(String.valueOf(value))
                            + ", which is not a whole number",
                    e);
        }
    }

    public byte[] propertyBytes() {
        return PropertyText.format(properties).getBytes(UTF_8);
    }

    public byte[] body() {
        return body;
    }

    public ClientMessage withRetries(int count) {
        return new ClientMessage(envelope.withRetries(count), properties, body);
    }

    /** Starts the PocketMQ message. A tag or keys that PocketMQ does not allow go into hidden properties. */
    public Message.Builder toBuilder(String topic) {
        Message.Builder builder = Message.builder(topic).body(body);
        properties.forEach((name, value) -> {
            if (name.equals(PropertyText.TAGS)) {
                setTag(builder, value);
            } else if (!name.equals(PropertyText.KEYS)) {
                builder.property(name, value);
            } else if (value.getBytes(UTF_8).length > Checks.KEY_BYTES) {
                builder.property(LONG_KEYS, value);
            } else {
                builder.key(value);
            }
        });
        return builder.property(Envelope.PROPERTY, envelope.text());
    }

    private static void setTag(Message.Builder builder, String tag) {
        try {
            Checks.bytes("tag", tag.getBytes(UTF_8).length, Checks.TAG_BYTES);
            builder.tag(tag);
        } catch (IllegalArgumentException e) {
            builder.property(ODD_TAG, tag);
        }
    }
}
