package io.pocketmq.internal.disk;

import io.pocketmq.internal.payload.LittleEndian;
import java.util.Arrays;
import java.util.Objects;

/** A mapping served by a handle that it owns. Past the end of a file that has shrunk, it reads zeros. */
final class PositionalMapping implements Mapping {
    private final DiskFile file;
    private final int size;

    /** Guarded by this. */
    private final byte[] number = new byte[Long.BYTES];

    PositionalMapping(DiskFile file, int size) {
        this.file = file;
        this.size = size;
    }

    @Override
    public void get(int position, byte[] target, int offset, int length) {
        Objects.checkFromIndexSize(position, /* size= */ length, /* length= */ size);
        int count = file.read(position, target, offset, length);
        Arrays.fill(target, offset + count, offset + length, (byte) 0);
    }

    @Override
    public void put(int position, byte[] source, int offset, int length) {
        Objects.checkFromIndexSize(position, /* size= */ length, /* length= */ size);
        file.write(position, source, offset, length);
    }

    @Override
    public synchronized void putInt(int position, int value) {
        LittleEndian.putInt(number, 0, value);
        put(position, number, 0, Integer.BYTES);
    }

    @Override
    public synchronized void putLong(int position, long value) {
        LittleEndian.putLong(number, 0, value);
        put(position, number, 0, Long.BYTES);
    }

    @Override
    public void force(int position, int length) {
        file.force();
    }

    @Override
    public void close() {
        file.close();
    }
}
