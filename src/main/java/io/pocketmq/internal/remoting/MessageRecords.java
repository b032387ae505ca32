package io.pocketmq.internal.remoting;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.message.MessageQueue;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** Collects messages, end to end, in the form in which clients are given them. Not thread-safe. */
public final class MessageRecords {
    /** What a frame has room for, after its header. */
    public static final int MAX_BYTES = FrameCodec.MAX_FRAME_BYTES - (4 << 10);

    private static final int MAGIC = 0xDAA320A7;
    private static final int FIXED_BYTES = 91;
    private static final int LOOPBACK = 0x7F000001;

    private final int port;
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    public MessageRecords(int port) {
        this.port = port;
    }

    /** Returns the id that names the endpoint's address and a place in its log. A client connects to that address to look it up. */
    public static String offsetId(int port, long position) {
        HexFormat hex = HexFormat.of().withUpperCase();
        return hex.toHexDigits(LOOPBACK) + hex.toHexDigits(port) + hex.toHexDigits(position);
    }

    /** Adds a message, or returns false if the frame has no room for it. */
    public boolean add(ClientMessage message, MessageQueue queue, long offset, long position, long storedAtMillis) {
        byte[] topic = queue.topic().getBytes(UTF_8);
        byte[] properties = message.propertyBytes();
        byte[] body = message.body();
        Envelope envelope = message.envelope();
        int size = FIXED_BYTES + body.length + topic.length + properties.length;
        if (size > MAX_BYTES - out.size()) {
            return false;
        }
        out.writeBytes(ByteBuffer.allocate(size)
                .putInt(size)
                .putInt(MAGIC)
                .putInt(Envelope.checksum(body))
                .putInt(queue.id())
                .putInt(envelope.flag())
                .putLong(offset)
                .putLong(position)
                .putInt(envelope.compression())
                .putLong(envelope.bornMillis())
                .putInt(LOOPBACK)
                .putInt(0) // The sender's port, which is not kept.
                .putLong(storedAtMillis)
                .putInt(LOOPBACK)
                .putInt(port)
                .putInt(envelope.retries())
                .putLong(0) // The place of a transaction's prepared message, which no client reads.
                .putInt(body.length)
                .put(body)
                .put((byte) topic.length)
                .put(topic)
                .putShort((short) properties.length)
                .put(properties)
                .array());
        return true;
    }

    public boolean isEmpty() {
        return out.size() == 0;
    }

    public byte[] bytes() {
        return out.toByteArray();
    }
}
