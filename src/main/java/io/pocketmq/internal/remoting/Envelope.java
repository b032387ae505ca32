package io.pocketmq.internal.remoting;

import io.pocketmq.message.MessageContent;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * What a client's message has that a PocketMQ message has no field for. It is stored as one property of six numbers.
 *
 * @param flag the number that the sender's code may set
 * @param retries how often the message has been sent back
 * @param compression RocketMQ's system flags for a body that is stored compressed, or 0
 * @param checksum that of a compressed body, by which a copy that was given another body is told from it
 * @param queue the queue that the sender chose
 */
public record Envelope(int flag, long bornMillis, int retries, int compression, int checksum, int queue) {
    /** The name of the property. The names of the endpoint's other hidden properties start with it. */
    public static final String PROPERTY = "__rocketmq";

    private static final Pattern FORMAT = Pattern.compile("-?\\d+( -?\\d+){5}");

    /** Returns a message's envelope, or null if it did not come through the endpoint. */
    public static @Nullable Envelope of(MessageContent message) {
        String text = message.property(PROPERTY);
        if (text == null || !FORMAT.matcher(text).matches()) {
            return null;
        }
        String[] parts = text.split(" ", -1);
        try {
            int checksum = Integer.parseInt(parts[4]);
            int compression = Integer.parseInt(parts[3]);
            return new Envelope(
                    Integer.parseInt(parts[0]),
                    Long.parseLong(parts[1]),
                    Integer.parseInt(parts[2]),
                    compression != 0 && checksum == checksum(message.body()) ? compression : 0,
                    checksum,
                    Integer.parseInt(parts[5]));
        } catch (NumberFormatException e) {
            // An application has used the name for something else.
            return null;
        }
    }

    /** Returns RocketMQ's checksum of a body. */
    static int checksum(byte[] body) {
        CRC32 crc = new CRC32();
        crc.update(body);
        return (int) crc.getValue() & Integer.MAX_VALUE;
    }

    public Envelope withRetries(int count) {
        return new Envelope(flag, bornMillis, count, compression, checksum, queue);
    }

    /** Returns the property's value. */
    public String text() {
        return flag + " " + bornMillis + " " + retries + " " + compression + " " + checksum + " " + queue;
    }
}
