package io.pocketmq.internal.log;

import io.pocketmq.internal.payload.LittleEndian;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Appends little-endian values to a growing array. A text is an int32 length and UTF-8. Not thread-safe. */
public class Encoder {
    private byte[] bytes;
    private int length;

    public Encoder(int capacity) {
        bytes = new byte[capacity];
    }

    /** Returns the array, which a later write may replace. */
    public final byte[] bytes() {
        return bytes;
    }

    public final int length() {
        return length;
    }

    /** Empties the encoder, and lets go of an array that has grown past {@code keepBytes}. */
    public final void clear(int keepBytes) {
        length = 0;
        try {
            bytes = bytes.length > keepBytes ? new byte[keepBytes] : bytes;
        } catch (OutOfMemoryError e) {
            // Shrinking only saves memory, so keep the larger array.
        }
    }

    /** Makes room for the caller to fill, and returns where it starts. */
    public final int claim(int count) {
        int at = length;
        if (count > bytes.length - at) {
            bytes = Arrays.copyOf(bytes, Math.max(Math.addExact(at, count), bytes.length + bytes.length / 2));
        }
        length = at + count;
        return at;
    }

    public final Encoder putByte(int value) {
        int at = claim(1);
        bytes[at] = (byte) value;
        return this;
    }

    public final Encoder putBoolean(boolean value) {
        return putByte(value ? 1 : 0);
    }

    public final Encoder putInt(int value) {
        int at = claim(Integer.BYTES);
        LittleEndian.putInt(bytes, at, value);
        return this;
    }

    public final Encoder putLong(long value) {
        int at = claim(Long.BYTES);
        LittleEndian.putLong(bytes, at, value);
        return this;
    }

    public final Encoder putText(String text) {
        byte[] utf8 = text.getBytes(StandardCharsets.UTF_8);
        putInt(utf8.length);
        int at = claim(utf8.length);
        System.arraycopy(utf8, 0, bytes, at, utf8.length);
        return this;
    }
}
