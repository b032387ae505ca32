package io.pocketmq.codec;

import io.pocketmq.internal.arguments.Checks;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * Turns values into message bodies and back. An implementation must be thread-safe.
 *
 * @param <T> the type of the values
 */
public interface Codec<T> {
    /**
     * Returns the body for a value.
     *
     * @throws Exception if the value cannot be encoded
     */
    byte[] encode(T value) throws Exception;

    /**
     * Returns the value in a body, never null. The array is the codec's to keep.
     *
     * @throws Exception if the body is no such value; it is not tried again, so ride out a passing fault in here
     */
    T decode(byte[] body) throws Exception;

    /** Returns the codec for UTF-8 text. It refuses broken text in both directions instead of altering it. */
    static Codec<String> utf8() {
        return new Codec<>() {
            @Override
            public byte[] encode(String value) {
                return Checks.utf8("text", value);
            }

            @Override
            public String decode(byte[] body) throws Exception {
                return StandardCharsets.UTF_8
                        .newDecoder()
                        .decode(ByteBuffer.wrap(body))
                        .toString();
            }
        };
    }
}
