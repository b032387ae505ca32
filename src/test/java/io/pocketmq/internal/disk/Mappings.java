package io.pocketmq.internal.disk;

import io.pocketmq.internal.payload.LittleEndian;

/** Reads numbers from a mapping. */
public final class Mappings {
    private Mappings() {}

    public static int getInt(Mapping mapping, int position) {
        return LittleEndian.getInt(get(mapping, position, Integer.BYTES), 0);
    }

    public static long getLong(Mapping mapping, int position) {
        return LittleEndian.getLong(get(mapping, position, Long.BYTES), 0);
    }

    private static byte[] get(Mapping mapping, int position, int length) {
        byte[] bytes = new byte[length];
        mapping.get(position, bytes, 0, length);
        return bytes;
    }
}
