package io.pocketmq.internal.payload;

/** The 32-bit MurmurHash2 with Kafka's seed, so that a key lands in the same partition number in both. */
public final class Murmur2 {
    private static final int SEED = 0x9747b28c;
    private static final int MULTIPLIER = 0x5bd1e995;

    private Murmur2() {}

    public static int hash(byte[] bytes, int start, int length) {
        int hash = SEED ^ length;
        int at = start;
        int end = start + length;
        for (; end - at >= Integer.BYTES; at += Integer.BYTES) {
            int word = LittleEndian.getInt(bytes, at) * MULTIPLIER;
            hash = (hash * MULTIPLIER) ^ ((word ^ (word >>> 24)) * MULTIPLIER);
        }
        if (at < end) {
            for (int shift = 0; at < end; at++, shift += 8) {
                hash ^= (bytes[at] & 0xff) << shift;
            }
            hash *= MULTIPLIER;
        }
        hash = (hash ^ (hash >>> 13)) * MULTIPLIER;
        return hash ^ (hash >>> 15);
    }
}
