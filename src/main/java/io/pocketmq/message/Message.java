package io.pocketmq.message;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.payload.Payload;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A message to send. It is immutable and already encoded, so it can be sent many times, from any thread. */
public final class Message implements MessageContent {
    private static final long[] LEVEL_SECONDS = {
        1, 5, 10, 30, 60, 120, 180, 240, 300, 360, 420, 480, 540, 600, 1200, 1800, 3600, 7200
    };
    private static final byte[] EMPTY = {};

    private final String topic;
    private final Payload payload;
    private final @Nullable Duration delay;
    private final @Nullable Instant deliverAt;

    private Message(String topic, Payload payload, @Nullable Duration delay, @Nullable Instant deliverAt) {
        this.topic = topic;
        this.payload = payload;
        this.delay = delay;
        this.deliverAt = deliverAt;
    }

    /**
     * Starts a message with an empty body.
     *
     * @throws IllegalArgumentException unless the topic is 1 to 127 of {@code A-Z a-z 0-9 _ - . % |}
     */
    public static Builder builder(String topic) {
        return new Builder(Checks.name("topic", topic));
    }

    /** Starts a message that is a copy of this one, with its delay, time to live and de-duplication id. */
    public Builder toBuilder() {
        Builder builder = new Builder(topic).content(this);
        builder.deduplicationId = payload.deduplicationId();
        builder.timeToLiveMillis = payload.timeToLiveMillis();
        builder.delay = delay;
        builder.deliverAt = deliverAt;
        return builder;
    }

    /** Returns how long after the send, or after its transaction commits, the message is due; null if it is not set. */
    public @Nullable Duration delay() {
        return delay;
    }

    /** Returns the instant at which the message is due; null if it is not set. */
    public @Nullable Instant deliverAt() {
        return deliverAt;
    }

    @Override
    public String topic() {
        return topic;
    }

    @Override
    public @Nullable String key() {
        return payload.key();
    }

    @Override
    public @Nullable String tag() {
        return payload.tag();
    }

    @Override
    public Map<String, String> properties() {
        return payload.properties();
    }

    @Override
    public @Nullable String deduplicationId() {
        return payload.deduplicationId();
    }

    @Override
    public @Nullable Duration timeToLive() {
        return payload.timeToLive();
    }

    @Override
    public byte[] body() {
        return payload.body();
    }

    @Override
    public int bodyLength() {
        return payload.bodyLength();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Message m
                && topic.equals(m.topic)
                && payload.equals(m.payload)
                && Objects.equals(delay, m.delay)
                && Objects.equals(deliverAt, m.deliverAt);
    }

    @Override
    public int hashCode() {
        return 31 * topic.hashCode() + payload.hashCode();
    }

    @Override
    public String toString() {
        return "Message[" + topic + ", " + payload + "]";
    }

    /**
     * Collects the parts of a message. Not thread-safe. A value over its limit, or text that is not valid Unicode, is
     * refused with an {@link IllegalArgumentException}, at the latest by {@link #build()}.
     */
    public static final class Builder {
        private final String topic;
        private @Nullable String key;
        private @Nullable String tag;
        private @Nullable Map<String, String> properties;
        private byte[] body = EMPTY;
        private @Nullable String deduplicationId;
        private long timeToLiveMillis;
        private @Nullable Duration delay;
        private @Nullable Instant deliverAt;

        private Builder(String topic) {
            this.topic = topic;
        }

        /** Sets the key, of at most 1,024 UTF-8 bytes. Messages with one key keep their order. Null means none. */
        public Builder key(@Nullable String key) {
            this.key = key;
            return this;
        }

        /**
         * Sets the tag: at most 255 UTF-8 bytes, with no {@code |}, control character or space at an edge, and not
         * {@code *}. Null or empty means none.
         */
        public Builder tag(@Nullable String tag) {
            this.tag = tag == null || tag.isEmpty() ? null : Checks.tag(tag);
            return this;
        }

        /**
         * Sets a property. All names and values together take at most 32 KiB of UTF-8. A name is not blank, and is not
         * {@code TAGS} or {@code KEYS}, which filters use for the tag and the key.
         */
        public Builder property(String name, String value) {
            if (properties == null) {
                properties = new LinkedHashMap<>();
            }
            properties.put(Checks.propertyName(name), Checks.present("property value", value));
            return this;
        }

        /** Sets the body to the UTF-8 bytes of a text. */
        public Builder body(String text) {
            return body(Checks.utf8("body", Checks.present("body", text)));
        }

        /** Sets the body. The bytes are copied by {@link #build()}. */
        public Builder body(byte[] bytes) {
            this.body = Checks.present("body", bytes);
            return this;
        }

        /** Sets the body to a copy of the buffer's remaining bytes. The buffer's position does not change. */
        public Builder body(ByteBuffer buffer) {
            byte[] bytes = new byte[Checks.present("body", buffer).remaining()];
            buffer.get(buffer.position(), bytes);
            return body(bytes);
        }

        /**
         * Takes the key, tag, properties and body of another message, in place of any that were set. The topic, the
         * delay, the time to live and the de-duplication id stay as they are.
         */
        public Builder content(MessageContent source) {
            key = Checks.present("source", source).key();
            tag = source.tag();
            properties = new LinkedHashMap<>(source.properties());
            return body(source.body());
        }

        /**
         * Sets an id of 1 to 1,024 UTF-8 bytes, so that the message can safely be sent again. Within the store's
         * de-duplication window, a later send of that id to the same topic stores nothing, whatever its content, and gets the
         * first one's {@link SendResult}. That holds across restarts and crashes. Null means none.
         */
        public Builder deduplicationId(@Nullable String id) {
            this.deduplicationId = id;
            return this;
        }

        /**
         * Sets for how long after it enters its queue the message may be delivered, up to 10 years and rounded up to a
         * millisecond. After that no group is given it, even if it is retrying or parked. Null means for ever.
         *
         * @throws IllegalArgumentException unless the time is positive
         */
        public Builder timeToLive(@Nullable Duration time) {
            this.timeToLiveMillis = time == null ? 0 : Checks.positiveMillis("time to live", time);
            return this;
        }

        /**
         * Holds the message back for up to 10 years, rounded up to a millisecond. Zero means no delay. It replaces an
         * earlier delay or delivery time.
         */
        public Builder delay(Duration delay) {
            this.delay = Checks.delayMillis("delay", delay) == 0 ? null : delay;
            this.deliverAt = null;
            return this;
        }

        /**
         * Holds the message back until an instant at most 10 years after the send. A past one delivers it at once. It
         * replaces an earlier delay or delivery time.
         */
        public Builder deliverAt(Instant instant) {
            this.deliverAt = Checks.present("delivery time", instant);
            this.delay = null;
            return this;
        }

        /**
         * Delays by one of RocketMQ's 18 levels: 1s 5s 10s 30s, 1m to 10m by minutes, 20m 30m 1h 2h. As there, 0 or less
         * means no delay, and more than 18 means 18.
         */
        public Builder delayLevel(int level) {
            return delay(Duration.ofSeconds(level <= 0 ? 0 : LEVEL_SECONDS[Math.min(level, LEVEL_SECONDS.length) - 1]));
        }

        /** Checks the limits and encodes the message. The builder can be used again. */
        public Message build() {
            return new Message(
                    topic,
                    Payload.encode(
                            key,
                            tag,
                            properties == null ? Map.of() : properties,
                            body,
                            deduplicationId,
                            timeToLiveMillis),
                    delay,
                    deliverAt);
        }
    }
}
