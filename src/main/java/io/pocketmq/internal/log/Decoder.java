package io.pocketmq.internal.log;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.payload.LittleEndian;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** Reads what an {@link Encoder} wrote. Reading past the end is an {@link IllegalArgumentException}, never an allocation. */
public final class Decoder {
    private final byte[] bytes;
    private final int end;
    private int at;

    public Decoder(byte[] bytes, int start, int end) {
        this.bytes = bytes;
        this.at = start;
        this.end = end;
    }

    public boolean hasMore() {
        return at < end;
    }

    private int take(int count) {
        Checks.between("length of a field", count, 0, end - at);
        at += count;
        return at - count;
    }

    public int getByte() {
        return bytes[take(1)] & 0xff;
    }

    public boolean getBoolean() {
        return getByte() != 0;
    }

    public int getInt() {
        return LittleEndian.getInt(bytes, take(Integer.BYTES));
    }

    public long getLong() {
        return LittleEndian.getLong(bytes, take(Long.BYTES));
    }

    /** Reads how many items follow, each of which takes at least a byte. */
    public int getCount() {
        int count = getInt();
        return (int) Checks.between("number of items", count, 0, end - at);
    }

    public String getText() {
        int length = getInt();
        return new String(bytes, take(length), length, StandardCharsets.UTF_8);
    }

    /** Reads a length, and returns a decoder of that many bytes. */
    public Decoder getPart() {
        int length = getInt();
        int start = take(length);
        return new Decoder(bytes, start, start + length);
    }

    /** Reads a byte, and returns the choice at that index. */
    public <T> T getChoice(List<T> choices) {
        return choices.get((int) Checks.between("code", getByte(), 0, choices.size() - 1L));
    }
}
