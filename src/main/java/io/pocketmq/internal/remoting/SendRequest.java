package io.pocketmq.internal.remoting;

import io.pocketmq.internal.arguments.Checks;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.InflaterInputStream;

/** A request that carries a message or a batch. Its fields have long names in the oldest form, and letters in the others. */
public final class SendRequest {
    static final int MAX_BATCH_MESSAGES = 100_000;

    private final Frame frame;
    private final boolean longNames;

    public SendRequest(Frame frame) {
        this.frame = frame;
        this.longNames =
                frame.code() == RequestCode.SEND_WITH_LONG_NAMES || frame.code() == RequestCode.REPLY_WITH_LONG_NAMES;
    }

    private String name(String letter, String longName) {
        return longNames ? longName : letter;
    }

    public String producerGroup() {
        return frame.text(name("a", "producerGroup"));
    }

    public String topic() {
        return frame.text(name("b", "topic"));
    }

    /** Returns the queue, or a negative number for any. */
    public int queue() {
        return frame.integer(name("e", "queueId"), -1);
    }

    public int systemFlags() {
        return frame.integer(name("f", "sysFlag"), 0);
    }

    public long bornMillis() {
        return frame.number(name("g", "bornTimestamp"), 0);
    }

    public int flag() {
        return frame.integer(name("h", "flag"), 0);
    }

    public String propertyText() {
        return frame.text(name("i", "properties"), "");
    }

    public int retries() {
        return frame.integer(name("j", "reconsumeTimes"), 0);
    }

    public int maxRetries(int absent) {
        return frame.integer(name("l", "maxReconsumeTimes"), absent);
    }

    public boolean isBatch() {
        return frame.code() == RequestCode.SEND_BATCH || frame.isTrue(name("m", "batch"));
    }

    /**
     * Reads the message, or those of the batch.
     *
     * @param maxInflatedBytes the most that a compressed body may grow to
     */
    public List<ClientMessage> messages(int maxInflatedBytes) {
        byte[] body = ClientMessage.isZlib(systemFlags()) ? inflate(frame.body(), maxInflatedBytes) : frame.body();
        if (!isBatch()) {
            return List.of(ClientMessage.arriving(this, flag(), propertyText(), body));
        } else if (ClientMessage.compression(systemFlags()) != 0) {
            throw new IllegalArgumentException("A batch can be compressed only with zlib");
        }
        List<ClientMessage> messages = new ArrayList<>();
        try {
            ByteBuffer in = ByteBuffer.wrap(body);
            do {
                Checks.between("number of messages in the batch", messages.size() + 1, 1, MAX_BATCH_MESSAGES);
                // Its size and two unused numbers.
                FrameCodec.bytes(in, 3 * Integer.BYTES);
                int flag = in.getInt();
                byte[] content = FrameCodec.bytes(in, in.getInt());
                messages.add(ClientMessage.arriving(this, flag, FrameCodec.text(in, in.getShort()), content));
            } while (in.hasRemaining());
        } catch (BufferUnderflowException e) {
            throw new IllegalArgumentException("The batch ends inside message " + (messages.size() + 1), e);
        }
        return messages;
    }

    private static byte[] inflate(byte[] compressed, int maxBytes) {
        try (InputStream in = new InflaterInputStream(new ByteArrayInputStream(compressed))) {
            byte[] plain = in.readNBytes(maxBytes + 1);
            if (plain.length > maxBytes) {
                throw new IllegalArgumentException(
                        "The body inflates to more than the limit of " + maxBytes + " bytes");
            }
            return plain;
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    "The body is marked as zlib, but cannot be inflated: " + e.getMessage(), e);
        }
    }
}
