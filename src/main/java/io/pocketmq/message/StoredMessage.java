package io.pocketmq.message;

import io.pocketmq.internal.payload.Payload;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A message that is in a queue. It is an immutable copy, and stays usable after the store is closed. */
public final class StoredMessage implements MessageContent {
    private final long store;
    private final long origin;

    /** Where in the log it entered its queue, as far as that is known. */
    @SuppressWarnings("unused") // The engine reads it through a handle.
    private final long position;

    private final MessageQueue queue;
    private final long offset;
    private final long storedAtMillis;
    private final int hops;
    private final Payload payload;

    StoredMessage(
            long store,
            long origin,
            long position,
            MessageQueue queue,
            long offset,
            long storedAtMillis,
            int hops,
            Payload payload) {
        this.store = store;
        this.origin = origin;
        this.position = position;
        this.queue = queue;
        this.offset = offset;
        this.storedAtMillis = storedAtMillis;
        this.hops = hops;
        this.payload = payload;
    }

    /** Returns the id that the sender was given. */
    public MessageId id() {
        return new MessageId(store, origin);
    }

    /** Returns the queue that the message entered. */
    public MessageQueue queue() {
        return queue;
    }

    /** Returns the message's offset in its queue. */
    public long offset() {
        return offset;
    }

    /** Returns when the message entered its queue, to the millisecond. It goes backwards only if the clock does, by over a day. */
    public Instant storedAt() {
        return Instant.ofEpochMilli(storedAtMillis);
    }

    @Override
    public String topic() {
        return queue.topic();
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

    /** Returns the body without copying it, in a new read-only, big-endian buffer that stays valid. */
    public ByteBuffer bodyBuffer() {
        return payload.bodyBuffer();
    }

    @Override
    public int bodyLength() {
        return payload.bodyLength();
    }

    /** Returns whether the other is the same message at the same place. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof StoredMessage m
                && store == m.store
                && origin == m.origin
                && offset == m.offset
                && queue.equals(m.queue);
    }

    @Override
    public int hashCode() {
        return Long.hashCode(origin);
    }

    @Override
    public String toString() {
        return "StoredMessage[" + queue + "@" + offset + ", " + payload + (hops == 0 ? "" : ", hops=" + hops) + "]";
    }
}
