package io.pocketmq.bench.contender;

import java.nio.ByteBuffer;

/** Folds every byte of a body into one number, as cheaply as it can be done, so that no reader can skip a byte. */
public final class Digest {
    private Digest() {}

    /** Folds an array. */
    public static long of(byte[] body) {
        return of(ByteBuffer.wrap(body), 0, body.length);
    }

    /** Folds part of a big-endian buffer. */
    public static long of(ByteBuffer buffer, int from, int length) {
        long digest = 0;
        int i = 0;
        for (; i <= length - Long.BYTES; i += Long.BYTES) {
            digest ^= buffer.getLong(from + i);
        }
        for (; i < length; i++) {
            digest += buffer.get(from + i);
        }
        return digest;
    }
}
