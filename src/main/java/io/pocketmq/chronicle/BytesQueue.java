package io.pocketmq.chronicle;

import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.MessageView;
import io.pocketmq.store.Appender;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.MessageVisitor;
import java.nio.ByteBuffer;
import java.util.Objects;
import net.openhft.chronicle.bytes.Bytes;
import net.openhft.chronicle.bytes.BytesStore;
import net.openhft.chronicle.bytes.WriteBytesMarshallable;
import org.jspecify.annotations.Nullable;

/**
 * Appends to one queue and reads from it through Chronicle {@code Bytes}. Its heap buffers grow to the largest body,
 * and then it makes no garbage. It needs no closing. Calls fail as those of {@link MessageStore} do.
 *
 * <p>Not thread-safe: give each thread its own. Any number of them can share a queue.
 */
public final class BytesQueue {
    private static final int FIRST_CAPACITY = 256;

    private final MessageStore store;
    private final MessageQueue queue;
    private final Bytes<byte[]> marshalled = Bytes.allocateElasticOnHeap(FIRST_CAPACITY);
    private final MessageVisitor adapter = this::show;

    private @Nullable Appender appender;
    private ByteBuffer outgoing = ByteBuffer.allocate(FIRST_CAPACITY);
    private byte[] incoming = new byte[FIRST_CAPACITY];
    private Bytes<byte[]> incomingBytes = Bytes.wrapForRead(incoming);
    private @Nullable BytesVisitor visitor;

    private BytesQueue(MessageStore store, MessageQueue queue) {
        this.store = store;
        this.queue = queue;
    }

    /** Returns a way into one queue of a store. */
    public static BytesQueue of(MessageStore store, MessageQueue queue) {
        return new BytesQueue(Checks.present("store", store), Checks.present("queue", queue));
    }

    /** Appends what a value writes, and returns its offset. If the value throws, nothing is appended. */
    public long append(WriteBytesMarshallable value) {
        Checks.present("value", value).writeMarshallable(marshalled.clear());
        return appendBytes(marshalled);
    }

    /** Appends the readable bytes, and returns their offset. The read position does not change. */
    public long appendBytes(BytesStore<?, ?> body) {
        Checks.bytes("body", Checks.present("body", body).readRemaining(), Checks.BODY_BYTES);
        int length = (int) body.readRemaining();
        if (length > outgoing.capacity()) {
            outgoing = ByteBuffer.allocate(grown(length));
        }
        body.read(body.readPosition(), outgoing.array(), 0, length);
        if (appender == null) {
            appender = store.appender(queue);
        }
        return appender.append(outgoing.clear().limit(length));
    }

    /**
     * Shows up to {@code maxMessages} to a visitor, from an offset on, without waiting, and returns the offset to read
     * next. The visitor may append.
     *
     * @throws IllegalStateException if it is called from this object's visitor
     */
    public long read(long offset, int maxMessages, BytesVisitor visitor) {
        if (this.visitor != null) {
            throw new IllegalStateException("A visitor cannot read from its own BytesQueue: use another for " + queue);
        }
        this.visitor = Checks.present("visitor", visitor);
        try {
            return store.read(queue, offset, maxMessages, TagFilter.all(), adapter);
        } finally {
            this.visitor = null;
        }
    }

    private void show(MessageView message) {
        int length = message.bodyLength();
        if (length > incoming.length) {
            incoming = new byte[grown(length)];
            incomingBytes = Bytes.wrapForRead(incoming);
        }
        ByteBuffer body = message.bodyBuffer();
        body.get(body.position(), incoming, 0, length);
        Objects.requireNonNull(visitor).visit(incomingBytes.readPositionRemaining(0, length), message);
    }

    private static int grown(int length) {
        return Integer.highestOneBit(length - 1) << 1;
    }
}
