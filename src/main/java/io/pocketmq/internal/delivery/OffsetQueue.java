package io.pocketmq.internal.delivery;

import java.util.Arrays;

/** A queue of rising offsets, each kept as its distance from the one before: mostly a byte. Not thread-safe. */
final class OffsetQueue {
    private static final int MORE = 0x80;
    private static final int LONGEST_NUMBER = 10;

    private byte[] distances = new byte[LONGEST_NUMBER];
    private int read;
    private int written;
    private long first;
    private long last;
    private boolean empty;

    OffsetQueue(long offset) {
        first = offset;
        last = offset;
    }

    /** Returns whether the last offset has been removed. An emptied queue must not be used again. */
    boolean isEmpty() {
        return empty;
    }

    void add(long offset) {
        if (written + LONGEST_NUMBER > distances.length) {
            int used = written - read;
            distances = Arrays.copyOfRange(distances, read, read + used + used / 2 + LONGEST_NUMBER);
            read = 0;
            written = used;
        }
        long distance = offset - last;
        for (; distance >= MORE; distance >>>= 7) {
            distances[written++] = (byte) (distance | MORE);
        }
        distances[written++] = (byte) distance;
        last = offset;
    }

    long first() {
        return first;
    }

    /** Returns how many offsets at the head are consecutive, up to {@code most}. */
    int run(int most) {
        int length = 1;
        while (length < most && read + length <= written && distances[read + length - 1] == 1) {
            length++;
        }
        return length;
    }

    void removeFirst() {
        empty = read == written;
        for (int shift = 0, part = MORE; !empty && (part & MORE) != 0; shift += 7) {
            part = distances[read++];
            first += (long) (part & (MORE - 1)) << shift;
        }
    }
}
